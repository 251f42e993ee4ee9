"""Formulas that exporters spell out become one instruction, and look-alikes do not."""

from __future__ import annotations

import math

import numpy as np
import pytest
from test_onnx_operators import Graph

F32 = np.float32
HALF, ONE = F32(0.5), F32(1)


def erf_gate(g, x, divisor=2**0.5):
    return g("Add", g("Erf", g("Div", x, F32(divisor))), ONE)


def tanh_gate(g, x, cube, factor=0.044715):
    inner = g("Add", x, g("Mul", cube, F32(factor)))
    return g("Add", ONE, g("Tanh", g("Mul", F32(math.sqrt(2 / math.pi)), inner)))


def fast_gelu(g, x):
    square = g("Add", ONE, g("Mul", g("Mul", x, F32(0.044715)), x))
    curve = g("Tanh", g("Mul", g("Mul", x, F32(0.7978845608)), square))
    return g("Mul", g("Mul", HALF, x), g("Add", ONE, curve))


def erfc_gelu(g, x):
    gate = g("Sub", ONE, g("Erf", g("Mul", g("Neg", x), F32(0.5**0.5))))
    return g("Mul", g("Mul", HALF, x), gate)


def layer_norm(g, x, axes=(-1,), variance_axes=None, twice=False, inverse=False, shared=False):
    mean = g("ReduceMean", x, axes=axes)
    centered = g("Sub", x, mean)
    square = g("Mul", centered, centered) if inverse else g("Pow", centered, F32(2))
    deviation = g("Sqrt", g("Add", g("ReduceMean", square, axes=variance_axes or axes), F32(0.25)))
    if shared:
        g("Identity", centered)
    if inverse:
        return g("Mul", g("Reciprocal", deviation), centered)
    return g("Div", g("Sub", x, mean) if twice else centered, deviation)


def rms_norm(g, x, axes=(-1,), squared=None, inverse=False):
    squares = g("ReduceMean", g("Pow", squared or x, F32(2)), axes=axes)
    root = g("Sqrt", g("Add", squares, F32(1e-6)))
    return g("Mul", x, g("Div", ONE, root)) if inverse else g("Div", x, root)


def shared_gate(g, x):
    gate = g("Sigmoid", x)
    g("Identity", gate)
    return g("Mul", x, gate)


def positive(g):
    return g.given(np.array([0.25, 3, 100], F32))


RECOGNISED = [
    ("gelu", lambda g, x: g("Mul", g("Mul", x, erf_gate(g, x)), HALF)),
    ("gelu", lambda g, x: g("Mul", x, g("Mul", HALF, erf_gate(g, x)))),
    ("gelu", lambda g, x: g("Mul", erf_gate(g, x), g("Div", x, F32(2)))),
    ("gelu", erfc_gelu),
    ("gelu_tanh", lambda g, x: g("Mul", g("Mul", x, HALF), tanh_gate(g, x, g("Pow", x, F32(3))))),
    (
        "gelu_tanh",
        lambda g, x: g("Mul", HALF, g("Mul", x, tanh_gate(g, x, g("Mul", x, g("Mul", x, x))))),
    ),
    ("gelu_tanh", fast_gelu),
    ("silu", lambda g, x: g("Mul", g("Sigmoid", x), x)),
    ("rsqrt", lambda g, x: g("Reciprocal", g("Sqrt", positive(g)))),
    ("rsqrt", lambda g, x: g("Div", ONE, g("Sqrt", positive(g)))),
    ("layer_norm", layer_norm),
    ("layer_norm", lambda g, x: layer_norm(g, x, axes=[1], twice=True)),
    ("layer_norm", lambda g, x: layer_norm(g, x, axes=[1, 2], inverse=True)),
]

LOOK_ALIKES = [
    lambda g, x: g("Mul", g("Mul", x, erf_gate(g, x, divisor=1.41)), HALF),
    lambda g, x: g("Mul", g("Mul", x, erf_gate(g, x, divisor=-(2**0.5))), HALF),
    lambda g, x: g("Mul", g("Mul", x, erf_gate(g, x)), np.array([0.5], F32)),  # a secret
    lambda g, x: g("Mul", g("Mul", x, erf_gate(g, g.input(4))), HALF),
    lambda g, x: g("Mul", g("Mul", x, HALF), tanh_gate(g, x, g("Pow", x, F32(2)))),
    lambda g, x: g("Mul", g("Mul", x, HALF), tanh_gate(g, x, g("Pow", x, F32(3)), factor=0.05)),
    lambda g, x: g("Mul", x, g("Sigmoid", g("Mul", x, F32(1.702)))),
    shared_gate,
    lambda g, x: g("Div", F32(2), g("Sqrt", positive(g))),
    lambda g, x: layer_norm(g, x, axes=[0, 2]),
    lambda g, x: rms_norm(g, x, squared=g.input(2, 3, 4)),
    lambda g, x: rms_norm(g, x, axes=[0, 2]),
]


def test_each_formula_is_one_instruction(tercet, tmp_path):
    g = Graph(13)
    for _, formula in RECOGNISED:
        formula(g, g.given(3 * g.numbers(2, 3, 4)))
    assert g.instructions(tercet, tmp_path) == [name for name, _ in RECOGNISED]
    g.check(tercet, tmp_path)


def test_look_alikes_are_computed_as_they_are_written(tercet, tmp_path):
    g = Graph(13)
    for formula in LOOK_ALIKES:
        formula(g, g.given(2 * g.numbers(2, 3, 4)))
    assert not set(g.instructions(tercet, tmp_path)) & {name for name, _ in RECOGNISED}
    g.check(tercet, tmp_path)


def test_an_rms_normalization_keeps_its_precision_at_any_size(tercet, tmp_path):
    g = Graph(13)
    for size in [2**-6, 1, 30000]:
        rms_norm(g, g.given(F32(size) * g.numbers(2, 3, 4)), inverse=True)
    rms_norm(g, g.batch(3, 4), axes=[1, 2])
    # These are no layer normalizations, but each divides a difference by its root mean square.
    layer_norm(g, g.input(2, 3, 4), variance_axes=[1])
    layer_norm(g, g.input(2, 3, 4), shared=True)
    instructions = g.instructions(tercet, tmp_path)
    assert (instructions.count("rms_norm"), instructions.count("mean")) == (6, 2)
    g.check(tercet, tmp_path, ["--range=network"])


def test_gelu_with_constants_of_half_precision(tercet, tmp_path):
    for divisor, is_recognised in [(2**0.5, True), (1.415, False)]:
        g = Graph(13)
        x = g.given(g.numbers(4).astype(np.float16))
        gate = g("Add", g("Erf", g("Div", x, np.float16(divisor))), np.float16(1))
        g("Mul", g("Mul", x, gate), np.float16(0.5))
        assert (g.instructions(tercet, tmp_path) == ["gelu"]) == is_recognised


@pytest.mark.parametrize("dims", [(1,), (1, 1, 1)])
def test_a_constant_keeps_the_axes_that_it_adds(tercet, tmp_path, dims):
    g = Graph(13)
    x = g.input(4)
    half = g("Reshape", HALF, list(dims))
    g("Mul", g("Mul", x, erf_gate(g, x)), half)
    g.check(tercet, tmp_path)
