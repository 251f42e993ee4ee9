#!/usr/bin/env python3
"""Writes the models in this folder: each network below, by both of PyTorch's exporters.

The tests read the files, so that they do not need PyTorch.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional


def mlp() -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(12, 8),
        nn.BatchNorm1d(8),
        nn.ReLU(),
        nn.Dropout(),
        nn.Linear(8, 4, bias=False),
    )


class LeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 2, 5), nn.Conv2d(2, 3, 3)
        self.dense = nn.Linear(12, 4)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = functional.max_pool2d(self.first((x - 0.25) / 0.3).relu(), 2)
        x = functional.avg_pool2d(self.second(x).relu(), 2)
        logits = self.dense(x.view(x.size(0), -1))
        return logits, logits.argmax(1)


def unit(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(unit(3, 3, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.branch = nn.Sequential(unit(3, 4, 3, stride=2), nn.ReLU(), unit(4, 4, 3))
        self.shortcut = unit(3, 4, 1, stride=2)
        self.head = nn.Sequential(
            nn.BatchNorm2d(4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return self.head(self.branch(x) + self.shortcut(x))


class Depthwise(nn.Module):
    """ShuffleNet's split, join and shuffle, around a depthwise convolution."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(2, 4, 3, padding=2, dilation=2, padding_mode="reflect")
        self.branch = nn.Sequential(unit(2, 2, 3, groups=2), unit(2, 2, 1), nn.ReLU())
        self.pool = nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False)

    def forward(self, x: Tensor) -> Tensor:
        left, right = self.stem(x).chunk(2, dim=1)
        x = torch.cat([left, self.branch(right)], dim=1)
        batch, channels, height, width = x.shape
        x = x.view(batch, 2, channels // 2, height, width).transpose(1, 2)
        return self.pool(x.reshape(batch, -1, height, width)).mean([2, 3])


class Tokens(nn.Module):
    """A vision transformer's handling of patches and its class token."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(1, 4, 2, stride=2)
        self.token = nn.Parameter(torch.randn(1, 1, 4))
        self.dense = nn.Linear(4, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = self.patches(functional.pad(x, (1, 1, 0, 2))).flatten(2).permute(0, 2, 1)
        x = self.dense(torch.cat([self.token.expand(x.shape[0], -1, -1), x], dim=1))
        return x[:, 0] - x[:, 1::2].sum(1)


def strip(model: onnx.ModelProto) -> None:
    """The dynamo exporter notes stack traces, with their paths."""
    graph = model.graph
    del graph.value_info[:]
    for part in [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def export(network: nn.Module, sample: Tensor, dynamo: bool) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        torch.onnx.export(
            network,
            (sample,),
            path,
            input_names=["x"],
            dynamo=dynamo,
            dynamic_shapes=({0: "batch"},) if dynamo else None,
            dynamic_axes=None if dynamo else {"x": {0: "batch"}},
        )
        return onnx.load(path)


def main() -> None:
    torch.manual_seed(0)
    networks = {
        "mlp": (mlp(), (3, 4)),
        "lenet": (LeNet(), (1, 16, 16)),
        "resnet": (ResNet(), (3, 12, 12)),
        "depthwise": (Depthwise(), (2, 6, 6)),
        "tokens": (Tokens(), (1, 4, 4)),
    }
    for name, (network, shape) in networks.items():
        for _ in range(10):  # so that batch normalization has statistics of its own
            network(torch.randn(8, *shape))
        network.eval()
        for exporter in ("dynamo", "torchscript"):
            model = export(network, torch.randn(2, *shape), exporter == "dynamo")
            strip(model)
            path = Path(__file__).parent / f"{name}_{exporter}.onnx"
            data = path.with_suffix(".onnx.data")
            data.unlink(missing_ok=True)
            external = exporter == "dynamo"  # as that exporter does by default
            onnx.save(
                model, path, save_as_external_data=external, location=data.name, size_threshold=128
            )


if __name__ == "__main__":
    main()
