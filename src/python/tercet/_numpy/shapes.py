"""Functions that only move elements, and so cost no communication."""

import operator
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
    is_number,
    operands,
)
from tercet._dispatch import Function, implements
from tercet._numpy.arguments import along, as_number, axes_of, fixed
from tercet._numpy.choices import common_type
from tercet._numpy.indexing import rearranged


def _dims(shape: Any) -> list[Any]:
    sizes: Any = [shape] if isinstance(shape, _core.Batch) or np.isscalar(shape) else shape
    return [size if isinstance(size, _core.Batch) else operator.index(size) for size in sizes]


implements(np.shape)(lambda a: a.shape)
implements(np.ndim)(lambda a: a.ndim)
implements(np.size)(lambda a, axis=None: a.size if axis is None else a.shape[axis])
implements(np.copy, np.real)(lambda a: a)
implements(np.ravel)(lambda a: a.reshape(-1 if a.size else 0))
implements(np.astype)(lambda x, dtype, /: x.astype(dtype))
implements(np.matrix_transpose)(lambda x, /: np.swapaxes(x, -1, -2))
implements(np.fliplr)(lambda m: m[:, ::-1])
implements(np.flipud)(lambda m: m[::-1])


@implements(np.reshape)
def reshape(a: Any, /, shape: Any) -> Any:
    return apply(_core.reshape, a, _dims(shape))


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Any:
    return apply(_core.broadcast_to, array, _dims(shape))


@implements(np.broadcast_arrays)
def broadcast_arrays(*arrays: Any) -> Any:
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    return tuple(np.broadcast_to(x, shape) for x in arrays)


@implements(np.transpose)
def transpose(a: Any, axes: Any = None) -> Any:
    order = axes_of(a, axes)
    return apply(_core.transpose, a, order[::-1] if axes is None else order)


@implements(np.swapaxes)
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(a.ndim))
    (first,), (second,) = axes_of(a, axis1), axes_of(a, axis2)
    order[first], order[second] = second, first
    return transpose(a, order)


@implements(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    sources = axes_of(a, source)
    order = [axis for axis in range(a.ndim) if axis not in sources]
    for place, axis in sorted(zip(axes_of(a, destination), sources, strict=True)):
        order.insert(place, axis)
    return transpose(a, order)


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    sizes = iter(a.shape)
    marked = np.expand_dims(np.empty((0,) * a.ndim), axis).shape
    return a.reshape([1 if size == 1 else next(sizes) for size in marked])


@implements(np.squeeze)
def squeeze(a: Any, axis: Any = None) -> Any:
    axes = axes_of(a, axis)
    if axis is not None and any(a.shape[i] != 1 for i in axes):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return a.reshape([size for i, size in enumerate(a.shape) if size != 1 or i not in axes])


def _at_least(rank: int) -> Function:
    def call(*arrays: Any) -> Any:
        widened = [np.reshape(x, (1,) * (rank - np.ndim(x)) + np.shape(x)) for x in arrays]
        return widened[0] if len(arrays) == 1 else tuple(widened)

    return call


implements(np.atleast_1d)(_at_least(1))
implements(np.atleast_2d)(_at_least(2))


@implements(np.concatenate)
def concatenate(arrays: Any, /, axis: int | None = 0) -> Any:
    parts = [x if axis is not None else x.ravel() for x in operands(*arrays)]
    dtype = common_type(*parts)
    return apply(_core.concatenate, [x.astype(dtype)._tensor for x in parts], axis or 0)


@implements(np.stack)
def stack(arrays: Any, axis: int = 0) -> Any:
    return concatenate([np.expand_dims(x, axis) for x in operands(*arrays)], axis)


@implements(np.vstack)
def vstack(tup: Any) -> Any:
    return concatenate([np.atleast_2d(x) for x in tup])


@implements(np.hstack)
def hstack(tup: Any) -> Any:
    parts: list[Any] = [np.atleast_1d(x) for x in operands(*tup)]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return concatenate([x if np.ndim(x) > 1 else np.reshape(x, (-1, 1)) for x in tup], 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def _splitter(split: Function) -> Function:
    def call(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
        (axis,) = axes_of(ary, axis)
        runs = split(np.arange(fixed(ary.shape[axis])), indices_or_sections)
        bounds = ((int(run[0]), int(run[-1]) + 1) if len(run) else (0, 0) for run in runs)
        return [apply(_core.slice, ary, axis, start, stop, 1) for start, stop in bounds]

    return call


implements(np.split)(_splitter(np.split))
implements(np.array_split)(_splitter(np.array_split))


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    return m[tuple(slice(None, None, -1 if i in axes_of(m, axis) else 1) for i in range(m.ndim))]


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = along(a, axis)
    rows = np.repeat(np.arange(fixed(a.shape[axis])), clear_of(repeats))
    # One count for all shows in the result's size.
    return np.take(a, derived(rows, repeats if np.ndim(repeats) else None), axis)


def _filler(value: Any, other: SecretArray, dtype: Any) -> SecretArray:
    if isinstance(value, SecretArray):
        return value.astype(dtype)
    typed = np.asarray(value).astype(dtype)
    return PublicArray(typed) if is_number(value) else beside(typed, other)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return rearranged(array, lambda x: np.pad(x, pad_width, mode))  # type: ignore[call-overload]
    if mode != "constant" or np.ndim(constant_values) > 0:
        raise TypeError("a secret array is padded with one constant, or with its own elements")
    before, after = np.broadcast_to(pad_width, (array.ndim, 2)).T.tolist()
    if is_number(constant_values) and constant_values == 0:
        return apply(_core.pad, array, before, after)
    filler = _filler(constant_values, array, array.dtype)
    if array.dtype == bool:
        return apply(_core.pad, array ^ filler, before, after) ^ filler
    return apply(_core.pad, array - filler, before, after) + filler


def _by_places(function: Function) -> Function:
    def call(a: SecretArray, /, *args: Any, **options: Any) -> Any:
        if not isinstance(a, SecretArray):
            raise TypeError(f"numpy.{function.__name__} takes a secret only as its first argument")
        named = {key: clear_of(value) for key, value in options.items()}
        source = None if function is np.tile else (args, tuple(options.values()))
        return rearranged(a, lambda places: function(places, *map(clear_of, args), **named), source)

    return call


for _function in (np.roll, np.rot90, np.tile, np.delete, np.diagonal, np.diag, np.tril, np.triu):
    implements(_function)(_by_places(_function))


@implements(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    zeros = as_number(a) * 0  # which belong where `a` does
    return zeros.astype(dtype or a.dtype) + _filler(fill_value, a, dtype or a.dtype)


implements(np.zeros_like)(lambda a, dtype=None: full_like(a, 0, dtype))
implements(np.ones_like)(lambda a, dtype=None: full_like(a, 1, dtype))
