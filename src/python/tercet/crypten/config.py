"""CrypTen's `cfg`. A setting that Tercet cannot honour is refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tercet.crypten._errors import Unsupported

USUAL_BITS = 16

settings: dict[str, Any] = {
    "communicator.verbose": False,
    "encoder.precision_bits": USUAL_BITS,
    "mpc.active_security": False,
    "mpc.protocol": "beaver",
    "mpc.provider": "TTP",
}
_MENDS = {
    "functions": "Tercet's functions have no methods or iteration counts, so delete this setting",
    "debug": "use tercet.check to compare a computation with floating point",
    "encoder": f"the precision is at least {USUAL_BITS} bits; use `floor` to round more coarsely",
    "mpc": 'the provider is always a role of its own ("TTP"), and the protocol is "beaver" unless '
    "`active_security` is set or a session file names another",
}


def _refuse(key: str) -> Unsupported:
    mend = _MENDS.get(key.partition(".")[0], f"the settings are {', '.join(settings)}")
    return Unsupported(f"cfg.{key} cannot be honoured; {mend}")


def require_precision(bits: Any) -> None:
    if not isinstance(bits, int) or bits < USUAL_BITS:
        raise _refuse("encoder.precision_bits")


def _set(key: str, value: Any) -> None:
    if key == "encoder.precision_bits":
        require_precision(value)
    elif key not in settings or (isinstance(settings[key], str) and value != settings[key]):
        raise _refuse(key)
    settings[key] = value


class _Group:
    def __init__(self, name: str) -> None:
        vars(self)["_prefix"] = name + "."

    def __getattr__(self, name: str) -> Any:
        if (key := vars(self).get("_prefix", "") + name) not in settings:
            raise _refuse(key)
        return settings[key]

    def __setattr__(self, name: str, value: Any) -> None:
        _set(self._prefix + name, value)


class _Config:
    __slots__ = ()
    communicator, debug, encoder = map(_Group, ["communicator", "debug", "encoder"])
    functions, mpc, nn = map(_Group, ["functions", "mpc", "nn"])

    def __reduce__(self) -> str:
        return "cfg"

    @contextmanager
    def temp_override(self, changes: Mapping[str, Any]) -> Iterator[None]:
        before = dict(settings)
        try:
            for key, value in changes.items():
                _set(key, value)
            yield
        finally:
            settings.update(before)


cfg = _Config()
