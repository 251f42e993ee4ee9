from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from typing import Any

from tercet import _core
from tercet._clear import Array, File, to_arrays
from tercet._plan import Plan
from tercet._records import Statistics


class Party:
    """One role of a job that several organisations agreed on, as `tercet party` runs it.

    `listen` is HOST:PORT, if it is not the session file's. `material` is this holder's file from
    `tercet preprocess`. docs/deployment.md has the rest.
    """

    __module__ = "tercet"

    def __init__(
        self, session: File, role: str, key: File, *, listen: str = "", material: File = ""
    ) -> None:
        self._core = _core.Party(session, role, key, listen, os.fspath(material), {})
        self._lock = threading.Lock()

    def run(self, plan: Plan, inputs: Mapping[str, Any] | None = None) -> dict[str, Array]:
        """Runs `plan` with the other roles, on this role's inputs, and gives its outputs."""
        with self._lock:
            return self._core.run(plan._core, to_arrays(inputs))

    def statistics(self) -> Statistics:
        """This role's costs in the last run."""
        with self._lock:
            return Statistics._of(self._core.statistics())
