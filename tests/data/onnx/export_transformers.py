#!/usr/bin/env python3
"""Writes a tiny DistilBERT and a tiny GPT-2 with random weights, with each kind of attention, by
both of PyTorch's exporters.

The tests read the files, so that they need neither PyTorch nor transformers.
"""

from __future__ import annotations

import tempfile
from itertools import product
from pathlib import Path

import onnx
import torch
import transformers
from export import strip
from torch import Tensor, nn

NAMES = ["input_ids", "attention_mask"]


class Logits(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.network(input_ids=input_ids, attention_mask=attention_mask).logits


def build(kind: str, attention: str) -> nn.Module:
    common = {"vocab_size": 12, "initializer_range": 0.4, "attn_implementation": attention}
    if kind == "encoder":
        sizes = {"dim": 8, "hidden_dim": 8, "n_heads": 2, "max_position_embeddings": 8}
        config = transformers.DistilBertConfig(n_layers=1, **sizes, **common)
        return transformers.DistilBertForSequenceClassification(config)
    sizes = {"n_embd": 8, "n_inner": 8, "n_head": 2, "n_positions": 8}
    tokens = {"bos_token_id": 0, "eos_token_id": 0}
    return transformers.GPT2LMHeadModel(
        transformers.GPT2Config(n_layer=1, use_cache=False, **sizes, **tokens, **common)
    )


def export(network: nn.Module, dynamo: bool) -> onnx.ModelProto:
    sample = torch.randint(12, (2, 5)), torch.tensor([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    axes = {name: {0: "batch", 1: "length"} for name in NAMES}
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        torch.onnx.export(
            network,
            sample,
            path,
            input_names=NAMES,
            output_names=["logits"],
            dynamo=dynamo,
            dynamic_shapes=axes if dynamo else None,
            dynamic_axes=None if dynamo else axes,
            opset_version=None if dynamo else 14,  # which spells out GELU and layer normalization
        )
        return onnx.load(path)


def shorten_names(graph: onnx.GraphProto) -> None:
    """They would be most of the file."""
    names = {name: name for name in ["", *NAMES, "logits"]}
    for tensor in graph.initializer:
        tensor.name = names.setdefault(tensor.name, f"t{len(names)}")
    for node in graph.node:
        node.ClearField("name")
        for used in (node.input, node.output):
            used[:] = [names.setdefault(name, f"t{len(names)}") for name in used]


def main() -> None:
    for kind, attention, exporter in product(
        ["encoder", "decoder"], ["eager", "sdpa"], ["dynamo", "torchscript"]
    ):
        torch.manual_seed(0)
        model = export(Logits(build(kind, attention)).eval(), exporter == "dynamo")
        strip(model)
        shorten_names(model.graph)
        onnx.save(model, Path(__file__).parent / f"{kind}_{attention}_{exporter}.onnx")


if __name__ == "__main__":
    main()
