"""PySyft 0.2's tensors, strings, plans and virtual workers: `import tercet.syft as sy`.

As there, all virtual workers live in this process, which sees everything. docs/migrating.md lists
what differs, and how to move on to real workers.
"""

from typing import NoReturn

from tercet.syft._bridge import load, run_multiworkers
from tercet.syft._fixed import FixedPrecisionTensor
from tercet.syft._hook import AutogradTensor, TorchHook
from tercet.syft._plans import PlaceHolder, Plan, func2plan
from tercet.syft._strings import ConnectedWorker, String, StringPointer
from tercet.syft._workers import VirtualWorker

__all__ = [
    "AutogradTensor",
    "ConnectedWorker",
    "FixedPrecisionTensor",
    "PlaceHolder",
    "Plan",
    "String",
    "StringPointer",
    "TorchHook",
    "VirtualWorker",
    "func2plan",
    "load",
    "run_multiworkers",
]

_MENDS = {
    "WebsocketClientWorker": "use sy.ConnectedWorker with tercet.Session.connect",
    "WebsocketServerWorker": "run `tercet worker`",
    "FederatedDataLoader": "use tercet.federated",
    "FederatedDataset": "use tercet.federated",
    "Protocol": "use tercet.plan and tercet.Party",
}


def __getattr__(name: str) -> NoReturn:
    mend = _MENDS.get(name, "docs/migrating.md says what takes its place")
    raise AttributeError(f"tercet.syft has no {name}; {mend}")
