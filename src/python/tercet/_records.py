"""Plain descriptions: of settings, costs and data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tercet import _core
from tercet._array import SecretArray
from tercet._clear import Array, Dims
from tercet._errors import RefusedError


@dataclass(frozen=True)
class Settings:
    """What all roles must agree on. docs/numerics.md and docs/protocols.md explain each."""

    protocol: str = "beaver"
    holders: int = 0
    """0 means the fewest that the protocol takes."""
    ring_bits: int = 64
    frac_bits: int = 16
    rounding: Literal["stochastic", "exact"] = "stochastic"
    modulus: int | str | None = None
    guard: bool = False
    max_abs: float = 0

    def __post_init__(self) -> None:
        if self.rounding not in ("stochastic", "exact"):
            raise RefusedError(f'rounding is "stochastic" or "exact", not {self.rounding!r}')

    def _to_core(self) -> _core.Settings:
        is_exact, modulus = self.rounding == "exact", str(self.modulus or "")
        sizes = self.holders, self.ring_bits, self.frac_bits
        return _core.Settings(self.protocol, *sizes, is_exact, modulus, self.guard, self.max_abs)

    @classmethod
    def _of(cls, settings: _core.Settings) -> Settings:
        protocol, holders, ring, frac, is_exact, modulus, guard, max_abs = settings.fields
        rounding: Any = "exact" if is_exact else "stochastic"
        number = int(modulus) if modulus else None
        return cls(protocol, holders, ring, frac, rounding, number, guard, max_abs)

    def _options(self) -> list[str]:
        """For the command, less the protocol."""
        ring = f"--modulus={self.modulus}" if self.modulus else f"--ring={self.ring_bits}"
        options = [ring, f"--frac-bits={self.frac_bits}", f"--rounding={self.rounding}"]
        options += [f"--parties={self.holders}"] if self.holders else []
        options += [f"--max-abs={self.max_abs}"] if self.max_abs else []
        return options + (["--guard"] if self.guard else [])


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

    @classmethod
    def _of(cls, statistics: _core.Statistics) -> Statistics:
        return cls(*(PhaseCost(*phase) for phase in statistics.phases))

    def __sub__(self, earlier: Statistics) -> Statistics:
        return Statistics(*(getattr(self, name) - phase for name, phase in vars(earlier).items()))

    def __str__(self) -> str:
        return "\n".join(
            f"{name:<8}{cost.seconds:8.3f} s {cost.rounds:7,} rounds {cost.total_bytes:15,} bytes"
            for name, cost in vars(self).items()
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

    def __init__(self, outputs: dict[str, Array], version: int) -> None:
        super().__init__(outputs)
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
