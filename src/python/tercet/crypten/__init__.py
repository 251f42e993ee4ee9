"""CrypTen's interface on Tercet: `import tercet.crypten as crypten`.

docs/migrating.md says how to run a script at several organisations, and lists what differs.
"""

from __future__ import annotations

import builtins
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tercet.crypten import _world, common, communicator, config, mpc, nn, optim
from tercet.crypten._errors import Unsupported, lacking
from tercet.crypten._files import load, load_from_party, save, save_from_party
from tercet.crypten._methods import chosen
from tercet.crypten._random import bernoulli, rand, randn
from tercet.crypten._tensor import MPCTensor, require_cpu, through_torch
from tercet.crypten._world import is_initialized

__all__ = [
    "CrypTensor",
    "bernoulli",
    "cat",
    "common",
    "communicator",
    "config",
    "cryptensor",
    "enable_grad",
    "init",
    "is_encrypted_tensor",
    "is_initialized",
    "load",
    "load_from_party",
    "log",
    "mpc",
    "nn",
    "no_grad",
    "optim",
    "print",
    "print_communication_stats",
    "rand",
    "randn",
    "reset_communication_stats",
    "save",
    "save_from_party",
    "set_grad_enabled",
    "stack",
    "uninit",
    "where",
]

CrypTensor = MPCTensor
no_grad, enable_grad, set_grad_enabled = torch.no_grad, torch.enable_grad, torch.set_grad_enabled


def init(config_file: Any = None, party_name: str | None = None, device: Any = None) -> None:
    """Starts a session in this process or, if TERCET_SESSION and TERCET_ROLE are set, takes that
    role of that session file. At the provider it serves the holders, and then ends the program."""
    if config_file is not None:
        raise Unsupported("init reads no config_file; set the fields of crypten.config.cfg instead")
    require_cpu(device)
    _world.start()
    _world.world().name = party_name or _world.world().name


def uninit() -> None:
    _world.stop()


def cryptensor(*args: Any, cryptensor_type: str | None = None, **options: Any) -> MPCTensor:
    """Encrypts the value that the party `src` has. The other parties' values are not read."""
    if cryptensor_type not in (None, "mpc"):
        raise Unsupported('the only cryptensor_type is "mpc"')
    return MPCTensor(*args, **options)


def is_encrypted_tensor(value: Any) -> bool:
    return isinstance(value, MPCTensor)


def cat(tensors: Sequence[Any], dim: int = 0) -> Any:
    return torch.cat(list(tensors), dim)


def stack(tensors: Sequence[Any], dim: int = 0) -> Any:
    return torch.stack(list(tensors), dim)


def where(condition: Any, input: Any, other: Any) -> Any:
    if not any(map(is_encrypted_tensor, (condition, input, other))):
        return torch.where(condition.bool(), input, other)
    return through_torch(chosen, condition, input, other)


def _at_ranks(write: Callable[[], None], in_order: bool, dst: int | Sequence[int]) -> None:
    world = _world.world()
    for rank in range(world.size) if in_order else [dst] if isinstance(dst, int) else dst:
        if rank == world.rank:
            write()
        if in_order:
            world.gather(None)


def print(*args: Any, in_order: bool = False, dst: Any = 0, **options: Any) -> None:
    """Prints at the ranks `dst`, or `in_order` at all of them."""
    options.setdefault("flush", True)
    _at_ranks(lambda: builtins.print(*args, **options), in_order, dst)


def log(*args: Any, in_order: bool = False, dst: Any = 0, **options: Any) -> None:
    """The same for `logging.log`."""
    _at_ranks(lambda: logging.log(*args, **options), in_order, dst)


def print_communication_stats() -> None:
    communicator.get().print_communication_stats()


def reset_communication_stats() -> None:
    communicator.get().reset_communication_stats()


__getattr__ = lacking(
    "tercet.crypten",
    {
        "manual_seed": "masks are never seeded, so use torch.manual_seed for your own data",
        "trace trace_once fill_cache": "to deal ahead, use tercet.plan and `tercet preprocess`",
        "init_thread": "use mpc.run_multiprocess",
        "models": "use torchvision's models with nn.from_pytorch",
        "debug": "use tercet.check",
    },
    "docs/migrating.md says what takes its place",
)
