"""What the examples share: exporting a model, and running it both encrypted and in the clear."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
BUILD = Path(__file__).resolve().parents[2] / "build"
# How far the encrypted logits may be from ONNX Runtime's.
TOLERANCE = 0.05


def parse_options(description: str | None, model: str, *files: str) -> argparse.Namespace:
    """`files` must be given. Unknown flags end up in `settings`, for `tercet run`."""
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Other flags, such as --range wide, are passed on to `tercet run`.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        allow_abbrev=False,
    )
    for name in files:
        parser.add_argument(name)
    parser.add_argument("--model", default=model, help="a name on the Hugging Face Hub")
    parser.add_argument("--protocol", default="beaver", help="or snn, fss, replicated or plain")
    parser.add_argument("--tercet", default=BUILD / "tercet", help="the command")
    parser.add_argument(
        "--folder", type=Path, default=BUILD / "pretrained", help="keeps the exported files"
    )
    options, others = parser.parse_known_args()
    if not shutil.which(options.tercet):
        parser.error(f"there is no command {options.tercet}; build it, or name it with --tercet")
    options.settings = ["--protocol", options.protocol, *others]
    options.file = options.folder / f"{options.model.replace('/', '--')}.onnx"
    return options


def export(model: torch.nn.Module, inputs: Mapping[str, Array], file: Path) -> None:
    """Writes an ordinary ONNX file, unless it is there already. A batch's size stays open."""
    if file.exists():
        return
    is_batch = len(next(iter(inputs.values()))) > 1
    batch = torch.export.Dim("batch") if is_batch else torch.export.Dim.STATIC
    program = torch.onnx.export(
        model.eval(),
        kwargs={name: torch.from_numpy(array) for name, array in inputs.items()},
        dynamic_shapes={name: {0: batch} for name in inputs},
        input_names=list(inputs),
        output_names=["logits"],
        verbose=False,
    )
    assert program is not None
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    program.save(unfinished, external_data=False)
    unfinished.replace(file)


def run_clear(file: Path, inputs: Mapping[str, Array]) -> Array:
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    return np.asarray(session.run(None, dict(inputs))[0])


def run_encrypted(options: argparse.Namespace, inputs: Mapping[str, Array]) -> Array:
    """Alice owns the weights. Bob owns the inputs, and only he learns the logits."""
    with tempfile.TemporaryDirectory() as folder:
        logits, stats = Path(folder, "logits.npy"), Path(folder, "stats.json")
        command = [options.tercet, "run", options.file, "--output", logits]
        for name, array in inputs.items():
            np.save(Path(folder, f"{name}.npy"), array)
            command += ["--input", f"{name}={folder}/{name}.npy"]
        done = subprocess.run([*command, "--stats", stats, *options.settings], check=False)
        if done.returncode != 0:
            sys.exit(done.returncode)
        print_costs(json.loads(stats.read_text()))
        return np.asarray(np.load(logits))


def print_costs(stats: Mapping[str, Any]) -> None:
    seconds = sum(phase["seconds"] for phase in stats["phases"].values())
    rounds = sum(phase["rounds"] for phase in stats["phases"].values())
    sent = {name: sum(role["bytes_sent"].values()) for name, role in stats["roles"].items()}
    print(
        f"{stats['protocol']}: {seconds:.1f} s, {rounds} rounds, {sum(sent.values()) / 1e6:.0f} MB"
    )
    for name, role in stats["roles"].items():
        peak = role["peak_rss_bytes"] / 2**20
        print(f"  {name:<10} sent {sent[name] / 1e6:6.0f} MB, peak memory {peak:5.0f} MiB")


def judge(encrypted: Array, clear: Array) -> int:
    """The exit status: 0 if each row has the same answer, and the logits are close."""
    same = int(np.sum(encrypted.argmax(-1) == clear.argmax(-1)))
    error = float(np.abs(encrypted - clear).max())
    print(f"{same} of {len(clear)} answers are ONNX Runtime's; logits differ by up to {error:.4f}")
    return 0 if same == len(clear) and error <= TOLERANCE else 1
