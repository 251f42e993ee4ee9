"""Plain descriptions: of settings, costs and data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal

import numpy as np

from tercet import _core
from tercet._array import SecretArray
from tercet._clear import Array, Dims, to_texts
from tercet._errors import RefusedError

_RANGES: Final = ("automatic", "network", "wide")


@dataclass(frozen=True)
class Settings:
    """What all roles must agree on. docs/numerics.md and docs/protocols.md explain each."""

    protocol: str = "beaver"
    holders: int = 0
    """0 means the fewest that the protocol takes."""
    ring_bits: int | None = None
    """None, here and in `frac_bits`, means the range's own."""
    frac_bits: int | None = None
    rounding: Literal["stochastic", "exact"] = "stochastic"
    modulus: int | str | None = None
    guard: bool = True
    max_abs: float = 0
    range: Literal["automatic", "network", "wide"] | None = None
    """None means "automatic" where one user owns everything, and otherwise "wide"."""

    def __post_init__(self) -> None:
        if self.rounding not in ("stochastic", "exact"):
            raise RefusedError(f'rounding is "stochastic" or "exact", not {self.rounding!r}')
        if self.range not in (None, *_RANGES):
            raise RefusedError(f'range is "wide", "network" or "automatic", not {self.range!r}')
        if self.ring_bits == 0 or (self.frac_bits or 0) < 0:
            raise RefusedError("ring_bits must be positive, and frac_bits must not be negative")

    def _to_core(self) -> _core.Settings:
        is_exact, modulus = self.rounding == "exact", str(self.modulus or "")
        sizes = self.holders, self.ring_bits or 0, -1 if self.frac_bits is None else self.frac_bits
        checks = self.guard, self.max_abs, _RANGES.index(self.range or "automatic")
        return _core.Settings(self.protocol, *sizes, is_exact, modulus, *checks)

    @classmethod
    def _of(cls, settings: _core.Settings) -> Settings:
        protocol, holders, ring, frac, is_exact, modulus, guard, max_abs, place = settings.fields
        rounding: Any = "exact" if is_exact else "stochastic"
        number = int(modulus) if modulus else None
        return cls(protocol, holders, ring, frac, rounding, number, guard, max_abs, _RANGES[place])

    def _options(self) -> list[str]:
        """For the command, less the protocol."""
        given = {
            "modulus": self.modulus or None,
            "ring": None if self.modulus else self.ring_bits,
            "frac-bits": self.frac_bits,
            "rounding": self.rounding,
            "parties": self.holders or None,
            "max-abs": self.max_abs or None,
            "range": self.range,
        }
        options = [f"--{name}={value}" for name, value in given.items() if value is not None]
        return options + ([] if self.guard else ["--no-guard"])


@dataclass(frozen=True)
class PhaseCost:
    seconds: float
    rounds: int
    bytes_sent: dict[str, int]
    """By the role that sent them, framing included."""

    @property
    def total_bytes(self) -> int:
        return sum(self.bytes_sent.values())

    def __sub__(self, earlier: PhaseCost) -> PhaseCost:
        sent = {role: n - earlier.bytes_sent.get(role, 0) for role, n in self.bytes_sent.items()}
        return PhaseCost(self.seconds - earlier.seconds, self.rounds - earlier.rounds, sent)


@dataclass(frozen=True)
class Statistics:
    """What the channels counted. Subtract an earlier one for the cost of what lies between."""

    input: PhaseCost
    compute: PhaseCost
    output: PhaseCost
    reruns: int = 0
    """How often a computation left its range, and ran again in a wider one."""

    @classmethod
    def _of(cls, statistics: _core.Statistics) -> Statistics:
        shared, computed, opened = (PhaseCost(*phase) for phase in statistics.phases)
        return cls(shared, computed, opened, statistics.reruns)

    def __sub__(self, earlier: Statistics) -> Statistics:
        return Statistics(*(getattr(self, name) - phase for name, phase in vars(earlier).items()))

    def __str__(self) -> str:
        return "\n".join(
            f"{name:<8}{cost.seconds:8.3f} s {cost.rounds:7,} rounds {cost.total_bytes:15,} bytes"
            for name, cost in vars(self).items()
            if isinstance(cost, PhaseCost)
        )


@dataclass(frozen=True)
class Port:
    """An input or output of a plan or a model."""

    name: str
    dtype: np.dtype[Any]
    shape: Dims
    roles: tuple[str, ...] = ()
    """In a plan: its owner, or its recipients."""

    @classmethod
    def _of(cls, port: _core.Port | _core.Input | _core.Output, *roles: str) -> Port:
        return cls(port.name, np.dtype(port.dtype), port.dims, roles)


class Answer(dict[str, Array]):
    """The outputs of a query, and the `version` of the served model that gave them."""

    def __init__(self, outputs: dict[str, Array], version: int, texts: Sequence[str] = ()) -> None:
        super().__init__({k: to_texts(x) if k in texts else x for k, x in outputs.items()})
        self.version = version


@dataclass(frozen=True, eq=False)
class Dataset:
    """Data that a worker publishes. The values stay there."""

    worker: str
    name: str
    version: str
    description: str
    tags: list[str]
    array: SecretArray
    columns: list[str]
    """Of a table, if its owner has listed them or this client may read the data."""
