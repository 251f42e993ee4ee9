"""Three organisations on three hosts, as network namespaces, classify all of Fashion-MNIST.

It needs root, iproute2, and the folder that `tools/demo/train.py --network lenet` wrote:

    TERCET_LENET=DIR pytest -m long -s tests/python/test_namespaces.py
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command_support import Shell

HOSTS = {"alice": "192.0.2.1", "bob": "192.0.2.2", "provider": "192.0.2.3"}
# Mounts the role's own folder over the one that holds all three, so that it sees no other key.
CONFINE = 'mount --bind "$PWD/$1" "$PWD" && cd "$PWD" && shift && ls -A && exec "$@"'


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


@pytest.fixture
def namespaces() -> Iterator[dict[str, str]]:
    """One for each role, joined by a bridge in a fourth. None has a route to anywhere else."""
    if os.geteuid() != 0:
        pytest.fail("making network namespaces needs root")
    names = {host: f"tercet-{os.getpid()}-{host}" for host in ["switch", *HOSTS]}
    with ExitStack() as stack:
        for name in names.values():
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        switch = names["switch"]
        ip(f"-n {switch} link add name hub up type bridge")
        for role, host in HOSTS.items():
            ip(f"-n {switch} link add name {role} type veth peer name wire netns {names[role]}")
            ip(f"-n {switch} link set dev {role} master hub up")
            ip(f"-n {names[role]} address add {host}/24 dev wire")
            ip(f"-n {names[role]} link set dev wire up")
        yield names


@pytest.mark.long
def test_lenet_classifies_the_test_set_across_three_hosts(
    shell: Shell, namespaces: dict[str, str]
) -> None:
    if "TERCET_LENET" not in os.environ:
        pytest.fail("set TERCET_LENET to the folder of `tools/demo/train.py --network lenet`")
    lenet = Path(os.environ["TERCET_LENET"]).resolve()
    options = []
    for role, host in HOSTS.items():
        (shell / role).mkdir()
        key = shell.succeed("keygen", f"{role}/{role}.key").split()[-1]
        options += [f"--key={role}={key}", f"--address={role}={host}:7001"]
    shell.succeed("init", *options)
    shell.succeed("compile", lenet / "model.onnx", "-o", "plan.json")
    shutil.copy(lenet / "model.onnx", shell / "alice")
    shutil.copy(lenet / "images.npy", shell / "bob")

    own = {"alice": "--model model.onnx", "bob": "--input images.npy --output logits.npy"}
    roles = {}
    for role in HOSTS:
        for name in ["session.toml", "plan.json"]:
            shutil.copy(shell / name, shell / role)
        words = f"party plan.json --role {role} --key {role}.key --stats stats.json"
        inside = ["ip", "netns", "exec", namespaces[role], "unshare", "--mount"]
        roles[role] = shell.start(
            *f"{words} {own.get(role, '')}".split(),
            prefix=[*inside, "sh", "-c", CONFINE, "-", role],
        )
    for role, process in roles.items():
        assert process.popen.wait(1800) == 0, process.text
        visible = process.text.partition("tercet:")[0].split()
        assert [name for name in visible if name.endswith(".key") or name in HOSTS] == [
            f"{role}.key"
        ]

    images, labels = np.load(lenet / "images.npy"), np.load(lenet / "labels.npy")
    model = onnxruntime.InferenceSession(lenet / "model.onnx")
    clear = model.run(None, {model.get_inputs()[0].name: images})[0]
    secure = np.load(shell / "bob/logits.npy")
    agreed = int((secure.argmax(1) == clear.argmax(1)).sum())
    print(f"\n{agreed} of {len(images)} agree with ONNX Runtime")
    print(f"largest error of a logit: {np.abs(secure - clear).max():.5f}")
    print(f"accuracy: {(secure.argmax(1) == labels).mean():.2%}")
    peaks = []
    for role in HOSTS:
        stats = json.loads((shell / f"{role}/stats.json").read_text())
        compute, costs = stats["phases"]["compute"], stats["roles"][role]
        peaks.append(costs["peak_rss_bytes"])
        print(
            f"{role}: {compute['seconds']:.1f} s, {compute['rounds']} rounds, "
            f"{sum(costs['bytes_sent'].values()) / 1e9:.2f} GB sent, peak {peaks[-1] >> 20} MiB"
        )
    assert len(images) == 10_000
    assert agreed >= 9_990
    assert max(peaks) <= 1 << 30
