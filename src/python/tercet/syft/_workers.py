"""Virtual workers, and the local sessions that stand behind them."""

from __future__ import annotations

import functools
import math
import uuid
from collections.abc import Collection, Sequence
from typing import Any

from tercet._errors import RefusedError
from tercet._session import Session

DEFAULT_BITS = 16
SPARE_BITS = 20  # bits that a ring must leave beside a product's fractional ones
WORD_BITS = {None: 64, "long": 64, "int": 32}


_tagged: dict[VirtualWorker, list[Any]] = {}


def matches(words: Sequence[str], tags: Collection[str], description: str | None) -> bool:
    return all(word in tags or word in (description or "") for word in words)


def words_of(query: tuple[Any, ...]) -> list[str]:
    """`search("a", "b")` is `search(["a", "b"])`."""
    return [word for part in query for word in ([part] if isinstance(part, str) else part)]


class VirtualWorker:
    """Two with one id are the same worker."""

    def __init__(self, hook: Any = None, id: Any = None, verbose: bool = False) -> None:
        self.hook, self.id = hook, uuid.uuid4().hex[:10] if id is None else id

    def search(self, *query: Any) -> list[Any]:
        """The pointers to what it has been sent, with each word as a tag or in the description."""
        return [x for x in _tagged.get(self, []) if matches(words_of(query), x.tags, x.description)]

    def _list(self, pointer: Any) -> None:
        """Keeps what has tags or a description, for `search`."""
        listed = _tagged.setdefault(self, [])
        if (pointer.tags or pointer.description) and not any(x is pointer for x in listed):
            listed.append(pointer)

    def _send(self, value: Any) -> Any:
        return session_of(self).send(value, session_of(self).holders[0])

    def add_workers(self, workers: Sequence[VirtualWorker]) -> VirtualWorker:
        """All workers know each other already."""
        return self

    def clear_objects(self) -> VirtualWorker:
        """Forgets what `search` would find. Anything else goes with its last handle."""
        _tagged.pop(self, None)
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VirtualWorker) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<VirtualWorker id:{self.id}>"


def _require_workers(workers: Sequence[Any]) -> None:
    for worker in workers:
        if not isinstance(worker, VirtualWorker):
            raise TypeError(f"this takes a VirtualWorker, not a {type(worker).__name__}")


_worker_sessions: dict[VirtualWorker, Session] = {}


def session_of(worker: VirtualWorker) -> Session:
    """Where a worker computes alone. Its numbers are wide enough to pass for floating point."""
    _require_workers([worker])
    if worker not in _worker_sessions:
        _worker_sessions[worker] = Session.local("beaver", ring_bits=128, frac_bits=40)
    return _worker_sessions[worker]


def worker_with(session: Any) -> VirtualWorker | None:
    return next((worker for worker, own in _worker_sessions.items() if own._core == session), None)


def bits_for(precision_fractional: int, base: int) -> int:
    return max(math.ceil(precision_fractional * math.log2(base)), DEFAULT_BITS)


def committee_of(
    owners: Sequence[VirtualWorker],
    provider: VirtualWorker | None,
    protocol: str | None,
    field: int | None,
    dtype: str | None,
    bits: int | None,
) -> Session:
    """`bits` are those of a fixed-precision tensor, and None for integers."""
    _require_workers([*owners, *([provider] if provider else [])])
    if provider in owners or len(set(owners)) < max(len(owners), 2):
        raise RefusedError(
            "share takes two or more different workers, and a crypto provider that is none of them"
        )
    protocol = protocol or ("snn" if len(owners) == 2 else "beaver")
    if protocol == "falcon" and len(owners) == 2 and provider is not None:
        owners = [*owners, provider]
    if dtype not in (*WORD_BITS, "custom"):
        raise RefusedError(f'dtype is "long", "int" or "custom", not {dtype!r}')

    ring = WORD_BITS.get(dtype, 64) if field is None else field.bit_length() - 1
    if bits is None and field is not None and field != 1 << ring:
        return _session(frozenset(owners), "beaver", modulus=field, frac_bits=0)
    if bits is not None:
        ring = next(
            size for size in (ring, 64, 128, 2 * bits + SPARE_BITS) if size >= 2 * bits + SPARE_BITS
        )
    fraction = bits or (DEFAULT_BITS if ring >= 2 * DEFAULT_BITS + SPARE_BITS else ring // 4)
    wraps = bits is None and field is not None  # integers are then meant modulo the field
    return _session(
        frozenset(owners), protocol, ring_bits=ring, frac_bits=fraction, guard=not wraps
    )


@functools.cache
def _session(owners: frozenset[VirtualWorker], protocol: str, **settings: Any) -> Session:
    return Session.local(protocol, holders=len(owners), **settings)
