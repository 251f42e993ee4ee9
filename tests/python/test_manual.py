"""The snippets of the README, the tutorials and the pages on Python, run as they stand."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/python.md", "docs/migrating.md", "docs/federated.md"]
TUTORIALS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/tutorials/*.md"))


def snippets(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    assert found
    return found


@pytest.fixture
def run(tercet, tmp_path):
    """In a folder that has what the pages take for granted."""
    (tmp_path / "build").symlink_to(tercet.parent)
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    (tmp_path / "model.onnx").symlink_to(ROOT / "tools/demo/model.onnx")
    np.save(
        tmp_path / "images.npy", np.load(ROOT / "tools/demo/images.npy")[:, None] / np.float32(255)
    )

    def output(*words):
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output


@pytest.mark.parametrize("page", PAGES + TUTORIALS)
def test_the_python_of_a_page_runs_and_prints_what_it_shows(run, page):
    program = "\n".join(snippets(page, "python"))
    printed = run(sys.executable, "-c", program).splitlines()
    shown = re.findall(r"^ *print\(.*\)  # (.*)$", program, re.M)
    assert shown and [line for line in printed if line in shown] == shown


def test_there_are_three_tutorials():
    assert len(TUTORIALS) == 3


def test_the_readmes_commands_run(run, tmp_path):
    lines = "".join(snippets("README.md", "sh")).splitlines()
    run("sh", "-ec", "\n".join(line for line in lines if line.startswith("build/tercet")))
    assert np.load(tmp_path / "logits.npy").shape == (16, 10)


def test_the_readmes_cpp_runs(run, tmp_path):
    (snippet,) = snippets("README.md", "cpp")
    program = (
        f'#include <tercet/tercet.h>\nint main() {{\n{snippet}save_npy("labels.npy", labels);\n}}'
    )
    (tmp_path / "readme.cpp").write_text(program)
    run(
        "g++",
        "-std=c++20",
        "readme.cpp",
        f"-I{ROOT}/include",
        "-Lbuild",
        "-ltercet",
        "-Wl,-rpath,build",
    )
    run("./a.out")
    assert (np.load(tmp_path / "labels.npy") == np.load(ROOT / "tools/demo/labels.npy")).sum() >= 14
