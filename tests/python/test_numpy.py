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
from tercet._numpy.missing import _WITH_NAN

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
np.digitize(x, [-1, 0, 2]); np.digitize(i, [5, 3, -9], True)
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


def cases_in(text):
    return [case.strip() for case in re.split("[;\n]", text) if case.strip()]


CASES = cases_in(CASES)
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


DTYPES = ["bool", "int8", "uint8", "int32", "int64", "float32", "float64"]
SCALARS = [True, 1, 1.0, np.int8(1), np.int64(1), np.float32(1), np.float64(1)]
WITH_A_SCALAR = """
a + z; z - a; a * z; a / z; a // z; a % z; a < z; a == z; np.maximum(a, z); np.heaviside(a, z)
np.where(a > 0, a, z); np.clip(a, z, None); np.clip(a, 0, z); np.select([a > 0, a < 1], [z, a])
np.append(a, z); np.stack([a[0], z]); np.full_like(a, z); np.pad(a, 1, constant_values=z)
np.dot(a, z); np.inner(z, a); np.outer(a, z); np.add.outer(a, z); np.polyval([z, z], a)
np.isclose(a, z); np.searchsorted(np.sort(a), z); np.quantile(a, z); np.percentile(a, z)
np.average(a, weights=np.broadcast_to(z, 3))
"""


def differences(cases, clear, secret, compares_values=True):
    """Of the cases that NumPy itself takes."""
    for case in cases:
        try:
            with np.errstate(all="ignore"):
                wanted = np.asarray(eval(case, {"np": np, "public": np.array, **clear}))
        except (TypeError, ValueError, OverflowError):
            continue
        try:
            result = eval(case, {"np": np, "public": tercet.public, **clear, **secret})
            assert result.dtype == wanted.dtype, f"{result.dtype} for {wanted.dtype}"
            if compares_values:
                tolerance = 1e-4 if wanted.dtype.kind == "f" else 0
                np.testing.assert_allclose(tercet.get(result), wanted, 0, tolerance, strict=True)
        except Exception as error:
            yield f"{case} with {clear.get('z')!r}: {error!r}"


@pytest.mark.filterwarnings("ignore:Converting input from bool")
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_function_gives_numpys_type(dtype):
    share = tercet.Session.local("plain").share
    clear = {name: x if name in "kbc" else abs(x).astype(dtype) for name, x in ARRAYS.items()}
    # Secret integer powers are refused, and so is a literal that the type cannot hold. For
    # booleans, NumPy's own `x ** 2` has another type than `np.power(x, 2)`.
    known = ("x ** 2 ", "p ** v ", "2 ** x ", "np.pow(", "np.select(") if dtype[0] != "f" else ()
    cases = [case for case in CASES if not f"{case} ".startswith(known)]
    secret = {name: share(x) for name, x in clear.items()}
    assert not list(differences(cases, clear, secret, compares_values=False))


@pytest.mark.parametrize("dtype", DTYPES)
def test_scalars_of_every_kind_give_numpys_values_and_types(dtype):
    a = np.array([1, 0, 1], dtype)
    secret = {"a": tercet.Session.local("plain", frac_bits=20).share(a)}
    cases = cases_in(WITH_A_SCALAR)
    assert not [fault for z in SCALARS for fault in differences(cases, {"a": a, "z": z}, secret)]


@pytest.mark.parametrize("z", [1000.05, np.float32(1000.05), np.float64(1000.05), 2**24 + 1])
def test_a_literal_takes_the_precision_of_the_array_that_it_is_compared_with(z):
    cases = """a < z; a <= z; z < a; a >= z; a == z; a != z; np.equal.outer(a, z); np.isin(a, [z])
    np.maximum(a, z) == z; np.clip(a, 0, z) == z; np.histogram(a, 2, (0, z))[0]"""
    share = tercet.Session.local(ring_bits=128, frac_bits=32).share
    for dtype in (np.float32, np.float64):
        a = np.array([z, 2 * z, 1], dtype)
        assert not list(differences(cases_in(cases), {"a": a, "z": z}, {"a": share(a)}))


BOUNDED = """
a < z; a >= z; -z <= a; -z > a; a == z; a != -z; np.maximum(a, -z); np.fmin(z, a); np.clip(a, -z, z)
np.clip(a, 0, z); a < public([z, 1, -z]); np.minimum(a, public([0, z, z])); np.searchsorted(a, z)
np.histogram(a, [-z, 0, z])[0]; np.digitize(a, [-z, 0, z]); np.maximum(a * a, -z)
"""
BOUNDED_BY_ARRAYS = """
a < np.array([z, 1, -z]); np.array([z, 1, -z]) <= a; np.clip(a, np.array([-z, 1, -z]), 2)
np.histogram(a, np.array([-z, 0, z]))[0]; np.digitize(a, np.array([-z, 0, z])); np.isin(a, [3, z])
"""


@pytest.mark.parametrize("settings", [{"guard": False}, {"guard": True}, {"max_abs": 100}])
@pytest.mark.parametrize("dtype", ["int64", "float32", "float64"])
def test_a_bound_may_be_infinite_or_beyond_the_ring(dtype, settings):
    a = np.array([-2.5, 0.5, 3]).astype(dtype)
    secret = {"a": tercet.Session.local(ring_bits=64, frac_bits=16, **settings).share(a)}
    for z in (np.inf, np.float32(np.inf), np.finfo(float).max, np.finfo(np.float32).max, 1e30):
        assert not list(differences(cases_in(BOUNDED), {"a": a, "z": z}, secret))
    assert not list(differences(cases_in(BOUNDED), {"a": a, "z": 2**63 - 1}, secret))
    assert not list(differences(cases_in(BOUNDED_BY_ARRAYS), {"a": a, "z": np.inf}, secret))


def test_a_plan_with_an_infinite_bound_is_saved_and_runs():
    counts = plan_of(lambda x: np.histogram(x, [-np.inf, 0, np.inf])[0])
    results = tercet.Session.local().run(
        tercet.Plan.from_json(counts.to_json()), {"x": ARRAYS["x"]}
    )
    assert results["<lambda>"].tolist() == [(ARRAYS["x"] < 0).sum(), (ARRAYS["x"] >= 0).sum()]


@pytest.mark.parametrize(
    "case", ["x + np.inf", "np.maximum(x, np.inf)", "np.where(x > 0, x, -np.inf).max()"]
)
def test_infinity_that_would_be_a_value_is_refused(case):
    with pytest.raises(tercet.RefusedError, match="infinity may only be compared with"):
        eval(case, {"np": np, "x": tercet.Session.local().share(ARRAYS["x"])})


MASKED = """
s - (1 - m) * 1e10; s + (1 - m) * -1e12; (m - 1) * 1e30 + s; s + -(1e10 * (1 - m)); s + m * 1e10
s + (1 - m) * np.finfo(np.float32).min; np.where(b, s, -np.inf); np.where(~b, -1e30, s)
s + np.where(b, 0, -np.inf); s - np.where(b, 0, 1e10); (s + np.where(b, 0, -np.inf)) / 8
s - ~b * 2e9; s + causal; s + public(causal)
s + causal + np.where(b, 0, -1e10); s - (1 - m) * 1e10 + causal
s + ((1 - m) * -1e10).astype(np.float32)[None, :, :]; np.where(causal < 0, -np.inf, s)
s - (1 - m) * 1e10 - (1 - m[:1]) * 1e10; np.where(b, s + causal, -np.inf)
"""


def softmax_of(scores):
    exponentials = np.exp(scores - scores.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


@pytest.mark.parametrize("frac_bits", [16, 20])
def test_an_attention_mask_needs_no_wider_ring(frac_bits):
    b = np.array([[1, 1, 0, 1], [1, 0, 1, 0], [1, 1, 1, 0]], bool)
    clear = {"t": ARRAYS["t"], "p": ARRAYS["p"], "m": b.astype(np.float32), "b": b}
    share = tercet.Session.local(ring_bits=64, frac_bits=frac_bits, guard=True).share
    secret = {name: share(x) for name, x in clear.items()}
    for names, public in ((clear, np.array), (secret, tercet.public)):
        causal = np.triu(np.full((3, 4), -np.inf), 1)
        names.update(np=np, public=public, causal=causal)
    for case in cases_in(MASKED):
        wanted, scores = (eval(case, {**x, "s": x["t"] * x["p"]}) for x in (clear, secret))
        found = tercet.nn.softmax(scores).get()
        np.testing.assert_allclose(found, softmax_of(wanted), 0, 1e-3, err_msg=case, strict=True)


def test_a_vast_factor_that_is_no_mask_keeps_its_meaning():
    scores, rates = ARRAYS["x"], abs(ARRAYS["i"]) * 2.0**-36
    share = tercet.Session.local(ring_bits=128, frac_bits=40).share
    sums = share(scores) - share(rates) * 1e10
    np.testing.assert_allclose(sums.get(), scores - rates * 1e10, atol=1e-6)
    np.testing.assert_allclose(
        tercet.nn.softmax(sums).get(), softmax_of(scores - rates * 1e10), atol=0.01
    )


def test_the_cases_reach_every_function(monkeypatch):
    reached = set()

    def noting(function, implementation):
        return lambda *args, **options: reached.add(function) or implementation(*args, **options)

    for function, implementation in list(FUNCTIONS.items()):
        monkeypatch.setitem(FUNCTIONS, function, noting(function, implementation))
    compare_all(tercet.Session.local("plain", frac_bits=20).share)
    # test_linear_algebra.py and test_numpy_searching.py have these.
    elsewhere = {np.unique, np.bincount, *_WITH_NAN} - {np.nan_to_num}
    elsewhere |= {getattr(np.linalg, x) for x in "solve inv lstsq cholesky eigh eigvalsh".split()}
    assert reached | elsewhere == set(FUNCTIONS)
    assert len(reached) >= 60


def table_of_functions():
    """A row for each module of `tercet._numpy`, and one for `tercet.nn`."""
    rows = {}
    for function, implementation in FUNCTIONS.items():
        if function is not operator.getitem:
            name = function.__name__
            name = name if hasattr(np, name) else f"linalg.{name}"
            kind = "missing" if function in _WITH_NAN else implementation.__module__.split(".")[-1]
            rows.setdefault(kind.replace("_", " ").capitalize(), []).append(name)
    rows = [*sorted(rows.items()), ("In `tercet.nn`", tercet.nn.__all__)]
    lines = (f"| {kind} | {' '.join(f'`{x}`' for x in sorted(names))} |\n" for kind, names in rows)
    return "| Kind | Functions |\n|---|---|\n" + "".join(lines)


def test_the_manual_lists_every_function():
    path = Path(__file__).parents[2] / "docs/reference/numpy.md"
    opening = "<!-- Generated by: TERCET_WRITE_DOCS=1 pytest tests/python/test_numpy.py -->\n\n"
    before, table = path.read_text().split(opening)
    if "TERCET_WRITE_DOCS" in os.environ:
        path.write_text(f"{before}{opening}{table_of_functions()}")
        pytest.skip(f"wrote {path}")
    assert table == table_of_functions(), opening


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
        ("np.linalg.svd(x)", "numpy.linalg.svd is not supported on secret arrays"),
        ("np.arcsin(x)", "numpy.arcsin is not supported"),
        ("np.nonzero(x)", "numpy.nonzero is not supported"),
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
