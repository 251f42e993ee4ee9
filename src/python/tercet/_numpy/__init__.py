"""NumPy's functions on secret arrays, in terms of the engine's operations and of each other."""

from tercet._numpy import (
    bounds,
    choices,
    indexing,
    linear_algebra,
    masks,
    missing,
    products,
    reductions,
    searching,
    shapes,
    statistics,
    ufuncs,
)

__all__ = [
    "bounds",
    "choices",
    "indexing",
    "linear_algebra",
    "masks",
    "missing",
    "products",
    "reductions",
    "searching",
    "shapes",
    "statistics",
    "ufuncs",
]
