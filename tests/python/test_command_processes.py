"""The processes that `tercet run` and `tercet demo` start, and what a user sees of them."""

from __future__ import annotations

import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command_support import (
    PEER_FAILED,
    Process,
    Shell,
    is_running,
    save_layer,
    save_slow_job,
    wait_until,
)

RUN = ("run", "model.onnx", "--input", "x.npy", "--output", "y.npy", "--stats", "stats.json")
DEMO_FILES = Path(__file__).parents[2] / "tools" / "demo"
CLASSES = "T-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot".split(",")


def start_slow_run(shell: Shell) -> tuple[Process, list[int]]:
    """Returns the launcher and its roles' processes, as soon as they exist."""
    save_slow_job(shell.folder)
    # Tests that run in the background or under nohup would pass ignored signals on.
    launcher = shell.start(*RUN, prefix=["env", "--default-signal"])
    wait_until(lambda: len(launcher.children()) == 3)
    return launcher, launcher.children()


def wait_for_agreement(shell: Shell) -> None:
    wait_until(lambda: not list(shell.temporary.iterdir()))


def expect_nothing_left(shell: Shell, roles: list[int]) -> None:
    assert not any(is_running(role) for role in roles)
    assert shell.files() == {"model.onnx", "x.npy"}
    assert not list(shell.temporary.iterdir())


def test_each_role_is_a_party_process_and_a_pipe_gets_no_progress(shell: Shell) -> None:
    launcher, roles = start_slow_run(shell)
    wait_for_agreement(shell)
    for role, name in zip(roles, ["alice", "bob", "provider"], strict=True):
        words = Path(f"/proc/{role}/cmdline").read_text().split("\0")
        assert words[1] == "party"
        assert f"--role={name}" in words
    time.sleep(0.6)
    assert launcher.popen.poll() is None
    assert launcher.text == ""


@pytest.mark.parametrize("agreed", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_every_role(shell: Shell, number: int, agreed: bool) -> None:
    launcher, roles = start_slow_run(shell)
    if agreed:
        wait_for_agreement(shell)
    launcher.popen.send_signal(number)
    assert launcher.expect(-number) == ""
    expect_nothing_left(shell, roles)


def test_the_roles_do_not_outlive_a_killed_launcher(shell: Shell) -> None:
    launcher, roles = start_slow_run(shell)
    wait_for_agreement(shell)
    launcher.popen.kill()
    start = time.monotonic()
    wait_until(lambda: not any(is_running(role) for role in roles))
    assert time.monotonic() - start < 2
    expect_nothing_left(shell, roles)


def test_a_killed_role_is_named_and_a_frozen_one_is_ended(shell: Shell) -> None:
    launcher, roles = start_slow_run(shell)
    wait_for_agreement(shell)
    os.kill(roles[0], signal.SIGSTOP)
    os.kill(roles[2], signal.SIGKILL)
    text = launcher.expect(PEER_FAILED, "the process of provider was ended by signal 9")
    assert len(text.splitlines()) == 1
    expect_nothing_left(shell, roles)


def test_a_refusal_waits_for_no_other_role(shell: Shell) -> None:
    save_layer(shell.folder)
    np.save(shell / "x.npy", np.full((1, 3), np.nan, np.float32))
    start = time.monotonic()
    shell.refuse(*RUN)
    assert time.monotonic() - start < 1


def test_a_terminal_shows_progress_only_for_a_long_run(shell: Shell) -> None:
    save_layer(shell.folder)
    assert re.fullmatch(r"tercet: done: .* rounds, .* sent\s+", shell.on_terminal(*RUN))
    save_slow_job(shell.folder)
    assert re.search(r"\r\x1b\[Kcomputing \[[# ]+\] +\d+%", shell.on_terminal(*RUN, until="%"))


def pictures_in(text: str) -> tuple[list[str], list[str]]:
    lines = text.partition("What Alice received for it\n")[2].splitlines()[:14]
    return [line[2:30] for line in lines], [line[36:64] for line in lines]


def test_the_demo_answers_as_the_model_does_in_the_clear(shell: Shell) -> None:
    images = np.load(DEMO_FILES / "images.npy")[:, None].astype(np.float32) / 255
    model = onnxruntime.InferenceSession(DEMO_FILES / "model.onnx")
    answers = model.run(None, {"image": images})[0].argmax(1)
    labels = np.load(DEMO_FILES / "labels.npy")

    text = shell.succeed("demo")
    for number, (answer, label) in enumerate(zip(answers, labels, strict=True), 1):
        assert re.search(rf"^ +{number} +{CLASSES[answer]} +{CLASSES[label]} ", text, re.MULTILINE)
    assert f"{(answers == labels).sum()} of 16 are right" in text
    assert re.search(r"[\d.]+ s, \d+ rounds, [\d.]+ MB sent", text)
    assert text.isascii()
    assert "\x1b" not in text
    assert not shell.files()
    assert not list(shell.temporary.iterdir())


def test_the_demo_shows_the_same_image_and_new_noise_each_time(shell: Shell) -> None:
    image, noise = pictures_in(shell.succeed("demo"))
    same_image, other_noise = pictures_in(shell.succeed("demo"))
    assert image == same_image
    assert image[0].isspace()
    assert not image[8].isspace()
    assert all(len(set(line)) > 3 for line in noise)
    assert all(line != other for line, other in zip(noise, other_noise, strict=True))


def test_the_demo_uses_colour_on_a_terminal_unless_asked_not_to(shell: Shell) -> None:
    assert shell.on_terminal("demo").count("\u2580") == 2 * 14 * 28
    shell.environment["NO_COLOR"] = "1"
    assert "\x1b[38" not in shell.on_terminal("demo")
