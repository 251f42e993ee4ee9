from collections.abc import Callable, Mapping
from typing import NoReturn


class Unsupported(NotImplementedError, AttributeError):
    """A part of CrypTen that this layer lacks. The message names the call to use."""


def lacking(owner: str, mends: Mapping[str, str], usual: str) -> Callable[[str], NoReturn]:
    """A `__getattr__`. The keys of `mends` are names, with spaces between them."""
    by_name = {name: mend for names, mend in mends.items() for name in names.split()}

    def look_up(name: str) -> NoReturn:
        raise Unsupported(f"{owner} has no {name}; {by_name.get(name, usual)}")

    return look_up
