"""Ray, without what it does by default: report its use, and ask a cloud's metadata service."""

import os
import site
from pathlib import Path
from typing import Any

from tercet._command import cache_folder
from tercet._errors import RefusedError

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

try:
    import ray as ray
except ModuleNotFoundError as error:
    raise ImportError("tercet.ray needs Ray; run `pip install 'tercet[ray]'`") from error


def quiet_environment() -> dict[str, str]:
    # With reports off, a head node still probes for a cloud, unless its home describes the cluster.
    home = cache_folder() / "ray-home"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # or `ray start` reports that they are off
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    # Ray would look for the user's token in the new home. RAY_AUTH_TOKEN still comes first.
    token = Path.home() / ".ray" / "auth_token"
    if token.exists() and not os.environ.get("RAY_AUTH_TOKEN_PATH"):
        environment["RAY_AUTH_TOKEN_PATH"] = str(token)
    return environment


def capacity_for(cpus: float) -> int:
    """How many shards can run at a time. Each must fit on one node."""
    sizes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    if 0 < (largest := max(sizes, default=0)) < cpus:
        raise RefusedError(
            f"a shard of {cpus:g} CPUs fits no node of this cluster, whose largest has "
            f"{largest:g}; lower `cpus`, or give `parallel` if larger nodes start on demand"
        )
    return max(sum(int(round(size / cpus, 6)) for size in sizes), 1)


def init(address: str = "local", **options: Any) -> None:
    """`ray.init` with those turned off. By default it starts a cluster of this machine alone."""
    quiet = quiet_environment()
    before = {name: os.environ.get(name) for name in quiet}
    os.environ.update(quiet)
    try:
        ray.init(address, **{"include_dashboard": False, **options})
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
