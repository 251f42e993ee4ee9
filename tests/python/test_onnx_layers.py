"""The operators that are built from many others, against ONNX Runtime.

A test puts many nodes side by side in one model, since starting the roles is what takes the time.
"""

from __future__ import annotations

import json
from itertools import product

import numpy as np
import onnx
import pytest
from test_onnx_operators import Graph


def layer_normalizations(g):
    for x, axis in product(g.both(2, 3, 4), [-1, 1, 0]):
        shape = (2, 3, 4)[axis:]
        g("LayerNormalization", x, g.weight(*shape), g.input(*shape), axis=axis)
    g("LayerNormalization", g.batch(2, 8), g.weight(8))
    g("LayerNormalization", g.batch(2, 8), g.weight(2, 8), axis=1, epsilon=0.5, outputs=3)
    g("LayerNormalization", g.input(0, 4), g.weight(4), g.weight(4))


def instance_normalizations(g):
    for shape, epsilon in product([(2, 9), (2, 3, 4), (2, 2, 3, 2)], [1e-5, 0.25]):
        g("InstanceNormalization", g.batch(*shape), *g.both(2), epsilon=epsilon)


def group_normalizations(g):
    for shape, groups in product([(6, 5), (6, 2, 3)], [1, 2, 6]):
        parameters = g.both(groups if g.opset < 21 else 6)
        g("GroupNormalization", g.batch(*shape), *parameters, num_groups=groups, epsilon=0.01)


def blocks(g):
    modes = [{"mode": "DCR"}, {"mode": "CRD"}] if g.opset >= 11 else [{}]
    for size, mode in product([1, 2, 3], modes):
        for x in [g.batch(2 * size * size, 2, 3), g.weight(2, 2 * size * size, 3, 1)]:
            g("DepthToSpace", x, blocksize=size, **mode)
        for x in [g.batch(2, 2 * size, 3 * size), g.weight(2, 3, size, 2 * size)]:
            g("SpaceToDepth", x, blocksize=size, **(mode if g.opset >= 28 else {}))


def triangles(g):
    whole = np.arange(12).reshape(3, 4) + 2**53
    tensors = [g.batch(3, 4), g.weight(2, 4, 3), g.given(whole), g.stored(whole), g.input(0, 3)]
    tensors += [g.given(whole % 3 > 0), g.stored(whole % 3 > 0)]
    for x, upper in product(tensors, [0, 1]):
        g("Trilu", x, upper=upper)
        for k in [-5, -1, 2, 2**40]:
            g("Trilu", x, np.int64(k), upper=upper)


def causal_masks(g):
    for lowest in [-np.inf, np.finfo(np.float32).min]:
        filler = onnx.numpy_helper.from_array(np.array([lowest], np.float32))
        mask = g("Trilu", g("ConstantOfShape", [4, 4], value=filler), np.int64(1))
        g("Softmax", g("Add", g.batch(4, 4), mask))
        large = g("Trilu", g("ConstantOfShape", [1, 300, 300], value=filler), np.int64(1))
        g("Softmax", g("Add", g.batch(4, 4), g("Slice", large, [0, 0], [4, 4], [1, 2])))


def gathered_elements(g):
    for axis, shape in [(0, (5, 3, 4)), (1, (2, 1, 3)), (-1, (1, 2, 6)), (1, (2, 0, 4))]:
        size = (2, 3, 4)[axis]
        indices = g.random.integers(-size, size, shape)
        tables = [*g.both(2, 3, 4), g.stored(g.random.integers(-99, 99, (2, 3, 4)))]
        for x, at in product(tables, [indices, g.given(indices.astype(np.int32))]):
            g("GatherElements", x, at, axis=axis)
    at = g.given(g.random.integers(0, 4, (3, 2)), batched=True)
    g("GatherElements", g.batch(4), at, axis=1)
    g("GatherElements", g.given(g.numbers(3, 4) > 0, batched=True), at, axis=1)


def gathered_slices(g):
    shape = (2, 3, 4, 2)
    for shared, axes, places in product([0, 1, 2], [1, 2, 3], [(), (3,), (2, 2)]):
        if shared + axes > len(shape) or (shared and g.opset < 12):
            continue
        sizes = np.array(shape[shared : shared + axes])
        indices = g.random.integers(-sizes, sizes, (*shape[:shared], *places, axes))
        for x, at in product(g.both(*shape), [indices, g.given(indices)]):
            g("GatherND", x, at, **({"batch_dims": shared} if shared else {}))
    at = g.given(g.random.integers(0, 3, (3, 2, 2)), batched=True)
    g("GatherND", g.weight(3, 4, 2), at)
    g("GatherND", g.input(2, 3), np.zeros((0, 1), np.int64))
    if g.opset >= 12:
        g("GatherND", g.batch(3, 4), at, batch_dims=1)


def transposed_convolutions(g):
    for axes, groups, _ in product([1, 2, 3], [1, 2, 4], range(4)):
        kernel, strides, dilations = g.random.integers(1, 4, (3, axes))
        g(
            "ConvTranspose",
            g.batch(4, *g.random.integers(3, 5, axes)),
            g.both(4, 2, *kernel)[groups % 2],
            g.weight(2 * groups),
            group=groups,
            strides=strides.tolist(),
            dilations=dilations.tolist(),
            pads=g.random.integers(0, 2, 2 * axes).tolist(),
            output_padding=g.random.integers(0, strides).tolist(),
        )
    x, weights = g.batch(2, 4, 5), g.weight(2, 3, 3, 4)
    for auto_pad in ["VALID", "SAME_UPPER", "SAME_LOWER"]:
        g("ConvTranspose", x, weights, strides=[2, 3], auto_pad=auto_pad, kernel_shape=[3, 4])
    g("ConvTranspose", x, weights, strides=[2, 1], pads=[6, 0, 0, 6])
    for shape in [[7, 12], [10, 17], *([[8, 13]] if g.opset >= 11 else [])]:
        for auto_pad in ["NOTSET", "SAME_UPPER"]:
            g("ConvTranspose", x, weights, strides=[2, 3], output_shape=shape, auto_pad=auto_pad)
    y = g("ConvTranspose", x, weights, strides=[2, 2], group=2)
    g("BatchNormalization", y, g.weight(6), g.weight(6), g.weight(6), g.numbers(6) + 2)


def einsums(g):
    sizes = {"i": 2, "j": 3, "k": 4, "l": 2, "B": 3, "z": 0}
    equations = """ij->ji ij ji ij-> ij->j ii ii->i iji->ij iii->i i,i i,j ij,jk ij,kj->ki ij,ij->ij
        ij,ij-> Bij,Bjk->Bik iBj,kjB->kBi ij,jk,kl->il i,j,ij-> ij,jk,k->i Bi,Bi,Bi->B ijk,jl->l
        ,ij->ji iij,jk->ik iz,zj->ij zi,ij->zj"""
    for equation in equations.split():
        shapes = [[sizes[letter] for letter in term] for term in equation.split("->")[0].split(",")]
        g("Einsum", *[g.input(*shape) for shape in shapes], equation=equation)
        g("Einsum", *[g.weight(*shape) for shape in shapes], equation=equation)
    g("Einsum", g.batch(2, 2), equation="...ii ->...i")
    g("Einsum", g.batch(2, 3, 4), g.batch(2, 5, 4), equation="bhqd, bhkd -> bhqk")
    g("Einsum", g.batch(2, 4), g.weight(5, 4), equation="bsd,ed->bse")
    g("Einsum", g.batch(1, 2, 4), g.weight(1, 5, 4, 2), equation="...ij,...jk")
    g("Einsum", g.batch(2), g.batch(4), equation="bi,bj->ij")
    g("Einsum", g.input(2, 3, 4), equation="i...j->j...i")
    whole = g.given(np.array([[2**25 + 1, -3], [5, 7]]))
    g("Einsum", whole, whole, equation="ij,jk")


def upsamplings(g):
    operator = "Upsample" if g.opset < 10 else "Resize"
    choices = [[1, 1, 2, 3], [1, 1, 1.5, 2.6]] + ([[1, 1, 0.6, 0.7]] if g.opset == 10 else [])
    for mode, scales in product(["nearest", "linear"], choices):
        for x in [g.batch(2, 4, 10), g.weight(1, 2, 4, 10)]:
            g(operator, x, np.array(scales, np.float32), mode=mode)


def resizings(g):
    none = g.stored(np.zeros(0, np.float32)) if g.opset < 13 else ""
    x = g.batch(1, 5, 10)
    leading = g("Slice", g("Shape", x), [0], [2])
    targets = [[np.array([1, 1, *scales], np.float32)] for scales in [(2, 0.7), (0.5, 1.35)]]
    targets += [[none, g("Concat", leading, sizes, axis=0)] for sizes in [[7, 4], [1, 15]]]
    methods = [{"mode": "linear"}, {"mode": "cubic"}]
    methods += [{"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1}]
    methods += [{"nearest_mode": mode} for mode in ["floor", "ceil", "round_prefer_ceil"]] + [{}]
    coordinates = ["align_corners", "asymmetric", "tf_half_pixel_for_nn"]
    if g.opset >= 19:
        coordinates = ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric"]
    for target, method, mode in product(targets, methods, coordinates):
        g("Resize", x, none, *target, coordinate_transformation_mode=mode, **method)

    region = np.array([0, 0, 0.2, -0.3, 1, 1, 1.4, 0.8], np.float32)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 2.5}
    for target, mode in product(targets[2:], ["nearest", "linear", "cubic"]):
        g("Resize", x, region, *target, mode=mode, **crop)
    g("Resize", g.input(4, 20), none, none, [4, 6], nearest_mode="round_prefer_ceil")  # hits 14.5
    g("Resize", g.weight(1, 2, 3, 3), none, none, [1, 2, 5, 4], mode="cubic")
    g("Resize", g.given(np.arange(6, dtype=np.int32).reshape(2, 3)), none, none, [3, 7])
    if g.opset < 18:
        return
    for policy in ["stretch", "not_larger", "not_smaller"]:
        g("Resize", x, "", "", [7, 8], axes=[3, 2], mode="linear", keep_aspect_ratio_policy=policy)
    for target, mode, exclude in product(targets, ["linear", "cubic"], [0, 1]):
        g("Resize", x, "", *target, mode=mode, antialias=1, exclude_outside=exclude)


OPSETS = {
    layer_normalizations: [17],
    instance_normalizations: [9, 22],
    group_normalizations: [18, 21],
    blocks: [9, 13, 28],
    triangles: [14],
    causal_masks: [14],
    gathered_elements: [13],
    gathered_slices: [11, 13],
    transposed_convolutions: [9, 22],
    einsums: [12],
    upsamplings: [9, 10],
    resizings: [11, 19],
}


def check_with_an_open_batch(tercet, tmp_path, build, opset):
    g = Graph(opset)
    build(g)
    g.check(tercet, tmp_path)
    # `run` would quietly fix a batch size that cannot stay open, and `compile` does not.
    compiled = g.compile(tercet, tmp_path)
    assert compiled.returncode == 0, compiled.stderr


@pytest.mark.parametrize(
    ("build", "opset"), [(build, opset) for build, opsets in OPSETS.items() for opset in opsets]
)
def test_agrees_with_onnx_runtime(tercet, tmp_path, build, opset):
    check_with_an_open_batch(tercet, tmp_path, build, opset)


def run(shell, g, *flags, refused=False):
    onnx.save(g.model(), shell / "model.onnx")
    words = ["run", "model.onnx", "--stats", "stats.json", *flags]
    for name, array in g.inputs.items():
        np.save(shell / f"{name}.npy", array)
        words.append(f"--input={name}={name}.npy")
    names = [output.name for output in g.model().graph.output]
    words += [f"--output={name}={name}.npy" for name in names]
    if refused:
        return shell.refuse(*words)
    shell.succeed(*words)
    return [np.load(shell / f"{name}.npy") for name in names]


def compile_plan(shell, g, *flags):
    onnx.save(g.model(), shell / "model.onnx")
    shell.succeed("compile", "model.onnx", "--output", "plan.json", *flags)
    return json.loads((shell / "plan.json").read_text())


def test_the_inverse_deviation_of_a_flat_row_is_that_of_epsilon(shell):
    g = Graph(17)
    g("LayerNormalization", g.given(np.full((2, 8), 3, np.float32)), g.weight(8), outputs=3)
    _, _, inverse = run(shell, g)
    np.testing.assert_allclose(inverse, np.full((2, 1), 1e-5**-0.5), rtol=0.01)


def test_the_guard_checks_each_index_against_its_own_axis(shell):
    """Row 0, column 3 must not pass for row 1, column 0."""
    g = Graph(13)
    result = g("GatherND", g.weight(2, 3), g.given(np.array([[0, 2]])))
    run(shell, g, "--guard")
    np.save(shell / "outside.npy", [[0, 3]])
    words = ["--input", "outside.npy", "--output", f"{result}.npy", "--guard"]
    shell.start("run", "model.onnx", *words).expect(4, "guard")


def test_a_crop_to_the_edge_ends_on_the_last_element(shell):
    """In single precision, as ONNX Runtime computes it, 0.2 * 7 + 0.8 * 7 is beyond 7."""
    g = Graph(19)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": -9.0}
    x = g.given(np.arange(8, dtype=np.float32))
    g("Resize", x, np.array([0.2, 1], np.float32), "", [4], mode="linear", **crop)
    np.testing.assert_allclose(run(shell, g)[0], np.linspace(1.4, 7, 4), rtol=0, atol=1e-4)


def test_an_axis_that_keeps_its_size_is_still_resampled(shell):
    """As the specification says. ONNX Runtime copies it."""
    g = Graph(19)
    x, scales = g.given(np.arange(4, dtype=np.float32)), np.array([1.1], np.float32)
    g("Resize", x, "", scales, mode="linear", coordinate_transformation_mode="asymmetric")
    np.testing.assert_allclose(run(shell, g)[0], np.arange(4) / 1.1, rtol=0, atol=1e-4)


def test_einsum_puts_capitals_first_as_numpy_does(shell):
    g = Graph(12)
    x = g.numbers(2, 3, 4)
    g("Einsum", g.given(x), equation="aZb")
    np.testing.assert_array_equal(run(shell, g)[0], np.einsum("aZb", x), strict=True)


def test_einsum_makes_the_smallest_product_first(shell):
    g = Graph(12)
    g("Einsum", g.input(50, 3), g.input(3, 60), g.input(60), equation="ij,jk,k->i")
    sizes = [np.prod(step["shape"]) for step in compile_plan(shell, g)["instructions"]]
    assert max(sizes) <= 3 * 60


def test_transposed_convolution_inserts_no_zeros(shell):
    g = Graph(11)
    g("ConvTranspose", g.input(1, 3, 8, 8), g.weight(3, 5, 4, 4), strides=[2, 2], pads=[1] * 4)
    plan = compile_plan(shell, g)
    (conv,) = [step for step in plan["instructions"] if step["op"] == "conv"]
    shapes = [plan["inputs"][operand]["shape"] for operand in conv["of"]]
    assert shapes == [[1, 3, 8, 8], [5 * 4, 3, 2, 2]]


@pytest.mark.parametrize("operator", ["GatherElements", "GatherND"])
def test_stored_secret_indices_stay_out_of_the_plan(shell, operator):
    plans = []
    for indices in ([[0], [2]], [[1], [1]]):
        g = Graph(13)
        at = g.stored(indices)
        table = np.array([[10], [20], [30]])
        g(operator, g.given(table), at)
        g(operator, table, at)
        plans.append(compile_plan(shell, g, "--secret", at))
        for result in run(shell, g, "--secret", at):
            assert result.tolist() == table[np.ravel(indices)].tolist()
    assert plans[0] == plans[1]


def test_refusals_name_their_cause(shell):
    g = Graph(21)
    image, filters, sequence = g.input(1, 4, 3, 3), g.weight(4, 1, 2, 2), g.input(3, 1, 2)
    twice, square = np.array([1, 1, 2, 2], np.float32), g.weight(1, 2, 2)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    whole = g.given(np.ones((2, 2), np.int32))
    causes = {
        "does not broadcast": g("LayerNormalization", image, g.weight(2)),
        "stash_type = 16": g("LayerNormalization", image, g.weight(3), stash_type=16),
        "epsilon = -1": g("InstanceNormalization", image, *g.both(4), epsilon=-1.0),
        "rank 3 or more": g("InstanceNormalization", g.input(2, 4), *g.both(4)),
        "into 3 groups": g("GroupNormalization", image, *g.both(4), num_groups=3),
        "the shape [4], not [2]": g("GroupNormalization", image, *g.both(2), num_groups=2),
        "blocks of 9": g("DepthToSpace", image, blocksize=3),
        "blocksize = 0": g("SpaceToDepth", image, blocksize=0),
        "its k must be stored": g("Trilu", image, g.given(np.array(1))),
        "outside an axis of size 2": g("GatherElements", whole, [[2]]),
        "do not lie within": g("GatherElements", whole, [[0, 0, 0]]),
        "with batch_dims = 0": g("GatherND", whole, [[0, 0, 0]]),
        "shorter than its stride": g(
            "ConvTranspose", image, filters, strides=[3, 3], auto_pad="SAME_UPPER"
        ),
        "less than the stride": g("ConvTranspose", image, filters, output_padding=[1, 0]),
        "an axis of size -1": g("ConvTranspose", image, filters, pads=[3, 0, 2, 0]),
        "in 3 group(s)": g("ConvTranspose", image, filters, group=3),
        "one term for each": g("Einsum", whole, equation="ij,jk"),
        "does not suit the shape": g("Einsum", whole, equation="ijk..."),
        "is not letters": g("Einsum", whole, equation="i.j"),
        "that no input has": g("Einsum", whole, equation="ij->k"),
        "have no diagonal": g("Einsum", sequence, equation="iji"),
        "with one of size 3": g("Einsum", whole, sequence, equation="ij,ikl"),
        "either scales or sizes": g("Resize", image, "", twice, [1, 4, 6, 6]),
        "is not positive": g("Resize", image, "", -twice),
        "an axis of up to": g("Resize", image, "", twice * 1e9),
        "needs a floating tensor": g("Resize", whole, "", "", [3, 3], mode="linear"),
        "give sizes instead": g("Resize", image, np.ones(8, np.float32), twice, **crop),
        'activation "Swish"': g("RNN", sequence, square, square, activations=["Swish"]),
        "no activation takes": g("RNN", sequence, square, square, activation_alpha=[1.0]),
        "must name 2": g("GRU", sequence, square, square, activations=["Tanh"]),
        "its R must have the shape [1, 8, 2]": g("LSTM", sequence, square, square),
        "from 0 to 3": g("RNN", sequence, square, square, "", np.array([4], np.int32)),
    }
    lines = run(shell, g, refused=True).splitlines()
    for cause, output in causes.items():
        assert any(cause in line and f'"{output}"' in line for line in lines), cause
