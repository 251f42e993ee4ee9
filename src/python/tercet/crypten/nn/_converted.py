"""Models from PyTorch and from ONNX."""

from __future__ import annotations

import copy
import os
import tempfile
from pathlib import Path
from typing import Any, Self

import torch

from tercet._model import Model
from tercet.crypten._errors import Unsupported
from tercet.crypten._tensor import through_torch
from tercet.crypten._world import world
from tercet.crypten.nn._module import Module


class Converted(Module):
    """Runs a stock module's own code, and has its layers under their own names."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.__dict__["_stock"] = stock
        for name in ("_modules", "_parameters", "_buffers", "training", "src"):
            if name in vars(stock):
                self.__dict__[name] = vars(stock)[name]

    def forward(self, *args: Any, **options: Any) -> Any:
        if not self.encrypted:
            return self._stock(*args, **options)
        return through_torch(self._stock, *args, **options)

    def train(self, mode: bool = True) -> Self:
        self._stock.train(mode)
        self.training = mode
        return self

    def _parts(self) -> list[Any]:
        return list(self._stock.modules())


class FromOnnx(Module):
    """It predicts, and has no gradient."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._clear, self._shared, self.training = model, model, False

    def encrypt(self, mode: bool = True, src: int = 0) -> Self:
        if not mode and self.encrypted:
            raise Unsupported("an ONNX model cannot be opened; use from_pytorch for that")
        if mode and not self.encrypted:
            world().require_settings()
            self._shared = world().session.share(self._clear, world().holder(src, "src"))
            self.encrypted = True
        return self

    def forward(self, *args: Any) -> Any:
        if not self.encrypted:
            raise RuntimeError("an ONNX model runs only on shares; call its `encrypt` first")
        if torch.is_grad_enabled() and any(x.requires_grad for x in args):
            raise Unsupported("an ONNX model has no gradient; use from_pytorch to train")
        results = through_torch(self._shared, *args)
        return tuple(results.values()) if isinstance(results, dict) else results

    def train(self, mode: bool = True) -> Self:
        if mode:
            raise Unsupported("an ONNX model has no gradient; use from_pytorch to train")
        return self


def from_pytorch(pytorch_model: Any, dummy_input: Any = None) -> Module:
    """A copy that can be encrypted. It is not traced, so it takes inputs of any shape."""
    return Converted(copy.deepcopy(pytorch_model))


def from_onnx(onnx_string_or_file: Any) -> Module:
    """Takes a path, an open file or bytes. Every party needs a file of the same structure, and
    `encrypt` takes the weights from that of its `src`."""
    source = onnx_string_or_file
    if isinstance(source, str | os.PathLike):
        return FromOnnx(Model.load(source))
    if hasattr(source, "seek"):
        source.seek(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(source if isinstance(source, bytes) else source.read())
        return FromOnnx(Model.load(path))
