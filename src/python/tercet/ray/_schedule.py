"""Keeps the roles' shards in step.

In each turn every role announces how its running shards stand. All then hear the same, and so take
the same next steps, with no role in charge. Nothing is announced but those states, and each shard's
public key and address.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol

from tercet._errors import Error, PeerError

Announce = Callable[[Any], dict[str, Any]]
Contact = tuple[str, str]  # a public key, and HOST:PORT or nothing

# A shard is "preparing", then has a contact, and is then "running", and "done". It may be "failed".
State = str | Contact


class Shards(Protocol):
    def prepare(self, shard: int) -> None: ...
    def launch(self, shard: int, contacts: dict[str, Contact]) -> None: ...
    def states(self) -> dict[int, State]:
        """Of those that are prepared and not dismissed. It first waits a little for news."""

    def dismiss(self, shard: int) -> None: ...
    def cause(self, shard: int) -> Exception | None:
        """Why it has failed at this role, if it has."""


def run_shards(
    waiting: list[int],
    shards: Shards,
    announce: Announce,
    capacity: int,
    attempts: int,
    on_event: Callable[[int, str], None],
) -> None:
    active: list[int] = []
    failures: Counter[int] = Counter()
    while waiting or active:
        while waiting and len(active) < capacity:
            active.append(waiting.pop(0))
            shards.prepare(active[-1])
        own = shards.states()
        heard = announce([own[shard] for shard in active])
        for place, shard in enumerate(list(active)):
            states = {role: all_states[place] for role, all_states in heard.items()}
            failed = [role for role, state in states.items() if state == "failed"]
            if not any(isinstance(state, str) for state in states.values()):
                shards.launch(shard, {role: (key, at) for role, (key, at) in states.items()})
                on_event(shard, "started")
            elif failed or all(state == "done" for state in states.values()):
                shards.dismiss(shard)
                active.remove(shard)
                on_event(shard, "failed" if failed else "done")
            if failed:
                failures[shard] += 1
                if failures[shard] == attempts:
                    raise _giving_up(shard, attempts, failed, shards.cause(shard))
                waiting.insert(0, shard)


def _giving_up(shard: int, attempts: int, roles: list[str], cause: Exception | None) -> Exception:
    text = f"shard {shard} failed {attempts} time(s), the last at {' and '.join(roles)}"
    if cause is None:
        return PeerError(f"{text}, whose own error has the cause")
    return (type(cause) if isinstance(cause, Error) else PeerError)(f"{text}: {cause}")
