"""The operators and element types of transformers, against ONNX Runtime."""

from __future__ import annotations

from itertools import product

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from onnx_oracle import run_tercet
from test_onnx_operators import Graph

F32 = np.float32


def check_by_reference(g, tercet, folder):
    """For what ONNX Runtime does not have."""
    model = g.model()
    onnx.save(model, folder / "model.onnx")
    names = [output.name for output in model.graph.output]
    got = run_tercet(tercet, folder, folder / "model.onnx", g.inputs, names)
    for name, want in zip(names, ReferenceEvaluator(model).run(None, g.inputs), strict=True):
        assert got[name].shape == want.shape, name
        np.testing.assert_allclose(got[name], want.astype(F32), rtol=0, atol=3e-4, err_msg=name)


def test_rms_normalization_of_small_and_large_numbers(tercet, tmp_path):
    g = Graph(23)
    for size, (axis, shape) in product([2**-7, 1, 30000], [(-1, [8]), (1, [2, 8])]):
        x = g.given(F32(size) * (g.numbers(3, 2, 8) + 1), batched=True)
        g("RMSNormalization", x, g.weight(*shape), axis=axis, epsilon=1e-6)
    g("RMSNormalization", g.given(np.zeros((1, 4), F32)), g.input(4))
    g("RMSNormalization", g.weight(2, 4), g.weight(4), epsilon=0.5)
    g.check(tercet, tmp_path, ["--range=network"])


def test_rotary_embedding(tercet, tmp_path):
    g = Graph(23)
    for interleaved, width in product([0, 1], [0, 4]):
        attributes = {"interleaved": interleaved, "rotary_embedding_dim": width}
        pairs = (width or 6) // 2
        for ids in g.either([[0, 1, 2], [6, 3, 3]], np.int64):
            caches = g.weight(7, pairs), g.weight(7, pairs)
            g("RotaryEmbedding", g.input(2, 4, 3, 6), *caches, ids, **attributes)
        caches = g.batch(5, pairs), g.batch(5, pairs)
        g("RotaryEmbedding", g.batch(5, 12), *caches, num_heads=2, **attributes)
    g.check(tercet, tmp_path)


def test_attention_with_a_cache(tercet, tmp_path):
    g = Graph(23)
    for causal, mask in product([0, 1], ["", g.input(2, 5)]):
        fresh = g.batch(4, 2, 3), g.batch(2, 2, 3), g.batch(2, 2, 4)
        past = g.batch(2, 3, 3), g.batch(2, 3, 4)
        g("Attention", *fresh, mask, *past, outputs=4, is_causal=causal, qk_matmul_output_mode=3)
    flat = g.input(1, 1, 8), g.input(1, 1, 4), g.input(1, 1, 4)
    past = g.input(1, 2, 3, 2), g.input(1, 2, 3, 2)
    g("Attention", *flat, "", *past, outputs=4, q_num_heads=4, kv_num_heads=2)
    g.check(tercet, tmp_path)


def test_attention_with_windows_padding_and_short_masks(tercet, tmp_path):
    g = Graph(25)
    heads = g.input(2, 2, 3, 2), g.input(2, 2, 5, 2), g.input(2, 2, 5, 2)
    past = g.input(2, 2, 2, 2), g.input(2, 2, 2, 2)
    lengths = g.given(np.array([2, 4]))
    windows = [{}, {"left_window_size": 1}, {"left_window_size": 0, "right_window_size": 1}]
    for window, causal in product(windows, [0, 1]):
        for rest in [(), ("", *past), ("", "", "", lengths)]:
            g("Attention", *heads, *rest, is_causal=causal, **window)
    g("Attention", *heads, g.input(3, 4))
    g("Attention", *heads, g.given(g.numbers(3, 2) > 0))
    check_by_reference(g, tercet, tmp_path)


def test_what_attention_and_rotation_cannot_do_is_refused(tercet, tmp_path):
    g = Graph(23)
    x = g.input(1, 2, 3, 4)
    g("Attention", x, x, x, outputs=4, qk_matmul_output_mode=2)
    g("Attention", x, x, x, "", x)
    g("RotaryEmbedding", x, g.weight(1, 3, 4), g.weight(1, 3, 4))
    g("RotaryEmbedding", x, g.weight(1, 3, 1), g.weight(1, 3, 1), rotary_embedding_dim=3)
    message = g.compile(tercet, tmp_path).stderr
    for part in ["in mode 3", "given together", "rank 3 and 2 columns", "cannot rotate 3"]:
        assert part in message


@pytest.mark.parametrize("kind", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_weights_of_sixteen_bits(tercet, tmp_path, kind):
    g = Graph(21)
    weights = g.random.normal(size=(4, 3)).astype(helper.tensor_dtype_to_np_dtype(kind))
    g.initializers.append(helper.make_tensor("raw", kind, [4, 3], weights.tobytes(), raw=True))
    g.initializers.append(helper.make_tensor("listed", kind, [4, 3], weights.astype(F32)))
    rounded = g("Cast", F32(g.random.normal(size=(4, 3))), to=kind)
    for name in ["raw", "listed", rounded]:
        g("MatMul", g.input(2, 4), g("Cast", name, to=TensorProto.FLOAT))
    g.check(tercet, tmp_path)


def test_a_model_that_computes_in_bfloat16_takes_and_gives_float32(tercet, tmp_path):
    g = Graph(21)
    x, weights = g.numbers(2, 4), g.numbers(4, 3)
    g.initializers.append(helper.make_tensor("w", TensorProto.BFLOAT16, [4, 3], weights))
    name = g("MatMul", g.given(x), "w")
    model = g.model()
    for port in [*model.graph.input, *model.graph.output]:
        port.type.tensor_type.elem_type = TensorProto.BFLOAT16
    onnx.save(model, tmp_path / "model.onnx")
    got = run_tercet(tercet, tmp_path, tmp_path / "model.onnx", g.inputs, [name])[name]
    assert got.dtype == F32
    np.testing.assert_allclose(got, x @ weights, rtol=0, atol=2**-15)
