"""`x.item()`, `float(x)` and `int(x)` open a secret tensor, but only where the user wrote them.

Libraries call them too, and Python calls the last two for any function that wants a number, as in
`torch.tensor([x[0]])` or `math.exp(x)`. Those calls go on to the device, which refuses them,
as it does `bool(x)` and `in`. Only `transformers` gets a stand-in for the value, in a few places.
"""

import dis
import functools
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import torch

from tercet._torch import huggingface
from tercet._torch.tensor_methods import on_secrets

_LIBRARIES = torch.__path__[0], Path(__file__).parents[1], sysconfig.get_path("stdlib")


@functools.cache
def _is_library(file: str) -> bool:
    path = Path(file)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_installed or any(map(path.is_relative_to, _LIBRARIES))


@functools.lru_cache(maxsize=1024)
def _called_name(code: CodeType, offset: int) -> str | None:
    """The global name that the instruction at `offset` calls, if it calls one."""
    earlier = [x for x in dis.get_instructions(code) if x.offset <= offset]
    if earlier[-1].opname not in ("PRECALL", "CALL"):
        return None
    # Python 3.11 may make the call from a PRECALL, before its CALL has taken the function.
    depth = -1 if earlier[-1].opname == "PRECALL" else 0
    for instruction in reversed(earlier):
        depth += dis.stack_effect(instruction.opcode, instruction.arg)
        if depth >= 0 and instruction.opname != "PUSH_NULL":
            is_global = instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            return instruction.argval if is_global else None
    return None


def _is_written(frame: FrameType, builtin: type | None) -> bool:
    if _is_library(frame.f_code.co_filename):
        return False
    return builtin is None or _called_name(frame.f_code, frame.f_lasti) == builtin.__name__


def install(get: Callable[[Any], Any], is_constant: Callable[[Any], bool]) -> None:
    def unopened(frame: FrameType, stock: Any, tensor: Any, *args: Any) -> Any:
        if huggingface.has_stand_in(frame) and not is_constant(tensor):
            return huggingface.stand_in(frame)
        with torch._C.DisableTorchFunctionSubclass():
            return stock(tensor, *args)

    def convert(builtin: type | None, stock: Any, tensor: Any) -> Any:
        if _is_written(sys._getframe(2), builtin) and tensor.numel() == 1:
            return stock(get(tensor))
        return unopened(sys._getframe(2), stock, tensor)

    for name in ("__bool__", "__contains__"):
        on_secrets(name, lambda *args: unopened(sys._getframe(2), *args))
    for name, builtin in (("item", None), ("__float__", float), ("__int__", int)):
        on_secrets(name, functools.partial(convert, builtin))
