"""Small models, and ways to drive the `tercet` command as its users do."""

from __future__ import annotations

import hashlib
import os
import pty
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

REFUSED = 2
PEER_FAILED = 3
OUT_OF_RANGE = 4
CHEATED = 5
PATIENCE = 60  # seconds, for what takes well under one on an idle machine

Array = NDArray[Any]
Shapes = Mapping[str, Sequence[int | str]]
Word = str | Path | float

WEIGHTS = np.array([[1, -2], [0.5, 3], [-1, 0.25]], np.float32)
ROWS = np.array([[1, 2, 3], [-4, 5, 0.5], [2, 0, -1], [0, 0, 0]], np.float32)
ANSWER = np.maximum(ROWS @ WEIGHTS, 0)


def node(operator: str, inputs: str, output: str, **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def save_model(
    path: Path,
    nodes: Sequence[onnx.NodeProto],
    inputs: Shapes,
    outputs: Shapes,
    weights: Mapping[str, Array] | None = None,
) -> None:
    def ports(shapes: Shapes) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    stored = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs), stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path)


def save_layer(folder: Path, weights: Array = WEIGHTS) -> None:
    """model.onnx computes y = relu(x @ w), and x.npy holds ROWS."""
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    save_model(folder / "model.onnx", nodes, {"x": ["n", 3]}, {"y": ["n", 2]}, {"w": weights})
    np.save(folder / "x.npy", ROWS)


def save_slow_job(folder: Path) -> None:
    """model.onnx and x.npy for a run that lasts until a test ends it."""
    layers, width = 4000, 256
    nodes = [node("Identity", "x", "h0")]
    for i in range(layers):
        nodes += [node("MatMul", f"h{i} w", f"p{i}"), node("Relu", f"p{i}", f"h{i + 1}")]
    nodes.append(node("Identity", f"h{layers}", "y"))
    shape = [width, width]
    weights = {"w": np.eye(width, dtype=np.float32)}
    save_model(folder / "model.onnx", nodes, {"x": shape}, {"y": shape}, weights)
    np.save(folder / "x.npy", np.ones(shape, np.float32))


def output_of(*command: Word, timeout: float | None = None) -> str:
    """Of any program, which must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unshare(*options: str) -> list[str]:
    """A prefix for a command in namespaces of its own. It skips the test where there are none."""
    words = ["unshare", "--user", "--map-root-user", *options]
    if subprocess.run([*words, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system does not allow user namespaces")
    return words


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def parent_of(process: int) -> int | None:
    """None if the process has ended."""
    try:
        state, parent, *_ = Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in "ZX" else int(parent)


def is_running(process: int) -> bool:
    return parent_of(process) is not None


def free_addresses(count: int) -> list[str]:
    """On a loopback address of this process's own, so that no other test or dialler takes one."""
    host = socket.inet_ntoa((127 << 24 | 1 << 23 | os.getpid()).to_bytes(4))
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((host, 0))) for _ in range(count)]
        return [f"{host}:{each.getsockname()[1]}" for each in sockets]


class Process:
    """A running command, whose standard output and error go to one file."""

    def __init__(self, popen: subprocess.Popen[bytes], log: Path) -> None:
        self.popen = popen
        self.log = log

    @property
    def text(self) -> str:
        return self.log.read_text()

    def wait(self) -> int:
        return self.popen.wait(PATIENCE)

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.text or self.popen.poll() is not None)
        assert text in self.text

    def expect(self, status: int, *texts: str) -> str:
        assert self.wait() == status, self.text
        for text in texts:
            assert text in self.text
        return self.text

    def children(self) -> list[int]:
        processes = sorted(int(name) for name in os.listdir("/proc") if name.isdigit())
        return [process for process in processes if parent_of(process) == self.popen.pid]


class Shell:
    """Runs the command in a folder of its own, with a TMPDIR of its own."""

    def __init__(self, tercet: Path, root: Path) -> None:
        self.tercet = tercet
        self.folder, self.temporary, self.logs = root / "work", root / "tmp", root / "logs"
        for folder in (self.folder, self.temporary, self.logs):
            folder.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.temporary), "TERM": "xterm-256color"}
        self.environment["XDG_STATE_HOME"] = str(root / "state")
        self.environment.pop("NO_COLOR", None)
        self.started: list[subprocess.Popen[bytes]] = []

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def files(self) -> set[str]:
        return {path.name for path in self.folder.iterdir()}

    def spawn(self, words: Sequence[Word], output: int) -> subprocess.Popen[bytes]:
        popen = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        self.started.append(popen)
        return popen

    def start(self, *words: Word, prefix: Sequence[Word] = ()) -> Process:
        log = self.logs / str(len(self.started))
        with log.open("wb") as output:
            return Process(self.spawn([*prefix, self.tercet, *words], output.fileno()), log)

    def succeed(self, *words: Word) -> str:
        return self.start(*words).expect(0)

    def refuse(self, *words: Word) -> str:
        """Also checks that the command leaves no file behind."""
        before = self.files()
        text = self.start(*words).expect(REFUSED)
        assert self.files() == before
        assert not list(self.temporary.iterdir())
        return text

    def on_terminal(self, *words: Word, until: str | None = None) -> str:
        """What the command shows on a terminal, to its end or until it has shown `until`."""
        screen, terminal = pty.openpty()
        popen = self.spawn([self.tercet, *words], terminal)
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as reader:
            while until is None or until.encode() not in shown:
                try:
                    shown += reader.read(4096)
                except OSError:  # the last writer has gone
                    break
            if until is not None:
                popen.terminate()
            popen.wait(PATIENCE)
        return shown.decode(errors="replace")

    def close(self) -> None:
        for popen in self.started:
            popen.kill()
            popen.wait()


def forge_seed(path: Path, other_holders: Path) -> None:
    """Changes a holder's file of shares under spdz2k, and mends its checksum. The last byte in
    which two holders' files differ belongs to a seed."""
    body, other = bytearray(path.read_bytes()[:-64]), other_holders.read_bytes()[:-64]
    body[-1 - len(os.path.commonprefix([bytes(body)[::-1], other[::-1]]))] ^= 1
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


class Deployment:
    """Keys and a session file for roles on loopback."""

    def __init__(
        self,
        shell: Shell,
        *options: Word,
        holders: Sequence[str] = ("alice", "bob"),
        provider: str | None = "provider",
        dial_only: str | None = None,
    ) -> None:
        self.shell = shell
        self.roles = [*holders, *([provider] if provider else [])]
        self.keys = {
            role: shell.succeed("keygen", f"{role}.key").split()[-1] for role in self.roles
        }
        self.addresses = dict(zip(self.roles, free_addresses(len(self.roles)), strict=True))
        words: list[Word] = [f"--holder={holder}" for holder in holders]
        words += [f"--provider={provider}"] if provider else []
        for role in self.roles:
            words.append(f"--key={role}={self.keys[role]}")
            address = f"--address={role}={self.addresses[role]}"
            words.append(f"--dial-only={role}" if role == dial_only else address)
        shell.succeed("init", *words, *options)

    def edited_session(self, old: str, new: str) -> str:
        """Writes a changed copy of the session file, and returns the option that selects it."""
        text = (self.shell / "session.toml").read_text()
        assert old in text
        (self.shell / "edited.toml").write_text(text.replace(old, new))
        return "--session=edited.toml"

    def words(self, role: str, *options: Word, plan: str = "plan.json") -> list[Word]:
        """The usual command line of a role. An option takes the place of the usual one."""
        usual = {
            "alice": ["--model=model.onnx"],
            "bob": ["--input=x.npy", "--output=y.npy"],
        }.get(role, [])
        given = {str(option).partition("=")[0] for option in options}
        kept = [word for word in [f"--key={role}.key", *usual] if word.split("=")[0] not in given]
        return ["party", plan, f"--role={role}", *kept, *options]

    def start(self, role: str, *options: Word, plan: str = "plan.json") -> Process:
        return self.shell.start(*self.words(role, *options, plan=plan))

    def start_all(self, **options: Sequence[Word]) -> dict[str, Process]:
        return {role: self.start(role, *options.get(role, ())) for role in self.roles}


def deploy_layer(shell: Shell, *options: Word, **roles: Any) -> Deployment:
    """A deployment, and plan.json for the model of `save_layer`."""
    save_layer(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    return Deployment(shell, *options, **roles)
