"""`tercet run`: answers, statistics and refusals."""

from __future__ import annotations

import json
import os
import time

import numpy as np
import pytest
from command_support import (
    ANSWER,
    ROWS,
    WEIGHTS,
    Array,
    Shell,
    node,
    save_layer,
    save_model,
)

RUN = ("run", "model.onnx", "--input", "x.npy", "--output", "y.npy")


@pytest.fixture(autouse=True)
def layer(shell: Shell) -> None:
    save_layer(shell.folder)


def save_sum_and_product(shell: Shell) -> None:
    nodes = [node("Add", "a b", "sum"), node("Mul", "a b", "product")]
    shape = ["rows", "columns"]
    save_model(
        shell / "two.onnx", nodes, {"a": shape, "b": shape}, {"sum": shape, "product": shape}
    )
    np.save(shell / "a.npy", ROWS)
    np.save(shell / "b.npy", ROWS + 1)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--protocol plain",
        "--parties 3",
        "--parties 10",
        "--rounding exact",
        "--ring 32 --frac-bits 10",
    ],
)
def test_gives_the_answer_quietly_and_leaves_nothing_else(shell: Shell, flags: str) -> None:
    assert shell.succeed(*RUN, *flags.split()) == ""
    answer = np.load(shell / "y.npy")
    assert answer.dtype == np.float32
    np.testing.assert_allclose(answer, ANSWER, atol=2e-3)
    assert shell.files() == {"model.onnx", "x.npy", "y.npy"}
    assert not list(shell.temporary.iterdir())


def test_reads_and_writes_tables(shell: Shell) -> None:
    np.savetxt(shell / "x.csv", ROWS, delimiter=",")
    shell.succeed("run", "model.onnx", "--input", "x.csv", "--output", "y.csv")
    np.testing.assert_allclose(np.loadtxt(shell / "y.csv", delimiter=","), ANSWER, atol=1e-4)


def test_needs_names_only_where_files_are_ambiguous(shell: Shell) -> None:
    save_sum_and_product(shell)
    inputs = ("run", "two.onnx", "--input", "b=b.npy", "a.npy")
    shell.succeed(*inputs, "--output", "./p=1.npy", "--output", "sum=s.npy")
    np.testing.assert_allclose(np.load(shell / "s.npy"), 2 * ROWS + 1, atol=1e-4)
    np.testing.assert_allclose(np.load(shell / "p=1.npy"), ROWS * (ROWS + 1), atol=1e-4)

    shell.succeed(*inputs, "--output", "product=only.npy")
    np.testing.assert_allclose(np.load(shell / "only.npy"), ROWS * (ROWS + 1), atol=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--input a.npy b.npy --output sum=s.npy", "say which input"),
        ("--input a=a.npy --output sum=s.npy", "add --input b=FILE"),
        ("--input a=a.npy c=b.npy --output sum=s.npy", 'called "c"; there are a and b'),
        ("--input a=a.npy a=b.npy --output sum=s.npy", "names a twice"),
        ("--input a=a.npy b=b.npy a.npy --output sum=s.npy", "is left for it"),
        ("--input a=a.npy b= --output sum=s.npy", "the value is missing"),
        ("--input a=a.npy b.npy --output s.npy", "say which output"),
        ("--input a=a.npy b.npy --output sum=s.npy ./s.npy", "written twice"),
        ("--input a=a.npy b.npy --output sum=s.npy absent/p.npy", "no folder absent"),
        ("--input a=a.npy b.npy --output sum=s.npy p.txt", ".npy"),
    ],
)
def test_refuses_files_that_do_not_match_the_model(shell: Shell, words: str, message: str) -> None:
    save_sum_and_product(shell)
    assert message in shell.refuse("run", "two.onnx", *words.split())


def test_writes_statistics_for_every_role(shell: Shell) -> None:
    start = time.monotonic()
    shell.succeed(*RUN, "--parties", 3, "--stats", "stats.json")
    elapsed = time.monotonic() - start
    stats = json.loads((shell / "stats.json").read_text())
    assert (stats["version"], stats["protocol"], stats["holders"]) == (1, "beaver", 3)
    assert list(stats["phases"]) == ["input", "compute", "output"]
    assert 0 < sum(phase["seconds"] for phase in stats["phases"].values()) < elapsed
    assert stats["phases"]["compute"]["rounds"] > 1
    assert stats["phases"]["output"]["rounds"] == 2  # the second tells all that no rerun is needed
    assert stats["reruns"] == 0
    kinds = {name: role["kind"] for name, role in stats["roles"].items()}
    assert kinds == {"alice": "holder", "bob": "holder", "carol": "holder", "provider": "provider"}
    for role in stats["roles"].values():
        assert list(role["bytes_sent"]) == list(stats["phases"])
        assert role["bytes_sent"]["compute"] > 0


def test_reports_each_roles_own_peak_memory(shell: Shell) -> None:
    unused = np.zeros(1 << 24, np.float32)  # only the launcher and alice read the model
    nodes = [node("Relu", "x", "y")]
    save_model(shell / "model.onnx", nodes, {"x": [4, 3]}, {"y": [4, 3]}, {"unused": unused})
    shell.succeed(*RUN, "--stats", "stats.json")
    roles = json.loads((shell / "stats.json").read_text())["roles"]
    assert 1 << 20 < roles["bob"]["peak_rss_bytes"] < unused.nbytes
    assert roles["alice"]["peak_rss_bytes"] > unused.nbytes


def with_value(array: Array, value: float) -> Array:
    changed = array.copy()
    changed[2, 1] = value
    return changed


@pytest.mark.parametrize(
    ("rows", "messages"),
    [
        (with_value(ROWS, np.nan), ["x.npy", "NaN", "[2, 1]"]),
        (with_value(ROWS, -np.inf), ["infinit", "[2, 1]"]),
        (with_value(ROWS, 1e30), ["range", "[2, 1]"]),
        (ROWS[:, :2], ["[4, 2]"]),
        (ROWS[0], ["[3]"]),
        (ROWS.astype(np.complex64), ["x.npy"]),
        (ROWS.astype(str), ["x.npy"]),
    ],
)
def test_names_a_bad_input_and_only_the_root_cause(
    shell: Shell, rows: Array, messages: list[str]
) -> None:
    np.save(shell / "x.npy", rows)
    text = shell.refuse(*RUN, "--stats", "stats.json")
    assert all(message in text for message in ['input "x"', *messages]), text
    assert len(text.splitlines()) == 1
    assert "stopped" not in text
    assert str(shell.temporary) not in text


@pytest.mark.parametrize("name", ["x.npy", "model.onnx"])
@pytest.mark.parametrize("damage", ["absent", "empty", "cut", "garbage", "pipe"])
def test_names_a_damaged_file(shell: Shell, name: str, damage: str) -> None:
    contents = (shell / name).read_bytes()
    (shell / name).unlink()
    if damage == "pipe":
        os.mkfifo(shell / name)
    elif damage != "absent":
        kept = {"empty": b"", "cut": contents[:-20], "garbage": b"\xff" * 200}
        (shell / name).write_bytes(kept[damage])
    assert name in shell.refuse(*RUN)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (1e30, "range")])
def test_refuses_a_bad_weight(shell: Shell, value: float, message: str) -> None:
    save_layer(shell.folder, with_value(WEIGHTS, value))
    text = shell.refuse(*RUN)
    assert message in text
    assert "[2, 1]" in text
    assert '"w"' in text


def test_keeps_an_old_output_when_it_fails(shell: Shell) -> None:
    (shell / "y.npy").write_text("old")
    np.save(shell / "x.npy", with_value(ROWS, np.nan))
    shell.refuse(*RUN)
    assert (shell / "y.npy").read_text() == "old"


def test_plain_finds_a_value_that_leaves_the_range(shell: Shell) -> None:
    save_layer(shell.folder, WEIGHTS * 1e5)
    np.save(shell / "x.npy", ROWS * 1e5)
    shell.start(*RUN, "--protocol", "plain").expect(4, "range")
    assert "y.npy" not in shell.files()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--output x.npy", "this command reads it"),
        ("--output link.npy", "this command reads it"),
        ("--output y.npy --stats model.onnx", "this command reads it"),
        ("--output y.npy --stats y.npy", "written twice"),
        ("--output y.npy --stats own.key", "private key"),
        ("--output y.npy --stats absent/stats.json", "no folder absent"),
        ("--output y.npy --stats .", "not a regular file"),
    ],
)
def test_refuses_a_result_path_before_the_run(shell: Shell, words: str, message: str) -> None:
    shell.succeed("keygen", "own.key")
    (shell / "link.npy").symlink_to("x.npy")
    assert message in shell.refuse("run", "model.onnx", "--input", "x.npy", *words.split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--modulus 65537 --ring 32", "excludes"),
        ("--protocol otter", "beaver"),
        ("--parties 1", "holder"),
        ("--parties 0", "holder"),
        ("--ring 7", "ring"),
        ("--ring wide", "--ring"),
        ("--range network --frac-bits 64", "frac"),
        ("--range narrow", "network"),
        ("--rounding up", "stochastic"),
        ("--threads 0", "at least one"),
        ("--fast", "tercet run --help"),
    ],
)
def test_refuses_bad_settings(shell: Shell, flags: str, message: str) -> None:
    assert message in shell.refuse(*RUN, *flags.split())


def test_runs_a_model_with_no_input_and_several_outputs(shell: Shell) -> None:
    nodes = [node("Relu", "w", "a"), node("Mul", "w w", "b")]
    save_model(shell / "none.onnx", nodes, {}, {"a": [3, 2], "b": [3, 2]}, {"w": WEIGHTS})
    for options in ([], ["--public=w"], ["--no-guard"]):
        shell.succeed("run", "none.onnx", "--output", "a=a.npy", "b=b.npy", *options)
        np.testing.assert_allclose(np.load(shell / "a.npy"), np.maximum(WEIGHTS, 0), atol=1e-4)
        np.testing.assert_allclose(np.load(shell / "b.npy"), WEIGHTS**2, atol=1e-4)
        assert "will do" in shell.succeed("check", "none.onnx", *options)


def test_a_scalar_that_is_kept_secret_costs_a_product(shell: Shell) -> None:
    weights = {"s": np.array(3, np.float32)}
    save_model(
        shell / "model.onnx", [node("Mul", "x s", "y")], {"x": [4, 3]}, {"y": [4, 3]}, weights
    )
    rounds = []
    for options in (["--public=s"], []):
        shell.succeed(*RUN, "--stats=stats.json", "--no-guard", *options)
        np.testing.assert_allclose(np.load(shell / "y.npy"), 3 * ROWS, atol=1e-4)
        rounds.append(json.loads((shell / "stats.json").read_text())["phases"]["compute"]["rounds"])
    assert rounds[0] == 0 < rounds[1]
