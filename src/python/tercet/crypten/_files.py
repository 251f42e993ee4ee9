"""Files that one party has, or that each has for itself."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

import torch

from tercet._errors import PeerError, RefusedError
from tercet.crypten._errors import Unsupported
from tercet.crypten._tensor import MPCTensor
from tercet.crypten._world import world
from tercet.crypten.common import serial


def _read(f: Any, load_closure: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A party's own file may hold a whole module, which PyTorch reads only if it is told to."""
    usual = {"weights_only": False} if load_closure is torch.load else {}
    return load_closure(f, **usual | options)


def load(f: Any, load_closure: Callable[..., Any] = torch.load, **options: Any) -> Any:
    """Each party reads its own file, and nothing is encrypted."""
    if "src" in options:
        raise Unsupported("load takes no src; use load_from_party")
    return _read(f, load_closure, options)


def save(obj: Any, f: Any, save_closure: Callable[..., Any] = torch.save, **options: Any) -> None:
    """Each party writes its own file. When this returns, all have."""
    for rank in range(world().size):  # in turn, since they may share a disk
        save_from_party(obj, f, rank, save_closure, **options)


def save_from_party(
    obj: Any, f: Any, src: int = 0, save_closure: Callable[..., Any] = torch.save, **options: Any
) -> None:
    if isinstance(obj, MPCTensor) or getattr(obj, "encrypted", False):
        raise Unsupported(
            "what is encrypted cannot be saved; open it with get_plain_text or decrypt, or have "
            "workers keep it with tercet.Session.save"
        )
    if world().acts_for(src):
        save_closure(obj, f, **options)
    world().gather(None)


def load_from_party(
    f: Any = None,
    preloaded: Any = None,
    encrypted: bool = False,
    model_class: type | None = None,
    src: int = 0,
    load_closure: Callable[..., Any] = torch.load,
    **options: Any,
) -> Any:
    """Only `src` reads the file. A tensor comes back encrypted. Of a module the other parties get
    the structure, with NaN in its tensors until `encrypt(src=src)` shares the real ones."""
    if encrypted:
        raise Unsupported("shares are not loaded from files; use tercet.Session.load on workers")
    if model_class is not None:
        serial.register_safe_class(model_class)
    loaded, structure = preloaded, ""
    if world().acts_for(src):
        if (f is None) == (preloaded is None):
            raise RefusedError("load_from_party takes either a file or `preloaded`")
        loaded = _read(f, load_closure, options) if preloaded is None else preloaded
        if not isinstance(loaded, torch.Tensor | torch.nn.Module):
            raise TypeError(f"load_from_party takes a tensor or a module, not {type(loaded)}")
        if isinstance(loaded, torch.nn.Module):
            own = serial.structure_of(loaded) if world().is_joint else b"local"
            structure = base64.b64encode(own).decode()
    structure = world().broadcast(structure, src)
    if not structure:
        return MPCTensor(loaded, src=src)
    if not world().acts_for(src):
        loaded = serial.module_from(base64.b64decode(structure))
    if not isinstance(loaded, torch.nn.Module):
        raise PeerError(f"rank {src} has sent something other than a module")
    loaded.src = src
    return loaded
