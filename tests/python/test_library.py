"""The installed library, as another CMake project finds and links it."""

import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command_support import output_of

ROOT = Path(__file__).parents[2]


def test_the_example_builds_against_an_install_and_agrees_with_onnx_runtime(tercet, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    output_of("cmake", "--install", Path(tercet).parent, "--prefix", prefix)
    example = ROOT / "examples/inference"
    output_of("cmake", "-G", "Ninja", "-S", example, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)

    model, images = ROOT / "tools/demo/model.onnx", ROOT / "tools/demo/images.npy"
    labels = output_of(build / "classify", model, images).splitlines()[0].split()[1:]
    pixels = np.load(images)[:, None].astype(np.float32) / 255
    logits = onnxruntime.InferenceSession(model).run(None, {"image": pixels})[0]
    assert [int(label) for label in labels] == logits.argmax(1).tolist()
    assert output_of(prefix / "bin/tercet", "--version") == output_of(tercet, "--version")


def test_an_install_offers_the_libtorch_device(tercet, tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    output_of("cmake", "--install", Path(tercet).parent, "--prefix", prefix)
    example = ROOT / "examples/torch"
    output_of("cmake", "-G", "Ninja", "-S", example, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build, "--target", "stock_module")
    assert float(output_of(build / "stock_module").split()[-1]) < 0.002


def test_the_public_headers_need_only_the_standard_library():
    for header in (ROOT / "include/tercet").iterdir():
        if header.name == "torch.h":  # of the separate library tercet::torch
            continue
        for line in header.read_text().splitlines():
            if line.startswith("#include"):
                assert line.startswith('#include "tercet/') or not set("./") & set(line), header


@pytest.fixture(scope="module")
def unpacked(tercet, tmp_path_factory):
    """The .deb's files."""
    folder = tmp_path_factory.mktemp("deb")
    output_of("cpack", "--config", tercet.parent / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("tercet_*.deb")
    assert "libssl3" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


def test_the_deb_runs_and_has_nothing_of_the_build(unpacked):
    assert "16" in output_of(unpacked / "bin/tercet", "demo")
    assert (unpacked / "lib/systemd/system/tercet-worker@.service").is_file()
    assert [path.name for path in unpacked.rglob("*torch*")] == ["torch.md"]
    assert not list(unpacked.rglob("*.py"))
    assert not any(str(ROOT) in path.read_text() for path in unpacked.rglob("*.cmake"))


def test_the_man_page_and_the_completion_know_every_subcommand(unpacked):
    def completions(*words):
        script = (
            'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tercet; echo ${COMPREPLY[@]}'
        )
        file = unpacked / "share/bash-completion/completions/tercet"
        return output_of("bash", "-c", script, file, unpacked / "bin/tercet", *words).split()

    assert completions("pr") == ["preprocess", "propose"]
    assert completions("compile", "--o") == ["--output"]
    assert completions("run", "--protocol", "f") == ["fss"]
    page = (unpacked / "share/man/man1/tercet.1").read_text()
    assert re.findall(r"^\.SS tercet (.*)", page, re.M) == completions("")[2:]
    assert "\\-\\-frac\\-bits" in page
