#!/usr/bin/env python3
"""Trains a Fashion-MNIST classifier and exports it to ONNX, with test images and their labels.

`demo` is the small network that `tercet demo` has built in, with the first 16 test images.
`lenet` is the LeNet of the benchmarks, with all 10,000.
"""

from __future__ import annotations

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

DATASET = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
DEMO_IMAGES = 16
BATCH = 128

Bytes = NDArray[np.uint8]


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    """The images, as [count, 28, 28], and the labels of two gzipped IDX files."""

    def read(name: str, header: int) -> Bytes:
        contents = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(contents, np.uint8, offset=header).copy()

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def as_input(images: Bytes) -> torch.Tensor:
    return torch.from_numpy(images).float().div(255).unsqueeze(1)


def make_network(first: int, second: int, hidden: int) -> nn.Module:
    """Pooling comes before ReLU: the result is the same, for a quarter of the ReLUs."""
    return nn.Sequential(
        nn.Conv2d(1, first, 5),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(first, second, 5),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(second * 4 * 4, hidden),
        nn.ReLU(),
        nn.Linear(hidden, 10),
    )


def train(network: nn.Module, images: Bytes, labels: Bytes, epochs: int) -> None:
    inputs, targets = as_input(images), torch.from_numpy(labels).long()
    optimizer = torch.optim.AdamW(network.parameters())
    steps = epochs * -(-len(inputs) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=5e-3, total_steps=steps)
    for _ in range(epochs):
        for rows in torch.split(torch.randperm(len(inputs)), BATCH):
            optimizer.zero_grad()
            torch.autograd.backward(
                nn.functional.cross_entropy(network(inputs[rows]), targets[rows])
            )
            optimizer.step()
            schedule.step()
    network.eval()


def accuracy(network: nn.Module, images: Bytes, labels: Bytes) -> float:
    parts = torch.split(as_input(images), 500)
    with torch.no_grad():
        answers = torch.cat([network(part).argmax(1) for part in parts])
    return float(np.mean(answers.numpy() == labels))


def export(network: nn.Module, path: Path) -> None:
    """With the TorchScript exporter, which writes no paths or stack traces into the file."""
    torch.onnx.export(
        network,
        (torch.zeros(1, 1, 28, 28),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=["demo", "lenet"], default="demo")
    parser.add_argument("--output", type=Path, help="a folder; for demo, this script's by default")
    parser.add_argument("--dataset", type=Path, default=DATASET)
    parser.add_argument("--epochs", type=int, help="8 for demo and 2 for lenet by default")
    args = parser.parse_args()
    demo = args.network == "demo"
    if not demo and args.output is None:
        parser.error("--network lenet needs --output")
    output = args.output or Path(__file__).parent

    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = make_network(8, 16, 64) if demo else make_network(20, 50, 500)
    train(network, *read_split(args.dataset, "train"), args.epochs or (8 if demo else 2))
    images, labels = read_split(args.dataset, "t10k")
    print(f"test accuracy: {accuracy(network, images, labels):.2%}")

    output.mkdir(parents=True, exist_ok=True)
    export(network, output / "model.onnx")
    np.save(output / "images.npy", images[:DEMO_IMAGES] if demo else as_input(images).numpy())
    np.save(output / "labels.npy", labels[:DEMO_IMAGES] if demo else labels)


if __name__ == "__main__":
    main()
