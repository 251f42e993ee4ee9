"""Several parties, and the kinds of shares."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

from tercet._errors import RefusedError
from tercet.crypten import _world
from tercet.crypten._errors import lacking
from tercet.crypten._launch import run_parties
from tercet.crypten._tensor import MPCTensor, Ptype

__all__ = ["MPCTensor", "arithmetic", "binary", "ptype", "run_multiprocess", "ttp_required"]

ptype, arithmetic, binary = Ptype, Ptype.arithmetic, Ptype.binary


def run_multiprocess(world_size: int, maxsize: int | None = None) -> Callable[..., Any]:
    """Has a function run at `world_size` parties, and return the list of their results.

    They are new processes of this machine, which get copies of what the function uses. If this
    process is itself a role of a session file, the function runs here, and the other parties'
    results are None.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., list[Any]]:
        @functools.wraps(function)
        def run(*args: Any, **options: Any) -> list[Any]:
            task = functools.partial(function, *args, **options)
            if world_size > 1 and not os.environ.get("TERCET_SESSION"):
                return run_parties([task] * world_size)
            _world.start()
            world = _world.world()
            if world.size != world_size:
                raise RefusedError(
                    f"the function is for {world_size} parties, and the session file has "
                    f"{world.size} holders; change one of them"
                )
            result = task()
            return [result if rank == world.rank else None for rank in range(world_size)]

        return run

    return decorate


def ttp_required() -> bool:
    """The provider is always a role of its own."""
    return True


__getattr__ = lacking(
    "crypten.mpc",
    {"provider get_default_provider set_default_provider": "the provider is a role of its own"},
    "use crypten.cryptensor, and the methods of what it gives",
)
