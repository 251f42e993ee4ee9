"""Served models: their versions, what a query shows, and what an update or `erase` leaves."""

import re
import shutil

import numpy as np
import pytest
from command_support import ANSWER, CHEATED, ROWS, WEIGHTS, forge_seed, node, save_layer, save_model
from worker_support import Workers

from tercet import CheatingError, Model, RefusedError
from tercet.federated import Federation

SERVE = ["serve", "model.onnx", "--key=owner.key"]
QUERY = ["query", "model", "--key=clinic.key", "--input=x.npy", "--output=y.npy"]


@pytest.fixture
def workers(shell):
    workers = Workers(shell)
    workers.start()
    save_layer(shell.folder)
    shell.succeed(*SERVE, "--client=clinic")
    return workers


def test_under_spdz2k_a_model_outlasts_a_restart_and_a_changed_share_is_caught(shell):
    workers = Workers(shell, "--protocol=spdz2k")
    workers.start()
    save_layer(shell.folder)
    shell.succeed(*SERVE, "--client=clinic")
    workers.restart()
    shell.succeed(*QUERY)
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)
    with pytest.raises(RefusedError, match="nothing authenticates who has reported"):
        Federation(workers.connect("owner"), "trial").open({"w": ROWS}, ["clinic", "a", "b"], 3)

    (shell / "y.npy").unlink()
    alices, bobs = sorted(workers.share_files())
    forge_seed(bobs, alices)
    workers.restart("bob")
    shell.start(*QUERY).expect(CHEATED, "a holder has cheated")
    with pytest.raises(CheatingError):
        workers.connect("clinic").query("model", {"x": ROWS})
    assert not (shell / "y.npy").exists() and len(workers.releases("alice")) == 1


def test_an_update_keeps_its_clients_and_can_be_undone(shell, workers):
    def expect(version, factor):
        assert f"Version {version} of model answered" in shell.succeed(*QUERY)
        np.testing.assert_allclose(np.load(shell / "y.npy"), factor * ANSWER, atol=1e-3)
        assert workers.releases("bob")[-1]["model_version"] == version

    rollback = ["rollback", "model", "--key=owner.key"]
    assert "the workers keep no earlier one" in shell.refuse(*rollback)
    save_layer(shell.folder, 2 * WEIGHTS)
    assert "version 2. Only owner and clinic may query it" in shell.succeed(*SERVE)
    expect(2, 2)
    shell.succeed("refresh", "model", "--key=owner.key")
    workers.restart()

    assert "belongs to owner" in shell.refuse("rollback", "model", "--key=clinic.key")
    assert "now serve version 1" in shell.succeed(*rollback)
    expect(1, 1)
    assert "name version 2 to serve that" in shell.refuse(*rollback)
    workers.connect("owner").rollback("model", 2)
    assert workers.connect("clinic").query("model", {"x": ROWS}).version == 2
    shell.succeed(*rollback, "--to=1")

    save_layer(shell.folder, 3 * WEIGHTS)
    shell.succeed(*SERVE)
    expect(3, 3)
    assert "do not keep version 2" in shell.refuse(*rollback, "--to=2")
    assert "Only owner may query it" in shell.succeed(*SERVE, "--client=owner")
    shell.succeed(*rollback)
    assert "clinic may not query model" in shell.refuse(*QUERY)

    shell.succeed("erase", "model", "--key=owner.key")
    for process in workers.processes.values():
        for line in [
            "owner rolled model back from version 2 to version 1",
            "owner served version 3 of model in place of the one before, for clinic",
            "clinic asked to query, and was refused: clinic may not query model",
            "owner erased model",
        ]:
            assert line in process.text


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ({"x": ["n", 2]}, {"y": ["n", 2]}, "takes x: float32 [batch, 3], which its clients rely"),
        ({"z": ["n", 3]}, {"y": ["n", 3]}, "the new version takes z: float32 [batch, 3]"),
        ({"x": ["n", 3]}, {"y": ["n", 3]}, "the new version gives y: float32 [batch, 3]"),
    ],
)
def test_an_update_takes_and_gives_the_same(shell, workers, inputs, outputs, message):
    save_model(shell / "model.onnx", [node("Relu", *inputs, "y")], inputs, outputs)
    assert message in shell.refuse(*SERVE)
    assert "Version 1 of model answered" in shell.succeed(*QUERY)


def test_a_query_takes_a_tables_columns_by_the_served_names(shell, workers):
    shell.succeed(*SERVE, "--columns=age,bmi,pulse")
    assert "columns: age,bmi,pulse" in shell.succeed("search", "--key=clinic.key")
    lines = [f"{7 + i},{c},{a},{b}" for i, (a, b, c) in enumerate(ROWS)]
    (shell / "x.csv").write_text("\n".join(["patient,Pulse,age,bmi", *lines]))
    assert "patient" in shell.succeed(*QUERY[:3], "--input=x.csv", "--output=y.npy")
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)
    for others in ([], ["--columns=bmi,age,pulse"]):
        assert "which its clients rely on" in shell.refuse(*SERVE, *others)


def test_a_name_keeps_its_kind(shell, workers):
    workers.add(workers.new_client("north") + workers.new_client("south"))
    workers.reload()
    owner, three = workers.connect("owner"), ["north", "south", "clinic"]
    makers = {
        "model": lambda name: owner.serve(name, Model.load(shell / "model.onnx")),
        "tensors": lambda name: owner.save(name, {"x": owner.share(ROWS)}),
        "round": lambda name: Federation(owner, name).open({"w": ROWS}, three, 3),
    }
    makers["tensors"]("tensors")
    makers["round"]("round")
    for name in makers:
        for make in (make for kind, make in makers.items() if kind != name):
            with pytest.raises(RefusedError, match="cannot replace|is not a federated round"):
                make(name)
    shell.succeed(*QUERY)
    assert owner.get(owner.load("tensors")["x"]).tolist() == ROWS.tolist()
    assert Federation(owner, "round").status().is_open


def test_a_query_shows_nothing_of_the_models_size_or_depth(shell, workers):
    workers.add("[limits]\noperations = 1e8\n", "bob")
    workers.reload("bob")
    seen = []
    for width, depth in [(37, 1), (100, 3)]:
        nodes = [node("MatMul", "x a", "h0")]
        nodes += [node("Relu", f"h{i}", f"h{i + 1}") for i in range(depth)]
        nodes.append(node("MatMul", f"h{depth} b", "y"))
        weights = {"a": np.ones((3, width), "f4"), "b": np.ones((width, 2), "f4")}
        save_model(shell / "model.onnx", nodes, {"x": ["n", 3]}, {"y": ["n", 2]}, weights)
        shell.succeed(*SERVE)
        session = workers.connect("clinic")
        session.query("model", {"x": ROWS})
        with pytest.raises(RefusedError, match="try a smaller batch") as refusal:
            session.query("model", {"x": np.zeros((10_000, 3))})
        counted = session.statistics()
        costs = [(x.rounds, x.bytes_sent) for x in (counted.input, counted.compute, counted.output)]
        seen.append([str(refusal.value), costs, counted.reruns])
    assert seen[0] == seen[1]
    assert re.search("clinic cannot query model: .* operations", workers.processes["bob"].text)

    owner = workers.connect("owner")
    owner.query("model", {"x": ROWS})
    assert owner.statistics().compute.rounds > 10


def test_erase_leaves_no_share_behind(shell, workers):
    erase = ["erase", "model", "--key=owner.key"]
    shell.succeed(*SERVE)  # so that there is a version for a rollback too
    workers.stop("bob")
    (whole,) = (shell / "bob.store").glob("*.shares")
    shutil.copy(whole, shell / "bob.store/.tercet-1-0")
    whole.write_bytes(whole.read_bytes()[:-1])
    workers.start("bob")
    shell.succeed(*erase)
    assert workers.share_files() == []

    shell.succeed(*SERVE)
    workers.edit("session.toml", "frac_bits = 32", "frac_bits = 20")
    assert "saved under other keys or settings" in workers.reload("provider", "alice", "bob")
    assert "belongs to another key of owner" in shell.refuse("erase", "model", "--key=clinic.key")
    shell.succeed(*erase)
    assert workers.share_files() == []
    assert "saved nothing called model" in shell.refuse(*erase)

    shell.succeed(*SERVE)
    workers.stop()
    for path in workers.share_files():
        path.write_bytes(path.read_bytes()[:-1])
    workers.start()
    assert "ask its operator to delete the file" in shell.refuse(*erase)
