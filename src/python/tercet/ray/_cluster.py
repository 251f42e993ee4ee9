"""Ray, without what it does by default: report its use, and ask a cloud's metadata service."""

import os
import site
from typing import Any

from tercet._command import cache_folder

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
    return {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # or `ray start` reports that they are off
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
    }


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
