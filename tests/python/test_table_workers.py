"""Tables that workers publish: approvals, budgets and small groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_support import REFUSED
from worker_support import Workers

import tercet
from tercet import Plan, RefusedError, regression

VISITS = """
[[table]]
name = "visits"
file = "{owner}.csv"
columns = ["id: text(12)", "ward: category(a, b)", "cost: decimal(5, 2)"]
capacity = 16
tags = ["care"]
committees = ["main"]
"""
PERSON = 'person = "id"\n'


def start(shell, rules="", *options):
    """alice's table has those rules, and bob's has none."""
    workers = Workers(shell, *options)
    for owner, first in [("alice", 0), ("bob", 3)]:
        lines = [f"p{i},{'ab'[i % 4 == 0]},{i * i}.25\n" for i in range(first, first + 9)]
        (shell / f"{owner}.csv").write_text("id,ward,cost\n" + "".join(lines))
        workers.add(VISITS.format(owner=owner) + (rules if owner == "alice" else PERSON), owner)
    workers.start()
    return workers


def joined(session):
    return session.published("alice/visits").merge(session.published("bob/visits"), on="id")


def approved(workers, query, runs=1):
    workers.approve(query.propose(), runs, "alice", "bob")
    return query


@pytest.mark.parametrize("protocol", ["beaver", "spdz2k"])
def test_a_query_is_shown_in_columns_and_runs_once_both_owners_approve(shell, protocol):
    workers = start(shell, "", f"--protocol={protocol}")
    found = shell.succeed("search", "--key", "clinic.key", "care")
    assert "alice/visits: a table" in found and '"cost": decimal(5, 2)' in found
    assert "visits.0" not in shell.succeed("search", "--key", "clinic.key")
    with workers.connect("clinic") as session:
        both = joined(session)
        query = both[both.cost_y > 10].groupby("ward_x").agg(total=("cost_x", "sum"))
        proposal = query.propose()
        proposal.save(shell / "proposal.json")
        shown = shell.succeed("inspect", "proposal.json")
        for part in ['.merge(t2, on="id")', '["cost_y"] > 10)', '"total": sum("cost_x")']:
            assert part in shown
        assert "For alice/visits, it has no noise" in shown and len(shown.splitlines()) < 60
        workers.approve(proposal, 2, "alice")
        with pytest.raises(RefusedError, match="bob refused.*not approved"):
            query.reveal()
        workers.approve(proposal, 2, "bob")
        assert query.reveal().total.astype(float).to_dict() == {"a": 110.75, "b": 80.5}
    words = "query", "--plan", "proposal.json", "--key", "clinic.key", "--output", "out.csv"
    shell.succeed(*words)
    assert (shell / "out.csv").read_text() == '"ward_x","total"\n"a",110.75\n"b",80.50\n'
    shell.start(*words).expect(REFUSED, "none is left")


def test_a_plan_that_is_not_its_query_is_refused(shell):
    workers = start(shell, PERSON + "epsilon = 1\n")
    with workers.connect("clinic") as session:
        table = session.published("alice/visits")
        harmless = json.loads(table.ward.count(epsilon=0.1).propose().to_json())
        forged = json.loads(table.ward.count(epsilon=1000).propose().to_json())
        forged["notes"]["table query"] = harmless["notes"]["table query"]
        plan = Plan.from_json(json.dumps(forged))
        plan.save(shell / "forged.json")
        shell.start("inspect", "forged.json").expect(REFUSED, "does not compute the query")
        workers.approve(plan, 1)
        with pytest.raises(RefusedError, match="does not compute the query"):
            session.run(plan)
        del forged["notes"]["table query"]
        workers.approve(plan := Plan.from_json(json.dumps(forged)), 1)
        with pytest.raises(RefusedError, match="only queries of tables"):
            session.run(plan)


def test_a_budget_survives_restarts_and_the_loss_of_a_store(shell):
    workers = start(shell, PERSON + "epsilon = 1\n")

    def count(epsilon):
        with workers.connect("clinic") as session:
            return approved(workers, joined(session).id.count(epsilon=epsilon)).reveal()

    with pytest.raises(RefusedError, match="must have noise"):
        count(None)
    assert abs(count(0.7) - 6) < 100
    workers.restart()
    with workers.connect("clinic") as session:
        assert session.tables()[0].epsilon_left == pytest.approx(0.3)
    workers.stop()
    (shell / "alice.store/runs").unlink()
    workers.start()
    with pytest.raises(RefusedError, match="epsilon of 0.4 from alice/visits, which has 0.3 left"):
        count(0.4)
    assert abs(count(0.3) - 6) < 200


def test_a_policy_suppresses_small_groups(shell):
    workers = start(shell, "smallest_group = 4\n")
    with workers.connect("clinic") as session:
        table = session.published("alice/visits")
        with pytest.raises(RefusedError, match="no group of fewer than 4"):
            approved(workers, table.groupby("ward").size(smallest_group=3)).reveal()
        sizes = approved(workers, table.groupby("ward").size(smallest_group=4)).reveal()
        assert sizes.to_dict() == {"a": 6}
        padded = tercet.concat([table, session.table({"ward": ["b"] * 3})])
        with pytest.raises(RefusedError, match="client's own rows"):
            approved(workers, padded.groupby("ward").size(smallest_group=4)).reveal()


def test_a_client_brings_a_table_and_fits_a_regression_by_approval(shell):
    workers = start(shell)
    with workers.connect("clinic") as session:
        own = session.table({"id": ["p2", "nobody", "p8"]})
        query = own.merge(session.published("alice/visits"), on="id").cost.sum()
        assert approved(workers, query).reveal() == 68.5

        @tercet.plan(recipients="clinic")
        def fit():
            table = session.published("alice/visits")
            return regression.linear(table.cost, table.assign(b=table.ward == "b")[["b"]]).params

        workers.approve(proposal := session.propose(fit), 1)
        means = pd.read_csv(shell / "alice.csv").groupby("ward").cost.mean()
        np.testing.assert_allclose(session.run(proposal)["fit"], [means.a, means.b - means.a], 1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("capacity = 16", "capacity = 8", "more rows than its capacity"),
        ("capacity = 16", "", "give it a `capacity`"),
        ("text(12)", "string", "not a column's type"),
        (PERSON, 'person = "ward"\nmost_rows = 2\n', "more than 2 row"),
        (PERSON, "epsilon = 1\n", "noise needs `person`"),
    ],
)
def test_a_wrong_table_keeps_its_worker_from_starting(shell, old, new, cause):
    workers = Workers(shell)
    (shell / "bob.csv").write_text("id,ward,cost\n" + "".join(f"p{i},a,1\n" for i in range(9)))
    workers.add((VISITS.format(owner="bob") + PERSON).replace(old, new), "bob")
    shell.start("worker", "bob.toml", "--check").expect(REFUSED, "bob.toml:", cause)


def test_a_kept_query_of_the_first_format_is_still_understood(shell):
    shown = shell.succeed("inspect", Path(__file__).parents[1] / "data/formats/query-v1.json")
    assert '.groupby("ward").agg("cost": mean("cost"), epsilon=0.5)' in shown


@pytest.mark.parametrize("number", ["4.5", "1e98", str(2**63)])
@pytest.mark.parametrize("place", ['"capacity":4', '"value":0', '"of":[2'])
def test_a_query_with_another_number_in_place_of_an_integer_is_refused(shell, place, number):
    plan = json.loads((Path(__file__).parents[1] / "data/formats/query-v1.json").read_text())
    plan["notes"]["table query"] = plan["notes"]["table query"].replace(place, place[:-1] + number)
    (shell / "query.json").write_text(json.dumps(plan))
    shell.start("inspect", "query.json").expect(REFUSED, "in place of a 64-bit integer")
