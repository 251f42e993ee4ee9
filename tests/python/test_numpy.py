"""Secret arrays against NumPy itself."""

import copy
import math
import operator
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import tercet
from tercet._array import beside
from tercet._dispatch import FUNCTIONS, is_ufunc_name

RANDOM = np.random.default_rng(8)
ARRAYS = {
    "x": RANDOM.integers(-200, 200, (3, 4)) / 64,
    "y": RANDOM.integers(20, 200, (3, 4)) / 64 * RANDOM.choice([-1, 1], (3, 4)),
    "p": RANDOM.integers(20, 200, (3, 4)).astype(np.float32) / 64,
    "v": RANDOM.integers(-200, 200, 4) / 64,
    "t": RANDOM.integers(-200, 200, (2, 3, 4)) / 64,
    "h": np.array([-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 6, -6]),
    "i": RANDOM.integers(-20, 20, (3, 4)),
    "j": np.array([3, -2, 1, -7], np.int32),
    "u": np.array([200, 3, 0, 100], np.uint8),
    "k": np.array([2, 0, -1]),
    "b": RANDOM.random((3, 4)) < 0.5,
    "c": np.array([True, False, True, False]),
}
CASES = """
x + y; x - v; x * y; x / y; -x; +x; abs(x); x @ v; x ** 2; p ** 0.5; p ** v; 2 ** x; x ** 0; j ** 3
x + 1; 1 - x; 2.5 * p; x / 3; 1 / y; i + j; i * 0.5; i / j; j + p; u + 5; u * j; p + x; b + c; b * c
x // y; x % y; i // j; i % j; h // 1.5; h % -3; i // 3; u // 7; np.reciprocal(y); np.reciprocal(j)
x < y; x <= v; x > 0; i >= j; i == 3; x != x; u < 300; b == c; ~b; b & c; b | c; b ^ c; abs(u)
np.logical_not(i); np.logical_and(b, x); np.logical_or(i, c); np.logical_xor(b, True)
np.maximum(x, v); np.minimum(i, 2); np.fmax(x, 0); np.fmin(x, y); np.maximum(b, c); np.minimum(b, c)
np.fabs(x); np.sign(h); np.sign(i); np.floor(h); np.ceil(h); np.rint(h); np.trunc(h); np.floor(i)
np.square(x); np.sqrt(p); np.exp(x); np.exp2(x); np.expm1(x); np.log(p); np.log2(p); np.log10(p)
np.log1p(p); np.logaddexp(x, y); np.sin(x); np.cos(i); np.tan(x / 4); np.sinh(x); np.cosh(x)
np.tanh(x); np.arctanh(x / 4); np.deg2rad(x); np.radians(x); np.rad2deg(x); np.degrees(x)
np.hypot(x, y); np.signbit(h); np.copysign(p, y); np.heaviside(h, 0.5); np.conj(x); np.real(x)
np.isnan(x); np.isinf(i); np.isfinite(b); np.round(h); np.around(x + 0.001, 1); i.round()
np.where(b, x, y); np.where(x > 0, i, 0); np.where(i, 1, 2.5); np.where(c, b, False)
np.select([x > 1, x > 0], [x, y], -1); np.clip(x, -1, 1); x.clip(0, np.inf); np.clip(i, None, j)
np.isclose(x, x + (x > 0)); np.allclose(x, x); np.array_equal(i, i); np.isin(i, j)
np.isclose(u, u[::-1]); np.allclose(u * 0, u)
np.sort(x); np.sort(i, 0); np.sort(x, axis=None); np.argsort(i, kind="stable"); np.sort(b)
np.searchsorted(np.sort(v), x); np.searchsorted(np.sort(j), j, "right")
np.sum(x); x.sum(0); np.sum(t, (0, -1), keepdims=True); b.sum(); u.sum(); np.sum(x, ())
np.nansum(x); np.prod(x, 0); j.prod(); np.prod(t, (0, 1), keepdims=True); np.prod(x[:0], 0)
np.max(x); x.min(1); np.amax(t, (1, 2)); np.amin(i, 0, keepdims=True); b.max(0); np.ptp(x, 1)
np.argmax(x); x.argmin(0); np.argmax(b, 1, keepdims=True); np.argmin(t, keepdims=True)
np.cumprod(x, 1)
np.any(b); b.all(0); np.all(i); np.count_nonzero(i > 0, 1); np.cumsum(x); b.cumsum(1)
np.diff(x); np.diff(i, 2, 0); np.diff(b); np.trace(x); np.trace(t, 1, 1, 2)
np.add.reduce(x); np.maximum.reduce(x, axis=1); np.add.accumulate(v); np.multiply.outer(v, k)
np.linalg.norm(x); np.linalg.norm(i, 1, 0); np.linalg.norm(v, np.inf); np.linalg.norm(x, axis=1)
np.mean(x); i.mean(0); np.nanmean(p); np.var(x, 1); np.std(x); x.std(0, ddof=1, keepdims=True)
np.average(x); np.average(x, weights=p); np.average(x, 1, abs(v)); np.median(x); np.median(i, 0)
np.quantile(x, [0.1, 0.5, 1], 1, keepdims=True); np.percentile(t, 30, (0, 2))
np.cov(x); np.cov(v, j); np.cov(x, rowvar=False, bias=True); np.corrcoef(x); np.corrcoef(v, j)
np.histogram(h, 4, (-2.5, 2.5))[0]; np.histogram(i, [-10, 0, 5])[0]
np.dot(x, v); np.dot(x.T, y); np.dot(x, t.transpose(0, 2, 1)); np.dot(2, x)
i @ j; b @ c; t @ x.T; np.vdot(x, y); np.inner(x, t); np.outer(v, k); np.tensordot(t, x)
np.tensordot(t, x, (1, 0)); np.polyval([1, -2, 3], x); np.einsum("ij,kj", x, y)
np.einsum("bij,ij->b", t, x); np.einsum("ij,j,ik->k", x, v, y); np.einsum("ij->j", i)
x.reshape(2, -1); np.reshape(t, (4, 6)); t.ravel(); t.T; np.transpose(t, (1, -1, 0)); np.copy(x)
np.swapaxes(t, 0, -1); np.moveaxis(t, 0, -1); np.matrix_transpose(t); np.expand_dims(x, (0, -1))
np.squeeze(x[None, :, :1]); np.squeeze(x[None, :1], 1); np.atleast_1d(v[0]); np.atleast_2d(v)
np.broadcast_to(v, (2, 4)); np.broadcast_arrays(x, v)[1]; x.astype(np.int32); np.astype(i, float)
np.concatenate([x, i]); np.concatenate([x, v], None); np.stack([x, y], -1); np.vstack([x, v])
np.hstack([v, k]); np.hstack([x, y]); np.column_stack([x, k]); np.append(v, 1)
np.split(x, 2, 1)[1]; np.array_split(x, 2)[1]; np.flip(t); np.flip(t, 1); np.fliplr(x); np.flipud(x)
np.repeat(v, [1, 0, 2, 3]); x.repeat(2, 0); np.tile(v, (2, 2)); np.roll(x, 1); np.rot90(x)
np.delete(x, 1, 0); np.diag(v); np.diagonal(x, 1); np.tril(x); np.triu(b, 1)
np.pad(x, 1); np.pad(i, ((0, 1), (2, 0)), constant_values=7); np.pad(v, 2, "reflect")
np.zeros_like(x); np.ones_like(b); np.full_like(i, 2.5, float)
np.shape(x)[0] + np.ndim(x) + np.size(x) * v
x[1]; x[-1, 2]; x[:, ::-1]; x[::-2, 1:3]; t[..., 0]; t[None, 1, ..., None]; x[5:]; x[3:-9:-1]
x[[2, 0]]; x[:, [[1], [-1]]]; t[0, :, [1, 2]]; x[[0, 1], [2, 3]]; x[public([True, False, True])]
x[public(np.eye(3, 4) > 0)]; x[: np.int64(2)]; x[2 : np.int64(-9) : -1]; np.tile(v, np.int64(2))
np.quantile(x, public(0.3)); np.histogram(i, public([-10, 0, 5]))[0]; np.repeat(v, np.int64(2))
v[k]; x[:, k]; np.take(x, k); x.take([1, 1], 1); np.take_along_axis(x, np.argsort(y), 1)
np.take_along_axis(x, public([[1], [0], [3]]), 1); np.stack(list(x))
"""
CASES = [case.strip() for case in re.split("[;\n]", CASES) if case.strip()]
CASES += [
    f"np.{name}({'p / 4' if getattr(np, name).nin == 1 else 'p, p[::-1]'})"
    for name in filter(is_ufunc_name, tercet._core.elementwise_names())
]


def compare_all(place):
    secrets = {name: place(array) for name, array in ARRAYS.items()}
    faults = []
    for case in CASES:
        wanted = np.asarray(eval(case, {"np": np, "public": np.array, **ARRAYS}))
        try:
            result = eval(case, {"np": np, "public": tercet.public, **secrets})
            assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
            tolerance = 1e-4 if wanted.dtype.kind == "f" else 0
            np.testing.assert_allclose(
                tercet.get(result), wanted, tolerance, tolerance, strict=True
            )
        except Exception as error:
            faults.append(f"{case}: {error!r}")
    assert not faults, "\n".join(faults)


def test_shared_arrays_agree_with_numpy(session):
    compare_all(session.share)


def test_remote_arrays_agree_with_numpy(session):
    compare_all(lambda array: session.send(array, "alice"))


def test_the_cases_reach_every_function(monkeypatch):
    reached = set()

    def noting(function, implementation):
        return lambda *args, **options: reached.add(function) or implementation(*args, **options)

    for function, implementation in list(FUNCTIONS.items()):
        monkeypatch.setitem(FUNCTIONS, function, noting(function, implementation))
    compare_all(tercet.Session.local("plain", frac_bits=20).share)
    assert reached == set(FUNCTIONS)
    assert len(reached) >= 60


def table_of_functions():
    """A row for each module of `tercet._numpy`, and one for `tercet.nn`."""
    rows = {}
    for function, implementation in FUNCTIONS.items():
        if function is not operator.getitem:
            name = function.__name__
            name = name if hasattr(np, name) else f"linalg.{name}"
            rows.setdefault(implementation.__module__.split(".")[-1].title(), []).append(name)
    rows = [*sorted(rows.items()), ("In `tercet.nn`", tercet.nn.__all__)]
    lines = (f"| {kind} | {' '.join(f'`{x}`' for x in sorted(names))} |\n" for kind, names in rows)
    return "| Kind | Functions |\n|---|---|\n" + "".join(lines)


def test_the_manual_lists_every_function():
    path = Path(__file__).parents[2] / "docs/python.md"
    opening = "<!-- Generated by: TERCET_WRITE_DOCS=1 pytest tests/python/test_numpy.py -->\n\n"
    before, rest = path.read_text().split(opening)
    table, after = rest.split("\n\n", 1)
    if "TERCET_WRITE_DOCS" in os.environ:
        path.write_text(f"{before}{opening}{table_of_functions()}\n{after}")
        pytest.skip(f"wrote {path}")
    assert f"{table}\n" == table_of_functions(), opening


def test_functions_of_networks_agree_with_their_formulas(session):
    clear = ARRAYS["x"]
    x, exponentials = session.share(clear), np.exp(clear)
    softmax = exponentials / exponentials.sum(-1, keepdims=True)
    erf = np.vectorize(math.erf)
    for name, wanted in {
        "relu": np.maximum(clear, 0),
        "sigmoid": exponentials / (1 + exponentials),
        "silu": clear * exponentials / (1 + exponentials),
        "softplus": np.log1p(exponentials),
        "erf": erf(clear),
        "gelu": clear * (1 + erf(clear / 2**0.5)) / 2,
        "softmax": softmax,
        "log_softmax": np.log(softmax),
    }.items():
        np.testing.assert_allclose(getattr(tercet.nn, name)(x).get(), wanted, atol=1e-5)
    assert (tercet.nn.one_hot(session.share([2, 0]), 3).get() == np.eye(3)[[2, 0]]).all()


@pytest.mark.parametrize(
    "attempt",
    [np.asarray, np.array, bool, float, int, pickle.dumps, lambda x: 1 in x, lambda x: max(x, 0)]
    + [lambda x: np.ones(1)[x], lambda x: np.savez("never.npz", x), lambda x: f"{x:.2f}"]
    + [operator.index, math.exp, np.float64, range, lambda x: [1, 2][x], lambda x: np.full(2, x)],
)
def test_nothing_but_get_reveals(attempt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = tercet.Session.local()
    x = session.share(np.array([31337.0]))
    with pytest.raises(TypeError):
        attempt(x)
    assert "31337" not in f"{x} {x!r} {[x]}"
    assert session.statistics().output.total_bytes == 0


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("np.linalg.inv(x)", "numpy.linalg.inv is not supported on secret arrays"),
        ("np.arcsin(x)", "numpy.arcsin is not supported"),
        ("np.unique(x)", "numpy.unique is not supported"),
        ("np.add.at(x, 0, 1)", "numpy.add.at is not supported"),
        ("np.sum(x, where=True)", "numpy.sum on secret arrays: .*'where'"),
        ("np.add(x, 1, out=x)", "numpy.add on secret arrays: .*'out'"),
        ("np.ones((3, 4)).__iadd__(x)", "'out'"),
        ("np.reshape(x, 12, order='F')", "'order'"),
        ("np.where(x > 0)", "needs two choices"),
        ("x[x > 0]", "a secret mask"),
        ("x.__setitem__(0, 1)", "never changes"),
        ("np.histogram(x)", "needs its edges"),
        ("np.tile([1, 2], x)", "only as its first argument"),
        ("np.sum(x, dtype=bool)", "use np.any"),
        ("x + 1j", "complex"),
    ],
)
def test_what_is_not_supported_says_so(case, message):
    with pytest.raises(TypeError, match=message):
        eval(case, {"np": np, "x": tercet.Session.local().share(ARRAYS["x"])})


def test_a_clear_array_is_shared_and_is_never_published_unasked(session):
    clear = ARRAYS["x"]
    x = session.share(clear)
    assert beside(clear, x)._session == x._session  # a constant would have none
    np.testing.assert_allclose((clear - x * clear).get(), clear - clear**2)
    remote = session.send(clear, "bob")
    with pytest.raises(tercet.RefusedError, match="others would see it"):
        remote * clear
    with pytest.raises(tercet.RefusedError, match="others would see it"):
        plan_of(lambda x: x * clear)
    np.testing.assert_allclose((remote * tercet.public(clear)).get(), clear**2)


def test_no_part_or_sum_of_a_clear_array_becomes_a_constant(monkeypatch):
    clear, constants, constant = np.array([31337.0, 2, 1, 60_000]), [], tercet._core.constant
    monkeypatch.setattr(tercet._core, "constant", lambda x: constants.append(x) or constant(x))
    v = tercet.Session.local(frac_bits=20).share(ARRAYS["v"])
    wanted = np.average(ARRAYS["v"], weights=clear)
    np.testing.assert_allclose(np.average(v, weights=clear).get(), wanted, atol=1e-5)
    np.testing.assert_allclose(np.polyval(clear, v).get(), np.polyval(clear, ARRAYS["v"]), 1e-5)
    assert not any(map(np.any, constants))


def test_a_small_scalar_keeps_its_digits_when_it_is_shared():
    clear = np.array([30_000.0, -7])
    x = tercet.Session.local().share(clear)
    np.testing.assert_allclose((np.float32(3e-6) * x).get(), clear * 3e-6, atol=1e-4)
    np.testing.assert_allclose((x / np.int64(700_000)).get(), clear / 700_000, atol=1e-4)


def test_a_large_move_that_an_array_steers_is_refused_and_a_public_one_is_not():
    clear = np.arange(10_000)
    x = tercet.Session.local().share(clear)
    with pytest.raises(tercet.RefusedError, match="would take too long.*tercet.public"):
        np.roll(x, clear[3])
    assert (np.roll(x, tercet.public(clear[3])).get() == np.roll(clear, 3)).all()


def test_a_difference_of_unsigned_integers_has_its_true_size(session):
    x, y = (session.share(np.uint8(values)) for values in ([3, 200], [250, 1]))
    assert abs(x - y).get().tolist() == [247, 199]


def plan_of(function):
    return tercet.plan(tercet.Input((3, 4), "alice"), recipients="alice")(function)


def test_an_array_never_changes():
    x = same = tercet.Session.local().share([1, 2])
    x += 1
    assert (x.get().tolist(), same.get().tolist()) == ([2, 3], [1, 2])
    assert copy.deepcopy(x).get().tolist() == [2, 3]


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype=">i4").reshape(2, 3),
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.arange(12, dtype=np.float16)[::-3],
        np.frombuffer(bytes(range(9)), np.int32, 2, 1),
        np.broadcast_to(np.uint64(7), (2, 2)),
        np.array([1, 2], np.longlong),
        np.zeros((0, 3)),
        np.array(True),
    ],
)
def test_arrays_of_any_layout_come_back_the_same(array):
    result = tercet.Session.local().share(array).get()
    np.testing.assert_array_equal(result, array.astype(array.dtype.name), strict=True)


def test_values_that_would_be_misread_are_refused():
    session = tercet.Session.local()
    for value in (["a"], [1j], [None], np.ma.masked_less([1.0, 2.0], 2)):
        with pytest.raises(TypeError):
            session.share(value)
    with pytest.raises(tercet.RefusedError, match="NaN"):
        session.share([np.nan])
    with pytest.raises(IndexError):
        session.share([1, 2])[2]
    with pytest.raises(tercet.RangeError):
        (session.share(np.uint8(200)) + 100).get()
