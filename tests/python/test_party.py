"""`tercet party`: agreed jobs that succeed, and what each role sees of them."""

from __future__ import annotations

import itertools
import json
import re
import socket
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from command_support import (
    ANSWER,
    ROWS,
    WEIGHTS,
    Deployment,
    Process,
    Shapes,
    Shell,
    deploy_layer,
    free_addresses,
    node,
    save_model,
    save_slow_job,
    wait_until,
)

ROLES = ["alice", "bob", "provider"]


def expect_answer(shell: Shell, roles: Mapping[str, Process]) -> None:
    for process in roles.values():
        process.expect(0, "done: ")
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-4)


def endpoint(address: str) -> tuple[str, int]:
    host, port = address.split(":")
    return host, int(port)


@contextmanager
def forwarding(outside: str, inside: str) -> Iterator[None]:
    """Passes connections on from one address to another, as a NAT gateway does."""

    def copy(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def relay(caller: socket.socket) -> None:
        with suppress(OSError), caller, socket.create_connection(endpoint(inside)) as callee:
            replies = threading.Thread(target=copy, args=(callee, caller), daemon=True)
            replies.start()
            copy(caller, callee)
            replies.join()

    def serve() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(gateway.accept()[0],), daemon=True).start()

    with socket.create_server(endpoint(outside)) as gateway:
        threading.Thread(target=serve, daemon=True).start()
        yield
        gateway.shutdown(socket.SHUT_RDWR)


def payloads_in(recording: Path) -> list[bytes]:
    contents, payloads = recording.read_bytes(), []
    while contents:
        _, size = struct.unpack_from("=qQ", contents)
        payloads.append(contents[16 : 16 + size])
        contents = contents[16 + size :]
    return payloads


@pytest.mark.parametrize("order", list(itertools.permutations(ROLES)), ids="-".join)
def test_roles_start_in_any_order(shell: Shell, order: tuple[str, ...]) -> None:
    deployment = deploy_layer(shell)
    roles = {}
    for role in order:
        roles[role] = deployment.start(role)
        roles[role].wait_for("waiting for the other roles")
    expect_answer(shell, roles)


@pytest.mark.parametrize("role", ROLES)
def test_one_role_may_only_dial_out(shell: Shell, role: str) -> None:
    expect_answer(shell, deploy_layer(shell, dial_only=role).start_all())


@pytest.mark.parametrize("given_in", ["option", "session file"])
def test_a_role_listens_behind_a_gateway(shell: Shell, given_in: str) -> None:
    deployment = deploy_layer(shell)
    outside = deployment.addresses["alice"]
    inside = next(a for a in free_addresses(4) if a not in deployment.addresses.values())
    option = f"--listen={inside}"
    if given_in == "session file":
        option = deployment.edited_session(f'"{outside}"', f'"{outside}"\nlisten = "{inside}"')
    with forwarding(outside, inside):
        expect_answer(shell, deployment.start_all(alice=[option]))


def test_a_stranger_at_the_port_does_not_stop_a_role(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    roles = {"alice": deployment.start("alice")}

    def knock() -> bool:
        with suppress(ConnectionRefusedError):
            with socket.create_connection(endpoint(deployment.addresses["alice"])) as stranger:
                stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return True
        return False

    wait_until(knock)
    roles |= {role: deployment.start(role) for role in ROLES[1:]}
    expect_answer(shell, roles)


def test_three_holders_bring_inputs_and_receive_their_own_outputs(shell: Shell) -> None:
    nodes = [node("Add", "a b", "total"), node("MatMul", "total w", "score")]
    inputs: Shapes = {"a": ["n", 3], "b": ["n", 3]}
    save_model(
        shell / "model.onnx", nodes, inputs, {"total": ["n", 3], "score": ["n", 2]}, {"w": WEIGHTS}
    )
    np.save(shell / "a.npy", ROWS)
    np.savetxt(shell / "b.csv", ROWS[::-1], delimiter=",")
    deployment = Deployment(shell, holders=["bank", "shop", "lab"], provider="notary")
    owners = "--model-owner lab --input-owner a=bank --recipient total=bank --recipient shop,lab"
    shell.succeed(*f"compile model.onnx -o plan.json --session session.toml {owners}".split())

    roles = deployment.start_all(
        bank=["--input=a.npy", "--output=bank.npy"],
        shop=["--input=b.csv", "--output=shop.npy"],
        lab=["--model=model.onnx", "--output=score=lab.npy"],
    )
    for process in roles.values():
        process.expect(0, "shop brings b", "only bank receives total", "shop and lab receive score")
    total = ROWS + ROWS[::-1]
    np.testing.assert_allclose(np.load(shell / "bank.npy"), total, atol=1e-4)
    for name in ["shop.npy", "lab.npy"]:
        np.testing.assert_allclose(np.load(shell / name), total @ WEIGHTS, atol=1e-4)


def test_each_role_says_whom_it_trusts_and_counts_its_own_costs(shell: Shell) -> None:
    roles = deploy_layer(shell).start_all(**{role: [f"--stats={role}.json"] for role in ROLES})
    for role, process in roles.items():
        text = process.expect(0, "collude", "alice brings the model", "only bob receives y")
        assert "WARNING" not in text
        assert "\r" not in text
        stats = json.loads((shell / f"{role}.json").read_text())
        assert list(stats["roles"]) == [role]
        assert stats["roles"][role]["bytes_sent"]["compute"] > 0


def test_plain_needs_each_roles_consent_and_warns_it(shell: Shell) -> None:
    deployment = deploy_layer(shell, "--protocol=plain", provider=None)
    assert "--allow-plain" in shell.refuse(*deployment.words("bob"))
    roles = deployment.start_all(alice=["--allow-plain"], bob=["--allow-plain"])
    expect_answer(shell, roles)
    assert all("PROTECTS NOTHING" in process.text for process in roles.values())


def test_a_terminal_shows_progress(shell: Shell) -> None:
    save_slow_job(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    deployment = Deployment(shell)
    deployment.start("alice")
    deployment.start("provider")
    shown = shell.on_terminal(*deployment.words("bob"), until="%")
    assert re.search(r"computing \[[# ]+\] +\d+%", shown)


def test_a_marker_in_a_secret_tensor_shows_up_nowhere(shell: Shell) -> None:
    marker = np.float32(1234.5677)
    nodes = [
        node("Constant", "", "bias", value_floats=[float(marker)] * 2),
        node("MatMul", "x w", "product"),
        node("Add", "product bias", "shifted"),
        node("Mul", "shifted gain", "y"),
    ]
    weights = {"w": np.full((3, 2), marker), "gain": np.array(marker)}
    save_model(shell / "model.onnx", nodes, {"x": ["n", 3]}, {"y": ["n", 2]}, weights)
    np.save(shell / "x.npy", np.eye(3, dtype=np.float32))
    shell.succeed("compile", "model.onnx", "-o", "plan.json", "--secret", "gain")
    options = {role: [f"--stats={role}.json", f"--record-received={role}.bin"] for role in ROLES}
    for process in Deployment(shell).start_all(**options).values():
        process.expect(0)
    np.testing.assert_allclose(np.load(shell / "y.npy"), 2 * marker * marker, rtol=1e-5)

    fixed = round(float(marker) * 2**16)
    forms = [marker.tobytes(), np.float64(marker).tobytes(), b"1234.56", str(fixed).encode()]
    forms += [struct.pack("<q", fixed << shift) for shift in (0, 16)]
    assert marker.tobytes() in (shell / "model.onnx").read_bytes()
    seen = [shell / "plan.json", *shell.logs.iterdir()]
    seen += [shell / f"{role}.{kind}" for role in ROLES for kind in ("json", "bin")]
    for path, form in itertools.product(seen, forms):
        assert form not in path.read_bytes(), path

    assert len(payloads_in(shell / "bob.bin")) > 4
    assert [b"plan=" in payload for payload in payloads_in(shell / "provider.bin")] == [True] * 2
