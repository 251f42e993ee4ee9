from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import takewhile

from tercet import _core
from tercet._clear import File, to_names
from tercet._errors import RefusedError


class Decoder:
    """A language model in ONNX, as Optimum exports it. `Session.share` makes it a `Generator`, and
    `Session.serve` has workers keep it. docs/generation.md is its manual."""

    __module__ = "tercet"

    def __init__(self, core: _core.Decoder) -> None:
        self._core = core

    @classmethod
    def load(
        cls,
        path: File,
        context: int,
        *,
        make_secret: Sequence[str] = (),
        make_public: Sequence[str] = (),
    ) -> Decoder:
        """For texts of up to `context` tokens with their prompts, or 32 if that is more."""
        return cls(_core.Decoder.load(path, context, to_names(make_secret), to_names(make_public)))

    @property
    def context(self) -> int:
        return self._core.context()

    def __repr__(self) -> str:
        return f"<Decoder for {self.context} tokens>"


class Generator:
    """Continues one text at a time, with a decoder whose weights and caches stay on shares."""

    __module__ = "tercet"

    def __init__(self, core: _core.Generator) -> None:
        self._core = core
        self._texts = 0

    @property
    def context(self) -> int:
        """The most tokens of a text, with its prompt."""
        return self._core.context()

    def generate(
        self,
        prompt: Iterable[int],
        max_tokens: int,
        *,
        temperature: float = 0,
        top_k: int = 50,
        stop: Collection[int] = (),
        pad_prompt: int = 0,
        pad_answer: bool = False,
        on_prompt: Callable[[float], None] = lambda part: None,
        on_token: Callable[[], None] = lambda: None,
    ) -> Iterator[int]:
        """Reads the tokens of `prompt`, and then gives those that follow, until one is in `stop`.

        At a `temperature` of 0 each is the likeliest, and otherwise it is drawn from the `top_k`
        likeliest, or from all if that is 0. The workers learn how long the prompt and the answer
        are, unless the one is padded to `pad_prompt` tokens and the other to `max_tokens`. A padded
        answer comes only when it is whole. `on_prompt` is told the part of the prompt that has been
        read, and `on_token` is called for each token that is computed.
        """
        tokens = [operator.index(token) for token in prompt]
        length = max(len(tokens), pad_prompt)
        if max_tokens < 0:
            raise RefusedError("max_tokens must not be negative")
        if length + max_tokens > self.context:
            raise RefusedError(
                f"a prompt of {length} tokens and {max_tokens} new ones exceed the context of "
                f"{self.context}; ask for fewer, or load the model with a larger context"
            )
        self._texts += 1
        text = self._texts
        self._core.start(tokens, pad_prompt, on_prompt)

        def steps() -> Iterator[int]:
            for _ in range(max_tokens):
                if text != self._texts:
                    raise RefusedError("this text has ended, since its generator began another")
                token = self._core.next(temperature, top_k)
                on_token()
                yield token

        return takewhile(lambda token: token not in stop, list(steps()) if pad_answer else steps())

    def __repr__(self) -> str:
        return f"<Generator for {self.context} tokens>"
