"""Values that are planted in a model and its inputs turn up nowhere else."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from command_support import Deployment
from onnx_oracle import run_onnx_runtime
from planted import TYPES, find, marker
from test_onnx_operators import Graph
from worker_support import Workers


@pytest.mark.parametrize("dtype", TYPES)
def test_the_search_finds_each_form_and_no_other_value(dtype):
    values, other = marker(dtype, (48,)), marker(dtype, (48,), seed=1)
    noise = np.random.default_rng(0).bytes(1 << 16)
    for written in (
        lambda x: x.tobytes(),
        lambda x: x.astype(np.float64).tobytes().hex(),
        lambda x: json.dumps(x.tolist()),
        lambda x: json.dumps(x.astype(np.float64).tolist()),
        lambda x: np.round(x.astype(np.float64) * 2**16).astype(np.int64).tobytes(),
    ):
        assert find({"x": values}, [noise, written(values)])
        assert not find({"x": values}, [noise, written(other)])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_the_search_finds_a_scalar(dtype):
    x = marker(dtype, ())
    for text in (f"[{x.item()}]", x.astype(np.float64).tobytes()):
        assert find({"x": x}, [text])
        assert not find({"x": marker(dtype, (), seed=1)}, [text])


class Planted:
    """model.onnx and its input files, with a marker in every kind of place that holds numbers.

    One more weight, the control, is made public on purpose, so the search must find it.
    """

    def __init__(self, folder):
        self.folder, self.markers = folder, {}
        g = Graph(17)
        terms = []
        for dtype in TYPES:
            x = g.given(self.plant(f"{dtype} input", dtype))
            weights = g("Cast", self.plant(f"{dtype} weights", dtype), to=11)
            terms.append(g("Sub", g("Cast", x, to=11), weights))
        for dtype in ("float32", "float64"):
            x, scalar = g.given(np.ones(48, dtype)), self.plant(f"{dtype} factor", dtype, ())
            tensor = onnx.numpy_helper.from_array(self.plant(f"{dtype} constant", dtype, ()))
            terms.append(
                g("Cast", g("Add", g("Mul", x, scalar), g("Constant", value=tensor)), to=11)
            )
        ids = g.given(self.plant("ids", "uint8").astype(np.int64))
        terms.append(g("Gather", self.plant("embedding", "float64", (256,)), ids))
        picks = self.plant("chosen features", "uint8").astype(np.int64)
        terms.append(g("Gather", g.given(np.arange(256.0)), picks))
        terms.append(g("Cast", g("Add", ids, self.plant("integer scalar", "int64", ())), to=11))
        alpha = float(self.plant("attribute", "float32", ()))
        row = g("Gemm", g.input(1, 1), g.input(1, 48), alpha=alpha)
        control = g.stored(self.plant("control", "float64"))
        answer = g("Sum", *terms, g("Cast", row, to=11), control)

        onnx.save(g.model(), folder / "model.onnx")
        for name, values in g.inputs.items():
            np.save(folder / f"{name}.npy", values)
        self.files = [*(f"--input={name}={name}.npy" for name in g.inputs), "--output=y.npy"]
        self.publish = f"--public={control}"
        self.answer = run_onnx_runtime(folder / "model.onnx", g.inputs)[answer]
        self.sources = list(folder.glob("*.npy")) + [folder / "model.onnx"]

    def plant(self, name, dtype, shape=(48,)):
        self.markers[name] = marker(dtype, shape, seed=len(self.markers))
        return self.markers[name]

    def found_in(self, *places: Path):
        np.testing.assert_allclose(np.load(self.folder / "y.npy"), self.answer, atol=0.01)
        return find(self.markers, places)

    def found_anywhere(self, shell):
        """In all that was written or printed, but for the owners' own files."""
        written = [path for path in shell.folder.iterdir() if path not in self.sources]
        return self.found_in(*written, shell.logs, shell.temporary)


@pytest.fixture
def planted(shell):
    return Planted(shell.folder)


def test_the_search_finds_all_in_their_owners_files(planted):
    missed = planted.markers.keys() - find(planted.markers, planted.sources).keys()
    # These are stored in four bytes, which is too few to tell from chance.
    assert missed == {"float32 factor", "float32 constant", "attribute"}


def test_a_local_run_shows_none(shell, planted):
    shell.succeed("run", "model.onnx", *planted.files, "--trace", "--stats=stats.json")
    assert planted.found_anywhere(shell) == {}


def test_parties_get_none_but_the_control(shell, planted):
    shell.succeed("compile", "model.onnx", "-o", "plan.json", planted.publish)
    deployment = Deployment(shell)
    options = {
        role: ["--trace", f"--stats={role}.json", f"--record-received={role}.bin"]
        for role in deployment.roles
    }
    options["bob"] += planted.files
    for process in deployment.start_all(**options).values():
        process.expect(0)
    assert planted.found_anywhere(shell).keys() == {"control"}
    assert planted.found_in(shell / "plan.json").keys() == {"control"}
    assert planted.found_in(shell / "provider.bin") == {}


def test_workers_keep_none_but_the_control(shell, planted):
    roles = Workers(shell).deployment.roles
    for worker in [shell.start("worker", f"{role}.toml", "--trace") for role in roles]:
        worker.wait_for("listens on")
    shell.succeed("serve", "model.onnx", "--key=owner.key", "--client=clinic", planted.publish)
    shell.succeed("query", "model", "--key=clinic.key", *planted.files)
    assert planted.found_anywhere(shell).keys() == {"control"}
    assert planted.found_in(shell / "alice.store").keys() == {"control"}
    assert not planted.found_in(shell / "provider.store")
