"""Quantized models, against ONNX Runtime."""

from __future__ import annotations

import json
from itertools import product

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_oracle import run_onnx_runtime, run_tercet
from onnxruntime import quantization
from test_onnx_operators import Graph

F32, U8, I8 = np.float32, np.uint8, np.int8


def levels(g, dtype, *shape):
    """Signed ones have 7 bits, since ONNX Runtime's sums of pairs saturate on some processors."""
    low, high = (-63, 64) if dtype == I8 else (0, 256)
    return np.asarray(g.random.integers(low, high, shape), dtype)


def scales(g, size, *shape):
    return np.asarray(size * g.random.uniform(0.5, 1.5, shape), F32)


def results(tercet, folder, inputs, *flags):
    """Of model.onnx: pairs of Tercet's output and ONNX Runtime's, and the statistics."""
    model, statistics = folder / "model.onnx", folder / "statistics.json"
    want = run_onnx_runtime(model, inputs)
    got = run_tercet(tercet, folder, model, inputs, want, f"--stats={statistics}", *flags)
    for name in want:
        assert (got[name].dtype, got[name].shape) == (want[name].dtype, want[name].shape), name
    return [(got[name], want[name]) for name in want], json.loads(statistics.read_text())


def check_levels(g, tercet, folder):
    """Only a level that is near a tie may differ, and only by one."""
    onnx.save(g.model(), folder / "model.onnx")
    pairs, statistics = results(tercet, folder, g.inputs)
    assert statistics["reruns"] == 0
    for number, (got, want) in enumerate(pairs):
        assert len(np.unique(want)) > 5, number
        assert np.abs(got.astype(int) - want).max() <= 1, number
        assert np.count_nonzero(got != want) <= 1 + want.size // 100, number


@pytest.mark.parametrize("opset", [10, 21])
def test_quantizing_rounds_ties_to_even_and_saturates(tercet, tmp_path, opset):
    g = Graph(opset)
    halves = np.r_[np.arange(-12, 13) / 4, -900, -64.25, 63.75, 127.75, 900]
    types = [U8, I8] + [np.uint16, np.int16] * (opset >= 21)
    for x in g.either(halves):
        g("QuantizeLinear", x, F32(0.5))
        for dtype in types:
            g("QuantizeLinear", x, F32([0.5]), np.array([3], dtype))
            q = g("QuantizeLinear", x, F32(0.0213), dtype(20))
            g("DequantizeLinear", g("Transpose", q), F32(0.0213), dtype(20))
        if opset >= 21:
            g("QuantizeLinear", x, F32(0.25), output_dtype=TensorProto.INT8)
    g("QuantizeLinear", g.input(9), g.given(np.array(F32(0.013))), g.given(np.array(U8(100))))
    g.check(tercet, tmp_path)


def test_scales_for_each_index_or_block_of_an_axis(tercet, tmp_path):
    g = Graph(21)
    layouts = [({}, [3]), ({"axis": -1}, [5]), ({"axis": 2, "block_size": 2}, [2, 3, 3])]
    for (attributes, shape), dtype in product(layouts, [U8, I8]):
        parameters = scales(g, 0.02, *shape), levels(g, dtype, *shape)
        for x in g.both(2, 3, 5):
            g("QuantizeLinear", x, *parameters, **attributes)
        for q in g.either(levels(g, dtype, 2, 3, 5), dtype):
            g("DequantizeLinear", q, *parameters, **attributes)
            g("DequantizeLinear", q, parameters[0], **attributes)
    for q in g.either([-70000, 3, 2**20], np.int32):
        g("DequantizeLinear", q, F32(1.234e-5))
    g.check(tercet, tmp_path)


def test_weights_of_four_bits(tercet, tmp_path):
    g = Graph(21)
    for name, kind, low in [("signed", TensorProto.INT4, -8), ("unsigned", TensorProto.UINT4, 0)]:
        g.initializers.append(helper.make_tensor(name, kind, [5, 3], np.arange(15) + low + 1))
        g.initializers.append(helper.make_tensor(f"{name}0", kind, [3, 3], np.arange(9) + low))
        w = g("DequantizeLinear", name, scales(g, 0.1, 3, 3), f"{name}0", axis=0, block_size=2)
        g("MatMul", g.input(2, 5), w)
    g.check(tercet, tmp_path)
    g("QuantizeLinear", g.input(3, 3), scales(g, 0.1, 3, 3), "signed0", block_size=1)
    assert "int4 is supported only for initializers that go" in g.compile(tercet, tmp_path).stderr


def test_dynamic_quantization(tercet, tmp_path):
    g = Graph(11)
    spread = np.rint(g.random.normal(size=(3, 7)) * 1024) / 1024
    for x in [spread, np.abs(spread) + 1, -np.abs(spread) - 1, 20 * spread, 0 * spread]:
        g("DynamicQuantizeLinear", g.given(x.astype(F32)), outputs=3)
    q = g("DynamicQuantizeLinear", g.given(F32(spread / 8), batched=True), outputs=3)
    g("DequantizeLinear", q, q[:-1] + "1", q[:-1] + "2")
    g.check(tercet, tmp_path)


@pytest.mark.parametrize("flags", [(), ("--frac-bits=8", "--protocol=replicated")])
def test_integer_products_are_exact(tercet, tmp_path, flags):
    g = Graph(13)
    for left, right in [(U8, U8), (U8, I8), (I8, I8)]:
        a = g.given(levels(g, left, 3, 2, 40), batched=True)
        for b in g.either(levels(g, right, 40, 4), right):
            g("MatMulInteger", a, b)
            g("MatMulInteger", a, b, levels(g, left), levels(g, right, 4))
    image, filters = g.given(levels(g, U8, 2, 4, 5, 5)), levels(g, U8, 6, 2, 3, 3)
    g("ConvInteger", image, filters, group=2)
    g("ConvInteger", image, filters, U8(7), U8(130), group=2, pads=[1, 0, 2, 1], strides=[2, 1])
    g.check(tercet, tmp_path, flags)


def test_zero_points_for_each_row_and_filter(tercet, tmp_path):
    """ONNX Runtime has neither."""
    g = Graph(13)
    a, b, rows = levels(g, U8, 3, 3), levels(g, I8, 3, 3), levels(g, U8, 3)
    image, zeros = levels(g, U8, 1, 3, 3), levels(g, I8, 3)
    names = [g("MatMulInteger", g.given(a), b, rows)]
    names.append(g("ConvInteger", g.given(image), b[:, :, None], "", zeros))
    onnx.save(g.model(), tmp_path / "model.onnx")
    got = run_tercet(tercet, tmp_path, tmp_path / "model.onnx", g.inputs, names)
    np.testing.assert_array_equal(got[names[0]], (a.astype(int) - rows[:, None]) @ b)
    np.testing.assert_array_equal(got[names[1]], (b.astype(int) - zeros[:, None]) @ image)


def dynamic_layer(g, x, weights, scale, zero):
    q = g("DynamicQuantizeLinear", x, outputs=3)
    sums = g("Cast", g("MatMulInteger", q, weights, q[:-1] + "2", zero), to=TensorProto.FLOAT)
    return sums, q[:-1] + "1", g.stored(scale)


def test_large_sums_times_tiny_scales_keep_their_precision(tercet, tmp_path):
    """The product of the two scales is a sixth of a unit."""
    g = Graph(13)
    x = g.given(F32(g.random.integers(-700, 900, (4, 300)) / 1024))
    for shape in [(), (20,)]:
        for order in range(2 if shape else 3):
            weights, zero = levels(g, I8, 300, 20), levels(g, I8, *shape)
            sums, own, stored = dynamic_layer(g, x, weights, scales(g, 4e-4, *shape), zero)
            if order == 0:
                g("Mul", sums, g("Mul", own, stored))
            elif order == 1:
                g("Mul", own, g("Mul", stored, sums))
            else:
                g("Mul", g("Mul", sums, own), stored)
    first, second = (g("DynamicQuantizeLinear", y, outputs=3) for y in (x, g("Transpose", x)))
    sums = g("MatMulInteger", first, second, first[:-1] + "2", second[:-1] + "2")
    g("Mul", g("Cast", sums, to=1), g("Mul", first[:-1] + "1", second[:-1] + "1"))
    onnx.save(g.model(), tmp_path / "model.onnx")
    pairs, statistics = results(tercet, tmp_path, g.inputs)
    assert (statistics["range"], statistics["reruns"]) == ("network", 0)
    for number, (got, want) in enumerate(pairs):
        assert np.abs(got - want).max() < 1e-3 * np.abs(want).max(), number


def test_qlinear_layers(tercet, tmp_path):
    g = Graph(13)
    for dtype, per_channel in product([U8, I8], [False, True]):
        shape = [6] * per_channel
        own = F32(3e-4), levels(g, dtype)
        stored = scales(g, 2e-3, *shape), np.zeros(shape, I8)
        result = F32(3e-4), dtype(60)
        a, bias = g.given(levels(g, dtype, 3, 30), batched=True), np.arange(6, dtype="i4") * 999
        g("QLinearMatMul", a, *own, levels(g, I8, 30, 6), *stored, *result)
        filters = levels(g, I8, 6, 2, 3, 3)
        image = g.given(levels(g, dtype, 3, 4, 4, 4), batched=True)
        g("QLinearConv", image, *own, filters, *stored, *result, bias, group=2, pads=[1] * 4)
        inputs = a, *own, levels(g, I8, 6, 30), *stored, bias, *result
        g("QGemm", *inputs, transB=1, alpha=0.75, domain="com.microsoft")
    check_levels(g, tercet, tmp_path)


def test_the_qlinear_operators_of_onnx_runtime(tercet, tmp_path):
    g = Graph(13)
    for dtype in [U8, I8]:
        x = g.given(levels(g, dtype, 2, 6, 4, 4)), F32(0.0313), dtype(40)
        y = levels(g, dtype, 6, 1, 4), F32(0.0177), dtype(3)
        result = F32(0.0419), dtype(10)
        for operator, inputs, attributes in [
            ("Add", [*x, *y, *result], {}),
            ("Mul", [*x, *y, *result], {}),
            ("Concat", [*result, *x, x[0], *y[1:]], {"axis": -1}),
            ("LeakyRelu", [*x, *result], {"alpha": 0.3}),
            ("Sigmoid", [*x, F32(1 / 256), dtype(0)], {}),
            ("Softmax", [*x, F32(1 / 256), dtype(np.iinfo(dtype).min)], {"axis": -1, "opset": 13}),
            ("AveragePool", [*x, *result], {"kernel_shape": [2, 2], "channels_last": 0}),
            ("GlobalAveragePool", [*x, *result], {"channels_last": 0}),
        ]:
            g("QLinear" + operator, *inputs, **attributes, domain="com.microsoft")
    check_levels(g, tercet, tmp_path)


def small_network():
    g = Graph(17)

    def weight(*shape):
        return F32(g.random.normal(size=shape) / 6)

    x = g.given(F32(g.random.normal(size=(4, 3, 8, 8))), batched=True)
    x = g("Relu", g("Conv", x, weight(8, 3, 3, 3), weight(8), pads=[1] * 4))
    x = g("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = g("Add", x, g("Conv", x, weight(8, 8, 1, 1)))
    x = g("Relu", g("MatMul", g("Flatten", x), weight(128, 24)))
    g("Gemm", x, weight(10, 24), weight(10), transB=1)
    return g


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_a_network_as_onnx_runtime_quantizes_it(tercet, tmp_path, form):
    g = small_network()
    files = tmp_path / "float.onnx", tmp_path / "model.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(g.model()), files[0])
    if form == "dynamic":
        quantization.quantize_dynamic(*files, weight_type=quantization.QuantType.QUInt8)
    else:
        samples = [g.inputs]

        class Reader:
            def get_next(self):
                return samples.pop() if samples else None

        options = {"per_channel": True, "reduce_range": True}
        quantization.quantize_static(*files, Reader(), quantization.QuantFormat[form], **options)
    [(got, want)], statistics = results(tercet, tmp_path, g.inputs)
    assert (statistics["range"], statistics["reruns"]) == ("network", 0)
    # A near tie in an early layer may move some results by a step.
    assert np.abs(got - want).max() < 0.02 * np.abs(want).max()
    (unquantized,) = run_onnx_runtime(files[0], g.inputs).values()
    assert np.abs(got - want).mean() < np.abs(unquantized - want).mean() / 3


def test_weights_scales_and_zero_points_do_not_shape_the_plan(tercet, tmp_path):
    plans = []
    for scale, zero, level in [(1, 0, 0), (0.013, 77, 200), (1 / 255, 1, 1)]:
        g = Graph(17)
        x, own = g.input(2, 4), (F32(scale), U8(zero))
        weights = np.full((4, 4), level, U8)
        q = g("QuantizeLinear", x, g("Identity", own[0]), g("Constant", value=tensor_of(own[1])))
        g("DequantizeLinear", g("QLinearMatMul", q, *own, weights, *own, *own), *own)
        g("Mul", x, g("DequantizeLinear", U8(level), *own))
        sums, dynamic, stored = dynamic_layer(g, x, weights, *own)
        g("Mul", sums, g("Mul", dynamic, stored))
        g("MatMulInteger", q, weights, own[1], own[1])
        assert "No tensor of the model is public" in g.compile(tercet, tmp_path).stdout
        plans.append((tmp_path / "plan.json").read_text())
    assert plans[0] == plans[1] == plans[2]


def tensor_of(number):
    return onnx.numpy_helper.from_array(np.array(number))


def test_parameters_that_do_not_suit_are_refused(tercet, tmp_path):
    g = Graph(21)
    x, q = g.input(2, 3), g.given(levels(g, U8, 2, 3))
    g("QuantizeLinear", x, F32([1, 2]))
    g("QuantizeLinear", x, F32(0))
    g("QuantizeLinear", x, F32(2), np.int32(0))
    g("QuantizeLinear", x, F32(2), output_dtype=TensorProto.FLOAT8E5M2)
    g("DequantizeLinear", q, F32(2), I8(0))
    g("DequantizeLinear", q, np.ones((2, 3), F32), block_size=2)
    g("MatMulInteger", q, levels(g, U8, 3, 2), levels(g, U8, 2, 3))
    g("MatMulInteger", x, levels(g, U8, 3, 2))
    message = g.compile(tercet, tmp_path).stderr
    for part in [
        "shape [2] does not suit axis 1",
        "its scale is zero",
        "8 or 16 bits, not to int32",
        "output_dtype = float8e5m2 is not supported",
        "a zero point of int8 does not suit a tensor of uint8",
        "must have the shape [2, 2], not [2, 3]",
        "shape [2, 3] does not suit a factor",
        "needs int8 or uint8 where it was given float32",
    ]:
        assert part in message
