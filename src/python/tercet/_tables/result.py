"""What all secret tables, columns and summaries can do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from tercet import _core
from tercet._array import Revealable
from tercet._plan import Plan
from tercet._tables.conversion import to_frame


class Result(Revealable):
    """A query's result on shares. Only `reveal` gives values."""

    __array_ufunc__ = None  # so that NumPy's scalars leave operators to these classes
    __pandas_priority__ = 5000

    def __init__(self, core: _core.Table, session: _core.Session) -> None:
        self._core, self._session = core, session

    def _joined(self) -> _core.Table:
        """With all that `reveal` needs."""
        return self._core

    def _shaped(self, frame: Any) -> Any:
        return frame

    @property
    def capacity(self) -> int:
        """How many rows there is room for. Their number is secret."""
        return self._core.schema().capacity

    def reveal(self) -> Any:
        """Computes it, and opens it to this client as pandas would have it.

        Published tables need their owners' approval of `propose`, unless this client is a reader.
        """
        return self._shaped(to_frame(self._joined().reveal()))

    def get(self) -> Any:
        """Another name for `reveal`."""
        return self.reveal()

    def propose(self) -> Plan:
        """The query, tied to the workers' data and this client. Owners approve its `sha256`."""
        return Plan(self._joined().propose())

    def plan(self) -> Plan:
        """The query alone, for `Plan.cost`."""
        return Plan(self._joined().plan(self._session.holders()[0]))

    def explain(self) -> str:
        """Its steps, as `tercet inspect` shows them."""
        return self._joined().describe()

    def _stay_secret(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "a secret table has no values here, and the number of its rows is secret too; `reveal` "
            "it or its `count()`, and write & | ~ in place of `and`, `or` and `not`"
        )

    __len__ = __bool__ = __array__ = __float__ = __int__ = __reduce_ex__ = _stay_secret

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: Any) -> Any:
        return self.__copy__()


class Summary(Result):
    """Aggregates that take their shape when they are revealed."""

    def __init__(self, source: Result, shape: Callable[[Any], Any]) -> None:
        super().__init__(source._joined(), source._session)
        self._shape = shape

    def _shaped(self, frame: Any) -> Any:
        return self._shape(frame)

    def __repr__(self) -> str:
        return "<Summary of a secret table>"
