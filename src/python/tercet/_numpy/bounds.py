"""What comparisons and extremes make of a literal, and of a clear array with open ends."""

import functools
from typing import Any

import numpy as np

from tercet._array import SecretArray, is_number
from tercet._dispatch import FUNCTIONS, Function
from tercet._numpy import ufuncs as ufuncs  # whose entries this module wraps

_COMPARISONS = np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal
# With the sign of a bound that excludes nothing.
_EXTREMES = {np.maximum: -1, np.fmax: -1, np.minimum: 1, np.fmin: 1}


def _as_numpy_reads(value: Any, other: Any) -> Any:
    """A literal takes the precision of the floating array that it meets."""
    if isinstance(value, np.ndarray) and value.ndim == 0:  # as a scalar on the left arrives
        return value[()]
    if type(value) not in (int, float):
        return value
    if isinstance(other, SecretArray) and other.dtype.kind == "f":
        with np.errstate(over="ignore"):
            rounded = float(other.dtype.type(value))
        value = value if rounded == value else rounded
    return value if -(2**63) <= value < 2**64 else float(value)


def _ends(ufunc: np.ufunc, bound: Any, other: Any) -> Any:
    """Where a clear array is infinite, or the last float, on a side that `ufunc` can do without."""
    if isinstance(bound, SecretArray) or is_number(bound):
        return False
    array = np.asarray(bound)
    if array.dtype.kind != "f":
        return False
    last = np.finfo(np.result_type(array, other.dtype, np.float32)).max
    return (array * _EXTREMES[ufunc] if ufunc in _EXTREMES else abs(array)) >= last


def _taking_bounds(ufunc: np.ufunc, implementation: Function) -> Function:
    @functools.wraps(implementation)
    def call(x: Any, y: Any, /) -> Any:
        x, y = _as_numpy_reads(x, y), _as_numpy_reads(y, x)
        secret, bound = (x, y) if isinstance(x, SecretArray) else (y, x)
        ends = _ends(ufunc, bound, secret)
        if not np.any(ends):
            return implementation(x, y)

        def in_order(first: Any, second: Any) -> tuple[Any, Any]:
            return (first, second) if secret is x else (second, first)

        # No share holds infinity, so the places of the ends and the answers there are shared.
        within = implementation(*in_order(secret, np.where(ends, 0, bound)))
        return np.where(ends, secret if ufunc in _EXTREMES else ufunc(*in_order(0, bound)), within)

    return call


for _ufunc in (*_COMPARISONS, *_EXTREMES):
    FUNCTIONS[_ufunc] = _taking_bounds(_ufunc, FUNCTIONS[_ufunc])
