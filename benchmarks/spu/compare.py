#!/usr/bin/env python3
"""Times Tercet and SecretFlow SPU in turns, checks both, and prints a Markdown table.

Both compute from shared inputs and weights to shared outputs, modulo 2^64 with 16 fractional bits.
Tercet's roles are processes that talk TLS on loopback, and its time includes dealing. SPU's parties
are threads with links in memory, as in its simulator, so it opens no socket and encrypts nothing.
Its compilation and input sharing are not timed. Its other settings are the defaults: `semi2k` has
two parties, and the first makes the Beaver triples, so that it could learn every secret.

    python3.11 -m venv build/spu
    build/spu/bin/pip install -r benchmarks/spu/requirements.txt
    build/spu/bin/python benchmarks/spu/compare.py --tercet build/tercet
"""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from networks import Network, lenet, resnet18
from spu import api, libspu
from spu.utils import frontend

WORKLOADS: dict[str, Callable[[], Network]] = {
    "lenet1": lambda: lenet(1),
    "lenet": lambda: lenet(128),
    "resnet18": resnet18,
}
# Tercet's protocol, SPU's of the same kind, and its number of parties.
PEERS = {"beaver": ("semi2k", 2), "replicated": ("aby3", 3), "snn": ("securenn", 3)}
TOLERANCE = 0.01


class Run(NamedTuple):
    seconds: float
    bytes_sent: int
    output: Any


def run_tercet(tercet: str, protocol: str, folder: Path) -> Run:
    stats, output = folder / "stats.json", folder / "output.npy"
    command = [tercet, "run", f"{folder}/model.onnx", "--input", f"{folder}/image.npy"]
    command += ["--output", str(output), "--stats", str(stats), "--protocol", protocol]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"status {done.returncode}: {done.stderr}")
    report = json.loads(stats.read_text())
    sent = sum(role["bytes_sent"]["compute"] for role in report["roles"].values())
    return Run(report["phases"]["compute"]["seconds"], sent, np.load(output))


def run_spu(network: Network, protocol: str, parties: int, log: Path) -> Run:
    # `securenn` gets some comparisons wrong in large tensors. LeNet's are small enough at batch 8.
    step = 8 if protocol == "securenn" else len(network.image)
    batches = [network.image[i : i + step] for i in range(0, len(network.image), step)]
    runs = [run_spu_batch(network, batch, protocol, parties, log) for batch in batches]
    seconds, sent, outputs = zip(*runs, strict=True)
    return Run(sum(seconds), sum(sent), np.concatenate(outputs))


def run_spu_batch(network: Network, batch: Any, protocol: str, parties: int, log: Path) -> Run:
    arrays = [batch, *network.weights.values()]
    names = [f"input{i}" for i in range(len(arrays))]
    secret = libspu.Visibility.VIS_SECRET
    program, _ = frontend.compile(
        frontend.Kind.JAX,
        network.evaluate,
        arrays,
        {},
        names,
        [secret] * len(names),
        lambda _: ["y"],
    )
    kind = api.parse_protocol_kind(protocol.upper())
    config = libspu.RuntimeConfig(kind, libspu.FieldType.FM64, 16)
    config.enable_pphlo_profile = True  # Only its profile tells the bytes sent.
    io = api.Io(parties, config)
    shares = [io.make_shares(array, secret) for array in arrays]
    links = libspu.link.Desc()
    links.recv_timeout_ms = 300_000
    for rank in range(parties):
        links.add_party(f"party{rank}", f"thread{rank}")

    def join(rank: int) -> Any:
        runtime = api.Runtime(libspu.link.create_mem(links, rank), config)
        for name, share in zip(names, shares, strict=True):
            runtime.set_var(name, share[rank])
        return runtime

    with ThreadPoolExecutor(parties) as threads:
        runtimes = list(threads.map(join, range(parties)))
        logged, start = log.stat().st_size, time.perf_counter()
        list(threads.map(lambda runtime: runtime.run(program), runtimes))
        seconds = time.perf_counter() - start
    sent = re.findall(rb"total send bytes (\d+)", log.read_bytes()[logged:])
    if len(sent) != parties:
        raise RuntimeError(f"its log has the bytes of {len(sent)} of {parties} parties")
    return Run(seconds, sum(map(int, sent)), io.reconstruct([r.get_var("y") for r in runtimes]))


class Side:
    """One engine's runs of one row. It stops at its first failure."""

    def __init__(self, name: str, run: Callable[[], Run], want: Any) -> None:
        self.name, self.run, self.want = name, run, want
        self.runs: list[Run] = []
        self.failure = ""

    def repeat(self, budget: float) -> None:
        if self.failure or (self.runs and sum(run.seconds for run in self.runs) >= budget):
            return
        try:
            self.runs.append(self.run())
        except (RuntimeError, MemoryError) as error:
            self.failure = "failed"
            print(f"{self.name}: {error!r}", file=sys.stderr)
        else:
            if not self.error() <= TOLERANCE:
                self.failure = "WRONG"

    def error(self) -> float:
        if any(run.output.shape != self.want.shape for run in self.runs):
            return np.inf
        return float(np.max([np.abs(run.output - self.want) for run in self.runs]))

    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    def cells(self) -> list[str]:
        if self.failure == "failed":
            return [f"`{self.name}`", self.failure, "-", "-", "-"]
        milliseconds = self.failure or f"{self.seconds() * 1e3:,.0f}"
        megabytes = f"{self.runs[0].bytes_sent / 1e6:,.1f}"
        return [
            f"`{self.name}`",
            milliseconds,
            megabytes,
            f"{self.error():.0e}",
            str(len(self.runs)),
        ]


def compare(args: argparse.Namespace, workload: str, protocol: str, folder: Path) -> bool:
    """Prints one row, and tells whether both sides were right."""
    network = WORKLOADS[workload]()
    want = np.asarray(network.evaluate(network.image, *network.weights.values()))
    onnx.save(network.to_onnx(want.shape), folder / "model.onnx")
    np.save(folder / "image.npy", network.image)
    peer, parties = PEERS[protocol]
    ours = Side(protocol, lambda: run_tercet(args.tercet, protocol, folder), want)
    theirs = Side(peer, lambda: run_spu(network, peer, parties, folder / "spu.log"), want)
    for _ in range(args.repeats):
        ours.repeat(args.budget)
        theirs.repeat(args.budget)
    right = not (ours.failure or theirs.failure)
    ratio = f"{theirs.seconds() / ours.seconds():.1f}" if right else "-"
    print("|", " | ".join([workload, *ours.cells(), *theirs.cells(), ratio]), "|", flush=True)
    return right


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tercet", default="build/tercet", help="the executable")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument(
        "--protocols",
        nargs="+",
        choices=PEERS,
        default=["beaver", "replicated"],
        help="snn is not a default: its peer takes minutes on the larger workloads",
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs for each median (default 3)")
    parser.add_argument(
        "--budget",
        type=float,
        default=15,
        help="a side stops repeating a row once it has computed this many seconds (default 15)",
    )
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")

    print("| Workload | Tercet | ms | MB | Error | Runs | SPU | ms | MB | Error | Runs | Ratio |")
    print("|---|---|--:|--:|--:|--:|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        logging = libspu.logging.LogOptions()
        logging.enable_console_logger = False
        logging.system_log_path = f"{folder}/spu.log"
        libspu.logging.setup_logging(logging)
        rows = [compare(args, w, p, Path(folder)) for w in args.workloads for p in args.protocols]
    return 0 if all(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
