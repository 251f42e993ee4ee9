"""`--guard` in every subcommand that takes it."""

from __future__ import annotations

import json
import re

import numpy as np
import pytest
from command_support import ANSWER, OUT_OF_RANGE, REFUSED, ROWS, Shell, deploy_layer, save_layer
from test_preprocess import deal, expect_all, expect_run, start_holders

TOO_LARGE = ROWS * 1e9
RUN = ["run", "model.onnx", "--input=x.npy", "--output=y.npy", "--stats=stats.json"]


@pytest.mark.parametrize("protocol", ["beaver", "snn", "fss", "replicated", "plain"])
def test_run_gives_the_answer_or_stops(shell: Shell, protocol):
    save_layer(shell.folder)
    np.save(shell / "x.npy", TOO_LARGE)
    text = shell.start(*RUN, "--guard", f"--protocol={protocol}").expect(OUT_OF_RANGE, "range")
    assert text.count("tercet: ") == 1
    assert shell.files() == {"model.onnx", "x.npy"}
    assert not list(shell.temporary.iterdir())

    np.save(shell / "x.npy", ROWS)
    shell.succeed(*RUN, "--guard", f"--protocol={protocol}")
    np.testing.assert_allclose(np.load(shell / "y.npy"), ANSWER, atol=1e-3)
    assert json.loads((shell / "stats.json").read_text())["guard"] is True


@pytest.mark.parametrize("protocol", ["beaver", "snn"])
def test_the_recipient_stops_and_no_other_role_is_told(shell: Shell, protocol):
    deployment = deploy_layer(shell, "--guard", f"--protocol={protocol}")

    def run(rows, status):
        np.save(shell / "x.npy", rows)
        roles = deployment.start_all()
        assert ("range" in roles.pop("bob").expect(status)) == (status == OUT_OF_RANGE)
        return [re.sub(r"done: [\d.]+ s", "", other.expect(0)) for other in roles.values()]

    failing = run(TOO_LARGE, OUT_OF_RANGE)
    assert "y.npy" not in shell.files()
    assert failing == run(ROWS, 0)


@pytest.mark.parametrize("protocol", ["beaver", "fss"])
def test_a_stopped_run_spends_its_stored_material(shell: Shell, protocol):
    deployment = deploy_layer(shell, "--guard", f"--protocol={protocol}")
    deal(deployment, runs=2)
    np.save(shell / "x.npy", TOO_LARGE)
    holders = start_holders(deployment)
    holders["alice"].expect(0, "1 left")
    holders["bob"].expect(OUT_OF_RANGE, "range", "1 left")
    assert "y.npy" not in shell.files()
    np.save(shell / "x.npy", ROWS)
    expect_run(deployment, "0 left")


@pytest.mark.parametrize(
    ("options", "old", "new", "message"),
    [
        ([], "# guard = true", "guard = true", "dealt for a session without the guard"),
        (["--guard"], "guard = true", "guard = false", "dealt for a session with the guard"),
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
    shell.succeed(*cost, "--json=without.json")
    assert "with the guard" in shell.succeed(*cost, "--guard", "--json=with.json")
    bench = ["bench", "--model=model.onnx", "--input=x.npy", "--protocol=beaver", "--repeats=1"]
    shell.succeed(*bench, "--guard", "--json=bench.json")

    without, forecast = (
        json.loads((shell / name).read_text())["protocols"]["beaver"]
        for name in ("without.json", "with.json")
    )
    (measured,) = json.loads((shell / "bench.json").read_text())["results"]
    assert forecast["settings"]["guard"] is measured["settings"]["guard"] is True
    assert (forecast["rounds"], forecast["bytes"]) == (measured["rounds"], measured["bytes"])
    assert forecast["bytes"] > without["bytes"]
