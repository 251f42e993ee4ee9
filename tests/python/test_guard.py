"""The guard and the ranges, in every subcommand that has them."""

from __future__ import annotations

import json
import re

import numpy as np
import pytest
from command_support import (
    ANSWER,
    OUT_OF_RANGE,
    REFUSED,
    ROWS,
    Deployment,
    Shell,
    deploy_layer,
    node,
    save_layer,
    save_model,
)
from test_preprocess import deal, expect_all, expect_run, preprocess_words, start_holders
from test_training import SAMPLE
from worker_support import Workers

PROTOCOLS = ["beaver", "snn", "fss", "replicated", "spdz2k", "plain"]
# These encode, so that only the guard can object.
TOO_LARGE = ROWS * 1e9
TOO_LARGE_FOR_WIDE = ROWS * 1e27
RUN = ["run", "model.onnx", "--input=x.npy", "--output=y.npy", "--stats=stats.json"]


def stats_of(shell: Shell):
    return json.loads((shell / "stats.json").read_text())


def save_product(shell: Shell, x: float, w: float) -> None:
    weights = {"w": np.array([w], np.float32)}
    save_model(shell / "model.onnx", [node("Mul", "x w", "y")], {"x": [1]}, {"y": [1]}, weights)
    np.save(shell / "x.npy", np.array([x], np.float32))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_run_widens_by_default(shell: Shell, protocol):
    save_product(shell, 70000, 70001)
    shell.succeed(*RUN, f"--protocol={protocol}")
    assert np.load(shell / "y.npy") == np.float32(70000 * 70001)
    assert stats_of(shell)["reruns"] == 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_run_names_a_logarithm_that_no_range_mends(shell: Shell, protocol):
    save_model(shell / "model.onnx", [node("Log", "x", "y")], {"x": [2]}, {"y": [2]})
    np.save(shell / "x.npy", np.array([4, -1], np.float32))
    shell.start(*RUN, f"--protocol={protocol}").expect(OUT_OF_RANGE, "a logarithm of zero or less")
    assert shell.files() == {"model.onnx", "x.npy"}


def test_an_input_that_rounds_to_zero_gets_more_bits_or_is_refused(shell: Shell):
    save_product(shell, 3e-6, 2000)
    refusal = shell.refuse(*RUN, "--range=network")
    for part in ('input "x"', "rounds to zero", "--range wide"):
        assert part in refusal
    shell.succeed(*RUN)
    np.testing.assert_allclose(np.load(shell / "y.npy"), [6e-3], rtol=1e-4)
    assert stats_of(shell)["reruns"] == 0


def test_parties_run_again_if_their_session_has_the_automatic_range(shell: Shell):
    save_product(shell, 70000, 70001)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    expect_all(Deployment(shell, "--range=automatic").start_all(bob=["--stats=stats.json"]), 0)
    assert np.load(shell / "y.npy") == np.float32(70000 * 70001)
    assert stats_of(shell)["reruns"] == 1


def test_workers_stored_material_and_training_refuse_the_automatic_range(shell: Shell):
    save_layer(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    deployment = Workers(shell, "--range=automatic").deployment
    for cause, words in {
        "workers never run anything again": ["worker", "alice.toml"],
        "stored material fits one range": preprocess_words("alice", "--batch=4"),
        "training keeps one range": deployment.words("provider", plan=str(SAMPLE / "step.json")),
    }.items():
        refusal = shell.refuse(*words)
        for part in (cause, '"automatic"', 'choose "wide"'):
            assert part in refusal


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_run_in_a_fixed_range_gives_the_answer_or_stops(shell: Shell, protocol):
    save_layer(shell.folder)
    np.save(shell / "x.npy", TOO_LARGE)
    settings = ["--range=network", f"--protocol={protocol}"]
    text = shell.start(*RUN, *settings).expect(OUT_OF_RANGE, "range")
    assert text.count("tercet: ") == 1
    assert shell.files() == {"model.onnx", "x.npy"}
    assert not list(shell.temporary.iterdir())

    np.save(shell / "x.npy", ROWS)
    shell.succeed(*RUN, *settings)
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)
    assert stats_of(shell)["guard"] is True


@pytest.mark.parametrize("protocol", ["beaver", "snn"])
def test_the_recipient_stops_and_no_other_role_is_told(shell: Shell, protocol):
    deployment = deploy_layer(shell, f"--protocol={protocol}")

    def run(rows, status):
        np.save(shell / "x.npy", rows)
        roles = deployment.start_all()
        assert ("out of range" in roles.pop("bob").expect(status)) == (status == OUT_OF_RANGE)
        return [re.sub(r"done: [\d.]+ s", "", other.expect(0)) for other in roles.values()]

    failing = run(TOO_LARGE_FOR_WIDE, OUT_OF_RANGE)
    assert "y.npy" not in shell.files()
    assert failing == run(ROWS, 0)


@pytest.mark.parametrize("protocol", ["beaver", "fss"])
def test_a_stopped_run_spends_its_stored_material(shell: Shell, protocol):
    deployment = deploy_layer(shell, "--range=network", f"--protocol={protocol}")
    deal(deployment, runs=2)
    np.save(shell / "x.npy", TOO_LARGE)
    holders = start_holders(deployment)
    holders["alice"].expect(0, "1 left")
    holders["bob"].expect(OUT_OF_RANGE, "out of range", "1 left")
    assert "y.npy" not in shell.files()
    np.save(shell / "x.npy", ROWS)
    expect_run(deployment, "0 left")


@pytest.mark.parametrize(
    ("options", "old", "new", "message"),
    [
        (["--no-guard"], "guard = false", "guard = true", "dealt for a session without the guard"),
        ([], "# guard = false", "guard = false", "dealt for a session with the guard"),
    ],
)
def test_stored_material_is_bound_to_the_guard(shell: Shell, options, old, new, message):
    deployment = deploy_layer(shell, *options)
    deal(deployment, runs=1)
    expect_all(start_holders(deployment, deployment.edited_session(old, new)), REFUSED, message)
    expect_run(deployment, "0 left")


def test_cost_and_bench_count_the_guard(shell: Shell):
    save_layer(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    cost = ["cost", "plan.json", f"--batch={len(ROWS)}", "--protocol=beaver"]
    assert "without the guard" in shell.succeed(*cost, "--no-guard", "--json=without.json")
    assert "without the guard" not in shell.succeed(*cost, "--json=with.json")
    bench = ["bench", "--model=model.onnx", "--input=x.npy", "--protocol=beaver", "--repeats=1"]
    shell.succeed(*bench, "--json=bench.json")

    without, forecast = (
        json.loads((shell / name).read_text())["protocols"]["beaver"]
        for name in ("without.json", "with.json")
    )
    (measured,) = json.loads((shell / "bench.json").read_text())["results"]
    assert forecast["settings"]["guard"] is measured["settings"]["guard"] is True
    assert (forecast["rounds"], forecast["bytes"]) == (measured["rounds"], measured["bytes"])
    assert without["settings"]["guard"] is False
    assert forecast["rounds"] > without["rounds"]
