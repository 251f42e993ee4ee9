"""Functions that compare, sort and choose."""

from typing import Any

import numpy as np

from tercet import _core
from tercet._array import SecretArray, apply, converted, is_number, operands
from tercet._dispatch import implements
from tercet._numpy.arguments import along, as_number


def common_type(*values: Any) -> np.dtype[Any]:
    known = (x.dtype if isinstance(x, SecretArray) else x for x in values)
    return np.result_type(*(np.asarray(x) if isinstance(x, list | tuple) else x for x in known))


@implements(np.where)
def where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise TypeError(
            "numpy.where with a secret condition needs two choices, since no shape may depend on it"
        )
    dtype = common_type(*choices)
    test, x, y = operands(condition, *(converted(x, dtype) for x in choices))
    return apply(_core.where, test.astype(bool), x, y)


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    dtype = common_type(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default.astype(dtype)


def _excludes_nothing(bound: Any, dtype: np.dtype[Any], is_low: bool) -> bool:
    if type(bound) is int and dtype.kind in "iu":
        return bound < np.iinfo(dtype).min if is_low else bound > np.iinfo(dtype).max
    return is_number(bound) and bool(bound == (-np.inf if is_low else np.inf))


@implements(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    bounds = [x for x in (min, a_min, max, a_max) if x is not None]
    dtype = common_type(a, *bounds)
    for bound, limit in (
        (min, np.maximum),
        (a_min, np.maximum),
        (max, np.minimum),
        (a_max, np.minimum),
    ):
        if bound is not None:
            is_open = _excludes_nothing(bound, dtype, is_low=limit is np.maximum)
            a = a.astype(common_type(a, bound)) if is_open else limit(a, bound)
    return a.astype(dtype)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    if common_type(a, b).kind == "b":
        a, b = converted(a, np.int8), converted(b, np.int8)
    return abs(a - b) <= atol + rtol * abs(b)


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return np.all(isclose(a, b, rtol, atol))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any) -> Any:
    return np.shape(a1) == np.shape(a2) and np.all(np.equal(a1, a2))


# The engine's sort is stable, and so is a right answer for every `kind`.


@implements(np.sort)
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return apply(_core.sort, *along(as_number(a), axis)).astype(a.dtype)


@implements(np.argsort)
def argsort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return apply(_core.argsort, *along(as_number(a), axis))
