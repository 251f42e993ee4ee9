"""The device's library, which uses PyTorch's internals and so fits one version.

The package comes with it for the PyTorch that it was installed for. For another it is built here.
"""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from tercet._command import NATIVE, cache_folder
from tercet._errors import RefusedError

OLDEST, TESTED = (2, 14), "2.16"
PREBUILT = "libtercet_torch-"
FOR_CPP_ALONE = {"optimizers.cpp", "tensors.cpp", "training.cpp"}


def library() -> Path:
    version = str(torch.__version__).partition("+")[0]
    prebuilt = NATIVE / f"{PREBUILT}{version}.so"
    if prebuilt.exists():
        return prebuilt
    if tuple(map(int, version.split(".")[:2])) < OLDEST:
        raise RefusedError(
            f"Tercet needs PyTorch {OLDEST[0]}.{OLDEST[1]} or newer, and this is {version}; run "
            "`pip install --upgrade torch`"
        )
    cache = cache_folder()
    built = cache / f"{PREBUILT}{version}-{_fingerprint()}.so"
    if not built.exists():
        compiler = _compiler(version)
        try:
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(cache / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be building it
                if not built.exists():
                    _build(compiler, version, built)
        except OSError as error:
            raise RefusedError(f"cannot build in {cache}: {error}; set XDG_CACHE_HOME") from error
    return built


def _fingerprint() -> str:
    digest = hashlib.sha256(f"{torch.__version__} {torch.version.git_version}".encode())
    for folder in ("base", "device", "include"):
        for path in sorted((NATIVE / folder).rglob("*")):
            if path.is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _compiler(version: str) -> list[str]:
    words = shlex.split(os.environ.get("CXX") or "g++")
    if shutil.which(words[0]) is None:
        others = [path.stem.removeprefix(PREBUILT) for path in NATIVE.glob(f"{PREBUILT}*")]
        raise RefusedError(
            f"Tercet's device is not built for PyTorch {version} yet, and there is no "
            f"{words[0]} to build it with; install g++ 12 or newer, or name a compiler in CXX"
            + "".join(f", or run `pip install torch=={other}`" for other in others)
        )
    return words


def _options(root: Path) -> list[str]:
    options = ["-std=c++20", "-O1", "-fPIC", "-fvisibility=hidden", "-w"]
    options += ["-DFMT_HEADER_ONLY", "-DFMT_DEPRECATED_HEAVY_CORE"]
    folders = (NATIVE, NATIVE / "device", NATIVE / "include", root / "include")
    return options + [f"-I{folder}" for folder in folders]


def _sources() -> list[Path]:
    return [x for x in sorted((NATIVE / "device").rglob("*.cpp")) if x.name not in FOR_CPP_ALONE]


def _build(compiler: list[str], version: str, target: Path) -> None:
    print(
        f"tercet: building the device for PyTorch {version}, once; it takes about a minute",
        file=sys.stderr,
    )
    root = Path(torch.__file__).parent

    def run(*words: object) -> None:
        done = subprocess.run([*compiler, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            raise RefusedError(
                f"cannot build Tercet's device for PyTorch {version}; run `pip install "
                f"'torch=={TESTED}.*'`, which it is tested with, and use g++ 12 or newer. The "
                f"compiler said:\n{done.stderr[-2000:]}"
            )

    options, sources = [*_options(root), "-c"], _sources()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        # The files of a folder are compiled as one, so that PyTorch's headers are read once.
        units = [Path(folder, f"{name}.cpp") for name in {x.parent.name for x in sources}]
        for unit in units:
            own = [x.relative_to(NATIVE) for x in sources if x.parent.name == unit.stem]
            unit.write_text("".join(f"#include <{source}>\n" for source in own))
        objects = [unit.with_suffix(".o") for unit in units]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda unit, made: run(*options, unit, "-o", made), units, objects))
        # It needs no search path, since all three are loaded before it is.
        needed = [
            *NATIVE.glob("libtercet.so.*"),
            root / "lib/libtorch_cpu.so",
            root / "lib/libc10.so",
        ]
        linked = Path(folder, target.name)
        run("-shared", "-Wl,--no-undefined", *objects, *needed, "-o", linked)
        linked.replace(target)
