from typing import Any

from tercet import _display

_HEADER = "Protocol", "Rounds", "MB sent", "Seconds", "MB of memory", "Trust"


class CostReport(dict[str, Any]):
    """By protocol, what `Plan.cost` has forecast. It prints and displays as a table."""

    __module__ = "tercet"

    def _rows(self) -> list[tuple[str, ...]]:
        return [
            (
                name,
                f"{cost['rounds']:,}",
                f"{cost['bytes'] / 1e6:,.3f}",
                f"{cost['estimated_seconds']['total']:,.3f}",
                f"{cost['estimated_peak_memory_bytes'] / 1e6:,.0f}",
                cost["trust"],
            )
            for name, cost in self.items()
        ]

    def __str__(self) -> str:
        rows = [_HEADER, *self._rows()]
        return "\n".join(f"{x[0]:<11}" + "".join(f"{y:>14}" for y in x[1:-1]) for x in rows)

    def _repr_html_(self) -> str:
        return _display.table("Forecast of one run", _HEADER, self._rows())
