"""Runs a CrypTen-style function with virtual workers as its parties."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tercet import crypten
from tercet._errors import RefusedError
from tercet._values import get
from tercet.crypten._launch import run_parties
from tercet.syft._plans import FunctionPlan
from tercet.syft._workers import VirtualWorker, session_of

# At a party: the tags and the values of its own worker's tensors.
_own: list[tuple[set[str], Any]] = []


def load(tag: str, src: int) -> Any:
    """Inside `run_multiworkers`: encrypts the tensor with that tag at the worker of rank `src`."""
    found = [value for tags, value in _own if tag in tags]
    if crypten.communicator.get().get_rank() == src and len(found) != 1:
        raise RefusedError(f"the worker of rank {src} has {len(found)} tensors with the tag {tag}")
    return crypten.cryptensor(found[0] if found else None, src=src)


class _Crypten:
    """The package, with a `load` that takes a tag."""

    load = staticmethod(load)

    def __getattr__(self, name: str) -> Any:
        return getattr(crypten, name)


def _run_as_party(function: Any, tensors: Any, model: Any, args: Any, options: Any) -> Any:
    _own.extend(tensors)
    given: dict[str, Any] = {"crypten": _Crypten()}
    given |= {} if model is None else {"model": crypten.nn.from_pytorch(model)}
    parameters = inspect.signature(function).parameters
    return function(*args, **{k: x for k, x in given.items() if k in parameters} | options)


def run_multiworkers(
    workers: Sequence[VirtualWorker],
    master_addr: str = "127.0.0.1",
    master_port: int | None = None,
    model: Any = None,
    dummy_input: Any = None,
) -> Callable[[Any], Callable[..., dict[int, Any]]]:
    """Has a function or plan run at each worker, and return their results by rank.

    Each party is a process that gets only its own worker's tagged tensors. A parameter `crypten`
    gets the package, and one called `model` gets `model`, converted and not yet encrypted.
    """
    if master_addr not in ("127.0.0.1", "localhost"):
        raise RefusedError(
            "virtual workers live on this machine; for others, run a tercet.crypten script at each "
            "with TERCET_SESSION and TERCET_ROLE"
        )
    if len(set(workers)) < max(len(workers), 2):
        raise RefusedError("run_multiworkers takes two or more different workers")

    def decorate(program: Any) -> Callable[..., dict[int, Any]]:
        function = program.function if isinstance(program, FunctionPlan) else program

        def task_of(worker: VirtualWorker, args: Any, options: Any) -> Callable[[], Any]:
            session_of(worker)  # or refuse it
            tensors = [(x.tags, get(x)) for x in worker.search() if torch.is_tensor(x)]
            return functools.partial(_run_as_party, function, tensors, model, args, options)

        def run(*args: Any, **options: Any) -> dict[int, Any]:
            return dict(enumerate(run_parties([task_of(x, args, options) for x in workers])))

        return run

    return decorate
