"""The operations of an encrypted tensor. Importing this module adds them to the class."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from tercet.crypten._errors import Unsupported
from tercet.crypten._tensor import MPCTensor, public_index, through_torch

Function = Callable[..., Any]

_AS_TORCH_METHODS = """
    abs add clone cos cumsum detach dim div erf exp expand flatten flip log_softmax matmul mean mul
    narrow neg nelement numel permute pow relu repeat reshape roll sigmoid sin size softmax
    split sqrt square squeeze sub sum t tanh transpose unbind unfold unsqueeze var view
""".split()
_AS_TORCH_FUNCTIONS = """
    adaptive_avg_pool2d avg_pool2d binary_cross_entropy
    binary_cross_entropy_with_logits cosine_similarity dropout dropout2d dropout3d pad relu6
""".split()
_CONVOLUTIONS = "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"
_IN_PLACE = "add sub mul div neg copy relu detach".split()
_OPERATORS = "add sub mul truediv matmul pow".split()
_COMPARISONS = "lt le gt ge eq ne".split()


def _add(name: str, function: Function) -> None:
    """`function` takes and gives secret PyTorch tensors."""

    def method(*args: Any, **options: Any) -> Any:
        return through_torch(function, *args, **options)

    method.__name__ = name
    setattr(MPCTensor, name, method)


def _method(function: Function) -> Function:
    _add(function.__name__.lstrip("_"), function)
    return function


def _add_in_place(name: str, torch_name: str) -> None:
    def method(tensor: MPCTensor, *args: Any, **options: Any) -> MPCTensor:
        through_torch(getattr(torch.Tensor, torch_name), tensor, *args, **options)
        return tensor

    setattr(MPCTensor, name, method)


def _add_with_index(name: str, place: int, function: Function) -> None:
    """The argument at that `place` is an index, which is public."""

    def method(tensor: MPCTensor, *args: Any, **options: Any) -> Any:
        given = [public_index(x) if i == place else x for i, x in enumerate(args)]
        options = {key: public_index(x) if key == "index" else x for key, x in options.items()}
        return through_torch(function, tensor, *given, **options)

    setattr(MPCTensor, name, method)


def _take(x: Any, index: Any, dimension: int | None = None) -> Any:
    if dimension is None:
        return x.flatten()[index]
    return x[(slice(None),) * (dimension % x.dim()) + (index,)]


@_method
def _sign(x: Any) -> Any:
    """CrypTen counts zero as positive."""
    return 2 * (x >= 0).float() - 1


@_method
def _log(x: Any, input_in_01: bool = False) -> Any:
    """The hint only steers CrypTen's approximation. This one is as good for any input."""
    return x.log()


@_method
def _reciprocal(x: Any, input_in_01: bool = False) -> Any:
    return x.reciprocal()


@_method
def _polynomial(x: Any, coeffs: Any, func: str = "mul") -> Any:
    """The coefficients start with that of x itself."""
    if func != "mul":
        raise Unsupported("polynomial takes only func='mul'; write the sum out instead")
    return functools.reduce(lambda total, c: (total + c) * x, reversed(list(coeffs)), 0)


@_method
def _norm(x: Any, p: Any = "fro", dim: Any = None, keepdim: bool = False) -> Any:
    return torch.linalg.vector_norm(x, 2 if p == "fro" else p, dim, keepdim)


@_method
def _dot(x: Any, y: Any, weights: Any = None) -> Any:
    return (x * y if weights is None else x * y * weights).sum()


@_method
def _hardtanh(x: Any, min_value: float = -1, max_value: float = 1) -> Any:
    return F.hardtanh(x, min_value, max_value)


@_method
def _where(x: Any, condition: Any, y: Any) -> Any:
    return chosen(condition, x, y)


def chosen(condition: Any, x: Any, y: Any) -> Any:
    """`condition` is 0 or 1."""
    return condition.float() * x + (1 - condition.float()) * y


@_method
def _max_pool2d(
    x: Any, kernel_size: Any, padding: Any = 0, stride: Any = None, *args: Any, **options: Any
) -> Any:
    if options.get("return_indices") or args[2:]:
        raise Unsupported("max_pool2d gives no indices; use argmax on the unfolded windows")
    return F.max_pool2d(x, kernel_size, stride, padding, *args, **options)


@_method
def _adaptive_max_pool2d(x: Any, output_size: Any, return_indices: bool = False) -> Any:
    if return_indices:
        raise Unsupported("adaptive_max_pool2d gives no indices; use argmax on the windows")
    sizes = (output_size,) * 2 if isinstance(output_size, int) else output_size
    for dim, wanted in zip((-2, -1), sizes, strict=True):
        size, count = x.shape[dim], wanted or x.shape[dim]
        spans = [(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        x = torch.stack([x.narrow(dim, start, end - start).amax(dim) for start, end in spans], dim)
    return x


@_method
def _prod(x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return _prod(x.flatten(), 0)
    while (half := x.shape[dim] // 2) > 0:
        first, second, rest = x.split([half, half, x.shape[dim] % 2], dim)
        x = torch.cat([first * second, rest], dim)
    return x if keepdim else x.squeeze(dim)


@_method
def _cross_entropy(x: Any, target: Any, skip_forward: bool = False) -> Any:
    return cross_entropy(x, target)


def cross_entropy(x: Any, target: Any, reduction: str = "mean") -> Any:
    """`target` has a probability for each class, or else the classes' numbers."""
    if target.numel() == x.numel():
        return F.cross_entropy(x, target.float().reshape(x.shape), reduction=reduction)
    return F.cross_entropy(x, target.long(), reduction=reduction)


def _place_of(
    name: str, x: Any, dim: int | None = None, keepdim: bool = False, one_hot: bool = True
) -> Any:
    """Of tied elements, the first counts."""
    if not one_hot:
        return getattr(x, name)(dim, keepdim).float()
    if dim is None:
        return _place_of(name, x.flatten(), 0).reshape(x.shape)
    return F.one_hot(getattr(x, name)(dim), x.shape[dim]).movedim(-1, dim).float()


def _extreme(
    name: str, x: Any, dim: int | None = None, keepdim: bool = False, one_hot: bool = True
) -> Any:
    if dim is None:
        return getattr(x, name)()
    return getattr(x, name)(dim, keepdim).values, _place_of("arg" + name, x, dim, keepdim, one_hot)


def _compared(name: str, x: Any, y: Any) -> Any:
    return getattr(x, name)(y).float()


def _convolved(name: str, x: Any, kernel: Any, *args: Any, **options: Any) -> Any:
    return getattr(F, name)(x, kernel, *args, **options)


def _reflected(function: Function, x: Any, y: Any) -> Any:
    return function(y, x)


def _no_bits(x: Any, y: Any = None) -> Any:
    raise Unsupported(
        "the bits of an encrypted number are not exposed; for values of 0 and 1, write x * y for "
        "AND and 1 - x for NOT"
    )


for _name in _AS_TORCH_METHODS:
    _add(_name, getattr(torch.Tensor, _name))
for _name in _AS_TORCH_FUNCTIONS:
    _add(_name, getattr(F, _name))
for _name in _CONVOLUTIONS:
    _add(_name, functools.partial(_convolved, _name))
for _name in _IN_PLACE:
    _add_in_place(f"{_name}_", f"{_name}_")
for _name in _OPERATORS:
    _add(f"__{_name}__", getattr(operator, _name))
    _add(f"__r{_name}__", functools.partial(_reflected, getattr(operator, _name)))
for _name in ("add", "sub", "mul", "truediv"):
    _add_in_place(f"__i{_name}__", f"{_name.removeprefix('true')}_")
for _name in _COMPARISONS:
    _add(_name, functools.partial(_compared, _name))
    _add(f"__{_name}__", functools.partial(_compared, _name))
for _name in ("max", "min"):
    _add(_name, functools.partial(_extreme, _name))
    _add("arg" + _name, functools.partial(_place_of, "arg" + _name))
for _name in ("and", "or", "xor", "invert", "lshift", "rshift"):
    setattr(MPCTensor, f"__{_name}__", _no_bits)
for _name in ("gather", "index_select", "index_add", "scatter", "scatter_add"):
    _add_with_index(_name, 1, getattr(torch.Tensor, _name))
_add_with_index("take", 0, _take)
_add_in_place("set", "copy_")
_add("__neg__", operator.neg)
_add("__abs__", operator.abs)
_add("shallow_copy", lambda x: x)
_add("inv_sqrt", torch.rsqrt)
_add("pos_pow", torch.pow)
_add("trace", lambda x: x.diagonal().sum())
_add("ger", torch.outer)
_add("cossin", lambda x: (x.cos(), x.sin()))
