"""Comparisons, non-linear functions and look-ups, recorded and folded, against ONNX Runtime."""

from __future__ import annotations

from itertools import product

import numpy as np
import pytest
from onnx import TensorProto
from test_onnx_operators import Graph

F32 = np.float32
SPREAD = [-9.5, -3, -2.5, -0.5, -0.0625, 0, 0.25, 0.5, 1.5, 3, 7.75]


def comparisons(g):
    operators = ["Less", "Greater"]
    operators += ["Equal"] * (g.opset >= 11) + ["LessOrEqual", "GreaterOrEqual"] * (g.opset >= 12)
    for dtype in [F32, np.int64]:
        for x, y in product(g.either([[-2], [0], [3]], dtype), g.either([3, -2, 1], dtype)):
            for operator in operators:
                g(operator, x, y)
            for condition in g.either([[[True]], [[False]]], bool):
                g("Where", condition, x, y)
            g("Where", [True], x, y)
            if dtype == F32 or g.opset >= 12:
                g("Max", x, y, np.array(2, dtype))
                g("Min", x, y)
    for x, y in product(g.either([[True], [False]], bool), g.either([True, False], bool)):
        for operator in ["And", "Or", "Xor", "Equal"]:
            g(operator, x, y)
        g("Not", x)
        g("And", [[[True]]], x)
    for x in g.both(3):
        g("IsNaN", x)
        g("Less", x, F32(np.inf))
        g("Less", x, np.finfo(F32).min)
        g("Greater", F32(-np.inf), x)
        if g.opset >= 10:
            g("IsInf", x)


def bounds(g):
    largest = np.finfo(F32).max
    for x in g.either([*SPREAD, -4e7, 4e7]):
        for low, high in [(-1, 2), (-np.inf, 2), (0, largest), (-largest, np.inf), (2, 1)]:
            if g.opset >= 11 or low < high:
                g.moved(11, "Clip", x, {"min": F32(low), "max": F32(high)})
        g("Clip", x)
        g("Max", F32(-np.inf), x)
        g("Min", x, largest)
        if g.opset >= 11:
            g("Clip", x, g.given(np.array(-0.5, F32)), g.given(np.array(1.5, F32)))
            g("Clip", x, "", g.given(np.array(1.5, F32)))
    if g.opset >= 12:
        g("Clip", g.given(np.array([-5, 0, 9])), 0, np.iinfo(np.int64).max)


def rounding_and_casts(g):
    for x in g.either(SPREAD):
        for operator in ["Abs", "Sign", "Floor", "Ceil"] + ["Round"] * (g.opset >= 11):
            g(operator, x)
        for to in [TensorProto.INT64, TensorProto.INT8, TensorProto.BOOL]:
            g("Cast", x, to=to)
        g("Mean", x, g.weight(2, 1), g.input(1))
    for x in g.either([-300, -1, 0, 200, 70000], np.int64):
        g("Abs", x)
        g("Sign", x)
        for to in ["INT8", "UINT8", "INT16", "UINT32", "INT32", "BOOL", "FLOAT"]:
            g("Cast", x, to=getattr(TensorProto, to))


def division(g):
    for x, y in product(g.either([[-7.5], [0.25], [90]]), g.either([-3, 40, 60000])):
        g("Div", x, y)
    g("Div", g.given(np.array([3e8, -1e7], F32)), np.array([7e7, 3e6], F32))
    g("Div", g.given(np.array([2**-10, 2**-12], F32)), np.array([3e-4, -1e-4], F32))
    for x, y in product(g.either([[-7], [7], [6]], np.int64), g.either([3, -3, 1], np.int64)):
        g("Div", x, y)
        if g.opset >= 10:
            g("Mod", x, y)
            g("Mod", x, y, fmod=1)
    if g.opset >= 10:
        g("Mod", np.array([-7.5, 2], F32), F32(2), fmod=1)


def powers(g):
    for x in g.either([0.25, 1, 1.75]):
        for operator in ["Sqrt", "Log", "Reciprocal", "Exp"]:
            g(operator, x)
        for exponent in [0, 1, 3, -1, 0.5, -0.5, 1.3, [[2]], [0.5, -2, 2]]:
            g("Pow", x, np.array(exponent, F32))
    g("Pow", g.given(np.array([-1.5, -1.5, 0], F32)), g.given(np.array([2, 3, 2], F32)))
    if g.opset >= 12:
        g("Pow", g.given(np.array([-1.5, 2], F32)), g.given(np.array([3, -2])))
        bases = g.either([3, -2, 7, -1, -1, 0, 5, 0, 1], np.int64)
        for x, y in product(bases, g.either([30, 7, 0, 301, -3, 256, -1, 0, -256], np.int64)):
            g("Pow", x, y)
        for x in g.either([4, 10, 27], np.int32):
            g("Pow", x, 3)
            g("Pow", x, F32(0.5))
            g("Pow", x, g.given(np.array([0.5, 6, 0.5], F32)))


def activations(g):
    since = {"ThresholdedRelu": 10, "Celu": 12, "HardSwish": 14, "Mish": 18, "Gelu": 20}
    since["Swish"] = 24
    plain = "Sigmoid Tanh Erf Softplus Softsign Sin Cos LeakyRelu Elu Selu HardSigmoid".split()
    variants = [(operator, {}) for operator in [*plain, *since]]
    with_alpha = ["LeakyRelu", "Elu", "Celu", "ThresholdedRelu", "Swish"]
    variants += [(operator, {"alpha": 1.5}) for operator in with_alpha]
    variants += [("Selu", {"alpha": 2.0, "gamma": 0.5}), ("Gelu", {"approximate": "tanh"})]
    variants += [("HardSigmoid", {"alpha": 0.5, "beta": 0.25})]
    for x in g.either(SPREAD):
        for operator, attributes in variants:
            if g.opset >= since.get(operator, 0):
                g(operator, x, **attributes)
    for x, slope in product(g.both(2, 3, 2), g.both(3, 1)):
        g("PRelu", x, slope)


def softmaxes(g):
    for operator in ["Softmax", "LogSoftmax"]:
        for x in [*g.both(2, 3, 4), g.batch(2, 2)]:
            g(operator, x)
            g(operator, x, axis=2)
            g(operator, x, axis=-2 if g.opset >= 11 else 1)
        g(operator, g.input(2, 3), axis=0)
        g(operator, g.input(0, 3))


def reductions(g):
    names = "Sum Mean Max Min Prod L1 L2 SumSquare LogSum LogSumExp".split()
    positive = g.either(np.abs(g.numbers(2, 3, 2)) + 0.25)
    for name, x, signed in product(names, positive, [g.input(2, 3, 2)]):
        since = 13 if name == "Sum" else 18
        g(f"Reduce{name}", x, keepdims=0)
        g.moved(since, f"Reduce{name}", x, {"axes": [2, 0]})
        g.moved(since, f"Reduce{name}", x if name == "LogSum" else signed, {"axes": [1]})
        if g.opset >= since:
            g(f"Reduce{name}", x, noop_with_empty_axes=1)
    for name, x in product([*names[:6], "SumSquare"], g.either([[7, -9, 1], [2, 3, 5]], np.int32)):
        g.moved(13 if name == "Sum" else 18, f"Reduce{name}", x, {"axes": [1]})
    for name, x in product(["Sum", "Prod", "L1", "L2", "SumSquare"], g.both(2, 0)):
        if g.opset >= 18:
            g(f"Reduce{name}", x, [1])
    for name, x in product(["Max", "Min"], g.either([[1, 1], [0, 1], [0, 0]], bool)):
        if g.opset >= 20:
            g(f"Reduce{name}", x, [1], keepdims=0)
    for x, exclusive, reverse in product(g.both(2, 5), [0, 1], [0, 1]):
        if g.opset >= 11:
            g("CumSum", x, -1, exclusive=exclusive, reverse=reverse)


def ordering(g):
    for x in g.either([[2, 7, 7, 1, 1], [-3, -3, -3, -3, -3], [2, 0, 7, 1, 9]]):
        for operator in ["ArgMax", "ArgMin"]:
            g(operator, x)
            g(operator, x, axis=1, keepdims=0)
            if g.opset >= 12:
                g(operator, x, axis=-1, select_last_index=1)
        if g.opset < 10:
            g("TopK", x, k=3, outputs=2)
        else:
            g("TopK", x, [3], outputs=2)
        if g.opset >= 11:
            g("TopK", x, [2], axis=0, largest=0, outputs=2)
    image = g.given(np.asarray(g.random.integers(-3, 0, (2, 2, 4, 5)), F32))
    for order in [0, 1]:
        window = {"kernel_shape": [2, 3], "strides": [2, 1], "pads": [1, 1, 0, 1]}
        g("MaxPool", image, outputs=2, storage_order=order, **window)


def secret_parameters(g):
    indices = g.given(np.array([[2, 0], [-1, 1]]))
    for x, axis in product([*g.both(3, 4), g.stored(np.arange(12).reshape(3, 4))], [0, 1]):
        g("Gather", x, indices, axis=axis)
    g("Gather", g.weight(5, 2), g.given(np.array([[4], [0], [3]], np.int32), batched=True))
    g("Gather", g.input(3), g.given(np.array(1)))
    variance = g.given(np.array([0.5, 2], F32))
    for x in [g.input(2, 2, 3), g("Conv", g.input(1, 2, 3), g.weight(2, 2, 1))]:
        g("BatchNormalization", x, g.input(2), g.weight(2), g.input(2), variance)


FAMILIES = [
    comparisons,
    bounds,
    rounding_and_casts,
    division,
    powers,
    activations,
    softmaxes,
    reductions,
    ordering,
    secret_parameters,
]


@pytest.mark.parametrize("opset", [9, 12, 24])
@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_onnx_runtime(tercet, tmp_path, family, opset):
    graph = Graph(opset)
    family(graph)
    graph.check(tercet, tmp_path)


def test_a_model_with_no_input(tercet, tmp_path):
    g = Graph(18)
    g("Sin", g("Range", F32(1), F32(-1.2), F32(-0.5)))
    g("Exp", g.weight(3))
    g.check(tercet, tmp_path)


def test_what_is_known_at_import_costs_no_instruction(tercet, tmp_path):
    g = Graph(18)
    x = g.input(4, 2)
    length = g("ReduceMax", g("Relu", g("Shape", x)), keepdims=0)
    steps = g("Cast", g("Not", g("Less", g("Range", 0, length, 1), 1)), to=TensorProto.INT64)
    positions = g("Cast", g("Unsqueeze", g("CumSum", steps, 0), [1]), to=TensorProto.FLOAT)
    g("Mul", x, g("Cos", g("MatMul", positions, g("Softmax", g.weight(1, 2)))))
    assert g.instructions(tercet, tmp_path) == ["multiply"]
    g.check(tercet, tmp_path)


def test_plans_that_owners_approved_still_compute_stored_tensors_on_shares(tercet, tmp_path):
    g = Graph(18)
    g("Add", g.input(1), g("ReduceSum", g("Relu", g("MatMul", g.weight(2, 2), g.weight(2, 2)))))
    assert g.instructions(tercet, tmp_path) == ["matmul", "relu", "sum", "add"]


def test_a_reduced_shape_is_still_a_shape(tercet, tmp_path):
    g = Graph(18)
    x = g.input(2, 2)
    g("Reshape", x, g("ReduceSum", g("Shape", x)))
    g.check(tercet, tmp_path)
