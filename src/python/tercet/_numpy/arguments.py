"""Reads the axes, sizes and operands that NumPy's functions take."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tercet._array import SecretArray


def axes_of(x: SecretArray, axis: Any) -> tuple[int, ...]:
    """From the front. None is all of them."""
    return tuple(range(x.ndim)) if axis is None else tuple(normalize_axis_tuple(axis, x.ndim))


def along(x: SecretArray, axis: int | None) -> tuple[Any, int]:
    """For functions that flatten an array if they get no axis."""
    return (x.ravel(), 0) if axis is None else (x, axes_of(x, axis)[0])


def as_number(x: Any) -> Any:
    return x.astype(np.int8) if x.dtype == bool else x


def fixed(size: Any) -> int:
    if not isinstance(size, int):
        raise TypeError("this needs a fixed size, and the axis is a plan's open batch")
    return size
