"""The native files that come with the package, and the command among them."""

import os
import subprocess
from pathlib import Path

from tercet import _core
from tercet._errors import BY_STATUS, Error

NATIVE = Path(_core.__file__).parent / "native"
COMMAND = NATIVE / "tercet"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tercet")


def run_command(*words: object, tolerates: type[Error] | None = None) -> str:
    """Its standard output. A failure becomes the exception for its exit status, unless that is the
    one that it `tolerates` and the command has printed its findings."""
    done = subprocess.run(
        [COMMAND, *map(str, words)], capture_output=True, text=True, errors="replace"
    )
    kind = BY_STATUS.get(done.returncode, Error)
    if done.returncode != 0 and not (kind is tolerates and done.stdout):
        raise kind(done.stderr.strip().removeprefix("tercet: "))
    return done.stdout


def make_key(path: Path) -> str:
    """Writes a private key, and gives its public key."""
    return run_command("keygen", path).split()[-1]
