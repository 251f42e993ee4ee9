"""Paillier's encryption, for one aggregator that adds what it cannot read.

Whoever holds the private key can read every ciphertext, and so must never be the aggregator, nor
get anything from it but the result. docs/federated.md says when to prefer workers.
"""

from __future__ import annotations

import numbers
import operator
from typing import Any, Literal, NoReturn

from tercet import _core
from tercet._clear import Array, File, to_numpy
from tercet._errors import RefusedError

__all__ = ["EncryptedArray", "PrivateKey", "PublicKey"]

Layout = Literal["flat", "rows", "columns"]
_LAYOUTS: tuple[Layout, ...] = ("flat", "rows", "columns")


def _hex(number: int) -> str:
    return f"{operator.index(number):x}"


class PublicKey:
    """The generator is `modulus` + 1, as in the package phe."""

    def __init__(self, modulus: int) -> None:
        self._core = _core.PublicKey(_hex(modulus))
        self.modulus = modulus

    @classmethod
    def load(cls, path: File) -> PublicKey:
        return cls(int(_core.PublicKey.load(path).modulus(), 16))

    def save(self, path: File) -> None:
        self._core.save(path)

    def encrypt(
        self,
        values: Any,
        max_abs: float = 1024,
        frac_bits: int = 24,
        slot_bits: int = 80,
        layout: Layout = "flat",
    ) -> EncryptedArray:
        """Packs many values into each ciphertext. The options are public.

        A value above `max_abs` is refused. What it and `frac_bits` leave of `slot_bits` is the room
        for sums and products. "rows" allows `matrix @ x`, and "columns" allows `x @ matrix`.
        """
        if layout not in _LAYOUTS:
            raise RefusedError(f"the layout is one of {', '.join(_LAYOUTS)}, not {layout!r}")
        packing = max_abs, frac_bits, slot_bits, _LAYOUTS.index(layout)
        return EncryptedArray(self._core.encrypt(to_numpy(values), *packing))

    def raw_encrypt(self, plaintext: int) -> int:
        """One number below the modulus, with no encoding."""
        return int(self._core.raw_encrypt(_hex(plaintext)), 16)

    def __reduce__(self) -> tuple[Any, ...]:
        return PublicKey, (self.modulus,)

    def __repr__(self) -> str:
        return f"<PublicKey of {self.modulus.bit_length()} bits>"


class PrivateKey:
    def __init__(self, core: _core.PrivateKey) -> None:
        self._core = core
        self.public_key = PublicKey(int(core.public_key().modulus(), 16))

    @classmethod
    def generate(cls, bits: int = 3072) -> PrivateKey:
        return cls(_core.PrivateKey.generate(bits))

    @classmethod
    def from_primes(cls, p: int, q: int) -> PrivateKey:
        return cls(_core.PrivateKey(_hex(p), _hex(q)))

    @classmethod
    def load(cls, path: File) -> PrivateKey:
        return cls(_core.PrivateKey.load(path))

    def save(self, path: File) -> None:
        """Only its owner can read the file. It is refused if there is one already."""
        self._core.save(path)

    def decrypt(self, encrypted: EncryptedArray) -> Array:
        """In int64 if only integers went into it, and else in float64."""
        return self._core.decrypt(encrypted._core)

    def raw_decrypt(self, ciphertext: int) -> int:
        return int(self._core.raw_decrypt(_hex(ciphertext)), 16)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a private key is not pickled, so that it cannot leave by accident; `save` it"
        )


class EncryptedArray:
    """It takes `+` and `-` with its like, `*` and `/` with a number, and `@` with a clear matrix.

    It carries a public bound, `max_abs`. An operation that could overflow the packing is refused.
    A result's bytes, raw ciphertexts and attributes do not show the factors that made it.
    """

    __array_ufunc__ = None  # so that NumPy leaves `matrix @ x` to this class

    def __init__(self, core: _core.EncryptedArray) -> None:
        self._core = core
        self.shape = tuple(core.shape())
        self.max_abs, self.frac_bits, self.slot_bits, layout = core.packing()
        self.layout = _LAYOUTS[layout]

    @classmethod
    def from_bytes(cls, data: bytes, key: PublicKey) -> EncryptedArray:
        """Refuses one that is damaged, or was made for another key."""
        return cls(_core.EncryptedArray.from_bytes(bytes(data), key._core))

    def to_bytes(self) -> bytes:
        return self._core.to_bytes()

    def raw_ciphertexts(self) -> list[int]:
        """Each encrypts the sum of its signed, encoded values i times 2^(i * slot_bits)."""
        return [int(text, 16) for text in self._core.raw_ciphertexts()]

    def with_bound(self, max_abs: float, frac_bits: int | None = None) -> EncryptedArray:
        """The same values, which others get with this bound and precision.

        Choose numbers that hold for all factors that you might have used.
        """
        precision = self.frac_bits if frac_bits is None else frac_bits
        return EncryptedArray(self._core.with_bound(max_abs, precision))

    def __add__(self, other: EncryptedArray) -> EncryptedArray:
        if not isinstance(other, EncryptedArray):
            return NotImplemented
        return EncryptedArray(self._core.add(other._core))

    def __radd__(self, other: int) -> EncryptedArray:
        """The 0 that `sum` starts from."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __sub__(self, other: EncryptedArray) -> EncryptedArray:
        if not isinstance(other, EncryptedArray):
            return NotImplemented
        return EncryptedArray(self._core.subtract(other._core))

    def __mul__(self, factor: float) -> EncryptedArray:
        if isinstance(factor, numbers.Integral) and int(float(factor)) != int(factor):
            raise RefusedError("multiply: the factor has more digits than a float64 holds")
        if isinstance(factor, numbers.Integral) and abs(int(factor)) < 2**63:
            return EncryptedArray(self._core.multiply_whole(int(factor)))
        return EncryptedArray(self._core.multiply(float(factor)))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> EncryptedArray:
        return self * (1 / divisor)

    def __neg__(self) -> EncryptedArray:
        return self * -1

    def __matmul__(self, matrix: Any) -> EncryptedArray:
        return EncryptedArray(self._core.times_matrix(to_numpy(matrix)))

    def __rmatmul__(self, matrix: Any) -> EncryptedArray:
        return EncryptedArray(self._core.matrix_times(to_numpy(matrix)))

    def __repr__(self) -> str:
        return f"<EncryptedArray {self.shape}, at most {self.max_abs:g}>"
