#!/usr/bin/env python3
"""Embeds secret sentences with MiniLM's published ONNX files, both float and quantised."""

import sys
from pathlib import Path

import common
import numpy as np
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

SENTENCES = [
    "The committee met on Tuesday to review the loans that had fallen behind.",
    "She poured herself a cup of coffee and opened the morning paper.",
    "Patients who took the drug recovered two days sooner than the others.",
    "The train to the coast leaves from the second platform at noon.",
]
LEAST_COSINES = {"model.onnx": 0.999, "model_quantized.onnx": 0.99}


def main() -> int:
    options = common.parse_options(__doc__, "Xenova/all-MiniLM-L6-v2")
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    inputs = dict(tokenizer(SENTENCES, padding=True, return_tensors="np"))

    def embeddings(states: common.Array) -> common.Array:
        """The sum over each sentence's tokens, with the length 1."""
        sums = (states * inputs["attention_mask"][..., None]).sum(1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    status = 0
    for name, least in LEAST_COSINES.items():
        options.file = Path(hf_hub_download(options.model, f"onnx/{name}"))
        clear = embeddings(common.run_clear(options.file, inputs))
        encrypted = embeddings(common.run_encrypted(options, inputs))
        cosine = float((clear * encrypted).sum(1).min())
        print(f"{name}: the least cosine with ONNX Runtime's is {cosine:.6f}")
        status |= cosine < least
    return status


if __name__ == "__main__":
    sys.exit(main())
