"""Functions of neural networks that NumPy lacks, on secret arrays.

docs/numerics.md gives the domain, error and cost of each.
"""

from tercet import _core
from tercet._array import SecretArray, apply

__all__ = [
    "erf",
    "gelu",
    "log_softmax",
    "one_hot",
    "relu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
]


def relu(x: SecretArray) -> SecretArray:
    return apply(_core.relu, x)


def sigmoid(x: SecretArray) -> SecretArray:
    return apply(_core.sigmoid, x)


def gelu(x: SecretArray) -> SecretArray:
    return apply(_core.gelu, x)


def silu(x: SecretArray) -> SecretArray:
    return apply(_core.silu, x)


def softplus(x: SecretArray) -> SecretArray:
    return apply(_core.softplus, x)


def erf(x: SecretArray) -> SecretArray:
    return apply(_core.erf, x)


def softmax(x: SecretArray, axis: int = -1) -> SecretArray:
    return apply(_core.softmax, x, axis)


def log_softmax(x: SecretArray, axis: int = -1) -> SecretArray:
    return apply(_core.log_softmax, x, axis)


def one_hot(labels: SecretArray, classes: int) -> SecretArray:
    """Booleans along a new last axis. Each label must be from 0 to `classes` - 1."""
    return apply(_core.one_hot, labels, classes)
