#!/usr/bin/env python3
"""Classifies secret photographs with a secret ImageNet model, of timm or of transformers."""

import sys

import common
import numpy as np
import skimage.data
import timm
import torch
import transformers
from PIL import Image

# These come with scikit-image.
PHOTOGRAPHS = ["chelsea", "coffee", "rocket", "astronaut"]


class Logits(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForImageClassification.from_pretrained(name)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(x).logits
        return logits


def main() -> int:
    options = common.parse_options(__doc__, "timm/resnet18.a1_in1k")

    # The photographs' owner crops and normalises them in the clear, to 224 by 224 for a ResNet.
    photographs = [Image.fromarray(getattr(skimage.data, name)()) for name in PHOTOGRAPHS]
    if options.model.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{options.model}", pretrained=True)
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        inputs = {"x": np.stack([prepare(photograph).numpy() for photograph in photographs])}
    else:
        model = Logits(options.model)
        processor = transformers.AutoImageProcessor.from_pretrained(options.model)
        inputs = {"x": processor(photographs, return_tensors="pt").pixel_values.numpy()}

    common.export(model, inputs, options.file)
    clear = common.run_clear(options.file, inputs)
    encrypted = common.run_encrypted(options, inputs)

    classes = timm.data.ImageNetInfo()
    for name, logits in zip(PHOTOGRAPHS, encrypted, strict=True):
        print(f"{name:<10} {classes.index_to_description(int(logits.argmax()))}")
    return common.judge(encrypted, clear)


if __name__ == "__main__":
    sys.exit(main())
