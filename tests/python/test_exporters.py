"""Models as PyTorch's two exporters write them. tests/data/onnx/export.py made the files."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_oracle import assert_agrees

MODELS = Path(__file__).parents[1] / "data" / "onnx"
every_model = pytest.mark.parametrize(
    "name",
    [
        f"{network}_{exporter}.onnx"
        for network in ("mlp", "lenet", "resnet", "depthwise", "tokens")
        for exporter in ("dynamo", "torchscript")
    ],
)


def compile_model(tercet: Path, model: Path, plan: Path) -> subprocess.CompletedProcess[str]:
    command = [tercet, "compile", model, "-o", plan]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@every_model
@pytest.mark.parametrize("batch", [1, 5])
def test_agrees_with_onnx_runtime(tercet: Path, tmp_path: Path, name: str, batch: int) -> None:
    declared = onnx.load(MODELS / name, load_external_data=False).graph.input[0]
    shape = [dim.dim_value or batch for dim in declared.type.tensor_type.shape.dim]
    x = np.random.default_rng(batch).uniform(-1, 1, shape).astype(np.float32)
    assert_agrees(tercet, tmp_path, MODELS / name, {"x": x})


@every_model
def test_the_batch_size_stays_open(tercet: Path, tmp_path: Path, name: str) -> None:
    done = compile_model(tercet, MODELS / name, tmp_path / "plan.json")
    assert done.returncode == 0, done.stderr
    assert "[batch, " in done.stdout


def test_a_model_without_its_data_file_names_it(tercet: Path, tmp_path: Path) -> None:
    shutil.copy(MODELS / "mlp_dynamo.onnx", tmp_path)
    done = compile_model(tercet, tmp_path / "mlp_dynamo.onnx", tmp_path / "plan.json")
    assert done.returncode == 2
    assert "mlp_dynamo.onnx.data" in done.stderr


@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("kind", ["encoder", "decoder"])
def test_transformers_with_secret_tokens_and_masks(
    tercet: Path, tmp_path: Path, kind: str, attention: str, exporter: str
) -> None:
    """export_transformers.py made the files. Padding on the left hides whole rows of a decoder."""
    mask = np.array([[1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1]])
    inputs = {"input_ids": np.random.default_rng(0).integers(12, size=(3, 6))}
    model = MODELS / f"{kind}_{attention}_{exporter}.onnx"
    flags = ["--guard"] if exporter == "dynamo" else ["--protocol=replicated"]
    assert_agrees(tercet, tmp_path, model, {**inputs, "attention_mask": mask}, 128, flags)
