"""`tercet.check`, against NumPy and real runs."""

import numpy as np
import pytest
from command_support import ROWS, WEIGHTS, save_layer

import tercet

NARROW = {"range": "network"}
X = np.array([[1.5, -2, 0.25], [3, 0.5, -1]], np.float32)


def test_each_step_of_a_function_has_its_range():
    def layer(x, w):
        return np.maximum(x @ w.T, 0)

    report = tercet.check(layer, X, X / 3, **NARROW)
    assert (report.will_do, report.fault, report.suggestion) == (True, None, None)
    names = [(step.name, step.type) for step in report.steps]
    assert names == [("x", "input"), ("w", "input"), ("step 1", "matmul"), ("result", "maximum")]
    product = X @ X.T / 3
    step = report.steps[2]
    assert (step.lowest, step.highest) == pytest.approx((product.min(), product.max()))
    assert 0 < step.error < 1e-4
    assert "matmul" in str(report)
    assert tercet.check(layer, {"w": X / 3, "x": X}, **NARROW).steps[2].highest == step.highest


def test_it_finds_cancellation_and_settings_that_mend_it():
    def gain(before, after):
        return (after - before) * 1000

    before = np.array([100.0, 200, 300])
    after = before + [1e-4, 2e-4, 3e-5]
    report = tercet.check(gain, before, after, **NARROW)
    assert (report.will_do, report.fault.kind, report.fault.step) == (False, "drift", "step 1")
    share = tercet.Session.local(**report.suggestion).share
    np.testing.assert_allclose(gain(share(before), share(after)).get(), [0.1, 0.2, 0.03], atol=6e-4)


def test_a_plan_with_open_sizes_and_a_public_input():
    @tercet.plan(tercet.Input((None, "width"), "bob"), tercet.PublicInput(), recipients="bob")
    def scaled(rows, rate):
        return np.minimum(rows * rate * rows, tercet.public([np.inf]))

    assert tercet.check(scaled, X * 1000, 1e-7, tolerance=0.1, **NARROW).will_do
    assert tercet.check(scaled, X * 1000, 1000, range="wide").will_do
    report = tercet.check(scaled, {"rows": X * 1000, "rate": 1000}, **NARROW)
    assert report.fault.kind == "overflow"
    assert max(step.highest for step in report.steps) == 9e9
    with pytest.raises(TypeError, match="it takes rows, rate"):
        tercet.check(scaled, X)
    with pytest.raises(tercet.RefusedError, match="shape"):
        tercet.check(scaled, X[None], 1)


def test_several_results_and_a_sort():
    report = tercet.check(lambda *x: (np.sort(x[0]), np.argsort(x[0])), X, **NARROW)
    assert [(step.name, step.highest) for step in report.steps] == [
        ("x0", 3),
        ("result 0", 3),
        ("result 1", 2),
    ]


def test_a_model(tmp_path):
    save_layer(tmp_path)
    report = tercet.check(tercet.Model.load(tmp_path / "model.onnx"), ROWS, **NARROW)
    product = next(step for step in report.steps if step.type == "matmul")
    assert product.highest == pytest.approx((ROWS @ WEIGHTS).max())
