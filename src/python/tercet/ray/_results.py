"""One role's finished shards: in memory, and with a folder also on disk (docs/formats.md)."""

import hashlib
import io
import json
import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tercet._clear import Array
from tercet._errors import RangeError, RefusedError
from tercet._plan import Plan
from tercet.ray._rows import Rows

FORMAT = {"format": "tercet-shards", "version": 1}

# A shard whose guard objected has finished too. Running it again would tell the provider so.
Outcome = dict[str, Array] | RangeError


class Results:
    def __init__(
        self, folder: Path | None, role: str, plan: Plan, rows: Rows, inputs: Mapping[str, Array]
    ) -> None:
        self._folder = folder
        self._names = [port.name for port in plan.outputs if role in port.roles]
        self._outcomes: dict[int, Outcome] = {}
        if folder is None:
            return
        job = {"role": role, "plan": plan.sha256, "rows": rows.count, "shards": rows.shards}
        _claim(folder, {**FORMAT, **job, "inputs": _digest(inputs)})
        for shard in range(rows.shards):
            try:
                with np.load(self._path(shard)) as file:
                    self._outcomes[shard] = self._read(file)
            except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
                continue  # it is missing or damaged, and so is run again

    def finished(self) -> list[int]:
        return sorted(self._outcomes)

    def keep_only(self, shards: set[int]) -> None:
        """Those that another role lacks may be of that role's earlier inputs."""
        for shard in set(self._outcomes) - shards:
            del self._outcomes[shard]
            if self._folder is not None:
                self._path(shard).unlink()

    def add(self, shard: int, outcome: Outcome) -> None:
        if self._folder is not None:
            contents = io.BytesIO()
            if isinstance(outcome, RangeError):
                np.savez(contents, out_of_range=str(outcome))
            else:
                np.savez(contents, *(outcome[name] for name in self._names))
            _write(self._path(shard), contents.getvalue())
        self._outcomes[shard] = outcome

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
