"""RNN, GRU and LSTM, against ONNX Runtime."""

from __future__ import annotations

import json
from itertools import product

import numpy as np
import onnx
import pytest
from onnx_oracle import run_onnx_runtime
from test_onnx_layers import check_with_an_open_batch, compile_plan, run
from test_onnx_operators import Graph

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(g, operator, direction="forward", given=(), lengths="", **attributes):
    """3 steps of a batch of 2. `given` names the optional inputs, of B, h, c and P."""
    directions = 2 if direction == "bidirectional" else 1
    width = GATES[operator] * 2
    inputs = [g.input(3, 2, 4), g.weight(directions, width, 4), g.weight(directions, width, 2)]
    inputs += [g.weight(directions, 2 * width) if "B" in given else "", lengths]
    inputs.append(g.input(directions, 2, 2) if "h" in given else "")
    if operator == "LSTM":
        inputs.append(g.weight(directions, 2, 2) if "c" in given else "")
        inputs.append(g.weight(directions, 6) if "P" in given else "")
    outputs = 3 if operator == "LSTM" else 2
    g(operator, *inputs, outputs=outputs, direction=direction, hidden_size=2, **attributes)


def recurrences(g):
    for operator, direction in product(GATES, ["forward", "reverse", "bidirectional"]):
        recurrent(g, operator, direction, "Bhc" if direction != "reverse" else "")
    for operator in GATES:
        recurrent(g, operator, given="Bhc", clip=0.4)
    recurrent(g, "GRU", "bidirectional", "Bh", linear_before_reset=1)
    recurrent(g, "GRU", linear_before_reset=1)
    recurrent(g, "LSTM", "bidirectional", "BhcP")
    recurrent(g, "LSTM", given="BcP", input_forget=1, clip=0.7)
    recurrent(g, "LSTM", given="Bc", input_forget=1)


def sequence_lengths(g):
    for operator, lengths in zip(GATES, [[2, 0], [3, 1], [0, 2]], strict=True):
        lengths = np.array(lengths, np.int32)
        recurrent(g, operator, "bidirectional", "Bhc", lengths)
        recurrent(g, operator, "bidirectional", "Bhc", g.given(lengths))
    recurrent(g, "RNN", "reverse", "h", g.given(np.array([1, 2], np.int32)))
    recurrent(g, "RNN", "reverse", "h", np.array([3, 3], np.int32))


def gate_functions(g):
    for name in ["Relu", "Sigmoid", "Softsign", "Softplus"]:
        recurrent(g, "RNN", activations=[name])
    for name in ["Elu", "LeakyRelu", "ThresholdedRelu"]:
        recurrent(g, "GRU", activations=["Sigmoid", name], activation_alpha=[0.3])
    recurrent(g, "GRU", activations=["HardSigmoid", "LeakyRelu"])
    recurrent(
        g,
        "LSTM",
        "bidirectional",
        "B",
        activations=["HardSigmoid", "Tanh", "Affine", "Sigmoid", "ScaledTanh", "Tanh"],
        activation_alpha=[0.3, 0.5, 1.5],
        activation_beta=[0.4, -0.25, 0.6],
    )


@pytest.mark.parametrize(
    ("build", "opset"),
    [(recurrences, 9), (recurrences, 22), (sequence_lengths, 14), (gate_functions, 14)],
)
def test_agrees_with_onnx_runtime(tercet, tmp_path, build, opset):
    check_with_an_open_batch(tercet, tmp_path, build, opset)


@pytest.mark.parametrize("operator", GATES)
def test_batch_first_layout_with_an_open_batch(shell, operator):
    """ONNX Runtime lacks layout = 1, so it gets the same numbers with time first."""
    g = Graph(14)
    width = GATES[operator] * 2
    x, state, lengths = g.numbers(4, 3, 5), g.numbers(4, 2, 2), np.array([3, 1, 2, 3], np.int32)
    weights = [g.numbers(2, width, 5), g.numbers(2, width, 2), g.numbers(2, 2 * width)]
    attributes = {"outputs": 2, "direction": "bidirectional", "hidden_size": 2}
    given = [g.given(array, batched=True) for array in (x, lengths, state)]
    g(operator, given[0], *weights, *given[1:], layout=1, **attributes)
    assert compile_plan(shell, g)["inputs"][0]["shape"] == ["batch", 3, 5]
    every, last = run(shell, g)

    g = Graph(14)
    g(operator, x.swapaxes(0, 1), *weights, lengths, state.swapaxes(0, 1), **attributes)
    onnx.save(g.model(), shell / "oracle.onnx")
    want_every, want_last = run_onnx_runtime(shell / "oracle.onnx", {}).values()
    np.testing.assert_allclose(every, want_every.transpose(2, 0, 1, 3), rtol=0, atol=3e-4)
    np.testing.assert_allclose(last, want_last.swapaxes(0, 1), rtol=0, atol=3e-4)


def test_a_sequence_of_no_steps_keeps_its_state(shell):
    g = Graph(14)
    state = g.numbers(2, 1, 2)
    weights = [g.weight(2, 6, 3), g.weight(2, 6, 2)]
    g("GRU", g.input(0, 1, 3), *weights, "", "", state, outputs=2, direction="bidirectional")
    every, last = run(shell, g)
    assert every.shape == (0, 2, 1, 2)
    np.testing.assert_array_equal(last, state)


def test_a_second_direction_takes_no_more_rounds(shell):
    rounds = []
    for direction in ["forward", "bidirectional"]:
        g = Graph(14)
        recurrent(g, "LSTM", direction, "Bhc")
        run(shell, g)
        rounds.append(json.loads((shell / "stats.json").read_text())["phases"]["compute"]["rounds"])
    assert rounds[0] == rounds[1] > 0
