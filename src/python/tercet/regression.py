"""Linear and logistic regression on shares, with standard errors, on columns in their own units.

Both take secret arrays, or a secret `Series` and `Table`. docs/tables.md has their limits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import PublicArray, Revealable, apply
from tercet._numpy.linear_algebra import inverse_of_scaled, orthonormal, precise
from tercet._tables.conversion import pandas
from tercet._tables.table import Table

__all__ = ["Fit", "linear", "logistic"]

_LARGEST_LAST_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Fit(Revealable):
    """A fitted model, with the names that statsmodels has. Its arrays are secret."""

    names: list[str]
    """Of the coefficients. The intercept comes first, and is called "const"."""
    params: Any
    bse: Any
    """The coefficients' standard errors."""

    def get(self) -> Any:
        """Opens the coefficients and their standard errors, as a data frame."""
        return pandas().DataFrame(
            {"coef": self.params.get(), "std err": self.bse.get()}, self.names
        )


class _Design:
    """The columns, centred and scaled to a length of 1. Rows that are not in use are zeros."""

    def __init__(self, y: Any, x: Any, rows: Any, intercept: bool) -> None:
        names = x.columns if isinstance(x, Table) else None
        if names is not None:
            numbers, rows = x.assign(**{" outcome": y}).to_tensor(padded=True)
            x, y = numbers[:, :-1], numbers[:, -1]
        x, y = precise(x, y)
        x = x[:, None] if x.ndim == 1 else x
        if x.ndim != 2 or y.shape != x.shape[:1]:
            raise ValueError(f"y must have a number for each row of x, not {y.shape} for {x.shape}")
        self.names = ["const"] * intercept + (names or [f"x{i + 1}" for i in range(x.shape[1])])
        self.rows = np.broadcast_to(PublicArray(True) if rows is None else rows, y.shape)
        self.count, self.y = self.rows.sum(), np.where(self.rows, y, 0)
        in_use, size = self.rows[:, None], len(self.names)

        self.centring: Any = PublicArray(np.eye(size))
        if intercept:
            means = np.where(in_use, x, 0).sum(0) / self.count
            x = np.concatenate([in_use, x - means], 1)
            self.centring = self.centring - np.pad(means[None], ((0, size - 1), (1, 0)))
        x = np.where(in_use, x, 0)
        largest = abs(x).max(0)
        x = x / apply(_core.requiring_regular, largest, largest)
        lengths = np.sqrt((x * x).sum(0))
        self.x, self.scales = x / lengths, largest * lengths

    def fit(self, params: Any, root: Any) -> Fit:
        """From the coefficients of the scaled columns, and a root R of their covariance, R Rᵀ."""
        both = self.centring * (1 / self.scales) @ np.concatenate([params[:, None], root], 1)
        largest = abs(both[:, 1:]).max(1)
        largest = np.where(largest > 0, largest, 1)  # so that small errors keep their digits
        errors = np.linalg.norm(both[:, 1:] / largest[:, None], axis=1) * largest
        return Fit(self.names, both[:, 0], errors)


def linear(y: Any, x: Any, *, intercept: bool = True, rows: Any = None) -> Fit:
    """Ordinary least squares. `rows` may say which rows of arrays count.

    Columns that depend on each other are an error, and so are too few rows.
    """
    design = _Design(y, x, rows, intercept)
    q, t = orthonormal(design.x)
    projected = q.T @ design.y
    residuals = design.y - q @ projected
    largest = np.maximum(abs(residuals).max(), 2.0**-24)
    deviation = (
        np.linalg.norm(residuals / largest) * largest / np.sqrt(design.count - len(design.names))
    )
    return design.fit(t @ projected, t * deviation)


def logistic(y: Any, x: Any, *, intercept: bool = True, rows: Any = None, steps: int = 12) -> Fit:
    """Maximum likelihood for outcomes of 0 and 1, by so many `steps` of Newton's method.

    It is an error if they have not converged, as when the classes are fully separated.
    """
    design = _Design(y, x, rows, intercept)
    q, t = orthonormal(design.x)
    root = np.sqrt(design.count)
    z = q * root
    params: Any = PublicArray(np.zeros(len(design.names)))
    for _ in range(max(steps, 1)):
        chances = np.where(design.rows, apply(_core.sigmoid, z @ params), 0)
        information = z.T @ (z * (chances * (1 - chances))[:, None]) / design.count
        step = inverse_of_scaled(information) @ (z.T @ (design.y - chances) / design.count)
        params = params + step
    kinds = _core.Requirement
    params = apply(_core.requiring, params, abs(step) < _LARGEST_LAST_STEP, kinds.converged)
    params = apply(_core.requiring, params, (design.y >= 0) & (design.y <= 1), kinds.known)
    return design.fit(t @ params * root, t @ np.linalg.cholesky(inverse_of_scaled(information)))
