"""Indexing, by slices and by indices. Clear ones are shared, unless they are public."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import (
    PublicArray,
    SecretArray,
    apply,
    beside,
    clear_of,
    derived,
    is_public,
    operands,
)
from tercet._clear import Array, to_numpy
from tercet._dispatch import implements
from tercet._errors import RefusedError
from tercet._numpy.arguments import along, fixed

LAST = 2**63 - 1
MOST_PAIRS = 2**26  # of an element and a place, in a move that clear arrays steer


def rearranged(x: SecretArray, move: Callable[[Array], Any], source: Any = None) -> SecretArray:
    """Whatever `move` does to an array's elements. It may drop and repeat them, and add zeros.
    `source` is what steers it, beside shapes."""
    shape = [fixed(size) for size in x.shape]
    places = np.asarray(move(np.arange(1, x.size + 1).reshape(shape)))
    if not is_public(source) and x.size * places.size > MOST_PAIRS:
        raise RefusedError(
            f"to hide where {places.size} of {x.size} elements come from would take too long; use "
            "np.take or np.take_along_axis, or let every worker see that with tercet.public"
        )
    moved: SecretArray = take(apply(_core.pad, x.ravel(), [1], [0]), derived(places, source), 0)
    return moved


def _is_secret(index: Any) -> bool:
    return isinstance(index, SecretArray) and not isinstance(index, PublicArray)


def _require_integers(indices: Any) -> None:
    if indices.dtype == bool and isinstance(indices, SecretArray):
        raise TypeError("a secret mask would make a shape depend on a secret; use np.where")
    if indices.dtype.kind not in "iu" and indices.size != 0:
        raise IndexError("arrays used as indices must be of integer type")


def _in_bounds(indices: Any, axis: int, size: int) -> Array:
    known = to_numpy(clear_of(indices))
    _require_integers(known)
    if np.any((known < -size) | (known >= size)):
        raise IndexError(f"an index is out of bounds for axis {axis} with size {size}")
    return known.astype(np.int64)


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    if _is_secret(indices):
        _require_integers(indices)
        table, indices = operands(a, indices)
        table, axis = along(table, axis)
        return apply(_core.look_up, table, indices, axis)
    a, axis = along(a, axis)
    known = _in_bounds(indices, axis, fixed(a.shape[axis]))
    if is_public(indices) or known.size == 0:
        return apply(_core.take, a, known, axis)
    return apply(_core.look_up, a, beside(known, a), axis)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    if is_public(indices):
        return rearranged(arr, lambda places: np.take_along_axis(places, clear_of(indices), axis))
    if not _is_secret(indices):
        arr, axis = along(arr, axis)
        indices = _in_bounds(indices, axis, fixed(arr.shape[axis]))
    _require_integers(indices)
    table, indices = operands(arr, indices)
    table, axis = along(table, axis)
    return apply(_core.take_along_axis, table, indices, axis)


def _is_integer(item: Any) -> bool:
    return isinstance(item, int | np.integer) and not isinstance(item, bool)


def _is_mask(item: Any) -> bool:
    return not _is_secret(item) and np.asarray(clear_of(item)).dtype == bool


def _sliced(x: SecretArray, axis: int, item: slice) -> SecretArray:
    if not is_public((item.start, item.step)):  # its end shows only as the result's size
        rows: SecretArray = take(x, np.arange(fixed(x.shape[axis]))[item], axis)
        return rows
    if not is_public(item.stop) and isinstance(size := x.shape[axis], int):
        item = slice(item.start, max(-size - 1, min(operator.index(item.stop), size)), item.step)
    step = 1 if item.step is None else operator.index(item.step)
    ends = (0, LAST) if step > 0 else (LAST, -LAST)
    start, stop = (
        end if bound is None else max(-LAST, min(operator.index(bound), LAST))
        for bound, end in zip((item.start, item.stop), ends, strict=True)
    )
    return apply(_core.slice, x, axis, start, stop, step)


@implements(operator.getitem)
def index_into(x: SecretArray, index: Any) -> SecretArray:
    items = list(index) if isinstance(index, tuple) else [index]
    picks = [i for i in items if not (i is None or i is ... or isinstance(i, slice))]
    is_secret = any(map(_is_secret, picks))
    if is_secret and len(picks) > 1:
        raise TypeError("a secret index stands only beside slices; use np.take_along_axis")
    if not is_secret and not all(map(_is_integer, picks)):
        if len(picks) > 1 or (_is_mask(picks[0]) and np.ndim(picks[0]) != 1):
            return rearranged(x, lambda places: places[tuple(map(clear_of, items))], items)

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
            if _is_mask(item):
                item = derived(np.arange(fixed(x.shape[axis]))[clear_of(item)], item)
            x = take(x, item, axis)
            axis += np.ndim(item)
    return x
