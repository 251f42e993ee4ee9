"""scikit-learn's models as skl2onnx writes them. export_scikit.py made the files."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from onnx_oracle import assert_agrees, run_onnx_runtime, run_tercet
from test_exporters import compile_model
from test_onnx_operators import Graph

MODELS = Path(__file__).parents[1] / "data" / "onnx"
ML = {"domain": "ai.onnx.ml"}
ROWS = np.random.default_rng(1).normal([0.5, 40, 3e6], [0.25, 12, 1e6], (20, 3))


@pytest.mark.parametrize(
    "name",
    [
        *["linear", "linear_targets", "linear_double"],
        *["logistic_binary", "logistic_classes"],
        *["mlp_regressor", "mlp_binary", "mlp_classes"],
    ],
)
def test_agrees_with_onnx_runtime(tercet, tmp_path, name):
    model = MODELS / f"scikit_{name}.onnx"
    x = ROWS.astype(np.float64 if name.endswith("double") else np.float32)
    assert_agrees(tercet, tmp_path, model, {"X": x}, units=32)
    assert "[batch, 3]" in compile_model(tercet, model, tmp_path / "plan.json").stdout


def test_a_classifier_of_doubles_agrees_with_the_same_one_of_floats(tercet, tmp_path):
    """ONNX Runtime has no ZipMap for doubles."""
    want = run_onnx_runtime(MODELS / "scikit_logistic_binary.onnx", {"X": ROWS.astype(np.float32)})
    got = run_tercet(tercet, tmp_path, MODELS / "scikit_logistic_double.onnx", {"X": ROWS}, want)
    for name in want:
        np.testing.assert_allclose(got[name], want[name], rtol=0, atol=32 * 2.0**-16)


@pytest.mark.parametrize("name", ["logistic_strings", "mlp_strings"])
def test_string_labels_are_given_as_text_and_stay_out_of_the_plan(tercet, tmp_path, name):
    model, inputs = MODELS / f"scikit_{name}.onnx", {"X": ROWS.astype(np.float32)}
    want = run_onnx_runtime(model, inputs)["output_label"]
    got = run_tercet(tercet, tmp_path, model, inputs, ["output_label"])["output_label"]
    assert np.char.decode(got).tolist() == want.tolist()
    compile_model(tercet, model, tmp_path / "plan.json")
    assert f'"{want[0]}"' not in (tmp_path / "plan.json").read_text()


def test_each_operator(tercet, tmp_path):
    g = Graph(18)
    for x in g.either([[0.5, -2, 1], [0, 0, 0], [-1, -3, -0.25]]):
        for norm in ["MAX", "L1", "L2"]:
            g("Normalizer", x, norm=norm, **ML)
        g("Binarizer", x, threshold=0.5, **ML)
        g("Scaler", x, offset=[1.0], scale=[-0.3], **ML)
        g("LinearRegressor", x, coefficients=[1.0, 2.0, -0.5], **ML)
        classifier = {"classlabels_ints": [9, -4], "intercepts": [0.25, 0.0]}
        g("LinearClassifier", x, coefficients=[1.0, 2, 0, -1, 0, 1], outputs=2, **classifier, **ML)
        for indices in g.either([[2], [0]], np.int64):
            g("ArrayFeatureExtractor", x, indices, **ML)
    g.check(tercet, tmp_path)


def test_coefficients_are_secret_unless_they_are_made_public(tercet, tmp_path):
    def plan_for(number, *flags):
        g = Graph(18)
        x = g("Scaler", g.batch(2), offset=[number] * 2, scale=[number, 1 / number], **ML)
        g("LinearRegressor", x, coefficients=[number] * 2, intercepts=[number], **ML)
        classes = {"classlabels_ints": [0, 1], "intercepts": [number] * 2}
        g("LinearClassifier", x, coefficients=[number] * 4, outputs=2, **classes, **ML)
        done = g.compile(tercet, tmp_path, *flags)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "plan.json").read_text()

    assert plan_for(31337.0) == plan_for(1.0)
    assert "31337" in plan_for(31337.0, "--public", "Scaler0_0.offset")
