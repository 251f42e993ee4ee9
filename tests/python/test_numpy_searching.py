"""Searching, counting and the `nan` reductions, against NumPy."""

import numpy as np
import pytest

import tercet
from tercet import RangeError, Session

RANDOM = np.random.default_rng(5)
GAPS = np.where(RANDOM.random((4, 5)) < 0.3, np.nan, RANDOM.integers(-20, 20, (4, 5)) / 4)
GAPS[:, 2] = np.nan


@pytest.fixture(scope="module")
def local():
    with Session.local() as session:
        yield session


@pytest.mark.parametrize("count", [0, 6, 300])
def test_searching_and_counting(local, count):
    x, y = RANDOM.integers(0, 200, count), np.sort(RANDOM.integers(0, 200, 90))
    for function in [
        np.isin,
        lambda x, y: np.isin(y / 2, x, invert=True),
        lambda x, y: np.searchsorted(y, x),
        lambda x, y: np.searchsorted(y, x, "right"),
        lambda x, y: np.digitize(x, y),
        lambda x, y: np.digitize(x, y[::-1], right=True),
        lambda x, y: np.bincount(x, minlength=200),
        lambda x, y: np.bincount(x, x / 4, 200),
        lambda x, y: np.unique(x),
        lambda x, y: np.concatenate([np.sort(x), np.argsort(x, kind="stable"), y[x % 90]]),
    ]:
        got = tercet.get(function(local.share(x), local.share(y)))
        np.testing.assert_array_equal(got, function(x, y))
    for got, want in zip(
        tercet.get(np.unique(local.share(x), True, True, True)),
        np.unique(x, True, True, True),
        strict=True,
    ):
        np.testing.assert_array_equal(got, want)


def test_a_value_outside_the_bins_and_edges_out_of_order_are_errors(local):
    x = local.share([1, 4, 2])
    with pytest.raises(RangeError, match="bins"):
        np.bincount(x, minlength=4).get()
    with pytest.raises(RangeError, match="neither rise nor fall"):
        np.digitize(x, x).get()


def test_long_arrays_cost_traffic_in_proportion_to_their_length():
    def traffic(count):
        with Session.local() as session:
            x, y = (session.share(np.int32(RANDOM.integers(0, count, count))) for _ in range(2))
            tercet.get([np.isin(x, y), np.sort(x), x[y], np.median(x)])
            return session.statistics().compute.total_bytes

    assert traffic(20_000) < 13 * traffic(2000)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_nan_reductions(local, axis):
    names = "sum prod cumsum cumprod mean var std min max median"
    functions = [getattr(np, f"nan{name}") for name in names.split()]
    functions += [lambda x, axis: np.nanquantile(x, [0.1, 1], axis, keepdims=True)]
    functions += [lambda x, axis: np.nanpercentile(x, 30, axis)]
    functions += [np.nanargmin, np.nanargmax] if axis != 0 else []
    for function in functions:
        got = tercet.get(function(local.share(GAPS, allow_nan=True), axis))
        np.testing.assert_allclose(got, function(GAPS, axis), atol=1e-5, strict=True)
        whole = np.nan_to_num(GAPS, nan=1)
        got = function(local.share(whole), axis).get()
        np.testing.assert_allclose(got, function(whole, axis), atol=1e-5)


def test_no_other_function_takes_nan_for_a_number(local):
    x = local.share(GAPS, allow_nan=True)
    np.testing.assert_array_equal(np.isnan(x).get(), np.isnan(GAPS))
    for function in (
        np.sum,
        np.exp,
        lambda x: x + local.share(1.0),
        lambda x: local.share(1.0) + x,
    ):
        with pytest.raises(TypeError):
            function(x)
