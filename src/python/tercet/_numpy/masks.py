"""Carries attention masks, which may fit no ring, from where they are written to a softmax.

A term that is a vast number times an array is kept apart from the scores. A softmax depends only on
differences, and so needs no such number. Any other use records the expression as it was written.
"""

from __future__ import annotations

import copy
import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tercet import _core
from tercet._array import (
    PublicArray,
    SecretArray,
    clear_of,
    derived,
    is_number,
    is_public,
    operands,
)
from tercet._dispatch import FUNCTIONS, Function
from tercet._numpy import choices, indexing, shapes, ufuncs  # noqa: F401 (it wraps their entries)

VAST = 2.0**30  # in the default ring, no product can be added to this
TOO_VAST = 2.0**45  # and nothing can be compared with this
ENDLESS = 2.0**127  # the last float32, and more
DEPTH = 2.0**24  # how far a masked score is put below the others
STEP_BITS = 12  # by which DEPTH can grow without leaving the range
MOST_STEPS = 8  # from a mask to its softmax
LARGEST_WEIGHT = 1024  # of one mask against another


class Term(NamedTuple):
    array: Any
    factor: float


class Masked(SecretArray):
    """`scores` plus the `terms`. It is recorded when something else than a softmax needs it."""

    __slots__ = ("scores", "terms", "steps", "is_sum", "_record")

    def __init__(
        self, scores: Any, terms: list[Term], record: Callable[[], Any], *sources: Any
    ) -> None:
        earlier = [x for x in sources if isinstance(x, Masked)]
        self.scores, self.terms, self._record = scores, terms, record
        self.steps: int = 1 + max((x.steps for x in earlier), default=0)
        self.is_sum: bool = any(x.is_sum for x in earlier)
        self._session = scores._session

    def __getattr__(self, name: str) -> _core.Tensor:
        if name != "_tensor":
            raise AttributeError(f"a secret array has no attribute {name!r}")
        tensor: _core.Tensor = self._record()._tensor
        self._tensor = tensor
        return tensor

    dtype = property(lambda self: self.scores.dtype)
    shape = property(lambda self: self.scores.shape)
    location = property(lambda self: self.scores.location)

    def astype(self, dtype: Any) -> SecretArray:
        record = functools.partial(SecretArray.astype, self, dtype)
        if self.dtype == dtype:
            return self
        if np.dtype(dtype).kind != "f" or not _goes_on(self):
            return record()
        return Masked(self.scores.astype(dtype), self.terms, record, self)


def _goes_on(value: Any) -> bool:
    return isinstance(value, Masked) and value.steps < MOST_STEPS


def _is_vast(value: Any) -> bool:
    return is_number(value) and VAST <= abs(value)


def _zero_like(number: Any) -> Any:
    """It leads to the same result type, and is public too."""
    return PublicArray(number.dtype.type(0)) if isinstance(number, np.generic) else type(number)(0)


def _parts(value: Any, other: Any) -> tuple[Any, list[Term]]:
    """A clear array is a mask if it holds one vast number, and otherwise zeros."""
    if _goes_on(value):
        return value.scores, value.terms
    array = clear_of(value)
    if isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.size > 1:
        for end, rest in itertools.permutations((array.min(), array.max())):
            if rest == 0 and abs(float(end)) >= VAST and np.all((array == end) | (array == 0)):
                flags = operands(derived(array != 0, value), other)[0]
                zeros: Any = np.broadcast_to(PublicArray(array.dtype.type(0)), array.shape)
                return zeros, [Term(flags, math.copysign(math.inf, end))]
    return value, []


def _times(terms: list[Term], factor: float) -> list[Term]:
    return [Term(term.array, term.factor * factor) for term in terms]


def _sum(sign: int, plain: Function, x: Any, y: Any, /) -> Any:
    (left, first), (right, second) = _parts(x, y), _parts(y, x)
    if not first and not second:
        return None
    x, y = (copy.copy(value) for value in (x, y))  # a clear array may change
    result = Masked(plain(left, right), first + _times(second, sign), lambda: plain(x, y), x, y)
    result.is_sum = True
    return result


def _product(divides: bool, plain: Function, x: Any, y: Any, /) -> Any:
    array, number = (y, x) if is_number(x) and not divides else (x, y)
    if not is_number(number) or not 0 < abs(number) < math.inf:
        return None
    factor = 1 / float(number) if divides else float(number)
    if _goes_on(array) and abs(factor) < VAST:
        scores, terms = plain(array.scores, number), _times(array.terms, factor)
    elif not divides and _is_vast(number) and not isinstance(array, Masked):
        scores, terms = plain(array, _zero_like(number)), [Term(array, factor)]
    else:
        return None
    return Masked(scores, terms, lambda: plain(x, y), array)


def _negative(plain: Function, x: Any, /) -> Any:
    return (
        Masked(plain(x.scores), _times(x.terms, -1), lambda: plain(x), x) if _goes_on(x) else None
    )


def _choice(plain: Function, condition: Any, *values: Any) -> Any:
    if len(values) != 2 or not any(_is_vast(x) or _goes_on(x) for x in values):
        return None
    anchor = next(x for x in (condition, *values) if isinstance(x, SecretArray))
    test: Any = operands(condition, anchor)[0].astype(bool)
    values = tuple(map(copy.copy, values))
    scores, terms = [], []
    for choice, is_chosen in zip(values, (test, ~test), strict=True):
        if _is_vast(choice):
            scores.append(_zero_like(choice))
            terms.append(Term(is_chosen, float(choice)))
        elif _goes_on(choice):
            scores.append(choice.scores)
            terms += [Term(term.array * is_chosen, term.factor) for term in choice.terms]
        else:
            scores.append(choice)
    return Masked(plain(test, *scores), terms, lambda: plain(test, *values), *values)


def _move(plain: Function, x: Any, /, *args: Any, **options: Any) -> Any:
    steers = args, tuple(options.values())
    if not _goes_on(x) or not is_public(steers):
        return None
    steers = copy.deepcopy(steers)

    def move(array: Any) -> Any:
        return plain(array, *steers[0], **dict(zip(options, steers[1], strict=True)))

    terms = [Term(move(np.broadcast_to(array, x.shape)), factor) for array, factor in x.terms]
    return Masked(move(x.scores), terms, lambda: move(x), x)


def _carrying(rule: Function, plain: Function) -> Function:
    """`rule` gives None for a call that has nothing to do with a mask."""

    @functools.wraps(plain)
    def call(*args: Any, **options: Any) -> Any:
        result = rule(plain, *args, **options) if rule is _move or not options else None
        return plain(*args, **options) if result is None else result

    return call


_RULES: dict[Any, Function] = {
    np.add: functools.partial(_sum, 1),
    np.subtract: functools.partial(_sum, -1),
    np.multiply: functools.partial(_product, False),
    np.divide: functools.partial(_product, True),
    np.negative: _negative,
    np.where: _choice,
    **dict.fromkeys((operator.getitem, np.reshape, np.transpose, np.broadcast_to), _move),
}
FUNCTIONS.update({key: _carrying(rule, FUNCTIONS[key]) for key, rule in _RULES.items()})


def _depths(terms: list[Term]) -> tuple[Any, float] | None:
    """An array and a positive number whose product the terms take away from the scores."""
    sizes = [min(abs(term.factor), ENDLESS) for term in terms]
    unit, parts = min(sizes), []
    if unit < 1:
        return None
    for (array, factor), size in zip(terms, sizes, strict=True):
        if size / unit > LARGEST_WEIGHT and array.dtype != bool:
            return None
        weight = math.copysign(min(size / unit, LARGEST_WEIGHT), -factor)
        wide = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
        parts.append(wide * (int(weight) if weight.is_integer() else weight))
    return functools.reduce(operator.add, parts), unit


def _capped_product(x: Any, factor: float) -> Any:
    """`min(x * factor, DEPTH)` for x ≥ 0, in steps that stay in range."""
    fraction, bits = math.frexp(factor)
    x = np.minimum(x.astype(np.float64), math.ceil(2 * DEPTH / factor)) * fraction
    for done in range(0, bits, STEP_BITS):
        x = np.minimum(x * 2 ** min(bits - done, STEP_BITS), DEPTH)
    return x


def for_softmax(x: Any, axis: int, least: float = VAST) -> Any:
    """Scores of a moderate size that have the same softmax. They are `x` itself unless it has a
    term of at least `least` that could not be computed as it is."""
    if not isinstance(x, Masked):
        return x
    largest = max(abs(term.factor) for term in x.terms)
    found = _depths(x.terms) if largest >= max(least, VAST if x.is_sum else TOO_VAST) else None
    if found is None:
        return x
    depths, unit = found
    depths = depths.reshape((1,) * (x.ndim - depths.ndim) + depths.shape)
    depths = depths - depths.min(axis, keepdims=True)
    if unit == ENDLESS or (depths.dtype.kind != "f" and unit >= DEPTH):
        hidden = depths > 0
        lost = hidden * int(DEPTH)
    else:
        lost = _capped_product(depths, unit)
        hidden = lost >= DEPTH
    # The choice also rounds scores that are products, which leaves room for the difference.
    scores = np.where(hidden, x.scores.min(axis, keepdims=True), x.scores) - lost
    return scores.astype(x.dtype if x.dtype.kind == "f" else np.float64)
