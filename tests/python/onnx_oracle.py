"""Compares `tercet run` with ONNX Runtime."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]


def as_array(output: Any) -> Array:
    """ZipMap gives a map from label to score for each row."""
    if isinstance(output, list):
        return np.array([list(row.values()) for row in output], np.float32)
    return np.asarray(output)


def run_onnx_runtime(model: Path, inputs: Mapping[str, Array]) -> dict[str, Array]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, map(as_array, session.run(names, dict(inputs))), strict=True))


def run_tercet(
    tercet: Path,
    folder: Path,
    model: Path,
    inputs: Mapping[str, Array],
    outputs: Iterable[str],
    *flags: str,
) -> dict[str, Array]:
    command = [str(tercet), "run", str(model), *flags]
    for number, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"input{number}.npy", array)
        command.append(f"--input={name}={folder}/input{number}.npy")
    files = {name: folder / f"output{number}.npy" for number, name in enumerate(outputs)}
    command += [f"--output={name}={file}" for name, file in files.items()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr
    return {name: np.load(file) for name, file in files.items()}


def assert_agrees(
    tercet: Path,
    folder: Path,
    model: Path,
    inputs: Mapping[str, Array],
    units: float = 16,
    flags: Iterable[str] = (),
) -> None:
    """Types, shapes and integers must be equal, and floats within so many units of 2^-16."""
    expected = run_onnx_runtime(model, inputs)
    results = run_tercet(tercet, folder, model, inputs, expected, *flags)
    for name, want in expected.items():
        got = results[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=0, atol=units * 2.0**-16, err_msg=name)
        else:
            np.testing.assert_array_equal(got, want, err_msg=name)
