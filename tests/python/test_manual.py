"""The manual: its snippets run as they stand, and what it names exists."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_support import free_addresses, output_of

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/python.md", "docs/migrating.md", "docs/federated.md"]
PAGES += ["docs/transformers.md", "docs/tables.md", "docs/checking.md"]
TUTORIALS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/tutorials/*.md"))
MANUAL = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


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


def test_the_tutorial_on_tables_draws_its_chart(run, tmp_path):
    run(sys.executable, "-c", "\n".join(snippets("docs/tutorials/two-hospitals.md", "python")))
    assert (tmp_path / "stays.png").read_bytes().startswith(b"\x89PNG")


def test_there_are_four_tutorials():
    assert len(TUTORIALS) == 4


def test_the_commands_that_try_a_model_run(run):
    pages = ["docs/models.md", "docs/checking.md", "docs/measuring.md"]
    lines = [line for page in pages for text in snippets(page, "sh") for line in text.splitlines()]
    commands = [line for line in lines if line.startswith("tercet") and "model.onnx" in line]
    assert len(commands) == 4
    run("sh", "-ec", "\n".join(f"build/{command}" for command in commands))


def test_the_written_manual_is_short():
    pages = [x for x in MANUAL if x.parent.name != "reference" and x.name != "CHANGELOG.md"]
    assert sum(len(page.read_text().split()) for page in pages) < 30_000


def test_the_readmes_commands_run(run, tmp_path):
    lines = "".join(snippets("README.md", "sh")).splitlines()
    run("sh", "-ec", "\n".join(line for line in lines if line.startswith("build/tercet")))
    assert np.load(tmp_path / "logits.npy").shape == (16, 10)


def test_the_cpp_of_the_librarys_page_runs(run, tmp_path):
    local, planning, party = snippets("docs/library.md", "cpp")
    (tmp_path / "library.cpp").write_text(f"""#include <tercet/tercet.h>
int main(int count, char**) {{
{local}save_npy("labels.npy", labels);
{planning}if (count == 1) return 0;  // the rest needs other roles, and is only compiled
{party}}}""")
    run(
        "g++",
        "-std=c++20",
        "library.cpp",
        f"-I{ROOT}/include",
        "-Lbuild",
        "-ltercet",
        "-Wl,-rpath,build",
    )
    run("./a.out")
    assert "labels" in run("build/tercet", "inspect", "plan.json")
    assert (np.load(tmp_path / "labels.npy") == np.load(ROOT / "tools/demo/labels.npy")).sum() >= 14


def test_the_steps_of_a_deployment_and_of_preprocessing_run(run, tmp_path):
    def together(snippet):
        lines = [line for line in snippet.splitlines() if not line.startswith("#")]
        jobs = "".join(f'{line} & jobs="$jobs $!"\n' for line in lines)
        return f"jobs=\n{jobs}for job in $jobs; do wait $job; done\n"

    start, trial, keygen, init, parties, *_ = snippets("docs/deployment.md", "sh")
    command, *shown = snippets("docs/deployment.md", "console")[0].splitlines()
    dealing, stored, *_ = snippets("docs/preprocessing.md", "sh")
    script = "".join(
        [
            start.replace("python3", sys.executable),
            trial,
            *(keygen.replace("alice", role) for role in ("alice", "bob", "provider")),
            init.replace("tercet init", "tercet init --connect-timeout 60"),
            command.removeprefix("$ ") + "\nrm logits.npy\ncp images.npy x.npy\n",
            together(parties),
            together(dealing.replace("--batch 128 --runs 10", "--batch 16 --runs 1")),
            together(stored),
        ]
    )
    addresses = dict(zip(("7001", "7002"), free_addresses(2), strict=True))
    (tmp_path / "model.onnx").unlink()
    printed = run("sh", "-ec", re.sub(r"[\w.]+:(700\d)", lambda x: addresses[x[1]], script))
    assert printed.splitlines()[-len(shown) :] == shown
    for name in ("logits.npy", "y.npy"):
        assert (
            np.load(tmp_path / name).argmax(1) == np.load(ROOT / "tools/demo/labels.npy")
        ).sum() >= 14


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    """As GitHub makes them of the headings."""
    names = [
        re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"^#+ (.*)", prose(page), re.M)
    ]
    return {*names, *(f"{name}-{n}" for name in names for n in range(1, names.count(name)))}


def test_every_link_leads_somewhere():
    links = [
        (page, link)
        for page in MANUAL
        for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    ]

    def is_sound(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert len(links) > 100
    assert not [f"{page.name}: {link}" for page, link in links if not is_sound(page, link)]


def test_every_source_file_that_it_names_exists():
    pattern = r"`((?:src|protocols|include|tests|tools|packaging|examples)/[\w./*@-]*)`"
    named = {(page.name, path) for page in MANUAL for path in re.findall(pattern, prose(page))}
    assert len(named) > 50
    assert not [(page, path) for page, path in named if not any(ROOT.glob(path.rstrip("/*") + "*"))]


@pytest.fixture(scope="module")
def options(tercet):
    """Of each subcommand."""
    names = re.findall(r"^  ([a-z]+)  ", output_of(tercet, "--help"), re.M)
    helps = {name: output_of(tercet, name, "--help") for name in names}
    return {name: re.findall(r"^  (?:-\w,)?(--[a-z-]+)", helps[name], re.M) for name in names}


def test_the_commands_that_it_shows_have_those_options(options):
    text = "\n".join(page.read_text() for page in MANUAL).replace("\\\n", "")
    commands = re.findall(rf"(?<![\w.])tercet ({'|'.join(options)})\b([^`#|\n]*)", text)
    used = {(name, flag) for name, rest in commands for flag in re.findall(r"--[a-z-]+", rest)}
    assert len(used) > 30
    in_python = output_of(sys.executable, "-m", "tercet", "generate", "--help")
    known = options | {"generate": re.findall(r"^  (--[a-z-]+)", in_python, re.M)}
    assert not [(name, flag) for name, flag in used if flag not in known[name]]


def test_the_man_page_has_every_option_and_no_warning(run, tercet, tmp_path, options):
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    run("cmake", f"-DTERCET={tercet}", "-DVERSION=0", "-P", ROOT / "packaging/manual.cmake")
    page = run("sh", "-c", "groff -ww -man -Tascii -P-cbu tercet.1 2>warnings")
    assert (tmp_path / "warnings").read_text() == ""
    _, *parts = re.split(r"^   tercet (\w+)$", page, flags=re.M)
    assert parts[::2] == list(options)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        assert set(options[name]) <= set(re.findall(r"^ +(?:-\w,)?(--[a-z-]+)", text, re.M))


def test_bash_completes_subcommands_options_and_values(tercet, options):
    def choices(*words):
        script = (
            'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tercet; echo ${COMPREPLY[*]}'
        )
        return output_of(
            "bash", "-c", script, ROOT / "packaging/tercet.bash", tercet, *words
        ).split()

    assert choices("") == ["--help", "--version", *options]
    assert choices("pr") == ["preprocess", "propose"]
    assert choices("compile", "--") == options["compile"]
    assert choices("run", "--protocol", "f") == choices("run", "--protocol", "=", "f") == ["fss"]
    assert choices("run", "--rounding", "=") == ["stochastic", "exact"]
    assert choices("run", "--input", "") == []  # which leaves it to the names of files
