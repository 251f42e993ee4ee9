"""A module's structure, as one party sends it to the others. It holds no tensor's values, and the
receiver builds only PyTorch's own modules and the classes that it has registered."""

from __future__ import annotations

import collections
import io
import pickle
from typing import Any

import numpy as np
import torch

from tercet._errors import RefusedError

safe_classes: list[type] = []


def register_safe_class(kind: type) -> None:
    """Lets another party send a module of this class."""
    safe_classes.append(kind)


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self._numbers: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            raise RefusedError(
                "the module holds NumPy data, which the other parties would see; make it a buffer"
            )
        if not isinstance(value, torch.Tensor):
            return None
        number = self._numbers.setdefault(id(value), len(self._numbers))
        is_parameter = isinstance(value, torch.nn.Parameter)
        return number, tuple(value.shape), str(value.dtype), is_parameter, value.requires_grad


class _Reader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._tensors: dict[int, Any] = {}

    def persistent_load(self, description: Any) -> Any:
        """NaN stands for each unknown number, so that it cannot pass for the real one."""
        number, shape, name, is_parameter, requires_grad = description
        if number not in self._tensors:
            dtype = vars(torch)[name.removeprefix("torch.")]
            tensor = torch.full(shape, torch.nan if dtype.is_floating_point else 0, dtype=dtype)
            self._tensors[number] = (
                torch.nn.Parameter(tensor, requires_grad) if is_parameter else tensor
            )
        return self._tensors[number]

    def find_class(self, module: str, name: str) -> Any:
        layers = [x for x in vars(torch.nn).values() if isinstance(x, type)]
        layers = [x for x in layers if issubclass(x, torch.nn.Module)]
        others = torch.nn.modules.linear.NonDynamicallyQuantizableLinear, collections.OrderedDict
        activations = torch.nn.functional.relu, torch.nn.functional.gelu
        for known in [*safe_classes, *layers, *others, *activations]:
            if (known.__module__, getattr(known, "__qualname__", "")) == (module, name):
                return known
        raise RefusedError(
            f"the module needs {name}; pass that class as model_class, or call "
            "crypten.common.serial.register_safe_class with it"
        )


def structure_of(module: Any) -> bytes:
    file = io.BytesIO()
    _Writer(file).dump(module)
    return file.getvalue()


def module_from(structure: bytes) -> Any:
    return _Reader(io.BytesIO(structure)).load()
