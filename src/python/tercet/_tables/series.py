"""A secret column."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from tercet import _core
from tercet._errors import RefusedError
from tercet._tables.aggregates import DESCRIPTION, Aggregates, aggregate, label_of, noise_option
from tercet._tables.conversion import Kind, literal, pandas, to_column
from tercet._tables.result import Result, Summary

_NO_OPTIONS = _core.TableOptions(0, "", 1, "")


def _operator(function: str, is_reversed: bool = False) -> Callable[[Any, Any], Series]:
    def call(self: Series, other: Any) -> Series:
        return self._formula(function, *((other, self) if is_reversed else (self, other)))

    return call


def _both(function: str) -> tuple[Callable[[Any, Any], Series], ...]:
    return _operator(function), _operator(function, is_reversed=True)


def _whole_table(epsilon: float | None = None, smallest_group: int = 0) -> _core.GroupOptions:
    return _core.GroupOptions([], True, True, False, 0, noise_option(epsilon), smallest_group)


def operand(value: Any, session: _core.Session) -> _core.Table | _core.ClearColumn:
    """NumPy's numbers come out of arrays, and so count as data, which is shared."""
    if isinstance(value, Series):
        return value._core
    if not isinstance(value, np.number | np.bool_) or np.isnan(value):
        return literal(value)
    row = _core.Table.share(session, [to_column("value", pandas().Series([value]))], _NO_OPTIONS)
    return row.aggregate([aggregate("value", "value", "max")], _whole_table())


class Series(Result, Aggregates):
    """One column of a secret `Table`, or one secret value that an aggregate gave."""

    __module__ = "tercet"
    _table_type: ClassVar[type]  # `Table`, which is built on this class

    def __init__(
        self,
        core: _core.Table,
        session: _core.Session,
        name: str | None,
        keys: _core.Table | None = None,
        is_scalar: bool = False,
    ) -> None:
        super().__init__(core, session)
        self.name, self._keys, self._is_scalar = name, keys, is_scalar

    @property
    def dtype(self) -> str:
        """Its public type, as docs/tables.md writes it."""
        return str(self._field.type)

    __add__, __radd__ = _both("add")
    __sub__, __rsub__ = _both("subtract")
    __mul__, __rmul__ = _both("multiply")
    __truediv__, __rtruediv__ = _both("divide")
    __and__, __rand__ = _both("and")
    __or__, __ror__ = _both("or")
    __floordiv__, __mod__ = _operator("floor_divide"), _operator("remainder")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __xor__ = __ne__

    def __invert__(self) -> Series:
        return self._formula("not", self)

    def __neg__(self) -> Series:
        return self._formula("subtract", 0, self)

    def __pow__(self, exponent: int) -> Series:
        if type(exponent) is not int or not 1 <= exponent <= 16:
            raise TypeError("a secret column takes whole powers from 1 to 16")
        product: Series = functools.reduce(operator.mul, [self] * exponent)
        return product

    def abs(self) -> Series:
        return self._formula("abs", self)

    __abs__ = abs

    def round(self, decimals: int = 0) -> Series:
        return self._formula("round", self, decimals)

    def isna(self) -> Series:
        return self._formula("is_missing", self)

    def notna(self) -> Series:
        return ~self.isna()

    isnull, notnull = isna, notna

    def fillna(self, value: Any) -> Series:
        return self._formula("fill", self, value)

    def where(self, cond: Series, other: Any = None) -> Series:
        return self._formula("where", cond, self, other).rename(self.name)

    def mask(self, cond: Series, other: Any = None) -> Series:
        return self.where(~cond, other)

    def clip(self, lower: Any = None, upper: Any = None) -> Series:
        """Bounds also make a key cheaper, and set the noise of a sum."""
        result = self if lower is None else self._formula("maximum", self, lower)
        return result if upper is None else self._formula("minimum", result, upper)

    def between(self, left: Any, right: Any, inclusive: str = "both") -> Series:
        if inclusive not in ("both", "left", "right", "neither"):
            raise RefusedError('inclusive is "both", "left", "right" or "neither"')
        above = self >= left if inclusive in ("both", "left") else self > left
        below = self <= right if inclusive in ("both", "right") else self < right
        return self._formula("and", above, below)

    def astype(self, dtype: Any) -> Series:
        """To float, from bool to int, or to a `pd.CategoricalDtype` with its categories."""
        if getattr(dtype, "categories", None) is not None and self._kind >= Kind.text:
            return self._formula("category", self, *dtype.categories)
        kind = pandas().api.types.pandas_dtype(dtype).kind
        if kind == "f":
            return self._formula("real", self)
        if kind in "iu" and self._kind <= Kind.integer:
            return self._formula("add", self, 0)
        raise TypeError(f"a secret column of {self.dtype} cannot become {dtype}; see `round`")

    def isin(self, values: Any) -> Series:
        """A list, tuple or set of Python's values is written into the query. Others are shared."""
        is_listed = isinstance(values, list | tuple | set | frozenset | range)
        if is_listed and not any(isinstance(x, np.generic) for x in values):
            ordered = sorted(values, key=repr)  # so that a set gives the same query each time
            tests = [
                self.isna() if pandas().isna(x) else (self == x).fillna(False) for x in ordered
            ]
            found: Series = functools.reduce(operator.or_, tests or [self.isna() & False])
            return found
        if not isinstance(values, Series):
            column = pandas().Series(list(values) if is_listed else values)
            given = None if column.notna().any() else self.dtype.removesuffix(" not null")
            rows = [to_column("value", column, given)]
            values = self._like(_core.Table.share(self._session, rows, _NO_OPTIONS))
        return self._like(self._core.isin(values._core))

    @property
    def dt(self) -> DateParts:
        return DateParts(self)

    def rename(self, name: str | None) -> Series:
        return Series(self._core, self._session, name, self._keys, self._is_scalar)

    def to_frame(self, name: str | None = None) -> Any:
        named = self.rename(name or self.name)
        return self._table_type(named._joined(), self._session, self._key_names)

    def reset_index(self, drop: bool = False, name: str | None = None) -> Any:
        if drop:
            return Series(self._core, self._session, self.name)
        return self.to_frame(name).reset_index()

    def __getitem__(self, mask: Series) -> Series:
        if not isinstance(mask, Series):
            raise TypeError("a secret column is indexed by a secret column of bools, or `head`")
        return self._through(lambda table: table[mask])

    def dropna(self) -> Series:
        return self[self.notna()]

    def head(self, n: int = 5) -> Series:
        return self._through(lambda table: table.head(n))

    def drop_duplicates(self, *, keep: str | bool = "first") -> Series:
        return self._through(lambda table: table.drop_duplicates(self._label, keep=keep))

    def sort_values(self, **options: Any) -> Series:
        return self._through(lambda table: table.sort_values(self._label, **options))

    def value_counts(self, **options: Any) -> Series:
        """See `Table.value_counts`. Categories that do not occur get a count of 0."""
        table = self.reset_index(drop=True).to_frame()
        has_all = self._kind == Kind.category and options.get("dropna", True)
        counts: Series = table.value_counts(**{"observed": not has_all, **options})
        return counts

    def nunique(self) -> Series:
        distinct: Series = self.drop_duplicates().count()
        return distinct

    def any(self) -> Series:
        found: Series = self.sum() > 0
        return found

    def all(self) -> Series:
        return ~(~self).any()

    def agg(self, function: Any = None, **options: Any) -> Any:
        """One secret value, or for a list of functions a summary. See `GroupBy.agg`."""
        functions = function if isinstance(function, list | tuple) else [function]
        wanted = [aggregate(label_of(x), self._field.name, x) for x in functions]
        core = self._core.aggregate(wanted, _whole_table(**options))
        if functions is not function:
            return Series(core, self._session, None, is_scalar=True)
        labels = list(functions)
        return Summary(
            Result(core, self._session),
            lambda frame: frame.iloc[0].set_axis(labels).rename(self.name),
        )

    def describe(self) -> Summary:
        shape = self.agg(DESCRIPTION)._shape
        labels = [label_of(x) for x in DESCRIPTION]
        return Summary(self.agg(DESCRIPTION), lambda x: shape(x).set_axis(labels).astype(float))

    def to_tensor(self) -> Any:
        """See `Table.to_tensor`."""
        return self.to_frame().to_tensor()[:, 0]

    def __repr__(self) -> str:
        room = "one value" if self._is_scalar else f"room for {self.capacity:,} rows"
        return f"<Series {self._label!r}: {self.dtype}, {room}>"

    @property
    def _field(self) -> _core.Field:
        return self._core.schema().fields[0]

    @property
    def _kind(self) -> Kind:
        return Kind(self._field.type.kind)

    @property
    def _key_names(self) -> list[str]:
        return [field.name for field in self._keys.schema().fields] if self._keys else []

    @property
    def _label(self) -> str:
        """Its name beside its keys."""
        return "value" if self.name is None or self.name in self._key_names else self.name

    def _like(self, core: _core.Table) -> Series:
        return Series(core, self._session, self.name, self._keys, self._is_scalar)

    def _formula(self, function: str, *values: Any) -> Series:
        core = _core.Table.formula(function, [operand(x, self._session) for x in values])
        columns = [x for x in values if isinstance(x, Series) and not x._is_scalar] or [self]
        is_named = len({x.name for x in columns}) == 1
        return columns[0]._like(core).rename(columns[0].name if is_named else None)

    def _through(self, step: Callable[[Any], Any]) -> Series:
        result: Series = step(self.to_frame())[self._label].rename(self.name)
        return result

    def _joined(self) -> _core.Table:
        core, name = self._core, self._field.name
        core = core if name == self._label else core.select([name], [self._label])
        if self._keys is None:
            return core
        for key in self._key_names:
            core = core.assign(key, self._keys.select([key], []))
        return core.select([*self._key_names, self._label], [])

    def _shaped(self, frame: Any) -> Any:
        if self._is_scalar:
            return frame.iloc[0, 0]
        frame = frame.set_index(self._key_names) if self._keys else frame
        return frame[self._label].rename(self.name)


class DateParts:
    """What `Series.dt` gives."""

    def __init__(self, column: Series) -> None:
        self._column = column

    @property
    def year(self) -> Series:
        return self._column._formula("year", self._column)

    @property
    def month(self) -> Series:
        return self._column._formula("month", self._column)

    @property
    def days(self) -> Series:
        """Of a difference of dates."""
        return self._column._formula("days", self._column)

    def normalize(self) -> Series:
        """The date of a time."""
        return self.days


def cut(x: Series, bins: Sequence[float], right: bool = True, labels: Any = None) -> Series:
    """As `pd.cut` with rising edges, which are public. The result is a category."""
    edges = [np.asarray(edge).item() for edge in bins]
    if len(edges) < 2 or any(low >= high for low, high in zip(edges, edges[1:], strict=False)):
        raise RefusedError("cut takes two or more edges, which must rise")
    names = labels or map(
        str, pandas().IntervalIndex.from_breaks(edges, "right" if right else "left")
    )
    names = list(names)
    if len(names) != len(edges) - 1:
        raise RefusedError("cut takes one label fewer than edges")
    passed = [x > edge if right else x >= edge for edge in edges if np.isfinite(edge)]
    place = functools.reduce(operator.add, passed, x.notna() - 1 - int(np.isfinite(edges[0])))
    return x._formula("category", place.where(x.notna()), *names).rename(x.name)
