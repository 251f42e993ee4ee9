from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from tercet import _core
from tercet._clear import Array, File, to_arrays
from tercet._errors import RefusedError
from tercet._plan import Plan
from tercet._records import Statistics


class Party:
    """One role of a job that several organisations agreed on, as `tercet party` runs it.

    `listen` is HOST:PORT, if it is not the session file's. `material` is this holder's file from
    `tercet preprocess`. The protocol "plain" hides nothing, and is refused without `allow_plain`.
    docs/deployment.md has the rest.
    """

    __module__ = "tercet"

    def __init__(
        self,
        session: File,
        role: str,
        key: File,
        *,
        listen: str = "",
        material: File = "",
        allow_plain: bool = False,
    ) -> None:
        self._core: _core.Party | None = _core.Party(
            session, role, key, listen, os.fspath(material), {}, allow_plain
        )
        self._lock = threading.Lock()

    def run(self, plan: Plan, inputs: Mapping[str, Any] | None = None) -> dict[str, Array]:
        """Runs `plan` with the other roles, on this role's inputs, and gives its outputs."""
        with self._turn() as core:
            return plan._decoded(core.run(plan._core, to_arrays(inputs)))

    def statistics(self) -> Statistics:
        """This role's costs in the last run."""
        with self._turn() as core:
            return Statistics._of(core.statistics())

    def close(self) -> None:
        """Leaves, so that no role goes on waiting for this one."""
        with self._lock:
            core, self._core = self._core, None
        if core is not None:
            core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _announce(self, message: Any) -> dict[str, Any]:
        """Tells all roles something public, and gives what each has told."""
        with self._turn() as core:
            texts = core.announce(json.dumps(message))
        return {role: json.loads(text) for role, text in texts.items()}

    @contextmanager
    def _turn(self) -> Iterator[_core.Party]:
        with self._lock:
            if self._core is None:
                raise RefusedError("the party is closed; make a new one")
            yield self._core
