from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tercet._clear import to_names, to_numpy
from tercet._command import COMMAND, make_key
from tercet._errors import PeerError, RefusedError
from tercet._loopback import spawn, write_session
from tercet._plan import Plan
from tercet._records import Settings
from tercet._session import Session

_START_TIMEOUT = 60  # seconds for a worker to start


@dataclass(frozen=True, eq=False)
class Published:
    """Data for a worker of a `LocalCluster` to publish. Only it and `readers` may see it.

    With `table`, the `values` are the path of a table's file, and that dictionary has the other
    keys of a worker's [[table]], such as `columns` and `capacity`.
    """

    worker: str
    name: str
    values: Any
    readers: Sequence[str] = ()
    tags: Sequence[str] = ()
    table: Mapping[str, Any] | None = None


class LocalCluster:
    """Real workers as processes of this machine, on loopback and over TLS, with throw-away keys.

    Unlike a local session, it has several clients, owners' policies and a disk. It is for trying
    and testing, and keeps nothing from this program. `limits` are those of a worker's file, and
    `settings` those of `Settings`.
    """

    __module__ = "tercet"

    def __init__(
        self,
        clients: Sequence[str] = ("client",),
        data: Sequence[Published] = (),
        limits: Mapping[str, float] | None = None,
        **settings: Any,
    ) -> None:
        with Session.local(**settings) as trial:
            self.holders = trial.holders
            self.workers = trial._core.roles()
        for item in data:
            if item.worker not in self.holders:
                raise RefusedError(
                    f"{item.worker} is none of the holders {', '.join(self.holders)}"
                )
        self.folder = Path(tempfile.mkdtemp(prefix="tercet-"))
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._end = weakref.finalize(self, _end, self.processes, self.folder)
        try:
            self._write_files(to_names(clients), data, limits or {}, Settings(**settings))
            self.start(*self.workers)
        except BaseException:
            self.close()
            raise

    def connect(self, client: str = "client") -> Session:
        return Session.connect(self.folder / "session.toml", self.folder / f"{client}.key")

    def approve(self, worker: str, proposal: Plan, runs: int = 1) -> None:
        """As that worker's owner would, for what `Session.propose` gave."""
        with (self.folder / f"{worker}.toml").open("a") as file:
            file.write(_section("[[approval]]", plan=proposal.sha256, runs=runs))

    def start(self, *workers: str) -> None:
        """Starts workers that were killed."""
        for worker in workers:
            if worker in self.processes and self.processes[worker].poll() is None:
                raise RefusedError(f"{worker} is running already")
            with (self.folder / f"{worker}.log").open("wb") as log:
                self.processes[worker] = spawn(
                    [COMMAND, "worker", f"{worker}.toml"], self.folder, log
                )
        deadline = time.monotonic() + _START_TIMEOUT
        for worker in workers:
            while "listens on" not in (text := (self.folder / f"{worker}.log").read_text()):
                if self.processes[worker].poll() is not None or time.monotonic() > deadline:
                    text = (self.folder / f"{worker}.log").read_text()
                    raise PeerError(f"{worker} did not start: {text.strip()}")
                time.sleep(0.005)

    def kill(self, *workers: str) -> None:
        """As a crash would. Their disks stay."""
        for worker in workers:
            self.processes[worker].kill()
            self.processes[worker].wait()

    def close(self) -> None:
        """Ends the workers, and deletes their keys and stores."""
        self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _write_files(
        self,
        clients: list[str],
        data: Sequence[Published],
        limits: Mapping[str, float],
        settings: Settings,
    ) -> None:
        keys = write_session(self.folder, self.holders, self.workers, settings)
        keys |= {name: make_key(self.folder / f"{name}.key") for name in {*clients} - {*keys}}

        common = _section("[limits]", **limits)
        common += _section("[[committee]]", name="local", session="session.toml")
        common += "".join(_section("[[client]]", name=name, key=keys[name]) for name in clients)
        texts = {name: _section("", version=1, key=f"{name}.key") + common for name in self.workers}
        for number, item in enumerate(data):
            file = self.folder / f"data{number}.npy"
            if item.table is None:
                file.touch(0o600)
                np.save(file, to_numpy(item.values))
            texts[item.worker] += _section(
                "[[data]]" if item.table is None else "[[table]]",
                name=item.name,
                file=file.name if item.table is None else os.path.abspath(item.values),
                readers=to_names(item.readers),
                tags=to_names(item.tags),
                committees=["local"],
                **(item.table or {}),
            )
        for worker, text in texts.items():
            (self.folder / f"{worker}.toml").write_text(text)


def _section(heading: str, /, **values: object) -> str:
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    return f"{heading}\n{''.join(lines)}"


def _end(processes: dict[str, subprocess.Popen[bytes]], folder: Path) -> None:
    for process in processes.values():
        process.kill()
        process.wait()
    shutil.rmtree(folder, ignore_errors=True)
