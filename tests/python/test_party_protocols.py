"""Each protocol and kind of ring, from `tercet init` to the answer."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from command_support import ANSWER, REFUSED, Deployment, deploy_layer, save_layer

THREE_HOLDERS = {"holders": ("alice", "bob", "carol"), "provider": None}


@pytest.mark.parametrize(
    ("settings", "roles", "trust"),
    [
        ("--protocol=snn --ring=32 --frac-bits=8", {}, "provider must not collude"),
        ("--protocol=fss --ring=128 --frac-bits=32", {}, "provider must not collude"),
        ("--protocol=falcon", THREE_HOLDERS, "No two of alice, bob, carol may collude"),
        ("--ring=256", {}, "the 256-bit ring"),
        ("--modulus=2^127-1", {}, f"the ring modulo {2**127 - 1}"),
        ("--modulus=2^1024-105", {}, f"the ring modulo {2**1024 - 105}"),
    ],
)
def test_an_agreed_job_runs_and_states_its_terms(shell, settings, roles, trust):
    for process in deploy_layer(shell, *settings.split(), **roles).start_all().values():
        process.expect(0, trust, "done: ")
    np.testing.assert_array_equal(np.load(shell / "y.npy"), ANSWER)


@pytest.mark.parametrize("modulus", [2**127 - 1, 2**1024 - 105])
def test_roles_with_different_moduli_stop_at_the_handshake(shell, modulus):
    deployment = deploy_layer(shell, f"--modulus={modulus}")
    other = deployment.edited_session(str(modulus), str(modulus - 2))
    for process in deployment.start_all(bob=[other]).values():
        process.expect(REFUSED, "ring: alice and provider have", "modulus")
    assert "y.npy" not in shell.files()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("--protocol=snn --parties=3", "snn does not run with 3 holders"),
        ("--protocol=replicated --ring=512", "replicated does not run in the 512-bit ring"),
        ("--protocol=fss --modulus=97", "fss does not run in the ring modulo 97"),
    ],
)
def test_a_combination_is_refused_with_those_that_work(shell, settings, message):
    save_layer(shell.folder)
    refusal = shell.refuse(
        "run", "model.onnx", "--input=x.npy", "--output=y.npy", *settings.split()
    )
    assert message in refusal
    assert "beaver      2 to 32 holders and a provider" in refusal


def test_a_modulus_without_room_is_refused_with_the_size_that_would_do(shell):
    save_layer(shell.folder)
    words = ["run", "model.onnx", "--input=x.npy", "--output=y.npy"]
    assert "--modulus above 2^76" in shell.refuse(*words, "--modulus=2^61-1")


def test_roles_agree_on_public_inputs_and_named_sizes(shell):
    shutil.copy(Path(__file__).parents[1] / "data/formats/plan-v2.json", shell / "plan.json")
    np.save(shell / "x.npy", np.array([[[1.0, 9, 2], [3, 0, 1]]]))
    np.save(shell / "half.npy", 0.5)
    np.save(shell / "third.npy", 1 / 3)
    Deployment(shell)

    def run(providers_rate):
        options = {
            "alice": ["--input=rate=half.npy", "--output=total.npy"],
            "bob": ["--input=rate=half.npy", "--input=x=x.npy", "--output=best.npy"],
            "provider": [f"--input=rate={providers_rate}"],
        }
        return [
            shell.start("party", "plan.json", f"--role={role}", f"--key={role}.key", *words)
            for role, words in options.items()
        ]

    for process in run("third.npy"):
        process.expect(REFUSED, "public inputs: alice and bob have")
    for process in run("half.npy"):
        process.expect(0, "done: ")
    assert np.load(shell / "total.npy") == 6
    np.testing.assert_array_equal(np.load(shell / "best.npy"), [[[1], [0]]])
    assert "which is public" in shell.succeed("inspect", "plan.json")
