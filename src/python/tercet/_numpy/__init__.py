"""NumPy's functions on secret arrays, in terms of the engine's operations and of each other."""

from tercet._numpy import choices, indexing, products, reductions, shapes, statistics, ufuncs

__all__ = ["choices", "indexing", "products", "reductions", "shapes", "statistics", "ufuncs"]
