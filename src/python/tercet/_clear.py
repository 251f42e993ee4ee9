"""Tells the frameworks' objects apart without importing any, and reads their numbers."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercet._errors import RefusedError

Array = NDArray[Any]
Dims = tuple[Any, ...]  # of int and `_core.Batch`
File = str | os.PathLike[str]


def _is_a(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_torch_tensor(value: object) -> bool:
    return _is_a(value, "torch", "Tensor")


def is_secret_torch_tensor(value: Any) -> bool:
    return is_torch_tensor(value) and value.device.type == "tercet"


def is_keras_model(value: object) -> bool:
    return _is_a(value, "keras", "Model")


def is_torch_module(value: object) -> bool:
    return _is_a(value, "torch.nn", "Module") and not is_keras_model(value)


def to_numpy(value: Any) -> Array:
    """Clear numbers of any framework, as the engine takes them."""
    if is_torch_tensor(value):
        is_odd_float = value.is_floating_point() and str(value.dtype) not in _TORCH_FLOATS
        value = (value.float() if is_odd_float else value).numpy(force=True)
    if np.ma.is_masked(value):
        raise TypeError("a masked array would lose its mask; fill it first")
    array = np.asarray(value)
    if array.dtype.name == "bfloat16" or array.dtype.name.startswith("float8"):
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(
            f"Tercet takes booleans, integers and floats of up to 64 bits, not {array.dtype} "
            f"from a {type(value).__name__}"
        )
    return np.require(array, array.dtype.name, ["C", "A"])


def from_texts(texts: Any) -> Array:
    """As the engine takes them: uint8, with a last axis for each text's UTF-8 bytes."""
    objects = np.asarray(texts, object)
    encoded = [x if isinstance(x, bytes) else x.encode() for x in objects.flat]
    if any(b"\0" in x for x in encoded):
        raise RefusedError("a text has a zero byte; remove it")
    joined = np.array(encoded, "S").reshape(*objects.shape, 1)
    return joined.view(np.uint8)


def to_texts(array: Array) -> Array:
    """The other way round, as an array of `str` objects."""
    joined = np.ascontiguousarray(array).view(f"S{array.shape[-1]}")
    texts = [x.decode(errors="replace") for x in joined.flat]
    return np.array(texts, object).reshape(array.shape[:-1])


def to_input(value: Any) -> Array:
    """Numbers, or else texts."""
    if not is_torch_tensor(value) and (array := np.asarray(value)).dtype.kind in "OSTU":
        if all(isinstance(x, str | bytes) for x in array.flat):
            return from_texts(array)
    return to_numpy(value)


def to_arrays(values: Mapping[str, Any] | None) -> dict[str, Array]:
    return {name: to_input(value) for name, value in (values or {}).items()}


def to_names(names: Any) -> list[str]:
    """One name stands for a list of it, and not for its letters."""
    return [names] if isinstance(names, str) else list(names)


_TORCH_FLOATS = {"torch.float16", "torch.float32", "torch.float64"}
