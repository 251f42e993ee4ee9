"""Clips secret gradients by a division, since the reciprocal of a large norm loses its digits."""

import functools
from typing import Any

import torch
from torch.nn.utils import clip_grad

from tercet._clear import is_secret_torch_tensor


def install() -> None:
    stock = clip_grad._clip_grads_with_norm_

    @functools.wraps(stock)
    def clip(parameters: Any, max_norm: float, total_norm: Any, foreach: Any = None) -> None:
        if not is_secret_torch_tensor(total_norm) or max_norm <= 0:
            stock(parameters, max_norm, total_norm, foreach)
            return
        with torch.no_grad():
            excess = (total_norm * (1 / float(max_norm))).clamp(min=1)
            for parameter in [parameters] if isinstance(parameters, torch.Tensor) else parameters:
                if parameter.grad is not None:
                    parameter.grad.div_(excess)

    vars(clip_grad).update(_clip_grads_with_norm_=clip)
    vars(torch.nn.utils).update(clip_grads_with_norm_=clip)
