"""Stochastic gradient descent on encrypted parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch

from tercet._errors import RefusedError
from tercet.crypten._errors import lacking
from tercet.crypten._tensor import MPCTensor


def drop_large_gradients(parameters: Iterable[Any], threshold: float | None) -> None:
    """Elements of at least that size become zero."""
    for parameter in parameters if threshold is not None else ():
        if parameter.grad is not None:
            parameter.grad = parameter.grad * (parameter.grad.abs() < threshold)


def _leaves(given: Any) -> Any:
    if isinstance(given, dict):
        return given | {"params": [_leaves(x) for x in given["params"]]}
    if not isinstance(given, MPCTensor):
        raise RefusedError("SGD takes encrypted parameters; call the model's `encrypt` first")
    return given._secret


class SGD(torch.optim.SGD):
    """PyTorch's. With `grad_threshold`, larger elements of a gradient count as zero."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        grad_threshold: float | None = None,
    ) -> None:
        super().__init__(map(_leaves, params), lr, momentum, dampening, weight_decay, nesterov)
        self.grad_threshold = grad_threshold

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            drop_large_gradients(group["params"], self.grad_threshold)
        super().step()
        return loss


__getattr__ = lacking("crypten.optim", {}, "use SGD, or torch.optim with tercet.Session")
