#!/usr/bin/env python3
"""Classifies secret photographs with a secret ImageNet model, such as timm/resnet50.a1_in1k."""

import sys

import common
import numpy as np
import skimage.data
import timm
from PIL import Image

# These come with scikit-image.
PHOTOGRAPHS = ["chelsea", "coffee", "rocket", "astronaut"]


def main() -> int:
    options = common.parse_options(__doc__, "timm/resnet18.a1_in1k")
    model = timm.create_model(f"hf-hub:{options.model}", pretrained=True)

    # The photographs' owner crops and normalises them in the clear, to 224 by 224 for a ResNet.
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photographs = [Image.fromarray(getattr(skimage.data, name)()) for name in PHOTOGRAPHS]
    inputs = {"x": np.stack([prepare(photograph).numpy() for photograph in photographs])}

    common.export(model, inputs, options.file)
    clear = common.run_clear(options.file, inputs)
    encrypted = common.run_encrypted(options, inputs)

    classes = timm.data.ImageNetInfo()
    for name, logits in zip(PHOTOGRAPHS, encrypted, strict=True):
        print(f"{name:<10} {classes.index_to_description(int(logits.argmax()))}")
    return common.judge(encrypted, clear)


if __name__ == "__main__":
    sys.exit(main())
