"""Fixed precision in the clear. It is a CPU tensor whose class says how it is to be shared."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError
from tercet._session import Session
from tercet._torch import device
from tercet._torch.operands import SecretTensor, classed


class Precision(NamedTuple):
    bits: int
    field: int | None = None
    dtype: str | None = None


class FixedPrecisionTensor(torch.Tensor):
    """What derives from one is one too. Where it meets a secret, it joins that one's session."""

    precision: Precision

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), options: Any = None
    ) -> Any:
        given = (args, options or {})
        tensors = [x for x in tree_leaves(given) if isinstance(x, torch.Tensor)]
        with torch._C.DisableTorchFunctionSubclass():
            if getattr(function, "__name__", "") == "__set__":
                return function(*args)
            if secrets := list(filter(is_secret_torch_tensor, tensors)):
                args, options = tree_map_only(FixedPrecisionTensor, _beside(secrets), given)
                return SecretTensor.__torch_function__(function, (), args, options)
            precision = next(x.precision for x in tensors if isinstance(x, FixedPrecisionTensor))
            result = function(*args, **given[1])
            if isinstance(result, torch.Size):  # which would come back as a plain tuple
                return result
            return tree_map_only(torch.Tensor, lambda x: marked(x, precision), result)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        copy.__class__ = type(self)
        return memo.setdefault(id(self), copy)

    def __repr__(self, **options: Any) -> str:
        return f"FixedPrecisionTensor>{unmarked(self)!r}"


class FixedPrecisionParameter(FixedPrecisionTensor, torch.nn.Parameter):
    pass


def _beside(secrets: list[Any]) -> Any:
    array = next((x for x in map(device.unwrap, secrets) if x._session), None)
    if array is None or array._session is None:
        raise RefusedError(
            "a fixed-precision tensor meets a public one, so every worker would see it; `share` it"
        )
    session = Session(array._session)
    return lambda x: session.send(x, array.location[0]) if array.location else session.share(x)


def marked(tensor: Any, precision: Precision) -> Any:
    if not isinstance(tensor, FixedPrecisionTensor):
        tensor = tensor.as_subclass(FixedPrecisionTensor)
        tensor.precision = precision
    return tensor


def unmarked(tensor: Any) -> Any:
    with torch._C.DisableTorchFunctionSubclass():
        return tensor.as_subclass(torch.Tensor)


def mark_in_place(tensor: Any, precision: Precision | None) -> None:
    """For a module's own tensors, which optimisers know by their identity."""
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    if precision is None:
        tensor.__class__ = torch.nn.Parameter if is_parameter else torch.Tensor
        vars(tensor).pop("precision", None)
        classed(tensor)
    else:
        tensor.__class__ = FixedPrecisionParameter if is_parameter else FixedPrecisionTensor
        tensor.precision = precision
