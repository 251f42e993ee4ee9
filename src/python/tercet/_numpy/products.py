"""Products that sum. Each is one matrix product, and so rounds once."""

import math
from collections import Counter
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import SecretArray, apply, is_number, operands, with_own_type
from tercet._dispatch import implements
from tercet._numpy.arguments import axes_of
from tercet._numpy.choices import common_type


@implements(np.matmul)
def matmul(x: Any, y: Any, /) -> Any:
    x, y = operands(x, y)
    dtype = common_type(x, y)
    numbers = np.int64 if dtype.kind == "b" else dtype
    return apply(_core.matmul, x.astype(numbers), y.astype(numbers)).astype(dtype)


def _contract(x: Any, y: Any, both: int, summed: int) -> Any:
    """Of [both..., own..., summed...] and [both..., summed..., own...]."""
    if x.shape[x.ndim - summed :] != y.shape[both : both + summed]:
        raise ValueError("shape-mismatch for sum")
    left, right = x.shape[both : x.ndim - summed], y.shape[both + summed :]
    inner = math.prod(y.shape[both : both + summed])
    product = matmul(
        x.reshape((*x.shape[:both], math.prod(left), inner)),
        y.reshape((*y.shape[:both], inner, math.prod(right))),
    )
    return product.reshape((*product.shape[:both], *left, *right))


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = operands(a, b)
    left, right = (range(a.ndim - axes, a.ndim), range(axes)) if isinstance(axes, int) else axes
    left, right = axes_of(a, left), axes_of(b, right)
    a = np.moveaxis(a, left, range(a.ndim - len(left), a.ndim))
    return _contract(a, np.moveaxis(b, right, range(len(right))), 0, len(left))


def _times_scalar(a: Any, b: Any) -> Any:
    return np.multiply(with_own_type(a, b), with_own_type(b, a))


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return _times_scalar(a, b)
    return matmul(a, b) if np.ndim(b) <= 2 else tensordot(a, b, (-1, -2))


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    return _times_scalar(a, b) if np.ndim(a) == 0 or np.ndim(b) == 0 else tensordot(a, b, (-1, -1))


implements(np.vdot)(lambda a, b, /: matmul(np.ravel(a), np.ravel(b)))
implements(np.outer)(lambda a, b: np.multiply.outer(np.ravel(a), np.ravel(b)))


def _summed_to(x: Any, letters: str, wanted: str) -> tuple[Any, str]:
    """Less the axes that are not `wanted`."""
    axes = tuple(i for i, letter in enumerate(letters) if letter not in wanted)
    left = "".join(letter for letter in letters if letter in wanted)
    return (x.sum(axes).astype(x.dtype) if axes else x), left


@implements(np.einsum)
def einsum(subscripts: Any, /, *arrays: Any, optimize: Any = False) -> Any:
    given, arrow, result = str(subscripts).replace(" ", "").partition("->")
    terms = given.split(",")
    if not all(term.isalpha() and len(set(term)) == len(term) for term in terms if term):
        raise TypeError("numpy.einsum on secret arrays takes letters, each once in an operand")
    # NumPy checks the subscripts against the ranks.
    np.einsum(subscripts, *(np.ones((1,) * np.ndim(x)) for x in arrays))
    if not arrow:
        result = "".join(sorted(k for k, count in Counter("".join(terms)).items() if count == 1))

    def ordered(x: Any, letters: str, order: Any) -> Any:
        return x.transpose([letters.index(letter) for letter in order])

    (x, letters), *rest = zip(operands(*arrays), terms, strict=True)
    for position, (y, others) in enumerate(rest):
        later = result + "".join(terms[position + 2 :])
        x, letters = _summed_to(x, letters, later + others)
        y, others = _summed_to(y, others, later + letters)
        both = [k for k in letters if k in others and k in later]
        summed = [k for k in letters if k in others and k not in later]
        left, right = ([k for k in own if k not in both + summed] for own in (letters, others))
        x, y = ordered(x, letters, both + left + summed), ordered(y, others, both + summed + right)
        x, letters = _contract(x, y, len(both), len(summed)), "".join(both + left + right)
    return ordered(*_summed_to(x, letters, result), result)


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    if not isinstance(p, list | tuple):  # its elements, one by one, may be Python's numbers
        p, x = operands(p, x)
    elif isinstance(x, SecretArray):  # in a list, those count as int64 or float64
        dtype = common_type(x, *(np.asarray(c) if is_number(c) else c for c in p))
        x = x if dtype == common_type(x, *p) else x.astype(dtype)
    value = np.zeros_like(x)
    for coefficient in p:
        value = value * x + coefficient
    return value
