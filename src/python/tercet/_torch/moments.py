"""What Adam and RMSprop remember of a secret parameter.

Their moments have scales of their own. So between steps they have keys of their own, such as
`exp_avg_sq_at_20_bits`, and no `state_dict` can pass them off as PyTorch's.
"""

import re
from typing import Any

import torch

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError

State = dict[str, Any]
_ADAM = "exp_avg", "exp_avg_sq", "max_exp_avg_sq"
_RMSPROP = "square_avg", "grad_avg", "momentum_buffer"
_SQUARES = "exp_avg_sq", "max_exp_avg_sq", "square_avg"


def names_for(optimizer: Any, group: dict[str, Any]) -> list[str]:
    """The moments that it keeps of each parameter of the group, which are none for most kinds."""
    if isinstance(optimizer, torch.optim.Adam):
        return list(_ADAM if group["amsgrad"] else _ADAM[:2])
    if isinstance(optimizer, torch.optim.RMSprop):
        are_kept = True, group["centered"], group["momentum"] > 0
        return [name for name, is_kept in zip(_RMSPROP, are_kept, strict=True) if is_kept]
    return []


def _key(name: str, bits: int) -> str:
    return f"{name}_at_{bits}_bits"


def _bits_of(state: State) -> int | None:
    """None if its moments are PyTorch's."""
    matches = (re.fullmatch(r"(?:exp|square)_avg_at_(\d+)_bits", key) for key in state)
    return next((int(match[1]) for match in matches if match), None)


def _factors(state: State, bits: int) -> dict[str, float]:
    factors = *torch.ops.tercet.moment_factors(int(state["step"]), bits), 2.0**bits, 1, 1
    return dict(zip(_ADAM + _RMSPROP, factors, strict=True))


def _placed(moment: Any, parameter: Any) -> Any:
    return moment if is_secret_torch_tensor(moment) else parameter.detach().clone().copy_(moment)


def make_stock(state: State, parameter: Any) -> None:
    """For a parameter that is in the clear again."""
    if (bits := _bits_of(state)) is None:
        return
    if any(map(is_secret_torch_tensor, state.values())):
        raise RefusedError(
            "the optimiser's state is secret, and its parameter is not; open each moment in "
            "`optimizer.state` with tercet.get, or make a new optimiser"
        )
    for name, factor in _factors(state, bits).items():
        if _key(name, bits) in state:
            moment = (state.pop(_key(name, bits)) / factor).to(parameter)
            state[name] = moment.clamp(min=0) if name in _SQUARES else moment


def begin_step(state: State, parameter: Any, names: list[str]) -> None:
    """Brings the moments to the parameter's precision, and lends them PyTorch's keys."""
    state.setdefault("step", torch.tensor(0.0))  # Adam would count the steps on the device
    old, bits = _bits_of(state), torch.ops.tercet.frac_bits(parameter)
    if old is None and any(map(is_secret_torch_tensor, state.values())):
        raise RefusedError(
            "PyTorch's moments round to zero when they are shared; call `load_state_dict` before "
            "you share the model, and the next step converts them"
        )
    moments = {}
    for name in names:
        if old is not None and _key(name, old) in state:
            moment = _placed(state[_key(name, old)], parameter)
            if old != bits and name in _SQUARES:
                moment = moment * 2.0 ** (bits - old)
        elif name in state:
            moment = _placed(state[name] * _factors(state, bits)[name], parameter)
        else:
            moment = torch.zeros_like(parameter)
        moment.square_bits = bits
        moments[name] = moments[_key(name, bits)] = moment
    step = state["step"]
    state.clear()
    state.update(moments, step=step)


def end_step(state: State) -> None:
    for name in _ADAM + _RMSPROP:
        state.pop(name, None)
