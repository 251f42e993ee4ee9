"""One organisation of test_ray.py: it starts its own Ray cluster, and plays its role in each job.

A job is a line of JSON on standard input. Its events and its end are lines on standard output.
"""

import json
import os
import sys
import time

import numpy as np

import tercet
import tercet.ray

role = sys.argv[1]
tercet.ray.init(num_cpus=2, object_store_memory=200 << 20)


def say(*words):
    """In one write, since all roles and their Rays share the pipe."""
    os.write(1, f"\n@ {role} {' '.join(map(str, words))}\n".encode())


for line in sys.stdin:
    job = json.loads(line)
    stop_after = job.pop("stop_after", None)

    def on_event(shard, event, stop_after=stop_after):
        say(shard, event)
        if (shard, event) == (stop_after, "done") and role == "bob":
            raise KeyboardInterrupt

    inputs = {}
    if role != "provider":
        inputs = (
            {"x": np.load("x.npy")}
            if role == "bob"
            else tercet.Model.load("model.onnx").weights(role)
        )
    start = time.perf_counter()
    try:
        plan, folder = tercet.Plan.load("plan.json"), f"{role}.{job.pop('name')}"
        outputs = tercet.ray.run(
            plan,
            "session.toml",
            role,
            f"{role}.key",
            inputs,
            folder=folder,
            on_event=on_event,
            **job,
        )
        np.savez(f"{role}.npz", **outputs)
        say("ended", time.perf_counter() - start)
    except (Exception, KeyboardInterrupt) as error:
        say("ended", type(error).__name__, json.dumps(str(error)))
