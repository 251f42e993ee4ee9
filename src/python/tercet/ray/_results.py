"""One role's finished shards: in memory, and with a folder also on disk.

`job.json` has `format`, `version`, the `role`, the `plan`'s SHA-256, the numbers of `rows` and
`shards`, the session file's `settings`, and a digest of the role's `inputs`. `shard-N.npz` has the
role's outputs in the plan's order, or the guard's message as `out_of_range`, and a `stamp`: a
digest of the public keys of the attempt that gave it. A shard is run again if it cannot be read, or
if its stamp differs between the roles.
"""

import hashlib
import io
import json
import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tercet._clear import Array
from tercet._errors import RangeError, RefusedError
from tercet._plan import Plan
from tercet.ray._rows import Rows
from tercet.ray._schedule import Announce

FORMAT = {"format": "tercet-shards", "version": 1}

# A shard whose guard objected has finished too. Running it again would tell the other roles so.
Outcome = dict[str, Array] | RangeError


class Results:
    def __init__(
        self,
        folder: Path | None,
        role: str,
        plan: Plan,
        rows: Rows,
        inputs: Mapping[str, Array],
        settings: Any = None,
    ) -> None:
        self._folder = folder
        self._names = [port.name for port in plan.outputs if role in port.roles]
        self._outcomes: dict[int, Outcome] = {}
        self._stamps: dict[int, str] = {}
        if folder is None:
            return
        job = {"role": role, "plan": plan.sha256, "rows": rows.count, "shards": rows.shards}
        _claim(folder, {**FORMAT, **job, "settings": settings, "inputs": _digest(inputs)})
        for shard in range(rows.shards):
            try:
                with np.load(self._path(shard)) as file:
                    outcome, stamp = self._read(file), file.get("stamp")
            except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
                continue  # it is missing or damaged, and so is run again
            if stamp is None:
                raise RefusedError(
                    f"{self._path(shard)} has no stamp, so the roles cannot tell whether it fits "
                    "their own results; give another folder, or move that file away"
                )
            self._outcomes[shard], self._stamps[shard] = outcome, str(stamp)

    def finished(self) -> list[int]:
        return sorted(self._outcomes)

    def keep_common(self, announce: Announce) -> None:
        """Keeps the shards that all roles have from one and the same attempt. Any other may be of
        another role's earlier inputs."""
        everyones = announce(self._stamps).values()
        for shard, stamp in list(self._stamps.items()):
            if all(stamps.get(str(shard)) == stamp for stamps in everyones):
                continue
            del self._outcomes[shard], self._stamps[shard]
            if self._folder is not None:
                self._path(shard).unlink()

    def add(self, shard: int, outcome: Outcome, stamp: str) -> None:
        """`stamp` names the attempt. It is public, and the same at every role."""
        if self._folder is not None:
            contents = io.BytesIO()
            if isinstance(outcome, RangeError):
                np.savez(contents, out_of_range=str(outcome), stamp=stamp)
            else:
                np.savez(contents, *(outcome[name] for name in self._names), stamp=stamp)
            _write(self._path(shard), contents.getvalue())
        self._outcomes[shard], self._stamps[shard] = outcome, stamp

    def outputs(self, shard: int) -> dict[str, Array]:
        outcome = self._outcomes[shard]
        if isinstance(outcome, RangeError):
            raise RangeError(f"shard {shard}: {outcome}")
        return outcome

    def _path(self, shard: int) -> Path:
        return Path(self._folder or "", f"shard-{shard}.npz")

    def _read(self, file: Mapping[str, Array]) -> Outcome:
        if "out_of_range" in file:
            return RangeError(str(file["out_of_range"]))
        return {name: file[f"arr_{index}"] for index, name in enumerate(self._names)}


def _digest(inputs: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(inputs.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _claim(folder: Path, job: Mapping[str, object]) -> None:
    """Refuses a folder that has another job's results, and leaves them as they are."""
    path = folder / "job.json"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists() and not any(folder.glob("shard-*.npz")):
        _write(path, json.dumps(job, indent=2).encode() + b"\n")
    try:
        found = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise RefusedError(f"cannot read {path}: {error}; give another folder") from error
    if differing := [subject for subject, value in job.items() if found.get(subject) != value]:
        raise RefusedError(
            f"{folder} has a job that differs in its {' and '.join(differing)}; give another "
            "folder, or delete that one"
        )


def _write(path: Path, contents: bytes) -> None:
    """Whole or not at all, and for its owner alone."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
