"""What `Table.groupby` gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tercet import _core
from tercet._clear import to_names
from tercet._tables.aggregates import DESCRIPTION, Aggregates, aggregate, label_of, noise_option

Wanted = dict[Any, tuple[str, Any]]  # by the result's label: a column and a function


def _listed(functions: Any) -> list[Any]:
    return list(functions) if isinstance(functions, list | tuple) else [functions]


@dataclass(frozen=True, repr=False, eq=False)
class GroupBy(Aggregates):
    """The rows of a secret table, by their keys."""

    _table: Any
    _keys: list[str]
    _sort: bool = True
    _dropna: bool = True
    _as_index: bool = True
    _observed: bool = True
    _capacity: int = 0
    _chosen: str | list[str] | None = None

    def __getitem__(self, columns: str | list[str]) -> GroupBy:
        self._table[columns]
        return replace(self, _chosen=columns)

    def __getattr__(self, name: str) -> GroupBy:
        if name.startswith("_") or name not in self._table.columns:
            raise AttributeError(
                f"a secret GroupBy has no {name!r}; docs/tables.md lists what it has"
            )
        return self[name]

    def agg(self, function: Any = None, **options: Any) -> Any:
        """Takes a function's name, a list or dictionary of them, or NAME=(COLUMN, FUNCTION).

        With `epsilon`, the result is differentially private. With `smallest_group`, groups of fewer
        rows are left out.
        """
        rules = {key: options.pop(key) for key in ("epsilon", "smallest_group") if key in options}
        if (function is None) == (not options):
            raise TypeError("agg takes functions, or else NAME=(COLUMN, FUNCTION)")
        result = self._aggregated(self._wanted(function, options), **rules)
        is_one = isinstance(self._chosen, str) and isinstance(function, str | float | int)
        if is_one and self._as_index:
            return result[result.columns[0]].rename(self._chosen)
        return result

    aggregate = agg

    def size(self, **rules: Any) -> Any:
        """`rules` are those of `agg`."""
        result = self._aggregated({"size": ("", "size")}, **rules)
        return result["size"].rename(None) if self._as_index else result

    def describe(self) -> Any:
        return self.agg(DESCRIPTION)

    def __repr__(self) -> str:
        return f"<GroupBy of a secret table by {', '.join(self._keys)}>"

    def _wanted(self, function: Any, named: dict[str, Any]) -> Wanted:
        chosen = self._chosen
        if named:
            return {
                k: (chosen, x) if isinstance(chosen, str) else tuple(x) for k, x in named.items()
            }
        others = [name for name in self._table.columns if name not in self._keys]
        columns = others if chosen is None else to_names(chosen)
        by_column = function if isinstance(function, Mapping) else dict.fromkeys(columns, function)
        if not any(isinstance(x, list | tuple) for x in by_column.values()):
            return {"value" if k in self._keys else k: (k, x) for k, x in by_column.items()}
        return {
            label_of(x) if isinstance(chosen, str) else (column, label_of(x)): (column, x)
            for column, functions in by_column.items()
            for x in _listed(functions)
        }

    def _aggregated(
        self, wanted: Wanted, epsilon: float | None = None, smallest_group: int = 0
    ) -> Any:
        names = {label if isinstance(label, str) else " ".join(label): label for label in wanted}
        groups = self._keys, self._dropna, self._sort, not self._observed, self._capacity
        core = self._table._core.aggregate(
            [aggregate(name, *wanted[label]) for name, label in names.items()],
            _core.GroupOptions(*groups, noise_option(epsilon), smallest_group),
        )
        index = self._keys if self._as_index else []
        return type(self._table)(core, self._table._session, index, names)
