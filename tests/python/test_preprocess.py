"""`tercet preprocess`, and runs from the material that it stores."""

from __future__ import annotations

import json
import os
import re
import shutil
import stat
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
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
    Word,
    deploy_layer,
    free_addresses,
)

FORMATS = Path(__file__).parents[1] / "data" / "formats"
PAGE = 4096

Roles = Mapping[str, Process]


def holders_of(deployment: Deployment) -> list[str]:
    return [role for role in deployment.roles if role != "provider"]


def preprocess_words(role: str, *options: Word) -> list[Word]:
    material = [] if role == "provider" else [f"--material={role}.material"]
    return ["preprocess", "plan.json", f"--role={role}", f"--key={role}.key", *material, *options]


def deal(deployment: Deployment, runs: int, batch: int = len(ROWS)) -> Roles:
    roles = {
        role: deployment.shell.start(*preprocess_words(role, f"--batch={batch}", f"--runs={runs}"))
        for role in deployment.roles
    }
    expect_all(roles, 0, "done: ")
    return roles


def start_holders(
    deployment: Deployment, *common: Word, plan: str = "plan.json", **own: Sequence[Word]
) -> Roles:
    return {
        role: deployment.start(
            role, f"--material={role}.material", *common, *own.get(role, ()), plan=plan
        )
        for role in holders_of(deployment)
    }


def expect_all(roles: Roles, status: int, *texts: str) -> None:
    for process in roles.values():
        process.expect(status, *texts)


def expect_run(deployment: Deployment, *texts: str, **own: Sequence[Word]) -> Roles:
    roles = start_holders(deployment, plan="plan.json", **own)
    expect_all(roles, 0, *texts)
    np.testing.assert_allclose(np.load(deployment.shell / "y.npy"), ANSWER, atol=1e-3)
    (deployment.shell / "y.npy").unlink()
    return roles


def expect_refusal(
    deployment: Deployment, text: str, *common: Word, plan: str = "plan.json"
) -> None:
    """Every holder says `text`, and no file changes."""

    def contents() -> dict[str, bytes]:
        return {name: (deployment.shell / name).read_bytes() for name in deployment.shell.files()}

    before = contents()
    expect_all(start_holders(deployment, *common, plan=plan), REFUSED, text, "nothing was shared")
    assert contents() == before


def blocks_in(recording: Path) -> set[bytes]:
    """The aligned 16-byte blocks of all messages that are not the handshake's texts."""
    contents, blocks = recording.read_bytes(), set[bytes]()
    while contents:
        _, size = struct.unpack_from("=qQ", contents)
        payload, contents = contents[16 : 16 + size], contents[16 + size :]
        if not payload.isascii():
            blocks |= {payload[i : i + 16] for i in range(0, size - 15, 16)}
    return blocks


@pytest.mark.parametrize(
    ("options", "holders"),
    [
        ("--protocol=beaver", "alice bob"),
        ("--protocol=beaver", "alice bob carol"),
        ("--protocol=fss", "alice bob"),
        ("--protocol=spdz2k", "alice bob carol"),
        ("--modulus=2^127-1", "alice bob"),
    ],
)
def test_holders_run_alone_until_the_material_is_used_up(
    shell: Shell, options: str, holders: str
) -> None:
    deployment = deploy_layer(shell, options, holders=holders.split())
    before = shell.files()
    deal(deployment, runs=2)
    stores = {f"{holder}.material" for holder in holders.split()}
    assert shell.files() == before | stores
    assert {stat.S_IMODE((shell / name).stat().st_mode) for name in stores} == {0o600}

    expect_run(deployment, "spent run 1 of 2", "1 left")
    expect_run(deployment, "spent run 2 of 2", "0 left")
    expect_refusal(deployment, "no run is left of the 2")


@pytest.mark.parametrize("protocol", ["beaver", "fss"])
def test_two_runs_on_one_input_share_no_block(shell: Shell, protocol: str) -> None:
    deployment = deploy_layer(shell, f"--protocol={protocol}")
    deal(deployment, runs=2)
    for run in (1, 2):
        recordings = {role: [f"--record-received={role}.{run}"] for role in ("alice", "bob")}
        expect_run(deployment, **recordings)
    for role in ("alice", "bob"):
        first, second = (blocks_in(shell / f"{role}.{run}") for run in (1, 2))
        assert len(first) > 5
        assert not first & second


def test_functions_read_their_tables_from_stored_material(shell: Shell) -> None:
    shutil.copy(FORMATS / "formulas-plan-v1/model.onnx", shell.folder)
    np.save(shell / "x.npy", ROWS)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    deployment = Deployment(shell)
    deal(deployment, runs=1)
    expect_all(start_holders(deployment), 0, "0 left")
    (wanted,) = onnxruntime.InferenceSession(shell / "model.onnx").run(None, {"x": ROWS})
    np.testing.assert_allclose(np.load(shell / "y.npy"), wanted, atol=1e-2)


def test_every_run_has_a_seed_of_its_own(shell: Shell) -> None:
    deal(deploy_layer(shell), runs=3)
    seeds = set()
    for role in ("alice", "bob"):
        runs = (shell / f"{role}.material").read_bytes()[2 * PAGE :]
        seeds |= {runs[start : start + 16] for start in range(0, len(runs), len(runs) // 3)}
    assert len(seeds) == 6


def test_material_for_anything_else_is_refused_and_stays_usable(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=1)

    shell.succeed("compile", "model.onnx", "-o", "other.json", "--dim=n=4")
    expect_refusal(deployment, "dealt for plan", plan="other.json")
    session = deployment.edited_session("frac_bits = 32", "frac_bits = 12")
    expect_refusal(deployment, "dealt for fractional bits 32, not for fractional bits 12", session)

    np.save(shell / "x.npy", ROWS[:3])
    expect_refusal(deployment, "dealt for a batch of 4, and the inputs have 3")
    np.save(shell / "x.npy", ROWS)

    (shell / "bob.material").rename(shell / "bob.kept")
    shutil.copy(shell / "alice.material", shell / "bob.material")
    expect_refusal(deployment, "at bob: the material was dealt for holder alice")
    (shell / "bob.kept").rename(shell / "bob.material")
    expect_run(deployment, "spent run 1 of 1")


def test_stores_from_two_dealings_are_refused(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=1)
    (shell / "alice.material").rename(shell / "earlier")
    (shell / "bob.material").unlink()
    deal(deployment, runs=1)
    (shell / "earlier").rename(shell / "alice.material")
    expect_refusal(deployment, "from the same `tercet preprocess`")


def test_damage_is_found_before_a_run_is_spent(shell: Shell) -> None:
    deployment = deploy_layer(shell, "--protocol=fss")
    deal(deployment, runs=2)
    store = shell / "bob.material"
    whole = store.read_bytes()
    for offset in (100, PAGE):
        store.write_bytes(whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1 :])
        expect_refusal(deployment, "damaged")
    store.write_bytes(whole[:-PAGE])
    expect_refusal(deployment, "at bob: ")
    store.write_bytes(whole)
    expect_run(deployment, "spent run 1 of 2")


def test_damaged_runs_are_skipped_until_none_is_left(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=5)
    for role, run in [("bob", 0), ("alice", 1), ("bob", 2), ("alice", 4)]:
        store = shell / f"{role}.material"
        contents = bytearray(store.read_bytes())
        contents[2 * PAGE + run * (len(contents) - 2 * PAGE) // 5 + 8] ^= 1
        store.write_bytes(contents)
    expect_run(deployment, "alice and bob is damaged", "at run 4, not 1", "spent run 4 of 5")
    expect_refusal(deployment, "every run that is left is damaged at alice")


def test_copies_that_all_holders_restore_do_not_bring_a_run_back(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=2)
    copies = {path: path.read_bytes() for path in shell.folder.glob("*.material")}

    def restore() -> None:
        for path, contents in copies.items():
            path.write_bytes(contents)

    expect_run(deployment, "spent run 1 of 2")
    restore()
    expect_run(deployment, "behind the record of spent runs", "spent run 2 of 2")
    restore()
    expect_refusal(deployment, "an old copy, and no run is left")


def test_no_run_is_spent_without_a_record_of_it(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=1)
    shell.environment["XDG_STATE_HOME"] = str(shell / "x.npy")
    expect_refusal(deployment, "set XDG_STATE_HOME")


def test_a_restored_copy_does_not_bring_a_run_back(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=2)
    store = shell / "alice.material"
    fresh = store.read_bytes()
    expect_run(deployment, "spent run 1 of 2")
    store.write_bytes(fresh)
    shutil.rmtree(shell.environment["XDG_STATE_HOME"])  # as if her whole machine were restored
    assert "goes on at run 2, not 1" in expect_run(deployment, "spent run 2 of 2")["alice"].text
    store.write_bytes(fresh)
    expect_refusal(deployment, "no run is left")


def test_a_killed_run_stays_spent(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=2)
    roles = start_holders(deployment, "--link-round-trip=0.5")
    roles["bob"].wait_for("spent run 1 of 2")
    roles["bob"].popen.kill()
    roles["bob"].wait()
    roles["alice"].expect(PEER_FAILED, "bob")
    assert "y.npy" not in shell.files()
    expect_run(deployment, "spent run 2 of 2")


def test_a_store_has_one_user_at_a_time(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=1)
    alice = deployment.start("alice", "--material=alice.material")
    alice.wait_for("waiting for the other roles")
    assert "in use" in shell.refuse(*deployment.words("alice", "--material=alice.material"))
    deployment.start("bob", "--material=bob.material").expect(0)
    alice.expect(0, "spent run 1 of 1")


def test_a_holder_without_material_is_refused(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    deal(deployment, runs=1)
    alice = deployment.start("alice", "--material=alice.material")
    expect_all({"alice": alice, "bob": deployment.start("bob")}, REFUSED, "material")
    expect_run(deployment, "spent run 1 of 1")


def test_roles_must_agree_on_what_is_dealt(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    before = shell.files()

    def start(role: str, runs: int = 1) -> Process:
        return shell.start(*preprocess_words(role, "--batch=4", f"--runs={runs}"))

    roles = {"alice": start("alice"), "bob": start("bob"), "provider": start("provider", runs=2)}
    expect_all(roles, REFUSED, "runs: alice and bob have 1; provider has 2", "--runs")
    roles = {"alice": start("alice"), "bob": start("bob"), "provider": deployment.start("provider")}
    expect_all(roles, REFUSED, "mode: alice and bob have preprocessing; provider has a live run")
    assert shell.files() == before


def test_an_interrupted_dealing_leaves_no_file(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    before = shell.files()
    roles = {
        role: shell.start(*preprocess_words(role, "--batch=4", "--runs=20000"))
        for role in deployment.roles
    }
    roles["bob"].wait_for("all roles are connected")
    roles.pop("bob").popen.kill()
    expect_all(roles, PEER_FAILED, "bob")
    assert shell.files() == before


def test_mistakes_are_refused_before_connecting(shell: Shell) -> None:
    deployment = deploy_layer(shell)
    alice = preprocess_words("alice")
    assert "add --batch" in shell.refuse(*alice)
    assert "batch size must be" in shell.refuse(*alice, "--batch=0")
    assert "number of runs" in shell.refuse(*alice, "--batch=4", "--runs=0")
    assert "add --material" in shell.refuse(*alice[:-1], "--batch=4")
    assert "already exists" in shell.refuse(*alice[:-1], "--batch=4", "--material=alice.key")
    assert "keeps nothing" in shell.refuse(
        *preprocess_words("provider", "--batch=4", "--material=m")
    )
    snn = deployment.edited_session('protocol = "beaver"', 'protocol = "snn"')
    assert "must be online" in shell.refuse(*alice, "--batch=4", snn)
    assert "must be online" in shell.refuse(*deployment.words("alice", "--material=m", snn))
    assert "only the holders" in shell.refuse(*deployment.words("provider", "--material=m"))
    assert "cannot open" in shell.refuse(*deployment.words("alice", "--material=m"))
    (shell / "m").touch()
    assert "m " in shell.refuse(*deployment.words("alice", "--material=m", "--stats=m"))


@pytest.mark.parametrize("protocol", ["beaver", "fss"])
@pytest.mark.parametrize(
    ("setting", "cause"),
    [("", "dealt for a session without the guard"), ("guard = false", "deals differently")],
)
def test_material_of_an_older_recipe_is_read_refused_and_kept(
    shell: Shell, protocol: str, setting: str, cause: str
) -> None:
    """Only a file whose header has been read, and whose other terms fit, gets to its recipe."""
    session = (FORMATS / "material-v1.session.toml").read_text().replace("beaver", protocol)
    session = session.replace("[settings]", f"[settings]\n{setting}")
    (shell / "session.toml").write_text(session.replace("127.0.0.1:7001", free_addresses(1)[0]))
    np.save(shell / "x.npy", ROWS)
    np.save(shell / "w.npy", WEIGHTS)
    files = {"alice": ["--input=w.npy"], "bob": ["--input=x.npy", "--output=y.npy"]}
    samples = {role: FORMATS / f"material-v1.{protocol}.{role}" for role in files}
    roles = {}
    for role, options in files.items():
        shutil.copyfile(samples[role], shell / f"{role}.material")
        shutil.copyfile(FORMATS / f"material-v1.{role}.pem", shell / f"{role}.key")
        (shell / f"{role}.key").chmod(0o600)
        own = [f"--role={role}", f"--key={role}.key", f"--material={role}.material", *options]
        roles[role] = shell.start("party", FORMATS / "material-v1.plan.json", *own)
    expect_all(roles, REFUSED, cause, "run `tercet preprocess` again", "nothing was shared")
    assert "y.npy" not in shell.files()
    for role, sample in samples.items():
        assert (shell / f"{role}.material").read_bytes() == sample.read_bytes()


@pytest.mark.long
def test_lenet_runs_under_fss_from_stored_material(shell: Shell) -> None:
    """Needs 4 GB of disk, and TERCET_LENET: the folder of `tools/demo/train.py --network lenet`."""
    if "TERCET_LENET" not in os.environ:
        pytest.fail("set TERCET_LENET to the folder of `tools/demo/train.py --network lenet`")
    lenet = Path(os.environ["TERCET_LENET"]).resolve()
    images = np.load(lenet / "images.npy")[:128]
    shutil.copy(lenet / "model.onnx", shell.folder)
    np.save(shell / "x.npy", images)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    deployment = Deployment(shell, "--protocol=fss", "--range=network")
    stores = [shell / "alice.material", shell / "bob.material"]
    limit = 512 * 2**20
    try:
        for role, process in deal(deployment, runs=1, batch=128).items():
            print(role, process.text.splitlines()[-1])
            peak = re.search(r"peak memory ([\d.]+) MB", process.text)
            assert peak
            assert float(peak[1]) * 1e6 < limit

        roles = start_holders(deployment, alice=["--stats=alice.json"], bob=["--stats=bob.json"])
        expect_all(roles, 0, "0 left")
        for role, process in roles.items():
            used = json.loads((shell / f"{role}.json").read_text())["roles"][role]["peak_rss_bytes"]
            print(role, process.text.splitlines()[-1], f"(peak memory {used / 1e6:.0f} MB)")
            assert 0 < used < limit
        print("bytes left on disk:", [store.stat().st_blocks * 512 for store in stores])
        expect_all(start_holders(deployment), REFUSED, "no run is left")
    finally:
        for store in stores:
            store.unlink(missing_ok=True)

    model = onnxruntime.InferenceSession(lenet / "model.onnx")
    expected = model.run(None, {model.get_inputs()[0].name: images})[0]
    np.testing.assert_allclose(np.load(shell / "y.npy"), expected, atol=0.05)
