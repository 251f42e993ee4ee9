"""The methods that PySyft gave tensors, modules and optimisers."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable
from typing import Any

import torch

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError
from tercet._torch import device
from tercet._torch.operands import classed
from tercet.syft._fixed import FixedPrecisionTensor, Precision, mark_in_place, marked, unmarked
from tercet.syft._workers import VirtualWorker, bits_for, committee_of, session_of, worker_with


class TorchHook:
    """Adds the methods. A second one changes nothing."""

    def __init__(
        self, torch: Any = torch, local_worker: VirtualWorker | None = None, verbose: bool = False
    ) -> None:
        self.local_worker = local_worker or VirtualWorker(self, "me")
        for kind, methods in ((torch.Tensor, _OnTensors), (torch.nn.Module, _OnModules)):
            for name, method in vars(methods).items():
                if not name.startswith("_"):
                    setattr(kind, name, method)
            kind.fix_prec, kind.float_prec = kind.fix_precision, kind.float_precision
        for name in ("fix_precision", "fix_prec", "float_precision", "float_prec"):
            setattr(torch.optim.Optimizer, name, _unchanged)


class AutogradTensor:
    def on(self, tensor: Any) -> Any:
        """Turns its gradient on."""
        return tensor if tensor.requires_grad else tensor.requires_grad_()


def _unchanged(optimizer: Any, *args: Any, **options: Any) -> Any:
    """A learning rate keeps its precision as it is."""
    return optimizer


def _precision(
    precision_fractional: int = 3,
    base: int = 10,
    field: int | None = None,
    dtype: str | None = None,
) -> Precision:
    return Precision(bits_for(precision_fractional, base), field, dtype)


def _location(tensor: Any) -> VirtualWorker | None:
    if not is_secret_torch_tensor(tensor):
        return None
    return vars(tensor).get("shared_by") or worker_with(device.unwrap(tensor)._session)


def _is_shared(tensor: Any) -> bool:
    return is_secret_torch_tensor(tensor) and worker_with(device.unwrap(tensor)._session) is None


def _value_of(tensor: Any) -> Any:
    """A leaf on the CPU, of no subclass."""
    clear = device.get(tensor) if is_secret_torch_tensor(tensor) else unmarked(tensor).detach()
    return clear.requires_grad_(tensor.requires_grad)


def _precision_after_get(tensor: Any) -> Precision | None:
    session = device.unwrap(tensor)._session
    if _is_shared(tensor) and tensor.is_floating_point() and session is not None:
        return Precision(session.settings().fields[3])
    precision: Precision | None = vars(tensor).get("precision")
    return precision


def _sent(tensor: Any, worker: VirtualWorker) -> Any:
    if _is_shared(tensor):
        raise RefusedError("a shared tensor cannot be sent; `get` it first")
    session_of(worker)  # or refuse it
    return worker._send(_value_of(tensor))


def _shared(
    tensor: Any,
    *owners: VirtualWorker,
    crypto_provider: VirtualWorker | None = None,
    protocol: str | None = None,
    field: int | None = None,
    dtype: str | None = None,
) -> Any:
    if _is_shared(tensor):
        raise RefusedError("the tensor is shared already")
    precision = vars(tensor).get("precision")
    if precision is None and tensor.is_floating_point():
        raise TypeError("a float tensor cannot be shared as it is; call fix_precision() first")
    bits, own_field, own_dtype = precision or (None, None, None)
    session = committee_of(
        owners, crypto_provider, protocol, field or own_field, dtype or own_dtype, bits
    )
    return session.share(_value_of(tensor))


def _real(tensor: Any) -> Any:
    """Whole numbers stay exact."""
    if tensor.is_floating_point():
        return tensor
    is_small = is_secret_torch_tensor(tensor) or bool((tensor.float().abs() < 2**24).all())
    return tensor.float() if is_small else tensor.double()


def _alias(tensor: Any, **notes: Any) -> Any:
    alias = tensor.detach().requires_grad_(tensor.requires_grad)
    vars(alias).update(notes)
    return alias


def _noted(tensor: Any, **notes: Any) -> Any:
    """Its worker's `search` finds a tensor that has tags or a description."""
    vars(tensor).update({"tags": set(), "description": None} | vars(tensor) | notes)
    if (worker := _location(tensor)) is not None:
        worker._list(tensor)
    return tensor


class _OnTensors:
    location = property(_location)

    def send(self: Any, worker: VirtualWorker) -> Any:
        sent = _sent(self, worker)
        notes = ("precision", "tags", "description")
        vars(sent).update({name: vars(self)[name] for name in notes if name in vars(self)})
        return _noted(sent)

    def tag(self: Any, *tags: str) -> Any:
        return _noted(self, tags={*vars(self).get("tags", ()), *tags})

    def describe(self: Any, description: str) -> Any:
        return _noted(self, description=description)

    def move(self: Any, worker: VirtualWorker) -> Any:
        """In place, as in PySyft, unless it is part of a graph."""
        if _location(self) is None:
            raise RefusedError("move takes a tensor that is at a worker; `send` it")
        moved = _sent(self, worker)
        if not self.is_leaf:
            return moved
        self.grad, self.data = None, moved
        return self

    def get(self: Any) -> Any:
        if isinstance(self, FixedPrecisionTensor):
            return self
        if not is_secret_torch_tensor(self):
            raise RefusedError("get takes a tensor that was sent or shared, and this one is here")
        if "shared_by" in vars(self):  # a worker shared it, and only the handle comes back
            return _alias(self)
        precision = _precision_after_get(self)
        return marked(_value_of(self), precision) if precision else _value_of(self)

    def fix_precision(self: Any, **options: Any) -> Any:
        if _is_shared(self):
            raise RefusedError("the tensor is shared, and so has its precision already")
        if is_secret_torch_tensor(self):
            return _alias(_real(self), precision=_precision(**options))
        return marked(
            _real(_value_of(self).clone()).detach(), _precision(**options)
        ).requires_grad_(self.requires_grad)

    def float_precision(self: Any) -> Any:
        if _is_shared(self):
            raise RefusedError("the tensor is still shared; `get` it first")
        return _real(_alias(self) if is_secret_torch_tensor(self) else _value_of(self))

    def share(
        self: Any, *owners: VirtualWorker, requires_grad: bool = False, **options: Any
    ) -> Any:
        shared = _shared(self, *owners, **options)
        if requires_grad and shared.is_floating_point():
            shared.requires_grad_()
        return _alias(shared, shared_by=self.location) if self.location else shared

    def refresh(self: Any) -> Any:
        """Shares are made fresh whenever they leave their holder."""
        return self

    def copy(self: Any) -> Any:
        duplicate = self.clone()
        vars(duplicate).update(vars(self))
        return duplicate


def _tensors_of(module: Any) -> list[Any]:
    return list(itertools.chain(module.parameters(), module.buffers()))


def _replace_all(module: Any, move: Callable[[Any], Any]) -> Any:
    """`move` gets the module's own tensors, with their precision, which they then lose."""
    tensors = _tensors_of(module)
    for tensor, moved in [(tensor, move(tensor)) for tensor in tensors]:
        mark_in_place(tensor, None)
        tensor.grad, tensor.data = None, moved
        classed(tensor)
    return module


class _OnModules:
    @property
    def location(self: Any) -> VirtualWorker | None:
        return next(map(_location, _tensors_of(self)), None)

    def send(self: Any, worker: VirtualWorker) -> Any:
        return _replace_all(self, lambda tensor: _sent(tensor, worker))

    move = send

    def get(self: Any) -> Any:
        if not all(map(is_secret_torch_tensor, _tensors_of(self))):
            raise RefusedError("get takes a module that was sent or shared, and this one is here")
        precisions = [_precision_after_get(tensor) for tensor in _tensors_of(self)]
        for tensor, precision in zip(
            _tensors_of(_replace_all(self, _value_of)), precisions, strict=True
        ):
            mark_in_place(tensor, precision)
        return self

    def fix_precision(self: Any, **options: Any) -> Any:
        for tensor in _tensors_of(self):
            if _is_shared(tensor):
                raise RefusedError("the module is shared, and so has its precision already")
            if is_secret_torch_tensor(tensor):
                tensor.precision = _precision(**options)
            else:
                mark_in_place(tensor, _precision(**options))
        return self

    def float_precision(self: Any) -> Any:
        if any(map(_is_shared, _tensors_of(self))):
            raise RefusedError("the module is still shared; `get` it first")
        for tensor in _tensors_of(self):
            mark_in_place(tensor, None)
        return self

    def share(
        self: Any, *owners: VirtualWorker, requires_grad: bool = False, **options: Any
    ) -> Any:
        """Its parameters keep the gradients that they require, whatever `requires_grad` says."""
        return _replace_all(self, lambda tensor: _shared(tensor, *owners, **options))

    def copy(self: Any) -> Any:
        return copy.deepcopy(self)
