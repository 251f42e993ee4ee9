"""Computation on secret shares, for NumPy, pandas, PyTorch, Keras and ONNX.

Each framework is loaded only by the program that uses it. docs/python.md is the manual.
"""

from tercet import _core, federated, nn, paillier, regression
from tercet import _numpy as _numpy  # fills the table of NumPy's functions
from tercet._array import SecretArray
from tercet._check import CheckReport, Fault, StepReading, check
from tercet._cluster import LocalCluster, Published
from tercet._costs import CostReport
from tercet._errors import CheatingError, Error, PeerError, RangeError, RefusedError
from tercet._generation import Decoder, Generator
from tercet._model import Model
from tercet._party import Party
from tercet._plan import Input, Plan, PublicInput, plan
from tercet._progress import show_progress
from tercet._records import Answer, Dataset, PhaseCost, Port, Settings, Statistics
from tercet._session import Session
from tercet._tables.series import Series, cut
from tercet._tables.sources import PublishedTable
from tercet._tables.table import Table, concat
from tercet._values import from_torch, get, public, to_torch

__version__ = _core.version

__all__ = [
    "Answer",
    "CheatingError",
    "CheckReport",
    "CostReport",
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
    "PublishedTable",
    "RangeError",
    "RefusedError",
    "SecretArray",
    "Series",
    "Session",
    "Settings",
    "Statistics",
    "StepReading",
    "Table",
    "check",
    "concat",
    "cut",
    "federated",
    "from_torch",
    "get",
    "nn",
    "paillier",
    "plan",
    "public",
    "regression",
    "show_progress",
    "to_torch",
]
