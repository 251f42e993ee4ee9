"""The secret array. The package `_numpy` has what NumPy's functions do with it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin as Operators

from tercet import _core, _display
from tercet._clear import Array, Dims, to_numpy
from tercet._dispatch import FUNCTIONS, call_function, call_ufunc
from tercet._errors import RefusedError


def _method(function: Any) -> Callable[..., SecretArray]:
    return lambda self, *args, **options: function(self, *args, **options)


def _spread(values: tuple[Any, ...]) -> Any:
    """`reshape(2, 3)` is `reshape((2, 3))`."""
    return values[0] if len(values) == 1 else values


class Revealable:
    """A secret that is no array, and that `tercet.get` takes."""

    def get(self) -> Any:
        raise NotImplementedError


class SecretArray(Operators):
    """A handle to numbers that are on shares or at a worker, which NumPy's functions take.

    It never changes: `x += 1` makes a new array, and a slice is no view. Operations are recorded,
    and run when a value is needed. Only `get` reveals.
    """

    __module__ = "tercet"
    __slots__ = ("_tensor", "_session")

    def __init__(self, tensor: _core.Tensor) -> None:
        self._tensor = tensor
        self._session = _core.Session.of(tensor)  # which keeps it alive

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._tensor.dtype)

    @property
    def shape(self) -> Dims:
        """In a plan, an axis may be a multiple of the batch size."""
        return self._tensor.dims

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        size: int = math.prod(self.shape)
        return size

    @property
    def location(self) -> list[str]:
        """The workers that have it in the clear. It is empty for an array on shares."""
        return self._session.location(self._tensor) if self._session else []

    @property
    def T(self) -> SecretArray:
        return self.transpose()

    def get(self) -> Array:
        """Computes it, and opens it to this client if the owners' policies allow."""
        if self._session is None:
            raise RefusedError("get: the array is public, or part of a plan, so no session has it")
        value: Array = self._session.reveal(self._tensor)[()]
        return value

    def astype(self, dtype: Any) -> SecretArray:
        name = to_numpy(np.empty(0, dtype)).dtype.name
        return self if name == self._tensor.dtype else SecretArray(_core.cast(self._tensor, name))

    def reshape(self, *shape: Any) -> SecretArray:
        return _method(np.reshape)(self, _spread(shape))

    def transpose(self, *axes: Any) -> SecretArray:
        return _method(np.transpose)(self, _spread(axes) if axes else None)

    all, any, sum, prod = map(_method, (np.all, np.any, np.sum, np.prod))
    mean, var, std, cumsum = map(_method, (np.mean, np.var, np.std, np.cumsum))
    max, min, argmax, argmin = map(_method, (np.max, np.min, np.argmax, np.argmin))
    argsort, clip, round, dot = map(_method, (np.argsort, np.clip, np.round, np.dot))
    ravel, flatten, squeeze, copy = map(_method, (np.ravel, np.ravel, np.squeeze, np.copy))
    swapaxes, take, repeat = map(_method, (np.swapaxes, np.take, np.repeat))
    diagonal, trace = map(_method, (np.diagonal, np.trace))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        if method == "outer":
            inputs = tuple(with_own_type(x, self) for x in inputs)
        return call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return call_function(function, args, options)

    def __getitem__(self, index: Any) -> SecretArray:
        part: SecretArray = FUNCTIONS[operator.getitem](self, index)
        return part

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError(
            "a secret array never changes; make a new one with np.where or np.concatenate"
        )

    def __len__(self) -> int:
        if self.ndim == 0 or not isinstance(self.shape[0], int):
            raise TypeError(f"an array of shape {self.shape} has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[SecretArray]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        place = f", at {' and '.join(self.location)}" if self.location else ""
        return f"<SecretArray {self.dtype} {self.shape}{place}>"

    def _repr_html_(self) -> str:
        return _display.secret("Secret array", self)

    def __copy__(self) -> SecretArray:
        return self

    def __deepcopy__(self, memo: Any) -> SecretArray:
        return self

    def _stay_secret(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "a secret array has no value here, so it cannot be converted, tested or saved; open it "
            "with tercet.get, or choose on shares with np.where"
        )

    __array__ = __bool__ = __float__ = __int__ = __complex__ = __reduce_ex__ = _stay_secret

    def _make_a_new_one(self, other: Any) -> Any:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __imatmul__ = __itruediv__ = __ifloordiv__ = _make_a_new_one
    __imod__ = __ipow__ = __iand__ = __ior__ = __ixor__ = _make_a_new_one


class PublicArray(SecretArray):
    """Clear numbers that every worker may see."""

    __slots__ = ("_values",)

    def __init__(self, value: Any) -> None:
        self._values = to_numpy(value).copy()
        super().__init__(_core.constant(self._values))


def is_number(value: Any) -> bool:
    """Python's own, as literals are. NumPy's scalars come out of arrays, and so count as data,
    except for infinity and the last float, which stand for no bound."""
    if isinstance(value, np.floating):
        return bool(abs(value) >= np.finfo(np.promote_types(value.dtype, np.float32)).max)
    return isinstance(value, int | float) and not isinstance(value, np.generic)


def is_public(value: Any) -> bool:
    """Of an index or an option: it is written with Python's own values, or with `tercet.public`."""
    if isinstance(value, list | tuple):
        return all(map(is_public, value))
    if isinstance(value, slice):
        return is_public((value.start, value.stop, value.step))
    is_plain = value is None or value is ... or isinstance(value, str | range | PublicArray)
    return is_plain or is_number(value)


def clear_of(value: Any) -> Any:
    return value._values if isinstance(value, PublicArray) else value


def derived(values: Any, source: Any) -> Any:
    """Clear `values` that were worked out from `source`, and that are public only if it is."""
    return PublicArray(values) if is_public(source) else values


def converted(value: Any, dtype: Any) -> Any:
    """An operand in that type, which stays a constant if it is a number."""
    if isinstance(value, SecretArray):
        return value.astype(dtype)
    array = np.asarray(value, dtype)
    return PublicArray(array) if is_number(value) else array


def with_own_type(value: Any, other: Any) -> Any:
    """For the functions in which a literal counts as an int64 or float64 beside `other`."""
    if not is_number(value):
        return value
    return converted(value, np.promote_types(np.asarray(value).dtype, other.dtype))


def beside(value: Any, other: SecretArray | None) -> SecretArray:
    """`value` as an operand of the same operation as `other`."""
    if isinstance(value, SecretArray):
        return value
    array = to_numpy(value)
    if is_number(value) or array.size == 0:
        return PublicArray(array)
    return SecretArray(sharing_session(other, array.shape).share(array, ""))


def sharing_session(other: SecretArray | None, shape: tuple[int, ...]) -> _core.Session:
    """Where a clear array of that shape is shared when it meets `other`."""
    if other is not None and other._session is not None and not other.location:
        return other._session
    what = f"array of shape {shape}" if shape else "NumPy scalar or array without axes"
    raise RefusedError(
        f"a clear {what} meets an array that is at a worker or in a plan, so others would see it; "
        "`send` it there, make it an input, or allow that with tercet.public"
    )


def operands(*values: Any) -> list[SecretArray]:
    """All of them as secret arrays. A Python number is public, and anything else is shared."""
    anchor = next((x for x in values if isinstance(x, SecretArray) and x._session), None)
    return [beside(value, anchor) for value in values]


def apply(function: Callable[..., _core.Tensor], *args: Any) -> SecretArray:
    """Records one of the engine's functions."""
    return SecretArray(function(*(x._tensor if isinstance(x, SecretArray) else x for x in args)))
