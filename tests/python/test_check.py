"""`tercet check`, against ONNX Runtime, NumPy and real runs."""

from __future__ import annotations

import json
import math

import numpy as np
import onnx
import onnxruntime
import pytest
from command_support import OUT_OF_RANGE, ROWS, WEIGHTS, Shell, node, save_layer, save_model
from onnx import TensorProto, helper


def check(shell: Shell, status: int, *options: str):
    """The text, on one line, and the JSON."""
    words = ["check", "model.onnx", "--input=x.npy", "--json=check.json", *options]
    text = shell.start(*words).expect(status)
    report = json.loads((shell / "check.json").read_text())
    assert report["will_do"] == (status == 0)
    return " ".join(text.split()), report


def layers_of(report):
    return {layer["name"]: layer for layer in report["layers"]}


def fault_of(report):
    return report["fault"]["kind"], report["fault"]["layer"]


def save(shell: Shell, nodes, x, weights=None, output=TensorProto.FLOAT):
    """model.onnx from x to y, and x.npy."""
    x = x if isinstance(x, np.ndarray) else np.array(x, np.float32)
    stored = {name: np.asarray(array, x.dtype) for name, array in (weights or {}).items()}
    save_model(shell / "model.onnx", nodes, {"x": ["n", *x.shape[1:]]}, {}, stored)
    model = onnx.load(shell / "model.onnx")
    model.graph.input[0].type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(x.dtype)
    model.graph.output.append(helper.make_tensor_value_info("y", output, None))
    onnx.save(model, shell / "model.onnx")
    np.save(shell / "x.npy", x)


def save_chain(shell: Shell, first: float, second: float, x=ROWS):
    """Two dense layers, whose weights have about these sizes."""
    nodes = [
        node("MatMul", "x w1", "a", name="first"),
        node("Relu", "a", "b", name="relu"),
        node("MatMul", "b w2", "y", name="second"),
    ]
    save(shell, nodes, x, {"w1": WEIGHTS * first, "w2": WEIGHTS[:2] * second})


def is_right_in_a_run(shell: Shell, *options: str) -> bool:
    shell.succeed("run", "model.onnx", "--input=x.npy", "--output=y.npy", *options)
    session = onnxruntime.InferenceSession(shell / "model.onnx")
    (expected,) = session.run(None, {"x": np.load(shell / "x.npy")})
    error = np.abs(np.load(shell / "y.npy").astype(float) - expected)
    return bool(error.max() <= 0.005 * np.abs(expected).max())


def expect_suggestion(shell: Shell, text: str, report, ring_bits: int, *options: str):
    """It is in the text, passes the check, and is right in a real run."""
    suggestion = report["suggestion"]
    assert suggestion["ring_bits"] == ring_bits
    assert suggestion["options"] in text
    check(shell, 0, *options, *suggestion["options"].split())
    assert is_right_in_a_run(shell, *options, *suggestion["options"].split())


def test_a_clean_pass_shows_range_headroom_and_error(shell: Shell):
    x = np.random.default_rng(1).normal(size=(5, 3)).astype(np.float32)
    nodes = [
        node("MatMul", "x w", "a", name="dense"),
        node("Transpose", "a", "b", name="turn"),
        node("Relu", "b", "y", name="relu"),
    ]
    save(shell, nodes, x, {"w": WEIGHTS})
    text, report = check(shell, 0)
    assert "These settings will do" in text
    assert "dense MatMul" in text
    assert "turn" not in text
    assert (report["fault"], report["suggestion"], report["passes_guard"]) == (None, None, True)

    layers = layers_of(report)
    assert list(layers) == ["x", "w", "dense", "relu"]
    exact = x.astype(float) @ WEIGHTS
    rounded = np.rint(x.astype(float) * 2**16) / 2**16 @ WEIGHTS
    dense = layers["dense"]
    assert [dense["lowest"], dense["highest"]] == pytest.approx([exact.min(), exact.max()])
    assert dense["error"] == pytest.approx(np.abs(rounded - exact).max())
    assert dense["relative_error"] == pytest.approx(dense["error"] / np.abs(exact).max())
    assert (dense["limit_bits"], layers["relu"]["limit_bits"]) == (30, 46)
    assert dense["headroom_bits"] == pytest.approx(30 - math.log2(np.abs(exact).max()), abs=1e-3)


def test_names_follow_a_relu_that_changes_places_with_its_pooling(shell: Shell):
    nodes = [
        node("Relu", "x", "a", name="relu"),
        node("MaxPool", "a", "y", name="pool", kernel_shape=[2], strides=[2]),
    ]
    save(shell, nodes, [[[-3, -2, 1, 4]]])
    layers = layers_of(check(shell, 0)[1])
    assert [(name, layers[name]["lowest"]) for name in layers] == [
        ("x", -3),
        ("pool", -2),
        ("relu", 0),
    ]


@pytest.mark.parametrize(("second", "ring_bits"), [(1e6, 64), (1e14, 128)])
def test_an_overflow_is_named_and_the_suggestion_works(shell: Shell, second, ring_bits):
    save_chain(shell, 1000, second)
    text, report = check(shell, OUT_OF_RANGE, "--no-guard")
    if second < 2**46:
        assert fault_of(report) == ("overflow", "second")
        assert 'Layer "second" (MatMul) overflows' in text
        assert layers_of(report)["second"]["headroom_bits"] < 0
        assert not is_right_in_a_run(shell, "--no-guard")
    else:
        assert fault_of(report) == ("overflow", "w2")
        assert 'Weight "w2" does not encode' in text
    expect_suggestion(shell, text, report, ring_bits, "--no-guard")
    assert fault_of(check(shell, OUT_OF_RANGE)[1]) == fault_of(report)
    assert is_right_in_a_run(shell)


def test_a_ring_above_256_bits_comes_with_the_protocol_that_has_it(shell: Shell):
    save_chain(shell, 1e17, 1e18)
    text, report = check(shell, OUT_OF_RANGE, "--protocol=fss")
    assert report["suggestion"]["options"].startswith("--ring 256")
    expect_suggestion(shell, text, report, 256, "--protocol=fss")

    square = [node("Mul", "x x", "y")]
    save(shell, square, np.array([[1e45]]), output=TensorProto.DOUBLE)
    text, report = check(shell, OUT_OF_RANGE, "--protocol=fss", "--no-guard")
    assert report["suggestion"]["options"].startswith("--protocol beaver --ring 512")
    expect_suggestion(shell, text, report, 512, "--no-guard")


def test_an_overflow_is_named_where_it_happens_and_not_where_it_is_truncated(shell: Shell):
    nodes = [
        node("Mul", "x x", "a", name="square"),
        node("Add", "a a", "b", name="double"),
        node("Add", "b a", "c", name="triple"),
        node("Relu", "c", "y", name="relu"),
    ]
    save(shell, nodes, [[28000]])
    layers = layers_of(report := check(shell, OUT_OF_RANGE)[1])
    assert fault_of(report) == ("overflow", "double")
    assert layers["relu"]["error"] is None
    assert layers["relu"]["highest"] == 3 * 28000**2


def test_every_chunk_of_a_large_batch_counts(shell: Shell):
    x = np.ones((9, 2**18), np.float32)
    x[-1, -1] = 40000
    save(shell, [node("Mul", "x x", "y", name="square")], x)
    report = check(shell, 0, "--frac-bits=12")[1]
    assert layers_of(report)["square"]["highest"] == 40000**2
    assert fault_of(check(shell, OUT_OF_RANGE)[1]) == ("overflow", "square")


def test_integers_get_a_wider_ring(shell: Shell):
    nodes = [node("Mul", "x x", "a", name="square"), node("Sub", "a x", "y", name="less")]
    save(shell, nodes, np.array([[3, 70000]]), output=TensorProto.INT64)
    check(shell, 0)
    text, report = check(shell, OUT_OF_RANGE, "--ring=32", "--no-guard")
    assert fault_of(report) == ("overflow", "square")
    expect_suggestion(shell, text, report, 64, "--no-guard")


@pytest.mark.parametrize(("size", "ring_bits"), [(1e-4, 64), (1e-9, 128)])
def test_tiny_weights_drift_and_the_suggestion_works(shell: Shell, size, ring_bits):
    save_chain(shell, size, 1 / size)
    text, report = check(shell, OUT_OF_RANGE, "--no-guard")
    assert fault_of(report) == ("drift", "first")
    assert 'Its weight "w1"' in text
    assert ("6 of 6 round to zero" in text) == (size == 1e-9)
    assert not is_right_in_a_run(shell, "--no-guard")
    expect_suggestion(shell, text, report, ring_bits, "--no-guard")
    check(shell, OUT_OF_RANGE)
    assert is_right_in_a_run(shell)


def test_the_tolerance_decides_what_drifts(shell: Shell):
    save_chain(shell, 1e-4, 1e4)
    check(shell, 0, "--tolerance=0.5", "--no-guard")


def test_the_search_ends_if_no_precision_is_enough(shell: Shell):
    # Here it is double precision that loses the digits.
    save(shell, [node("Add", "x w", "a"), node("Sub", "a w", "y")], [[0.0013]], {"w": [1e12]})
    text, report = check(shell, OUT_OF_RANGE)
    assert "nor did any other ring and precision" in text
    assert (report["suggestion"], report["beyond_any_settings"]) == (None, None)


def test_drift_that_reaches_no_output_is_only_remarked(shell: Shell):
    nodes = [node("Mul", "x w", "a", name="faint"), node("Add", "a x", "y", name="sum")]
    save(shell, nodes, ROWS, {"w": [1e-7, 1e-7, 0]})
    text, report = check(shell, 0, "--no-guard")
    assert 'The first to drift is layer "faint"' in text
    assert layers_of(report)["w"]["rounded_to_zero"] == 2


def test_an_input_that_a_run_would_refuse_as_too_small_is_named(shell: Shell):
    save(shell, [node("Mul", "x w", "a"), node("Add", "a x", "y")], ROWS, {"w": [1e-7, 1e-7, 0]})
    shell.refuse("run", "model.onnx", "--input=x.npy", "--output=y.npy", "--range=network")
    text, report = check(shell, OUT_OF_RANGE)
    assert (fault_of(report), report["passes_guard"]) == (("rounding", "w"), False)
    assert "all of it rounds to zero" in text
    expect_suggestion(shell, text, report, 128)


def test_a_probability_near_zero_is_no_drift(shell: Shell):
    save(shell, [node("Sigmoid", "x", "y")], [[-14]])
    check(shell, 0)


def test_a_near_tie_is_explained_and_is_no_fault(shell: Shell):
    nodes = [node("ArgMax", "x", "y", name="label", axis=1)]
    save(shell, nodes, [[1, 1 + 1e-6], [1, 2]], output=TensorProto.INT64)
    text, report = check(shell, 0)
    assert '1 decision fell the other way than in floating point, first in layer "label"' in text
    assert layers_of(report)["label"]["near_ties"] == 1
    assert layers_of(check(shell, 0, "--frac-bits=24")[1])["label"]["near_ties"] == 0


@pytest.mark.parametrize(
    ("rows", "layer"), [([[1e-6, 2e-6]], "x"), ([[1, 1 + 1e-6]] * 10, "label")]
)
def test_decisions_that_rounding_makes_are_drift(shell: Shell, rows, layer):
    save(shell, [node("ArgMax", "x", "y", name="label", axis=1)], rows, output=TensorProto.INT64)
    for options, ring_bits in [([], 128), (["--no-guard"], 64)]:
        text, report = check(shell, OUT_OF_RANGE, *options)
        assert fault_of(report) == ("drift", layer)
        expect_suggestion(shell, text, report, ring_bits, *options)


@pytest.mark.parametrize("guard", [[], ["--no-guard"]])
@pytest.mark.parametrize("operator", ["Log", "Sqrt"])
def test_no_settings_mend_a_domain_error(shell: Shell, operator, guard):
    save(shell, [node(operator, "x", "a", name="bad"), node("Relu", "a", "y")], [[4, -1]])
    text, report = check(shell, OUT_OF_RANGE, *guard)
    assert fault_of(report) == ("domain", "bad")
    assert "from -1 to 4" in text
    assert "No ring or precision would do" in text
    assert report["suggestion"] is None


def test_a_domain_error_behind_an_overflow_is_named_too(shell: Shell):
    nodes = [
        node("Mul", "x x", "a", name="square"),
        node("Neg", "a", "b"),
        node("Log", "b", "y", name="log"),
    ]
    save(shell, nodes, [[1e5]])
    text, report = check(shell, OUT_OF_RANGE, "--range=network")
    assert fault_of(report) == ("overflow", "square")
    assert report["beyond_any_settings"]["layer"] == "log"
    assert 'Layer "log" (Log) leaves the domain' in text


def test_more_precision_mends_a_domain_error_that_rounding_made(shell: Shell):
    save(shell, [node("Log", "x", "y", name="log")], [[2**-20, 1]])
    text, report = check(shell, OUT_OF_RANGE, "--no-guard")
    assert fault_of(report) == ("rounding", "log")
    expect_suggestion(shell, text, report, 64, "--no-guard")
    text, report = check(shell, OUT_OF_RANGE, "--range=network")
    assert fault_of(report) == ("rounding", "log")
    expect_suggestion(shell, text, report, 128)
    assert "pass with --range wide" in check(shell, 0)[0]


def test_a_function_whose_result_is_too_large_overflows(shell: Shell):
    save(shell, [node("Exp", "x", "y", name="exp")], [[50, 1]])
    text, report = check(shell, OUT_OF_RANGE)
    assert fault_of(report) == ("overflow", "exp")
    expect_suggestion(shell, text, report, 128)


def test_an_input_that_is_nan_is_named(shell: Shell):
    save_chain(shell, 1, 1, np.array([[1, 2, 3], [4, np.nan, 6]], np.float32))
    text, report = check(shell, OUT_OF_RANGE)
    assert fault_of(report) == ("not_finite", "x")
    assert "it is NaN at [1, 1]" in text
    assert "No ring or precision would do" in text


def test_an_output_that_its_type_cannot_hold_is_named(shell: Shell):
    nodes = [node("Mul", "x x", "y", name="square")]
    save(shell, nodes, np.array([[70000]], np.int32), output=TensorProto.INT32)
    text, report = check(shell, OUT_OF_RANGE)
    assert fault_of(report) == ("output_type", "square")
    assert "int32, cannot hold" in text


@pytest.mark.parametrize(("option", "ring_bits"), [("--ring=32", 32), ("--modulus=2^70-35", 64)])
def test_settings_that_leave_no_room_get_a_suggestion(shell: Shell, option, ring_bits):
    save_chain(shell, 1, 1)
    text, report = check(shell, OUT_OF_RANGE, option, "--no-guard")
    assert fault_of(report) == ("no_room", "first")
    expect_suggestion(shell, text, report, ring_bits, "--no-guard")


def test_a_modulus_has_the_limits_that_its_margin_leaves(shell: Shell):
    save_chain(shell, 1, 1)
    layers = layers_of(check(shell, 0, "--modulus=2^127-1")[1])
    assert layers["first"]["limit_bits"] == 126 - 41 - 2 - 32


def test_it_says_whether_the_guard_lets_a_sample_pass(shell: Shell):
    save_chain(shell, 1, 1)
    text, report = check(shell, 0)
    assert "The guard would let this sample pass with --range network" in text
    assert report["passes_guard"]
    assert is_right_in_a_run(shell, "--range=network")
    assert check(shell, 0, "--no-guard")[1]["passes_guard"] is None


def test_it_suggests_the_wide_range_for_a_model_that_does_not_fit(shell: Shell):
    save_chain(shell, 1000, 1e6)
    text, report = check(shell, OUT_OF_RANGE)
    assert "--range network" not in text
    assert (report["passes_guard"], report["suggestion"]["options"]) == (False, "--range wide")
    expect_suggestion(shell, text, report, 128)


def test_it_says_where_the_guard_raises_a_false_alarm(shell: Shell):
    nodes = [
        node("Relu", "x", "a", name="relu"),
        node("Mul", "a w", "b", name="scale"),
        node("Relu", "b", "y"),
    ]
    save(shell, nodes, [[1e5, 1]], {"w": [1, 2]})
    check(shell, 0, "--no-guard")
    text, report = check(shell, OUT_OF_RANGE)
    assert (report["fault"], report["passes_guard"]) == (None, False)
    assert report["guard_objection"]["layer"] == "relu"
    assert "drift" not in text
    assert (layers_of(report)["scale"]["highest"], layers_of(report)["scale"]["error"]) == (
        1e5,
        None,
    )
    run = ["run", "model.onnx", "--input=x.npy", "--output=y.npy", "--range=network"]
    shell.start(*run).expect(OUT_OF_RANGE)
    expect_suggestion(shell, text, report, 128)


def test_a_public_weight_is_not_rounded_as_a_secret_one_is(shell: Shell):
    save(shell, [node("Mul", "x w", "y")], [[1e6, 2e6]], {"w": [1e-6, 1e-6]})
    check(shell, OUT_OF_RANGE)
    check(shell, 0, "--public=w")
    assert is_right_in_a_run(shell, "--public=w")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "each input of the model needs a file"),
        ("--input=absent.npy", "absent.npy"),
        ("--input=wide.npy", "[4, 5]"),
        ("--input=empty.npy", "rows"),
        ("--input=x.npy --tolerance=0", "above 0"),
        ("--input=x.npy --tolerance=nan", "above 0"),
        ("--input=x.npy --json=x.npy", "would be overwritten"),
        ("--input=x.npy --protocol=fss --ring=512", "does not run in"),
        ("--input=x.npy --public=nothing", "nothing"),
    ],
)
def test_bad_usage_is_refused(shell: Shell, options, message):
    save_layer(shell.folder)
    np.save(shell / "wide.npy", np.ones((4, 5)))
    np.save(shell / "empty.npy", np.ones((0, 3)))
    assert message in shell.refuse("check", "model.onnx", *options.split())


def test_the_suggested_max_abs_is_right_and_saves_bytes_and_a_low_one_is_raised(shell: Shell):
    save_chain(shell, 40, 1)
    text, report = check(shell, 0)
    first, bound = layers_of(report)["first"], report["max_abs"]
    assert 8 <= (bound + 1) / max(-first["lowest"], first["highest"]) <= 16
    assert f"--max-abs {bound:.0f} " in text

    def bytes_sent(*options: str) -> int:
        assert is_right_in_a_run(shell, "--stats=stats.json", *options)
        roles = json.loads((shell / "stats.json").read_text())["roles"]
        return sum(role["bytes_sent"]["compute"] for role in roles.values())

    assert "cheaper" not in text
    for option in ("--no-guard", "--range=wide"):
        assert f"--max-abs {bound:.0f} makes comparisons cheaper" in check(shell, 0, option)[0]
        assert bytes_sent(option, f"--max-abs={bound}") < bytes_sent(option)
    _, report = check(shell, OUT_OF_RANGE, "--max-abs=1", "--no-guard")
    assert fault_of(report) == ("overflow", "relu")
    assert report["suggestion"]["options"].endswith(f"--max-abs {bound:.0f}")
    _, report = check(shell, OUT_OF_RANGE, "--max-abs=1")
    assert (report["fault"], report["guard_objection"]["layer"]) == (None, "relu")
    assert report["suggestion"]["options"] == f"--max-abs {bound:.0f}"
    run = ["run", "model.onnx", "--input=x.npy", "--output=z.npy", "--max-abs=1"]
    assert "range" in shell.start(*run).expect(OUT_OF_RANGE)
    assert "--max-abs must" in shell.start(*run[:-1], "--max-abs=-1").expect(2)
