"""`tercet cost` of a model, and what `cost` and `check` print of a long one."""

from __future__ import annotations

import json
import re

import numpy as np
from command_support import OUT_OF_RANGE, Shell, node, save_model


def save_chain(shell: Shell, shape=("n", 4), large: int | None = None) -> None:
    """Thirty dense layers with ReLUs. The one at `large` has large weights."""
    nodes, weights = [], {}
    for i in range(30):
        name = f"/encoder/a/long/path/of/modules/that/exporters/write/dense{i}"
        nodes.append(node("MatMul", f"x{i} w{i}", f"p{i}", name=name))
        nodes.append(node("Relu", f"p{i}", f"x{i + 1}", name=f"relu{i}"))
        weights[f"w{i}"] = np.eye(4, dtype=np.float32) * (1e10 if i == large else 1)
    save_model(shell / "model.onnx", nodes, {"x0": list(shape)}, {"x30": list(shape)}, weights)
    np.save(shell / "x.npy", np.ones((3, 4), np.float32))


def cost_of(shell: Shell, *words: str):
    shell.succeed("cost", *words, "--protocol=beaver", "--json=cost.json")
    return json.loads((shell / "cost.json").read_text())


def test_a_model_costs_what_its_plan_does(shell: Shell) -> None:
    save_chain(shell, ("n", "length", 4))
    options = "--dim=length=5", "--public=w3"
    shell.succeed("compile", "model.onnx", "-o", "plan.json", *options)
    of_plan = cost_of(shell, "plan.json", "--batch=7")
    assert cost_of(shell, "model.onnx", "--batch=7", *options) == of_plan
    assert "give --dim length=SIZE" in shell.refuse("cost", "model.onnx")
    assert 'no symbolic dimension "m"' in shell.refuse("cost", "model.onnx", *options, "--dim=m=2")
    assert "leave out --batch" in shell.refuse(
        "cost", "model.onnx", *options, "--dim=n=2", "--batch=2"
    )
    assert "are for a model" in shell.refuse("cost", "plan.json", "--dim=length=5")


def test_a_model_that_needs_its_batch_size_as_a_number(shell: Shell) -> None:
    nodes = [node("Shape", "x", "s"), node("Cast", "s", "f", to=1), node("Mul", "x f", "p")]
    save_model(shell / "model.onnx", [*nodes, node("Relu", "p", "y")], {"x": ["n", 2]}, {"y": None})
    np.save(shell / "x.npy", np.ones((9, 2), np.float32))
    shell.succeed("run", "model.onnx", "--input=x.npy", "--output=y.npy", "--stats=run.json")
    roles = json.loads((shell / "run.json").read_text())["roles"].values()
    cost = cost_of(shell, "model.onnx", "--batch=9")["protocols"]["beaver"]
    assert cost["bytes"] == sum(role["bytes_sent"]["compute"] for role in roles)


def test_costs_are_summed_by_kind_of_operation(shell: Shell) -> None:
    save_chain(shell)
    cost = cost_of(shell, "model.onnx")["protocols"]["beaver"]
    sizes = [kind["bytes"] for kind in cost["operations"]]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(sizes) == cost["bytes"]
    for kind in cost["operations"]:
        layers = [layer for layer in cost["layers"] if layer["operation"] == kind["operation"]]
        assert kind["count"] == len(layers)
        for key in ("rounds", "bytes", "provider_bytes"):
            assert kind[key] == sum(layer[key] for layer in layers)
    text = shell.succeed("cost", "model.onnx", "--protocol=beaver")
    assert len(re.findall(r"^  (matmul|relu) +30 .*%", text, re.MULTILINE)) == 2
    assert len(text.splitlines()) <= 24
    assert shell.succeed("cost", "model.onnx", "--protocol=beaver", "--layers").count("relu") == 31


def test_check_fits_a_screen_and_shows_the_fault(shell: Shell) -> None:
    save_chain(shell, large=17)
    words = "check", "model.onnx", "--input=x.npy", "--no-guard"
    text = shell.start(*words).expect(OUT_OF_RANGE)
    lines = [line for line in text.splitlines() if not line.startswith("tercet: trying")]
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 110
    assert re.search(r"dense17 +MatMul .*<- FAULT", text)
    assert re.search(r"^relu29 ", text, re.MULTILINE)
    assert "10 of 61 layers" in text

    whole = shell.start(*words, "--layers").expect(OUT_OF_RANGE)
    assert len(re.findall(r"^\S+ +(input|MatMul|Relu) ", whole, re.MULTILINE)) == 61
    assert "of 61 layers" not in whole
