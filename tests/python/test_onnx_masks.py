"""Attention masks of -inf or the lowest float, against ONNX Runtime."""

from __future__ import annotations

from itertools import product

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from test_onnx_operators import Graph

F32 = np.float32
LOWEST = np.finfo(F32).min
ZERO = F32(0)
every_mask = pytest.mark.parametrize("value", [LOWEST, F32(-np.inf), F32(-1e9)])


def attend(g, scores):
    """As PyTorch writes scaled_dot_product_attention. A row of -inf gives zeros."""
    weights = g("Softmax", scores)
    g("Where", g("IsNaN", weights), ZERO, weights)


def visible(g):
    """The last row is all masked."""
    return g.given(np.array([[1, 1, 1, 1], [1, 0, 1, 0], [0, 1, 1, 1], [0, 0, 0, 0]], bool))


def scores(g):
    return g("MatMul", g.input(2, 4, 3), g.input(2, 3, 4))


@pytest.mark.parametrize(
    "value, flags",
    [
        (LOWEST, []),
        (LOWEST, ["--frac-bits=24"]),  # where products end at 2^14
        (F32(-np.inf), ["--frac-bits=20", "--guard"]),
        (F32(-1e9), ["--protocol=plain", "--frac-bits=24"]),
    ],
)
def test_every_way_to_a_softmax(tercet, tmp_path, value, flags):
    g = Graph(18)
    x, seen = scores(g), visible(g)
    additive = g("Where", seen, ZERO, value)
    attend(g, g("Add", x, additive))
    attend(g, g("Where", seen, x, g("Constant", value_float=float(value))))
    attend(g, g("Add", x, g("Where", seen, [ZERO], [value])))
    attend(g, g("Sub", g("Expand", g("Cast", additive, to=TensorProto.FLOAT), [2, 4, 4]), x))
    attend(g, g("Reshape", g("Add", additive, x), [8, 4]))
    attend(g, g("Min", x, g("Where", seen, F32(9), value)))
    attend(g, g("Add", x, np.triu(np.full((4, 4), value), 0) + np.tril(g.numbers(4, 4), -1)))
    full = g("ConstantOfShape", [4, 4], value=numpy_helper.from_array(np.array([value])))
    attend(g, g("Add", x, g("Trilu", full, 1)))
    if value != F32(-1e9):  # a multiple of which is not yet infinite, nor large enough to swallow
        twice = g("Add", g("Add", x, g("Trilu", full, 1)), additive)
        attend(g, twice)
        attend(g, g("Max", twice, LOWEST))
        attend(g, g("Div", g("Add", x, additive), F32(64)))
        attend(g, g("Mul", g("Add", x, additive), np.array([0.125], F32)))
    if np.isfinite(value):
        hidden = g("Sub", F32(1), g("Cast", seen, to=TensorProto.FLOAT))
        attend(g, g("Add", x, g("Mul", hidden, value)))
    g.check(tercet, tmp_path, flags=flags)


@pytest.mark.parametrize("value", [F32(2e9), F32(1e10), -LOWEST, F32(np.inf)])
def test_a_positive_number_that_is_subtracted_or_negated(tercet, tmp_path, value):
    g = Graph(18)
    x, seen = scores(g), visible(g)
    penalty = g("Where", seen, ZERO, value)
    attend(g, g("Sub", x, penalty))
    attend(g, g("Add", x, g("Neg", g("Unsqueeze", penalty, [0]))))
    attend(g, g("Sub", x, np.triu(np.full((4, 4), value), 1)))
    if np.isfinite(value):
        shown = g("Cast", seen, to=TensorProto.FLOAT)
        hidden = g("Sub", F32(1), shown)
        attend(g, g("Sub", x, g("Mul", hidden, value)))
        attend(g, g("Add", g("Neg", g("Mul", value, hidden)), x))
        attend(g, g("Add", x, g("Mul", g("Unsqueeze", g("Sub", shown, F32(1)), [0]), value)))
        attend(g, g("Sub", g("Add", x, g("Where", seen, ZERO, F32(-1))), g("Mul", hidden, value)))
    g.check(tercet, tmp_path, flags=["--ring=64", "--frac-bits=16", "--guard"])


def test_a_large_factor_of_other_numbers_is_no_mask(tercet, tmp_path):
    g = Graph(18)
    rates = g.given(F32([1, 2, 3, 4]) * F32(2**-32))
    g("Softmax", g("Sub", scores(g), g("Mul", rates, F32(2**31))))
    g.check(tercet, tmp_path, flags=["--ring=128", "--frac-bits=32"])


def test_a_large_offset_is_no_mask(tercet, tmp_path):
    g = Graph(18)
    start = F32(2**31)
    times = g.given(start + F32([[0, 256, 512, 256]]))
    for shifted in (g("Sub", times, start), g("Add", times, -start)):
        g("Softmax", g("Div", shifted, F32(256)))
    g.check(tercet, tmp_path)


@every_mask
def test_comparisons_keep_their_meaning(tercet, tmp_path, value):
    g = Graph(18)
    additive = g("Where", visible(g), ZERO, value)
    masked = g("Add", scores(g), additive)
    attend(g, masked)
    for x in [additive, masked]:
        g("Equal", x, value)
        g("Equal", x, F32(-np.inf))
        g("Greater", x, value)
        g("Less", x, F32(-100))
        g("IsInf", x)
        g("IsInf", x, detect_negative=0)
    g("Cast", g("Cast", additive, to=TensorProto.BOOL), to=TensorProto.INT32)
    g.check(tercet, tmp_path)


def test_the_attention_operator(tercet, tmp_path):
    g = Graph(23)
    seen = visible(g)
    masks = [[], [seen], [g.input(2, 1, 4, 4)], [g("Where", seen, ZERO, F32(-np.inf))]]
    masks.append([np.triu(np.full((4, 4), LOWEST), 1)])
    for mask, causal in product(masks, [0, 1]):
        g("Attention", *[g.input(2, 2, 4, 3) for _ in "qkv"], *mask, is_causal=causal)
    g("Attention", g.batch(4, 2, 3), g.batch(2, 5, 3), g.batch(2, 5, 2), scale=1.5, softcap=0.75)
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    g("Attention", g.batch(2, 8), g.batch(3, 4), g.batch(3, 6), is_causal=1, **heads)
    g.check(tercet, tmp_path, flags=["--frac-bits=24"])


def test_a_mask_that_is_too_large_to_fold(tercet, tmp_path):
    g = Graph(18)
    full = g("ConstantOfShape", [257, 257], value=numpy_helper.from_array(np.array([-np.inf], F32)))
    causal = g("Slice", g("Trilu", full, 1), [0, 0], [4, 4])
    g("Softmax", g("Add", scores(g), causal))
    g.check(tercet, tmp_path)


def test_one_constant_as_a_mask_and_as_no_bound(tercet, tmp_path):
    g = Graph(18)
    lowest = g.stored(LOWEST)
    g("Softmax", g("Where", visible(g), scores(g), lowest))
    g("Clip", g.given(np.array([-1e8, 3], F32)), lowest, F32(1))
    g.check(tercet, tmp_path)


def test_a_public_bound_may_be_infinite_in_places_or_beyond_the_ring(tercet, tmp_path):
    g = Graph(18)
    x, edges, far = g.input(2, 3), g.stored(F32([-np.inf, 0, np.inf])), g.stored(F32(1e30))
    for operator in ("Less", "GreaterOrEqual", "Equal"):
        g(operator, x, edges)
        g(operator, far, x)
    g("Min", x, far)
    g("Clip", x, ZERO, far)
    g.check(tercet, tmp_path, flags=[f"--public={edges}", f"--public={far}", "--ring=64"])


def test_log_softmax_and_an_old_softmax_take_masks(tercet, tmp_path):
    g = Graph(11)
    masked = g("Add", scores(g), g("Where", visible(g), ZERO, F32(-np.inf)))
    g("Slice", g("Exp", g("LogSoftmax", masked, axis=2)), [0], [3], [1])
    attend(g, masked)
    g.check(tercet, tmp_path)


def test_one_mask_is_examined_once_for_all_layers(tercet, tmp_path):
    g = Graph(18)
    additive = g("Where", visible(g), ZERO, LOWEST)
    for _ in range(3):
        attend(g, g("Add", scores(g), additive))
    instructions = g.instructions(tercet, tmp_path)
    assert [instructions.count(name) for name in ["softmax", "less", "where"]] == [3, 0, 3]


@pytest.mark.parametrize("operator", ["Identity", "Tanh", "Neg"])
def test_a_mask_that_also_goes_elsewhere_is_refused(tercet, tmp_path, operator):
    g = Graph(18)
    masked = g("Where", visible(g), scores(g), F32(-np.inf))
    g("Softmax", masked)
    g(operator, masked)
    done = g.compile(tercet, tmp_path)
    assert done.returncode == 2
    assert "a mask that reaches nothing but Softmax" in done.stderr


def test_taking_the_type_of_a_mask_does_not_make_one(tercet, tmp_path):
    g = Graph(18)
    masked = g("Where", visible(g), scores(g), LOWEST)
    g("Softmax", masked)
    g("CastLike", F32(-2e9), masked)
    g.check(tercet, tmp_path)


def test_a_threshold_between_masks_is_refused(tercet, tmp_path):
    g = Graph(18)
    masked = g("Where", visible(g), scores(g), LOWEST)
    g("Softmax", masked)
    g("Less", masked, LOWEST / 2)
    done = g.compile(tercet, tmp_path)
    assert done.returncode == 2
    assert "different numbers of -1e9 or less" in done.stderr


def test_the_plan_does_not_show_what_a_stored_mask_hides(tercet, tmp_path):
    def plan_for(hidden):
        g = Graph(18)
        attend(g, g("Add", scores(g), np.where(hidden, -np.inf, 0).astype(F32)))
        assert g.compile(tercet, tmp_path).returncode == 0
        return (tmp_path / "plan.json").read_text()

    assert plan_for(np.eye(4, dtype=bool)) == plan_for(np.ones((4, 4), bool))


@pytest.mark.parametrize("way", ["chosen", "added", "joined"])
def test_a_score_that_is_below_a_masks_number_stops_the_run(tercet, tmp_path, way):
    def graph(size):
        g = Graph(18)
        x, seen = g.given(np.array([1, -3, -2], F32) * size), g.given(np.array([False, True, True]))
        if way == "joined":
            g("Softmax", g("Concat", x, np.array([-np.inf], F32), axis=0))
        elif way == "added":
            g("Softmax", g("Add", x, g("Where", seen, ZERO, LOWEST)))
        else:
            g("Softmax", g("Where", seen, x, LOWEST))
        return g

    graph(1e5).check(tercet, tmp_path)
    with pytest.raises(AssertionError, match="too large beside a mask"):
        graph(1e8).check(tercet, tmp_path)
