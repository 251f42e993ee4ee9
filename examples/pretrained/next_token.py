#!/usr/bin/env python3
"""Continues secret prompts by one token, with a secret DistilGPT2."""

import sys

import common
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = [
    "The children ran down to the edge of the",
    "Thank you very",
    "She poured herself a cup of",
    "The shop is open on Monday, Tuesday and",
    "He was elected President of the United",
]
# Shapes are public, so every prompt is padded to this length.
TOKENS = 12


class NextToken(torch.nn.Module):
    """The logits after each prompt's last token, whose position is a secret input too.

    A token attends only to those before it, so the padding behind a prompt needs no mask.
    """

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.body = model.get_submodule("transformer")
        self.head = model.get_submodule("lm_head")

    def forward(self, input_ids: torch.Tensor, last: torch.Tensor) -> torch.Tensor:
        states = self.body(input_ids, use_cache=False).last_hidden_state
        state = states.gather(1, last[:, None, None].expand(-1, 1, states.shape[2]))
        logits: torch.Tensor = self.head(state[:, 0])
        return logits


def main() -> int:
    options = common.parse_options(__doc__, "distilbert/distilgpt2")
    model = NextToken(AutoModelForCausalLM.from_pretrained(options.model))

    tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="right")
    tokenizer.pad_token = tokenizer.eos_token
    tokens = tokenizer(PROMPTS, padding="max_length", max_length=TOKENS, return_tensors="np")
    inputs = {"input_ids": tokens["input_ids"], "last": tokens["attention_mask"].sum(1) - 1}

    common.export(model, inputs, options.file)
    clear = common.run_clear(options.file, inputs)
    encrypted = common.run_encrypted(options, inputs)

    for prompt, logits in zip(PROMPTS, encrypted, strict=True):
        print(f"{prompt}[{tokenizer.decode(int(logits.argmax()))}]")
    return common.judge(encrypted, clear)


if __name__ == "__main__":
    sys.exit(main())
