"""One role's shards, as actors of its own Ray cluster."""

from __future__ import annotations

import hashlib
import math
import os
import socket
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tercet import _core
from tercet._clear import Array, to_arrays
from tercet._command import make_key
from tercet._errors import Error, PeerError, RangeError
from tercet._plan import Plan
from tercet.ray._cluster import ray
from tercet.ray._results import Results
from tercet.ray._rows import Rows
from tercet.ray._schedule import Contact, State

POLL_INTERVAL = 0.05  # seconds
PREPARE_TIMEOUT = 300  # seconds, which may include starting a node


@dataclass(frozen=True)
class Placement:
    cpus: float
    host: str | Callable[[str], str] | None
    ports: list[int]
    dial_only: bool


class Shard:
    """Runs one shard after another, each as a new session. Its private keys stay on its node."""

    def __init__(
        self,
        plan: Plan,
        session: bytes,
        role: str,
        common: dict[str, Array],
        cpus: float,
        allow_plain: bool,
    ) -> None:
        os.environ["TERCET_THREADS"] = str(math.ceil(cpus))  # Ray only counts CPUs, and caps none
        self._plan, self._session, self._role, self._common = plan, session, role, common
        self._allow_plain = allow_plain

    def prepare(self, placement: Placement, port: int) -> Contact:
        with tempfile.TemporaryDirectory() as folder:
            public_key = make_key(Path(folder, "key"))
            self._key = Path(folder, "key").read_bytes()
        self._listen = ""
        if placement.dial_only:
            return public_key, ""
        node = ray.util.get_node_ip_address()
        host = placement.host(node) if callable(placement.host) else placement.host or node
        try:
            own, port = host, _free_port(host, port)
        except OSError:  # a router has that address
            own, port = node, _free_port(node, port)
        self._listen = _address(own, port)
        return public_key, _address(host, port)

    def run(self, contacts: dict[str, Contact], rows: dict[str, Array]) -> dict[str, Array] | Error:
        with tempfile.TemporaryDirectory() as folder:
            session, key = Path(folder, "session.toml"), Path(folder, "key")
            session.write_bytes(self._session)
            key.touch(0o600)
            key.write_bytes(vars(self).pop("_key"))
            # It is kept, since its end would wait for the others to hear of a refusal.
            self._party = _core.Party(
                session, self._role, key, self._listen, "", contacts, self._allow_plain
            )
        try:
            return self._party.run(self._plan._core, to_arrays({**self._common, **rows}))
        except Error as error:
            return error


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as server:
        return int(server.getsockname()[1])


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass
class _Attempt:
    actor: Any
    port: int
    call: Any  # what the actor is doing, or None
    deadline: float
    state: State = "preparing"
    stamp: str = ""  # a digest of its keys, once it runs


class ShardPool:
    def __init__(
        self,
        plan: Plan,
        session: bytes,
        role: str,
        rows: Rows,
        inputs: Mapping[str, Array],
        results: Results,
        placement: Placement,
        allow_plain: bool,
    ) -> None:
        common = ray.put(rows.common(inputs))
        self._arguments = plan, session, role, common, placement.cpus, allow_plain
        self._actor_class: Any = ray.remote(num_cpus=placement.cpus)(Shard)
        self._rows, self._inputs, self._results, self._placement = rows, inputs, results, placement
        self._attempts: dict[int, _Attempt] = {}
        self._idle: list[Any] = []
        self._causes: dict[int, Exception] = {}

    def prepare(self, shard: int) -> None:
        actor = self._idle.pop() if self._idle else self._actor_class.remote(*self._arguments)
        taken = {attempt.port for attempt in self._attempts.values()}
        port = next((port for port in self._placement.ports if port not in taken), 0)
        call = actor.prepare.remote(self._placement, port)
        self._attempts[shard] = _Attempt(actor, port, call, time.monotonic() + PREPARE_TIMEOUT)

    def launch(self, shard: int, contacts: dict[str, Contact]) -> None:
        attempt = self._attempts[shard]
        attempt.call = attempt.actor.run.remote(contacts, self._rows.part(self._inputs, shard))
        keys = " ".join(sorted(key for key, _ in contacts.values()))
        attempt.state, attempt.stamp = "running", hashlib.sha256(keys.encode()).hexdigest()[:12]

    def states(self) -> dict[int, State]:
        calls = {x.call: shard for shard, x in self._attempts.items() if x.call is not None}
        if calls:
            ray.wait(list(calls), timeout=POLL_INTERVAL)
            for call in ray.wait(list(calls), num_returns=len(calls), timeout=0)[0]:
                self._collect(calls[call])
        for shard, attempt in self._attempts.items():
            if attempt.state == "preparing" and time.monotonic() > attempt.deadline:
                self._fail(
                    shard, PeerError("Ray has not started it; check `ray status`, and `cpus`")
                )
        return {shard: attempt.state for shard, attempt in self._attempts.items()}

    def dismiss(self, shard: int) -> None:
        attempt = self._attempts.pop(shard)
        if attempt.state == "done":
            self._idle.append(attempt.actor)
        else:
            ray.kill(attempt.actor)

    def cause(self, shard: int) -> Exception | None:
        return self._causes.get(shard)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for actor in [*self._idle, *(attempt.actor for attempt in self._attempts.values())]:
            ray.kill(actor)

    def _collect(self, shard: int) -> None:
        attempt = self._attempts[shard]
        call, attempt.call = attempt.call, None
        try:
            outcome = ray.get(call)
        except ray.exceptions.RayError as error:
            outcome = error
        if isinstance(outcome, tuple):
            attempt.state = outcome
        elif isinstance(outcome, dict | RangeError):
            self._results.add(shard, outcome, attempt.stamp)
            attempt.state = "done"
        else:
            self._fail(shard, outcome)

    def _fail(self, shard: int, cause: Exception) -> None:
        self._attempts[shard].state = "failed"
        may_be_a_consequence = isinstance(cause, PeerError)
        if not may_be_a_consequence or shard not in self._causes:
            self._causes[shard] = cause
