"""The package apart from its front ends: sessions, plans, models, errors, threads and signals."""

import ast
import math
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command_support import (
    ANSWER,
    PATIENCE,
    ROWS,
    Deployment,
    free_addresses,
    output_of,
    save_layer,
)

import tercet
from tercet import Input, LocalCluster, Published, Session

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "tests/data/formats"
SLOW = """
x = session.share(np.zeros((200, 200)))
for _ in range({steps}):
    x = np.maximum(x @ x, x)
"""


def python(program, *arguments):
    return output_of(sys.executable, "-c", program, *arguments, timeout=2 * PATIENCE)


def test_importing_and_using_it_loads_no_framework():
    program = """
import sys, tercet
assert tercet.Session.local().share([1, 2]).sum().get() == 3
print(*{"torch", "tensorflow", "keras", "ray", "tqdm"} & set(sys.modules))
"""
    assert python(program).strip() == ""


def test_it_works_when_the_frameworks_were_loaded_first():
    program = """
import tensorflow, torch
(torch.ones(1, requires_grad=True) * 2).backward()
import tercet
with tercet.LocalCluster() as cluster:
    session = cluster.connect()
    x = session.share(torch.tensor(3.0, requires_grad=True))
    (x * tercet.to_torch(session.share(tensorflow.constant(2.0)))).backward()
    print(tercet.get(x.grad).item(), torch.randn(2).device)
"""
    assert python(program).split() == ["2.0", "cpu"]


def test_the_stub_has_the_extensions_functions_with_their_types():
    stub = Path(tercet._core.__file__).with_name("_core.pyi").read_text()
    names = {getattr(node, "name", None) for node in ast.parse(stub).body}
    assert {name for name in dir(tercet._core) if callable(getattr(tercet._core, name))} <= names
    assert "::" not in stub  # a type of C++ that Python does not know


def test_the_command_comes_with_it():
    assert output_of(sys.executable, "-m", "tercet", "--version").split()[-1] == tercet.__version__


def test_an_onnx_model_agrees_with_onnx_runtime(session):
    path = ROOT / "tools/demo/model.onnx"
    images = np.load(ROOT / "tools/demo/images.npy")[:, None].astype(np.float32) / 255
    (wanted,) = onnxruntime.InferenceSession(path).run(None, {"image": images})
    model = tercet.Model.load(path)
    assert repr(model.inputs[0].shape) == "(batch, 1, 28, 28)"
    np.testing.assert_allclose(session.share(model)(images).get(), wanted, atol=0.01)
    session.serve("clothes", model)
    assert "clothes" in session.saved()
    (answer,) = session.query("clothes", {"image": images}).values()
    np.testing.assert_allclose(answer, wanted, atol=0.01)
    session.erase("clothes")


@tercet.plan(Input((None, 3), "bob"), Input((3,), "alice"), recipients="bob")
def step(x, total):
    return {"largest": np.max(x.reshape(x.shape[0], 3, 1), (1, 2)), "total": total + x.sum(0)}


def test_a_decorated_function_is_a_plan(session, tmp_path):
    assert [(x.name, x.roles) for x in step.outputs] == [
        ("largest", ("bob",)),
        ("total", ("alice",)),
    ]
    step.save(tmp_path / "plan.json")
    assert (
        tercet.Plan.load(tmp_path / "plan.json").sha256 == pickle.loads(pickle.dumps(step)).sha256
    )
    wanted = {"largest": ROWS.max(1), "total": ROWS.sum(0) + 1}
    ones = np.ones(3, np.float32)
    np.testing.assert_equal(tercet.get(step(session.share(ROWS), total=ones)), wanted)
    np.testing.assert_equal(session.run(step, {"x": ROWS, "total": ones}), wanted)
    with pytest.raises(TypeError, match="it takes x, total"):
        step(session.share(ROWS))


@pytest.mark.parametrize("protocol", ["beaver", "snn", "fss", "replicated", "spdz2k"])
def test_a_plans_cost_is_what_its_run_counts(protocol):
    session = Session.local(protocol, frac_bits=18)
    assert (session.settings.protocol, session.settings.frac_bits) == (protocol, 18)
    session.share(ROWS).mean().get()
    before = session.statistics()
    session.run(step, {"x": ROWS, "total": np.ones(3)})
    spent = (session.statistics() - before).compute
    cost = step.cost(protocol, batch=len(ROWS), frac_bits=18)[protocol]
    assert (cost["rounds"], cost["bytes"]) == (spent.rounds, spent.total_bytes)


def test_version_1_of_every_function_in_a_plan_still_runs():
    plan = tercet.Plan.load(FORMATS / "plan-v1.functions.json")
    x, y = np.array([[-1.5, 0.5, -1.5], [2, -0.25, 1]]), np.array([[1, 0.5, 2], [0.25, 3, 4]])
    labels, whole = np.array([1, 0, 1]), np.array([7, -7, 4])
    erf, sigmoid = np.vectorize(math.erf), 1 / (1 + np.exp(-x))
    softmax = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    of_x = ["abs", "sign", "floor", "reciprocal", "exp", "sin", "cos", "tanh"]
    of_both = ["minimum", "divide", "less", "less_equal", "equal"]
    wanted = {
        **{name: getattr(np, name)(x) for name in of_x},
        **{name: getattr(np, name)(x, y) for name in of_both},
        "sigmoid": sigmoid,
        "erf": erf(x),
        "gelu": x * (1 + erf(x / 2**0.5)) / 2,
        "gelu_tanh": x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
        "silu": x * sigmoid,
        "softplus": np.logaddexp(x, 0),
        "sqrt": y**0.5,
        "rsqrt": y**-0.5,
        "log": np.log(y),
        "cast": np.trunc(x),
        "pow": y**x,
        "trunc_divide": [3, -3, 2],
        "logical_not": x >= y,
        "logical_and": x < y,
        "logical_xor": x == y,
        "where": np.minimum(x, y),
        "softmax": softmax,
        "log_softmax": np.log(softmax),
        "cumsum": x.cumsum(1),
        "layer_norm": (x - x.mean(1, keepdims=True)) / (x.var(1, keepdims=True) + 0.125) ** 0.5,
        "min": [[-1.5], [-0.25]],
        "argmin": [2, 1],  # the last of equal ones
        "sort": [[0.5, -1.5], [2, 1]],
        "argsort": [[0, 2, 1], [1, 2, 0]],
        "look_up": x[labels],
        "one_hot": np.eye(2)[labels],
    }
    outputs = Session.local().run(plan, {"x": x, "y": y, "labels": labels, "whole": whole})
    assert outputs.keys() == wanted.keys()
    for name, values in outputs.items():
        np.testing.assert_allclose(
            values * 1.0, np.multiply(wanted[name], 1.0), atol=1e-4, err_msg=name
        )


@pytest.fixture
def optional_keys(shell):
    """The sample `options-v1` beside the keys and files of `workers-v1`, at free addresses."""
    for file in (FORMATS / "workers-v1").glob("*.*"):
        if file.is_file():
            copy = shell / file.name.replace(".pem", ".key")
            shutil.copyfile(file, copy)
            copy.chmod(0o600)
    addresses = dict(zip("1234", free_addresses(4), strict=True))
    for file in (FORMATS / "options-v1").iterdir():
        text = re.sub(r"127.0.0.1:700(\d)", lambda x: addresses[x[1]], file.read_text())
        (shell / file.name).write_text(text)


def test_version_1_of_a_workers_optional_keys_still_holds(shell, optional_keys):
    for worker in [shell.start("worker", f"{role}.toml") for role in ("alice", "bob", "provider")]:
        worker.wait_for("listens on")
    with Session.connect(shell / "session.toml", shell / "analyst.key") as session:
        assert (session.settings.guard, session.settings.max_abs) == (True, 255)
        (ages,) = session.search("ages")
        assert (ages.version, ages.array.get().tolist()) == ("2026.1", [31, 47, 59])
        x = session.share([1])
        for _ in range(30):
            x = x + x
        with pytest.raises(tercet.RefusedError, match="instructions"):
            x.get()
    assert (shell / "elsewhere/releases.jsonl").exists()


def test_version_1_of_a_session_with_a_modulus_still_runs(shell, optional_keys):
    save_layer(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    files = {
        "alice": ["--model=model.onnx"],
        "bob": ["--input=x.npy", "--output=y.npy"],
        "provider": [],
    }
    common = "party", "plan.json", "--session=modulus.toml"
    for process in [
        shell.start(*common, f"--role={role}", f"--key={role}.key", *own)
        for role, own in files.items()
    ]:
        process.expect(0, "modulo")
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)


def test_python_plays_one_role_and_the_command_the_others(shell):
    save_layer(shell.folder)
    model = tercet.Model.load(shell / "model.onnx")
    plan = tercet.plan(Input((None, 3), "bob"), recipients="bob")(
        lambda x: {"y": model.declare("alice")(x)}
    )
    plan.save(shell / "plan.json")
    deployment = Deployment(shell)
    others = [deployment.start(role) for role in ("alice", "provider")]
    with tercet.Party(shell / "session.toml", "bob", shell / "bob.key") as party:
        np.testing.assert_allclose(party.run(plan, {"x": ROWS})["y"], ANSWER, atol=1e-3)
        assert party.statistics().compute.rounds > 0
    with pytest.raises(tercet.RefusedError, match="closed"):
        party.statistics()
    assert [process.wait() for process in others] == [0, 0]


def test_a_party_runs_in_the_clear_only_if_it_allows_that(shell):
    plan = tercet.plan(tercet.Input((1,), "bob"), recipients="bob")(lambda x: {"y": x + 1})
    plan.save(shell / "plan.json")
    Deployment(shell, "--protocol=plain", provider=None)
    files = shell / "session.toml", "bob", shell / "bob.key"
    with pytest.raises(tercet.RefusedError, match="allow_plain"):
        tercet.Party(*files)
    alice = shell.start("party", "plan.json", "--role=alice", "--key=alice.key", "--allow-plain")
    with tercet.Party(*files, allow_plain=True) as party:
        assert party.run(plan, {"x": [2.0]})["y"].tolist() == [3]
    assert alice.wait() == 0


def test_each_kind_of_failure_has_its_exception():
    with pytest.raises(tercet.RefusedError, match="no protocol"):
        Session.local("rot13")
    with pytest.raises(tercet.RangeError):
        x = Session.local(range="network").share([1e6])
        (x * x).get()
    with LocalCluster(data=[Published("alice", "ages", [31.0, 47.0])]) as cluster:
        session = cluster.connect()
        (ages,) = session.search("ages")
        with pytest.raises(
            tercet.RefusedError, match="may not see a value that derives from alice/ages"
        ):
            ages.array.mean().get()
        cluster.kill("bob")
        with pytest.raises(tercet.PeerError, match="bob"):
            session.share([1])
        cluster.start("bob")
        session.save("kept", {"x": session.share([7])})
        session.refresh("kept")
        assert session.load("kept")["x"].get() == 7
        session.close()
        with pytest.raises(tercet.RefusedError, match="closed"):
            session.share([1])
    assert not cluster.folder.exists()


def test_other_threads_run_and_free_arrays_during_a_long_call(session):
    scope = {"np": np, "session": session}
    exec(SLOW.format(steps=40), scope)
    spare, turns, is_done = [session.share([i]) for i in range(50)], [], threading.Event()

    def meanwhile():
        while not is_done.wait(0.002):
            turns.append(len(spare))
            del spare[-1:]

    thread = threading.Thread(target=meanwhile)
    thread.start()
    scope["x"].get()
    count = len(turns)
    is_done.set()
    thread.join()
    assert count >= 10


def test_threads_that_share_a_session_take_turns(session):
    with ThreadPoolExecutor(4) as pool:
        squares = pool.map(lambda n: (session.share([n]) ** 2).get()[0], range(100))
    assert list(squares) == [n * n for n in range(100)]


@pytest.mark.parametrize(
    ("start", "call"),
    [
        ("Session.local()", "x.get()"),
        ("Session.local('plain')", "x.get()"),
        ("Session.local()", "np.sort(session.share(np.zeros((3000, 1000)))).get()"),
        ("Session.local()", "to_torch(x).sum().item()"),
        ("Session.connect('session.toml', 'client.key')", "x.get()"),
        ("Session.local()", "Party('alone.toml', 'alice', 'alice.key').run(idle)"),
    ],
)
def test_ctrl_c_stops_a_long_call(cluster, start, call):
    addresses = free_addresses(3)  # where no other role ever comes
    text = re.sub(
        r"127[.\d]+:\d+", lambda _: addresses.pop(), (cluster.folder / "session.toml").read_text()
    )
    (cluster.folder / "alone.toml").write_text(text)
    program = f"""
import signal, numpy as np
from tercet import *
signal.signal(signal.SIGINT, signal.default_int_handler)
idle = plan(Input((1,), "bob"), recipients="bob")(lambda x: x)
session = {start}
{SLOW.format(steps=500).replace("200", "600")}
{"to_torch(x)" if "torch" in call else ""}
print("ready", flush=True)
try:
    try:
        {call}
    finally:
        print("ended", flush=True)
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""
    words = [sys.executable, "-c", program]
    with subprocess.Popen(words, cwd=cluster.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "interrupted" in process.communicate(timeout=5)[0]
        finally:
            process.kill()
    assert cluster.connect().share([1]).get() == 1


def test_a_long_call_shows_a_bar_that_advances(session, capsys, monkeypatch):
    monkeypatch.setattr(tercet._progress, "DELAY", 0)
    monkeypatch.setattr(tercet._progress, "_is_wanted", None)
    for wanted in (None, True):
        tercet.show_progress(wanted)
        scope = {"np": np, "session": session}
        exec(SLOW.format(steps=150), scope)
        scope["x"].get()
        percents = [int(n) for n in re.findall(r"tercet: +(\d+)%", capsys.readouterr().err)]
        assert percents == sorted(percents)
        assert len(set(percents)) >= 2 if wanted else not percents  # this is no terminal
    assert tercet._progress._call.bar is None


@pytest.mark.parametrize(
    ("version", "mend"),
    [
        ("2.99.0", "install g++ 12 or newer.*, or run `pip install torch=="),
        ("2.1.0", "--upgrade torch"),
    ],
)
def test_another_pytorch_is_explained(version, mend, monkeypatch, tmp_path):
    import torch

    from tercet._torch.library import library

    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(tercet.RefusedError, match=mend.replace("+", r"\+")):
        library()
    monkeypatch.setenv("CXX", "false")
    with pytest.raises(tercet.RefusedError, match="pip install"):
        library()
    assert not list(tmp_path.rglob("*.so"))


def test_the_device_finds_its_headers_when_it_is_built_on_first_use(tmp_path):
    import torch

    from tercet._torch.library import _options, _sources

    unit = tmp_path / "all.cpp"
    unit.write_text("".join(f'#include "{source}"\n' for source in _sources()))
    headers = output_of("g++", "-M", *_options(Path(torch.__file__).parent), unit)
    assert "native/base/require.h" in headers
