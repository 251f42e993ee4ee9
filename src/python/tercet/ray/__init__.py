"""Splits a large inference job by rows, over each organisation's own Ray cluster.

Every role calls `run` with the same plan. docs/scaling.md has the steps.
"""

from __future__ import annotations

import hashlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tercet._clear import Array, File, to_arrays
from tercet._errors import RefusedError
from tercet._party import Party
from tercet._plan import Plan
from tercet.ray._cluster import capacity_for, init, ray
from tercet.ray._results import Results
from tercet.ray._rows import Rows, rows_in
from tercet.ray._schedule import Announce, run_shards
from tercet.ray._shard_pool import Placement, ShardPool

__all__ = ["init", "run"]


def run(
    plan: Plan,
    session: File,
    role: str,
    key: File,
    inputs: Mapping[str, Any] | None = None,
    *,
    shards: int,
    folder: File | None = None,
    parallel: int | None = None,
    cpus: float = 1,
    attempts: int = 3,
    listen: str = "",
    host: str | Callable[[str], str] | None = None,
    ports: Sequence[int] = (),
    dial_only: bool = False,
    allow_plain: bool = False,
    on_event: Callable[[int, str], None] = lambda shard, event: None,
) -> dict[str, Array]:
    """This role's outputs, as `Party.run` would give them for all rows at once.

    The first five arguments, `listen` and `allow_plain` are `Party`'s. All roles give the same
    `shards` and `attempts`. The rest are each role's own:

    folder: keeps finished shards. If every role has one, the same call resumes a stopped job.
    cpus: what Ray reserves for a shard. It computes with that many threads, rounded up.
    parallel: the most shards at a time. By default, as many as fit on the cluster's nodes.
    host: where other roles dial a shard, or a function from its node's IP address to that.
    ports: one for each shard that runs at a time. By default, any that is free.
    dial_only: this role's shards accept no connections.
    on_event: gets a shard's number, and "started", "done" or "failed".
    """
    arrays = to_arrays(inputs)
    if shards < 1 or attempts < 1 or cpus <= 0 or (parallel is not None and parallel < 1):
        raise RefusedError("shards, attempts, cpus and parallel must be above 0")
    own_rows = rows_in(plan, role, arrays)
    if not ray.is_initialized():
        init()
    capacity = parallel or capacity_for(cpus)
    terms = {"plan": plan.sha256, "shards": shards, "attempts": attempts}
    placement = Placement(cpus, host, list(ports), dial_only)

    with Party(session, role, key, listen=listen, allow_plain=allow_plain) as party:
        announce = party._announce
        count, capacity = _agree(announce, terms, own_rows, min(capacity, len(ports) or capacity))
        rows = Rows(plan, count, shards)
        text = Path(session).read_bytes()
        settings = tomllib.loads(text.decode("utf-8-sig")).get("settings")
        results = Results(
            None if folder is None else Path(folder), role, plan, rows, arrays, settings
        )
        results.keep_common(announce)
        waiting = sorted(set(range(rows.shards)) - set(results.finished()))
        with ShardPool(plan, text, role, rows, arrays, results, placement, allow_plain) as pool:
            run_shards(waiting, pool, announce, capacity, attempts, on_event)
    return rows.joined([results.outputs(shard) for shard in range(rows.shards)])


def _agree(
    announce: Announce, terms: dict[str, Any], rows: int | None, capacity: int
) -> tuple[int, int]:
    """The number of rows, and how many shards all roles can run at a time."""
    nodes = [hashlib.sha256(node["NodeID"].encode()).hexdigest()[:16] for node in ray.nodes()]
    heard = announce({**terms, "rows": rows, "capacity": capacity, "nodes": nodes})
    for subject in [*terms, "rows"]:
        stated = {name: x[subject] for name, x in heard.items() if x[subject] is not None}
        if len(set(stated.values())) != 1:
            raise RefusedError(f"the roles must agree on the {subject}, but they have {stated}")
    everyones = [node for x in heard.values() for node in x["nodes"]]
    if len(set(everyones)) != len(everyones):
        raise RefusedError(
            "two roles are on one Ray cluster, which could read both their shares; give each "
            "its own"
        )
    count: int = next(x["rows"] for x in heard.values() if x["rows"] is not None)
    return count, min(x["capacity"] for x in heard.values())
