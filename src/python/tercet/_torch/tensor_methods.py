"""Printing, formatting, copying and saving a secret tensor. Others are left to PyTorch."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from tercet._clear import is_secret_torch_tensor


def on_secrets(name: str, own: Callable[..., Any]) -> None:
    """`own` gets the stock method, and then its arguments."""
    stock = getattr(torch.Tensor, name)

    @functools.wraps(stock)
    def method(tensor: Any, *args: Any, **options: Any) -> Any:
        if is_secret_torch_tensor(tensor):
            return own(stock, tensor, *args, **options)
        return stock(tensor, *args, **options)

    setattr(torch.Tensor, name, method)


def _repr(stock: Any, tensor: Any, **options: Any) -> Any:
    with torch._C.DisableTorchFunctionSubclass():
        plain = tensor.as_subclass(torch.Tensor).detach().requires_grad_(tensor.requires_grad)
    return stock(plain, tensor_contents=f"<secret>, size={tuple(tensor.shape)}")


def _format(stock: Any, tensor: Any, layout: str) -> str:
    """PyTorch's would call `item`."""
    if layout:
        raise TypeError(
            "formatting does not reveal a secret tensor; use tercet.get or `item` first"
        )
    return repr(tensor)


def _deepcopy(stock: Any, tensor: Any, memo: dict[int, Any]) -> Any:
    copy = memo[id(tensor)] = tensor.detach().clone().requires_grad_(tensor.requires_grad)
    return copy


def _refuse_to_save(stock: Any, tensor: Any, protocol: int) -> NoReturn:
    raise TypeError(
        "a secret tensor cannot be saved or pickled; open it with tercet.get, or have the workers "
        "keep it with Session.save"
    )


def install() -> None:
    on_secrets("__repr__", _repr)
    on_secrets("__format__", _format)
    on_secrets("__deepcopy__", _deepcopy)
    on_secrets("__reduce_ex__", _refuse_to_save)
