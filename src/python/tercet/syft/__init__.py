"""PySyft 0.2's tensors and virtual workers: `import tercet.syft as sy`.

As there, all workers live in this process, which sees everything. docs/migrating.md lists what
differs, and how to move on to real workers.
"""

from typing import NoReturn

from tercet.syft._fixed import FixedPrecisionTensor
from tercet.syft._hook import AutogradTensor, TorchHook
from tercet.syft._workers import VirtualWorker

__all__ = ["AutogradTensor", "FixedPrecisionTensor", "TorchHook", "VirtualWorker"]


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"tercet.syft has no {name}; docs/migrating.md says what takes its place")
