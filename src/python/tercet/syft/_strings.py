"""Strings at workers.

A worker holds a string as its UTF-8 bytes, under the same policy as any array. A pointer records
the methods that are called on it. Its `get` opens the strings that it derives from, which their
owners must allow, and then applies Python's own methods here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NoReturn, Self

import numpy as np

from tercet._array import SecretArray
from tercet._errors import RefusedError
from tercet._session import Session
from tercet._values import to_torch
from tercet.syft._workers import words_of

TEXT_TAG = "utf-8"  # which a worker gives what it publishes with `as_text`


class _Described:
    tags: set[str]
    description: str | None
    location: Any = None

    def tag(self, *tags: str) -> Self:
        self.tags = self.tags | set(tags)
        return self._listed()

    def describe(self, description: str) -> Self:
        self.description = description
        return self._listed()

    def _listed(self) -> Self:
        if self.location is not None:
            self.location._list(self)
        return self


class String(_Described, str):
    """A `str` that can be sent to a worker. Its methods give `String`s too."""

    def __new__(
        cls, object: Any = "", tags: Iterable[str] = (), description: str | None = None
    ) -> Self:
        string = super().__new__(cls, object)
        string.tags, string.description = set(tags or ()), description
        return string

    @property
    def child(self) -> str:
        return str.__str__(self)

    def send(self, worker: Any) -> StringPointer:
        """The worker sees it. The committee's other roles learn its length in bytes."""
        array = worker._send(np.frombuffer(str.encode(self), np.uint8))
        return StringPointer(worker, _opener(array, "utf-8"), self.tags, self.description)._listed()


def _opener(array: SecretArray, encoding: str) -> Callable[[], str]:
    def open_text() -> str:
        try:
            return array.get().tobytes().decode(encoding)
        except UnicodeDecodeError:
            raise RefusedError("the text is not UTF-8; ask its owner to save it as that") from None

    return open_text


def _as_string(value: Any) -> Any:
    return String(value) if type(value) is str else value


class StringPointer(_Described):
    """Stands for a string at a worker, or for what one of its methods gives."""

    def __init__(
        self,
        location: Any,
        value: Callable[[], Any],
        tags: Iterable[str] = (),
        description: str | None = None,
    ) -> None:
        self.location, self._value = location, value
        self.tags, self.description = set(tags), description

    def get(self) -> Any:
        return _as_string(self._value())

    def _derived(self, name: str, *args: Any, **options: Any) -> StringPointer:
        def opened(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(opened, value))
            return value._value() if isinstance(value, StringPointer) else value

        def value() -> Any:
            named = {key: opened(x) for key, x in options.items()}
            result = getattr(self._value(), name)(*opened(args), **named)
            if result is NotImplemented:
                raise TypeError(f"a string's {name} does not take these operands")
            return result

        for other in [*args, *options.values()]:
            if isinstance(other, StringPointer) and other.location != self.location:
                raise RefusedError(
                    f"one string is at {self.location.id} and one at {other.location.id}; `get` "
                    "one and `send` it to the other worker"
                )
        return StringPointer(self.location, value)

    def __radd__(self, other: str) -> StringPointer:
        return StringPointer(self.location, lambda: other + self._value())

    def _stay_remote(self, *args: Any) -> NoReturn:
        raise TypeError("the string is at a worker, so Python cannot test it; `get` it first")

    __bool__ = __len__ = __contains__ = __iter__ = _stay_remote
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<StringPointer at {self.location.id}, tags: {sorted(self.tags)}>"


def _add_method(name: str) -> None:
    def remote(pointer: StringPointer, *args: Any, **options: Any) -> Any:
        return pointer._derived(name, *args, **options)

    def local(string: String, *args: Any, **options: Any) -> Any:
        return _as_string(getattr(str, name)(string, *args, **options))

    setattr(StringPointer, name, remote)
    setattr(String, name, local)


for _name in dir(str):
    if not _name.startswith("_") and _name != "maketrans":
        _add_method(_name)
for _name in "add mul rmul mod getitem eq ne lt le gt ge".split():
    _add_method(f"__{_name}__")


class ConnectedWorker:
    """One holder among the real workers that `session` is connected to."""

    def __init__(self, session: Session, id: str) -> None:
        if id not in session.holders:
            raise RefusedError(f"{id} is none of the holders {', '.join(session.holders)}")
        self.session, self.id = session, id

    def search(self, *query: Any) -> list[Any]:
        """Pointers to the texts and tensors that it publishes."""
        return [
            StringPointer(self, _opener(x.array, "utf-8-sig"), x.tags, x.description)
            if TEXT_TAG in x.tags and x.array.dtype == np.uint8
            else to_torch(x.array)
            for x in self.session.search(*words_of(query))
            if x.worker == self.id
        ]

    def _send(self, value: Any) -> Any:
        return self.session.send(value, self.id)

    def _list(self, pointer: Any) -> None:
        if pointer.tags or pointer.description:
            raise RefusedError(
                "a real worker lists only what its owner publishes; add a [[data]] with `as_text`, "
                "`tags` and `description` to its file"
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConnectedWorker) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.id)
