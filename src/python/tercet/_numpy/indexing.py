"""Indexing, by slices and by public or secret indices."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import SecretArray, apply, operands
from tercet._clear import Array, to_numpy
from tercet._numpy.table import along, fixed, implements

LAST = 2**63 - 1


def rearranged(x: SecretArray, move: Callable[[Array], Any]) -> SecretArray:
    """Whatever `move` does to an array's elements. It may drop and repeat them, and add zeros."""
    shape = [fixed(size) for size in x.shape]
    places = np.asarray(move(np.arange(1, x.size + 1).reshape(shape)))
    return apply(_core.take, apply(_core.pad, x.ravel(), [1], [0]), to_numpy(places), 0)


def _require_integers(indices: Any) -> None:
    if indices.dtype == bool and isinstance(indices, SecretArray):
        raise TypeError("a secret mask would make a shape depend on a secret; use np.where")
    if indices.dtype.kind not in "iu" and indices.size != 0:
        raise IndexError("arrays used as indices must be of integer type")


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    if isinstance(indices, SecretArray):
        _require_integers(indices)
        table, indices = operands(a, indices)
        table, axis = along(table, axis)
        return apply(_core.look_up, table, indices, axis)
    a, axis = along(a, axis)
    indices, size = to_numpy(indices), fixed(a.shape[axis])
    _require_integers(indices)
    if np.any((indices < -size) | (indices >= size)):
        raise IndexError(f"an index is out of bounds for axis {axis} with size {size}")
    return apply(_core.take, a, indices, axis)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    if not isinstance(indices, SecretArray):
        return rearranged(arr, lambda places: np.take_along_axis(places, indices, axis))
    _require_integers(indices)
    table, indices = operands(arr, indices)
    table, axis = along(table, axis)
    return apply(_core.take_along_axis, table, indices, axis)


def _is_integer(item: Any) -> bool:
    return isinstance(item, int | np.integer) and not isinstance(item, bool)


def _sliced(x: SecretArray, axis: int, item: slice) -> SecretArray:
    step = 1 if item.step is None else operator.index(item.step)
    ends = (0, LAST) if step > 0 else (LAST, -LAST)
    start, stop = (
        end if bound is None else max(-LAST, min(operator.index(bound), LAST))
        for bound, end in zip((item.start, item.stop), ends, strict=True)
    )
    return apply(_core.slice, x, axis, start, stop, step)


def index_into(x: SecretArray, index: Any) -> SecretArray:
    items = list(index) if isinstance(index, tuple) else [index]
    picks = [i for i in items if not (i is None or i is ... or isinstance(i, slice))]
    is_secret = any(isinstance(pick, SecretArray) for pick in picks)
    if is_secret and len(picks) > 1:
        raise TypeError("a secret index stands only beside slices; use np.take_along_axis")
    if not is_secret and not all(map(_is_integer, picks)):
        if len(picks) > 1 or np.asarray(picks[0]).dtype == bool:
            return rearranged(x, lambda places: places[index])

    spare = x.ndim - sum(item is not None and item is not ... for item in items)
    if spare < 0 or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices, or two ellipses, for an array of shape {x.shape}")
    axis = 0
    for item in items:
        if item is ...:
            axis += spare
        elif item is None or isinstance(item, slice):
            x = _sliced(x, axis, item) if item else x.reshape((*x.shape[:axis], 1, *x.shape[axis:]))
            axis += 1
        else:
            x = take(x, item, axis)
            axis += np.ndim(item)
    return x
