"""Runs a function as several parties on this machine. Each is a process, and they talk TLS."""

from __future__ import annotations

import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import torch

from tercet._errors import PeerError
from tercet._loopback import spawn, write_session
from tercet._records import Settings
from tercet.crypten import _world
from tercet.crypten.common import serial
from tercet.crypten.config import settings

_PARTY = "from tercet.crypten._launch import run_party; run_party()"
_PROVIDER = "import sys, tercet; tercet.Session.join(*sys.argv[1:])"
_USUAL_WIDE_BITS = 32


def run_parties(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    """Each rank gets only its own task. It gives their results, or raises the first failure."""
    holders = [f"rank{rank}" for rank in range(len(tasks))]
    bits = max(settings["encoder.precision_bits"], _USUAL_WIDE_BITS)
    ring = 4 * bits if bits > _USUAL_WIDE_BITS else None
    with tempfile.TemporaryDirectory(prefix="tercet-") as name:
        folder = Path(name)
        chosen = Settings(_world.protocol(), ring_bits=ring, frac_bits=bits, range="wide")
        write_session(folder, holders, [*holders, "provider"], chosen)
        for holder, task in zip(holders, tasks, strict=True):
            (folder / f"{holder}.task").write_bytes(cloudpickle.dumps((_inheritance(), task)))
        sys.stdout.flush()
        processes = [_start(folder, role) for role in [*holders, "provider"]]
        try:
            while any(process.poll() is None for process in processes[:-1]):
                if any(process.poll() for process in processes[:-1]):
                    break
                time.sleep(0.01)
            return _results(folder, holders, processes)
        finally:
            for process in processes:
                process.kill()
                process.wait()


def _inheritance() -> dict[str, Any]:
    """What a forked process would have. Forking itself would break PyTorch's threads."""
    main = vars(sys.modules["__main__"])
    classes = {
        k: x for k, x in main.items() if isinstance(x, type) and issubclass(x, torch.nn.Module)
    }
    return {
        "classes": classes,
        "safe": serial.safe_classes,
        "settings": settings,
        "threads": torch.get_num_threads(),
        "states": (random.getstate(), np.random.get_state(), torch.get_rng_state()),
    }


def _start(folder: Path, role: str) -> subprocess.Popen[bytes]:
    session, key = str(folder / "session.toml"), str(folder / f"{role}.key")
    variables = {"TERCET_SESSION": session, "TERCET_ROLE": role, "TERCET_KEY": key}
    variables |= {
        "TERCET_LISTEN": "",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }
    if role == "provider":
        words = [sys.executable, "-c", _PROVIDER, session, role, key]
        return spawn(words, Path.cwd(), subprocess.DEVNULL, variables)
    return spawn([sys.executable, "-u", "-c", _PARTY], Path.cwd(), None, variables)


def _results(folder: Path, holders: list[str], processes: list[Any]) -> list[Any]:
    """A party's own error is the cause of what its peers report, and comes before theirs."""
    files = [folder / f"{holder}.result" for holder in holders]
    outcomes = [pickle.loads(file.read_bytes()) for file in files if file.exists()]
    errors = [value for has_failed, value in outcomes if has_failed]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, PeerError))
    if len(outcomes) < len(holders):
        raise PeerError(f"a party has died; the exit statuses are {[x.poll() for x in processes]}")
    return [value for _, value in outcomes]


def run_party() -> None:
    base = Path(os.environ["TERCET_KEY"])
    try:
        inherited, task = pickle.loads(base.with_suffix(".task").read_bytes())
        vars(sys.modules["__main__"]).update(inherited["classes"])
        serial.safe_classes += inherited["safe"]
        settings.update(inherited["settings"])
        torch.set_num_threads(inherited["threads"])
        setters = random.setstate, np.random.set_state, torch.set_rng_state
        for restore, state in zip(setters, inherited["states"], strict=True):
            restore(state)
        _world.start()
        outcome, status = cloudpickle.dumps((False, task())), 0
    except Exception as error:
        error.add_note(f"At {os.environ['TERCET_ROLE']}:\n{traceback.format_exc()}")
        outcome, status = cloudpickle.dumps((True, error)), 1
    base.with_suffix(".part").write_bytes(outcome)
    base.with_suffix(".part").replace(base.with_suffix(".result"))
    sys.exit(status)
