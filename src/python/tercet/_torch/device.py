"""Loads the device, and moves tensors and modules to it and back."""

import itertools
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from tercet import _core, _display
from tercet._array import SecretArray
from tercet._clear import is_secret_torch_tensor
from tercet._errors import Error, RefusedError
from tercet._records import Settings
from tercet._torch import clipping, conversions, huggingface, optimizers, tensor_methods
from tercet._torch.library import library
from tercet._torch.operands import SecretTensor, classed

_callbacks = torch.library.Library("tercet", "IMPL", "CompositeExplicitAutograd")


def _load() -> None:
    if (taken := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise RefusedError(
            f"PyTorch has room for one more device, and {taken} has taken it; use Tercet in a "
            "process without that one"
        )
    path = library()
    try:
        torch.ops.load_library(str(path))
    except OSError as error:
        raise RefusedError(
            f"{path} does not fit this PyTorch; delete it, and it is built anew: {error.__cause__}"
        ) from error
    torch.ops.tercet.attach()
    # PyTorch takes any device that is available for the machine's accelerator, and would then put
    # its own work there, such as pinned memory and random states.
    module = types.ModuleType("torch.tercet")
    vars(module).update(
        is_available=lambda: False,
        is_initialized=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        get_amp_supported_dtype=list,
        _is_in_bad_fork=lambda: False,
        manual_seed_all=lambda seed: None,
        get_rng_state=lambda device=None: torch.empty(0, dtype=torch.uint8),
        set_rng_state=lambda state, device=None: None,
    )
    torch._register_device_module("tercet", module)
    # Each is called from C++, so the frame above is that of the code which called PyTorch.
    _callbacks.impl("is_setting", lambda: huggingface.is_setting(sys._getframe(1)))
    _callbacks.impl("advice", lambda: huggingface.advice(sys._getframe(1)))
    conversions.install(get, lambda tensor: unwrap(tensor)._session is None)
    tensor_methods.install()
    SecretTensor._repr_html_ = _html
    optimizers.install()
    clipping.install()


def _html(tensor: Any) -> str:
    return _display.secret("Secret tensor", unwrap(tensor), "required" * tensor.requires_grad)


_NOTHING = np.zeros(())
_FOR_CONSTANTS = Settings("plain", frac_bits=20)


def wrap(array: SecretArray, source: Any = None) -> Any:
    """If it has the elements of `source`, it requires a gradient if that does."""
    return classed(torch.ops.tercet.wrap(array._tensor.address, _plain(source)))


def unwrap(tensor: Any) -> SecretArray:
    handle = _core.constant(_NOTHING)
    torch.ops.tercet.unwrap(tensor.detach(), handle.address)
    return SecretArray(handle)


def public(tensor: Any) -> Any:
    return classed(torch.ops.tercet.constant(_plain(tensor)))


def finite(tensor: Any) -> Any:
    """A clear tensor, with the number that stands for -infinity in a mask."""
    return torch.ops.tercet.finite(_plain(tensor))


def get(tensor: Any) -> Any:
    if not is_secret_torch_tensor(tensor):
        raise RefusedError("get: the tensor is in the clear already")
    array = unwrap(tensor)
    # What derives from constants alone, as `zeros` does, has no session.
    session = array._session or _core.Session.local(_FOR_CONSTANTS._to_core())
    return torch.from_numpy(session.reveal(array._tensor))


def replace_all(module: Any, move: Callable[[Any], Any]) -> Any:
    """Moves a module's parameters and buffers in place, or none if one is refused. They stay the
    same objects, so that ties and optimisers hold. Their gradients are dropped."""
    moves = []
    for name, tensor in itertools.chain(module.named_parameters(), module.named_buffers()):
        try:
            moves.append((tensor, move(tensor.detach())))
        except Error as error:
            raise type(error)(f"{name}: {error}") from None
    for tensor, moved in moves:
        tensor.grad = None
        tensor.data = moved
        classed(tensor)
    return module


def _plain(tensor: Any) -> Any:
    """A leaf of no subclass, on the CPU or on this device."""
    if tensor is None:
        return None
    leaf = tensor.detach().as_subclass(torch.Tensor)
    if not is_secret_torch_tensor(leaf):
        leaf = leaf.cpu()
    return leaf.requires_grad_(tensor.requires_grad)


_load()
