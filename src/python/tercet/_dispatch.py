"""Which of NumPy's functions take secret arrays, and how their calls arrive.

The package `_numpy` fills the table. Indexing is its entry for `operator.getitem`.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

Function = Callable[..., Any]

FUNCTIONS: dict[Any, Function] = {}

_REDUCTIONS: dict[tuple[np.ufunc, str], Function] = {
    (np.add, "reduce"): np.sum,
    (np.multiply, "reduce"): np.prod,
    (np.maximum, "reduce"): np.max,
    (np.minimum, "reduce"): np.min,
    (np.logical_and, "reduce"): np.all,
    (np.logical_or, "reduce"): np.any,
    (np.add, "accumulate"): np.cumsum,
}


def implements(*functions: Any) -> Callable[[Function], Function]:
    """Its parameters must be NumPy's, in their order, as far as it has them."""

    def register(implementation: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def is_ufunc_name(name: str) -> bool:
    return isinstance(getattr(np, name, None), np.ufunc)


def call_function(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}"
    implementation = FUNCTIONS.get(function)
    if implementation is None:
        raise TypeError(
            f"{name} is not supported on secret arrays; docs/reference/numpy.md lists them"
        )
    options = {key: value for key, value in options.items() if key != "out" or value is not None}
    try:
        return implementation(*args, **options)
    except TypeError:
        try:
            inspect.signature(implementation).bind(*args, **options)
        except TypeError as error:
            raise TypeError(f"{name} on secret arrays: {error}") from None
        raise


def call_ufunc(ufunc: np.ufunc, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if method == "__call__":
        return call_function(ufunc, args, options)
    if (ufunc, method) in _REDUCTIONS:
        return _REDUCTIONS[ufunc, method](*args, **{"axis": 0, **options})
    if method == "outer":
        x, y = args
        return ufunc(np.reshape(x, np.shape(x) + (1,) * np.ndim(y)), y, **options)
    raise TypeError(f"numpy.{ufunc.__name__}.{method} is not supported on secret arrays")
