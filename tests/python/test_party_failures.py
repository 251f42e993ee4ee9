"""`tercet party`: bad input, disagreement, and peers that fail."""

from __future__ import annotations

import signal
import time
from collections.abc import Mapping

import numpy as np
import onnx
import pytest
from command_support import (
    ANSWER,
    PEER_FAILED,
    REFUSED,
    ROWS,
    WEIGHTS,
    Deployment,
    Process,
    Shell,
    deploy_layer,
    free_addresses,
    node,
    save_layer,
    save_model,
    save_slow_job,
)

ROLES = ["alice", "bob", "provider"]


def expect_no_output(shell: Shell) -> None:
    assert not [name for name in shell.files() if name == "y.npy" or name.startswith(".")]


def expect_private_refusal(roles: Mapping[str, Process], owner: str, detail: str) -> None:
    roles[owner].expect(REFUSED, detail)
    for role in roles.keys() - {owner}:
        text = roles[role].expect(PEER_FAILED)
        assert text.endswith(f"tercet: {owner} stopped: its input was refused\n")
        assert detail not in text


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_bad_value_is_detailed_only_to_its_owner(shell: Shell, value: float) -> None:
    deployment = deploy_layer(shell)
    rows = ROWS.copy()
    rows[3, 1] = value
    np.save(shell / "x.npy", rows)
    expect_private_refusal(deployment.start_all(), "bob", "[3, 1]")
    expect_no_output(shell)


def test_a_wrong_shape_is_detailed_only_to_its_owner(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    np.save(shell / "x.npy", ROWS.T)
    expect_private_refusal(deployment.start_all(), "bob", "[3, 4]")


def test_a_wrong_type_is_detailed_only_to_its_owner(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (int64[n, 3] x) => (int64[n, 3] y) '
        "{ y = Add(x, x) }"
    )
    onnx.save(model, shell / "model.onnx")
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    expect_private_refusal(deployment.start_all(), "bob", "type int64, but the value at [1, 2]")


@pytest.mark.parametrize(("owner", "name"), [("bob", "x.npy"), ("alice", "model.onnx")])
def test_a_damaged_file_is_detailed_only_to_its_owner(shell: Shell, owner: str, name: str) -> None:
    deployment = deploy_layer(shell)
    (shell / name).write_bytes((shell / name).read_bytes()[:-20])
    expect_private_refusal(deployment.start_all(), owner, name)


def test_a_model_must_be_the_plans(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    nodes = [node("MatMul", "x w", "y")]
    save_model(shell / "model.onnx", nodes, {"x": ["n", 3]}, {"y": ["n", 2]}, {"w": WEIGHTS})
    expect_private_refusal(deployment.start_all(), "alice", "not the one that the plan")


def test_an_owner_hears_at_once_and_tells_whoever_is_there(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    np.save(shell / "x.npy", ROWS * np.nan)
    roles = {role: deployment.start(role) for role in ["alice", "bob"]}
    roles["bob"].wait_for("NaN")
    assert roles["bob"].popen.poll() is None
    start = time.monotonic()
    expect_private_refusal(roles, "bob", "NaN")
    assert time.monotonic() - start < 8


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("ring_bits = 128", "ring_bits = 96", "ring: alice and provider have 128 bits; bob has 96"),
        ("frac_bits = 32", "frac_bits = 12", "precision: alice and provider have 32 fractional"),
        ('range = "wide"', 'range = "network"', "alice and provider have wide; bob has network"),
        ('rounding = "stochastic"', 'rounding = "exact"', "bob has exact"),
        ("# guard = false", "guard = false", "alice and provider have range checks; bob has none"),
    ],
)
def test_everyone_names_a_setting_that_differs(
    shell: Shell, old: str, new: str, difference: str
) -> None:
    deployment = deploy_layer(shell)
    for process in deployment.start_all(bob=[deployment.edited_session(old, new)]).values():
        process.expect(REFUSED, difference)
    expect_no_output(shell)


def test_everyone_names_a_plan_that_differs(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    text = shell.succeed("compile", "model.onnx", "-o", "greedy.json", "--recipient=alice,bob")
    roles = [deployment.start("alice", "--output=stolen.npy", plan="greedy.json")]
    roles += [deployment.start(role) for role in ROLES[1:]]
    for process in roles:
        process.expect(REFUSED, f"plan: alice has SHA-256 {text.split()[-1]}; bob and provider")
    assert "stolen.npy" not in shell.files()


def test_everyone_names_batch_sizes_that_differ(shell: Shell) -> None:
    save_layer(shell.folder)
    shape: list[int | str] = ["n", 3]
    save_model(
        shell / "model.onnx", [node("Add", "x z", "y")], {"x": shape, "z": shape}, {"y": shape}
    )
    np.save(shell / "z.npy", ROWS[:3])
    shell.succeed("compile", "model.onnx", "-o", "plan.json", "--input-owner", "z=alice")
    for process in Deployment(shell).start_all(alice=["--input=z.npy"]).values():
        process.expect(REFUSED, "batch size: alice has 3; bob has 4")


def test_a_key_file_that_is_not_the_roles_is_refused_at_once(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    text = shell.refuse(*deployment.words("bob", "--key=alice.key"))
    assert "alice.key is not the key of bob" in text
    assert "waiting" not in text


@pytest.mark.parametrize("role", ROLES)
def test_a_role_with_a_key_that_the_others_did_not_pin_stops_everyone(
    shell: Shell, role: str
) -> None:
    deployment = deploy_layer(shell, "--connect-timeout=2")
    key = shell.succeed("keygen", "new.key").split()[-1]
    options = ["--key=new.key", deployment.edited_session(deployment.keys[role], key)]
    for process in deployment.start_all(**{role: options}).values():
        assert process.wait() in (REFUSED, PEER_FAILED)
        verdict = process.text.splitlines()[-1]
        assert role in verdict
        assert "key" in verdict
    expect_no_output(shell)


def test_two_processes_in_one_role_stop_everyone(shell: Shell) -> None:
    deployment = deploy_layer(shell, "--connect-timeout=5", dial_only="bob")
    for process in [deployment.start(role) for role in ["alice", "bob", "bob"]]:
        assert "bob" in process.expect(REFUSED, "two processes").splitlines()[-1]
    expect_no_output(shell)


def test_a_taken_port_is_refused(shell: Shell) -> None:
    deployment = deploy_layer(shell, "--connect-timeout=1")
    twins = [deployment.start("alice") for _ in range(2)]
    refused = [process for process in twins if process.wait() == REFUSED]
    assert len(refused) == 1
    assert deployment.addresses["alice"] in refused[0].text


@pytest.mark.parametrize(
    ("role", "options", "message"),
    [
        ("bob", "--input x.npy", "add --output y=FILE"),
        ("bob", "--output y.npy", "add --input x=FILE"),
        ("bob", "--input x.npy --output x.npy", "this command reads it"),
        ("bob", "--input x.npy --output y.npy --stats plan.json", "this command reads it"),
        ("bob", "--input x.npy --output y.npy --stats bob.key", "private key"),
        ("bob", "--input x.npy --output absent/y.npy", "no folder absent"),
        ("bob", "--input x.npy --output y.npy --model model.onnx", "bob brings no model"),
        ("alice", "", "add --model"),
        ("alice", "--model model.onnx --output y=y.npy", "no output that alice receives"),
        ("alice", "--model model.onnx --listen 7001", "is not an address"),
        ("provider", "--input x.npy", "no input that provider brings"),
        ("eve", "", "its roles are alice, bob, provider"),
    ],
)
def test_refuses_bad_usage_before_connecting(
    shell: Shell, role: str, options: str, message: str
) -> None:
    deploy_layer(shell)
    text = shell.refuse(*f"party plan.json --role {role} --key {role}.key {options}".split())
    assert message in text
    assert "waiting" not in text


def test_a_role_without_an_address_cannot_listen(shell: Shell) -> None:
    words = deploy_layer(shell, dial_only="bob").words("bob", f"--listen={free_addresses(1)[0]}")
    assert "nobody would dial it" in shell.refuse(*words)


def test_the_others_wait_while_a_role_mends_its_command_line(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    roles = [deployment.start("alice"), deployment.start("provider")]
    shell.refuse(*deployment.words("bob", "--output=y.txt"))
    assert "x.npy" in shell.refuse(*deployment.words("bob", plan="x.npy"))
    for process in [*roles, deployment.start("bob")]:
        process.expect(0)
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-4)


@pytest.mark.parametrize("absent", ROLES)
def test_an_absent_role_is_named_at_the_deadline(shell: Shell, absent: str) -> None:
    deployment = deploy_layer(shell, "--connect-timeout=0.7")
    start = time.monotonic()
    for process in [deployment.start(role) for role in ROLES if role != absent]:
        assert absent in process.expect(PEER_FAILED).splitlines()[-1]
    assert 0.7 < time.monotonic() - start < 5
    expect_no_output(shell)


@pytest.mark.parametrize("victim", ["alice", "provider"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_role_is_named_in_time(shell: Shell, victim: str, number: int) -> None:
    save_slow_job(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    roles = Deployment(shell, "--silence-timeout=1.5").start_all()
    for process in roles.values():
        process.wait_for("all roles are connected")
    roles.pop(victim).popen.send_signal(number)
    start = time.monotonic()
    for process in roles.values():
        assert victim in process.expect(PEER_FAILED).splitlines()[-1]
    assert time.monotonic() - start < 8
    expect_no_output(shell)


def test_outputs_are_written_all_or_none(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    (shell / "results").mkdir()
    bob = deployment.start("bob", "--stats=results/stats.json")
    bob.wait_for("waiting for the other roles")
    (shell / "results").rmdir()
    deployment.start("alice")
    deployment.start("provider")
    bob.expect(1, "results/stats.json")
    expect_no_output(shell)
