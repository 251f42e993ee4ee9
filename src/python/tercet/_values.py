"""Secret values of every framework: opening them, and passing between them."""

from collections.abc import Mapping
from typing import Any

from tercet._array import PublicArray, Revealable, SecretArray
from tercet._clear import is_secret_torch_tensor, is_torch_module, is_torch_tensor


def get(value: Any) -> Any:
    """Opens a secret to this client, if the owners' policies allow.

    A secret array gives NumPy's, and a PyTorch tensor one on the CPU. A PyTorch module is opened in
    place, and returned. Lists, tuples and dictionaries of these give the same of the results.
    """
    if isinstance(value, SecretArray | Revealable):
        return value.get()
    if is_secret_torch_tensor(value) or is_torch_module(value):
        from tercet._torch import device

        return (
            device.get(value) if is_torch_tensor(value) else device.replace_all(value, device.get)
        )
    if isinstance(value, Mapping):
        return {name: get(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(get, value))
    hint = "; if it is a gradient, call backward first" if value is None else ""
    raise TypeError(
        f"get takes a secret array, tensor or module, not this {type(value).__name__}{hint}"
    )


def public(value: Any) -> Any:
    """Clear numbers as an operand or index that every worker sees, and that is written into a plan.

    A product with it is cheaper than one with a secret.
    """
    if is_torch_tensor(value):
        from tercet._torch import device

        return device.public(value)
    return PublicArray(value)


def to_torch(array: SecretArray) -> Any:
    """The same secret as a PyTorch tensor. It neither copies nor reveals."""
    from tercet._torch import device

    return device.wrap(array)


def from_torch(tensor: Any) -> SecretArray:
    """The same secret as an array, without its gradient. It neither copies nor reveals."""
    if not is_secret_torch_tensor(tensor):
        raise TypeError("from_torch takes a secret PyTorch tensor; `share` it first")
    from tercet._torch import device

    return device.unwrap(tensor)


def as_operand(value: Any) -> Any:
    """A secret of any framework as a secret array, and anything else as it is."""
    return from_torch(value) if is_secret_torch_tensor(value) else value
