"""Every operation on secret tables, against pandas on seeded random frames."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tercet
from tercet import RangeError, RefusedError, Session

NAMES = ["Åsa", "Zoë", "李雷", "bob", "Bob", "", "a name that takes three words", "🙂"]
REGIONS = pd.CategoricalDtype(["north", "Süd", "east", "west"], ordered=True)


def random_frame(rows, seed):
    random = np.random.default_rng([rows, seed])

    def with_gaps(values, dtype=None):
        return pd.Series(values, dtype=dtype).where(random.random(rows) > 0.2)

    days = pd.to_timedelta(random.integers(-400, 400, rows), "D")
    return pd.DataFrame(
        {
            "row": np.arange(rows, dtype=np.int16),
            "key": random.integers(-3, 4, rows).astype(np.int8),
            "large": random.choice([-(2**62), -5, 0, 2**53 + 1, 2**53 + 2], rows),
            "count": with_gaps(random.integers(0, 4, rows), "Int32"),
            "x": with_gaps(random.integers(-40, 40, rows) / 8),
            "flag": random.random(rows) < 0.5,
            "name": with_gaps(random.choice(NAMES, rows), str),
            "region": with_gaps(random.choice(["north", "Süd", "west"], rows), REGIONS),
            "seen": with_gaps(pd.Timestamp("2000-03-01 06:30") + days).astype("M8[us]"),
        }
    )


def assert_same(got, want):
    options = {"check_dtype": False, "check_index_type": False, "rtol": 1e-6, "atol": 1e-6}
    if not isinstance(want, pd.DataFrame | pd.Series):
        assert (pd.isna(got) and pd.isna(want)) or got == want or got == pytest.approx(want)
        return
    if want.index.names == [None] and want.index.dtype.kind == "i":
        want = want.reset_index(drop=True)
    if isinstance(want, pd.Series):
        assert got.name == want.name
        got, want = got.to_frame("value"), want.to_frame("value")

    def plain(frame):
        frame = frame.reset_index(allow_duplicates=True).astype(object)
        return frame.where(frame.notna(), None)

    pd.testing.assert_frame_equal(plain(got), plain(want), check_column_type=False, **options)
    for name in want:
        if want[name].dtype.kind == "i":  # which must be exact
            assert plain(got)[name].tolist() == plain(want)[name].tolist()


def library_of(table):
    return pd if isinstance(table, pd.DataFrame) else tercet


def by(keys, **options):
    return lambda t: t.sort_values(keys, kind="stable", **options)


def computed(t):
    t = t.copy()
    t["sum"] = t["key"] * 3 - t["row"] + t["count"]
    t["ratio"] = t["x"] / (t["row"] + 1)
    return t.assign(one=1, word="é", half=lambda u: u["sum"] // 2, rest=t.key % 3, size=abs(-t.x))


ALONE = {
    "all": lambda t: t,
    "select": lambda t: t[["name", "key"]].rename(columns={"key": "k"}),
    "drop": lambda t: t.drop(columns=["name", "seen"]),
    "column": lambda t: t["region"],
    "filter": lambda t: t[(t.x > 0) | ~t.flag & (t.name != "Zoë")],
    "filter masked": lambda t: t[(t["count"] >= 2) | (t.key == 0)][["row"]],
    "filter twice": lambda t: (u := t[t.flag])[u.region > "north"].head(3),
    "filter texts": lambda t: t[(t.name < "Zoë") & (t.seen >= "2000-01-31")].row,
    "between": lambda t: t[t.x.between(-1, 2.5)].row,
    "computed": computed,
    "where": lambda t: t.x.where(t.flag, -1.5),
    "where text": lambda t: t.name.mask(t.key > 0, "größer"),
    "where table": lambda t: t[["x", "key"]].where(t.flag),
    "fill": lambda t: t.fillna({"x": 0.25, "count": 7, "name": "?", "region": "east"}),
    "missing": lambda t: t.dropna(subset=["x", "name"]).assign(gap=lambda u: u.seen.isna()),
    "clip and round": lambda t: (t.x.clip(-2, 3) ** 2).round(1),
    "dates": lambda t: t.assign(
        y=t.seen.dt.year,
        m=t.seen.dt.month,
        d=(t.seen - pd.Timestamp("2000-01-01")).dt.days,
        later=t.seen + datetime.timedelta(days=3),
    ),
    "cut": lambda t: library_of(t).cut(t.x, [-4, 0, 2, 4], labels=["low", "middle", "high"]),
    "isin list": lambda t: t.name.isin(["李雷", "", "nobody"]),
    "head": lambda t: t.head(4),
    "head none": lambda t: t.head(0),
    "sort": by("key"),
    "sort large": by("large", ascending=False),
    "sort reals": by("x", ascending=False, na_position="first"),
    "sort texts": by(["name", "seen"], ascending=[False, True]),
    "sort filtered": lambda t: by(["region", "flag", "count"])(t[t.key != 1]),
    "duplicates": lambda t: t.drop_duplicates(["name"]),
    "duplicates last": lambda t: t[t.row > 2].drop_duplicates(["key", "flag"], keep="last"),
    "duplicates none": lambda t: t[["count", "key"]].drop_duplicates(keep=False),
    "value counts": lambda t: by("name")(t.name.value_counts(sort=False).reset_index()),
    "value counts sorted": lambda t: t.key.value_counts().reset_index(drop=True),
    "category counts": lambda t: t.region.value_counts(sort=False),
    "group": lambda t: t.groupby("key").x.agg(
        ["count", "sum", "mean", "var", "std", "min", "max", "median"]
    ),
    "group texts": lambda t: t.groupby(["name", "flag"]).agg(
        n=("row", "size"), total=("count", "sum"), first=("seen", "min"), top=("large", "max")
    ),
    "group missing keys": lambda t: t.groupby("count", dropna=False, as_index=False).row.sum(),
    "group unsorted": lambda t: t[t.flag].groupby("key", sort=False).size(),
    "group all": lambda t: t.groupby("region", observed=False)[["x", "key"]].mean(),
    "group by column": lambda t: t.groupby(t.seen.dt.year).agg({"x": ["min", "sum"], "key": "max"}),
    "group quantile": lambda t: t.groupby("flag").x.quantile(0.3),
    "having": lambda t: (g := t.groupby("key").row.sum())[g > 30].sort_values(kind="stable"),
    "describe": lambda t: t[["key", "x", "name"]].describe(),
    "describe column": lambda t: t[t.flag].x.describe(),
    "totals": lambda t: t[["key", "x", "flag"]].sum(),
    "scalars": lambda t: t.x.max() - t.x.median(),
    "centred": lambda t: t.x - t.x.mean(),
    "distinct": lambda t: t.name.nunique(),
    "least text": lambda t: t.name.min(),
}


def merged(**options):
    def call(a, b):
        room = {"capacity": 400} if isinstance(a, tercet.Table) else {}
        return a.merge(b[["row", "key", "name", "count", "x"]], **options, **room)

    return call


TOGETHER = {
    "concat": lambda a, b: library_of(a).concat([a[a.flag], b[["name", "x", "key"]]]),
    "isin": lambda a, b: a[a.name.isin(b[b.flag].name)].row,
    "isin numbers": lambda a, b: a.key.isin(b.x),
    "inner": merged(on="key"),
    "left": merged(on="name", how="left"),
    "two keys": merged(on=["count", "key"], how="left", suffixes=("", "_b")),
    "other names": merged(left_on="row", right_on="key"),
    "unique right": lambda a, b: a.merge(b.drop_duplicates("name"), on="name", validate="m:1"),
    "unique left join": lambda a, b: a[a.flag].merge(
        b[b.key > 0].drop_duplicates("large")[["large", "x"]], "left", "large", validate="m:1"
    ),
    "one to one": lambda a, b: a.merge(b[["row", "region"]], on="row", validate="one_to_one"),
    "one to many": lambda a, b: a[["row"]].merge(
        b[["key", "x"]], left_on="row", right_on="key", validate="one_to_many"
    ),
}


@pytest.fixture(scope="module")
def local():
    with Session.local() as session:
        yield session


@pytest.mark.parametrize("name", ALONE)
def test_an_operation_agrees_with_pandas(local, name):
    for rows, capacity in [(0, 0), (1, 0), (23, 0), (17, 24)]:
        frame = random_frame(rows, len(name))
        table = local.table(frame, capacity=capacity)
        assert_same(ALONE[name](table).reveal(), ALONE[name](frame))


@pytest.mark.parametrize("name", TOGETHER)
def test_an_operation_on_two_tables_agrees_with_pandas(local, name):
    for left, right, capacity in [(0, 5, 0), (5, 0, 0), (1, 1, 0), (19, 14, 0), (12, 20, 21)]:
        frames = random_frame(left, len(name)), random_frame(right, 99)
        tables = [local.table(frame, capacity=capacity) for frame in frames]
        assert_same(TOGETHER[name](*tables).reveal(), TOGETHER[name](*frames))


def query(a, b):
    joined = TOGETHER["left"](a[a.flag], b)
    return joined.groupby("region").agg(n=("key_x", "sum"), m=("x_y", "median"))


@pytest.mark.parametrize(
    "settings",
    [
        *({"protocol": name} for name in ["snn", "fss", "replicated", "spdz2k", "plain"]),
        {"holders": 3},
        {"guard": False, "range": "wide"},
    ],
    ids=str,
)
def test_every_protocol_runs_a_query(settings):
    frames = random_frame(14, 1), random_frame(9, 2)
    with Session.local(**settings) as session:
        assert_same(query(*map(session.table, frames)).reveal(), query(*frames))


def test_real_workers_run_a_query():
    frames = random_frame(14, 1), random_frame(9, 2)
    with tercet.LocalCluster() as cluster, cluster.connect() as session:
        assert_same(tercet.get(query(*map(session.table, frames))), query(*frames))


def test_traffic_depends_only_on_the_schema_and_the_capacity():
    def traffic(rows, seed):
        frames = random_frame(rows, seed), random_frame(rows // 2, seed + 1)
        with Session.local(range="wide") as session:
            a, b = (session.table(x, {"name": "text(30)"}, capacity=24) for x in frames)
            for step in (query, TOGETHER["unique right"], TOGETHER["isin"], TOGETHER["concat"]):
                step(a, b).reveal()
            for name in ("sort filtered", "duplicates", "group", "value counts", "filter twice"):
                ALONE[name](a).reveal()
            phases = vars(session.statistics())
        return [(phases[x].rounds, phases[x].bytes_sent) for x in ("input", "compute", "output")]

    assert traffic(0, 0) == traffic(24, 1) == traffic(11, 2)


def test_a_shuffle_moves_whole_rows(local):
    frame = random_frame(40, 0)
    shuffled = local.table(frame).shuffle().reveal()
    assert not shuffled.row.is_monotonic_increasing
    assert_same(shuffled.sort_values("row", ignore_index=True), frame)


def test_decimals_are_exact(local):
    prices = [Decimal("9999999999999.99"), Decimal("0.01"), Decimal("-0.10"), None]
    rows = pa.table({"price": pa.array(prices, pa.decimal128(15, 2)), "rate": [0.07, 0.1, 0, 1]})
    table = local.table(rows, {"rate": "decimal(3, 2)"})
    assert table.price.sum().reveal() == Decimal("9999999999999.90")
    assert (table.price * (1 - table.rate)).sum().reveal() == Decimal("9299999999999.8997")
    assert (table.rate <= 0.07).sum().reveal() == 2


def test_a_table_becomes_a_tensor(local):
    frame = random_frame(9, 3)[["key", "flag", "x"]]
    table = local.table(frame)
    whole = frame.fillna(2).to_numpy(float)
    np.testing.assert_array_equal(table.fillna({"x": 2}).to_tensor().get(), whole)
    numbers, rows = tercet.get(table.dropna().to_tensor(padded=True))
    np.testing.assert_array_equal(numbers, whole * rows[:, None])
    np.testing.assert_array_equal(rows, frame.x.notna())
    for wrong in (table, table.dropna()):
        with pytest.raises(RangeError, match="missing values or padding"):
            wrong.to_tensor().get()


@pytest.mark.parametrize("settings", [{}, {"guard": False}], ids=str)
@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda t: t.merge(t, on="key"), "more rows than its capacity of 4"),
        (lambda t: t.merge(t, on="key", validate="m:1"), "right keys that repeat"),
        (lambda t: t.merge(t.head(1), on="key", validate="1:1"), "left keys that repeat"),
        (lambda t: t[t.key > 0].resize(2), "more rows than its capacity of 2"),
        (lambda t: t.groupby("key", capacity=2).size(), "more groups than its capacity"),
        (lambda t: 1 / t.key, "divided by zero"),
    ],
)
def test_a_result_that_does_not_fit_is_an_error(settings, step, cause):
    with Session.local(**settings) as session, pytest.raises(RangeError, match=cause):
        step(session.table({"key": np.int8([1, 0, 1, 2])})).reveal()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda s, t: s.table(random_frame(5, 0), capacity=4), "more rows than its capacity"),
        (lambda s, t: s.table({"a": [300]}, {"a": "int8"}), "outside its type"),
        (lambda s, t: s.table({"a": [0.125]}, {"a": "decimal(4, 2)"}), "more digits"),
        (lambda s, t: s.table({"a": [np.inf]}), "outside its type"),
        (lambda s, t: s.table({"a": [1, "b"]}), "one type"),
        (lambda s, t: t.x + t.sort_values("key").x, "rows in another order"),
        (lambda s, t: t.merge(t, left_on="name", right_on="key"), "does not go with"),
        (lambda s, t: t.groupby("key").name.mean(), "takes numbers"),
        (lambda s, t: t.x.sum(epsilon=0), "above 0"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(local, step, cause):
    with pytest.raises(RefusedError, match=cause):
        step(local, local.table(random_frame(3, 0)))


def test_a_table_shows_no_value_and_no_count(local):
    table = local.table({"salary": [123456], "name": ["Zoë"]}, capacity=8)
    assert "123456" not in repr(table) and "Zoë" not in repr(table.name)
    for show in (len, bool, np.asarray):
        with pytest.raises(TypeError, match="secret"):
            show(table)
    assert "777" in (table.salary > 777).explain()
    assert "777" not in (table.salary > np.int64(777)).explain()


# Noise


def people(session, count, most_rows=1):
    frame = pd.DataFrame({"id": np.arange(count, dtype=np.int16), "cost": 10.0})
    frame["bin"] = frame.id % 2000
    return session.table(frame, {"bin": "integer(0, 1999)"}, person="id", most_rows=most_rows)


@pytest.mark.parametrize(("holders", "most_rows"), [(2, 1), (3, 2)])
def test_each_holder_adds_a_whole_draw_of_noise(holders, most_rows):
    with Session.local(holders=holders) as session:
        table = people(session, 2000, most_rows)
        groups = table.assign(cost=table.cost.clip(0, 50)).groupby("bin").cost
        first, second = (groups.sum(epsilon=0.5).reveal() - 10 for _ in range(2))
    deviation = np.sqrt(2 * holders) * 50 * most_rows / 0.5
    assert first.std() == pytest.approx(deviation, rel=0.12)
    assert abs(first.mean()) < 6 * deviation / np.sqrt(2000)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda t: t.cost.sum(epsilon=1), "`clip` it first"),
        (lambda t: t.bin.max(epsilon=1), "with noise there is size"),
        (lambda t: t.groupby("cost").size(epsilon=1), "list of groups must be public"),
        (lambda t: t.head(3).bin.count(epsilon=1), "push out others"),
        (lambda t: t.merge(t, on="bin").cost_x.count(epsilon=1), "any number of times"),
        (lambda t: t[t.cost > t.cost.mean()].bin.count(epsilon=1), "no noise can hide"),
        (lambda t: t[t.bin.isin(t.id)].bin.count(epsilon=1), "`isin`"),
    ],
)
def test_noise_that_would_not_protect_is_refused(local, step, cause):
    with pytest.raises(RefusedError, match=cause):
        step(people(local, 8))


def test_small_groups_are_left_out(local):
    frame = pd.DataFrame({"key": list("aaabbbc"), "x": [1, 2, 3, 4, np.nan, np.nan, 7]})
    got = local.table(frame).groupby("key").agg(n=("x", "size"), s=("x", "sum"), smallest_group=3)
    assert_same(
        got.reset_index().reveal(), pd.DataFrame({"key": ["a", "b"], "n": 3, "s": [6, None]})
    )
