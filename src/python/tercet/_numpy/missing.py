"""NumPy's `nan` reductions. Shares hold no NaN, so an array that has some is a pair of arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import Revealable, apply, clear_of, derived
from tercet._clear import Array
from tercet._dispatch import FUNCTIONS, Function
from tercet._numpy.arguments import fixed
from tercet._numpy.reductions import kept, last_axis_of


class ArrayWithNaN(Revealable):
    """What `share(x, allow_nan=True)` gives. Which of its elements are NaN is secret."""

    def __init__(self, values: Any, present: Any) -> None:
        self._values: Any = np.where(present, values, 0).astype(values.dtype)
        self._present = present
        self.shape, self.dtype, self.ndim = values.shape, values.dtype, values.ndim

    @classmethod
    def of(cls, array: Array, share: Callable[[Array], Any]) -> ArrayWithNaN:
        if array.dtype.kind != "f":
            raise TypeError("only a floating array can have NaN")
        return cls(share(np.where(np.isnan(array), 0, array)), share(~np.isnan(array)))

    def get(self) -> Any:
        return np.where(self._present.get(), self._values.get(), np.nan)[()]

    def __getitem__(self, index: Any) -> ArrayWithNaN:
        return ArrayWithNaN(self._values[index], self._present[index])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        if ufunc not in (np.isnan, np.isfinite) or method != "__call__" or options:
            raise _refusal(ufunc)
        return ~self._present if ufunc is np.isnan else self._present

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in _WITH_NAN or not args or args[0] is not self:
            raise _refusal(function)
        return _WITH_NAN[function](self._values, self._present, *args[1:], **options)

    def __repr__(self) -> str:
        return f"<ArrayWithNaN {self.dtype} {self.shape}>"


def _refusal(function: Any) -> TypeError:
    return TypeError(
        f"numpy.{function.__name__} does not take a secret array with NaN; use a `nan` reduction, "
        "or np.nan_to_num first"
    )


def _mean(x: Any, present: Any, axis: Any = None, *, keepdims: bool = False) -> ArrayWithNaN:
    count = present.sum(axis, keepdims=keepdims)
    mean = x.sum(axis, keepdims=keepdims) / np.maximum(count, 1)
    return ArrayWithNaN(mean.astype(x.dtype), count > 0)


def _variance(
    x: Any, present: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False
) -> ArrayWithNaN:
    deviations = np.where(present, x - _mean(x, present, axis, keepdims=True)._values, 0)
    count = present.sum(axis, keepdims=keepdims) - ddof
    variance = (deviations * deviations).sum(axis, keepdims=keepdims) / np.maximum(count, 1)
    return ArrayWithNaN(variance.astype(x.dtype), count > 0)


def _deviation(*args: Any, **options: Any) -> ArrayWithNaN:
    variance = _variance(*args, **options)
    return ArrayWithNaN(np.sqrt(np.maximum(variance._values, 0)), variance._present)


def _filled(x: Any, present: Any, is_high: bool) -> Any:
    """With a number beyond all others in place of NaN."""
    return np.where(present, x, x.max() + 1 if is_high else x.min() - 1)


def _extreme(function: Function, is_high: bool) -> Function:
    def call(x: Any, present: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        result = function(_filled(x, present, is_high), axis, keepdims=keepdims)
        exists = present.any(axis, keepdims=keepdims)
        if result.dtype.kind == "f":
            return ArrayWithNaN(result, exists)
        return apply(_core.requiring, result, exists, _core.Requirement.known)

    return call


def _quantile(x: Any, present: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    np.quantile([0], clear_of(q))  # NumPy checks its range
    rows = np.sort(last_axis_of(_filled(x, present, True), axis).astype(np.float64))
    fixed(rows.shape[-1])
    count = last_axis_of(present, axis).sum(-1, keepdims=True)
    last = np.maximum(count - 1, 0)
    places = last * derived(np.ravel(clear_of(q)).astype(np.float64), q)
    below = np.minimum(np.floor(places).astype(np.int64), last)
    low, high = (np.take_along_axis(rows, i, -1) for i in (below, np.minimum(below + 1, last)))

    def shaped(y: Any) -> Any:
        y = np.moveaxis(np.broadcast_to(y, places.shape), -1, 0)
        return kept(y.reshape(np.shape(q) + y.shape[1:]), x, axis, keepdims)

    return ArrayWithNaN(shaped(low + (high - low) * (places - below)), shaped(count > 0))


def _with(fill: int, function: Function) -> Function:
    return lambda x, present, *args, **options: function(
        np.where(present, x, fill), *args, **options
    )


def _percentile(x: Any, present: Any, q: Any, *args: Any, **options: Any) -> Any:
    return _quantile(x, present, derived(np.divide(clear_of(q), 100), q), *args, **options)


_WITH_NAN: dict[Any, Function] = {
    np.nansum: _with(0, np.sum),
    np.nanprod: _with(1, np.prod),
    np.nancumsum: _with(0, np.cumsum),
    np.nancumprod: _with(1, np.cumprod),
    np.nanmean: _mean,
    np.nanvar: _variance,
    np.nanstd: _deviation,
    np.nanmin: _extreme(np.min, True),
    np.nanmax: _extreme(np.max, False),
    np.nanargmin: _extreme(np.argmin, True),
    np.nanargmax: _extreme(np.argmax, False),
    np.nanquantile: _quantile,
    np.nanpercentile: _percentile,
    np.nanmedian: lambda x, present, *args, **options: _quantile(x, present, 0.5, *args, **options),
}

# An ordinary secret array has no NaN, so each of these is its plain form there.
FUNCTIONS.update({x: getattr(np, x.__name__.removeprefix("nan")) for x in _WITH_NAN})
_WITH_NAN[np.nan_to_num] = lambda x, present, *, nan=0.0: np.where(present, x, nan)
