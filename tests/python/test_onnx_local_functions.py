"""Functions that a model defines, and nodes that no output needs."""

from __future__ import annotations

import json

import numpy as np
import onnx
import pytest
from command_support import Shell, node
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx_oracle import assert_agrees

X = np.array([[1, -2, 3], [-0.5, 0.25, 0]], np.float32)


def call(name, inputs, outputs, overload=None, **attributes):
    return helper.make_node(
        name, inputs.split(), outputs.split(), domain="local", overload=overload, **attributes
    )


def function(name, inputs, outputs, nodes, opset=18, **options):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, opsets, **options
    )


def referring(target, name, reference):
    target.attribute.add(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT)
    return target


def constant(output, values):
    return node("Constant", "", output, value=numpy_helper.from_array(np.float32(values)))


def save(shell: Shell, nodes, functions=(), outputs="y", stored=()):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, X.shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs.split()],
        stored,
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    model = helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=10)
    onnx.save(model, shell / "model.onnx")


def agrees(shell: Shell):
    assert_agrees(shell.tercet, shell.folder, shell / "model.onnx", {"x": X})


def plan_of(shell: Shell):
    shell.succeed("compile", "model.onnx", "-o", "plan.json")
    return json.loads((shell / "plan.json").read_text())


def test_nested_calls_with_attributes_defaults_and_overloads(shell: Shell):
    leaky = [referring(node("LeakyRelu", "a", "b"), "alpha", "slope")]
    outer = [
        referring(call("Leaky", "x", "y"), "slope", "steepness"),
        constant("w", [0.5, 2, -3]),
        node("Mul", "y w", "first"),
        node("Clip", "first low", "second"),
    ]
    default = [helper.make_attribute("steepness", 0.75)]
    functions = [
        function("Leaky", "a", "b", leaky, attributes=["slope"]),
        function("Leaky", "a", "b", [node("Neg", "a", "b")], overload="negative"),
        function("Outer", "x low", "first second", outer, attribute_protos=default),
    ]
    nodes = [
        constant("p/w", -0.25),  # the name that the first call's constant would get
        call("Outer", "x p/w", "p q", steepness=0.5),
        call("Outer", "q", "r s"),
        call("Leaky", "s", "t"),
        call("Leaky", "t", "y", overload="negative"),
    ]
    save(shell, nodes, functions, "p q r y")
    agrees(shell)


def test_a_function_has_its_own_opset_and_may_return_its_input(shell: Shell):
    body = [node("ReduceSum", "a", "total", axes=[1])]
    both = function("Both", "a", "total a", body, opset=11)
    save(shell, [call("Both", "x", "s same"), node("Add", "s same", "y")], [both])
    np.save(shell / "x.npy", X)
    shell.succeed("run", "model.onnx", "--input=x.npy", "--output=y.npy")
    np.testing.assert_array_equal(np.load(shell / "y.npy"), X + X.sum(1, keepdims=True))


def test_a_functions_constants_are_secret_and_its_formulas_are_recognised(shell: Shell):
    body = [node("Sigmoid", "a", "g"), node("Mul", "a g", "h")]
    body += [constant("w", [0.5, 2, -3]), node("Add", "h w", "b")]
    save(shell, [call("Layer", "x", "y")], [function("Layer", "a", "b", body)])
    assert [step["op"] for step in plan_of(shell)["instructions"]] == ["silu", "add"]
    assert "y/w: float32" in shell.succeed("compile", "model.onnx", "-o", "p.json", "--public=y/w")


def doubling(levels, leaf):
    functions = [function("F0", "a", "b", leaf)]
    for i in range(levels):
        twice = [call(f"F{i}", "a", "c"), call(f"F{i}", "c", "b")]
        functions.append(function(f"F{i + 1}", "a", "b", twice))
    return [call(f"F{levels}", "x", "y")], functions


def calling(body, *inputs, **attributes):
    return [call("F", " ".join(["x", *inputs]), "y", **attributes)], [function("F", "a", "b", body)]


NEGATION = [node("Neg", "a", "b")]
BAD = {
    "calls itself": calling([call("F", "a", "b")]),
    "more than 262144 nodes": doubling(30, NEGATION),
    "MiB of names and attributes": doubling(16, [node("Neg", "a", "b", junk=[0] * 20000)]),
    "too many inputs": calling(NEGATION, "x"),
    'has no attribute "novel"': calling(NEGATION, novel=1),
    "does not declare": calling([referring(node("Elu", "a", "b"), "alpha", "slope")]),
    'uses "y/x", which nothing defines': calling([node("Add", "a x", "b")]),
    'function "local.F" twice': (calling(NEGATION)[0], calling(NEGATION)[1] * 2),
    "Det: the operator is not supported": calling([node("Det", "a", "b")]),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_function_is_refused(shell: Shell, message: str):
    save(shell, *BAD[message])
    words = "compile", "model.onnx", "-o", "plan.json"
    shell.start(*words, prefix=["prlimit", "--data=1000000000", "--cpu=30"]).expect(2, message)


def test_what_no_output_needs_is_ignored(shell: Shell):
    needed = [call("F", "x", "y unused")]
    body = [node("Relu", "a", "b"), node("Det", "a", "c")]
    functions = [function("F", "a", "b c", body), function("G", "a", "b", [call("G", "a", "b")])]
    save(shell, needed, functions)
    plan = plan_of(shell)
    assert [step["op"] for step in plan["instructions"]] == ["relu"]

    unneeded = [node("NonZero", "y", "n"), node("Mul", "x w", "m"), call("G", "m", "g")]
    stored = [numpy_helper.from_array(np.float32([np.nan]), "w")]
    save(shell, needed + unneeded, functions, stored=stored)
    assert plan_of(shell) == plan
