"""`tercet cost` against what real runs measure."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pytest
from command_support import Shell, Word, node, save_layer, save_model

PROTOCOLS = ["beaver", "snn", "fss", "replicated", "spdz2k"]


def cost_of(shell: Shell, *options: Word) -> Any:
    shell.succeed("cost", "plan.json", "--json=cost.json", *options)
    return json.loads((shell / "cost.json").read_text())


def compile_layer(shell: Shell, *options: Word) -> None:
    save_layer(shell.folder)
    shell.succeed("compile", "model.onnx", "-o", "plan.json", *options)


def compile_network(shell: Shell, batch: int) -> None:
    random = np.random.default_rng(0)
    nodes = [
        node("Conv", "x k", "features"),
        node("Relu", "features", "active"),
        node("MaxPool", "active", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "pooled", "flat"),
        node("MatMul", "flat w", "y"),
    ]
    weights = {
        "k": random.normal(size=(4, 1, 3, 3)).astype(np.float32),
        "w": random.normal(size=(100, 5)).astype(np.float32),
    }
    save_model(shell / "model.onnx", nodes, {"x": ["n", 1, 12, 12]}, {"y": ["n", 5]}, weights)
    np.save(shell / "x.npy", random.random((batch, 1, 12, 12), np.float32))
    shell.succeed("compile", "model.onnx", "-o", "plan.json")


def compare_with_a_run(
    shell: Shell, protocol: str, batch: int, *options: Word, chunks: int = 1
) -> Any:
    settings = [f"--protocol={protocol}", *options]
    cost = cost_of(shell, f"--batch={batch}", *settings)["protocols"][protocol]
    shell.succeed(
        "run", "model.onnx", "--input=x.npy", "--output=y.npy", "--stats=run.json", *settings
    )
    run = json.loads((shell / "run.json").read_text())
    for name, phase in cost["phases"].items():
        assert phase["rounds"] == run["phases"][name]["rounds"]
        assert phase["bytes_sent"] == {
            role: counts["bytes_sent"][name] for role, counts in run["roles"].items()
        }
    assert cost["rounds"] == run["phases"]["compute"]["rounds"]
    assert cost["bytes"] == sum(role["bytes_sent"]["compute"] for role in run["roles"].values())
    for count in ("bytes", "provider_bytes"):
        # Layers are counted one at a time, and `spdz2k` then tosses its coins at other times.
        slack = 1000 if protocol == "spdz2k" else 0
        assert abs(sum(layer[count] for layer in cost["layers"]) - cost[count]) <= slack
    rounds = [layer["rounds"] for layer in cost["layers"]]
    if "--no-guard" in options:
        assert sum(rounds) == cost["rounds"]
    else:  # the guard's tests share their rounds with later layers and chunks
        assert max(rounds) / chunks <= cost["rounds"] <= sum(rounds)
    peak = max(role["peak_rss_bytes"] for role in run["roles"].values())
    assert peak / 2 < cost["estimated_peak_memory_bytes"] < peak * 2
    return cost


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "options", ["", "--range=wide", "--no-guard --ring=32 --frac-bits=8 --rounding=exact"]
)
def test_agrees_with_a_run(shell: Shell, protocol: str, options: str) -> None:
    compile_network(shell, batch=7)
    compare_with_a_run(shell, protocol, 7, *options.split())


def test_agrees_with_a_run_of_four_holders(shell: Shell) -> None:
    compile_network(shell, batch=3)
    assert len(compare_with_a_run(shell, "beaver", 3, "--parties=4")["roles"]) == 5


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_agrees_with_a_run_in_chunks(shell: Shell, protocol: str) -> None:
    """Each row swells to a million numbers, which costs much memory."""
    nodes = [
        node("Add", "x w", "wide"),
        node("ReduceSum", "wide axes", "total", keepdims=0),
        node("Relu", "total", "y"),
    ]
    weights = {"w": np.zeros((1024, 1), np.float32), "axes": np.array([1])}
    save_model(shell / "model.onnx", nodes, {"x": ["n", 1, 1024]}, {"y": ["n", 1024]}, weights)
    np.save(shell / "x.npy", np.ones((13, 1, 1024), np.float32))
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    one_chunk = cost_of(shell)["protocols"][protocol]
    assert compare_with_a_run(shell, protocol, 13, chunks=2)["rounds"] > one_chunk["rounds"]


def test_prints_layers_totals_trust_and_a_recommendation(shell: Shell) -> None:
    compile_network(shell, batch=1)
    text = shell.succeed("cost", "plan.json", "--batch=5", "--link=wan", "--layers")
    for part in (
        "max_pool",
        "[5, 4, 10, 10]",
        "wan (100 Mbit/s, 40 ms round trip)",
        "fss, stored",
        "snn needs 2 holders and a helper that stays online",
        "No two of alice, bob, carol may collude",
        "Recommended: ",
    ):
        assert part in text
    assert "max_pool" not in shell.succeed("cost", "plan.json", "--totals")


def test_recommends_few_rounds_for_a_far_link_and_few_bytes_for_a_thin_one(shell: Shell) -> None:
    compile_network(shell, batch=1)
    far = cost_of(shell, "--latency=1000", "--bandwidth=1000")
    rounds = {name: cost["rounds"] for name, cost in far["protocols"].items()}
    assert list(rounds) == PROTOCOLS
    assert rounds[far["recommended"]] == min(rounds.values())
    assert far["protocols"]["beaver"]["estimated_seconds"]["latency"] == rounds["beaver"] / 2

    thin = cost_of(shell, "--latency=0", "--bandwidth=1", "--batch=100")
    assert thin["recommended"] in ("beaver", "replicated")
    stored = {name: thin["protocols"][name]["stored"]["bytes"] for name in ("beaver", "fss")}
    assert stored["fss"] < stored["beaver"]
    assert thin["recommended_stored"] == "fss"


def test_stored_material_takes_the_provider_off_the_wire(shell: Shell) -> None:
    compile_network(shell, batch=1)
    costs = cost_of(shell, "--batch=100")["protocols"]
    assert costs["snn"]["stored"] is None
    assert costs["replicated"]["stored"] is None
    for cost in (costs["beaver"], costs["fss"]):
        assert cost["stored"]["bytes"] == cost["bytes"] - cost["provider_bytes"]
        material = sum(cost["stored"]["material_bytes"].values())
        assert material == pytest.approx(cost["provider_bytes"], rel=0.02)


def test_never_recommends_computing_in_the_clear(shell: Shell) -> None:
    compile_layer(shell)
    assert cost_of(shell, "--protocol=plain,falcon")["recommended"] == "replicated"
    assert cost_of(shell, "--protocol=plain")["recommended"] is None


def test_seats_the_plans_own_people_and_says_who_cannot_run_it(shell: Shell) -> None:
    compile_layer(shell, "--model-owner=lab", "--input-owner=clinic", "--recipient=provider")
    report = cost_of(shell)
    assert report["protocols"]["replicated"]["roles"] == ["lab", "clinic", "provider"]
    assert report["protocols"]["beaver"]["settings"]["holders"] == 3
    assert set(report["refused"]) == {"snn", "fss"}
    assert "need 3 holders, but fss has 2" in shell.succeed("cost", "plan.json")
    assert "need 3 holders" in shell.refuse("cost", "plan.json", "--protocol=snn")


def test_only_beaver_takes_a_ring_above_256_bits(shell: Shell) -> None:
    compile_layer(shell)
    assert list(cost_of(shell, "--ring=256")["protocols"]) == PROTOCOLS
    report = cost_of(shell, "--ring=512")
    assert list(report["protocols"]) == ["beaver"]
    assert "does not run in" in report["refused"]["replicated"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--batch=0", "1 row or more"),
        ("--latency=-1", "round-trip time"),
        ("--bandwidth=0", "more than 0"),
        ("--link=moon", "loopback, lan or wan"),
        ("--protocol=otter", "These go together"),
        ("--ring=7", "These go together"),
        ("--json=plan.json", "plan.json"),
    ],
)
def test_refuses_bad_options(shell: Shell, option: str, message: str) -> None:
    compile_layer(shell)
    assert message in shell.refuse("cost", "plan.json", option)


def test_refuses_a_batch_for_a_plan_of_fixed_sizes(shell: Shell) -> None:
    compile_layer(shell, "--dim=n=4")
    assert "leave out --batch" in shell.refuse("cost", "plan.json", "--batch=8")
