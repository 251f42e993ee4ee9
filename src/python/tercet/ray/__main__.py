"""`python -m tercet.ray start ...` is Ray's own command, with its reports and probes turned off."""

import os
import sys

from tercet.ray._cluster import quiet_environment

words = sys.argv[1:] + (["--include-dashboard=false"] if "--head" in sys.argv else [])
command = [sys.executable, "-m", "ray.scripts.scripts", *words]
os.execve(sys.executable, command, {**os.environ, **quiet_environment()})
