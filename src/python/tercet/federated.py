"""Federated learning: clients train on their own data, and workers average their changes on shares.

A model is a PyTorch module, a Keras model, or a mapping from names to arrays of any framework.
docs/federated.md has the rules, and what each side is trusted with.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tercet import _core
from tercet._clear import Array, is_keras_model, is_torch_module, to_arrays, to_names, to_numpy
from tercet._errors import RefusedError
from tercet._session import Session

__all__ = ["Federation", "Round", "apply_difference", "arrays_of", "assign", "difference"]


def _variables_of(model: Any) -> Mapping[str, Any]:
    if is_torch_module(model):
        return dict(itertools.chain(model.named_parameters(), model.named_buffers()))
    if is_keras_model(model):  # whose layers' names differ from one instance to the next
        return {f"{i}.{weight.name}": weight for i, weight in enumerate(model.weights)}
    if not isinstance(model, Mapping):
        raise TypeError(f"a model is a module or a mapping of arrays, not a {type(model).__name__}")
    return model


def _arrays_in(model: Any) -> dict[str, Array]:
    return to_arrays(_variables_of(model))


def arrays_of(model: Any) -> dict[str, Array]:
    """A copy of its parameters and buffers. bfloat16 becomes float32."""
    return {name: array.copy() for name, array in _arrays_in(model).items()}


def assign(model: Any, arrays: Mapping[str, Any]) -> None:
    """Sets all of a module's parameters and buffers, or none if one does not fit."""
    variables = _variables_of(model)
    for name in sorted({*variables, *arrays}):
        shapes = [tuple(x[name].shape) if name in x else "missing" for x in (variables, arrays)]
        if shapes[0] != shapes[1]:
            raise RefusedError(f"{name} is {shapes[0]} in the model, and {shapes[1]} in the arrays")
    if is_keras_model(model):
        model.set_weights([to_numpy(arrays[name]) for name in variables])
    elif is_torch_module(model):
        import torch

        for name, variable in variables.items():
            variable.detach().copy_(torch.tensor(to_numpy(arrays[name])))
    else:
        raise TypeError("assign takes a PyTorch module or a Keras model")


def difference(trained: Any, start: Any) -> dict[str, Array]:
    """`trained` less `start` in float64, for each floating array. It leaves out the others."""
    return _core.difference(_arrays_in(trained), _arrays_in(start))


def apply_difference(start: Any, change: Mapping[str, Any]) -> dict[str, Array]:
    """`start` plus `change`, in the types of `start`."""
    return _core.apply_difference(_arrays_in(start), to_arrays(change))


@dataclass(frozen=True, eq=False)
class Round:
    number: int
    id: str
    coordinator: str
    clients: list[str]
    minimum: int
    largest_change: float
    most_samples: int
    largest_norm: float
    noise_multiplier: float
    reported: list[str]
    is_open: bool
    model: dict[str, Array] = field(repr=False)
    """Exactly as the coordinator gave it. Only `Federation.fetch` fills it in."""

    @classmethod
    def _of(cls, core: _core.Round) -> Round:
        return cls(*(getattr(core, name) for name in cls.__dataclass_fields__))


class Federation:
    """The rounds that a session's workers keep under one name, across sessions and restarts.

    The client that opens the first is their coordinator. `Session.erase` abandons them.
    """

    def __init__(self, session: Session, name: str) -> None:
        self._core = _core.Federation(session._core, name)

    def open(
        self,
        model: Any,
        clients: Sequence[str],
        minimum: int,
        largest_change: float = 256,
        most_samples: int = 0,
        largest_norm: float = 0,
        noise_multiplier: float = 0,
    ) -> Round:
        """Starts a round, once the one before is closed. `minimum` of `clients` must report.

        The workers refuse a report with a larger change, or with more samples, than these limits.

        With the last two, the average is differentially private. Each client scales its change down
        to an L2 norm of `largest_norm`, all reports weigh the same, and each holder adds Gaussian
        noise of `noise_multiplier` times that norm to their sum.
        """
        arrays, names = _arrays_in(model), to_names(clients)
        limits = largest_change, most_samples, largest_norm, noise_multiplier
        return Round._of(self._core.open(arrays, names, minimum, *limits))

    def close(self) -> dict[str, Array]:
        """Fixes who has reported, for good, and gives the mean of their changes, weighted by their
        samples. A round has one average: asking again gives the same bits, and no more."""
        return self._core.close()

    def status(self) -> Round:
        return Round._of(self._core.status())

    def fetch(self) -> Round:
        """The current round, with its model."""
        return Round._of(self._core.fetch())

    def report(self, round: Round, change: Mapping[str, Any], samples: int) -> None:
        """Shares `change`, which `difference` gave, and `samples`. After a `PeerError` it counts at
        all workers or at none, so it is safe to report again."""
        self._core.report(round.id, to_arrays(change), samples)
