"""The commands for workers and their clients, and the example that uses them."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command_support import ANSWER, PEER_FAILED, REFUSED, save_layer
from worker_support import Workers

ROOT = Path(__file__).parents[2]


@pytest.fixture
def workers(shell):
    return Workers(shell)


def test_an_owner_serves_a_model_once_and_a_client_queries_it(shell, workers):
    save_layer(shell.folder)
    workers.start()
    query = ["query", "model", "--key=clinic.key", "--input=x.npy", "--output=y.csv"]
    assert "saved nothing called model" in shell.refuse(*query)
    assert "Only owner may query it" in shell.succeed("serve", "model.onnx", "--key=owner.key")
    assert "clinic may not query model" in shell.refuse(*query)
    shell.succeed("serve", "model.onnx", "--key=owner.key", "--client=clinic")
    (shell / "model.onnx").unlink()

    workers.processes["bob"].popen.terminate()
    workers.processes["bob"].expect(0, "stopped")
    shell.start(*query).expect(PEER_FAILED, "bob could not be reached")
    workers.start("bob")
    shell.succeed("refresh", "model", "--key=owner.key")
    shell.succeed(*query)
    np.testing.assert_allclose(np.loadtxt(shell / "y.csv", delimiter=","), ANSWER, atol=1e-3)

    listing = shell.succeed("search", "--key=clinic.key")
    assert "alice/ages: float64 [3], version 1\n  tags: census\n  Ages in years\n" in listing
    assert "model: served by owner, version 2\n  takes x: float32 [batch, 3]\n" in listing
    assert "model" not in shell.succeed("search", "--key=clinic.key", "census")
    (release,) = map(json.loads, (shell / "bob.store/releases.jsonl").read_text().splitlines())
    assert (release["to"], release["plan"]) == ("clinic", "model")
    assert release["values"] == ["float32 [4, 2]"]

    assert "belongs to owner" in shell.refuse("erase", "model", "--key=clinic.key")
    shell.succeed("erase", "model", "--key=owner.key")
    assert not list(shell.folder.glob("*.store/*.shares"))


def test_an_owner_inspects_and_approves_a_proposal(shell, workers):
    plan = {
        "format": "tercet-plan",
        "version": 1,
        "notes": {},
        "inputs": [{"id": 0, "name": "ages", "owner": "alice", "dtype": "float64", "shape": [3]}],
        "instructions": [
            {"id": 1, "op": "sum", "of": [0], "with": {"axes": [0], "keep": [0]}}
            | {"dtype": "float64", "shape": []}
        ],
        "outputs": [{"name": "total", "value": 1, "to": ["clinic"]}],
    }
    (shell / "plan.json").write_text(json.dumps(plan))
    workers.start()
    assert "tied to no committee" in shell.succeed("inspect", "plan.json")
    for old, new, message in [
        ('"ages"', '"age"', "alice publishes nothing called age;"),
        ("[3]", "[4]", "has the shape [3], but it must be [4]"),
        ("float64", "float32", "alice publishes it as float64"),
    ]:
        (shell / "odd.json").write_text(json.dumps(plan).replace(old, new))
        assert message in shell.refuse("propose", "odd.json", "--key=clinic.key", "-o", "no.json")
    shell.succeed("propose", "plan.json", "--key=clinic.key", "-o", "proposal.json")
    query = ["query", "--plan=proposal.json", "--key=clinic.key", "--output=total.npy"]
    refusal = shell.refuse(*query)

    text = shell.succeed("inspect", "proposal.json")
    assert text.split()[1] in refusal
    assert "#0 ages: float64 [3], which alice publishes as ages, version 1" in text
    assert "#1 = sum of #0, axes [0], keep [0]: float64 []" in text
    assert "clinic learns #1 as total: float64 [], which derives from the inputs of alice" in text
    assert f"role 2: the holder bob {workers.deployment.keys['bob']}" in text
    with (shell / "alice.toml").open("a") as file:
        file.write(text[text.index("[[approval]]") :])
    shell.succeed(*query)
    assert np.load(shell / "total.npy") == 137
    assert "none is left" in shell.refuse(*query)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "alice.toml:1: the file has format version 2"),
        ("alice.key", "owner.key", "alice.toml:5: no role in session.toml has this worker's key"),
        ('"clinic"', '"owner"', "an earlier client has this name or key"),
        ('"clinic"', '"bob"', "the name or the key of the worker bob must have both"),
        ("committees =", "comittees =", 'has no key "comittees"'),
        ('["main"]', '["other"]', 'no [[committee]] is called "other"'),
        ('["main"]', '"main"', "`committees` must be a list of texts"),
        ('tags = ["census"]', 'readers = ["nobody"]', 'there is no client "nobody"'),
        ('"ages.csv"', '"lost.csv"', "cannot read the table lost.csv"),
        ('"ages"', '"a/b"', '"a/b" cannot be the name of data'),
        ("[[data]]", '[[approval]]\nplan = "12"\nruns = 1\n[[data]]', "must be the SHA-256"),
        ("[[data]]", "[limits]\nsessions = -1\n[[data]]", "a limit must be from 0"),
    ],
)
def test_a_mistake_in_a_workers_file_is_named(shell, workers, old, new, message):
    (shell / "alice.toml").write_text((shell / "alice.toml").read_text().replace(old, new))
    assert message in shell.refuse("worker", "alice.toml")


def test_check_says_what_a_file_allows_and_a_store_has_one_worker(shell, workers):
    text = shell.succeed("worker", "alice.toml", "--check")
    assert "ages: float64 [3]. Only alice may see it, and main may hold its shares" in text
    assert not (shell / "alice.store").exists()
    workers.start("alice")
    shell.start("worker", "alice.toml").expect(REFUSED, "another worker uses the store")


def test_run_traces_each_instruction(shell):
    save_layer(shell.folder)
    text = shell.succeed("run", "model.onnx", "--input=x.npy", "--output=y.npy", "--trace")
    assert re.search(
        r"2 matmul \[4, 3\] \[3, 2\] -> \[4, 2\]: [\d.]+ ms, 1 rounds, 120 bytes", text
    )
    assert "3 relu [4, 2] -> [4, 2]" in text


def test_the_hospitals_release_a_mean_and_a_variance_to_the_analyst(tercet):
    script = ROOT / "examples/hospitals/run.sh"
    host = f"127.0.{os.getpid() % 250 + 1}.1"
    done = subprocess.run([script, tercet.parent, host], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "is not approved" in done.stderr
    columns = re.findall(r"printf 'systolic(.*)'", script.read_text())
    readings = np.array("".join(columns).replace("\\n", " ").split(), float)
    figures = dict(re.findall(r"^(mean|variance): (.*)$", done.stdout, re.MULTILINE))
    assert float(figures["mean"]) == pytest.approx(readings.mean(), abs=0.01)
    assert float(figures["variance"]) == pytest.approx(readings.var(), abs=0.01)
    release = json.loads(done.stdout.splitlines()[-1])
    assert (release["to"], release["approved"]) == ("analyst", True)
