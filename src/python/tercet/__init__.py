"""Computation on secret shares, for NumPy, PyTorch, Keras and ONNX.

PyTorch and TensorFlow are loaded only by the program that uses them. docs/python.md is the manual.
"""

from tercet import _core, federated, nn, paillier
from tercet import _numpy as _numpy  # fills the table of NumPy's functions
from tercet._array import SecretArray
from tercet._check import CheckReport, Fault, StepReading, check
from tercet._cluster import LocalCluster, Published
from tercet._errors import Error, PeerError, RangeError, RefusedError
from tercet._generation import Decoder, Generator
from tercet._model import Model
from tercet._party import Party
from tercet._plan import Input, Plan, PublicInput, plan
from tercet._progress import show_progress
from tercet._records import Answer, Dataset, PhaseCost, Port, Settings, Statistics
from tercet._session import Session
from tercet._values import from_torch, get, public, to_torch

__version__ = _core.version

__all__ = [
    "Answer",
    "CheckReport",
    "Dataset",
    "Decoder",
    "Error",
    "Fault",
    "Generator",
    "Input",
    "LocalCluster",
    "Model",
    "Party",
    "PeerError",
    "PhaseCost",
    "Plan",
    "Port",
    "PublicInput",
    "Published",
    "RangeError",
    "RefusedError",
    "SecretArray",
    "Session",
    "Settings",
    "Statistics",
    "StepReading",
    "check",
    "federated",
    "from_torch",
    "get",
    "nn",
    "paillier",
    "plan",
    "public",
    "show_progress",
    "to_torch",
]
