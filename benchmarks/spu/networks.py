"""The networks of the comparison: ONNX graphs with seeded weights, and the same graphs in JAX."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
import onnx
from jax import Array, lax
from onnx import helper, numpy_helper

INPUT = "image"


class Network:
    """A graph that grows by a node at a time. A value is its name."""

    def __init__(self, *shape: int) -> None:
        self.random = np.random.default_rng(0)
        self.image = self.random.random(shape, dtype=np.float32)
        self.weights: dict[str, Any] = {}
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def weight(self, spread: float, *shape: int) -> str:
        name = f"weight{len(self.weights)}"
        self.weights[name] = self.random.normal(0, spread, shape).astype(np.float32)
        return name

    def convolve(self, x: str, old: int, new: int, side: int, stride: int = 1, pad: int = 0) -> str:
        kernel = self.weight((old * side * side) ** -0.5, new, old, side, side)
        bias = self.weight(0.1, new)
        return self.add("Conv", x, kernel, bias, strides=[stride] * 2, pads=[pad] * 4)

    def pool(self, x: str, side: int, pad: int = 0) -> str:
        return self.add("MaxPool", x, kernel_shape=[side] * 2, strides=[2, 2], pads=[pad] * 4)

    def dense(self, x: str, old: int, new: int) -> str:
        return self.add("Gemm", x, self.weight(old**-0.5, old, new), self.weight(0.1, new))

    def to_onnx(self, output_shape: tuple[int, ...]) -> onnx.ModelProto:
        floats, output = onnx.TensorProto.FLOAT, self.nodes[-1].output[0]
        graph = helper.make_graph(
            self.nodes,
            "network",
            [helper.make_tensor_value_info(INPUT, floats, self.image.shape)],
            [helper.make_tensor_value_info(output, floats, output_shape)],
            [numpy_helper.from_array(value, name) for name, value in self.weights.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def evaluate(self, image: Array, *weights: Array) -> Array:
        """The graph as a JAX function, of the image and of the weights in their order."""
        values = dict(zip([INPUT, *self.weights], [image, *weights], strict=True))
        for node in self.nodes:
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            result = OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes)
            values[node.output[0]] = result
        return result


def convolve(x: Array, kernel: Array, bias: Array, strides: list[int], pads: list[int]) -> Array:
    padding = [(pads[0], pads[2]), (pads[1], pads[3])]
    return lax.conv_general_dilated(x, kernel, strides, padding) + bias[:, None, None]


def max_pool(x: Array, kernel_shape: list[int], strides: list[int], pads: list[int]) -> Array:
    """Maxima of strided slices, which SPU runs about twice as fast as `lax.reduce_window`."""
    # Repeating the edge changes no maximum, and needs no infinity.
    x = jnp.pad(x, [(0, 0), (0, 0), (pads[0], pads[2]), (pads[1], pads[3])], mode="edge")
    for axis, side, stride in zip((2, 3), kernel_shape, strides, strict=True):
        starts = x.shape[axis] - side + 1
        slices = [lax.slice_in_dim(x, i, starts + i, stride, axis) for i in range(side)]
        x = reduce(jnp.maximum, slices)
    return x


OPERATORS: dict[str, Callable[..., Array]] = {
    "Add": jnp.add,
    "Conv": convolve,
    "Flatten": lambda x: x.reshape(len(x), -1),
    "Gemm": lambda x, matrix, bias: x @ matrix + bias,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "MaxPool": max_pool,
    "Relu": lambda x: jnp.maximum(x, 0),
}


def lenet(batch: int) -> Network:
    net, x = Network(batch, 1, 28, 28), INPUT
    for old, new in (1, 20), (20, 50):
        x = net.add("Relu", net.pool(net.convolve(x, old, new, 5), 2))
    x = net.add("Flatten", x)
    for old, new in (800, 500), (500, 10):
        x = net.add("Relu", net.dense(x, old, new))
    return net


def resnet18() -> Network:
    """Batch normalisation is folded in. The stem pools before its ReLU, which is cheaper."""
    net = Network(1, 3, 224, 224)
    x = net.add("Relu", net.pool(net.convolve(INPUT, 3, 64, 7, stride=2, pad=3), 3, pad=1))
    old = 64
    for new in 64, 64, 128, 128, 256, 256, 512, 512:
        stride = new // old
        y = net.add("Relu", net.convolve(x, old, new, 3, stride, pad=1))
        y = net.convolve(y, new, new, 3, pad=1)
        shortcut = x if new == old else net.convolve(x, old, new, 1, stride)
        x, old = net.add("Relu", net.add("Add", y, shortcut)), new
    net.dense(net.add("Flatten", net.add("GlobalAveragePool", x)), 512, 1000)
    return net
