"""Functions of neural networks that NumPy lacks, on secret arrays.

Beside those below, it has each of the engine's element-wise functions, such as `relu(x)` and
`sigmoid(x)`. docs/reference/operators.md gives the domain, error and cost of each.
"""

import functools
from collections.abc import Callable

from tercet import _core
from tercet._array import SecretArray, apply
from tercet._dispatch import is_ufunc_name
from tercet._numpy.masks import ENDLESS, for_softmax


def softmax(x: SecretArray, axis: int = -1) -> SecretArray:
    """`x` may hold an attention mask, however vast. docs/python.md lists the spellings."""
    return apply(_core.softmax, for_softmax(x, axis), axis)


def log_softmax(x: SecretArray, axis: int = -1) -> SecretArray:
    """A place that is masked by -inf, or by the lowest float, gives -2^24 or less."""
    return apply(_core.log_softmax, for_softmax(x, axis, ENDLESS), axis)


def one_hot(labels: SecretArray, classes: int) -> SecretArray:
    """Booleans along a new last axis. Each label must be from 0 to `classes` - 1."""
    return apply(_core.one_hot, labels, classes)


_ELEMENTWISE = _core.elementwise_names()
__all__ = ["log_softmax", "one_hot", "softmax"]
__all__ += [name for name in _ELEMENTWISE if not is_ufunc_name(name)]


@functools.cache
def __getattr__(name: str) -> Callable[..., SecretArray]:
    if name not in _ELEMENTWISE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def function(x: SecretArray, *others: SecretArray) -> SecretArray:
        return apply(getattr(_core, name), x, *others)

    function.__name__ = function.__qualname__ = name
    return function


def __dir__() -> list[str]:
    return __all__
