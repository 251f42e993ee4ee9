"""Means, spreads, quantiles and counts."""

from typing import Any

import numpy as np

from tercet import _core
from tercet._array import SecretArray, clear_of, derived, operands
from tercet._dispatch import implements
from tercet._numpy.arguments import as_number, axes_of, fixed
from tercet._numpy.reductions import kept, last_axis_of, reduce


def _real(x: SecretArray, dtype: Any = None) -> Any:
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise TypeError("statistics of secret arrays have a floating dtype")
    return x.astype(dtype or (x.dtype if x.dtype.kind == "f" else np.float64))


@implements(np.mean)
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return reduce(_core.mean, _real(a, dtype), axis, keepdims)


@implements(np.var)
def variance(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False
) -> Any:
    return reduce(_core.variance, _real(a, dtype), axis, keepdims, ddof)


@implements(np.std)
def deviation(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False
) -> Any:
    return np.sqrt(variance(a, axis, dtype, ddof=ddof, keepdims=keepdims))


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    a, weights = operands(a, weights)  # or the sum of clear weights would be a public number
    if np.shape(weights) != np.shape(a):
        if not isinstance(axis, int) or np.shape(weights) != (np.shape(a)[axis],):
            raise TypeError("weights have the shape of the array, or the size of its one `axis`")
        weights = np.reshape(weights, (-1,) + (1,) * (np.ndim(a) - 1 - axis % np.ndim(a)))
        weights = np.broadcast_to(weights, np.shape(a))
    total = np.sum(np.multiply(a, weights), axis, keepdims=keepdims)
    dtype = np.average(np.ones(1, a.dtype), weights=np.ones(1, weights.dtype)).dtype
    return (total / np.sum(weights, axis, keepdims=keepdims)).astype(dtype)


def _quantiles(function: Any, whole: int, a: Any, q: Any, axis: Any, keepdims: bool) -> Any:
    # NumPy checks the range of `q`, whose type has a say in the result's.
    interpolates_bools = a.dtype == bool and (
        whole != 1 or np.asarray(clear_of(q)).dtype.kind == "f"
    )
    dtype = function(np.zeros(1, float if interpolates_bools else a.dtype), clear_of(q)).dtype
    parts = np.asarray(clear_of(q), np.float64) / whole
    rows = np.moveaxis(
        np.sort(last_axis_of(_real(a, dtype if dtype.kind == "f" else None), axis)), -1, 0
    )
    places = parts * (fixed(rows.shape[0]) - 1)
    low, high = (rows[derived(x.astype(int), q)] for x in (np.floor(places), np.ceil(places)))
    fractions = np.reshape(places % 1, places.shape + (1,) * (a.ndim - len(axes_of(a, axis))))
    result = low + (high - low) * derived(fractions.astype(rows.dtype), q)
    return kept(result.astype(dtype), a, axis, keepdims)


@implements(np.quantile)
def quantile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _quantiles(np.quantile, 1, a, q, axis, keepdims)


@implements(np.percentile)
def percentile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _quantiles(np.percentile, 100, a, q, axis, keepdims)


@implements(np.median)
def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return quantile(a, 0.5, axis, keepdims=keepdims)


def _variables(m: Any, y: Any, rowvar: bool) -> Any:
    tables = [x if rowvar or np.ndim(x) < 2 else np.transpose(x) for x in (m, y) if x is not None]
    return np.vstack(tables).astype(np.float64)


@implements(np.cov)
def covariance(
    m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Any:
    rows = _variables(m, y, rowvar)
    count = fixed(rows.shape[1]) - ((0 if bias else 1) if ddof is None else ddof)
    if count <= 0:
        raise ValueError("a covariance needs more observations than `ddof`")
    deviations = rows - rows.mean(1, keepdims=True)
    return np.squeeze(deviations @ deviations.T / count)


@implements(np.corrcoef)
def correlation(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    rows = _variables(x, y, rowvar)
    deviations = rows - rows.mean(1, keepdims=True)
    # Each product goes straight into the quotient, and so need not fit by itself.
    norms = np.linalg.norm(deviations, axis=1)
    return np.squeeze(np.clip(deviations @ deviations.T / (norms * norms[:, None]), -1, 1))


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None) -> Any:
    if np.ndim(bins) == 0 and (range is None or isinstance(bins, str)):
        raise TypeError("a histogram of secret values needs its edges, or their number and `range`")
    edges = np.histogram_bin_edges(np.empty(0, as_number(a).dtype), clear_of(bins), clear_of(range))
    source = bins if np.ndim(bins) else range
    values = a.ravel()
    below = (values < derived(edges[:-1, None], source)).sum(1)
    return np.diff(np.append(below, (values <= derived(edges[-1], source)).sum())), edges
