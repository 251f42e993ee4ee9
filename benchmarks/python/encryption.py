"""Encrypts a tensor with Tercet and with the package phe, under one key of 3,072 bits.

It fails unless Tercet is ten times as fast a value. Run it under `taskset -c 0` for one core each.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import phe

from tercet.paillier import PrivateKey


def timed(name: str, count: int, work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    result = work()
    each = (time.perf_counter() - start) / count
    print(f"{name}: {each * 1e6:,.1f} µs a value")
    return result, each


def main() -> int:
    public, private = phe.generate_paillier_keypair(n_length=3072)
    key = PrivateKey.from_primes(private.p, private.q)
    values = np.random.default_rng(0).normal(size=10_000)
    some = values[:100].tolist()  # phe takes each value alone, so more would give the same rate
    print("phe uses", "GMP" if phe.util.HAVE_GMP else "Python's integers")

    ours, fast = timed("Tercet, encrypt", len(values), lambda: key.public_key.encrypt(values))
    theirs, slow = timed("phe, encrypt", len(some), lambda: [public.encrypt(x) for x in some])
    ours, _ = timed("Tercet, add", len(values), lambda: ours + ours)
    theirs, _ = timed("phe, add", len(some), lambda: [x + x for x in theirs])
    sums, _ = timed("Tercet, decrypt", len(values), lambda: key.decrypt(ours))
    their_sums, _ = timed("phe, decrypt", len(some), lambda: [private.decrypt(x) for x in theirs])
    np.testing.assert_allclose(sums, 2 * values, atol=1e-7)
    np.testing.assert_allclose(their_sums, sums[:100], atol=1e-7)
    print(f"Tercet has {len(ours.to_bytes()) / len(values):.1f} bytes a value")
    print(f"Tercet encrypts {slow / fast:.0f} times as fast")
    return int(slow / fast < 10)


if __name__ == "__main__":
    sys.exit(main())
