"""Times sorts and joins on 32-bit keys, with each role as a process over TLS on loopback."""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tercet

Step = Callable[[Any, Any], Any]

STEPS: dict[str, Step] = {
    "sort": lambda a, b: a[["key"]].sort_values("key", kind="stable"),
    "join": lambda a, b: a.merge(b, on="key", validate="many_to_one"),
    "join with repeats": lambda a, b: a.merge(b, on="key"),
}


def peak_mib(cluster: tercet.LocalCluster) -> int:
    states = (Path(f"/proc/{x.pid}/status").read_text() for x in cluster.processes.values())
    return max(int(re.findall(r"VmHWM:\s*(\d+)", state)[0]) for state in states) // 1024


def measure(step: Step, rows: int, settings: dict[str, Any]) -> tuple[float, int, int, int]:
    """From shared tables to the revealed answer: seconds, rounds, bytes, and a role's most MiB."""
    random = np.random.default_rng(0)
    keys = (random.choice(2**32, 2 * rows, replace=False) - 2**31).astype(np.int32)
    left = pd.DataFrame({"key": random.choice(keys, rows), "x": keys[:rows] // 3})
    right = pd.DataFrame({"key": keys[:rows], "y": keys[rows:]})
    limits = {"memory_mib": 16384, "operations": 1e14}
    with tercet.LocalCluster(limits=limits, **settings) as cluster, cluster.connect() as session:
        query = step(session.table(left), session.table(right))
        before, start = session.statistics(), time.perf_counter()
        answer = query.reveal()
        seconds, cost = time.perf_counter() - start, session.statistics() - before
        peak = peak_mib(cluster)
    np.testing.assert_array_equal(answer, step(left, right))
    return seconds, cost.compute.rounds, cost.compute.total_bytes + cost.output.total_bytes, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2**20 // 10, 2**20])
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--protocol", default="beaver")
    parser.add_argument("--range", default="network")
    options = parser.parse_args()
    settings = {"protocol": options.protocol, "range": options.range}
    for name in options.steps:
        for rows in options.rows:
            runs = [measure(STEPS[name], rows, settings) for _ in range(options.repeats)]
            seconds, rounds, sent, peak = map(statistics.median, zip(*runs, strict=True))
            print(
                f"{name}, {rows:,} rows: {seconds:.2f} s, {rounds:,.0f} rounds, "
                f"{sent / 1e6:,.0f} MB, {peak:,.0f} MiB",
                flush=True,
            )


if __name__ == "__main__":
    main()
