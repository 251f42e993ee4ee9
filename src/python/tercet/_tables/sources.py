"""Where secret tables come from: a client's own rows, and what workers publish."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tercet import _core
from tercet._errors import RefusedError
from tercet._tables.conversion import pandas, to_column
from tercet._tables.table import Table


@dataclass(frozen=True, eq=False)
class PublishedTable:
    """A table that a worker publishes, and what its owner demands of answers."""

    worker: str
    name: str
    version: str
    description: str
    tags: list[str]
    epsilon: float
    """The whole privacy budget, or 0 if answers need no noise."""
    epsilon_left: float
    smallest_group: int
    table: Table


def search_tables(session: _core.Session, words: list[str]) -> list[PublishedTable]:
    names = list(PublishedTable.__dataclass_fields__)[:-1]
    found = []
    for listing in _core.Table.search(session, words):
        facts: Any = {name: getattr(listing, name) for name in names}
        table = Table(_core.Table.published(session, listing.worker, listing.name), session)
        found.append(PublishedTable(**facts, table=table))
    return found


def clear_columns(rows: Any, types: Mapping[str, str]) -> list[_core.ClearColumn]:
    if isinstance(rows, str | os.PathLike):
        if not types:
            raise RefusedError("a file needs `types`, which names the columns to read from it")
        os.environ.setdefault("TERCET_PYTHON", sys.executable)  # which reads Parquet and .xlsx
        fields = [_core.Field(name, _core.ColumnType.parse(text)) for name, text in types.items()]
        return _core.read_table(os.fspath(rows), fields)
    pd = pandas()
    frame = (
        rows.to_pandas(types_mapper=pd.ArrowDtype)
        if hasattr(rows, "column_names")
        else pd.DataFrame(rows)
    )
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    if unknown := [name for name in types if name not in frame]:
        raise RefusedError(f"`types` names {unknown[0]!r}, and the table has no such column")
    return [to_column(name, column, types.get(name)) for name, column in frame.items()]
