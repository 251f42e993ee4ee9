"""Linear systems against NumPy, and regressions against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import tercet
from tercet import RangeError, Session, regression


def matrix(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def on_shares(function, *arrays, **settings):
    with Session.local(**settings) as session:
        return tercet.get(function(*map(session.share, arrays)))


def assert_digits(got, want, digits=6):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_allclose(
        got, want, rtol=10.0**-digits, atol=10.0**-digits * abs(want).min(initial=1)
    )


@pytest.mark.parametrize("size", [1, 2, 7])
def test_solve_and_inv_in_any_units(size):
    units = 10.0 ** np.linspace(-4, 7, size)
    a, b = matrix(size, size) * units * units[::-1, None], matrix(size, 2, seed=1)
    a[0, 0] *= size == 1  # so that it needs a pivot
    assert_digits(on_shares(np.linalg.solve, a, b), np.linalg.solve(a, b), 5)
    assert_digits(on_shares(np.linalg.solve, a, b[:, 0]), np.linalg.solve(a, b[:, 0]), 5)
    assert_digits(on_shares(np.linalg.inv, a), np.linalg.inv(a), 5)


@pytest.mark.parametrize("settings", [{"range": "wide"}, {"protocol": "replicated"}], ids=str)
def test_stacks_of_matrices(settings):
    a = np.float32(matrix(2, 3, 3) + 3 * np.eye(3))
    np.testing.assert_allclose(on_shares(np.linalg.inv, a, **settings), np.linalg.inv(a), atol=1e-6)
    square = a @ np.swapaxes(a, 1, 2)
    for function in (np.linalg.cholesky, np.linalg.eigvalsh):
        got = on_shares(function, square, **settings)
        assert got.dtype == np.float32
        np.testing.assert_allclose(got, function(square), atol=1e-4)


def test_cholesky_reads_one_triangle():
    root = matrix(5, 9) * 10.0 ** np.arange(-2, 3)[:, None]
    a = np.tril(root @ root.T)
    np.testing.assert_allclose(on_shares(np.linalg.cholesky, a), np.linalg.cholesky(a), rtol=1e-6)


@pytest.mark.parametrize(
    "a", [matrix(1, 1), matrix(5, 5) * 1e5, matrix(8, 8), np.ones((4, 4)), np.eye(3)]
)
def test_eigh(a):
    values, vectors = on_shares(np.linalg.eigh, a)
    want, size = np.linalg.eigvalsh(a), abs(a).max()
    np.testing.assert_allclose(values, want, atol=1e-6 * size)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(a)), atol=1e-6)
    np.testing.assert_allclose(np.tril(vectors * values @ vectors.T), np.tril(a), atol=1e-6 * size)


@pytest.mark.parametrize("shape", [(20, 3), (3, 3), (2, 4)])
def test_lstsq(shape):
    a, b = matrix(*shape) * [1, 100, 0.1, 3][: shape[1]], matrix(shape[0])
    with Session.local() as session:
        x, residuals, rank, values = np.linalg.lstsq(session.share(a), b)
        got = x.get(), residuals.get(), np.int32(rank), values.get()
    for own, want in zip(got, np.linalg.lstsq(a, b), strict=True):
        assert_digits(own, want, 4)


@pytest.mark.parametrize("settings", [{}, {"range": "wide"}], ids=str)
@pytest.mark.parametrize(
    "function",
    [np.linalg.inv, np.linalg.cholesky, lambda a: np.linalg.lstsq(a, np.ones(3))[0]],
)
def test_a_singular_system_is_an_error(settings, function):
    root = matrix(3, 2)
    for a in (root @ root.T, np.zeros((3, 3))):
        with pytest.raises(RangeError, match="singular"):
            on_shares(function, a, **settings)


def patients(count=500):
    z = matrix(count, 5)
    frame = pd.DataFrame(
        z[:, :4] * [12, 3e4, 0.002, 5] + [50, 6e4, 0.01, 2010], columns=list("abcd")
    )
    frame["smoker"] = z[:, 0] + matrix(count) > 0.5
    score = z[:, :4] @ [0.8, -0.5, 0.4, 0.3] + frame.smoker + 1.5 * z[:, 4]
    return frame, score * 1000 + 20000, score > 0.5


def assert_fit(fit, want):
    np.testing.assert_allclose(fit.params.get(), want.params, rtol=2e-5)
    np.testing.assert_allclose(fit.bse.get(), want.bse, rtol=2e-5)


def test_regressions_on_tables_agree_with_statsmodels():
    frame, cost, ill = patients()
    is_kept = frame.a < 65
    design = sm.add_constant(frame[is_kept].astype(float))
    with Session.local() as session:
        table = session.table(frame.assign(cost=cost, ill=ill), capacity=512)
        table = table[table.a < 65]
        fit = regression.linear(table.cost, table[list(frame)])
        assert_fit(fit, sm.OLS(cost[is_kept], design).fit())
        assert tercet.get(fit).index.tolist() == list(design)
        fit = regression.logistic(table.ill, table[list(frame)])
        assert_fit(fit, sm.Logit(ill[is_kept], design).fit(disp=False))


def test_regressions_in_the_wide_range_without_an_intercept():
    frame, cost, ill = patients()
    x = frame[["a", "c", "smoker"]].to_numpy(float)
    with Session.local(range="wide") as session:
        assert_fit(
            regression.linear(cost, session.share(x), intercept=False), sm.OLS(cost, x).fit()
        )
        fit = regression.logistic(ill, session.share(x), intercept=False)
        assert_fit(fit, sm.Logit(ill, x).fit(disp=False))


def test_a_regression_without_an_answer_is_an_error():
    x = matrix(30, 2)
    with Session.local() as session:
        with pytest.raises(RangeError, match="singular"):
            regression.linear(x[:, 0], session.share(np.c_[x, x.sum(1)])).get()
        with pytest.raises(RangeError, match="not converged"):
            regression.logistic(x[:, 0] > 0, session.share(x)).get()
