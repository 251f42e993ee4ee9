"""A model's numbers are public by their use, and its weights go only to its own plan."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from command_support import PEER_FAILED, REFUSED, ROWS, Deployment, deploy_layer, save_layer
from onnx_oracle import run_onnx_runtime, run_tercet
from test_onnx_operators import Graph

import tercet as package

F32 = np.float32
SAMPLE = Path(__file__).parents[1] / "data/formats/model-plan-v1"


def learned(opset, a, b, whole, picks):
    """Each number that is passed in is one that training could have chosen."""
    g = Graph(opset)
    x, ids = g.input(3, 4), g.given(np.array([7, -20, 300]))
    weights = np.resize(picks, (4, 2))
    for dtype in (np.int8, np.uint8, np.int32, np.int64, bool):
        values = g("Cast", (weights % 2 if dtype is bool else weights).astype(dtype), to=1)
        g("MatMul", x, g("Mul", values, F32(a)))
    g("MatMul", x, g("Gather", g.numbers(4), weights))
    for operator in ("Add", "Sub", "Mul", "Div", "PRelu", "Max", "Min"):
        g(operator, x, F32(a))
    g("Mul", g("Exp", g("Constant", value=onnx.numpy_helper.from_array(np.array(F32(b))))), x)
    filled = onnx.numpy_helper.from_array(np.array([b], F32))
    g("Mul", x, g("ConstantOfShape", [3, 4], value=filled))
    g("Softmax", g("Div", g("MatMul", x, g.weight(4, 2)), F32(b)))
    g("Pow", g("Exp", x), F32(b))
    g("Where", g("Less", x, F32(a)), x, F32(b))
    g("Where", np.array(picks) % 2 == 0, x, g("Neg", x))
    g("Gather", x, picks, axis=1)
    g("GatherElements", x, np.resize(picks, (3, 4)), axis=1)
    g("GatherND", x, np.array([[0, picks[0]], [2, picks[1]], [1, picks[2]]]))
    for operator in ("Add", "Mul", "Div", "Mod", "Equal"):
        g(operator, ids, whole)
    g("Gemm", x, g.input(4, 2), g.input(2), alpha=a, beta=b)
    g("ThresholdedRelu", x, alpha=a)
    g.moved(11, "Clip", x, {"min": F32(a), "max": F32(b)})
    g.moved(11, "Pad", x, {"pads": [0, 1, 0, 1], "value": F32(a)})
    return g


@pytest.mark.parametrize("opset", [10, 17])
def test_nothing_that_can_be_learned_shapes_the_plan(tercet, tmp_path, opset):
    plans = []
    for numbers in [(0.3, 0.71, 7, [3, 0, 2, 2]), (0.047, 1.9, 13, [0, 3, 1, 2])]:
        g = learned(opset, *numbers)
        if opset < 11:
            newer = ("GatherElements", "GatherND", "Equal")
            g.nodes = [node for node in g.nodes if node.op_type not in newer]
        g.instructions(tercet, tmp_path)
        plans.append((tmp_path / "plan.json").read_text())
    assert plans[0] == plans[1]
    g.check(tercet, tmp_path)


def test_an_integer_that_is_also_structure_stays_secret_as_a_weight(tercet, tmp_path):
    g = Graph(17)
    three = g.stored(3)
    g("Gather", g.input(5), three)
    g("Mul", g.given(np.array([1, 2])), three)
    g.instructions(tercet, tmp_path)
    plan = json.loads((tmp_path / "plan.json").read_text())
    assert [x["owner"] for x in plan["inputs"]] == ["bob", "bob", "alice"]
    assert not [step for step in plan["instructions"] if step["op"] == "constant"]


def test_secret_indices_are_still_checked(tercet, tmp_path):
    for operator in ("Gather", "GatherElements"):
        g = Graph(17)
        g(operator, g.input(4), [0, 31337, 1])
        message = g.compile(tercet, tmp_path).stderr
        assert "outside an axis of size 4" in message
        assert "31337" not in message


def test_the_constants_of_formulas_cost_nothing(tercet, tmp_path):
    g = Graph(17)
    x, pixels = g("Relu", g.input(4, 4)), g.input(4)
    g("Div", pixels, F32(255))
    g("Div", g("Mul", x, g("Clip", g("Add", x, F32(3)), F32(0), F32(6))), F32(6))
    g("Mul", x, g("Sigmoid", g("Mul", x, F32(1.702))))
    g("Div", x, g("Sqrt", g("Add", g("ReduceMean", g("Pow", x, F32(2))), F32(1e-6))))
    g("Div", x, g("Expand", g("Clip", g("Exp", x), F32(1e-12)), [4, 4]))
    scores = g("Div", g("MatMul", x, g("Transpose", x)), F32(8**0.5))
    g("Softmax", g("Where", np.tri(4, dtype=bool), scores, F32(-1e4)))
    g("Gather", x, [[0, 1, 2], [1, 2, 3]])
    g("Sub", F32(1), x)
    g.instructions(tercet, tmp_path)
    owners = {x["owner"] for x in json.loads((tmp_path / "plan.json").read_text())["inputs"]}
    assert owners == {"bob"}


@pytest.mark.parametrize("flags", [(), ("--guard",), ("--protocol=replicated", "--ring=128")])
def test_a_secret_scalar_keeps_its_precision_and_range(tercet, tmp_path, flags):
    g = Graph(17)
    for size, factor in [
        (1e12, 1.2345e-12),
        (1e6, -3.21e-7),
        (1e3, 0.3),
        (1e5, 7.654e6),
        (1, 3e12),
    ]:
        x = g.given(np.round(size * g.numbers(8).astype(np.float64) * 16) / 16)
        g("Mul", x, np.float64(factor))
        g("Div", x, np.float64(1 / factor))
        g("Mul", g("Expand", np.float64(factor), [9000, 8]), x)
    assert set(g.instructions(tercet, tmp_path)) == {"scale", "broadcast_to"}
    wanted = run_onnx_runtime(tmp_path / "model.onnx", g.inputs)
    results = run_tercet(tercet, tmp_path, tmp_path / "model.onnx", g.inputs, wanted, *flags)
    for name, result in results.items():
        np.testing.assert_allclose(result, wanted[name], rtol=1e-12, atol=3 * 2.0**-16)


def test_a_tiny_factor_and_a_huge_one_lose_nothing(tercet, tmp_path):
    g = Graph(17)
    for x in (g.input(4), g("MatMul", g.input(2, 4), g.weight(4))):
        g("Mul", F32(7e5), g("Mul", x, F32(1.3e-6)))
        g("Div", g("Div", x, F32(-3e8)), F32(2e-9))
        g("Softmax", g("Div", g("Mul", g("Mul", x, F32(1e-7)), F32(3)), F32(4e-7)))
    masked = g("Add", g.input(3), np.array([0, -np.inf, 0], F32))
    g("Softmax", g("Mul", g("Mul", masked, F32(0.3)), F32(5)))
    g.check(tercet, tmp_path)


@pytest.mark.parametrize(
    ("sample", "mark"),
    [("model-plan-v1", "[101,-77,113,59,-94,87]"), ("formulas-plan-v1", '"erf"')],
    ids=["public scalars and integers", "formulas spelled out and an unneeded node"],
)
def test_a_plan_of_version_0_2_still_runs(shell, sample, mark):
    shutil.copytree(SAMPLE.with_name(sample), shell.folder, dirs_exist_ok=True)
    assert mark in (shell / "plan.json").read_text().replace(".0", "")
    np.save(shell / "x.npy", ROWS)
    for process in Deployment(shell).start_all().values():
        process.expect(0)
    wanted = run_onnx_runtime(shell / "model.onnx", {"x": ROWS})["y"]
    np.testing.assert_allclose(np.load(shell / "y.npy"), wanted, atol=1e-2)


def outputs_the_weights(plan):
    plan["outputs"][0]["value"] = 1


def skips_the_last_step(plan):
    plan["outputs"][0]["value"] -= 1


def adds_an_output(plan):
    plan["outputs"].append({"name": "z", "value": 1, "to": ["bob"]})


def changes_an_instruction(plan):
    plan["instructions"][-1]["op"] = "abs"


@pytest.mark.parametrize(
    "edit", [outputs_the_weights, skips_the_last_step, adds_an_output, changes_an_instruction]
)
def test_an_owner_refuses_an_edited_plan(shell, edit):
    deployment = deploy_layer(shell)
    plan = json.loads((shell / "plan.json").read_text())
    edit(plan)
    (shell / "plan.json").write_text(json.dumps(plan))
    outputs = [f"--output={x['name']}={x['name']}.npy" for x in plan["outputs"]]
    roles = deployment.start_all(bob=outputs)
    roles["alice"].expect(REFUSED, "is not what the model model.onnx compiles to")
    roles["bob"].expect(PEER_FAILED)
    assert not {"y.npy", "z.npy"} & shell.files()


def test_an_owner_runs_a_plan_of_its_own_by_its_digest(shell):
    save_layer(shell.folder)
    model = package.Model.load(shell / "model.onnx")

    def save(finish):
        record = package.plan(
            package.Input((None, 3), owner="bob", dtype=np.float32), recipients="bob"
        )
        plan = record(lambda rows: {"answer": finish(model.declare("alice")(rows))})
        plan.save(shell / "plan.json")
        return plan.sha256

    deployment = Deployment(shell)
    renamed = save(lambda y: y)
    for process in deployment.start_all().values():
        process.expect(0)
    longer = save(lambda y: np.argmax(y, axis=1))
    deployment.start("alice", f"--plan-sha256={renamed}").expect(REFUSED, "--plan-sha256")
    for process in deployment.start_all(alice=[f"--plan-sha256={longer}"]).values():
        process.expect(0)
    assert np.load(shell / "y.npy").tolist() == [1, 1, 0, 0]
