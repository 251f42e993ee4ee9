"""LeNet at batch 128 from Python, beside `tercet run`. It fails above 1.2 times the command's time.

The command's time is the sum of its three phases, without starting or connecting. Python's is the
whole of sharing the model and the images, computing and opening, as the caller sees it.
"""

import argparse
import copy
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

import tercet

BATCH = 128


def lenet() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(20, 50, 5), nn.MaxPool2d(2),
        nn.ReLU(), nn.Flatten(), nn.Linear(800, 500), nn.ReLU(), nn.Linear(500, 10), nn.ReLU(),
    )  # fmt: skip


def save_as_onnx(network: nn.Sequential, path: Path) -> None:
    kinds: dict[type, tuple[str, dict[str, Any]]] = {
        nn.Conv2d: ("Conv", {}),
        nn.MaxPool2d: ("MaxPool", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        nn.ReLU: ("Relu", {}),
        nn.Flatten: ("Flatten", {}),
        nn.Linear: ("Gemm", {"transB": 1}),
    }
    nodes = []
    for i, layer in enumerate(network):
        operator, attributes = kinds[type(layer)]
        operands = [f"x{i}", *(f"{i}.{name}" for name in layer.state_dict())]
        nodes.append(helper.make_node(operator, operands, [f"x{i + 1}"], **attributes))
    weights = [numpy_helper.from_array(x.numpy(), name) for name, x in network.state_dict().items()]
    first = helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["n", 1, 28, 28])
    last = helper.make_tensor_value_info(f"x{len(network)}", TensorProto.FLOAT, ["n", 10])
    graph = helper.make_graph(nodes, "lenet", [first], [last], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocol", default="beaver")
    parser.add_argument("--repeats", type=int, default=11)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    network, images = lenet(), torch.rand(BATCH, 1, 28, 28)
    wanted = network(images).numpy()

    with (
        tempfile.TemporaryDirectory() as name,
        tercet.LocalCluster(protocol=options.protocol) as cluster,
    ):
        folder = Path(name)
        save_as_onnx(network, folder / "lenet.onnx")
        np.save(folder / "x.npy", images.numpy())
        model = tercet.Model.load(folder / "lenet.onnx")
        plan = tercet.plan(tercet.Input((None, 1, 28, 28), "bob"), recipients="bob")(
            lambda x: {"y": model.declare("alice")(x)}
        )
        local, connected = tercet.Session.local(options.protocol), cluster.connect()

        def command() -> tuple[Any, float]:
            words = "-m tercet run lenet.onnx --input x.npy --output y.npy --stats stats.json"
            subprocess.run(
                [sys.executable, *words.split(), f"--protocol={options.protocol}"],
                cwd=folder,
                check=True,
                capture_output=True,
            )
            phases = json.loads((folder / "stats.json").read_text())["phases"]
            return np.load(folder / "y.npy"), sum(phase["seconds"] for phase in phases.values())

        def timed(work: Callable[[], Any]) -> Callable[[], tuple[Any, float]]:
            def run() -> tuple[Any, float]:
                start = time.perf_counter()
                return work(), time.perf_counter() - start

            return run

        def module() -> Any:
            return tercet.get(local.share(copy.deepcopy(network))(local.share(images)))

        ways = {
            "tercet run": command,
            "ONNX model, local session": timed(lambda: local.share(model)(images).get()),
            "plan, local session": timed(
                lambda: local.run(plan, {"x": images, **model.weights("alice")})["y"]
            ),
            "PyTorch module, local session": timed(module),
            "ONNX model, workers over TLS": timed(lambda: connected.share(model)(images).get()),
        }
        times: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(options.repeats):  # in turn, so that a busy moment falls on all alike
            for way, run in ways.items():
                answer, seconds = run()
                np.testing.assert_allclose(answer, wanted, atol=0.002)
                times[way].append(seconds)

    medians = {way: statistics.median(seconds) for way, seconds in times.items()}
    for way, median in medians.items():
        print(f"{way:<32}{median * 1000:7.0f} ms {median / medians['tercet run']:6.2f}")
    return int(max(medians.values()) > 1.2 * medians["tercet run"])


if __name__ == "__main__":
    sys.exit(main())
