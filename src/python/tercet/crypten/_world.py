"""The parties that run this program, and the session that they share."""

from __future__ import annotations

import atexit
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from tercet._errors import PeerError, RefusedError
from tercet._session import Session
from tercet._torch import device
from tercet.crypten.config import settings

_TYPES = {str(x): x for x in vars(torch).values() if isinstance(x, torch.dtype)}


def protocol() -> str:
    return "spdz2k" if settings["mpc.active_security"] else "beaver"


class World:
    """Without a `role`, this process is the only party, and all holders are its threads."""

    def __init__(self, session: Session, role: str | None = None) -> None:
        self.session, self.is_joint = session, role is not None
        self.rank = 0 if role is None else session.holders.index(role)
        self.size = len(session.holders) if self.is_joint else 1
        self.name = ""
        self.counted_from = session.statistics()
        seed = sum(self.gather(secrets.randbits(56)))
        self._common_state = torch.Generator().manual_seed(seed).get_state()

    def holder(self, rank: Any, what: str) -> str:
        holders = self.session.holders
        if not isinstance(rank, int) or not 0 <= rank < len(holders):
            raise RefusedError(f"{what} must be a rank from 0 to {len(holders) - 1}, not {rank!r}")
        return holders[rank]

    def acts_for(self, rank: int, what: str = "src") -> bool:
        self.holder(rank, what)
        return rank == self.rank or not self.is_joint

    def gather(self, message: Any) -> list[Any]:
        """Each party's `message`, which all of them see."""
        if not self.is_joint:
            return [message]
        return [json.loads(text) for text in self.session._core.announce(json.dumps(message))]

    def broadcast(self, message: Any, src: int) -> Any:
        return self.gather(message if self.acts_for(src) else None)[src if self.is_joint else 0]

    def require_settings(self, bits: int | None = None) -> None:
        bits = bits or settings["encoder.precision_bits"]
        self.session._core.ask_for_precision(bits)
        now = self.session.settings
        if (now.frac_bits or 0) < bits:
            raise RefusedError(
                f"{bits} fractional bits were asked for, and the session has {now.frac_bits}; set "
                "cfg.encoder.precision_bits before the parties start, or the session's frac_bits"
            )
        if settings["mpc.active_security"] and now.protocol != protocol():
            raise RefusedError(
                "active security needs the protocol spdz2k; set cfg.mpc.active_security before "
                "crypten.init(), or choose that protocol in the session file"
            )

    def share(self, tensor: Any, src: int) -> Any:
        """Reads `tensor` only at `src`, which tells the others its shape and type."""
        self.require_settings()
        is_own = self.acts_for(src)
        told = self.broadcast([list(tensor.shape), str(tensor.dtype)] if is_own else None, src)
        if not is_own:
            try:
                tensor = torch.zeros(told[0], dtype=_TYPES[told[1]])
            except (TypeError, LookupError, RuntimeError) as error:
                raise PeerError(f"rank {src} has not named a shape and a type") from error
        return self.session.share(tensor.detach(), self.holder(src, "src"))

    def reveal(self, tensor: Any, dst: int | None) -> Any:
        if dst is None or (self.acts_for(dst, "dst") and not self.is_joint):
            return device.get(tensor)
        handle = device.unwrap(tensor)._tensor
        values = self.session._core.reveal_to(handle, self.holder(dst, "dst"))
        return None if values is None else torch.from_numpy(values)

    @contextmanager
    def common_randomness(self) -> Iterator[None]:
        """Has PyTorch draw the same numbers at all parties, as dropout's public masks need."""
        if not self.is_joint:
            yield
            return
        own = torch.get_rng_state()
        torch.set_rng_state(self._common_state)
        try:
            yield
        finally:
            self._common_state = torch.get_rng_state()
            torch.set_rng_state(own)


_worlds: list[World] = []


def is_initialized() -> bool:
    return bool(_worlds)


def world() -> World:
    if not _worlds:
        raise RefusedError("call crypten.init() first")
    return _worlds[0]


def start() -> None:
    """At a provider it ends the program, once the holders have finished theirs."""
    if _worlds:
        return
    file, role = os.environ.get("TERCET_SESSION"), os.environ.get("TERCET_ROLE")
    if bool(file) != bool(role):
        raise RefusedError("set both TERCET_SESSION and TERCET_ROLE, or neither")
    if not file or not role:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise RefusedError(
                "WORLD_SIZE is set, but parties find each other through a session file; make one "
                "with `tercet init`, and set TERCET_SESSION and TERCET_ROLE"
            )
        _worlds.append(World(Session.local(protocol())))
        return
    key, listen = os.environ.get("TERCET_KEY", f"{role}.key"), os.environ.get("TERCET_LISTEN", "")
    session = Session.join(file, role, key, listen=listen)
    if session is None:
        raise SystemExit(0)
    _worlds.append(World(session, role))


@atexit.register
def stop() -> None:
    if _worlds:
        _worlds.pop().session.close()
