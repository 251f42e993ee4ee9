#!/usr/bin/env python3
"""Continues five secret prompts with a secret decoder, and compares each token with ONNX Runtime's.

The decoder is a folder from `optimum-cli export onnx --task text-generation-with-past`.
"""

import argparse
import sys
import time
from pathlib import Path

import common
import numpy as np
import onnxruntime
from tokenizers import Tokenizer

import tercet

PROMPTS = [
    "The children ran down to the edge of the",
    "Thank you very",
    "To bake a loaf of bread, you first need to",
    "The committee met on Tuesday to review the loans that had fallen behind during the winter, "
    "and after a long discussion its members decided",
    "The three largest cities in Europe are",
]
TOKENS = 32


def logits_after(runtime: onnxruntime.InferenceSession, tokens: list[int]) -> common.Array:
    """Of each token, with empty caches."""
    ids = np.array([tokens])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1}
    inputs["position_ids"] = inputs["attention_mask"].cumsum(1) - 1
    for cache in runtime.get_inputs():
        sizes = [size if isinstance(size, int) else 0 for size in cache.shape[1:]]
        inputs.setdefault(cache.name, np.zeros([1, *sizes], np.float32))
    return np.asarray(runtime.run(["logits"], inputs)[0][0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--protocol", default="beaver")
    options = parser.parse_args()
    tokenizer = Tokenizer.from_file(str(options.folder / "tokenizer.json"))
    runtime = onnxruntime.InferenceSession(options.folder / "model.onnx")

    session = tercet.Session.local(options.protocol)
    generator = session.share(tercet.Decoder.load(options.folder / "model.onnx", context=64))
    leads = []
    start = time.perf_counter()
    for text in PROMPTS:
        prompt = tokenizer.encode(text).ids
        tokens = list(generator.generate(prompt, TOKENS))
        print(f"{text}[{tokenizer.decode(tokens)!r}]", flush=True)
        logits = logits_after(runtime, prompt + tokens)[len(prompt) - 1 : -1]
        leads += list(logits.max(1) - logits[range(TOKENS), tokens])
    print(
        f"{leads.count(0)} of {len(leads)} tokens are ONNX Runtime's, whose own choice leads by up "
        f"to {max(leads):.4f}; {time.perf_counter() - start:.0f} s, "
        f"{session.statistics().reruns} reruns"
    )
    return 0 if max(leads) <= common.TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
