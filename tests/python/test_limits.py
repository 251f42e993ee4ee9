"""Small files that ask for too much are refused quickly, and slips lose nothing."""

import json

import numpy as np
import pytest
from command_support import REFUSED, Deployment, deploy_layer, node, save_layer, save_model

CAPPED = ["prlimit", "--as=2000000000", "--cpu=10"]


def plan_of(*instructions):
    """Instructions on one number of bob's. Only their sum is an output."""
    steps = [{"dtype": "float32"} | each for each in instructions]
    axes = list(range(len(steps[-1]["shape"])))
    steps.append(
        {"op": "sum", "with": {"axes": axes, "keep": [0]}, "shape": [], "dtype": "float32"}
    )
    return {
        "format": "tercet-plan",
        "version": 1,
        "notes": {},
        "inputs": [{"id": 0, "name": "x", "owner": "bob", "dtype": "float32", "shape": [1]}],
        "instructions": [{"id": i + 1, "of": [i]} | each for i, each in enumerate(steps)],
        "outputs": [{"name": "y", "value": len(steps), "to": ["bob"]}],
    }


def copies(count):
    return {"op": "broadcast_to", "shape": [count]}


SORT = {"op": "sort", "with": {"axis": [0], "count": [2**24], "descending": [0]}, "shape": [2**24]}
PLANS = {
    "copies": plan_of(copies(2**39)),
    "padding": plan_of(
        {"op": "pad", "with": {"before": [0], "after": [2**36]}, "shape": [2**36 + 1]}
    ),
    "sorting": plan_of(copies(2**24), SORT),
    "workspace": plan_of(copies(2**25), {"op": "log", "shape": [2**25]}),
}


@pytest.mark.parametrize("name", PLANS)
@pytest.mark.parametrize("role", ["bob", "provider"])
def test_a_plan_that_cannot_fit_is_refused_by_each_role_alone(shell, name, role):
    deployment = Deployment(shell, "--connect-timeout=0.1")
    (shell / "plan.json").write_text(json.dumps(PLANS[name]))
    np.save(shell / "x.npy", np.ones(1, np.float32))
    shell.start(*deployment.words(role), prefix=CAPPED).expect(REFUSED, "may use 2.0 GB")


def test_a_batch_that_cannot_fit_is_refused(shell):
    nodes = [node("Transpose", "x", "t"), node("MatMul", "x t", "y")]
    save_model(shell / "model.onnx", nodes, {"x": ["n", 1]}, {"y": ["n", "n"]})
    np.save(shell / "x.npy", np.ones((50_000, 1), np.float32))
    words = ["run", "model.onnx", "--input=x.npy", "--output=y.npy"]
    shell.start(*words, prefix=CAPPED).expect(REFUSED, "20.0 GB of memory", "smaller batch")


@pytest.mark.parametrize(
    ("file", "size", "limit"),
    [("session.toml", 2**25, 16), ("provider.key", 2**21, 1), ("plan.json", 2**40, 1024)],
)
def test_a_file_that_is_too_long_is_not_read(shell, file, size, limit):
    deployment = deploy_layer(shell)
    with (shell / file).open("r+b") as opened:
        opened.truncate(size)
    process = shell.start(*deployment.words("provider"), prefix=CAPPED)
    process.expect(REFUSED, f"{file}: it has more than {limit} MiB")


def test_a_session_file_cannot_nest_without_end(shell):
    deployment = deploy_layer(shell)
    option = deployment.edited_session("[settings]", f"[{'a.' * 500_000}settings]")
    assert "a line may have 100 dots" in shell.refuse(*deployment.words("provider", option))


def test_an_output_never_replaces_a_session_file_or_material(shell):
    deploy_layer(shell)
    (shell / "bob.material").write_bytes(b"tercet material\n" + bytes(100))
    for file, kind in [("session.toml", "a session file"), ("bob.material", "stored material")]:
        before = (shell / file).read_bytes()
        assert f"{file} is {kind}" in shell.refuse("compile", "model.onnx", "-o", file)
        assert (shell / file).read_bytes() == before


def test_a_key_that_others_can_read_is_refused(shell):
    deployment = deploy_layer(shell, "--connect-timeout=0.1")
    deployment.start("provider").expect(3)
    (shell / "provider.key").chmod(0o640)
    deployment.start("provider").expect(2, "chmod 600 provider.key")


def test_a_message_cannot_steer_the_terminal(shell):
    save_layer(shell.folder)
    text = shell.refuse("run", "model.onnx", "--input=\x1b[2J\u202e.npy", "--output=y.npy")
    assert " [2J" in text
    assert "\x1b" not in text
    assert "\u202e" not in text
