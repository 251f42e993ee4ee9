"""Three organisations, each with a Ray cluster of its own, in a network namespace with no way out.

The long tests classify all of Fashion-MNIST's test images, and print what a shard costs:

    pytest -m long -s tests/python/test_ray.py
"""

import contextlib
import gzip
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command_support import Deployment, parent_of, unshare

import tercet
import tercet.ray
from tercet.ray._cluster import capacity_for
from tercet.ray._results import Results
from tercet.ray._rows import Rows, rows_in

HERE = Path(__file__).parent
ROLES = ["alice", "bob", "provider"]
TIMEOUT = 120
# Its first process takes all others with it, Ray's too.
ISOLATE = "--net --pid --fork --kill-child --mount-proc".split()


def attempts_to_leave(snmp):
    names, counts = snmp.splitlines()[:2]
    return int(counts.split()[names.split().index("OutNoRoutes")])


def environment_in(scratch):
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], scratch)
    return os.environ | homes | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Organisations:
    def __init__(self, shell, count, *options):
        model = HERE.parents[1] / "tools/demo/model.onnx"
        path = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz"
        pixels = np.frombuffer(gzip.decompress(Path(path).read_bytes()), np.uint8, offset=16)
        self.images = pixels.reshape(-1, 1, 28, 28)[:count].astype(np.float32) / 255
        np.save(shell / "x.npy", self.images)
        shutil.copy(model, shell / "model.onnx")
        self.model = tercet.Model.load(model)
        self.plan = tercet.plan(tercet.Input((None, 1, 28, 28), "bob"), recipients="bob")(
            lambda x: {"y": self.model.declare("alice")(x)}
        )
        self.plan.save(shell / "plan.json")
        Deployment(shell, *options)

        self.shell, self.lines = shell, queue.Queue()
        self.scratch = tempfile.TemporaryDirectory(dir="/tmp")  # a socket's path must be short
        script = "ip link set lo up\n"
        for role in ROLES:
            os.mkfifo(shell / f"{role}.jobs")
            script += f'RAY_TMPDIR=$3/{role} "$1" "$2" {role} <{role}.jobs &\n'
        environment = environment_in(self.scratch.name)
        arguments = sys.executable, HERE / "ray_role.py", self.scratch.name
        self.process = subprocess.Popen(
            [*unshare(*ISOLATE), "sh", "-c", script + "wait", "sh", *arguments],
            cwd=shell.folder, env=environment, stdout=subprocess.PIPE, text=True,
        )  # fmt: skip
        shell.started.append(self.process)
        threading.Thread(
            target=lambda: [*map(self.lines.put, self.process.stdout), self.lines.put(None)],
            daemon=True,
        ).start()
        self.jobs = [open(shell / f"{role}.jobs", "w", buffering=1) for role in ROLES]

    def run(self, on_event=lambda shard, event: None, **job):
        """Gives bob's events, and how each role ended."""
        for jobs in self.jobs:
            print(json.dumps({"shards": 8, **job}), file=jobs)
        events, ends = [], {}
        while len(ends) < len(ROLES):
            line = self.lines.get(timeout=TIMEOUT)
            assert line is not None, "the organisations have gone"
            if not line.startswith("@"):
                continue
            _, role, subject, rest = line.strip().split(" ", 3)
            if subject == "ended":
                ends[role] = rest
            elif role == "bob":
                events.append((int(subject), rest))
                on_event(*events[-1])
        return events, ends

    def processes(self):
        def is_ours(process):
            return process == self.process.pid or bool(process and is_ours(parent_of(process)))

        return [int(name) for name in os.listdir("/proc") if name.isdigit() and is_ours(int(name))]

    def kill_a_running_shard(self):
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            for process in self.processes():
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    if Path(f"/proc/{process}/cmdline").read_bytes().startswith(b"ray::Shard.run"):
                        return os.kill(process, signal.SIGKILL)
        pytest.fail("no shard was running")

    def attempts_to_leave(self):
        return attempts_to_leave(Path(f"/proc/{self.process.pid}/net/snmp").read_text())

    def answers(self):
        assert not np.load(self.shell / "alice.npz").files
        return np.load(self.shell / "bob.npz")["y"]

    def single_run(self):
        inputs = {"x": self.images, **self.model.weights("alice")}
        answers = tercet.Session.local(rounding="exact").run(self.plan, inputs)["y"]
        (wanted,) = onnxruntime.InferenceSession(self.shell / "model.onnx").run(
            None, {"image": self.images}
        )
        np.testing.assert_allclose(answers, wanted, atol=0.05)
        return answers

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.scratch.name, ignore_errors=True)


@pytest.mark.parametrize("count", [1500, pytest.param(10_000, marks=pytest.mark.long)])
def test_shards_give_the_answers_of_a_single_run_whatever_happens(shell, count):
    # Exact rounding gives the same bits in every run.
    with contextlib.closing(
        Organisations(shell, count, "--rounding=exact", "--range=network")
    ) as them:
        killed = []

        def kill_once(shard, event):
            if (shard, event) == (2, "started") and not killed:
                killed.append(them.kill_a_running_shard())

        events, ends = them.run(kill_once, name="job", stop_after=4, parallel=2)
        assert "failed" in dict(map(reversed, events))
        assert ends["bob"].startswith("KeyboardInterrupt")
        assert ends["alice"].startswith("PeerError") and "bob" in ends["alice"]

        done = {shard for shard, event in events if event == "done"}
        events, ends = them.run(name="job", parallel=2)
        assert all(float(seconds) > 0 for seconds in ends.values())
        assert not done & {shard for shard, _ in events}
        np.testing.assert_array_equal(them.answers(), them.single_run())
        assert them.attempts_to_leave() == 0

        _, ends = them.run(name="job", shards=4)
        assert "differs in its shards" in ends["bob"]

        np.save(shell / "x.npy", them.images[:4] * np.nan)
        _, ends = them.run(name="unfit", shards=1, attempts=1)
        assert ends["bob"].startswith("RefusedError") and "NaN" in ends["bob"]
        assert ends["alice"].startswith("PeerError") and "NaN" not in ends["alice"]


def test_a_head_node_that_the_command_starts_calls_nobody_and_takes_the_users_token():
    script = """ip link set lo up
        export RAY_TMPDIR=$XDG_CACHE_HOME
        "$0" -m tercet.ray get-auth-token --generate >/dev/null
        test -s "$HOME/.ray/auth_token"
        "$0" -m tercet.ray start --head --num-cpus=1 --object-store-memory=100000000 >&2
        until grep -qr "Usage reporting is disabled" "$RAY_TMPDIR"; do sleep 0.1; done
        sleep 1
        cat /proc/net/snmp"""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        words = [*unshare(*ISOLATE), "sh", "-ec", script, sys.executable]
        snmp = subprocess.check_output(
            words, env=environment_in(scratch), text=True, timeout=TIMEOUT
        )
    assert attempts_to_leave(snmp) == 0


@pytest.mark.long
def test_what_a_shard_costs(shell):
    with contextlib.closing(Organisations(shell, 10_000)) as them:
        wanted = them.single_run()
        for shards in (1, 8, 200):
            seconds = []
            for repeat in range(3):
                _, ends = them.run(name=f"{shards}.{repeat}", shards=shards, parallel=1, cpus=2)
                np.testing.assert_allclose(them.answers(), wanted, atol=0.05)
                seconds.append(float(ends["bob"]))
            print(f"{shards} shard(s): {np.median(seconds):.2f} s")
        print(them.plan.cost("beaver", 1250)["beaver"]["bytes"], "bytes for 1,250 rows")


def plan_of(function):
    inputs = tercet.Input((None, 2), "bob"), tercet.Input((2,), "alice")
    return tercet.plan(*inputs, recipients="bob")(function)


def test_a_job_that_cannot_be_split_is_refused():
    rows = {"x": np.ones((4, 2))}
    assert rows_in(plan_of(lambda x, w: x @ w), "bob", rows) == 4
    with pytest.raises(tercet.RefusedError, match="cannot be split"):
        rows_in(plan_of(lambda x, w: x - x.mean(0)), "bob", rows)
    with pytest.raises(tercet.RefusedError, match="gives alice the inputs"):
        rows_in(plan_of(lambda x, w: x @ w), "alice", rows)


def test_roles_on_one_cluster_are_refused(monkeypatch):
    monkeypatch.setattr(tercet.ray.ray, "nodes", lambda: [{"NodeID": "one"}])
    with pytest.raises(tercet.RefusedError, match="two roles are on one Ray cluster"):
        tercet.ray._agree(lambda message: dict.fromkeys(ROLES, message), {}, 8, 1)


def test_shards_are_counted_node_by_node(monkeypatch):
    nodes = [{"Alive": True, "Resources": {"CPU": count}} for count in (3.0, 3.0, 1.0)]
    nodes += [{"Alive": True, "Resources": {}}, {"Alive": False, "Resources": {"CPU": 64.0}}]
    monkeypatch.setattr(tercet.ray.ray, "nodes", lambda: nodes)
    assert [capacity_for(cpus) for cpus in (0.1, 1, 2, 3)] == [70, 7, 2, 2]
    with pytest.raises(tercet.RefusedError, match="fits no node .* has 3; lower `cpus`"):
        capacity_for(4)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core has no threads to spare")
def test_a_shard_computes_with_no_more_threads_than_its_cpus():
    program = """if True:
        import os, sys, numpy as np, tercet
        from tercet.ray._shard_pool import Shard

        Shard(None, b"", "bob", {}, float(sys.argv[1]), False)
        before = len(os.listdir("/proc/self/task"))
        with tercet.Session.local() as session:
            x = session.share(np.ones((256, 256)))
            (x @ x).get()
        print(len(os.listdir("/proc/self/task")) - before)"""
    helpers = [
        int(subprocess.check_output([sys.executable, "-c", program, x])) for x in ("1", "1.5")
    ]
    assert helpers == [0, 1]


def test_a_shard_without_a_stamp_is_refused_and_left_as_it_is(tmp_path):
    sample = HERE.parent / "data/formats/shards-v1"
    folder = shutil.copytree(sample, tmp_path / "job")
    plan, inputs = tercet.Plan.load(folder / "plan.json"), {"x": np.ones((4, 2))}
    with pytest.raises(tercet.RefusedError, match="shard-0.npz has no stamp"):
        Results(folder, "bob", plan, Rows(plan, 4, 4), inputs)
    assert all((folder / x.name).read_bytes() == x.read_bytes() for x in sample.iterdir())


def test_version_1_of_a_folder_still_resumes(tmp_path):
    """Of four shards, two are done, one is cut short and one is out of range."""
    formats = HERE.parent / "data/formats"
    folder = shutil.copytree(formats / "shards-v1.stamped", tmp_path / "job")
    shutil.copy(formats / "shards-v1/shard-2.npz", folder)
    np.savez(folder / "shard-3.npz", **np.load(formats / "shards-v1/shard-1.npz"), stamp="3")
    plan, settings = (
        tercet.Plan.load(formats / "shards-v1/plan.json"),
        {"protocol": "beaver", "guard": True},
    )
    results = Results(folder, "bob", plan, Rows(plan, 4, 4), {"x": np.ones((4, 2))}, settings)
    assert results.finished() == [0, 1, 3]
    with pytest.raises(tercet.RangeError, match="shard 3: the guard"):
        results.outputs(3)
    results.keep_common(lambda _: {"alice": {"0": "5d41402abc4b", "1": "another attempt"}})
    assert results.finished() == [0]
    assert results.outputs(0)["y"].tolist() == [1.5]
    with pytest.raises(tercet.RefusedError, match="differs in its inputs"):
        Results(folder, "bob", plan, Rows(plan, 4, 4), {"x": np.zeros((4, 2))}, settings)


def test_a_folder_keeps_only_shards_of_its_settings_and_of_everyones_attempt(tmp_path):
    plan = plan_of(lambda x, w: {"y": x @ w})

    def opened(guard=False):
        inputs = {"x": np.ones((4, 2))}
        return Results(tmp_path / "job", "bob", plan, Rows(plan, 4, 4), inputs, {"guard": guard})

    for shard in range(3):
        opened().add(shard, {"y": np.ones(1)}, f"attempt {shard}")
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.rglob("*"))
    alices = {"0": "attempt 0", "1": "with other weights", "3": "attempt 3"}
    opened().keep_common(lambda own: {"alice": alices, "bob": json.loads(json.dumps(own))})
    assert opened().finished() == [0]
    with pytest.raises(tercet.RefusedError, match="differs in its settings"):
        opened(guard=True)
