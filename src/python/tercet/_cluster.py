from __future__ import annotations

import ctypes
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tercet._clear import to_names, to_numpy
from tercet._command import COMMAND, make_key, run_command
from tercet._errors import PeerError, RefusedError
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
                self.processes[worker] = _spawn(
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
        keys = {name: make_key(self.folder / f"{name}.key") for name in {*self.workers, *clients}}
        options = [f"--protocol={settings.protocol}", *replace(settings, holders=0)._options()]
        options += [f"--holder={holder}" for holder in self.holders]
        # No dialler's own port can take one on this address while a worker is down.
        host = ".".join(map(str, [127, *(1 + secrets.randbelow(254) for _ in range(3))]))
        with ExitStack() as stack:
            for worker in self.workers:
                port = stack.enter_context(socket.create_server((host, 0))).getsockname()[1]
                options += [
                    f"--key={worker}={keys[worker]}",
                    f"--address={worker}={host}:{port}",
                ]
        run_command("init", self.folder / "session.toml", *options)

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


def _spawn(words: list[Any], folder: Path, log: Any) -> subprocess.Popen[bytes]:
    """It is deaf to the terminal's Ctrl-C, and ends with this process, however that ends."""
    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
    # The kernel watches the thread that started it, and only the main one lasts.
    is_main = threading.current_thread() is threading.main_thread()
    return subprocess.Popen(
        words,
        cwd=folder,
        env={"TERCET_PYTHON": sys.executable, **os.environ},
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
        preexec_fn=(lambda: prctl(set_parent_death_signal, signal.SIGKILL)) if is_main else None,
    )


def _end(processes: dict[str, subprocess.Popen[bytes]], folder: Path) -> None:
    for process in processes.values():
        process.kill()
        process.wait()
    shutil.rmtree(folder, ignore_errors=True)
