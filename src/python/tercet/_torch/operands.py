"""Shares the CPU tensors and NumPy values that meet a secret tensor.

PyTorch turns many of them into plain numbers before the device sees the call, and the workers see
plain numbers. So a secret tensor has a class of its own, whose calls pass through here first.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

# Their other tensors only lend a type or a shape, or belong on the CPU.
_WITHOUT_OPERANDS = re.compile(
    r"__get__|__set__|to|\w+_as|is_\w+|_has_compatible\w+|_fused_adamw?_|\w*pack\w+_sequence"
)
# Their NumPy integers are sizes, axes or a layer's options, which are public in any type.
_TAKING_SIZES = re.compile(
    r"view|reshape|expand|broadcast_to|repeat|tile|(un)?flatten|unfold|\w*split|chunk|topk|size"
    r"|permute|transpose|(un)?squeeze|new_(empty|zeros|ones)|one_hot|conv\w+|\w+_pool\w+|\w+_norm"
    r"|multi_head_attention_forward|lstm|gru|rnn_\w+"
)
_IN_PLACE = re.compile(r"\w*[^_]_|__i(?!nvert|nt|ndex|ter)\w+__|__setitem__")
_RUNNING_USERS_CODE = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)


class SecretTensor(torch.Tensor):
    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), options: Any = None
    ) -> Any:
        if not all(issubclass(kind, SecretTensor) for kind in types if kind is not torch.Tensor):
            return NotImplemented  # the other class comes first, and may then call again
        options = options or {}
        if function in _RUNNING_USERS_CODE:
            return classed(torch.overrides.redispatch_function(function, types, args, options))
        if function is torch.Tensor.register_hook:
            hook, args = args[1], (args[0], lambda gradient: hook(classed(gradient)))
        with torch._C.DisableTorchFunctionSubclass():
            name = getattr(function, "__name__", "")
            if name in ("__getitem__", "__setitem__"):
                args = (args[0], _with_public_lists(args[1]), *args[2:])
            given = list(_leaves((args, tuple(options.values()))))
            if any(map(_is_clear, given)) and not _WITHOUT_OPERANDS.fullmatch(name):
                args, options = _shared_arguments(name, args, options, given)
            result = function(*args, **options)
            if function is torch.nn.functional.scaled_dot_product_attention:
                result = _without_masked_rows(result, *args, **options)
            classed(args[:1])  # which may have taken a secret in place
            return classed(result)


def classed(value: Any) -> Any:
    """Gives each tensor in `value` the class for the device that it is on now, in place."""
    with torch._C.DisableTorchFunctionSubclass():
        for tensor in _leaves(value):
            if not isinstance(tensor, torch.Tensor):
                continue
            kind: Any = type(tensor)
            is_secret = tensor.device.type == "tercet"
            if is_secret and not isinstance(tensor, SecretTensor):
                tensor.__class__ = _secret_class(kind)
            elif isinstance(tensor, SecretTensor) and not is_secret:
                is_parameter = isinstance(tensor, torch.nn.Parameter)
                stock = torch.nn.Parameter if is_parameter else torch.Tensor
                tensor.__class__ = getattr(tensor, "_clear_class", stock)
    return value


@functools.cache
def _secret_class(kind: type) -> Any:
    if kind is torch.Tensor:
        return SecretTensor
    return type(f"Secret{kind.__name__}", (SecretTensor, kind), {"_clear_class": kind})


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _leaves(item)
    elif isinstance(value, slice):
        yield from (value.start, value.step)  # its end shows only as the result's size
    else:
        yield value


def _is_clear(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return bool(value.is_cpu)
    return isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biuf"


def _without_masked_rows(result: Any, *args: Any, attn_mask: Any = None, **options: Any) -> Any:
    """A query that may attend to nothing, as left padding does, gets zeros on the CPU."""
    mask = args[3] if len(args) > 3 else attn_mask
    if mask is None or mask.dtype != torch.bool:
        return result
    return result * mask.any(-1, keepdim=True)


def _public_if_listed(index: Any) -> Any:
    """Python's own integers are public, also in a list that indexes an axis."""
    if isinstance(index, list | tuple | range) and all(type(x) is int for x in index):
        return torch.ops.tercet.constant(torch.tensor(index, dtype=torch.long))
    return index


def _with_public_lists(key: Any) -> Any:
    return tuple(map(_public_if_listed, key)) if isinstance(key, tuple) else _public_if_listed(key)


def _shared_arguments(
    name: str, args: Any, options: dict[str, Any], given: list[Any]
) -> tuple[Any, dict[str, Any]]:
    secrets = [x for x in given if isinstance(x, torch.Tensor) and x.device.type == "tercet"]
    takes_sizes = _TAKING_SIZES.fullmatch(name)

    def shared(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return (list if isinstance(value, list) else tuple)(map(shared, value))
        if isinstance(value, slice):
            return slice(shared(value.start), value.stop, shared(value.step))
        if not _is_clear(value) or (takes_sizes and isinstance(value, np.integer)):
            return value
        if name == "copy_":  # which puts a CPU tensor where its target is
            return _as_tensor(value, secrets)
        tensor = torch.ops.tercet.shared_beside(_as_tensor(value, secrets), secrets)
        return value if tensor.is_cpu else tensor

    kept = 1 if _IN_PLACE.fullmatch(name) else 0
    return (
        (*args[:kept], *shared(args[kept:])),
        {key: x if key in ("out", "dim") else shared(x) for key, x in options.items()},
    )


def _as_tensor(value: Any, secrets: list[Any]) -> Any:
    """A NumPy scalar leaves a result's floating type as it is, as Python's numbers do."""
    if isinstance(value, np.floating):
        types = [x.dtype for x in secrets if x.is_floating_point()]
        return torch.tensor(float(value), dtype=types[0] if types else None)
    if isinstance(value, np.generic):
        return torch.tensor(value.item())
    return torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value
