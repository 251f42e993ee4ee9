"""Element-wise functions. Each result has the type that NumPy would give it."""

import math
from typing import Any

import numpy as np

from tercet import _core
from tercet._array import (
    PublicArray,
    SecretArray,
    apply,
    converted,
    is_number,
    operands,
    sharing_session,
)
from tercet._dispatch import FUNCTIONS, Function, implements, is_ufunc_name


def _kind(value: Any) -> Any:
    """Python's own numbers take the type of the array that they meet."""
    if type(value) in (int, float):
        return type(value)
    return value.dtype if isinstance(value, SecretArray) else np.asarray(value).dtype


def _scaling(ufunc: np.ufunc, *inputs: Any) -> tuple[SecretArray, float] | None:
    """The secret and the factor, if the call multiplies or divides one by a clear scalar."""
    if ufunc not in (np.multiply, np.divide):
        return None
    x, y = inputs if isinstance(inputs[0], SecretArray) or ufunc is np.divide else inputs[::-1]
    if isinstance(y, SecretArray) or is_number(y) or np.ndim(y) > 0:
        return None
    return x, float(y if ufunc is np.multiply else np.reciprocal(np.float64(y)))


def _times_secret(x: SecretArray, factor: float) -> SecretArray:
    """Shares `factor` as digits, so that a small one is not rounded away."""
    digits = sharing_session(x, ()).share(_core.factor_digits(np.array(factor)), "")
    return apply(_core.scale, x.astype(np.float64), digits)


def _typed(ufunc: np.ufunc, formula: Function) -> Function:
    """`formula` gets secret arrays of the types that NumPy would compute in."""

    def call(*inputs: Any) -> SecretArray:
        *types, result = ufunc.resolve_dtypes((*map(_kind, inputs), None))
        if result.kind == "f" and (scaling := _scaling(ufunc, *inputs)):
            return _times_secret(*scaling).astype(result)
        given = [
            x if isinstance(x, SecretArray) or kind.kind == "f" else converted(x, kind)
            for x, kind in zip(inputs, types, strict=True)
        ]
        typed = [
            # A number keeps all its digits, and stays a constant that the engine can see.
            PublicArray(float(x)) if kind.kind == "f" and is_number(x) else y.astype(kind)
            for x, y, kind in zip(given, operands(*given), types, strict=True)
        ]
        value: SecretArray = formula(*typed)
        return value.astype(result)

    return call


def _engine(name: str) -> Function:
    return lambda *arrays: apply(getattr(_core, name), *arrays)


def _on_numbers_or_bools(numbers: str, bools: str) -> Function:
    return lambda x, y: _engine(bools if x.dtype == bool else numbers)(x, y)


def _on_bools(name: str) -> Function:
    def call(*arrays: SecretArray) -> Any:
        if any(x.dtype != bool for x in arrays):
            raise TypeError("bitwise operations on secret arrays take only booleans")
        return _engine(name)(*arrays)

    return call


def _logical(name: str) -> Function:
    return lambda *values: _engine(name)(*(x.astype(bool) for x in operands(*values)))


def _comparison(name: str) -> Function:
    return lambda x, y, /: _engine(name)(*operands(x, y))


def _absolute(x: Any) -> Any:
    """Integers do not wrap, so a difference of unsigned ones may be below zero."""
    if x.dtype == bool:
        return x
    return apply(_core.abs, x.astype(np.int64) if x.dtype.kind == "u" else x)


def _floor_divide(x: Any, y: Any) -> Any:
    # The quotient is exact or off by one, which the remainder shows.
    if x.dtype.kind == "f":
        guess = np.floor(x / y)
    else:
        x, y = x.astype(np.int64), y.astype(np.int64)
        guess = apply(_core.trunc_divide, x, y)
    rest = np.where(y < 0, guess * y - x, x - guess * y)
    return guess + (rest >= abs(y)) - (rest < 0)


def _rint(x: Any) -> Any:
    nearest = np.floor(x + 0.5)
    return nearest - ((nearest == x + 0.5) & (np.floor(nearest * 0.5) * 2 != nearest))


def _trunc(x: Any) -> Any:
    return x.astype(np.int64) if x.dtype.kind == "f" else x


def _hyperbolic(sign: int) -> Function:
    return lambda x: (np.exp(x) + sign * np.exp(-x)) * 0.5


def _always(answer: bool) -> Function:
    """Fixed point has no NaN and no infinity. The answer still belongs where `x` does."""
    return lambda x: np.full_like(x, answer, bool)


_FORMULAS: dict[Any, Function] = {
    np.add: _on_numbers_or_bools("add", "logical_or"),
    np.multiply: _on_numbers_or_bools("multiply", "logical_and"),
    np.maximum: _on_numbers_or_bools("maximum", "logical_or"),
    np.minimum: _on_numbers_or_bools("minimum", "logical_and"),
    np.fmax: np.maximum,
    np.fmin: np.minimum,
    np.absolute: _absolute,
    np.fabs: abs,
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.floor_divide: _floor_divide,
    np.remainder: lambda x, y: x - _floor_divide(x, y) * y,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x if x.dtype.kind == "f" else np.where(abs(x) == 1, x, 0),
    np.rint: _rint,
    np.trunc: _trunc,
    np.signbit: lambda x: x < 0,
    np.copysign: lambda x, y: np.where(y < 0, -abs(x), abs(x)),
    np.heaviside: lambda x, at_zero: np.where(x == 0, at_zero, x > 0),
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.exp2: lambda x: np.exp(x * math.log(2)),
    np.expm1: lambda x: np.exp(x) - 1,
    np.log2: lambda x: np.log(x) / math.log(2),
    np.log10: lambda x: np.log(x) / math.log(10),
    np.log1p: lambda x: np.log(x + 1),
    np.logaddexp: lambda x, y: y + _engine("softplus")(x - y),
    np.tan: lambda x: np.sin(x) / np.cos(x),
    np.sinh: _hyperbolic(-1),
    np.cosh: _hyperbolic(1),
    np.arctanh: lambda x: (np.log(1 + x) - np.log(1 - x)) * 0.5,
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.radians: np.deg2rad,
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.degrees: np.rad2deg,
    np.isnan: _always(False),
    np.isinf: _always(False),
    np.isfinite: _always(True),
    np.invert: _on_bools("logical_not"),
    np.bitwise_and: _on_bools("logical_and"),
    np.bitwise_or: _on_bools("logical_or"),
    np.bitwise_xor: _on_bools("logical_xor"),
}
for _name in filter(is_ufunc_name, _core.elementwise_names()):
    _FORMULAS.setdefault(getattr(np, _name), _engine(_name))
FUNCTIONS.update({ufunc: _typed(ufunc, formula) for ufunc, formula in _FORMULAS.items()})

# These take operands of any two types as they are.
for _name in "less less_equal greater greater_equal equal not_equal".split():
    FUNCTIONS[getattr(np, _name)] = _comparison(_name)
for _name in "logical_not logical_and logical_or logical_xor".split():
    FUNCTIONS[getattr(np, _name)] = _logical(_name)


@implements(np.power)
def power(x: Any, exponent: Any, /) -> Any:
    result = np.power.resolve_dtypes((_kind(x), _kind(exponent), None))[-1]
    if not is_number(exponent):
        if result.kind != "f":
            raise TypeError(
                "a secret integer power would not be exact; convert the base to float, or give the "
                "exponent as a Python number, which every worker sees"
            )
        return _typed(np.power, _engine("pow"))(x, exponent)
    number = float(exponent)
    if number < 0 and result.kind != "f":
        raise ValueError("Integers to negative integer powers are not allowed.")
    base = x.astype(result)
    return base * 0 + 1 if number == 0 else apply(_core.pow_number, base, number).astype(result)


@implements(np.round, np.around)
def round_to(a: Any, decimals: int = 0) -> Any:
    if a.dtype == bool and decimals == 0:
        return a.astype(np.float16)
    if a.dtype.kind != "f" and decimals >= 0:
        return a
    if a.dtype.kind != "f":
        raise TypeError("secret integers cannot be rounded to tens; use // and *")
    return np.rint(a) if decimals == 0 else np.rint(a * 10.0**decimals) / 10.0**decimals
