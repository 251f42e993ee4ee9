"""Layers, losses and converted models. Each layer takes the arguments of PyTorch's."""

from typing import Any

import torch

from tercet.crypten._errors import lacking
from tercet.crypten.nn import init
from tercet.crypten.nn._converted import from_onnx, from_pytorch
from tercet.crypten.nn._losses import BCELoss, BCEWithLogitsLoss, CrossEntropyLoss, L1Loss, MSELoss
from tercet.crypten.nn._module import Module

_LAYERS = """
    AdaptiveAvgPool2d AvgPool2d BatchNorm1d BatchNorm2d BatchNorm3d ConstantPad1d
    ConstantPad2d ConstantPad3d Conv1d Conv2d Dropout Dropout2d Dropout3d GroupNorm Hardtanh Linear
    LogSoftmax MaxPool2d ModuleDict ModuleList ReLU ReLU6 Sequential Sigmoid Softmax
""".split()


class AdaptiveMaxPool2d(Module):
    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, x: Any) -> Any:
        return x.adaptive_max_pool2d(self.output_size)


class Flatten(Module):
    """As in ONNX, it gives a matrix whose rows are the axes before `axis`."""

    def __init__(self, axis: int = 1) -> None:
        super().__init__()
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return x.reshape(x.shape[: self.axis].numel(), -1)


for _name in _LAYERS:
    globals()[_name] = type(_name, (Module, getattr(torch.nn, _name)), {"__module__": __name__})

__all__ = ["BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss", "Flatten", "L1Loss", "MSELoss"]
__all__ += ["AdaptiveMaxPool2d", "Module", "from_onnx", "from_pytorch", "init"]
__all__ += _LAYERS

__getattr__ = lacking(
    "crypten.nn",
    {
        "from_tensorflow": "use tercet.Model.from_keras",
        "DPSplitModel RAPPORLoss": "for noise, use tercet.federated or a secret table",
    },
    "write the step with the tensor's methods in a Module's forward, or use from_pytorch",
)
