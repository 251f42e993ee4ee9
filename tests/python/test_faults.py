"""Kills, freezes and disconnects each role at many points of each kind of job.

Every survivor must end in time and name the cause, with no wrong answer, partial output, reused
mask or stray process, and the job must then work again. A few cases run with the other tests. For
all:

    pytest -m long -n 4 tests/python/test_faults.py
"""

import itertools
import signal
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from command_support import PEER_FAILED, deploy_layer, unshare, wait_until
from fault_jobs import (
    CONNECT,
    SILENCE,
    Job,
    OnWorkers,
    Preprocessing,
    Reporting,
    Serving,
    StoredRun,
    Training,
)

import tercet

THREE = ("alice", "bob", "provider")
JOBS = [
    (Job, "beaver", THREE),
    (Job, "snn", ("bob", "provider")),
    (Job, "fss", ("alice", "provider")),
    (Job, "replicated", ("alice", "bob", "carol")),
    (Preprocessing, "beaver", THREE),
    (StoredRun, "beaver", ("alice", "bob")),
    (Training, "beaver", THREE),
    (OnWorkers, "beaver", (*THREE, "client")),
    (Serving, "replicated", ("alice", "carol", "client")),
    (Reporting, "beaver", (*THREE, "client")),
]
SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
FAULTS = [*SIGNALS, "cut", "silenced", "corrupted", "delayed"]
# Parts of the bytes on the victim's links: from the handshake to the last words.
POINTS = [0.001, 0.01, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.995]


def cases():
    points = itertools.cycle(POINTS)
    combinations = ((job, x, fault) for job in JOBS for x in job[2] for fault in FAULTS * 2)
    for number, ((kind, protocol, _), victim, fault) in enumerate(combinations):
        point, marks = next(points), [] if number % 29 == 3 else [pytest.mark.long]
        name = f"{kind.__name__}-{protocol}-{victim}-{fault}-{point}"
        yield pytest.param(kind, protocol, victim, fault, point, marks=marks, id=name)


def attempt(job, victim=None, fault=None, cue=None):
    """Gives the bytes that each role's links carried."""
    job.attempts += 1
    job.prepare()
    everyone, is_started = {}, threading.Event()

    def strike():
        is_started.wait()
        if fault in SIGNALS:
            everyone[victim].popen.send_signal(SIGNALS[fault])

    job.network.arm(victim, fault, cue, strike)
    ending = job.start()
    everyone.update(job.processes, **ending)
    is_started.set()
    survivors = {role: x for role, x in ending.items() if role != victim or fault not in SIGNALS}
    statuses = {role: process.wait() for role, process in survivors.items()}
    if victim is not None and not survivors:  # the client of workers
        wait_until(lambda: job.network.cued_at or ending[victim].popen.poll() is not None)
    carried, cued_at = dict(job.network.carried), job.network.cued_at
    story = "\n".join(f"{role}: {process.text}" for role, process in everyone.items())

    if cued_at is not None:
        # A worker waits ten seconds for another to dial it.
        assert time.monotonic() - cued_at < (10 if job.processes else CONNECT) + 2 * SILENCE + 3, (
            story
        )
        if fault in SIGNALS:
            everyone[victim].popen.kill()
            statuses[victim] = everyone[victim].wait()
    for role, process in survivors.items():
        assert statuses[role] in ((0, PEER_FAILED) if cued_at and fault != "delayed" else (0,)), (
            story
        )
        blamed = [victim] if role != victim and fault in SIGNALS else everyone
        assert not statuses[role] or any(
            name in process.text.splitlines()[-1] for name in blamed
        ), story
    for role, worker in job.processes.items():
        assert worker.popen.poll() is None or (role == victim and fault in SIGNALS), story
        assert not worker.children()
    assert fault == "killed" or not [name for name in job.shell.files() if name.startswith(".")]

    job.network.heal()
    if job.processes:
        job.revive()
    job.check({role: statuses.get(role, 0) for role in ending})
    job.check_masks()
    return carried, cued_at, [statuses[role] for role in survivors]


@pytest.mark.parametrize(("kind", "protocol", "victim", "fault", "point"), list(cases()))
def test_a_fault_ends_well(shell, kind, protocol, victim, fault, point):
    job = kind(shell, protocol)
    with closing(job.network):
        carried, _, _ = attempt(job)
        _, cued_at, statuses = attempt(job, victim, fault, int(point * carried[victim]))
        assert cued_at is not None or point > 0.95  # keep-alives make the totals vary
        # Whoever deals runs ahead once it has shaken hands, and may have done its part long before
        # the proxy has passed it on.
        deals = victim == "provider" or (kind, victim) == (Job, "carol")
        is_needed = point <= (POINTS[0] if deals else 0.5)
        if is_needed and statuses and fault not in ("delayed", "corrupted"):
            assert PEER_FAILED in statuses
        attempt(job)
    assert job.seen or kind not in (Job, StoredRun)


def test_an_idle_session_outlasts_a_router_that_forgets_quiet_connections(shell):
    job = OnWorkers(shell, "beaver")
    with closing(job.network):
        job.network.idle_limit = 1
        x = tercet.Session.connect(shell / "client.session", shell / "client.key").share([3])
        time.sleep(SILENCE + 1)
        assert (x * x).get() == 9


def on_a_small_disk(folder, *first):
    """A prefix that gives a command 64 KiB there, once it has run `first`."""
    script = " && ".join([f"mount -t tmpfs -o size=64k none {folder}", *first, 'exec "$@"'])
    return [*unshare("--mount"), "sh", "-c", script, "sh"]


def test_a_worker_with_a_full_disk_keeps_what_it_had(shell):
    job = OnWorkers(shell, "beaver")
    with closing(job.network):
        job.processes["bob"].popen.terminate()
        job.processes["bob"].wait()
        bob = shell.start("worker", "bob.toml", prefix=on_a_small_disk("bob.store"))
        bob.wait_for("listens on")
        session = tercet.Session.connect(shell / "session.toml", shell / "client.key")
        session.save("kept", {"x": session.share([7])})
        store = Path(f"/proc/{bob.popen.pid}/cwd/bob.store")
        before = {path.name: path.read_bytes() for path in store.iterdir()}
        with pytest.raises(tercet.RefusedError, match="bob refused: it cannot write to its store"):
            session.save("kept", {"x": session.share(np.zeros(10_000))})
        assert "No space left" in bob.text
        assert {path.name: path.read_bytes() for path in store.iterdir()} == before != {}
        assert session.load("kept")["x"].get().tolist() == [7]


def test_an_output_that_does_not_fit_leaves_the_old_one(shell):
    deployment = deploy_layer(shell)
    np.save(shell / "x.npy", np.ones((10_000, 3)))
    (shell / "small").mkdir()
    prefix = on_a_small_disk("small", "echo old > small/y.npy")
    prefix[-2] = prefix[-2].replace('exec "$@"', '! "$@" && ls -A small && cat small/y.npy')
    bob = shell.start(*deployment.words("bob", "--output=small/y.npy"), prefix=prefix)
    deployment.start("alice")
    deployment.start("provider")
    assert bob.expect(0, "No space left").endswith("\ny.npy\nold\n")
