"""Small models that ask for something huge."""

from __future__ import annotations

import numpy as np
import onnx
import pytest
from test_onnx_layers import compile_plan, run
from test_onnx_operators import Graph

CAPPED = ["prlimit", "--data=2000000000", "--cpu=30"]


def counting(g, count):
    return g("Range", np.int64(0), np.int64(count), np.int64(1))


def many_folds(g):
    x = counting(g, 2**22)
    for _ in range(100):
        x = g("Squeeze", g("Unsqueeze", x, [0]), [0])


def many_constants(g):
    x, numbers = g.given(np.ones(1, np.int64)), counting(g, 2**22)
    for _ in range(10):
        g("Add", x, g("Unsqueeze", numbers, [0]))


def many_indices(g):
    x = g.input(1)
    for _ in range(100):
        g("Pad", x, [0, 2**20 - 1], mode="edge")


def many_steps(g):
    weights = g.weight(1, 1, 1)
    for steps in (2, 2**14 - 1):
        g("RNN", g("Expand", g.input(1), [steps, 1, 1]), weights, weights)


def many_terms(g):
    g("Einsum", *[g.input(2)] * 3000, equation=",".join("i" * 3000))


def long_range(g):
    counting(g, 2**22 + 1)


def long_shape(g):
    g("Expand", g.input(2), counting(g, 2**20))


def doubling(g):
    x = g.weight(1)
    for _ in range(41):
        x = g("Concat", x, x, axis=0)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (many_folds, "numbers, which is the limit for files of its size"),
        (many_constants, "constants and indices"),
        (many_indices, "constants and indices"),
        (many_steps, "more than 16384 steps in all"),
        (many_terms, "it takes 64 inputs"),
        (long_range, "more than 4194304 elements"),
        (long_shape, "its shape may have 65536 numbers"),
        (doubling, "more than 2^40 elements"),
    ],
)
def test_the_import_is_refused_in_little_memory(shell, build, cause):
    g = Graph(19)
    build(g)
    onnx.save(g.model(), shell / "model.onnx")
    shell.start("compile", "model.onnx", "-o", "plan.json", prefix=CAPPED).expect(2, cause)


def test_a_data_file_counts_once_for_all_tensors_in_it(shell):
    (shell / "data").write_bytes(bytes(2**22))
    g = Graph(19)
    for number in range(1000):
        tensor = onnx.TensorProto(name=f"w{number}", dims=[2**22], data_location="EXTERNAL")
        tensor.data_type = onnx.TensorProto.UINT8
        tensor.external_data.add(key="location", value="./" * number + "data")
        g.initializers.append(tensor)
        g("Identity", tensor.name)
    (shell / "model.onnx").write_bytes(g.model().SerializeToString())
    process = shell.start("compile", "model.onnx", "-o", "plan.json", prefix=CAPPED)
    process.expect(2, "the limit for files of its size")


def test_a_wide_filter_of_resize_takes_few_instructions(shell):
    g = Graph(19)
    g("Resize", g.input(10000), "", "", [1], mode="cubic", antialias=1)
    assert len(compile_plan(shell, g)["instructions"]) < 20


def test_a_plan_that_is_too_large_to_compute_is_refused(shell):
    g = Graph(19)
    g("Relu", g("Expand", g.input(1), [2**19, 2**19]))
    compile_plan(shell, g)
    np.save(shell / "x.npy", g.inputs["input0"])
    shell.start("cost", "plan.json", prefix=CAPPED).expect(2, "up to 2^36")
    shell.start("check", "model.onnx", "--input=x.npy", prefix=CAPPED).expect(2, "GB of memory")


def test_infinity_is_seen_in_a_constant_that_is_too_large_to_fold(shell):
    g = Graph(19)
    infinity, nan = np.float32(np.inf), np.float32(np.nan)
    g("IsInf", g("Expand", infinity, [300, 300]))
    g("IsNaN", g("Expand", nan, [300, 300]))
    g("Equal", g("Expand", infinity, [300, 300]), infinity)
    g("LessOrEqual", g("Expand", -infinity, [300, 300]), -infinity)
    for result in run(shell, g):
        np.testing.assert_array_equal(result, np.full((300, 300), True), strict=True)
