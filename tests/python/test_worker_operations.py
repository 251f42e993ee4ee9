"""What an operator does and sees: reloads, key rotation, recovery, health and the log."""

import re
import shutil

import numpy as np
import pytest
from command_support import ANSWER, PEER_FAILED, ROWS, node, save_layer, save_model, wait_until
from worker_support import Workers

from tercet import PeerError, RefusedError
from tercet.federated import Federation

QUERY = ["query", "model", "--key=clinic.key", "--input=x.npy", "--output=y.npy"]


def serve(workers):
    save_layer(workers.shell.folder)
    workers.shell.succeed("serve", "model.onnx", "--key=owner.key", "--client=clinic")


def expect_answer(shell):
    shell.succeed(*QUERY)
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)


@pytest.fixture
def workers(shell):
    return Workers(shell)


def test_sighup_reloads_the_file_for_open_sessions_too(shell, workers):
    workers.start()
    session = workers.connect("clinic")
    ages, own = session.search("ages")[0].array, session.share(np.array([1.5]))
    with pytest.raises(RefusedError, match="may not see"):
        session.get(ages)
    workers.add('readers = ["clinic"]\n', "alice")
    workers.add(workers.new_client("newcomer"))
    workers.reload()
    assert session.get(ages).tolist() == [31, 47, 59]
    assert workers.connect("newcomer").name == "newcomer"

    for old, new, message in [
        ('key = "bob.key"', 'kye = "bob.key"', 'has no key "kye"'),
        ("version = 1\n", 'version = 1\nstore = "other"\n', "`store` has changed"),
    ]:
        workers.edit("bob.toml", old, new)
        assert re.search(f"goes on as before: .*{message}", workers.reload("bob"))
        assert session.get(own) == 1.5
        workers.edit("bob.toml", new, old)

    workers.edit("bob.toml", f'[[client]]\nname = "clinic"\nkey = "{workers.keys["clinic"]}"\n', "")
    workers.reload("bob")
    with pytest.raises(RefusedError, match="clinic is no longer one of its clients"):
        session.get(own)
    with pytest.raises(RefusedError, match="bob does not know the key"):
        workers.connect("clinic")


def replace_key(workers, name):
    """Steps 1 and 2 of the manual's procedure. It gives the section for step 3."""
    old = workers.keys[name]
    (workers.shell / f"{name}.key").unlink()
    new = workers.keys[name] = workers.shell.succeed("keygen", f"{name}.key").split()[-1]
    for path in workers.shell.folder.glob("*.toml"):
        path.write_text(path.read_text().replace(old, new))
    return f'[[rotation]]\nold = "{old}"\nnew = "{new}"\n'


@pytest.mark.parametrize("names", [["provider"], ["alice", "owner"], ["bob", "clinic", "provider"]])
def test_key_rotation_keeps_what_is_saved_and_its_policy(shell, workers, names):
    workers.add(workers.new_client("north"))
    workers.start()
    serve(workers)
    owner = workers.connect("owner")
    owner.save("notes", {"x": owner.share(ROWS)}, readers="clinic")
    owner.save("ages", {"x": owner.share(owner.search("ages")[0].array)})
    round = Federation(owner, "study").open({"w": np.zeros(1)}, ["owner", "clinic", "north"], 3)
    Federation(workers.connect("clinic"), "study").report(round, {"w": [3.0]}, 1)

    rotation = "".join(replace_key(workers, name) for name in names)
    workers.restart()
    assert "saved under other keys or settings" in workers.processes["alice"].text
    assert "list each replaced key as a [[rotation]]" in shell.refuse(*QUERY)
    workers.add(rotation)
    workers.reload()
    shell.succeed("refresh", "model", "--key=owner.key")
    for role in workers.deployment.roles:
        workers.edit(f"{role}.toml", rotation, "")
    workers.restart()

    expect_answer(shell)
    owner, clinic = workers.connect("owner"), workers.connect("clinic")
    assert clinic.get(clinic.load("notes")["x"]).tolist() == ROWS.tolist()
    with pytest.raises(
        RefusedError, match="owner may not see a value that derives from alice/ages"
    ):
        owner.get(owner.load("ages")["x"])
    with pytest.raises(RefusedError, match="clinic has already reported"):
        Federation(clinic, "study").report(round, {"w": [3.0]}, 1)
    for session in (owner, workers.connect("north")):
        Federation(session, "study").report(round, {"w": [0.0]}, 1)
    assert Federation(owner, "study").close()["w"] == pytest.approx(1, abs=1e-5)


def test_a_rotation_names_a_retired_key_and_a_current_one(shell, workers):
    stranger = shell.succeed("keygen", "stranger.key").split()[-1]
    text = (shell / "bob.toml").read_text()
    for old, new, message in [
        (workers.keys["owner"], workers.keys["clinic"], "still has this key"),
        (stranger, stranger, "no worker or client has this key"),
    ]:
        (shell / "bob.toml").write_text(f'{text}[[rotation]]\nold = "{old}"\nnew = "{new}"\n')
        assert message in shell.refuse("worker", "bob.toml", "--check")


def test_recovery_from_a_lost_store(shell, workers):
    workers.start()
    serve(workers)
    assert not list((shell / "provider.store").glob("*.shares"))
    workers.stop("provider")
    shutil.rmtree(shell / "provider.store")
    workers.start("provider")
    expect_answer(shell)

    for holder in ("alice", "bob"):
        shutil.copytree(shell / f"{holder}.store", shell / f"{holder}.backup")
    shell.succeed("refresh", "model", "--key=owner.key")
    workers.stop("bob")
    shutil.rmtree(shell / "bob.store")
    shutil.copytree(shell / "bob.backup", shell / "bob.store")
    workers.start("bob")
    assert "do not belong together" in shell.refuse(*QUERY)
    workers.stop("alice")
    for path in (shell / "alice.backup").glob("*.shares"):
        shutil.copy(path, shell / "alice.store")
    workers.start("alice")
    expect_answer(shell)
    shell.succeed("refresh", "model", "--key=owner.key")
    assert len(workers.share_files()) == 2


def test_check_opens_the_store_of_a_running_worker(shell, workers):
    workers.start()
    serve(workers)
    check = ["worker", "bob.toml", "--check"]
    shell.succeed(*check)
    (shares,) = (shell / "bob.store").glob("*.shares")
    for path, message in [(shares, "it is damaged"), (shell / "bob.store/runs", "approved runs")]:
        whole = path.read_bytes()
        path.write_bytes(whole[:-1])
        assert message in shell.refuse(*check)
        path.write_bytes(whole)
    (shell / "bob.store/releases.jsonl").mkdir()
    assert "releases.jsonl: Is a directory" in shell.refuse(*check)
    workers.edit("bob.toml", "version = 1\n", 'version = 1\nstore = "no/such/folder"\n')
    assert "cannot make the store" in shell.refuse(*check)


def test_health_is_bad_while_queries_fail_and_the_log_has_the_cause(shell, workers):
    of_alice, of_bob = workers.watch("alice"), workers.watch("bob")
    workers.start()
    serve(workers)
    assert of_bob("/health") == (200, "ok\n")
    (shell / "bob.store/releases.jsonl").mkdir()
    assert of_bob("/health")[0] == 503
    shell.start(*QUERY).expect(PEER_FAILED)
    workers.processes["bob"].wait_for("releases.jsonl: Is a directory")
    (shell / "bob.store/releases.jsonl").rmdir()
    expect_answer(shell)
    assert of_bob("/health")[0] == of_alice("/health")[0] == 200

    # bob is up, but cannot reach alice.
    address = workers.deployment.addresses["alice"]
    shutil.copy(shell / "session.toml", shell / "own.toml")
    workers.edit("own.toml", address, address.split(":")[0] + ":1")
    workers.edit("bob.toml", "session.toml", "own.toml")
    workers.reload("bob")
    workers.edit("session.toml", "silence_seconds = 30", "silence_seconds = 1")
    for _ in range(3):
        with pytest.raises(PeerError):
            workers.connect("clinic")
    wait_until(lambda: of_bob("/health")[0] == 503)
    assert "The last 3 sessions failed" in of_bob("/health")[1]
    workers.edit("session.toml", "silence_seconds = 1", "silence_seconds = 30")
    workers.edit("bob.toml", "own.toml", "session.toml")
    workers.reload("bob")
    expect_answer(shell)
    assert of_bob("/health")[0] == 200

    metrics = dict(re.findall(r"^(tercet_request_seconds\S*) (\S+)$", of_bob("/metrics")[1], re.M))
    assert metrics['tercet_request_seconds_count{request="query"}'] == "2"
    assert metrics['tercet_request_seconds_bucket{request="query",le="+Inf"}'] == "2"
    assert 0 < float(metrics['tercet_request_seconds_sum{request="query"}']) < 60


def test_a_worker_with_too_little_memory_says_so(shell, workers):
    workers.start("alice", "provider")
    workers.start("bob", prefix=["prlimit", f"--data={300 << 20}"])
    nodes = [node("Transpose", "x", "t"), node("MatMul", "x t", "h"), node("MatMul", "h x", "y")]
    save_model(shell / "model.onnx", nodes, {"x": ["n", 3]}, {"y": ["n", 3]})
    shell.succeed("serve", "model.onnx", "--key=owner.key")
    with pytest.raises((RefusedError, PeerError), match="bob .*memory"):
        workers.connect("owner").query("model", {"x": np.zeros((5000, 3))})
    workers.processes["bob"].wait_for("memory")
    assert "bad_alloc" not in workers.processes["bob"].text
