"""PyTorch's initialisers, which also take encrypted tensors. Rank 0 draws the values."""

from collections.abc import Callable
from typing import Any

import torch

from tercet.crypten._tensor import MPCTensor


def __getattr__(name: str) -> Callable[..., Any]:
    stock: Callable[..., Any] = getattr(torch.nn.init, name)
    if name.startswith("_"):
        raise AttributeError(name)

    def initialize(tensor: Any, *args: Any, **options: Any) -> Any:
        if not isinstance(tensor, MPCTensor):
            return stock(tensor, *args, **options)
        with torch.no_grad():
            return tensor.copy_(stock(torch.empty(tensor.shape), *args, **options))

    return initialize
