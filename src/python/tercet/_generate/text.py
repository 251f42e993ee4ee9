"""Between text and tokens, by the files that come with a model."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from tercet._errors import RefusedError

# The model's owner chooses what it writes, which must not drive a terminal.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Vocabulary:
    """The tokenizer and the settings in a folder, as Optimum or `save_pretrained` leaves them."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._folder = folder
        file = folder / "tokenizer.json"
        try:
            self._tokenizer = Tokenizer.from_file(str(file))
        except Exception as error:  # the library has no class of its own
            raise RefusedError(
                f"cannot read {file}: {error}; name the folder of the model's tokenizer.json with "
                "--tokenizer"
            ) from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._settings = self._read("config.json") | self._read("generation_config.json")

    @property
    def stop_tokens(self) -> list[int]:
        tokens = self._settings.get("eos_token_id")
        return [] if tokens is None else tokens if isinstance(tokens, list) else [tokens]

    @property
    def most_tokens(self) -> int | None:
        """That the model was made for."""
        most = self._settings.get("max_position_embeddings", self._settings.get("n_positions"))
        return most if isinstance(most, int) else None

    def encode(self, text: str, as_chat: bool) -> list[int]:
        prompt = self._as_chat(text) if as_chat else text
        tokens: list[int] = self._tokenizer.encode(prompt, add_special_tokens=not as_chat).ids
        first = self._settings.get("bos_token_id")
        return tokens if tokens or first is None else [first]

    def decode(self, prompt: list[int], tokens: Iterable[int]) -> Iterator[str]:
        """The text that each token adds. One that is only part of a character adds none."""
        from tokenizers.decoders import DecodeStream

        stream = DecodeStream(prompt, skip_special_tokens=True)
        for token in tokens:
            yield CONTROL.sub(
                "\N{REPLACEMENT CHARACTER}", stream.step(self._tokenizer, token) or ""
            )

    def _read(self, name: str) -> dict[str, Any]:
        file = self._folder / name
        try:
            return dict(json.loads(file.read_bytes())) if file.exists() else {}
        except (TypeError, ValueError) as error:
            raise RefusedError(f"{file} is damaged: {error}; export the model again") from None

    def _as_chat(self, text: str) -> str:
        from jinja2 import TemplateError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        settings, file = self._read("tokenizer_config.json"), self._folder / "chat_template.jinja"
        source = file.read_text("utf-8") if file.exists() else settings.get("chat_template")
        if not isinstance(source, str):
            raise RefusedError(f"{self._folder} has no chat template; leave out --chat")
        special = {
            name: token.get("content") if isinstance(token, dict) else token
            for name, token in settings.items()
            if name.endswith("_token")
        }
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        try:
            return environment.from_string(source).render(
                special,
                messages=[{"role": "user", "content": text}],
                add_generation_prompt=True,
                raise_exception=_object,
            )
        except TemplateError as error:
            raise RefusedError(
                f"the chat template in {self._folder} fails: {error}; write the whole prompt "
                "yourself, and leave out --chat"
            ) from None


def _object(message: str) -> NoReturn:
    raise RefusedError(f"the chat template refuses the prompt: {message}")
