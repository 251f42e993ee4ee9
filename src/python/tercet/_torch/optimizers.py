"""PyTorch's optimisers on secret parameters.

In fixed point the squares that most of them keep would round to zero, with no error. Adam and AdamW
are steered to their fused form, whose kernel keeps the squares at a scale of their own.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError

_KEEPING_SQUARES = (
    "Adadelta Adafactor Adagrad Adamax LBFGS Muon NAdam RAdam RMSprop Rprop SparseAdam"
)


def _plain(setting: Any) -> Any:
    """An optimiser's settings are public, also if a schedule made them with NumPy."""
    if isinstance(setting, tuple):
        return tuple(map(_plain, setting))
    return setting.item() if isinstance(setting, np.generic | torch.Tensor) else setting


def _before_step(optimizer: Any, args: Any, options: Any) -> None:
    for group in optimizer.param_groups:
        secrets = [x for x in group["params"] if is_secret_torch_tensor(x) and x.requires_grad]
        if not secrets:
            continue
        for name in _KEEPING_SQUARES.split():
            if isinstance(optimizer, getattr(torch.optim, name, ())):
                raise RefusedError(
                    f"{name} would be wrong in fixed point; use torch.optim.SGD, Adam or AdamW"
                )
        group.update({key: _plain(x) for key, x in group.items() if key != "params"})
        if isinstance(optimizer, torch.optim.Adam):
            group["fused"] = True
            names = ["exp_avg", "exp_avg_sq", *(["max_exp_avg_sq"] if group["amsgrad"] else [])]
            for parameter in secrets:
                if not optimizer.state[parameter]:  # Adam would count the steps on the device
                    moments = {name: torch.zeros_like(parameter) for name in names}
                    optimizer.state[parameter].update(moments, step=torch.tensor(0.0))


def _fused_adam(
    is_decoupled: bool,
    parameters: Any,
    gradients: Any,
    firsts: Any,
    seconds: Any,
    largest: Any,
    steps: Any,
    *,
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
) -> None:
    for i, parameter in enumerate(parameters):
        if is_decoupled and weight_decay != 0:
            parameter.sub_(parameter, alpha=float(lr) * weight_decay)
        gradient = -gradients[i] if maximize else gradients[i]
        moments = firsts[i], seconds[i], largest[i] if amsgrad else None
        rates = float(lr), beta1, beta2, eps, 0 if is_decoupled else weight_decay
        torch.ops.tercet.adam(parameter, gradient, *moments, int(steps[i]), *rates)


_kernels = torch.library.Library("aten", "IMPL", "PrivateUse1")


def install() -> None:
    register_optimizer_step_pre_hook(_before_step)
    for name in ("_fused_adam_", "_fused_adamw_"):
        for form in ("", ".tensor_lr"):
            _kernels.impl(name + form, functools.partial(_fused_adam, name == "_fused_adamw_"))
