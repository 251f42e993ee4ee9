"""A bar for each long call."""

import sys
import threading
import time
from typing import Any

DELAY = 0.5  # seconds, so that quick calls show nothing

_is_wanted: bool | None = None


class _Call(threading.local):
    start: float | None = None
    bar: Any = None


_call = _Call()


def show_progress(wanted: bool | None = True) -> None:
    """Turns progress bars on or off. With None, the default, terminals and notebooks have them."""
    global _is_wanted
    _is_wanted = wanted


def _is_shown() -> bool:
    if _is_wanted is not None:
        return _is_wanted
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def show(done: float) -> None:
    """The engine calls this ten times a second, and with 1 when its call has ended."""
    if done >= 1:
        bar, _call.bar, _call.start = _call.bar, None, None
        if bar is not None:
            bar.close()
        return
    if _call.start is None:
        _call.start = time.monotonic()
    if _call.bar is None and time.monotonic() >= _call.start + DELAY and _is_shown():
        from tqdm.auto import tqdm

        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        _call.bar = tqdm(
            desc="tercet", total=1, initial=done, leave=False, bar_format=layout, miniters=0
        )
    if _call.bar is not None:
        _call.bar.update(done - _call.bar.n)
