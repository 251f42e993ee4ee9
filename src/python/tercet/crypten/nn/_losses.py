from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F

from tercet.crypten._methods import cross_entropy
from tercet.crypten._tensor import through_torch
from tercet.crypten.nn._module import Module


class _Loss(Module):
    """With `skip_forward`, CrypTen leaves the loss uncomputed. Here nothing is computed until it is
    needed, so the loss is always the true one."""

    _function: Callable[..., Any]

    def __init__(self, reduction: str = "mean", skip_forward: bool = False) -> None:
        super().__init__()
        self.reduction = reduction

    def forward(self, x: Any, y: Any) -> Any:
        if self._function is not cross_entropy and x.shape != y.shape:
            raise ValueError(
                f"the input has the shape {tuple(x.shape)}, and the target {tuple(y.shape)}"
            )
        return through_torch(self._function, x, y, reduction=self.reduction)


class MSELoss(_Loss):
    _function = staticmethod(F.mse_loss)


class L1Loss(_Loss):
    _function = staticmethod(F.l1_loss)


class BCELoss(_Loss):
    _function = staticmethod(F.binary_cross_entropy)


class BCEWithLogitsLoss(_Loss):
    _function = staticmethod(F.binary_cross_entropy_with_logits)


class CrossEntropyLoss(_Loss):
    """The target is one-hot, or has the classes' numbers."""

    _function = staticmethod(cross_entropy)
