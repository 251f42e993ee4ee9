"""Three workers on loopback, set up and run as their operators would."""

import json
import signal
import urllib.error
import urllib.request

from command_support import Deployment, free_addresses, wait_until

from tercet import Session

AGES = """
[[data]]
name = "ages"
file = "ages.csv"
tags = ["census"]
description = "Ages in years"
committees = ["main"]
"""


class Workers:
    """Files for three workers, who know the clients owner and clinic. alice publishes `ages`."""

    def __init__(self, shell, *options, **roles):
        self.shell = shell
        self.deployment = Deployment(shell, *options, **roles)
        self.keys = dict(self.deployment.keys)
        clients = self.new_client("owner") + self.new_client("clinic")
        for role in self.deployment.roles:
            committee = '[[committee]]\nname = "main"\nsession = "session.toml"\n'
            text = f'version = 1\nkey = "{role}.key"\n{committee}{clients}'
            (shell / f"{role}.toml").write_text(text + (AGES if role == "alice" else ""))
        (shell / "ages.csv").write_text("age\n31\n47\n59\n")
        self.processes = {}

    def new_client(self, name):
        """Makes its key, and gives its section."""
        self.keys[name] = self.shell.succeed("keygen", f"{name}.key").split()[-1]
        return f'[[client]]\nname = "{name}"\nkey = "{self.keys[name]}"\n'

    def start(self, *roles, prefix=()):
        for role in roles or self.deployment.roles:
            self.processes[role] = self.shell.start("worker", f"{role}.toml", prefix=prefix)
            self.processes[role].wait_for("listens on")

    def stop(self, *roles):
        for role in roles or self.deployment.roles:
            self.processes[role].popen.kill()
            self.processes.pop(role).wait()

    def restart(self, *roles):
        self.stop(*roles)
        self.start(*roles)

    def reload(self, *roles):
        """Gives what the last one logged."""
        for role in roles or self.deployment.roles:
            process = self.processes[role]
            start = len(process.text)
            process.popen.send_signal(signal.SIGHUP)
            wait_until(lambda: "reloaded" in process.text[start:])  # noqa: B023
        return process.text[start:]

    def add(self, text, *roles):
        for role in roles or self.deployment.roles:
            with (self.shell / f"{role}.toml").open("a") as file:
                file.write(text)

    def edit(self, file, old, new):
        text = (self.shell / file).read_text()
        assert old in text
        (self.shell / file).write_text(text.replace(old, new))

    def connect(self, client):
        return Session.connect(self.shell / "session.toml", self.shell / f"{client}.key")

    def approve(self, proposal, runs, *roles):
        self.add(f'[[approval]]\nplan = "{proposal.sha256}"\nruns = {runs}\n', *roles or ["alice"])

    def watch(self, role):
        """Turns its metrics on, and gives a function from a path to the status and the text."""
        taken = self.deployment.addresses.values()
        address = next(x for x in free_addresses(len(taken) + 1) if x not in taken)
        self.edit(f"{role}.toml", "version = 1\n", f'version = 1\nmetrics = "{address}"\n')
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def get(path):
            try:
                response = opener.open(f"http://{address}{path}", timeout=60)
            except urllib.error.HTTPError as error:
                response = error
            with response:
                return response.status, response.read().decode()

        return get

    def releases(self, role):
        path = self.shell / f"{role}.store/releases.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def share_files(self):
        stores = self.shell.folder.glob("*.store/*")
        return [path for path in stores if path.name not in ("runs", "releases.jsonl")]
