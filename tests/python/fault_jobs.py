"""Each kind of job, run through a `Network`, and what must hold of it after any fault."""

import re
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
from command_support import Deployment, Process, node, save_model
from fault_network import Network

import tercet
from tercet.federated import Federation

SILENCE, CONNECT = 2, 4  # seconds
RANDOM = np.random.default_rng(10)
ROWS = RANDOM.uniform(-1, 1, (96, 48)).astype(np.float32)
WEIGHTS = RANDOM.uniform(-0.3, 0.3, (48, 48)).astype(np.float32)


def save_network(path, weights):
    nodes = [node("MatMul", "x w", "p"), node("Relu", "p", "h"), node("MatMul", "h w", "y")]
    save_model(path, nodes, {"x": ["n", 48]}, {"y": ["n", 48]}, {"w": weights})


def is_answer(path, weights=WEIGHTS):
    return np.allclose(np.load(path), np.maximum(ROWS @ weights, 0) @ weights, atol=2e-3)


def masked_blocks(recording):
    """The first bytes of each long message that a role has received."""
    blocks, at, contents = set(), 0, recording.read_bytes() if recording.exists() else b""
    while at + 48 <= len(contents):
        (size,) = struct.unpack_from("<Q", contents, at + 8)
        if size >= 4096:
            blocks.add(contents[at + 16 : at + 48])
        at += 16 + size
    return blocks


class Job:
    """A live run. `start` gives the processes that are to end, and `check` gets their statuses."""

    options = ()

    def __init__(self, shell, protocol):
        self.shell, self.attempts, self.seen = shell, 0, set()
        has_three = protocol == "replicated"
        roles = {"holders": ("alice", "bob", "carol"), "provider": None}
        self.deployment = Deployment(
            shell, f"--protocol={protocol}", f"--silence-timeout={SILENCE}",
            f"--connect-timeout={CONNECT}", *self.options, **(roles if has_three else {}),
        )  # fmt: skip
        self.network = Network(self.deployment.addresses, [*self.deployment.roles, "client"])
        for dialler, routes in self.network.routes.items():
            text = (shell / "session.toml").read_text()
            text = re.sub(r"127[.\d]+:\d+", lambda x, routes=routes: routes.get(x[0], x[0]), text)
            (shell / f"{dialler}.session").write_text(text)
        save_network(shell / "model.onnx", WEIGHTS)
        np.save(shell / "x.npy", ROWS)
        shell.succeed("compile", "model.onnx", "-o", "plan.json")
        self.processes = {}

    def prepare(self):
        """What an attempt needs, and no fault is to hit."""

    def party(self, role, *options, plan="plan.json"):
        recording = f"--record-received={self.shell.logs}/{role}.{self.attempts}"
        return self.deployment.start(
            role, f"--session={role}.session", recording, *options, plan=plan
        )

    def start(self):
        (self.shell / "y.npy").unlink(missing_ok=True)
        return {role: self.party(role) for role in self.deployment.roles}

    def check(self, statuses):
        if statuses["bob"] == 0 or (statuses["bob"] < 0 and (self.shell / "y.npy").exists()):
            assert is_answer(self.shell / "y.npy")
        else:
            assert not (self.shell / "y.npy").exists()

    def check_masks(self):
        """The inputs are the same in every attempt, so a mask that came again would show."""
        for role in ("alice", "bob"):
            blocks = {(role, x) for x in masked_blocks(self.shell.logs / f"{role}.{self.attempts}")}
            assert not blocks & self.seen
            self.seen |= blocks

    def deal(self, runs, prefix):
        def words(role):
            material = [] if role == "provider" else [f"--material={role}.material"]
            own = [
                f"--role={role}",
                f"--key={role}.key",
                f"--session={prefix or role + '.session'}",
            ]
            return [
                "preprocess",
                "plan.json",
                f"--batch={len(ROWS)}",
                f"--runs={runs}",
                *own,
                *material,
            ]

        for path in self.shell.folder.glob("*.material"):
            path.unlink()
        return {role: self.shell.start(*words(role)) for role in self.deployment.roles}

    def spend(self):
        (self.shell / "y.npy").unlink(missing_ok=True)
        return {role: self.party(role, f"--material={role}.material") for role in ("alice", "bob")}


class Preprocessing(Job):
    def start(self):
        return self.deal(2, None)

    def check(self, statuses):
        stores = [(self.shell / f"{role}.material").exists() for role in ("alice", "bob")]
        for role, has_store in zip(("alice", "bob"), stores, strict=True):
            assert has_store or statuses[role] != 0  # a store that is whole may precede a failure
        if all(stores):
            assert [process.wait() for process in self.spend().values()] == [0, 0]
            assert is_answer(self.shell / "y.npy")


class StoredRun(Job):
    def __init__(self, shell, protocol):
        super().__init__(shell, protocol)
        assert not any(process.wait() for process in self.deal(3, "session.toml").values())

    start = Job.spend


class Training(Job):
    """The sample's step takes w - rate * x.T @ (x @ w - y), on four rows."""

    options = ("--frac-bits=20",)
    EPOCHS, RATE, X = 20, 0.05, ROWS[:12, :2].astype(float)

    def __init__(self, shell, protocol):
        super().__init__(shell, protocol)
        shutil.copy(Path(__file__).parents[1] / "data/formats/training-v1/step.json", shell.folder)
        for owner, rows in {"alice": self.X[:5], "bob": self.X[5:]}.items():
            np.save(shell / f"{owner}-x.npy", rows)
            np.save(shell / f"{owner}-y.npy", rows @ [2, -1])
        (shell / "first").mkdir()
        np.save(shell / "first/w.npy", [0.25, 0.5])

    def start(self):
        for folder in ["last", *(["alice.kept", "bob.kept"] if self.attempts == 2 else [])]:
            shutil.rmtree(self.shell / folder, ignore_errors=True)  # the third attempt resumes
        common = [
            f"--epochs={self.EPOCHS}",
            f"--learning-rate={self.RATE}",
            "--no-shuffle",
            "--checkpoint-every=7",
        ]
        own = {"alice": ["--state=first", "--trained=last"], "bob": ["--output=loss.csv"]}
        for role, options in own.items():
            options += [
                f"--checkpoints={role}.kept",
                *(f"--input={k}={role}-{k}.npy" for k in "xy"),
            ]
        return {
            role: self.shell.start(
                "party", "step.json", f"--role={role}", f"--key={role}.key",
                f"--session={role}.session", *common, *own.get(role, []),
            )
            for role in self.deployment.roles
        }  # fmt: skip

    def check(self, statuses):
        if statuses["alice"] > 0:
            assert not (self.shell / "last/w.npy").exists()
        elif statuses["alice"] == 0:
            w = np.array([0.25, 0.5])
            for rows in np.split(self.X, 3) * self.EPOCHS:
                w -= self.RATE * (rows @ w - rows @ [2, -1]) @ rows
            np.testing.assert_allclose(np.load(self.shell / "last/w.npy"), w, atol=2e-4)


class OnWorkers(Job):
    """A query. Only the client is to end, and the workers are to serve on."""

    CLIENTS = ("client", "lead", "north", "south")
    CLIENT = ("--session=client.session", "--key=client.key")

    def __init__(self, shell, protocol):
        super().__init__(shell, protocol)
        keys = {name: shell.succeed("keygen", f"{name}.key").split()[-1] for name in self.CLIENTS}
        clients = "".join(f'[[client]]\nname = "{k}"\nkey = "{x}"\n' for k, x in keys.items())
        for role in self.deployment.roles:
            committee = f'[[committee]]\nname = "main"\nsession = "{role}.session"\n'
            (shell / f"{role}.toml").write_text(
                f'version = 1\nkey = "{role}.key"\n{committee}{clients}'
            )
        self.revive()
        shell.succeed("serve", "model.onnx", *self.CLIENT)

    def revive(self):
        for role in self.deployment.roles:
            if role not in self.processes or self.processes[role].popen.poll() is not None:
                self.processes[role] = self.shell.start("worker", f"{role}.toml")
                self.processes[role].wait_for("listens on")

    def query(self):
        (self.shell / "y.npy").unlink(missing_ok=True)
        return self.shell.start("query", "model", "--input=x.npy", "--output=y.npy", *self.CLIENT)

    def start(self):
        return {"client": self.query()}

    def check(self, statuses):
        super().check({"bob": statuses["client"]})


class Serving(OnWorkers):
    """Each attempt replaces the model with a multiple of it."""

    served = 1

    def start(self):
        save_network(self.shell / "model.onnx", WEIGHTS / (1 + self.attempts))
        return {"client": self.shell.start("serve", "model.onnx", *self.CLIENT)}

    def check(self, statuses):
        self.query().expect(0)
        if statuses["client"] == 0 or not is_answer(self.shell / "y.npy", WEIGHTS / self.served):
            self.served = 1 + self.attempts
        assert is_answer(self.shell / "y.npy", WEIGHTS / self.served)


class Reporting(OnWorkers):
    """The last of three clients reports in a federated round."""

    SIZE = 40_000
    PROGRAM = f"""
import sys, numpy as np, tercet
try:
    session = tercet.Session.connect("client.session", "client.key")
    federation = tercet.federated.Federation(session, "study")
    federation.report(federation.fetch(), {{"w": np.full({SIZE}, 8.0)}}, 2)
except tercet.PeerError as error:
    print(error)
    sys.exit(3)
"""

    def federation(self, client):
        session = tercet.Session.connect(self.shell / "session.toml", self.shell / f"{client}.key")
        return Federation(session, "study")

    def prepare(self):
        zeros = {"w": np.zeros(self.SIZE)}
        current = self.federation("lead").open(zeros, ["client", "north", "south"], 3)
        for client in ("north", "south"):
            self.federation(client).report(current, zeros, 1)

    def start(self):
        log = self.shell.logs / f"client.{self.attempts}"
        with log.open("wb") as output:
            popen = self.shell.spawn([sys.executable, "-c", self.PROGRAM], output.fileno())
        return {"client": Process(popen, log)}

    def check(self, statuses):
        client = self.federation("client")
        current = client.status()
        if "client" not in current.reported:
            assert statuses["client"] != 0
            client.report(current, {"w": np.full(self.SIZE, 8.0)}, 2)
        np.testing.assert_allclose(self.federation("lead").close()["w"], 4, atol=1e-6)
