"""An approval gives what its owner read in it, as often as it says, and on the data of that day."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from worker_support import Workers

from tercet import Input, Plan, RefusedError, plan


@pytest.fixture
def workers(shell):
    workers = Workers(shell)
    workers.start()
    return workers


def total_of(shape):
    @plan(Input(shape, "alice", "float64"), recipients="clinic")
    def total(ages):
        return {"total": ages.sum()}

    return total


def approved_total(workers, runs):
    proposal = workers.connect("clinic").propose(total_of([None]))
    workers.approve(proposal, runs)
    return lambda: workers.connect("clinic").run(proposal)["total"]


def test_inspect_shows_every_number_exactly(shell):
    weights = [0.02 * (i == 77) for i in range(100)]
    large = [2**53 + 1, *range(20)]
    steps = [
        {"op": "constant", "of": [], "values": weights, "dtype": "float64", "shape": [100]},
        {"op": "constant", "of": [], "values": large, "dtype": "int64", "shape": [21]},
    ]
    text = {"format": "tercet-plan", "version": 1, "notes": {}, "inputs": []}
    text["instructions"] = [step | {"id": i} for i, step in enumerate(steps)]
    text["outputs"] = [{"name": f"y{i}", "value": i, "to": ["clinic"]} for i in range(2)]
    (shell / "plan.json").write_text(json.dumps(text))
    shown = shell.succeed("inspect", "plan.json")
    lists = [line for line in shown.splitlines() if "= constant" in line]
    assert [json.loads(x[x.index("[") : x.index("]") + 1]) for x in lists] == [weights, large]
    assert "1 of 100 numbers are not 0" in lists[0]


def test_each_row_of_a_clients_batch_takes_a_run(shell, workers):
    @plan(Input([3], "alice", "float64"), Input([None, 1], "clinic"), recipients="clinic")
    def younger(ages, age):
        return {"count": (ages < age).sum(axis=1)}

    session = workers.connect("clinic")
    proposal = session.propose(younger)
    proposal.save(shell / "proposal.json")
    assert "each row of a batch takes one run" in shell.succeed("inspect", "proposal.json")
    workers.approve(proposal, 3)
    with pytest.raises(RefusedError, match="has 3 left, but each of the batch's 120 rows"):
        session.run(proposal, {"age": np.arange(120.0)[:, None]})
    assert session.run(proposal, {"age": [[40.0], [60.0]]})["count"].tolist() == [1, 3]
    assert session.run(proposal, {"age": [[50.0]]})["count"].tolist() == [2]
    with pytest.raises(RefusedError, match="none is left"):
        session.run(proposal, {"age": [[50.0]]})


def test_an_approval_ends_when_the_data_changes(shell, workers):
    run = approved_total(workers, 10)
    assert run() == 137
    (shell / "ages.csv").write_text("age\r\n31.0\r\n47\r\n59\r\n")  # the same numbers
    workers.restart("alice")
    assert run() == 137
    for changed, apply in [("31\n47\n60", workers.reload), ("31\n47\n59\n83", workers.restart)]:
        (shell / "ages.csv").write_text(f"age\n{changed}\n")
        apply("alice")
        with pytest.raises(RefusedError, match="alice/ages has changed since"):
            run()
    assert approved_total(workers, 1)() == 220


def test_a_stamp_confirms_no_guess_at_the_data(shell, workers):
    def stamp():
        notes = json.loads(workers.connect("clinic").propose(total_of([3])).to_json())["notes"]
        return notes["bound to contents of ages"]

    first = stamp()
    workers.restart("alice")
    assert stamp() == first
    workers.stop("alice")
    shutil.rmtree(shell / "alice.store")
    workers.start("alice")
    assert stamp() != first


def test_no_mishap_with_the_count_of_runs_gives_one_back(shell, workers):
    run = approved_total(workers, 1)
    path = shell / "alice.store/runs"
    before = path.read_bytes()
    run()
    after = path.read_bytes()
    workers.stop("alice")
    flipped = [after[:i] + bytes([after[i] ^ 1]) + after[i + 1 :] for i in (12, 60, -70, -1)]
    for damaged in [b"", after[:14], after[:-64], *flipped]:
        path.write_bytes(damaged)
        assert "which counts the approved runs" in shell.refuse("worker", "alice.toml")

    path.write_bytes(before)  # from a backup
    workers.start("alice")
    with pytest.raises(RefusedError, match="none is left"):
        run()

    workers.stop()
    for role in workers.deployment.roles:
        shutil.rmtree(shell / f"{role}.store")
    workers.start()
    with pytest.raises(RefusedError, match="has lost its count of runs; propose it again"):
        run()


def test_clients_at_once_get_exactly_the_approved_runs(shell, workers):
    workers.add('[[data]]\nname = "more"\nfile = "ages.csv"\ncommittees = ["main"]\n', "bob")
    workers.reload("bob")

    @plan(Input([3], "alice", "float64"), Input([3], "bob", "float64"), recipients="clinic")
    def both(ages, more):
        return {"total": (ages + more).sum()}

    sessions = [workers.connect("clinic") for _ in range(10)]
    proposal = sessions[0].propose(both)
    workers.approve(proposal, 8, "alice", "bob")

    def attempt(session):
        try:
            return float(session.run(proposal)["total"])
        except RefusedError as error:
            assert "none is left" in str(error)
            return 0

    with ThreadPoolExecutor(10) as pool:
        assert sorted(pool.map(attempt, sessions)) == [0] * 2 + [274] * 8


def test_owners_tables_with_columns_in_different_orders_are_not_joined(shell, workers):
    (shell / "north.csv").write_text("age,bmi,note\n30,20,1\n")
    (shell / "south.csv").write_text("BMI;Age;Note\n24;50;1\n")
    for role, name in [("alice", "north"), ("bob", "south")]:
        data = f'name = "{name}"\nfile = "{name}.csv"\n'
        workers.add(f'[[data]]\ncommittees = ["main"]\n{data}', role)
    workers.reload()

    def run(width, notes=()):
        north, south = (Input([1, width], owner, "float64") for owner in ("alice", "bob"))

        @plan(north, south, recipients="clinic")
        def joint(north, south):
            return {"sum": north + south}

        text = json.loads(joint.to_json()) | {"notes": dict(notes)}
        proposal = workers.connect("clinic").propose(Plan.from_json(json.dumps(text)))
        workers.approve(proposal, 1, "alice", "bob")
        return workers.connect("clinic").run(proposal)["sum"].tolist()

    assert workers.connect("clinic").search("north")[0].columns == []
    with pytest.raises(RefusedError, match="have the same columns in different orders"):
        run(3)
    for role, name in [("alice", "north"), ("bob", "south")]:
        workers.edit(f"{role}.toml", f'"{name}.csv"\n', f'"{name}.csv"\ncolumns = ["age", "bmi"]\n')
    assert "Note" in workers.reload("alice", "bob")  # which was skipped
    assert workers.connect("clinic").search("north")[0].columns == ["age", "bmi"]
    assert run(2) == [[80, 44]]
    with pytest.raises(RefusedError, match="alice/north has others, or another order"):
        run(2, {"columns of north": "bmi,age"})
