"""Finding, counting and telling apart. Long arrays are ranked, in place of comparing all pairs."""

from __future__ import annotations

from typing import Any

import numpy as np

from tercet import _core
from tercet._array import PublicArray, Revealable, SecretArray, apply, clear_of, derived, operands
from tercet._dispatch import implements
from tercet._numpy.arguments import as_number, fixed

_COMPARISONS_OF_A_RANK = 32


def _ranks_pay(x: Any, y: Any) -> bool:
    if not all(isinstance(size, int) for z in (x, y) for size in np.shape(z)):
        return False
    return bool(np.size(x) * np.size(y) > _COMPARISONS_OF_A_RANK * (np.size(x) + np.size(y)))


def _ranks_of(*parts: Any) -> SecretArray:
    return apply(_core.rank_rows, as_number(np.concatenate([np.ravel(x) for x in parts])), 0)


def _sums_before(weights: Any, ranks: SecretArray, is_first: bool) -> Any:
    """For each of the other ranked rows: the sum of the `weights` that rank before it."""
    others = ranks.size - weights.size
    padded = np.pad(weights, (0, others) if is_first else (others, 0))
    sums = apply(_core.restore_order, np.cumsum(apply(_core.reorder, padded, ranks)), ranks)
    return sums[weights.size :] if is_first else sums[:others]


def _broadcast(x: Any, shape: Any) -> Any:
    return np.broadcast_to(x, shape)


def _ones(count: int) -> Any:
    return _broadcast(PublicArray(1), (count,))


@implements(np.isin)
def isin(element: Any, test_elements: Any, *, invert: bool = False) -> Any:
    if not _ranks_pay(element, test_elements):
        found = np.any(np.equal.outer(element, np.ravel(test_elements)), axis=-1)
        return ~found if invert else found
    x, tests = operands(element, test_elements)
    both = as_number(np.concatenate([tests.ravel(), x.ravel()]))
    ranks, count = _ranks_of(both), tests.size
    latest = apply(_core.latest_before, both[:count], ranks)
    found = (latest == both)[count:] & (_sums_before(_ones(count), ranks, True) > 0)
    return (~found if invert else found).reshape(x.shape)


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if side not in ("left", "right"):
        raise ValueError(f'side is "left" or "right", not {side!r}')
    if not _ranks_pay(a, v):
        return np.sum((np.greater if side == "left" else np.greater_equal).outer(v, a), axis=-1)
    a, v = operands(a, v)
    ranks = _ranks_of(v, a) if side == "left" else _ranks_of(a, v)
    return _sums_before(_ones(len(a)), ranks, side == "right").reshape(v.shape)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    side = "left" if right else "right"
    if isinstance(clear_of(bins), SecretArray):
        steps, passed = np.diff(as_number(bins)), searchsorted(bins, x, side)
        rises = np.all(steps >= 0)
        result = np.where(rises, passed, len(bins) - passed)
        return apply(_core.requiring, result, rises | np.all(steps <= 0), _core.Requirement.ordered)
    edges = np.asarray(clear_of(bins))
    np.digitize([], edges)  # NumPy checks their order
    passed = searchsorted(derived(edges, bins), x, side)
    return passed if edges.size == 0 or edges[0] <= edges[-1] else edges.size - passed


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    if minlength < 1:
        raise TypeError(
            "numpy.bincount of secret values needs `minlength`, above the largest value, since no "
            "shape may depend on them"
        )
    (x, terms), bins = operands(x, 1 if weights is None else weights), PublicArray(range(minlength))
    if x.ndim != 1 or x.dtype.kind == "f" or (weights is not None and terms.shape != x.shape):
        raise TypeError("numpy.bincount takes one axis of integers, and a weight for each")
    x = x.astype(np.int64)
    terms = _broadcast(terms if weights is None else terms.astype(np.float64), x.shape)
    if _ranks_pay(x, bins):
        sums = np.diff(np.pad(_sums_before(terms, _ranks_of(x, bins), True), (1, 0)))
    else:
        sums = np.where(x[:, None] == bins, terms[:, None], 0).sum(0)
    return apply(_core.requiring, sums, (x >= 0) & (x < minlength), _core.Requirement.known)


class PaddedArray(Revealable):
    """A secret vector whose length is secret too. `get` gives it at that length."""

    def __init__(self, values: Any, in_use: Any) -> None:
        self.padded: Any = np.where(in_use, values, 0).astype(values.dtype)
        """With zeros after its elements."""
        self.count = in_use.sum()

    def get(self) -> Any:
        return self.padded.get()[: self.count.get()]

    def __repr__(self) -> str:
        return f"<PaddedArray {self.padded.dtype} of up to {self.padded.size} elements>"


@implements(np.unique)
def unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    values = ar.ravel()
    size, ranks = fixed(values.shape[0]), _ranks_of(values)
    rising, places = apply(_core.reorder, values, ranks), np.cumsum(_ones(size)) - 1
    is_first = ~np.pad(rising[1:] == rising[:-1], (min(size, 1), 0))
    firsts = apply(_core.rank_rows, ~is_first, 1)
    in_use = apply(_core.reorder, is_first, firsts)

    def of_firsts(x: Any) -> Any:
        return apply(_core.reorder, x, firsts)

    results: list[Any] = [PaddedArray(of_firsts(rising), in_use)]
    if return_index:
        results.append(PaddedArray(of_firsts(apply(_core.reorder, places, ranks)), in_use))
    if return_inverse:
        results.append(apply(_core.restore_order, np.cumsum(is_first) - 1, ranks).reshape(ar.shape))
    if return_counts:
        starts = np.where(in_use, of_firsts(places), size)
        results.append(PaddedArray(np.diff(np.append(starts, PublicArray([size]))), in_use))
    return tuple(results) if len(results) > 1 else results[0]
