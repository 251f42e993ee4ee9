"""Values that are planted in a model and its inputs turn up nowhere else."""

import json

import numpy as np
import pytest
from planted import TYPES, find, marker


@pytest.mark.parametrize("dtype", TYPES)
def test_the_search_finds_each_form_and_no_other_value(dtype):
    values, other = marker(dtype, (48,)), marker(dtype, (48,), seed=1)
    noise = np.random.default_rng(0).bytes(1 << 16)
    for written in (
        lambda x: x.tobytes(),
        lambda x: x.astype(np.float64).tobytes().hex(),
        lambda x: json.dumps(x.tolist()),
        lambda x: json.dumps(x.astype(np.float64).tolist()),
        lambda x: np.round(x.astype(np.float64) * 2**16).astype(np.int64).tobytes(),
    ):
        assert find({"x": values}, [noise, written(values)])
        assert not find({"x": values}, [noise, written(other)])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_the_search_finds_a_scalar(dtype):
    x = marker(dtype, ())
    for text in (f"[{x.item()}]", x.astype(np.float64).tobytes()):
        assert find({"x": x}, [text])
        assert not find({"x": marker(dtype, (), seed=1)}, [text])
