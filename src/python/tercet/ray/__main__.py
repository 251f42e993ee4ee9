"""`python -m tercet.ray start ...` is Ray's own command, with its reports and probes turned off."""

import os
import sys
from pathlib import Path

from tercet.ray._cluster import quiet_environment

words = sys.argv[1:] + (["--include-dashboard=false"] if "--head" in sys.argv else [])
command = [sys.executable, "-m", "ray.scripts.scripts", *words]
environment = {**os.environ, **quiet_environment()}
if words[:1] == ["get-auth-token"]:  # a new token belongs where Ray's own commands look for it
    environment["HOME"] = str(Path.home())
os.execve(sys.executable, command, environment)
