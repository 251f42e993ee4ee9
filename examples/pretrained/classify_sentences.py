#!/usr/bin/env python3
"""Finds the sentiment of secret sentences with a secret DistilBERT."""

import sys

import common
from transformers import AutoModelForSequenceClassification, AutoTokenizer

SENTENCES = [
    "I loved it.",
    "A waste of two hours.",
    "The soup arrived cold, and the waiter never came back.",
    "Our guide knew every path, and made the long climb a pleasure.",
    "The battery died on the second day.",
    "This little radio sounds far better than its price suggests.",
    "Not bad at all.",
    "I wanted to like the novel, but its characters are made of cardboard.",
    "The nurses were kind, patient and quick.",
    "Nobody answered my letters, and the refund is still missing.",
    "It starts slowly, yet the last act is magnificent.",
    "The room smelled of smoke and the window would not open.",
    "What a clever, generous and funny play!",
    "The update broke everything that used to work.",
    "We will certainly come back next summer.",
    "The plot is thin, though the music almost saves it.",
    "My parcel came early and in perfect condition.",
    "Dull.",
    "The train left at nine and arrived at noon.",
    "I cannot say that I was disappointed.",
]
# Shapes are public. Padding to one length, with a secret mask, hides how long each sentence is.
TOKENS = 20


def main() -> int:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    options = common.parse_options(__doc__, name)
    model = AutoModelForSequenceClassification.from_pretrained(options.model)

    # The sentences' owner splits them into tokens in the clear. Their embeddings are looked up on
    # shares. One batch holds all sentences, since each run masks and sends the weights anew.
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokens = tokenizer(SENTENCES, padding="max_length", max_length=TOKENS, return_tensors="np")
    inputs = {key: tokens[key] for key in ("input_ids", "attention_mask")}

    common.export(model, inputs, options.file)
    clear = common.run_clear(options.file, inputs)
    encrypted = common.run_encrypted(options, inputs)

    for sentence, logits in zip(SENTENCES, encrypted, strict=True):
        print(f"{model.config.id2label[int(logits.argmax())]:<9} {sentence}")
    return common.judge(encrypted, clear)


if __name__ == "__main__":
    sys.exit(main())
