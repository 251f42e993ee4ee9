"""Random graphs at default settings stay within the interval that the documented errors give."""

import numpy as np
import pytest

import tercet

SHAPE = (3, 3)


class Interval:
    """Where each element of a result may lie, when a unit is `unit`."""

    def __init__(self, low, high, unit):
        self.low, self.high, self.unit = low, high, unit

    def spanning(self, ends, units=0.0, relative=0.0):
        low, high = np.min(ends, axis=0), np.max(ends, axis=0)
        error = units * self.unit + (relative + 2.0**-50) * np.maximum(abs(low), abs(high))
        return Interval(low - error, high + error, self.unit)

    def monotone(self, function, *errors):
        return self.spanning([function(self.low), function(self.high)], *errors)

    def corners(self, other, function, *errors):
        ends = [function(x, y) for x in (self.low, self.high) for y in (other.low, other.high)]
        return self.spanning(ends, *errors)

    def summed(self, axis, units=0.0):
        slack = 2.0**-50 * np.maximum(abs(self.low), abs(self.high))
        return self.spanning([(self.low - slack).sum(axis), (self.high + slack).sum(axis)], units)

    def absolute(self):
        nearest = np.clip(0, self.low, self.high)
        return self.spanning([abs(nearest), abs(self.low), abs(self.high)])

    def quotient(self, other):
        result = self.corners(other, np.divide, 3, 3e-8)
        is_unbounded = (other.low <= 0) & (other.high >= 0)
        result.low[is_unbounded], result.high[is_unbounded] = -np.inf, np.inf
        return result

    def matmul(self, other):
        left = self.monotone(lambda x: x[:, :, None])
        return left.corners(other, np.multiply).summed(1, 1)


def column_sums(x):
    return x.summed(0).monotone(lambda sums: np.broadcast_to(sums, SHAPE))


def root(x):
    return x.monotone(lambda end: np.sqrt(np.maximum(end, 0)), 1.5, 3e-8)


# Each step on arrays, and on intervals.
STEPS = [
    (lambda x, y: x + y, lambda x, y: x.corners(y, np.add)),
    (lambda x, y: x - y, lambda x, y: x.corners(y, np.subtract)),
    (lambda x, y: x * y, lambda x, y: x.corners(y, np.multiply, 1)),
    (lambda x, y: x / y, Interval.quotient),
    (lambda x, y: x @ y, Interval.matmul),
    (np.maximum, lambda x, y: x.corners(y, np.maximum)),
    (lambda x, y: x.T, lambda x, y: x.monotone(np.transpose)),
    (lambda x, y: x * 0.375, lambda x, y: x.monotone(lambda end: end * 0.375, 2, 1e-9)),
    (lambda x, y: x * 1000, lambda x, y: x.monotone(lambda end: end * 1000)),
    (lambda x, y: np.maximum(x, 0), lambda x, y: x.monotone(lambda end: np.maximum(end, 0))),
    (lambda x, y: np.broadcast_to(x.sum(0), SHAPE), lambda x, y: column_sums(x)),
    (
        lambda x, y: np.broadcast_to(x.mean(0), SHAPE),
        lambda x, y: column_sums(x).monotone(lambda end: end / 3, 2, 1e-9),
    ),
    (lambda x, y: np.sqrt(abs(x)), lambda x, y: root(x.absolute())),
    (
        lambda x, y: np.sqrt(x * x + y * y),
        lambda x, y: root(
            x.corners(x, np.multiply, 1).corners(y.corners(y, np.multiply, 1), np.add)
        ),
    ),
    (
        lambda x, y: np.log(abs(x)),
        lambda x, y: x.absolute().monotone(lambda end: np.log(np.maximum(end, 0)), 1.2),
    ),
    (lambda x, y: np.exp(x), lambda x, y: x.monotone(np.exp, 1.5, 4e-6)),
    (lambda x, y: np.tanh(x), lambda x, y: x.monotone(np.tanh, 1.5)),
]


def values_of(graph, inputs, kind):
    values = list(inputs)
    for step, other in graph:
        values.append(STEPS[step][kind](values[-1], values[other]))
    return values


def fault_of(seed, **settings):
    random = np.random.default_rng(seed)
    dtype = np.float32 if seed % 3 == 0 else np.float64
    inputs = [
        (random.choice([-1, 1], SHAPE) * 10 ** (power + random.random(SHAPE))).astype(dtype)
        for power in random.integers(-9, 15, 2)
    ]
    graph = [(random.integers(len(STEPS)), random.integers(2 + i)) for i in range(3)]
    exact = values_of(graph, [x.astype(np.float64) for x in inputs], 0)
    sizes = abs(np.stack(exact))
    must_answer = dtype == np.float64 and ((sizes >= 1e-6) & (sizes <= 1e12)).all()

    with tercet.Session.local(**settings) as session:
        try:
            # No step on the way is kept, so each runs as it would in a longer program.
            result = values_of(graph, map(session.share, inputs), 0)[-1]
            found = tercet.get(result).astype(np.float64)
        except tercet.Error as error:
            return str(error) if must_answer or "range" not in str(error) else None
        unit = 2.0**-session.settings.frac_bits

    encoded = [Interval(x - unit / 2, x + unit / 2, unit) for x in exact[:2]]
    bounds = values_of(graph, encoded, 1)[-1]
    bounds = bounds.monotone(lambda end: end, 0, np.finfo(dtype).eps)
    is_outside = (found < bounds.low) | (found > bounds.high)
    return f"{found[is_outside]} for {exact[-1][is_outside]}" if is_outside.any() else None


def faults_of(seeds, **settings):
    with np.errstate(all="ignore"):
        return {seed: fault for seed in seeds if (fault := fault_of(seed, **settings))}


@pytest.mark.parametrize(
    ("protocol", "count"), [("beaver", 400), ("snn", 60), ("fss", 60), ("replicated", 60)]
)
def test_a_random_graph_is_right_or_gives_a_range_error(protocol, count):
    assert faults_of(range(count), protocol=protocol) == {}


def test_without_the_guard_some_are_wrong():
    assert any(" for " in fault for fault in faults_of(range(60), guard=False).values())


def cents(random):
    return np.round(random.lognormal(16, 1, (2, 200)))


def milliseconds(random):
    return random.uniform(1.70e12, 1.79e12, (2, 200)).round()


def rates(random):
    return np.round(random.uniform(1e-6, 9e-6, (2, 200)) * 2**32) / 2**32


STATISTICS = {
    "mean": lambda x: np.mean(x, axis=1),
    "var": lambda x: np.var(x, axis=1, ddof=1),
    "std": lambda x: np.std(x, axis=1, ddof=1),
    "cov": np.cov,
    "corrcoef": np.corrcoef,
    "average": lambda x: np.average(x[0], weights=x[1]),
    "norm": lambda x: np.linalg.norm(x, axis=1),
    "hypot": lambda x: np.hypot(x[0, :3], x[1, :3]),
}


@pytest.mark.parametrize("draw", [cents, milliseconds, rates])
@pytest.mark.parametrize("name", STATISTICS)
def test_statistics_are_right_in_the_wide_range_with_no_rerun(name, draw):
    data = draw(np.random.default_rng(0))
    with tercet.Session.local(range="wide") as session:
        found = tercet.get(STATISTICS[name](session.share(data)))
    unit = 2.0**-32
    allowed = 3 * unit / data.std() + 1e-8 if name == "corrcoef" else 4 * unit
    np.testing.assert_allclose(found, STATISTICS[name](data), rtol=1e-9, atol=allowed)


@pytest.mark.parametrize("reuses", [False, True])
def test_a_root_gets_all_bits_of_a_product_after_any_chain(reuses):
    """Adam's second moment is such a chain, and its handle is alive when the session catches up."""
    session = tercet.Session.local(range="wide")
    clear = np.array([0.5, 1.5, 3.0])
    for length in range(12):
        x = session.share(clear)
        mean = x * x
        for _ in range(length):
            mean = mean + (x * x - mean) * 0.1 if reuses else mean + 0.0
        tiny = mean * 2.0**-32
        np.testing.assert_allclose(session.get(np.sqrt(tiny)), clear * 2.0**-16, rtol=0.01)
