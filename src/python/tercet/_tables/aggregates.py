"""pandas' names for aggregates, and the methods that have them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tercet import _core
from tercet._errors import RefusedError

_FUNCTIONS = ("size", "count", "sum", "mean", "var", "std", "min", "max", "median")
DESCRIPTION = ("count", "mean", "std", "min", 0.25, 0.5, 0.75, "max")


def label_of(function: str | float) -> str:
    return function if isinstance(function, str) else f"{function * 100:g}%"


def aggregate(name: str, column: str, function: Any) -> _core.Aggregate:
    """A number as the `function` stands for that quantile."""
    if isinstance(function, float | int):
        return _core.Aggregate(name, "quantile", column, function)
    if function not in _FUNCTIONS:
        raise RefusedError(f"a secret table's aggregates are {', '.join(_FUNCTIONS)} and quantiles")
    return _core.Aggregate(name, "quantile" if function == "median" else function, column, 0.5)


def _method(function: str) -> Callable[..., Any]:
    def call(self: Aggregates, *, epsilon: float | None = None, smallest_group: int = 0) -> Any:
        return self.agg(function, epsilon=epsilon, smallest_group=smallest_group)

    call.__name__ = function
    call.__doc__ = f"""The same as `agg("{function}")`."""
    return call


def noise_option(epsilon: float | None) -> float:
    """The engine takes 0 for no noise, which nobody who writes epsilon=0 means."""
    if epsilon is not None and not epsilon > 0:
        raise RefusedError("epsilon must be above 0; a smaller one gives more noise")
    return epsilon or 0


class Aggregates:
    def agg(self, function: Any = None, **options: Any) -> Any:
        raise NotImplementedError

    count, sum, mean, var, std, min, max, median = map(_method, _FUNCTIONS[1:])

    def quantile(self, q: Any = 0.5, *, smallest_group: int = 0) -> Any:
        """With linear interpolation."""
        return self.agg(q, smallest_group=smallest_group)
