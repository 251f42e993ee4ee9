"""Times one sort of 32-bit keys in SecretFlow SPU or MPyC, and checks it. Sharing is not timed.

    python peers.py spu 1048576     # its parties are threads, with links in memory
    python peers.py mpyc 1024 -M3   # it listens on all interfaces, so give it a network namespace

Each needs an environment of its own, with benchmarks/spu/requirements.txt or with mpyc and gmpy2.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np


def sort_in_spu(keys: Any) -> tuple[float, Any]:
    """Under `semi2k`, whose first party makes the triples."""
    import jax.numpy as jnp
    from spu import api, libspu
    from spu.utils import frontend

    secret = libspu.Visibility.VIS_SECRET
    program, _ = frontend.compile(
        frontend.Kind.JAX, lambda x: jnp.sort(x), [keys], {}, ["x"], [secret], lambda _: ["y"]
    )
    config = libspu.RuntimeConfig(api.parse_protocol_kind("SEMI2K"), libspu.FieldType.FM64, 16)
    io, links = api.Io(2, config), libspu.link.Desc()
    shares, links.recv_timeout_ms = io.make_shares(keys, secret), 600_000
    for rank in range(2):
        links.add_party(f"party{rank}", f"thread{rank}")

    def join(rank: int) -> Any:
        runtime = api.Runtime(libspu.link.create_mem(links, rank), config)
        runtime.set_var("x", shares[rank])
        return runtime

    with ThreadPoolExecutor(2) as threads:
        runtimes = list(threads.map(join, range(2)))
        start = time.perf_counter()
        list(threads.map(lambda runtime: runtime.run(program), runtimes))
        seconds = time.perf_counter() - start
    return seconds, io.reconstruct([runtime.get_var("y") for runtime in runtimes])


def sort_in_mpyc(keys: Any) -> tuple[float, Any]:
    from mpyc.runtime import mpc

    mpc.run(mpc.start())
    shared = mpc.input(mpc.SecInt(33).array(keys.astype(object)), senders=0)
    mpc.run(mpc.output(shared[:1]))
    start = time.perf_counter()
    result = mpc.run(mpc.output(np.sort(shared)))
    seconds = time.perf_counter() - start
    mpc.run(mpc.shutdown())
    return seconds, result


def main() -> None:
    peer, rows = sys.argv[1], int(sys.argv[2])
    keys = np.random.default_rng(0).integers(-(2**31), 2**31, rows).astype(np.int32)
    seconds, result = {"spu": sort_in_spu, "mpyc": sort_in_mpyc}[peer](keys)
    np.testing.assert_array_equal(result, np.sort(keys))
    print(f"{peer}, {rows:,} rows: {seconds:.2f} s")


if __name__ == "__main__":
    main()
