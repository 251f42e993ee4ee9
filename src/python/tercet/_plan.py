from __future__ import annotations

import inspect
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tercet import _core, _display
from tercet._array import SecretArray, operands
from tercet._clear import Array, File, to_names, to_texts
from tercet._command import run_command
from tercet._costs import CostReport
from tercet._errors import RefusedError
from tercet._records import Port, Settings
from tercet._values import as_operand

# Of the function that `plan` is recording.
current_builder: ContextVar[_core.PlanBuilder | None] = ContextVar("builder", default=None)
_declared: ContextVar[dict[str, _core.Tensor]] = ContextVar("declared")


def declared_inputs(inner: _core.Plan) -> list[_core.Tensor]:
    """The inputs of a query on published tables, as those of the plan that is being recorded."""
    builder = current_builder.get()
    if builder is None:
        raise RefusedError(
            "published tables become arrays only in a function that tercet.plan decorates, so that "
            "their owners can approve it"
        )
    known = _declared.get()
    for port in inner.inputs():
        if "/table " in port.name:
            raise RefusedError("such a plan takes only published tables, and no shared one")
        if port.name not in known:
            known[port.name] = builder.input(port.name, port.dtype, port.dims, port.owner)
    return [known[port.name] for port in inner.inputs()]


@dataclass(frozen=True)
class Input:
    """A secret that `owner` brings to a plan.

    A size of None is the batch, and a text such as "length" names another size that stays open.
    """

    shape: Sequence[int | str | None]
    owner: str
    dtype: Any = "float32"
    name: str | None = None
    """By default that of the function's parameter."""


@dataclass(frozen=True)
class PublicInput:
    """A value that every role is given for each run of a plan, such as a threshold or a rate."""

    shape: Sequence[int | str | None] = ()
    dtype: Any = "float64"
    name: str | None = None


class Plan:
    """A public description of a computation, with its owners and recipients. It holds no secret."""

    __module__ = "tercet"

    def __init__(self, core: _core.Plan) -> None:
        self._core = core

    @classmethod
    def load(cls, path: File) -> Plan:
        return cls(_core.Plan.load(path))

    @classmethod
    def from_json(cls, text: str) -> Plan:
        return cls(_core.Plan.from_json(text))

    def save(self, path: File) -> None:
        self._core.save(path)

    def to_json(self) -> str:
        return self._core.to_json()

    @property
    def sha256(self) -> str:
        """What roles compare, and what owners approve."""
        return self._core.sha256()

    @property
    def inputs(self) -> list[Port]:
        return [Port._of(port, *filter(None, [port.owner])) for port in self._core.inputs()]

    @property
    def outputs(self) -> list[Port]:
        return [Port._of(port, *port.recipients) for port in self._core.outputs()]

    def with_sizes(self, **sizes: int) -> Plan:
        """The same plan with numbers for some of its open sizes."""
        return Plan(self._core.with_sizes(sizes))

    def __call__(self, *args: Any, **named: Any) -> Any:
        """Records it on secrets. It gives its one output, or else a dictionary of them."""
        if self._noted("encoding of input "):
            raise RefusedError(
                "the plan encodes its inputs before they are shared; `run` it instead"
            )
        return call(self._core.apply, self.inputs, self.outputs, args, named, operands)

    def cost(
        self,
        protocol: str | None = None,
        batch: int | None = None,
        link: str = "lan",
        **settings: Any,
    ) -> CostReport:
        """By protocol, what a run will cost: "rounds", "bytes" and the rest that docs/measuring.md
        lists for `tercet cost`. It needs no data. `settings` are those of `Settings`."""
        options = [f"--link={link}", *Settings(**settings)._options()]
        options += [f"--protocol={protocol}"] if protocol else []
        options += [] if batch is None else [f"--batch={batch}"]
        with tempfile.TemporaryDirectory() as folder:
            plan, costs = Path(folder, "plan.json"), Path(folder, "costs.json")
            self.save(plan)
            run_command("cost", plan, "--totals", "--json", costs, *options)
            return CostReport(json.loads(costs.read_text())["protocols"])

    def _noted(self, prefix: str) -> list[str]:
        return [key.removeprefix(prefix) for key in self._core.notes() if key.startswith(prefix)]

    def _decoded(self, outputs: dict[str, Array]) -> dict[str, Array]:
        texts = self._noted("encoding of output ")
        return {name: to_texts(x) if name in texts else x for name, x in outputs.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(x.name for x in ports) for ports in (self.inputs, self.outputs)
        )
        return f"<Plan ({inputs}) -> ({outputs})>"

    def _repr_html_(self) -> str:
        ports = [
            (kind, port.name, port.dtype, port.shape, ", ".join(port.roles) or "public")
            for kind, group in (("Input", self.inputs), ("Output", self.outputs))
            for port in group
        ]
        header = "", "Name", "Type", "Shape", "Owner or recipients"
        counts = Counter(step["op"] for step in json.loads(self.to_json())["instructions"])
        return _display.table(f"Plan {self.sha256}", header, ports) + _display.table(
            "Its steps", ["Operation", "Count"], counts.most_common()
        )


def in_order(names: list[str], args: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """The argument for each of `names`."""
    if len(args) > len(names) or set(named) != set(names[len(args) :]):
        raise TypeError(f"it takes {', '.join(names)}, each once, in that order or by name")
    return [*args, *(named[name] for name in names[len(args) :])]


def call(
    record: Callable[[list[_core.Tensor]], list[_core.Tensor]],
    inputs: list[Port],
    outputs: list[Port],
    args: Sequence[Any],
    named: Mapping[str, Any],
    place: Callable[..., list[SecretArray]],
) -> Any:
    """Calls a plan or a model as a function. `place` makes secrets of the arguments."""
    arrays = place(*map(as_operand, in_order([port.name for port in inputs], args, named)))
    results = [SecretArray(tensor) for tensor in record([x._tensor for x in arrays])]
    by_name = {port.name: result for port, result in zip(outputs, results, strict=True)}
    return results[0] if len(results) == 1 else by_name


def plan(
    *inputs: Input | PublicInput, recipients: str | Sequence[str]
) -> Callable[[Callable[..., Any]], Plan]:
    """Makes a `Plan` of a function on secret arrays, which it calls once.

    There is an `Input` for each parameter. The function returns a dictionary of outputs, or one
    that then has the function's name. An output with an input's name is that input's next value,
    and goes to its owner. The others go to `recipients`.
    """

    def record(function: Callable[..., Any]) -> Plan:
        parameters = inspect.signature(function).bind(*inputs).arguments
        names = [
            name for name, given in parameters.items() if isinstance(given, Input | PublicInput)
        ]
        names += [f"input{i}" for i in range(len(names), len(inputs))]  # those that *args takes
        builder, owners, arrays = _core.PlanBuilder(), {}, []
        for name, given in zip(names, inputs, strict=True):
            sizes = ["batch" if size is None else size for size in given.shape]
            dims = [_core.Batch(size) if isinstance(size, str) else size for size in sizes]
            name, dtype = given.name or name, np.dtype(given.dtype).name
            if isinstance(given, PublicInput):
                arrays.append(SecretArray(builder.public_input(name, dtype, dims)))
                continue
            arrays.append(SecretArray(builder.input(name, dtype, dims, given.owner)))
            owners[name] = [given.owner]
        token, declared = current_builder.set(builder), _declared.set({})
        try:
            results = function(*arrays)
        finally:
            current_builder.reset(token)
            _declared.reset(declared)
        if not isinstance(results, Mapping):
            results = {function.__name__: results}
        for name, result in results.items():
            result = as_operand(result)
            if not isinstance(result, SecretArray):
                raise RefusedError(
                    f"the output {name} is a {type(result).__name__}; return a secret array, or a "
                    "dictionary of them"
                )
            builder.output(name, result._tensor, owners.get(name) or to_names(recipients))
        return Plan(builder.build())

    return record
