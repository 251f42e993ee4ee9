"""A secret table."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tercet import _core, _display
from tercet._array import SecretArray
from tercet._clear import to_names
from tercet._errors import RefusedError
from tercet._plan import declared_inputs
from tercet._tables.aggregates import DESCRIPTION, Aggregates, label_of
from tercet._tables.conversion import Kind, pandas
from tercet._tables.groups import GroupBy
from tercet._tables.result import Result, Summary
from tercet._tables.series import Series, operand

Names = str | Sequence[str]

_UNIQUE_SIDES = {None: "mm", "many_to_many": "mm", "one_to_many": "1m", "many_to_one": "m1"}
_UNIQUE_SIDES |= {"one_to_one": "11", "m:m": "mm", "1:m": "1m", "m:1": "m1", "1:1": "11"}


class Table(Result, Aggregates):
    """Secret rows under a public schema, with the methods of a `pandas.DataFrame`.

    Only the columns' names and types, and a capacity, are public. Operations are recorded, and run
    when a result is revealed. It has no index, except for the keys that `groupby` gives it.
    """

    __module__ = "tercet"

    def __init__(
        self,
        core: _core.Table,
        session: _core.Session,
        index: Sequence[str] = (),
        labels: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(core, session)
        self._index, self._labels = list(index), dict(labels or {})

    @property
    def dtypes(self) -> dict[str, str]:
        """Each column's public type, as docs/tables.md writes it."""
        fields = self._core.schema().fields
        return {field.name: str(field.type) for field in fields if field.name not in self._index}

    @property
    def columns(self) -> list[str]:
        return list(self.dtypes)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, key: Any) -> Any:
        """A column by its name, a table by a list of names, or the rows where a column is true."""
        if isinstance(key, Series):
            return self._like(self._core.filter(key._core))
        if isinstance(key, tuple):  # as `agg` labels its results
            return self[" ".join(key)]
        if not isinstance(key, str | list):
            raise TypeError(
                "a secret table takes a name, a list of names or a secret column of bools"
            )
        if missing := [name for name in to_names(key) if name not in self.columns]:
            raise KeyError(f"the table has no column {missing[0]!r}; it has {self.columns}")
        if isinstance(key, list):
            return self._like(self._core.select(self._index + key, []))
        keys = self._core.select(self._index, []) if self._index else None
        return Series(self._core.select([key], []), self._session, key, keys)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.columns:
            raise AttributeError(
                f"a secret table has no {name!r}; docs/tables.md lists what it has"
            )
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"write table[{name!r}] = ... to set a column, or use `rename`")
        super().__setattr__(name, value)

    def __setitem__(self, name: str, value: Any) -> None:
        column = operand(value, self._session)
        if not isinstance(column, _core.Table):
            column = _core.Table.formula("value", [column])
        self._core = self._core.assign(name, column)

    def copy(self) -> Table:
        return self._like(self._core)

    def assign(self, **columns: Any) -> Table:
        result = self.copy()
        for name, value in columns.items():
            result[name] = value(result) if callable(value) else value
        return result

    def drop(self, *, columns: Names) -> Table:
        dropped = self[to_names(columns)].columns
        result: Table = self[[name for name in self.columns if name not in dropped]]
        return result

    def rename(self, *, columns: Mapping[str, str] | Callable[[str], str]) -> Table:
        new = [columns(x) if callable(columns) else columns.get(x, x) for x in self.columns]
        return self._like(self._core.select(self._index + self.columns, self._index + new))

    def reset_index(self, drop: bool = False) -> Table:
        core = self._core.select(self.columns, []) if drop and self._index else self._core
        return Table(core, self._session)

    def where(self, cond: Series, other: Any = None) -> Table:
        return self.assign(**{name: self[name].where(cond, other) for name in self})

    def fillna(self, value: Any) -> Table:
        values = value if isinstance(value, Mapping) else dict.fromkeys(self, value)
        return self.assign(**{name: self[name].fillna(x) for name, x in values.items()})

    def dropna(self, *, subset: Names | None = None) -> Table:
        names = self.columns if subset is None else to_names(subset)
        result: Table = self[functools.reduce(operator.and_, (self[x].notna() for x in names))]
        return result

    def head(self, n: int = 5) -> Table:
        return self._like(self._core.head(n))

    def resize(self, capacity: int) -> Table:
        """With a smaller capacity, which makes later steps cheaper. More rows are an error."""
        return self._like(self._core.resize(capacity))

    def shuffle(self) -> Table:
        """In a uniform order that no role knows."""
        return self._like(self._core.shuffle())

    def sort_values(
        self,
        by: Names,
        *,
        ascending: bool | Sequence[bool] = True,
        na_position: str = "last",
        kind: str = "stable",
        ignore_index: bool = False,
    ) -> Table:
        """It is stable, and so a right answer for every `kind`."""
        names = to_names(by)
        rising = [ascending] * len(names) if isinstance(ascending, int) else ascending
        if na_position not in ("first", "last") or len(rising) != len(names):
            raise RefusedError('give `ascending` for each column, and "first" or "last" for NA')
        orders = [
            _core.SortOrder(name, not rises, na_position == "first")
            for name, rises in zip(names, rising, strict=True)
        ]
        result = self._like(self._core.sort(orders))
        return result.reset_index(drop=True) if ignore_index else result

    def drop_duplicates(self, subset: Names | None = None, *, keep: str | bool = "first") -> Table:
        choices = ("first", "last", False)
        if keep not in choices:
            raise RefusedError('keep is "first", "last" or False')
        names = self.columns if subset is None else to_names(subset)
        return self._like(self._core.drop_duplicates(names, choices.index(keep)))

    def merge(
        self,
        right: Table | Series,
        how: str = "inner",
        on: Names | None = None,
        left_on: Names | None = None,
        right_on: Names | None = None,
        *,
        suffixes: Sequence[str | None] = ("_x", "_y"),
        validate: str | None = None,
        capacity: int = 0,
    ) -> Table:
        """With `validate="many_to_one"` it costs less than half as much, and checks the keys.

        Otherwise `capacity` is that of the result. By default it holds any result in which one
        side's keys do not repeat. More rows than that are an error.
        """
        right = right.to_frame() if isinstance(right, Series) else right
        if not isinstance(right, Table):
            raise TypeError("merge takes a secret table; share a data frame with `session.table`")
        if how not in ("inner", "left") or validate not in _UNIQUE_SIDES:
            raise RefusedError('how is "inner" or "left", and validate is as in pandas')
        if (left_on is None) != (right_on is None) or (on is not None and left_on is not None):
            raise RefusedError("give either `on`, or both `left_on` and `right_on`")
        keys = on or [name for name in self if name in right.columns]
        own, other = to_names(left_on or keys), to_names(right_on or keys)
        unique = (side == "1" for side in _UNIQUE_SIDES[validate])
        ends = (suffix or "" for suffix in suffixes)
        arguments: Any = own, other, how == "left", *unique, capacity, *ends
        core = self._beside(own).merge(right._beside(other), _core.MergeOptions(*arguments))
        return Table(core, self._session)

    def groupby(
        self,
        by: Any,
        *,
        sort: bool = True,
        dropna: bool = True,
        as_index: bool = True,
        observed: bool = True,
        capacity: int = 0,
    ) -> GroupBy:
        """`capacity` is the most groups. By default there is room for any number."""
        table, keys = self.copy(), []
        for key in by if isinstance(by, list | tuple) else [by]:
            keys.append(key._label if isinstance(key, Series) else key)
            if isinstance(key, Series):
                table[keys[-1]] = key
        return GroupBy(table, keys, sort, dropna, as_index, observed, capacity)

    def value_counts(
        self,
        subset: Names | None = None,
        *,
        normalize: bool = False,
        sort: bool = True,
        ascending: bool = False,
        dropna: bool = True,
        observed: bool = True,
        **rules: Any,
    ) -> Any:
        """Equal counts are in the order of their keys. `rules` are those of `GroupBy.agg`."""
        names = self.columns if subset is None else to_names(subset)
        counts = self.groupby(names, dropna=dropna, observed=observed).size(**rules).rename("count")
        counts = counts.sort_values(ascending=ascending) if sort else counts
        return (counts / counts.sum()).rename("proportion") if normalize else counts

    def agg(self, function: Any = None, **options: Any) -> Any:
        """Of all rows, as `GroupBy.agg` takes it. Named aggregates give a table of one row."""
        row = GroupBy(self, []).agg(function, **options)
        if function is None:
            return row
        if all(isinstance(label, str) for label in row._labels.values()):
            return Summary(row, lambda frame: frame.iloc[0].rename(None))
        return Summary(row, lambda frame: _by_function(row._shaped(frame)))

    def describe(self) -> Summary:
        """Of the columns of numbers."""
        fields = self._core.schema().fields
        numbers = [x.name for x in fields if Kind.bool < x.type.kind <= Kind.real]
        summary = self[[name for name in numbers if name not in self._index]].agg(DESCRIPTION)
        order = [label_of(x) for x in DESCRIPTION]
        return Summary(summary, lambda frame: summary._shaped(frame).loc[order].astype(float))

    def to_tensor(self, padded: bool = False) -> Any:
        """The numbers as a secret array of [capacity, columns], in float64.

        A missing value is an error, and so is a table with fewer rows than its capacity. With
        `padded`, such rows are zeros, and a second array says which rows are in use. A table of
        published data needs a function that `tercet.plan` records.
        """
        core = self.reset_index(drop=True)._core
        if core.is_in_session():
            tensors = list(core.to_tensor(padded))
        else:
            plan = core.tensor_plan(padded)
            tensors = plan.apply(declared_inputs(plan))
        numbers, rows = map(SecretArray, tensors)
        return (numbers, rows) if padded else numbers

    def __repr__(self) -> str:
        lines = [f"  {field.name}: {field.type}" for field in self._core.schema().fields]
        return "\n".join([f"<Table with room for {self.capacity:,} rows>", *lines])

    def _repr_html_(self) -> str:
        rows = [(field.name, field.type, "secret") for field in self._core.schema().fields]
        caption = f"Secret table with room for {self.capacity:,} rows"
        return _display.table(caption, ["Column", "Type", "Values"], rows)

    def _like(self, core: _core.Table) -> Table:
        return Table(core, self._session, self._index, self._labels)

    def _beside(self, keys: list[str]) -> _core.Table:
        """Without the levels of its index that are not among `keys`."""
        kept = [name for name in self._index if name in keys]
        return self._core if kept == self._index else self._core.select(kept + self.columns, [])

    def _shaped(self, frame: Any) -> Any:
        frame = frame.set_index(self._index) if self._index else frame
        labels = [self._labels.get(name, name) for name in frame]
        if all(isinstance(label, str) for label in labels):
            return frame
        pairs = [label if isinstance(label, tuple) else (label, "") for label in labels]
        return frame.set_axis(pandas().MultiIndex.from_tuples(pairs), axis=1)


Series._table_type = Table


def _by_function(row: Any) -> Any:
    """From one row with labels (column, function)."""
    columns: dict[str, dict[str, Any]] = {}
    for (column, function), values in row.items():
        columns.setdefault(column, {})[function] = values.iloc[0]
    return pandas().DataFrame(columns)


def concat(tables: Iterable[Table], *, ignore_index: bool = False) -> Table:
    """The rows of all, as `pd.concat` gives them. The capacities add up."""
    parts = list(tables)
    if not parts or not all(isinstance(part, Table) for part in parts):
        raise TypeError("concat takes one or more secret tables")
    index = [] if ignore_index else parts[0]._index
    cores = [part._beside(index) for part in parts]
    return Table(_core.Table.concat(cores), parts[0]._session, index)
