"""Attention that a graph spells out becomes one instruction, with ONNX Runtime's results."""

import json

import numpy as np
import pytest
from command_support import output_of
from onnx import TensorProto
from test_onnx_masks import F32, LOWEST, ZERO, visible
from test_onnx_operators import Graph

ROOT = F32(0.125**0.5)


def listed(g, number):
    """With an axis, as PyTorch writes it."""
    return g("Constant", value_floats=[float(number)])


def weighted(g, scores, values):
    weights = g("Softmax", scores)
    weights = g("Where", g("IsNaN", weights), listed(g, 0), weights)
    return g("MatMul", weights, values)


def product(g, length=4):
    """As PyTorch writes it, with half of the scale on each side."""
    keys = g("Transpose", g.batch(length, 2, 3), perm=[0, 2, 3, 1])
    return g("MatMul", g("Mul", g.batch(2, length, 3), ROOT), g("Mul", keys, ROOT))


@pytest.mark.parametrize("flags", [[], ["--protocol=replicated"], ["--range=wide"]])
@pytest.mark.parametrize("value", [LOWEST, F32(-np.inf)])
def test_scales_biases_and_masks_with_a_row_that_is_all_hidden(tercet, tmp_path, value, flags):
    g = Graph(18)
    x, seen, values = product(g), visible(g), g.batch(2, 4, 5)
    additive = g("Where", seen, listed(g, 0), listed(g, value))
    biased = g("Add", g.weight(2, 4, 4), x)
    causal = np.triu(np.full((4, 4), value), 1)
    all_scores = [
        x,
        g("Div", g("MatMul", g.input(2, 4, 3), g.input(1, 3, 4)), F32(8)),
        g(
            "Mul",
            x,
            g("Div", listed(g, 1), g("Cast", g("Shape", x, start=3), to=TensorProto.FLOAT)),
        ),
        g("Add", x, additive),
        g("Add", g("Slice", additive, [0], [9], [1]), biased),
        g("Add", x, g("Slice", additive, [-1], [-9], [1], [-1])),
        g("Where", seen, biased, value),
        g("Where", g("Not", seen), value, x),
        g("Add", g("Add", x, causal), additive),
        g("Add", x, g("Where", seen, g.input(4, 4), value)),
    ]
    if np.isfinite(value):
        hidden = g("Sub", F32(1), g("Cast", seen, to=TensorProto.FLOAT))
        all_scores.append(g("Add", x, g("Mul", hidden, value)))
    for scores in all_scores:
        weighted(g, scores, values)
    g.check(tercet, tmp_path, flags)
    instructions = g.instructions(tercet, tmp_path)
    assert instructions.count("attention") == len(all_scores) and "softmax" not in instructions


def test_what_only_resembles_attention_keeps_its_meaning(tercet, tmp_path):
    g = Graph(18)
    x, values = product(g), g.batch(2, 4, 5)
    g("MatMul", g("Softmax", x, axis=2), values)
    weighted(g, g("Mul", x, F32(-1)), values)
    weighted(g, g("Mul", g("Add", x, g.input(4)), ROOT), values)
    weighted(g, g("Add", x, g.input(2, 1, 1, 1, 4)), values)
    weighted(g, g("Where", visible(g), x, F32(0.5)), values)
    g("MatMul", g("Where", visible(g), ZERO, g("Softmax", x)), values)
    g.check(tercet, tmp_path)
    assert "attention" not in g.instructions(tercet, tmp_path)


def test_a_mask_is_worked_out_once_and_a_causal_one_saves_its_half(tercet, tmp_path):
    def compiled(is_causal):
        g = Graph(18)
        padding = g.given(np.arange(128) < 100)
        size = g("Squeeze", g("Shape", padding))
        places = g("Range", np.int64(0), size, np.int64(1))
        causal = g("LessOrEqual", places, g("Unsqueeze", places, [1]))
        seen = g("And", causal, padding) if is_causal else padding
        for _ in range(3):
            mask = g("Where", seen, listed(g, 0), listed(g, -np.inf))
            weighted(g, g("Add", product(g, 128), mask), g.batch(2, 128, 3))
        g.check(tercet, tmp_path)
        assert not {"less", "where", "max"} & set(g.instructions(tercet, tmp_path))
        output_of(
            tercet,
            "cost",
            tmp_path / "plan.json",
            "--protocol=beaver",
            "--json",
            tmp_path / "cost.json",
        )
        cost = json.loads((tmp_path / "cost.json").read_text())["protocols"]["beaver"]
        return cost["bytes"], cost["rounds"]

    (causal_bytes, causal_rounds), (all_bytes, all_rounds) = compiled(True), compiled(False)
    assert causal_bytes < 0.7 * all_bytes and causal_rounds <= all_rounds + 2


def test_a_weight_and_its_transpose_are_one_input(tercet, tmp_path):
    g = Graph(18)
    table = g.weight(300, 20)
    g("MatMul", g("Gather", table, g.given(np.array([0, 299, -2]))), g("Transpose", table))
    g.check(tercet, tmp_path)
    g.compile(tercet, tmp_path)
    assert len(json.loads((tmp_path / "plan.json").read_text())["inputs"]) == 2


def test_an_initializer_with_an_axis_stays_secret_where_a_constant_is_public(tercet, tmp_path):
    g = Graph(18)
    x, seen = g.input(4, 4), visible(g)
    g("Where", seen, x, [ZERO])
    g("Div", [F32(1)], x)
    g("Where", seen, x, listed(g, 0))
    g("Where", seen, x, listed(g, 0.3))
    g.instructions(tercet, tmp_path)
    inputs = json.loads((tmp_path / "plan.json").read_text())["inputs"]
    assert [x["shape"] for x in inputs if x["owner"] == "alice"] == [[1]] * 3


def test_an_embedding_that_is_read_in_parts(tercet, tmp_path):
    g = Graph(18)
    g("Gather", g.weight(9000, 256), g.given(np.array([[0, 8191, 8192, 8999, -1]])))
    g.check(tercet, tmp_path)
