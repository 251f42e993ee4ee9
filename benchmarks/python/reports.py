"""One federated round of many clients: what each uploads, and the workers' memory as they report.

It fails if the average is wrong, an upload is much more than one share, or memory grows.
"""

import argparse
import re
import sys
import time
from pathlib import Path

import numpy as np

import tercet
from tercet.federated import Federation


def loopback_bytes() -> int:
    return int(Path("/proc/net/dev").read_text().split("lo:")[1].split()[0])


def peak_megabytes(cluster: tercet.LocalCluster) -> dict[str, float]:
    statuses = {
        name: Path(f"/proc/{x.pid}/status").read_text() for name, x in cluster.processes.items()
    }
    return {
        name: int(re.findall(r"VmHWM:\s*(\d+)", x)[0]) * 1024 / 1e6 for name, x in statuses.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--parameters", type=int, default=1_000_000)
    parser.add_argument("--protocol", default="beaver")
    options = parser.parse_args()
    names = [f"client{number}" for number in range(options.clients)]
    random, total, count = np.random.default_rng(0), np.zeros(options.parameters), 0
    uploads, carried, seconds, peaks = [], [], [], {}

    with tercet.LocalCluster(["coordinator", *names], protocol=options.protocol) as cluster:
        coordinator = Federation(cluster.connect("coordinator"), "model")
        coordinator.open({"w": np.zeros(options.parameters, np.float32)}, names, len(names))
        for number, name in enumerate(names, 1):
            change, samples = (
                random.normal(0, 0.01, options.parameters),
                int(random.integers(1, 10_000)),
            )
            total, count = total + samples * change, count + samples
            with cluster.connect(name) as session:
                federation = Federation(session, "model")
                current = federation.fetch()
                start, before = time.perf_counter(), loopback_bytes()
                federation.report(current, {"w": change}, samples)
                seconds.append(time.perf_counter() - start)
                carried.append(loopback_bytes() - before)
                uploads.append(session.statistics().input.bytes_sent[name])
            if number in (len(names) // 10, len(names) // 2, len(names)):
                peaks[f"{number} reports"] = peak_megabytes(cluster)
        first, *_, last = peaks.values()
        start = time.perf_counter()
        error = np.abs(coordinator.close()["w"] - total / count).max()
        closing = time.perf_counter() - start
        peaks["closing"] = peak_megabytes(cluster)

    print(f"upload: at most {max(uploads):,} bytes a client")
    print(f"all links, with TLS and TCP: {np.median(carried):,.0f} bytes a report")
    print(f"time: {np.median(seconds):.3f} s a report; {closing:.3f} s to close")
    print(f"largest error of the average: {error:.1e}")
    for moment, by_worker in peaks.items():
        print(
            f"peak memory after {moment}:",
            *(f"{k} {x:.0f} MB" for k, x in by_worker.items()),
            sep="  ",
        )
    has_grown = any(last[worker] > 1.1 * first[worker] + 5 for worker in first)
    return int(error > 1e-6 or max(uploads) > 16.5 * options.parameters or has_grown)


if __name__ == "__main__":
    sys.exit(main())
