"""`tercet bench`: its figures, its links, its files, and its check of every result."""

from __future__ import annotations

import json
import signal
from typing import Any
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from command_support import Shell, Word, node, save_layer, save_model, wait_until

PROTOCOLS = ["beaver", "snn", "fss", "replicated", "spdz2k"]
MODEL = ["--model=model.onnx", "--input=x.npy"]
SVG = "{http://www.w3.org/2000/svg}"


def results_in(shell: Shell) -> Any:
    return json.loads((shell / "bench.json").read_text())["results"]


def bench(shell: Shell, *options: Word, repeats: int = 1) -> Any:
    shell.succeed("bench", "--json=bench.json", f"--repeats={repeats}", *options)
    assert not list(shell.temporary.iterdir())
    return results_in(shell)


def test_runs_a_standard_workload_under_every_protocol(shell: Shell) -> None:
    results = bench(shell, "--workload=lenet1")
    assert [result["protocol"] for result in results] == PROTOCOLS
    for result in results:
        assert result["correct"]
        assert 0 < result["largest_error"] < 0.002
        assert 0 < result["online_seconds"] < result["end_to_end_seconds"]
        assert result["provider_bytes"] < result["bytes"] < result["end_to_end_bytes"]
        assert 0.5 < result["estimated_peak_memory_bytes"] / result["peak_rss_bytes"] < 2


def test_reports_the_median_and_the_counts_of_a_run(shell: Shell) -> None:
    save_layer(shell.folder)
    (result,) = bench(shell, *MODEL, "--protocol=snn", repeats=3)
    assert result["online_seconds"] == sorted(result["all_online_seconds"])[1]
    shell.succeed(
        "run", "model.onnx", "--input=x.npy", "--output=y.npy", "--protocol=snn", "--stats=run.json"
    )
    run = json.loads((shell / "run.json").read_text())
    assert result["rounds"] == run["phases"]["compute"]["rounds"]
    assert result["bytes"] == sum(role["bytes_sent"]["compute"] for role in run["roles"].values())


def test_a_wan_delays_every_round_and_changes_no_count(shell: Shell) -> None:
    save_layer(shell.folder)
    near, far = bench(shell, *MODEL, "--protocol=replicated", "--link=loopback,wan")
    assert far["link"] == {"name": "wan", "round_trip_ms": 40, "megabits_per_second": 100}
    assert (far["rounds"], far["bytes"]) == (near["rounds"], near["bytes"])
    assert far["online_seconds"] >= far["rounds"] * 0.02


def test_a_wan_limits_the_bandwidth(shell: Shell) -> None:
    (result,) = bench(shell, "--workload=matmul", "--protocol=replicated", "--link=wan")
    links = 6
    assert result["online_seconds"] >= result["bytes"] / links * 8 / 100e6


def test_the_chart_has_a_bar_for_each_result_and_escapes_names(shell: Shell) -> None:
    save_layer(shell.folder)
    (shell / "model.onnx").rename(shell / "<a&b>.onnx")
    options = ["--protocol=beaver,fss", "--link=loopback,lan", "--chart=chart.svg"]
    results = bench(shell, "--model=<a&b>.onnx", "--input=x.npy", *options)
    chart = ElementTree.parse(shell / "chart.svg").getroot()
    texts = {text.text for text in chart.iter(SVG + "text")}
    assert {"<a&b>.onnx", "beaver", "fss", "lan (1000 Mbit/s, 0.5 ms round trip)"} <= texts
    _, *bars = (int(bar.attrib["width"]) for bar in chart.iter(SVG + "rect"))
    assert len(bars) == len(results) == 4
    ratio = results[0]["online_seconds"] / results[1]["online_seconds"]
    assert min(bars[:2]) == pytest.approx(max(bars) * min(ratio, 1 / ratio), abs=1)


def test_a_wrong_result_fails_the_command(shell: Shell) -> None:
    options = ["--workload=lenet1", "--protocol=beaver", "--frac-bits=4", "--repeats=1"]
    process = shell.start("bench", *options, "--json=bench.json")
    process.expect(1, "WRONG", "wrong result for LeNet, batch 1 under beaver", "--frac-bits")
    assert not results_in(shell)[0]["correct"]
    shell.succeed("bench", *options, "--tolerance=100")


def test_the_reference_agrees_with_the_engine_on_every_operator(shell: Shell) -> None:
    random = np.random.default_rng(0)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1], "ceil_mode": 1}
    nodes = [
        node("Conv", "x k", "conv", group=2, strides=[1, 2], dilations=[2, 1], pads=[2, 0, 1, 1]),
        node("MaxPool", "x", "largest", **window),
        node("AveragePool", "x", "average", **window),
        node("AveragePool", "x", "diluted", count_include_pad=1, **window),
        node("Add", "average diluted", "both"),
        node("Sub", "both largest", "gap"),
        node("Concat", "gap largest", "joined", axis=2),
        node("Pad", "joined pads", "padded"),
        node("Slice", "padded start stop axis step", "sliced"),
        node("Gather", "sliced picks", "picked", axis=1),
        node("Transpose", "picked", "turned", perm=[0, 3, 1, 2]),
        node("ReduceMean", "turned", "mean", axes=[1, 3], keepdims=0),
        node("ReduceMax", "x", "top", axes=[2]),
        node("Expand", "top shape", "spread"),
        node("Transpose", "spread", "flipped", perm=[0, 1, 3, 2]),
        node("MatMul", "x flipped", "product"),
        node("Relu", "product", "active"),
        node("Mul", "active half", "scaled"),
        node("ReduceSum", "scaled axis", "sum", keepdims=0),
        node("ArgMax", "x", "place", axis=1, keepdims=0),
        node("Cast", "place", "label", to=onnx.TensorProto.FLOAT),
    ]
    weights = {
        "k": random.normal(size=(6, 2, 3, 2)).astype(np.float32),
        "pads": np.array([0, 0, 1, 0, 0, 0, 2, 1]),
        "start": np.array([-1]),
        "stop": np.array([0]),
        "axis": np.array([2]),
        "step": np.array([-2]),
        "picks": np.array([3, 0, 3]),
        "shape": np.array([2, 4, 3, 7]),
        "half": np.array(0.5, np.float32),
    }
    outputs = {"conv": [2, 6, 7, 4], "mean": [2, 3], "sum": [2, 4, 3], "label": [2, 8, 7]}
    save_model(shell / "model.onnx", nodes, {"x": [2, 4, 8, 7]}, outputs, weights)
    np.save(shell / "x.npy", random.normal(size=(2, 4, 8, 7)).astype(np.float32))
    (result,) = bench(shell, *MODEL, "--protocol=beaver")
    assert 0 < result["largest_error"] < 0.001


def test_a_near_tie_is_passed_over_but_never_the_whole_result(shell: Shell) -> None:
    nodes = [
        node("ArgMax", "x", "place", axis=1, keepdims=0),
        node("Cast", "place", "y", to=onnx.TensorProto.FLOAT),
    ]
    save_model(shell / "model.onnx", nodes, {"x": ["n", 2]}, {"y": ["n"]})
    np.save(shell / "x.npy", np.array([[1, 1 + 1e-6], [0, 5]], np.float32))
    assert bench(shell, *MODEL, "--protocol=beaver")[0]["largest_error"] == 0
    shell.start("bench", *MODEL, "--protocol=beaver", "--tolerance=0").expect(1, "is 0 at [0]")
    np.save(shell / "x.npy", np.array([[1, 1 + 1e-6]], np.float32))
    assert "no output could be checked" in shell.refuse("bench", *MODEL)


def test_checks_and_forecasts_a_model_with_look_ups_and_functions(shell: Shell) -> None:
    nodes = [
        node("ArgMax", "x", "token", axis=1, keepdims=0),
        node("Gather", "table token", "row"),
        node("LayerNormalization", "row scale", "normal"),
        node("Erf", "normal", "bent"),
        node("Softmax", "bent", "chance"),
        node("Log", "chance", "y"),
    ]
    random = np.random.default_rng(4)
    weights = {"table": random.normal(size=(40, 64)).astype("f4"), "scale": np.ones(64, "f4")}
    save_model(shell / "model.onnx", nodes, {"x": ["n", 40]}, {"y": ["n", 64]}, weights)
    np.save(shell / "x.npy", random.normal(size=(1024, 40)).astype("f4"))
    (result,) = bench(shell, *MODEL, "--protocol=beaver")
    assert result["correct"]
    assert 0 < result["largest_error"] < 0.01
    assert 0.5 < result["estimated_peak_memory_bytes"] / result["peak_rss_bytes"] < 2


def test_leaves_out_a_protocol_that_does_not_fit_unless_it_was_named(shell: Shell) -> None:
    save_layer(shell.folder)
    results = bench(shell, *MODEL, "--parties=3")
    assert [result["protocol"] for result in results] == ["beaver", "replicated", "spdz2k"]
    assert "3 holders" in shell.refuse("bench", *MODEL, "--parties=3", "--protocol=beaver,fss")


def test_announces_a_long_run_and_cleans_up_when_interrupted(shell: Shell) -> None:
    process = shell.start("bench", "--workload=relu", "--protocol=fss", "--link=wan")
    process.wait_for("3 runs should take about")
    wait_until(process.children)
    process.popen.terminate()
    assert process.wait() == -signal.SIGTERM
    assert not list(shell.temporary.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--workload=vgg", "resnet18"),
        ("--link=moon", "loopback, lan or wan"),
        ("--repeats=0", "1 or more"),
        ("--tolerance=-1", "0 or more"),
        ("--chart=chart.png", ".svg"),
        ("--input=x.npy", "--model"),
        ("--model=model.onnx", "--input"),
        ("--model=model.onnx --input=x.npy --json=x.npy", "x.npy"),
    ],
)
def test_refuses_bad_options(shell: Shell, options: str, message: str) -> None:
    save_layer(shell.folder)
    assert message in shell.refuse("bench", *options.split())


def test_a_floor_has_the_work_that_a_workload_does(shell: Shell) -> None:
    words = ["--floor", "--protocol=beaver,replicated"]
    beaver, replicated = bench(shell, "--workload=lenet1", *words)
    for result in beaver, replicated:
        assert min(result["floor_seconds"].values()) > 0
        assert sum(result["floor_seconds"].values()) < result["online_seconds"]
    first, second = beaver["floor_seconds"], replicated["floor_seconds"]
    # Three roles multiply once each, under both.
    assert first["multiplying"] == pytest.approx(second["multiplying"])
    sent = beaver["bytes"] / replicated["bytes"]
    assert first["sending"] / second["sending"] == pytest.approx(sent, rel=0.01)
