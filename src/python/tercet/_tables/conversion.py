"""Between pandas' columns and the engine's. pandas is imported only when it is needed."""

from __future__ import annotations

import datetime
import decimal
import enum
import json
from typing import Any

import numpy as np

from tercet import _core
from tercet._clear import Array, from_texts, to_texts
from tercet._errors import RefusedError

Kind = enum.IntEnum(
    "Kind", "bool integer decimal real date time days duration text category", start=0
)

_SHORTEST_TEXT = 14
_DIGITS = 18
_UNITS = {Kind.date: "M8[D]", Kind.time: "M8[us]", Kind.days: "m8[D]", Kind.duration: "m8[us]"}


def pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise ImportError("tables need pandas; install Tercet with its extra `tables`") from None
    return pandas


def category_type(names: Any) -> str:
    if not all(isinstance(name, str) for name in names):
        raise RefusedError("categories must be texts; rename them, or make the column a number")
    return f"category({json.dumps(list(names))[1:-1]})"


def _type_of_objects(values: Any) -> str:
    kind = pandas().api.types.infer_dtype(values)
    if kind in ("string", "empty"):
        length, longest = _SHORTEST_TEXT, max((len(x.encode()) for x in values), default=0)
        while length < longest:
            length *= 2
        return f"text({min(length, 4096)})"
    if kind == "decimal":
        return f"decimal({_DIGITS}, {max(0, *(-x.as_tuple().exponent for x in values))})"
    names = {"boolean": "bool", "integer": "int64", "floating": "real", "datetime": "time"}
    names |= {"mixed-integer-float": "real", "date": "date", "timedelta": "duration"}
    if kind not in names:
        raise RefusedError(f"its values are {kind}; convert them to one type that a table has")
    return names[kind]


def _type_of(column: Any) -> str:
    """From its dtype, and only for texts and objects also from its values."""
    dtype = column.dtype
    if isinstance(dtype, pandas().CategoricalDtype):
        return category_type(dtype.categories)
    arrow = getattr(dtype, "pyarrow_dtype", None)
    if hasattr(arrow, "scale"):
        return f"decimal({min(arrow.precision, _DIGITS)}, {arrow.scale})"  # type: ignore[union-attr]
    if str(arrow).startswith("date"):
        return "date"
    if dtype.kind in "iu":
        name = np.dtype(getattr(dtype, "numpy_dtype", dtype)).name
        return "int64" if name == "uint64" else name
    known = {"b": "bool", "f": "real", "M": "time", "m": "duration"}
    return known.get(dtype.kind) or _type_of_objects(column.dropna().astype(object))


def type_text(column: Any, given: str | None = None) -> str:
    """Unless `given` says so, the dtype says whether values may be missing, and how."""
    text = given or _type_of(column)
    if text.lower().rstrip().endswith(("not null", "with na")):
        return text
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        return text + " not null"
    return text + " with NA" * (getattr(column.dtype, "na_value", None) is pandas().NA)


def _units(values: Any, scale: int) -> Array:
    """Of a decimal or an integer. What a double's rounding has added is dropped."""
    if values.dtype.kind == "f":
        scaled = values.to_numpy(np.float64) * 10.0**scale
        nearest = np.round(scaled)
        size = np.finfo(getattr(values.dtype, "numpy_dtype", values.dtype)).eps * abs(scaled)
        if np.all((abs(scaled - nearest) <= np.minimum(8 * size, 0.25)) & (abs(scaled) < 2**53)):
            return np.asarray(nearest, np.int64)
    elif values.dtype.kind in "bi" and scale == 0:
        return np.asarray(values.to_numpy(np.int64))
    else:
        exact = [decimal.Decimal(x).scaleb(scale) for x in values.astype(object)]
        if all(x.is_finite() and x == int(x) and abs(x) < 2**63 for x in exact):
            return np.array([int(x) for x in exact], np.int64)
    raise RefusedError("a value has more digits than its type; round it, or give another type")


def _ticks(values: Any, kind: Kind) -> Array:
    pd = pandas()
    if values.dtype.kind not in "Mm" and pd.api.types.infer_dtype(values) == "string":
        raise RefusedError("it holds texts; convert them with pd.to_datetime or pd.to_timedelta")
    if values.dtype.kind in "biuf" and len(values):
        raise RefusedError("it holds numbers; convert them with pd.to_datetime or pd.to_timedelta")
    if kind in (Kind.date, Kind.time):
        exact = pd.DatetimeIndex(pd.to_datetime(values, utc=True)).tz_localize(None).to_numpy()
    else:
        exact = pd.TimedeltaIndex(pd.to_timedelta(values)).to_numpy()
    ticks = exact.astype(_UNITS[kind])
    if np.any(ticks != exact):
        unit = "day" if kind in (Kind.date, Kind.days) else "microsecond"
        raise RefusedError(f"a value has parts of a {unit}; round it with `dt.floor`")
    return np.asarray(ticks.astype(np.int64))


def _numbers(values: Any, kind: Kind, type: _core.ColumnType) -> Array:
    if kind in _UNITS:
        return _ticks(values, kind)
    if kind == Kind.category:
        codes: Array = pandas().Index(type.categories, object).get_indexer(values.astype(object))
        if np.any(codes < 0):
            raise RefusedError("a value is not among its categories; add it to them")
        return codes
    if values.dtype.kind not in "biuf" and pandas().api.types.infer_dtype(values) == "string":
        raise RefusedError("it holds texts; convert them with pd.to_numeric")
    if kind == Kind.real:
        return np.asarray(values.to_numpy(np.float64))
    return _units(values.infer_objects(), type.scale)


def to_column(name: Any, column: Any, given: str | None = None) -> _core.ClearColumn:
    if not isinstance(name, str):
        raise RefusedError(f"a column's name must be a text, and {name!r} is none; rename it")
    try:
        type = _core.ColumnType.parse(type_text(column, given))
        kind, present = Kind(type.kind), np.array(column.notna(), bool)
        if kind == Kind.text:
            texts = column.astype(object).where(present, "")
            if not all(isinstance(x, str) for x in texts):
                raise RefusedError("not all its values are texts; convert them with `astype(str)`")
            values = from_texts(texts)
        else:
            values = np.zeros(len(column), np.float64 if kind == Kind.real else np.int64)
            if present.any():
                values[present] = _numbers(column[present], kind, type)
    except RefusedError as error:
        raise RefusedError(f"the column {name!r}: {error}") from None
    return _core.ClearColumn(_core.Field(name, type), values, present)


def literal(value: Any) -> _core.ClearColumn:
    """One value, which is written into the query."""
    pd = pandas()
    if not pd.api.types.is_scalar(value):
        raise TypeError(
            f"a secret column goes with another or with one value, not with a "
            f"{type(value).__name__}; put that into the table before you share it"
        )
    given = "real" if pd.isna(value) else None
    if isinstance(value, datetime.timedelta) and not value % datetime.timedelta(1):
        given = "days"
    elif isinstance(value, str):
        given = f"text({max(len(value.encode()), 1)})"
    return to_column("value", pd.Series([np.nan if given == "real" else value]), given)


def to_series(column: _core.ClearColumn) -> Any:
    pd, type, values, present = pandas(), column.field.type, column.values, column.is_present
    kind, dtype = Kind(type.kind), None
    if kind == Kind.category:
        return pd.Series(pd.Categorical.from_codes(np.where(present, values, -1), type.categories))
    if kind == Kind.text:
        values, dtype = to_texts(values), "string" if type.is_masked else str
    elif kind in _UNITS:
        values = values.astype(_UNITS[kind])
    elif kind == Kind.real or type.was_real:
        values, dtype = values / 10.0**type.scale, "Float64" if type.is_masked else None
    elif kind == Kind.decimal:
        values = np.array([decimal.Decimal(x).scaleb(-type.scale) for x in values.tolist()], object)
    elif kind == Kind.bool:
        values, dtype = values != 0, "boolean" if type.is_masked else None
    elif type.is_masked or (not present.all() and np.any(abs(values) > 2**53)):
        dtype = "Int64"
    return pd.Series(values, dtype=dtype).where(present)


def to_frame(columns: list[_core.ClearColumn]) -> Any:
    return pandas().DataFrame({column.field.name: to_series(column) for column in columns})
