"""PyTorch's optimisers on secret parameters.

In fixed point the squares that most of them keep would round to zero, with no error. Adam and AdamW
are steered to their fused form, whose kernel keeps the squares at a scale of their own. RMSprop has
no such form, so its function is wrapped.
"""

import functools
import importlib
from typing import Any

import numpy as np
import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError
from tercet._torch import moments

_KEEPING_SQUARES = "Adadelta Adafactor Adagrad Adamax LBFGS Muon NAdam RAdam Rprop SparseAdam"


def _plain(setting: Any) -> Any:
    """An optimiser's settings are public, also if a schedule made them with NumPy."""
    if isinstance(setting, tuple):
        return tuple(map(_plain, setting))
    return setting.item() if isinstance(setting, np.generic | torch.Tensor) else setting


def _secrets(group: dict[str, Any]) -> list[Any]:
    return [x for x in group["params"] if is_secret_torch_tensor(x) and x.requires_grad]


def _before_step(optimizer: Any, args: Any, options: Any) -> None:
    for group in optimizer.param_groups:
        if names := moments.names_for(optimizer, group):
            for parameter in group["params"]:
                if not is_secret_torch_tensor(parameter) and parameter in optimizer.state:
                    moments.make_stock(optimizer.state[parameter], parameter)
        secrets = _secrets(group)
        if not secrets:
            continue
        for name in _KEEPING_SQUARES.split():
            if isinstance(optimizer, getattr(torch.optim, name, ())):
                raise RefusedError(
                    f"{name} would be wrong in fixed point; use torch.optim.SGD, Adam, AdamW or "
                    "RMSprop"
                )
        group.update({key: _plain(x) for key, x in group.items() if key != "params"})
        if isinstance(optimizer, torch.optim.Adam):
            group["fused"] = True
        for parameter in secrets if names else ():
            moments.begin_step(optimizer.state[parameter], parameter, names)


def _after_step(optimizer: Any, args: Any, options: Any) -> None:
    for group in optimizer.param_groups:
        for parameter in _secrets(group) if moments.names_for(optimizer, group) else ():
            moments.end_step(optimizer.state[parameter])
            if isinstance(optimizer, torch.optim.Adam):
                group["fused"] = None  # `load_state_dict` would move a fused group's count of steps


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
        state = firsts[i], seconds[i], largest[i] if amsgrad else None, seconds[i].square_bits
        rates = float(lr), beta1, beta2, eps, 0 if is_decoupled else weight_decay
        torch.ops.tercet.adam(parameter, gradient, *state, int(steps[i]), *rates)


def _rmsprop(tensors: list[Any], options: dict[str, Any]) -> None:
    parameter, gradient, square, mean, buffer, step = tensors
    rates = [float(options[name]) for name in ("lr", "alpha", "eps", "weight_decay", "momentum")]
    step += 1
    gradient = -gradient if options["maximize"] else gradient
    torch.ops.tercet.rmsprop(parameter, gradient, square, mean, buffer, square.square_bits, *rates)


def _also_for_secrets(stock: Any) -> Any:
    """Each list that `RMSprop.step` passes is empty, or has a tensor for each parameter."""

    @functools.wraps(stock)
    def rmsprop(*lists: Any, **options: Any) -> Any:
        squares = lists[2] if len(lists) == 6 else ()
        secret = [i for i, square in enumerate(squares) if hasattr(square, "square_bits")]
        for i in secret:
            _rmsprop([each[i] if each else None for each in lists], options)
        if secret:
            lists = tuple([x for i, x in enumerate(each) if i not in secret] for each in lists)
        return stock(*lists, **options)

    return rmsprop


_kernels = torch.library.Library("aten", "IMPL", "PrivateUse1")


def install() -> None:
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(_after_step)
    module: Any = importlib.import_module("torch.optim.rmsprop")
    module.rmsprop = _also_for_secrets(module.rmsprop)
    for name in ("_fused_adam_", "_fused_adamw_"):
        for form in ("", ".tensor_lr"):
            _kernels.impl(name + form, functools.partial(_fused_adam, name == "_fused_adamw_"))
