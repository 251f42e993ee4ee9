"""Prints the folder of the PyTorch that `pip install '.[torch]'` ends up with.

That is the installed one if the extra accepts it, and otherwise the newest that the extra accepts.
A build is not told which extras were asked for, and runs before they are installed. So it fetches
that one wheel itself, without its dependencies, and unpacks what it needs into the given folder.
"""

import importlib.metadata
import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

NEEDED = "torch/include/", "torch/lib/libtorch_cpu.so", "torch/lib/libc10.so"


def requirement() -> Requirement:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    return Requirement(project["project"]["optional-dependencies"]["torch"][0])


def installed(wanted: Requirement) -> Path | None:
    # pip's isolation takes the environment's own folders off sys.path.
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    folders = [*sys.path, *user, *site.getsitepackages()]
    found = next(iter(importlib.metadata.distributions(name=wanted.name, path=folders)), None)
    if found is None or not wanted.specifier.contains(found.version, prereleases=True):
        return None
    return Path(str(found.locate_file("torch")))


def downloaded(wanted: Requirement, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    if subprocess.run([*pip, f"--dest={folder}", str(wanted)], stdout=sys.stderr).returncode != 0:
        sys.exit(
            f"Cannot download {wanted}, whose headers Tercet's PyTorch device is built with. "
            "Install PyTorch first, or build without the device: "
            "pip install . -C cmake.define.TERCET_PYTORCH=OFF"
        )
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(NEEDED)])
    wheel.unlink()
    return folder / "torch"


if __name__ == "__main__":
    print(installed(requirement()) or downloaded(requirement(), Path(sys.argv[1])))
