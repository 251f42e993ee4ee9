"""`tercet party` on a training step, and the examples that use LibTorch."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from command_support import CHEATED, PEER_FAILED, REFUSED, Deployment, forge_seed, output_of

ROOT = Path(__file__).parents[2]
# Its step takes w - rate * x.T @ (x @ w - y) on four rows of alice's and bob's. Alice brings and
# gets w, and bob learns the loss. Its checkpoints are after one epoch of ROWS.
SAMPLE = ROOT / "tests/data/formats/training-v1"
ROWS = np.array([[(row * 7 + column * 3) % 11 / 8 - 0.5 for column in (0, 1)] for row in range(12)])
ANSWERS = ROWS @ [2, -1]
OPTIONS = {
    "alice": ["--input=x=alice-x.csv", "--input=y=alice-y.npy", "--state=first", "--trained=last"],
    "bob": ["--input=x=bob-x.csv", "--input=y=bob-y.npy", "--output=loss.csv"],
    "provider": [],
}
# To a session file of release 0.2. With nothing added, the roles compute in twice the bits.
ADDED_SETTINGS = ["", 'range = "network"\n']


@pytest.fixture
def deployment(shell):
    shutil.copy(SAMPLE / "step.json", shell.folder)
    for owner, part in {"alice": slice(5), "bob": slice(5, None)}.items():
        np.savetxt(shell / f"{owner}-x.csv", ROWS[part], delimiter=",")
        np.save(shell / f"{owner}-y.npy", ANSWERS[part])
    (shell / "first").mkdir()
    np.save(shell / "first/w.npy", [0.25, 0.5])
    return Deployment(shell, "--frac-bits=20")


def take_settings_of_release_0_2(shell, added):
    session = (shell / "session.toml").read_text()
    settings = '[settings]\nprotocol = "beaver"\nring_bits = 64\nfrac_bits = 20\n'
    start, end = session.index("[settings]"), session.index("[timeouts]")
    (shell / "session.toml").write_text(session[:start] + settings + added + session[end:])


def words(role, *options):
    return ["party", "step.json", f"--role={role}", f"--key={role}.key", *OPTIONS[role], *options]


def start_all(shell, *options):
    kept = {role: [f"--checkpoints={role}.checkpoints"] for role in ("alice", "bob")}
    return {role: shell.start(*words(role, *options, *kept.get(role, []))) for role in OPTIONS}


def expect_as_in_the_clear(shell, batches, rates):
    w, losses = np.array([0.25, 0.5]), []
    for rows, rate in zip(batches, rates, strict=True):
        error = ROWS[rows] @ w - ANSWERS[rows]
        losses.append(error @ error)
        w -= rate * error @ ROWS[rows]
    np.testing.assert_allclose(np.load(shell / "last/w.npy"), w, atol=2e-4)
    np.testing.assert_allclose(np.loadtxt(shell / "loss.csv"), losses, atol=1e-3)


def test_a_killed_run_resumes_and_ends_as_a_whole_one_would(shell, deployment):
    options = ["--epochs=1000", "--no-shuffle", "--checkpoint-every=250"]
    options += ["--learning-rate=0.001", "--learning-rate=2000=0.002"]
    roles = start_all(shell, *options)
    roles["bob"].wait_for("step 300 of 3000")
    roles["bob"].popen.kill()
    roles["alice"].expect(PEER_FAILED, "bob")
    roles["provider"].expect(PEER_FAILED)
    assert not (shell / "last/w.npy").exists()

    texts = {
        role: process.expect(0, "resuming after step", "only bob receives each step's loss")
        for role, process in start_all(shell, *options).items()
    }
    assert [role for role, text in texts.items() if "of 3000, loss" in text] == ["bob"]
    batches = [slice(0, 4), slice(4, 8), slice(8, 12)] * 1000
    expect_as_in_the_clear(shell, batches, [0.001] * 1999 + [0.002] * 1001)
    # Alice cannot know whether the guard has passed this run, so she keeps the one it started from.
    modes = [path.stat().st_mode & 0o077 for path in (shell / "alice.checkpoints").iterdir()]
    assert modes == [0, 0]


@pytest.mark.parametrize("added", ADDED_SETTINGS)
def test_a_step_and_checkpoints_of_format_1_still_run(shell, deployment, added):
    take_settings_of_release_0_2(shell, added)
    session = (shell / "session.toml").read_text()
    for role in deployment.roles:
        (shell / f"{role}.key").write_bytes((SAMPLE / f"{role}.pem").read_bytes())
        key = shell.succeed("keygen", "--show", f"{role}.key").split()[-1]
        session = session.replace(deployment.keys[role], key)
    (shell / "session.toml").write_text(session)
    for role in ("alice", "bob"):
        shutil.copytree(SAMPLE / f"{role}.checkpoints", shell / f"{role}.checkpoints")
    for process in start_all(shell, "--epochs=2").values():
        process.expect(0, "resuming after step 3 of 6")
    batches = [
        [2, 4, 6, 8],
        [0, 1, 5, 10],
        [3, 7, 9, 11],
        [0, 3, 7, 10],
        [2, 8, 9, 11],
        [1, 4, 5, 6],
    ]
    expect_as_in_the_clear(shell, batches, [0.25] * 6)

    other_order = words("bob", "--checkpoints=bob.checkpoints", "--order=1")
    shell.start(*other_order).expect(REFUSED, "has shares of another")


@pytest.mark.parametrize("added", ADDED_SETTINGS)
def test_checkpoints_of_format_2_resume_under_new_keys(shell, deployment, added):
    take_settings_of_release_0_2(shell, added)
    for role in ("alice", "bob"):
        name = f"{role}.checkpoints"
        shutil.copytree(SAMPLE.with_name("checkpoints-v2") / name, shell / name)
    for process in start_all(shell, "--epochs=2", "--no-shuffle").values():
        process.expect(0, "resuming after step 3 of 6")
    expect_as_in_the_clear(shell, [slice(0, 4), slice(4, 8), slice(8, 12)] * 2, [0.25] * 6)
    for path in ["last", "last/w.npy", "loss.csv"]:
        assert (shell / path).stat().st_mode & 0o077 == 0


def test_checkpoints_move_to_a_narrower_ring_with_the_range(shell, deployment):
    for epochs, added in enumerate(ADDED_SETTINGS, start=1):
        take_settings_of_release_0_2(shell, added)
        for process in start_all(shell, f"--epochs={epochs}", "--no-shuffle").values():
            process.expect(0, "resuming after step 3 of 6" if added else "")
    expect_as_in_the_clear(shell, [slice(0, 4), slice(4, 8), slice(8, 12)] * 2, [0.25] * 6)


def test_under_spdz2k_a_checkpoint_resumes_unless_a_holder_has_changed_it(shell, deployment):
    session = shell / "session.toml"
    session.write_text(session.read_text().replace('"beaver"', '"spdz2k"'))
    for epochs in (1, 2):
        for process in start_all(shell, f"--epochs={epochs}", "--no-shuffle").values():
            process.expect(0)
    expect_as_in_the_clear(shell, [slice(0, 4), slice(4, 8), slice(8, 12)] * 2, [0.25] * 6)
    later = ["step.json", "--role=bob", "--key=bob.key", "--steps=7-9", "--material=later"]
    assert "a run that resumes cannot use stored material" in shell.refuse("preprocess", *later)

    (shell / "last/w.npy").unlink()
    for path in (shell / "bob.checkpoints").iterdir():
        forge_seed(path, shell / "alice.checkpoints" / path.name)
    roles = start_all(shell, "--epochs=3", "--no-shuffle")
    roles["alice"].expect(CHEATED, "a check has failed")
    roles["provider"].expect(CHEATED, "a holder has cheated")
    assert not (shell / "last/w.npy").exists()


def deal(shell, name, *options):
    for process in [
        shell.start(
            *["preprocess", "step.json", f"--role={role}", f"--key={role}.key", *options],
            *([] if role == "provider" else [f"--material={role}.{name}"]),
        )
        for role in OPTIONS
    ]:
        process.expect(0)


def train_alone(shell, name, *options):
    """Without the provider."""
    return [
        shell.start(
            *words(role, f"--material={role}.{name}", f"--checkpoints={role}.kept", *options),
            "--no-shuffle",
        )
        for role in ("alice", "bob")
    ]


@pytest.mark.parametrize("added", ADDED_SETTINGS)
def test_holders_train_from_stored_material_and_go_on_with_more(shell, deployment, added):
    take_settings_of_release_0_2(shell, added)
    slower = "--learning-rate=5=0.01"
    deal(shell, "first", "--steps=3")
    for process in train_alone(shell, "first", "--epochs=2"):
        process.expect(REFUSED, "dealt for steps 1-3", "with --steps 1-6")
    for process in train_alone(shell, "first", "--learning-rate=0.001"):
        process.expect(REFUSED, "another --learning-rate")
    for process in train_alone(shell, "first"):
        process.expect(0, "spent run 1 of 1")
    deal(shell, "second", "--steps=4-6", slower)
    for process in train_alone(shell, "second", "--epochs=2", slower):
        process.expect(0, "resuming after step 3 of 6")
    batches = [slice(0, 4), slice(4, 8), slice(8, 12)] * 2
    expect_as_in_the_clear(shell, batches, [0.25] * 4 + [0.01] * 2)
    for process in train_alone(shell, "second", "--epochs=3", slower):
        process.expect(REFUSED, "no run is left")


@pytest.mark.parametrize(
    ("option", "message"),
    [("--runs=1", "add --steps N"), ("--steps=5-2", "count from 1"), ("--steps=1-", "501-1000")],
)
def test_dealing_for_a_step_needs_its_steps(shell, deployment, option, message):
    role = "--role=provider", "--key=provider.key"
    assert message in shell.refuse("preprocess", "step.json", *role, option)


def test_cost_counts_what_a_step_sends(shell, deployment):
    def sent(epochs):
        options = f"--epochs={epochs}", "--threads=1"
        for process in [shell.start(*words(x, *options, f"--stats={x}.json")) for x in OPTIONS]:
            process.expect(0)
        roles = (json.loads((shell / f"{x}.json").read_text())["roles"][x] for x in OPTIONS)
        return sum(role["bytes_sent"]["compute"] for role in roles)

    shell.succeed("cost", "step.json", "--frac-bits=20", "--json=cost.json")
    cost = json.loads((shell / "cost.json").read_text())["protocols"]["beaver"]
    assert sent(2) - sent(1) == 3 * cost["bytes"]
    assert sum(layer["bytes"] for layer in cost["layers"]) == cost["bytes"]


def test_the_owners_of_a_joint_table_compare_their_headers(shell, deployment):
    np.savetxt(shell / "alice-x.csv", ROWS[:5], delimiter=",", header="height,mass")
    np.savetxt(shell / "bob-x.csv", ROWS[5:, ::-1], delimiter=",", header="Mass,Height")
    texts = {
        role: process.expect(REFUSED, 'the owners of "x" have different headers')
        for role, process in start_all(shell).items()
    }
    assert 'column 1 is "height" here and "Mass" at bob' in texts["alice"]
    assert "height" not in texts["provider"].lower()
    own = {"bob": ["--columns=height,mass"]}
    roles = [shell.start(*words(role, "--no-shuffle", *own.get(role, []))) for role in OPTIONS]
    for process in roles:
        process.expect(0)
    expect_as_in_the_clear(shell, [slice(0, 4), slice(4, 8), slice(8, 12)], [0.25] * 3)


@pytest.mark.parametrize(
    ("role", "option", "message"),
    [
        ("bob", "--state=first", "bob brings no model; leave out --state"),
        ("bob", "--learning-rate=fast", "write a rate such as 0.01"),
        ("bob", "--learning-rate=0=0.1", "steps count from 1"),
        ("bob", "--epochs=0", "the number of epochs must be from 1"),
        ("provider", "--checkpoints=kept", "a provider keeps no checkpoints"),
    ],
)
def test_a_wrong_option_is_named(shell, deployment, role, option, message):
    assert message in shell.refuse(*words(role, option))


def test_another_precision_is_refused_and_inspect_says_who_learns_what(shell, deployment):
    session = deployment.edited_session("frac_bits = 20", "frac_bits = 16")
    assert "set frac_bits = 20" in shell.refuse(*words("bob", session))
    assert "needs --frac-bits 20" in shell.refuse("cost", "step.json", "--frac-bits=16")
    text = shell.succeed("inspect", "step.json")
    assert "each step takes rows of alice and bob as x: float64 [4, 2]" in text
    assert "only alice receives the last values of 2 number(s)" in text


def test_a_stock_module_gives_its_float_logits(tercet):
    text = output_of(tercet.parent / "examples/torch/stock_module", timeout=120)
    assert float(re.search(r"largest error: (.*)", text)[1]) < 0.002


def test_two_owners_learn_what_neither_could_alone(tercet):
    host = f"127.0.{os.getpid() % 250 + 1}.1"
    text = output_of(ROOT / "examples/torch/two_owners.sh", tercet.parent, host, timeout=120)
    assert float(re.search(r"accuracy: (.*)", text)[1]) > 0.93
