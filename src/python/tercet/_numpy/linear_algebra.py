"""Linear systems and decompositions, on the last two axes.

Each first scales its matrix to numbers of about 1, so that columns may be in their own units. No
step depends on a value: pivots are chosen on shares, and iterations have fixed counts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tercet import _core
from tercet._array import PublicArray, SecretArray, apply, operands
from tercet._dispatch import implements
from tercet._numpy.arguments import fixed

_FRACTIONAL_BITS = 64
_NEGLIGIBLE = 2.0**-30
_LARGEST_RESIDUE = 2.0**-20


def precise(*values: Any) -> list[Any]:
    """As secrets in float64. A local session moves to its finest numbers."""
    arrays = operands(*values)
    for array in arrays:
        if array._session is not None:
            array._session.ask_for_precision(_FRACTIONAL_BITS)
    return [array.astype(np.float64) for array in arrays]


def _result_type(*values: Any) -> type:
    is_single = all(getattr(x, "dtype", None) == np.float32 for x in values)
    return np.float32 if is_single else np.float64


def _size_of(a: Any) -> int:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2] or a.shape[-1] == 0:
        raise np.linalg.LinAlgError("the last two axes of the array must be square, and not empty")
    return fixed(a.shape[-1])


def _identity(size: int) -> Any:
    return PublicArray(np.eye(size))


def _swapped(a: Any) -> Any:
    return np.swapaxes(a, -1, -2)


def _largest(a: Any, axis: Any) -> Any:
    """In size, or 1 where all are zero."""
    largest = abs(a).max(axis, keepdims=True)
    return np.where(largest > 0, largest, 1)


def regular(x: Any, inverse: Any) -> Any:
    """`x`, unless the `inverse` of a scaled matrix is so large that too few digits are left."""
    return apply(_core.requiring_regular, x, 1 / _largest(inverse, (-2, -1)))


def inverse_of_scaled(a: Any) -> Any:
    """By Gauss and Jordan's elimination, with the largest pivot of each column."""
    size = _size_of(a)
    identity = _identity(size)
    system = np.concatenate([a, np.broadcast_to(identity, a.shape)], -1)
    for i in range(size):  # each step drops the column that it has cleared
        rest = system[..., i:, :]
        is_pivot = apply(_core.one_hot, np.argmax(abs(rest[..., 0]), -1), size - i)[..., None]
        row = np.where(is_pivot, rest, 0).sum(-2, keepdims=True)
        rest = np.where(is_pivot, rest[..., :1, :], rest)
        scaled = row[..., 1:] / row[..., :1]
        system = np.concatenate([system[..., :i, :], rest[..., 1:, :]], -2)
        system = system[..., 1:] - system[..., :1] * scaled
        system = np.concatenate([system[..., :i, :], scaled, system[..., i:, :]], -2)
    return regular(system, system)


def _solution(a: Any, b: Any) -> Any:
    rows = _largest(a, -1)
    columns = _largest(a / rows, -2)
    return inverse_of_scaled(a / rows / columns) @ (b / rows) / _swapped(columns)


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    matrix, right = precise(a, b)
    if right.ndim == 0 or right.shape[max(right.ndim - 2, 0)] != _size_of(matrix):
        raise ValueError(f"the shapes {matrix.shape} and {right.shape} make no linear system")
    x = _solution(matrix, right[:, None])[..., 0] if right.ndim == 1 else _solution(matrix, right)
    return x.astype(_result_type(a, b))


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    (matrix,) = precise(a)
    return _solution(matrix, _identity(_size_of(matrix))).astype(_result_type(a))


def _symmetric(a: Any, is_upper: bool) -> Any:
    """From one of its triangles."""
    size = _size_of(a)
    is_lower = PublicArray(np.tri(size, dtype=bool))
    return np.where(is_lower, *((_swapped(a), a) if is_upper else (a, _swapped(a))))


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    rest = _symmetric(precise(a)[0], upper)
    roots = np.sqrt(np.diagonal(rest, 0, -2, -1))[..., None]
    rest, columns, pivots = rest / roots / _swapped(roots), [], []
    for i in range(_size_of(a)):
        pivots.append(rest[..., :1, :1])
        column = rest[..., :1] / np.sqrt(pivots[-1])
        rest = rest[..., 1:, 1:] - column[..., 1:, :] * _swapped(column[..., 1:, :])
        columns.append(np.pad(column, [(0, 0)] * (a.ndim - 2) + [(i, 0), (0, 0)]))
    lower = np.concatenate(columns, -1) * roots
    lower = apply(_core.requiring_regular, lower, np.concatenate(pivots, -1))
    return (_swapped(lower) if upper else lower).astype(_result_type(a))


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


def _rotation(difference: Any, twice: Any) -> tuple[Any, Any]:
    """The cosine and sine that clear an element, from twice that and its diagonal's difference."""
    size = np.maximum(np.maximum(abs(difference), abs(twice)), _NEGLIGIBLE)
    d, e = abs(difference) / size, np.where(difference < 0, -twice, twice) / size
    tangent = e / np.maximum(d + np.sqrt(d * d + e * e), 1)
    cosine = apply(_core.rsqrt, 1 + tangent * tangent)
    return cosine[..., None], (tangent * cosine)[..., None]


def _rotated_rows(a: Any, p: list[int], q: list[int], cosine: Any, sine: Any) -> Any:
    idle = [i for i in range(a.shape[-2]) if i not in p + q]
    first, second = a[..., p, :], a[..., q, :]
    rows = [cosine * first - sine * second, sine * first + cosine * second]
    rows += [a[..., idle, :]] if idle else []
    return np.concatenate(rows, -2)[..., np.argsort(p + q + idle).tolist(), :]


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """By Jacobi's rotations, with half of the rows paired at once, as in a tournament."""
    if UPLO.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    matrix = _symmetric(precise(a)[0], UPLO.upper() == "U")
    size, scale = _size_of(a), _largest(matrix, (-2, -1))
    matrix, vectors = matrix / scale, np.broadcast_to(_identity(size), a.shape)
    seats = list(range(size + size % 2))
    for _ in range((size.bit_length() + 6) * (len(seats) - 1) if size > 1 else 0):
        pairs = [(i, j) for i, j in zip(seats, seats[::-1], strict=True) if i < j < size]
        p, q = [i for i, _ in pairs], [j for _, j in pairs]
        angle = _rotation(matrix[..., q, q] - matrix[..., p, p], 2 * matrix[..., p, q])
        matrix = _rotated_rows(_swapped(_rotated_rows(matrix, p, q, *angle)), p, q, *angle)
        vectors = _rotated_rows(vectors, p, q, *angle)
        seats.insert(1, seats.pop())
    is_cleared = abs(matrix * (1 - _identity(size))) < _LARGEST_RESIDUE
    values = np.diagonal(matrix, 0, -2, -1) * scale[..., 0]
    values = apply(_core.requiring, values, is_cleared, _core.Requirement.converged)
    order = np.argsort(values)
    columns = _swapped(np.take_along_axis(vectors, order[..., None], -2))
    return EighResult(np.sort(values).astype(_result_type(a)), columns.astype(_result_type(a)))


implements(np.linalg.eigvalsh)(lambda a, UPLO="L": eigh(a, UPLO).eigenvalues)


def orthonormal(a: Any) -> tuple[Any, Any]:
    """Q and T with Q = a T, where T is triangular. The columns of `a` must be of about size 1.

    This is Gram and Schmidt's modified method, which does not square the condition number.
    """
    count, size = a.shape
    rest, done = np.concatenate([a, _identity(size)]), []
    for _ in range(size):
        squares = (rest[:count, 0] * rest[:count, 0]).sum()
        done.append(rest[:, :1] / np.sqrt(apply(_core.requiring_regular, squares, squares)))
        rest = rest[:, 1:] - done[-1] * (done[-1][:count].T @ rest[:count, 1:])
    both = np.concatenate(done, 1)
    return both[:count], regular(both[count:], both[count:])


class _Deferred(SecretArray):
    """It is recorded when it is first used."""

    __slots__ = ("_make",)

    def __init__(self, make: Callable[[], SecretArray]) -> None:
        self._make = make

    def __getattr__(self, name: str) -> Any:
        if name not in SecretArray.__slots__:
            raise AttributeError(name)
        super().__init__(self._make()._tensor)
        return getattr(self, name)


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: None = None) -> tuple[Any, ...]:
    matrix, right = precise(a, b)
    if matrix.ndim != 2 or right.ndim not in (1, 2) or len(matrix) != len(right) or not matrix.size:
        raise np.linalg.LinAlgError("Incompatible dimensions")
    if rcond is not None:
        raise TypeError("numpy.linalg.lstsq on secret arrays has no rcond; a low rank is an error")
    columns, is_tall = right.reshape(len(right), -1), len(matrix) >= matrix.shape[1]
    tall = matrix if is_tall else matrix.T
    scale = _largest(tall, 0)
    q, t = orthonormal(tall / scale)
    x = t @ (q.T @ columns) / scale.T if is_tall else q @ (t.T @ (columns / scale.T))
    errors = columns - q @ (q.T @ columns) if len(matrix) > matrix.shape[1] else columns[:, :0]
    dtype = _result_type(a, b)

    def singular_values() -> Any:
        squares = eigh(tall.T @ tall).eigenvalues[::-1]
        return np.sqrt(np.maximum(squares, 0)).astype(dtype)

    solution = (x if right.ndim == 2 else x[:, 0]).astype(dtype)
    return (
        solution,
        (errors * errors).sum(0).astype(dtype),
        min(matrix.shape),
        _Deferred(singular_values),
    )
