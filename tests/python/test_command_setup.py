"""The command line itself, and `tercet keygen`, `init` and `compile`."""

from __future__ import annotations

import hashlib
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from command_support import WEIGHTS, Deployment, Shell, node, save_layer, save_model

FORMATS = Path(__file__).parents[1] / "data" / "formats"
COMPILE = ("compile", "model.onnx", "-o", "plan.json")


def test_prints_its_version(shell: Shell) -> None:
    assert re.fullmatch(r"tercet \d+\.\d+\.\d+\n", shell.succeed("--version"))


@pytest.mark.parametrize("name", ["run", "keygen", "init", "compile", "party"])
def test_help_lists_each_subcommand_and_gives_examples(shell: Shell, name: str) -> None:
    assert f"\n  {name} " in shell.succeed("--help")
    text = shell.succeed(name, "--help")
    assert f"\n  tercet {name} " in text.partition("Example")[2]
    assert "descriptor" not in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "a subcommand is missing"),
        ("train", "no subcommand train"),
        ("run", "tercet run --help"),
        ("keygen a.key b.key", "b.key"),
        ("party plan.json --key a.key", "--role"),
    ],
)
def test_refuses_bad_usage(shell: Shell, words: str, message: str) -> None:
    assert message in shell.refuse(*words.split())


def test_keygen_prints_only_the_public_key_and_never_replaces_a_file(shell: Shell) -> None:
    done = subprocess.run([shell.tercet, "keygen", shell / "a.key"], capture_output=True, text=True)
    assert re.fullmatch(r"ed25519:\S{44}\n", done.stdout)
    assert (shell / "a.key").stat().st_mode & 0o777 == 0o600
    assert "already exists" in shell.refuse("keygen", "a.key")
    assert shell.succeed("keygen", "--show", "a.key") == done.stdout
    assert done.stdout not in shell.succeed("keygen", "b.key")
    assert "c.key" in shell.refuse("keygen", "--show", "c.key")


def sample_key(shell: Shell) -> str:
    (shell / "sample.key").touch(0o600)
    (shell / "sample.key").write_bytes((FORMATS / "sample-identity.pem").read_bytes())
    return shell.succeed("keygen", "--show", "sample.key").strip()


def test_keygen_reads_the_kept_sample(shell: Shell) -> None:
    line = sample_key(shell)
    assert line == tomllib.loads((FORMATS / "session-v1.toml").read_text())["role"][0]["key"]


def test_init_writes_placeholders_that_party_refuses(shell: Shell) -> None:
    assert "placeholders of alice, bob and provider" in shell.succeed("init")
    text = (shell / "session.toml").read_text()
    assert tomllib.loads(text)["timeouts"] == {"connect_seconds": 120, "silence_seconds": 30}
    line = text.splitlines().index('key = "PUBLIC-KEY"') + 1
    refusal = shell.refuse("party", "plan.json", "--role", "bob", "--key", "bob.key")
    assert f"session.toml:{line}: the key of alice is still the placeholder" in refusal
    assert "already exists" in shell.refuse("init", "--parties", 3)
    assert (shell / "session.toml").read_text() == text


def test_init_fills_in_everything_for_a_script(shell: Shell) -> None:
    options = "--ring 32 --frac-bits 8 --rounding exact --connect-timeout 5 --silence-timeout 0.5"
    deployment = Deployment(
        shell,
        *options.split(),
        "--listen=bank=127.0.0.1:17001",
        holders=["bank", "shop"],
        provider="notary",
        dial_only="shop",
    )
    keys, addresses = deployment.keys, deployment.addresses
    bank = {"key": keys["bank"], "address": addresses["bank"], "listen": "127.0.0.1:17001"}
    notary = {"key": keys["notary"], "address": addresses["notary"]}
    assert tomllib.loads((shell / "session.toml").read_text()) == {
        "version": 1,
        "settings": {"protocol": "beaver", "ring_bits": 32, "frac_bits": 8, "rounding": "exact"},
        "timeouts": {"connect_seconds": 5, "silence_seconds": 0.5},
        "role": [
            {"name": "bank", "kind": "holder", **bank},
            {"name": "shop", "kind": "holder", "key": keys["shop"]},
            {"name": "notary", "kind": "provider", **notary},
        ],
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--holder a", "holder"),
        ("--holder a --holder a", "two roles are called a"),
        ("--holder a --holder ../b", "cannot name a role"),
        ("--protocol plain --provider p", "plain has no provider"),
        ("--key eve=KEY", 'no role is called "eve"'),
        ("--key KEY", "say which role"),
        ("--key bob=rsa:AAAA", "the key of bob"),
        ("--key alice=KEY --key bob=KEY", "alice and bob have the same key"),
        ("--address bob=example.org", "the address of bob"),
        ("--dial-only eve", 'no role is called "eve"'),
        ("--dial-only bob --address bob=example.org:1", "only dials out"),
        ("--connect-timeout 0", "a timeout must be"),
    ],
)
def test_init_refuses_what_cannot_work(shell: Shell, options: str, message: str) -> None:
    key = sample_key(shell)
    assert message in shell.refuse("init", *options.replace("KEY", key).split())


def test_init_does_not_quote_a_private_key(shell: Shell) -> None:
    secret = (FORMATS / "sample-identity.pem").read_text()
    assert secret.splitlines()[-2] not in shell.refuse("init", f"--key={secret}")


def test_compile_describes_a_plan_that_does_not_depend_on_the_weights(shell: Shell) -> None:
    save_layer(shell.folder)
    text = shell.succeed(*COMPILE)
    plan = (shell / "plan.json").read_bytes()
    assert "alice brings the model's weights: 6 numbers in 1 tensor\n" in text
    assert "bob brings x: float32 [batch, 3]\n" in text
    assert "only bob receives y: float32 [batch, 2]\n" in text
    assert text.endswith(f"SHA-256: {hashlib.sha256(plan).hexdigest()}\n")

    save_layer(shell.folder, WEIGHTS * 1000)
    shell.succeed(*COMPILE)
    assert (shell / "plan.json").read_bytes() == plan


def test_compile_lists_public_tensors_and_takes_overrides(shell: Shell) -> None:
    nodes = [node("Mul", "x gain", "scaled"), node("Add", "scaled offset", "y")]
    weights = {"gain": np.array(-1, np.float32), "offset": np.ones(2, np.float32)}
    save_model(shell / "model.onnx", nodes, {"x": ["n", 2]}, {"y": ["n", 2]}, weights)
    text = shell.succeed(*COMPILE)
    assert "  gain: float32 []\n" in text
    assert "offset" not in text

    text = shell.succeed(*COMPILE, "--secret", "gain", "--public", "offset", "--dim", "n=5")
    assert "  offset: float32 [2]\n" in text
    assert "gain" not in text
    assert "x: float32 [5, 2]" in text


def test_compile_takes_its_roles_from_a_session(shell: Shell) -> None:
    save_layer(shell.folder)
    shutil.copy(FORMATS / "session-v1.toml", shell / "session.toml")
    text = shell.succeed(*COMPILE, "--session", "session.toml")
    assert "clinic brings the model" in text
    assert "lab-2 brings x" in text
    assert "only lab-2 receives y" in text
    assert "dealer" in shell.refuse(*COMPILE, "--session=session.toml", "--recipient=dealer")
    assert "eve" in shell.refuse(*COMPILE, "--session=session.toml", "--model-owner=eve")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o model.onnx", "this command reads it"),
        ("-o plan.json --dim n", "NAME=SIZE"),
        ("-o plan.json --dim n=0", "NAME=SIZE"),
        ("-o plan.json --dim rows=3", "rows"),
        ("-o plan.json --secret bias", "bias"),
        ("-o plan.json --input-owner z=bob", 'called "z"'),
        ("-o plan.json --input-owner bob --input-owner carol", "twice without a name"),
        ("-o plan.json --recipient bob,,carol", "cannot name a role"),
    ],
)
def test_compile_refuses_bad_options(shell: Shell, words: str, message: str) -> None:
    save_layer(shell.folder)
    assert message in shell.refuse("compile", "model.onnx", *words.split())
