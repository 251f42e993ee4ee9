"""Recognisable values of every element type, and a search for them in whatever a role keeps."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

FLOATING = ("float16", "float32", "float64")
WHOLE = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
TYPES = ("bool", *WHOLE, *FLOATING)

# Shorter patterns turn up by chance among megabytes of shares.
FEWEST_BYTES = 6
FEWEST_DIGITS = 6


def marker(dtype, shape=(8,), seed=0):
    """Values that nothing else holds. Another seed gives other values.

    Floats are from 1 to 100 in size, and integers below 2^23. A boolean marker needs 48 elements,
    one of 8 or 16 bits needs 6, and a scalar needs a type of 32 bits or more.
    """
    dtype = np.dtype(dtype)
    random = np.random.default_rng([seed, TYPES.index(dtype.name)])
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind == "f":
        return np.asarray(random.uniform(1, 100, shape), dtype)
    largest = min(np.iinfo(dtype).max, 2**23 - 1)
    return np.asarray(random.integers(largest // 4, largest, shape), dtype)


def _as_bytes(numbers):
    """The first few of `numbers`, as arrays and as ring elements hold them."""
    whole = bool(np.all(numbers == np.round(numbers)))
    for name in (*FLOATING, *(WHOLE if whole else ())):
        with np.errstate(all="ignore"):
            typed = numbers.astype(name)
        if np.allclose(typed, numbers, rtol=1e-7, atol=0):
            yield name, typed.tobytes()
    for bits in (0, 16, 20, 24, 32, 40)[not whole :]:
        fixed = [round(float(x) * 2**bits) for x in numbers]
        for size in (4, 8, 16):
            if max(map(abs, fixed)) >= 256**size // 2:
                continue
            words = ((x % 256**size).to_bytes(size, "little") for x in fixed)
            yield f"{bits} fractional bits in {size} bytes", b"".join(words)


def _digits(x):
    """A pattern for the number as text, with or without further digits."""
    if x == round(x):
        return rb"%d(?:\.0*)?(?![\d.])" % x
    mantissa, exponent = f"{x:.12e}".split("e")
    places = max(FEWEST_DIGITS - 1 - int(exponent), 1)
    plain = f"{x:.{places + 6}f}"
    plain = plain.rstrip("0") if plain.endswith("0" * 7) else plain[:-6]
    scientific = re.escape(mantissa[: FEWEST_DIGITS + 1 + (x < 0)]) + r"\d*[eE]"
    return rf"(?:{re.escape(plain)}\d*|{scientific}[-+]?0*{abs(int(exponent))})".encode()


def _as_text(numbers):
    def listed(patterns):
        return rb"(?<![\w.])" + rb"[\s,;\[\]]+".join(patterns)

    if len(numbers) > 1 or numbers[0] != round(numbers[0]) or abs(numbers[0]) >= 10**FEWEST_DIGITS:
        yield "text", listed(map(_digits, numbers))
    if len(numbers) > 1:
        yield "fixed point as text", listed(b"%d" % round(x * 2**16) for x in numbers)
    if set(numbers) <= {0, 1}:
        yield "words", listed(b"[Tt]rue" if x else b"[Ff]alse" for x in numbers)


def forms(values):
    """By name, patterns for the first elements of `values`: text, raw, hexadecimal, fixed point."""
    values = np.asarray(values)
    count = 48 if values.dtype.kind == "b" else 6
    assert values.size >= count or values.dtype.itemsize >= 4, "the marker is too short to find"
    first = values.ravel()[:count].astype(np.float64)
    # A value with enough digits is also looked for alone, which finds it in any order.
    wide = values.dtype.itemsize >= 4 and np.abs(first[0] * 2**16) % 2**16 != 0
    runs = [first, first[:1]] if wide or abs(first[0]) >= 10**FEWEST_DIGITS else [first]
    found = {}
    for numbers in runs:
        found |= {f"{len(numbers)} as {name}": form for name, form in _as_text(numbers)}
        raw = {name: data for name, data in _as_bytes(numbers) if len(data) >= FEWEST_BYTES}
        for name, data in raw.items():
            if len(numbers) == 1 and len(data.strip(b"\0")) < 3:
                continue  # a size or a count can look like that
            found[f"{len(numbers)} as {name}"] = re.escape(data)
            found[f"{len(numbers)} as {name}, in hexadecimal"] = data.hex().encode()
    return found


def find(markers: Mapping[str, np.ndarray], places: Iterable[Path | bytes | str]) -> dict[str, str]:
    """For each marker that occurs, where and in which form it first does.

    A place is a file, a folder with all the files below it, or else the bytes or text themselves.
    """
    contents = []
    for place in places:
        if not isinstance(place, Path):
            contents.append(("the given data", place.encode() if isinstance(place, str) else place))
            continue
        files = [x for x in sorted(place.rglob("*")) if x.is_file()] if place.is_dir() else [place]
        contents += [(str(file), file.read_bytes()) for file in files]
    assert any(data for _, data in contents), "there is nothing to search"
    found: dict[str, str] = {}
    for name, values in markers.items():
        for form, pattern in forms(values).items():
            for where, data in contents:
                if name not in found and re.search(pattern, data):
                    found[name] = f"{where}: {form}"
    return found
