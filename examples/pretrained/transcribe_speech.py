#!/usr/bin/env python3
"""Checks a secret Whisper on up to 30 seconds of secret English speech, from a WAV file.

The encoder and the decoder each take one run. The decoder is given PyTorch's transcript, and must
predict each of its tokens from those before.
"""

import argparse
import sys

import common
import numpy as np
import scipy.io.wavfile
import scipy.signal
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

RATE = 16000


class Encoder(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = model.get_submodule("model.encoder")

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.encoder(features).last_hidden_state
        return states


class Decoder(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.decoder = model.get_submodule("model.decoder")
        self.head = model.get_submodule("proj_out")

    def forward(self, ids: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        result = self.decoder(ids, encoder_hidden_states=states, use_cache=False)
        logits: torch.Tensor = self.head(result.last_hidden_state)
        return logits


def read_speech(path: str) -> common.Array:
    rate, samples = scipy.io.wavfile.read(path)
    mono = samples.reshape(len(samples), -1).mean(1)
    mono -= mono.mean()
    return np.asarray(scipy.signal.resample_poly(mono / np.abs(mono).max(), RATE, rate))


def run(
    options: argparse.Namespace, name: str, part: torch.nn.Module, inputs: dict[str, common.Array]
) -> tuple[common.Array, common.Array]:
    """Its result encrypted, and in the clear."""
    options = argparse.Namespace(**vars(options) | {"file": options.file.with_suffix(name)})
    common.export(part, inputs, options.file)
    return common.run_encrypted(options, inputs), common.run_clear(options.file, inputs)


def main() -> int:
    options = common.parse_options(__doc__, "openai/whisper-tiny", "speech")
    # Rounding the weights to 16 fractional bits would alone move a few states by 0.06.
    if not any(flag.startswith("--frac-bits") for flag in options.settings):
        options.settings += ["--frac-bits", "18"]
    model = WhisperForConditionalGeneration.from_pretrained(options.model)
    processor = WhisperProcessor.from_pretrained(options.model)
    speech = processor(read_speech(options.speech), sampling_rate=RATE, return_tensors="pt")
    features = speech.input_features
    text = model.generate(features, language="en", return_dict_in_generate=True).sequences.numpy()
    prefix = 4  # these tokens name the language and the task

    states, exact = run(options, ".encoder.onnx", Encoder(model), {"features": features.numpy()})
    error = float(np.abs(states - exact).max())
    print(f"The encoder's states differ by up to {error:.4f}")
    inputs = {"ids": text[:, :-1], "states": states}
    logits, _ = run(options, f".decoder{text.size}.onnx", Decoder(model), inputs)
    logits[..., model.generation_config.suppress_tokens] = -np.inf
    tokens = logits[0, prefix - 1 :].argmax(-1)
    same = int(np.sum(tokens == text[0, prefix:]))
    print(processor.decode(tokens, skip_special_tokens=True))
    print(f"{same} of {len(tokens)} tokens are PyTorch's")
    return 0 if same == len(tokens) and error <= common.TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
