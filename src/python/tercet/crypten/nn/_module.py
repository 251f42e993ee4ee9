"""A PyTorch module whose tensors can be encrypted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Self

import torch

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError
from tercet._torch.operands import classed
from tercet.crypten._tensor import MPCTensor, require_cpu, secret_of, wrapped
from tercet.crypten._world import world
from tercet.crypten.optim import drop_large_gradients

_Stock = torch.nn.Module


class Module(torch.nn.Module):
    """Once it is encrypted, its parameters are encrypted tensors, and so must its inputs be."""

    encrypted = False

    def encrypt(self, mode: bool = True, src: int = 0) -> Self:
        """Shares the values that the party `src` has."""
        if mode == self.encrypted:
            return self
        if mode and getattr(self, "src", src) != src:
            raise RefusedError(f"only rank {self.src} has this model; call encrypt(src={self.src})")
        self._move_all(mode, lambda x: world().share(x, src) if mode else world().reveal(x, None))
        for module in self.modules():
            vars(module)["encrypted"] = mode
            vars(module).pop("src", None)
        return self

    def decrypt(self) -> Self:
        """Opens its tensors to all parties."""
        return self.encrypt(False)

    def update_parameters(self, learning_rate: float, grad_threshold: float | None = 100) -> None:
        """One step of gradient descent. Larger elements of a gradient count as zero."""
        parameters = [x for _, x in _Stock.named_parameters(self) if x.grad is not None]
        with torch.no_grad():
            drop_large_gradients(parameters, grad_threshold)
            for parameter in parameters:
                parameter -= learning_rate * parameter.grad

    def named_parameters(self, *args: Any, **options: Any) -> Iterator[tuple[str, Any]]:
        return ((name, wrapped(x)) for name, x in super().named_parameters(*args, **options))

    def named_buffers(self, *args: Any, **options: Any) -> Iterator[tuple[str, Any]]:
        return ((name, wrapped(x)) for name, x in super().named_buffers(*args, **options))

    def state_dict(self, *args: Any, **options: Any) -> Any:
        state = super().state_dict(*args, **options)
        state.update(wrapped(dict(state)))
        return state

    def load_state_dict(self, state: Any, strict: bool = True) -> Any:
        if self.encrypted:
            state = {name: secret_of(x) for name, x in state.items()}
        elif any(isinstance(x, MPCTensor) for x in state.values()):
            raise RefusedError("the state is encrypted; call the model's `encrypt` first")
        return super().load_state_dict(state, strict)

    def register_parameter(self, name: str, param: Any, requires_grad: bool = True) -> None:
        if param is not None and not isinstance(param, torch.nn.Parameter):
            tensor = param._secret if isinstance(param, MPCTensor) else param
            param = classed(torch.nn.Parameter(tensor.detach(), requires_grad))
        super().register_parameter(name, param)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for _, parameter in _Stock.named_parameters(self):
            parameter.grad = None

    def to(self, device: Any = None) -> Self:
        require_cpu(device)
        return self

    def cuda(self, device: Any = None) -> Self:
        return self.to("cuda")

    def __call__(self, *args: Any, **options: Any) -> Any:
        is_secret = any(isinstance(x, MPCTensor) for x in [*args, *options.values()])
        if is_secret and not self.encrypted and any(True for _ in _Stock.named_parameters(self)):
            raise RuntimeError("the input is encrypted; call the model's `encrypt` first")
        if self.encrypted and not is_secret and any(map(torch.is_tensor, args)):
            raise RuntimeError("the model is encrypted; pass its input through crypten.cryptensor")
        return super().__call__(*args, **options)

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        return wrapped(value) if isinstance(value, torch.Tensor) else value

    def _parts(self) -> list[Any]:
        return list(self.modules())

    def _move_all(self, to_shares: bool, move: Callable[[Any], Any]) -> None:
        """Parameters, buffers and plain attributes alike, in place, so that ties hold."""
        tensors = {
            id(x): x
            for module in self._parts()
            for group in (module._parameters, module._buffers, vars(module))
            for x in group.values()
            if isinstance(x, torch.Tensor) and is_secret_torch_tensor(x) != to_shares
        }.values()
        for tensor, moved in [(x, move(x)) for x in tensors]:
            tensor.grad, tensor.data = None, moved
            classed(tensor)
