"""Tercet as users get it: built anew, and used outside the checkout.

Each takes minutes. Those from git build the last commit.

    pytest -m long tests/python/test_install.py
"""

import os
import subprocess
import sys

import pytest
from command_support import output_of
from test_manual import ROOT, snippets

pytestmark = pytest.mark.long

INFERENCE = """
import importlib.util, sys, numpy as np, tercet
assert importlib.util.find_spec("torch") is None and tercet.__file__.startswith(sys.prefix)
demo = sys.argv[1]
images = np.load(f"{demo}/images.npy")[:, None] / 255
with tercet.LocalCluster() as cluster:
    model = cluster.connect().share(tercet.Model.load(f"{demo}/model.onnx"))
    print((model(images).argmax(1).get() == np.load(f"{demo}/labels.npy")).sum())
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_without_pytorch_and_then_with_it(source, tmp_path):
    def run(*words):
        environment = {**os.environ, "PYTHONPATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    run(sys.executable, "-m", "venv", "venv")
    python, pip, command = (tmp_path / "venv/bin" / name for name in ("python", "pip", "tercet"))
    if source == "wheel":
        run(pip, "wheel", "--no-deps", ROOT)
        run(pip, "install", *tmp_path.glob("tercet-*.whl"))
    else:
        run(pip, "install", f"git+{ROOT.as_uri()}")
    assert "16" in run(command, "demo")
    assert int(run(python, "-c", INFERENCE, ROOT / "tools/demo")) >= 14
    (package,) = tmp_path.glob("venv/lib/*/site-packages/tercet")
    assert {"py.typed", "_core.pyi"} <= {path.name for path in package.iterdir()}

    run(pip, "install", "--no-compile", "tercet[torch]")
    (example,) = (text for text in snippets("README.md", "python") if "import torch" in text)
    assert "tensor([[" in run("env", "CXX=false", python, "-c", example)

    # The device is then missing, as it is for another version of PyTorch.
    (device,) = package.glob("native/libtercet_torch-*.so")
    device.unlink()
    for is_first in (True, False):
        text = run(python, "-c", example)
        assert "tensor([[" in text
        assert ("building the device" in text) == is_first


def test_a_project_fetches_it_from_git(tmp_path):
    commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    (tmp_path / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.22)
project(user CXX)
include(FetchContent)
FetchContent_Declare(tercet GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})
FetchContent_MakeAvailable(tercet)
add_executable(classify {ROOT}/examples/inference/classify.cpp)
target_link_libraries(classify PRIVATE tercet::tercet)
""")
    build, demo = tmp_path / "build", ROOT / "tools/demo"
    output_of("cmake", "-G", "Ninja", "-S", tmp_path, "-B", build)
    output_of("cmake", "--build", build, "--target", "classify")
    text = output_of(build / "classify", demo / "model.onnx", demo / "images.npy")
    assert text.split()[1:5] == ["9", "2", "1", "1"]
