"""Functions that are recorded once on placeholders, and then run on tensors of any kind."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
import torch.fx

from tercet._clear import is_secret_torch_tensor
from tercet._errors import RefusedError
from tercet.syft._hook import _location, _OnModules
from tercet.syft._workers import VirtualWorker

PlaceHolder = torch.fx.Proxy


class _State:
    def __init__(self, tensors: list[Any]) -> None:
        self._tensors = tensors

    def read(self) -> list[Any]:
        return self._tensors


class Plan(torch.nn.Module):
    """Subclass it and write `forward`, or use `func2plan`. Its tensors are sent and shared as a
    module's are."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name or type(self).__name__
        self._graph: Any = None
        self._worker: VirtualWorker | None = None

    @property
    def is_built(self) -> bool:
        return self._graph is not None

    @property
    def location(self) -> VirtualWorker | None:
        return self._worker

    @property
    def code(self) -> str:
        """The recorded steps, as Python."""
        self._require_built("has code")
        return str(self._graph.python_code("self").src.strip())

    def build(self, *args: Any) -> Self:
        """Runs `forward` once, with a placeholder for each of `args`. Their values are not read."""
        before, known = torch.get_rng_state(), set(vars(self))
        try:
            graph = torch.fx.Tracer().trace(self, (torch.fx.PH,) * len(args))
        except torch.fx.proxy.TraceError as error:
            raise RefusedError(
                "a plan cannot branch or loop on a placeholder; choose with torch.where"
            ) from error
        if not torch.equal(before, torch.get_rng_state()):
            raise RefusedError("a plan would repeat its random numbers; pass them as an argument")
        for name in set(vars(self)) - known:  # its constants, which go wherever it is sent
            self.register_buffer(name, self.__dict__.pop(name), persistent=False)
        self._graph = graph
        return self

    def __call__(self, *args: Any) -> Any:
        if not self.is_built or any(isinstance(x, PlaceHolder) for x in args):
            return self.forward(*args)
        for tensor in filter(torch.is_tensor, args) if self._worker is not None else ():
            if _location(tensor) != self._worker:
                raise RefusedError(f"the plan is at {self._worker}; `send` its arguments there")
        count = sum(node.op == "placeholder" for node in self._graph.nodes)
        if len(args) != count:
            raise TypeError(f"the plan was built for {count} argument(s), not {len(args)}")
        interpreter = torch.fx.Interpreter(self, graph=self._graph)
        interpreter.extra_traceback = False
        return interpreter.run(*args)

    def send(self, worker: VirtualWorker) -> Self:
        """A copy at the worker, which takes tensors that are there too."""
        self._require_built("can be sent")
        sent: Self = _OnModules.send(copy.deepcopy(self), worker)
        sent._worker = worker
        return sent

    def get(self) -> Self:
        """Brings it back from its worker, or opens its shared tensors."""
        if self._worker is None and not any(
            map(is_secret_torch_tensor, self.state_dict().values())
        ):
            raise RefusedError("get takes a plan that was sent or shared, and this one is here")
        self._worker = None
        opened: Self = _OnModules.get(self)
        return opened

    def _require_built(self, purpose: str) -> None:
        if not self.is_built:
            raise RefusedError(f"only a plan that is built {purpose}; call `build` with examples")


class FunctionPlan(Plan):
    def __init__(self, function: Callable[..., Any], state: Sequence[Any] | None) -> None:
        super().__init__(function.__name__)
        self.function, self._has_state = function, state is not None
        parameters = [torch.nn.Parameter(x.detach(), x.requires_grad) for x in state or ()]
        self.state = torch.nn.ParameterList(parameters)

    def forward(self, *args: Any) -> Any:
        if not self._has_state:
            return self.function(*args)
        return self.function(*args, _State(list(self.state)))

    def build(self, *args: Any) -> Self:
        inspect.signature(self.function).bind(*args, *[None] * self._has_state)
        return super().build(*args)


def func2plan(
    args_shape: Sequence[Sequence[int]] | None = None, state: Sequence[Any] | None = None
) -> Callable[[Callable[..., Any]], Plan]:
    """Makes a `Plan` of a function. With `args_shape` it is built at once, and serves any shapes.
    With `state`, the function's last argument has those tensors in its `read()`."""

    def decorate(function: Callable[..., Any]) -> Plan:
        plan = FunctionPlan(function, state)
        return plan if args_shape is None else plan.build(*args_shape)

    return decorate
