"""Every operator and attribute, against ONNX Runtime.

A test puts many nodes side by side in one model, since starting the roles is what takes the time.
"""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_oracle import Array, assert_agrees

LARGEST = np.iinfo(np.int64).max


class Graph:
    """Builds a model whose outputs are all the values that no node uses."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.random = np.random.default_rng(opset)
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: dict[str, Array] = {}
        self.declared: list[onnx.ValueInfoProto] = []
        self.initializers: list[TensorProto] = []

    def numbers(self, *shape: int) -> Array:
        """Multiples of 1/16, which fixed point holds exactly."""
        return np.asarray(self.random.integers(-16, 17, shape) / 16, np.float32)

    def given(self, array: Array, batched: bool = False) -> str:
        name = f"input{len(self.inputs)}"
        self.inputs[name] = array
        shape = ["batch", *array.shape[1:]] if batched else array.shape
        element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.declared.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def stored(self, values: Any) -> str:
        name = f"stored{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def input(self, *shape: int) -> str:
        return self.given(self.numbers(*shape))

    def batch(self, *shape: int) -> str:
        return self.given(self.numbers(3, *shape), batched=True)

    def weight(self, *shape: int) -> str:
        return self.stored(self.numbers(*shape))

    def both(self, *shape: int) -> list[str]:
        """An input, whose operations are recorded, and a weight, whose operations are folded."""
        return [self.input(*shape), self.weight(*shape)]

    def either(self, values: Any, dtype: Any = np.float32) -> list[str]:
        """The same for given values."""
        array = np.asarray(values, dtype)
        return [self.given(array), self.stored(array)]

    def __call__(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """An input that is not a name is stored."""
        names = [each if isinstance(each, str) else self.stored(each) for each in inputs]
        made = [f"{operator}{len(self.nodes)}_{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, made, **attributes))
        return made[0]

    def moved(self, since: int, operator: str, x: str, lists: dict[str, Any], **rest: Any) -> str:
        """For lists that were attributes before the opset `since`, and are inputs from then on."""
        if self.opset < since:
            return self(operator, x, **lists, **rest)
        return self(operator, x, *lists.values(), **rest)

    def model(self) -> onnx.ModelProto:
        used = {name for node in self.nodes for name in node.input}
        made = [name for node in self.nodes for name in node.output]
        outputs = [helper.make_empty_tensor_value_info(name) for name in made if name not in used]
        graph = helper.make_graph(self.nodes, "test", self.declared, outputs, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        domains = {node.domain for node in self.nodes if node.domain}
        opsets += [helper.make_opsetid(domain, 1) for domain in sorted(domains)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def check(self, tercet: Path, folder: Path, flags: Sequence[str] = ()) -> None:
        onnx.save(self.model(), folder / "model.onnx")
        assert_agrees(tercet, folder, folder / "model.onnx", self.inputs, flags=flags)

    def compile(self, tercet: Path, folder: Path, *flags: str) -> subprocess.CompletedProcess[str]:
        """Into plan.json."""
        onnx.save(self.model(), folder / "model.onnx")
        command = [tercet, "compile", folder / "model.onnx", "-o", folder / "plan.json", *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    def instructions(self, tercet: Path, folder: Path, *flags: str) -> list[str]:
        """The plan's operators, other than its inputs and constants."""
        done = self.compile(tercet, folder, *flags)
        assert done.returncode == 0, done.stderr
        plan = json.loads((folder / "plan.json").read_text())
        return [step["op"] for step in plan["instructions"] if step["op"] != "constant"]


def arithmetic(g: Graph) -> None:
    for operator, x, y in product(["Add", "Sub", "Mul"], g.both(3, 1), g.both(2, 1, 4)):
        g(operator, x, y)
    for x in g.both(2, 3):
        g("Neg", x)
        g("Relu", x)
        g("Sub", np.float32(0.75), x)
        g("Div", x, np.float32(-3))
        g("Sum", x)
        g("Sum", x, g.weight(3), g.input(2, 1))
    g("Div", g.weight(2), np.array([3, -7], np.float32))
    whole = g.given(np.array([7, -7, 2**24 + 1]))
    g("Mul", g("Add", whole, [1, 2, 3]), g("Neg", whole))


def matrices(g: Graph) -> None:
    shapes = [((3,), (3,)), ((3,), (3, 2)), ((2, 3), (3,)), ((2, 1, 4, 3), (5, 3, 2))]
    for left, right in shapes:
        g("MatMul", g.input(*left), g.weight(*right))
        g("MatMul", g.input(*left), g.input(*right))
    for trans_a, trans_b in product([0, 1], repeat=2):
        operands = (
            g.both(*((3, 2) if trans_a else (2, 3))),
            g.both(*((4, 3) if trans_b else (3, 4))),
        )
        for a, b, c in product(*operands, g.both(4)):
            g("Gemm", a, b, c, transA=trans_a, transB=trans_b, alpha=0.3, beta=-1.5)
    for bias in [(), (1,), (2, 1), (2, 4)]:
        g("Gemm", g.input(2, 3), g.weight(3, 4), g.weight(*bias))
    if g.opset >= 11:
        g("Gemm", g.batch(3), g.weight(3, 4))


def convolutions(g: Graph) -> None:
    for axes, groups, dilation in product([1, 2, 3], [1, 2, 4], [1, 2]):
        kernel = g.random.integers(1, 4, axes).tolist()
        g(
            "Conv",
            g.batch(4, *g.random.integers(5, 8, axes)),
            g.weight(4, 4 // groups, *kernel),
            g.weight(4),
            group=groups,
            kernel_shape=kernel,
            dilations=[dilation] * axes,
            strides=g.random.integers(1, 4, axes).tolist(),
            pads=g.random.integers(0, 3, 2 * axes).tolist(),
        )
    for auto_pad, stride in product(["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"], [1, 2]):
        g(
            "Conv",
            g.input(1, 2, 5, 6),
            g.weight(3, 2, 2, 3),
            auto_pad=auto_pad,
            strides=[stride] * 2,
        )
    g("Conv", g.input(1, 2, 4), g.input(3, 2, 2), g.input(3))


def normalization(g: Graph) -> None:
    def normalize(x: str) -> None:
        variance = np.abs(g.numbers(3)) + np.float32(0.25)
        statistics = g.weight(3), g.weight(3), g.weight(3), variance
        g("BatchNormalization", x, *statistics, epsilon=0.125, momentum=0.8)

    normalize(g.batch(3))
    normalize(g.batch(3, 2, 2))
    normalize(g("Conv", g.batch(3, 4), g.weight(3, 1, 2), group=3))
    normalize(g("Conv", g.batch(2, 3, 3), g.weight(3, 2, 2, 2), g.weight(3)))
    normalize(g("Conv", g.batch(2, 3), g.input(3, 2, 2)))
    normalize(g("Gemm", g.input(2, 4), g.weight(3, 4), g.weight(2, 1), transB=1, alpha=0.5))
    shared = g("Gemm", g.batch(2), g.weight(2, 3), g.weight(3))
    normalize(shared)
    g("Relu", shared)


def pools(g: Graph) -> None:
    variants = [("MaxPool", {"storage_order": 1}), ("AveragePool", {})]
    variants.append(("AveragePool", {"count_include_pad": 1}))
    for (operator, own), axes, ceil, dilation in product(variants, [1, 2, 3], [0, 1], [1, 2]):
        later: dict[str, Any] = {"ceil_mode": ceil} if g.opset >= 10 else {}
        if g.opset >= (10 if operator == "MaxPool" else 19):
            later["dilations"] = [dilation] * axes
        g(
            operator,
            g.batch(2, *g.random.integers(5, 8, axes)),
            kernel_shape=g.random.integers(2, 4, axes).tolist(),
            strides=g.random.integers(1, 4, axes).tolist(),
            pads=g.random.integers(0, 2, 2 * axes).tolist(),
            **own,
            **later,
        )
    for (operator, own), auto_pad in product(variants, ["VALID", "SAME_UPPER", "SAME_LOWER"]):
        x = g.input(1, 2, 5, 6)
        g(operator, x, kernel_shape=[2, 3], strides=[2, 2], auto_pad=auto_pad, **own)
    for operator, shape in product(["GlobalAveragePool", "GlobalMaxPool"], [(5,), (3, 2, 2)]):
        g(operator, g.batch(2, *shape))


def reductions(g: Graph) -> None:
    x = g.input(2, 3, 4)
    for operator, since in [("ReduceSum", 13), ("ReduceMean", 18), ("ReduceMax", 18)]:
        g(operator, x)
        for axes, keep in product([[1], [-1, 0]], [0, 1]):
            g.moved(since, operator, x, {"axes": axes}, keepdims=keep)
        if g.opset >= since:
            g(operator, x, noop_with_empty_axes=1)
            g(operator, x, np.array([], np.int64), keepdims=0)
    ties = g.given(np.array([[2, 7, 7, 1], [-3, -3, -3, -3], [2, 0, 7, 1]], np.float32))
    g("ArgMax", ties)
    g("ArgMax", ties, axis=-1, keepdims=0)
    if g.opset >= 12:
        g("ArgMax", ties, axis=1, select_last_index=1)


def reshaping(g: Graph) -> None:
    for x in g.both(2, 1, 3, 4):
        g("Reshape", x, [0, -1, 2])
        g("Transpose", x)
        g("Transpose", x, perm=[2, 0, 3, 1])
        g("Squeeze", x)
        g.moved(13, "Squeeze", x, {"axes": [-3]})
        g.moved(13, "Unsqueeze", x, {"axes": [5, 0]})
        g("Expand", x, [2, 1, 5, 1, 4])
        g("Tile", x, [2, 3, 1, 2])
        for axis in [0, 2, 4, -1 if g.opset >= 11 else 3]:
            g("Flatten", x, axis=axis)
    if g.opset >= 14:
        g("Reshape", g.input(0, 3), [3, 0], allowzero=1)


def indexing(g: Graph) -> None:
    for x in g.both(4, 5):
        g("Concat", x, g.weight(4, 2), x, axis=-1)
        g("Gather", x, -1)
        g("Gather", x, np.array([[4, 0], [-2, 0]], np.int32), axis=1)
        g("Split", x, outputs=2, **({"num_outputs": 2} if g.opset >= 18 else {}))
        g.moved(13, "Split", x, {"split": [1, 0, 4]}, outputs=3, axis=1)
        g.moved(10, "Slice", x, {"starts": [1, -3], "ends": [LARGEST, -1]})
        g.moved(10, "Slice", x, {"starts": [3], "ends": [2], "axes": [1]})
        for start, end, step in [(-1, -LARGEST, -1), (9, 0, -2), (-9, -9, -1), (1, 9, 3)]:
            if g.opset >= 10:
                g("Slice", x, [start], [end], [-1], [step])
        if g.opset >= 18:
            g("Split", x, outputs=3, num_outputs=3, axis=1)


def padding(g: Graph) -> None:
    modes = ["constant", "reflect", "edge", *(["wrap"] if g.opset >= 19 else [])]
    for x in g.both(4, 5):
        for mode in modes:
            g.moved(11, "Pad", x, {"pads": [1, 0, 2, 3]}, mode=mode)
        g.moved(11, "Pad", x, {"pads": [-1, 2, 1, -2]})
        g.moved(11, "Pad", x, {"pads": [1, 0, 2, 1], "value": np.float32(1.5)})
        if g.opset >= 18:
            g("Pad", x, [2, 1], g.input(), [-1])


def constants(g: Graph) -> None:
    x = g.input(2)
    g("Add", x, g("Constant", value=numpy_helper.from_array(g.numbers(2))))
    g("Add", x, g("ConstantOfShape", [3, 2]))
    g("ConstantOfShape", [2], value=numpy_helper.from_array(np.array([7], np.int32)))
    g("Identity", x)
    g("Cast", x, to=TensorProto.DOUBLE)
    g("Cast", g.given(np.array([0, 255], np.uint8)), to=TensorProto.FLOAT)
    for to in [TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16]:
        g("Cast", np.array([-2.75, 0, 1.5], np.float32), to=to)
    g.moved(12, "Dropout", x, {"ratio": np.float32(0.25)})
    if g.opset >= 12:
        g("Dropout", x, np.float32(0.5), False, outputs=2, seed=1)
        g("Mul", g("Constant", value_floats=[0.5, 2.0]), g("Constant", value_float=3.0))
        g("Mul", g("Constant", value_ints=[5, 2]), g("Constant", value_int=3))
    if g.opset >= 19:
        g("CastLike", g.given(np.array([True, False])), x, saturate=1)


def shape_arithmetic(g: Graph) -> None:
    x = g.batch(4, 6)
    shape = g("Shape", x)
    rows = g("Gather", shape, [0])
    g("Reshape", x, g("Concat", g("Mul", rows, [2]), [-1], axis=0))
    g("Reshape", x, g("Concat", g("Div", g("ReduceProd", shape), [3]), [3], axis=0))
    g("Reshape", x, g("Reshape", g("Size", x), [1]))
    g("Tile", g.weight(1, 2), g("Concat", g("Add", rows, rows), [1], axis=0))
    wanted = g("Concat", rows, [-1], axis=0)
    g("Expand", g.weight(1, 2), g("Where", g("Equal", wanted, [-1]), [1], wanted))
    g("Div", [7, -7, 7], [2, 2, -2])
    if g.opset >= 11:
        g("Mod", [7, -7, 7, 6], [3, 3, -3, -3])
        g("Mod", [7, -7, 7, 6], [3, 3, -3, -3], fmod=1)
        g("Gather", x, g("Range", 5, 0, -2), axis=2)
        g("Range", 1, 1, 1)
    if g.opset >= 15:
        g("Shape", x, start=-2, end=9)


def fixed_batch(g: Graph) -> None:
    """These need the batch size as a number, so `tercet run` fixes it."""
    x = g.batch(2)
    g("Shape", x)
    g("Concat", x, g.weight(1, 2), axis=0)
    g("Div", x, g("Cast", g("Size", x), to=TensorProto.FLOAT))


FAMILIES = [
    arithmetic,
    matrices,
    convolutions,
    normalization,
    pools,
    reductions,
    reshaping,
    indexing,
    padding,
    constants,
    shape_arithmetic,
    fixed_batch,
]


@pytest.mark.parametrize("opset", [9, 11, 13, 18, 23])
@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_onnx_runtime(
    tercet: Path, tmp_path: Path, family: Callable[[Graph], None], opset: int
) -> None:
    graph = Graph(opset)
    family(graph)
    graph.check(tercet, tmp_path)
