"""This party's rank, and the number of parties."""

from __future__ import annotations

from typing import Any

from tercet.crypten._errors import lacking
from tercet.crypten._world import is_initialized, world

__all__ = ["get", "is_initialized"]

_lacks = lacking(
    "the communicator",
    {"get_ttp_rank": "the provider runs no program, and has no rank"},
    "to give other parties a value, use cryptensor(value, src=rank).get_plain_text(dst)",
)


class Communicator:
    def get_rank(self) -> int:
        return world().rank

    def get_world_size(self) -> int:
        return world().size

    rank, world_size = property(get_rank), property(get_world_size)

    def barrier(self) -> None:
        world().gather(None)

    def set_name(self, name: str) -> None:
        world().name = name

    def get_name(self) -> str:
        return world().name or f"rank{world().rank}"

    def reset_communication_stats(self) -> None:
        world().counted_from = world().session.statistics()

    def get_communication_stats(self) -> dict[str, float]:
        used = world().session.statistics() - world().counted_from
        phases = used.input, used.compute, used.output
        return {
            "rounds": sum(phase.rounds for phase in phases),
            "bytes": sum(phase.total_bytes for phase in phases),
            "time": sum(phase.seconds for phase in phases),
        }

    def print_communication_stats(self) -> None:
        print(world().session.statistics() - world().counted_from)

    def __getattr__(self, name: str) -> Any:
        _lacks(name)


def get() -> Communicator:
    world()
    return Communicator()
