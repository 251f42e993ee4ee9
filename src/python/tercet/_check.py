"""Runs a computation on a sample in the clear, in fixed point beside floating point."""

from __future__ import annotations

import inspect
import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from tercet._clear import Array, to_numpy
from tercet._command import run_command
from tercet._errors import RangeError
from tercet._model import Model
from tercet._plan import Input, Plan, in_order, plan
from tercet._records import Settings

_OWNER = "alice"


@dataclass(frozen=True)
class StepReading:
    """An input, or an operation that computes. A figure that it does not have is None."""

    name: str
    """Of the input or output that it is, or else "step 3"."""
    type: str
    """The operator, or "input"."""
    lowest: float | None
    highest: float | None
    limit_bits: int | None
    headroom_bits: float | None
    error: float | None
    relative_error: float | None
    drifts: bool
    near_ties: int
    rounded_to_zero: int


@dataclass(frozen=True)
class Fault:
    """Why the settings will not do."""

    kind: str
    """Such as "overflow" or "drift"."""
    step: str
    message: str


@dataclass(frozen=True, repr=False)
class CheckReport:
    """What `check` found. It prints as a table with advice. docs/checking.md explains both."""

    will_do: bool
    steps: list[StepReading]
    fault: Fault | None
    suggestion: dict[str, Any] | None
    """The `protocol`, `range`, `ring_bits` and `frac_bits` with which the sample passes instead."""
    text: str

    def __repr__(self) -> str:
        return self.text


def check(
    computation: Plan | Model | Callable[..., Any],
    *samples: Any,
    tolerance: float = 0.003,
    **settings: Any,
) -> CheckReport:
    """Finds each step's range and error on sample data, and settings that would do.

    `computation` is a plan, a model that has not been shared, or a function that `plan` could
    record. `samples` are clear arrays for its inputs in their order, or one dictionary of them.
    `settings` are those of `Settings`. The samples lie briefly in a private temporary folder.
    """
    named = samples[0] if len(samples) == 1 and isinstance(samples[0], Mapping) else {}
    recorded, inputs = _recorded(computation, () if named else samples, named)
    chosen = Settings(**settings)
    options = [f"--protocol={chosen.protocol}", f"--tolerance={tolerance}", *chosen._options()]
    with tempfile.TemporaryDirectory() as folder:
        path, findings = Path(folder, "plan.json"), Path(folder, "findings.json")
        recorded.save(path)
        for number, (name, values) in enumerate(inputs.items()):
            np.save(file := Path(folder, f"{number}.npy"), values)
            options.append(f"--input={name}={file}")
        text = run_command("check", path, "--json", findings, *options, tolerates=RangeError)
        return _report(json.loads(findings.read_text()), text)


def _recorded(
    computation: Any, samples: tuple[Any, ...], named: Mapping[str, Any]
) -> tuple[Plan, dict[str, Array]]:
    """As a plan, with a value for each of its inputs."""
    if isinstance(computation, Plan | Model):
        names = [port.name for port in computation.inputs]
        given = dict(zip(names, in_order(names, samples, named), strict=True))
    else:
        given, signature = {}, inspect.signature(computation)
        for name, value in signature.bind(*samples, **named).arguments.items():
            is_rest = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            given |= {f"{name}{i}": x for i, x in enumerate(value)} if is_rest else {name: value}
    arrays = {name: to_numpy(value) for name, value in given.items()}
    if isinstance(computation, Plan):
        return computation, arrays

    types = {name: array.dtype for name, array in arrays.items()}
    function, weights = computation, {}
    if isinstance(computation, Model):
        types = {port.name: port.dtype for port in computation.inputs}
        function, weights = lambda *x: computation.declare(_OWNER)(*x), computation.weights(_OWNER)

    def outputs(*secrets: Any) -> Mapping[str, Any]:
        by_name = dict(zip(arrays, secrets, strict=True))
        results = function(**by_name) if named and function is computation else function(*secrets)
        if isinstance(results, list | tuple):
            return {f"result {i}": result for i, result in enumerate(results)}
        return results if isinstance(results, Mapping) else {"result": results}

    declared = [Input(array.shape, _OWNER, types[name], name) for name, array in arrays.items()]
    return plan(*declared, recipients=_OWNER)(outputs), arrays | weights


def _report(findings: dict[str, Any], text: str) -> CheckReport:
    fault, advised = findings["fault"] or findings["guard_objection"], findings["suggestion"]
    names = [field.name for field in fields(StepReading)]
    return CheckReport(
        findings["will_do"],
        [StepReading(*(layer[name] for name in names)) for layer in findings["layers"]],
        fault and Fault(fault["kind"], fault["layer"], fault["message"]),
        advised
        and {name: advised[name] for name in ("protocol", "range", "ring_bits", "frac_bits")},
        text.rstrip(),
    )
