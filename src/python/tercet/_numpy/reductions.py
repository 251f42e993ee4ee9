"""Sums, extremes and running totals."""

import math
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import SecretArray, apply
from tercet._dispatch import Function, implements
from tercet._numpy.arguments import along, as_number, axes_of, fixed


def reduce(function: Function, x: SecretArray, axis: Any, keepdims: bool, *more: Any) -> Any:
    axes = axes_of(x, axis)
    if not axes:  # which the engine would take for all of them
        return apply(function, x[..., None], [x.ndim], False, *more)
    return apply(function, x, axes, bool(keepdims), *more)


def last_axis_of(x: Any, axis: Any) -> Any:
    """With those axes moved to the end, and merged."""
    axes = axes_of(x, axis)
    moved = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    return moved.reshape((*moved.shape[: x.ndim - len(axes)], math.prod(x.shape[i] for i in axes)))


def kept(result: Any, x: SecretArray, axis: Any, keepdims: bool) -> Any:
    """Gives a reduction of `x` its axes back, behind any that it has gained."""
    return np.expand_dims(result, [i - x.ndim for i in axes_of(x, axis)]) if keepdims else result


def _as_terms(x: SecretArray, dtype: Any) -> SecretArray:
    if dtype is not None and np.dtype(dtype) == bool:
        raise TypeError("secret sums and products have no dtype bool; use np.any or np.all")
    return x.astype(np.sum(np.empty(0, x.dtype), dtype=dtype).dtype)


@implements(np.sum)
def total(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return reduce(_core.sum, _as_terms(a, dtype), axis, keepdims)


@implements(np.prod)
def product(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    factors = last_axis_of(_as_terms(a, dtype), axis)
    if factors.shape[-1] == 0:
        return kept(factors.sum(-1) + 1, a, axis, keepdims)
    while (count := fixed(factors.shape[-1])) > 1:
        half = count // 2
        pairs = factors[..., :half] * factors[..., half : 2 * half]
        factors = np.concatenate([pairs, factors[..., 2 * half :]], -1)
    return kept(factors[..., 0], a, axis, keepdims)


def _extreme(function: Function, of_bools: Function) -> Function:
    def call(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        if a.dtype == bool:
            return of_bools(a, axis, keepdims=keepdims)
        return reduce(function, a, axis, keepdims)

    return call


def _place_of_extreme(function: Function) -> Function:
    def call(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        return kept(apply(function, *along(as_number(a), axis), False), a, axis, keepdims)

    return call


implements(np.max, np.amax)(_extreme(_core.max, np.any))
implements(np.min, np.amin)(_extreme(_core.min, np.all))
implements(np.argmax)(_place_of_extreme(_core.argmax))
implements(np.argmin)(_place_of_extreme(_core.argmin))


@implements(np.ptp)
def spread(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(a.astype(bool), axis, keepdims=keepdims)


@implements(np.any)
def any_of(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return count_nonzero(a, axis, keepdims=keepdims) > 0


@implements(np.all)
def all_of(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return ~any_of(np.logical_not(a), axis, keepdims=keepdims)


@implements(np.cumsum)
def running_sum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return apply(_core.cumsum, *along(_as_terms(a, dtype), axis))


@implements(np.cumprod)
def running_product(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    factors, axis = along(_as_terms(a, dtype), axis)
    rows = np.moveaxis(factors, axis, 0)
    for reach in (1 << step for step in range(max(len(rows) - 1, 0).bit_length())):
        rows = np.concatenate([rows[:reach], rows[reach:] * rows[:-reach]])
    return np.moveaxis(rows, 0, axis)


@implements(np.diff)
def differences(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    before = (slice(None),) * axes_of(a, axis)[0]
    for _ in range(n):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(-1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@implements(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(-1)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = x if x.dtype.kind == "f" else x.astype(np.float64)
    rank = len(axes_of(x, axis))
    if ord is None or (ord, rank) in ((2, 1), ("fro", 2)):
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    of_vectors: dict[Any, Function] = {1: np.sum, np.inf: np.max, -np.inf: np.min}
    if rank != 1 or ord not in of_vectors:
        raise TypeError(f"the norm {ord!r} over {rank} axes is not supported on secret arrays")
    return of_vectors[ord](abs(x), axis, keepdims=keepdims)
