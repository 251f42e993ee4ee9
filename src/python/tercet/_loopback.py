"""Roles as processes of this machine."""

from __future__ import annotations

import ctypes
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tercet._command import make_key, run_command
from tercet._records import Settings


def write_session(
    folder: Path, holders: Sequence[str], roles: Sequence[str], settings: Settings
) -> dict[str, str]:
    """Writes session.toml and a ROLE.key for each role, and gives their public keys."""
    keys = {name: make_key(folder / f"{name}.key") for name in roles}
    options = [f"--protocol={settings.protocol}", *replace(settings, holders=0)._options()]
    options += [f"--holder={holder}" for holder in holders]
    # No dialler's own port can take one on this address while a role is down.
    host = ".".join(map(str, [127, *(1 + secrets.randbelow(254) for _ in range(3))]))
    with ExitStack() as stack:
        for role in roles:
            port = stack.enter_context(socket.create_server((host, 0))).getsockname()[1]
            options += [f"--key={role}={keys[role]}", f"--address={role}={host}:{port}"]
    run_command("init", folder / "session.toml", *options)
    return keys


def spawn(
    words: list[Any], folder: Path, log: Any, variables: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """It is deaf to the terminal's Ctrl-C, and ends with this process, however that ends."""
    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
    # The kernel watches the thread that started it, and only the main one lasts.
    is_main = threading.current_thread() is threading.main_thread()
    return subprocess.Popen(
        words,
        cwd=folder,
        env={"TERCET_PYTHON": sys.executable, **os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
        preexec_fn=(lambda: prctl(set_parent_death_signal, signal.SIGKILL)) if is_main else None,
    )
