"""TPC-H queries 1, 3, 6 and 12 on real workers, checked against DuckDB.

It takes a folder of Parquet files, such as `tpchgen-cli -s 0.1 --format parquet` writes. Each
table's rows are split between two owners, who publish them and approve each query.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
from sort_and_join import peak_mib

import tercet

MODES = "AIR, FOB, MAIL, RAIL, REG AIR, SHIP, TRUCK"
PRIORITIES = "1-URGENT, 2-HIGH, 3-MEDIUM, 4-NOT SPECIFIED, 5-LOW"
KEY, FRACTION = "integer(1, 6000000)", "decimal(2, 2)"
TYPES = {
    "lineitem": {
        "l_orderkey": KEY,
        "l_quantity": "decimal(4, 2)",
        "l_extendedprice": "decimal(8, 2)",
        "l_discount": FRACTION,
        "l_tax": FRACTION,
        "l_returnflag": "category(A, N, R)",
        "l_linestatus": "category(F, O)",
        "l_shipdate": "date",
        "l_commitdate": "date",
        "l_receiptdate": "date",
        "l_shipmode": f"category({MODES})",
    },
    "orders": {
        "o_orderkey": KEY,
        "o_custkey": "integer(1, 150000)",
        "o_orderdate": "date",
        "o_orderpriority": f"category({PRIORITIES})",
        "o_shippriority": "integer(0, 1)",
    },
    "customer": {
        "c_custkey": "integer(1, 150000)",
        "c_mktsegment": "category(AUTOMOBILE, BUILDING, FURNITURE, HOUSEHOLD, MACHINERY)",
    },
}
Tables = Callable[[str], tercet.Table]


def pricing(table: Tables) -> Any:
    x = table("lineitem")
    x = x[x.l_shipdate <= "1998-09-02"]
    x["net"] = x.l_extendedprice * (1 - x.l_discount)
    x["charge"] = x.net * (1 + x.l_tax)
    sums = {name: (name, "sum") for name in ["l_quantity", "l_extendedprice", "net", "charge"]}
    means = {f"mean {k}": (k, "mean") for k in ["l_quantity", "l_extendedprice", "l_discount"]}
    groups = x.groupby(["l_returnflag", "l_linestatus"], as_index=False)
    return groups.agg(**sums, **means, count=("net", "size"))


def shipping(table: Tables) -> Any:
    customers, orders, items = table("customer"), table("orders"), table("lineitem")
    building = customers[customers.c_mktsegment == "BUILDING"].c_custkey
    orders = orders[(orders.o_orderdate < "1995-03-15") & orders.o_custkey.isin(building)]
    items = items[items.l_shipdate > "1995-03-15"]
    items["revenue"] = items.l_extendedprice * (1 - items.l_discount)
    totals = items.groupby("l_orderkey", as_index=False, capacity=orders.capacity).revenue.sum()
    both = totals.merge(orders, left_on="l_orderkey", right_on="o_orderkey", validate="m:1")
    top = both.sort_values(["revenue", "o_orderdate"], ascending=[False, True]).head(10)
    return top[["l_orderkey", "revenue", "o_orderdate", "o_shippriority"]]


def forecast(table: Tables) -> Any:
    x = table("lineitem")
    in_year = x.l_shipdate.between("1994-01-01", "1994-12-31")
    x = x[in_year & x.l_discount.between(0.05, 0.07) & (x.l_quantity < 24)]
    return x.assign(revenue=x.l_extendedprice * x.l_discount).agg(revenue=("revenue", "sum"))


def modes(table: Tables) -> Any:
    x, orders = table("lineitem"), table("orders")
    is_late = (x.l_commitdate < x.l_receiptdate) & (x.l_shipdate < x.l_commitdate)
    in_year = x.l_receiptdate.between("1994-01-01", "1994-12-31")
    x = x[x.l_shipmode.isin(["MAIL", "SHIP"]) & is_late & in_year]
    orders["high"] = orders.o_orderpriority <= "2-HIGH"
    x = x.merge(orders, left_on="l_orderkey", right_on="o_orderkey", validate="m:1")
    return x.assign(low=~x.high).groupby("l_shipmode", as_index=False)[["high", "low"]].sum()


NET = "l_extendedprice * (1 - l_discount)"
QUERIES: dict[int, tuple[Callable[[Tables], Any], str]] = {
    1: (
        pricing,
        f"""select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum({NET}),
        sum({NET} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        from lineitem where l_shipdate <= '1998-09-02' group by 1, 2 order by 1, 2""",
    ),
    3: (
        shipping,
        f"""select l_orderkey, sum({NET}), o_orderdate::timestamp, o_shippriority from customer
        join orders on c_custkey = o_custkey join lineitem on l_orderkey = o_orderkey
        where c_mktsegment = 'BUILDING' and o_orderdate < '1995-03-15' and l_shipdate > '1995-03-15'
        group by 1, 3, 4 order by 2 desc, 3 limit 10""",
    ),
    6: (
        forecast,
        """select sum(l_extendedprice * l_discount) from lineitem where year(l_shipdate) = 1994
        and l_discount between 0.05 and 0.07 and l_quantity < 24""",
    ),
    12: (
        modes,
        """select l_shipmode, count_if(o_orderpriority in ('1-URGENT', '2-HIGH')),
        count_if(o_orderpriority not in ('1-URGENT', '2-HIGH'))
        from orders join lineitem on o_orderkey = l_orderkey where l_shipmode in ('MAIL', 'SHIP')
        and l_commitdate < l_receiptdate and l_shipdate < l_commitdate
        and year(l_receiptdate) = 1994 group by 1 order by 1""",
    ),
}


def published(database: Any, folder: Path) -> list[tercet.Published]:
    tables = []
    for name, types in TYPES.items():
        for half, owner in enumerate(["alice", "bob"]):
            numbered = f"select *, row_number() over () as n from {name}"
            rows = database.sql(f"select {', '.join(types)} from ({numbered}) where n % 2 = {half}")
            rows.write_csv(str(path := folder / f"{owner}-{name}.csv"))
            columns = [f"{column}: {text} not null" for column, text in types.items()]
            keys = {"columns": columns, "capacity": -(-len(rows) // 100) * 100}
            tables.append(tercet.Published(owner, name, path, table=keys))
    return tables


def require_agreement(answer: Any, expected: list[tuple[Any, ...]]) -> None:
    """Decimals and counts must be equal, and means within a ten-thousandth of a cent."""
    for row, wanted in zip(answer.itertuples(index=False), expected, strict=True):
        for x, y in zip(row, wanted, strict=True):
            if not (abs(x - y) < Decimal("1e-6") if isinstance(y, float) else x == y):
                raise SystemExit(f"Tercet gives {row}, and DuckDB gives {wanted}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--queries", type=int, nargs="+", choices=QUERIES, default=list(QUERIES))
    options = parser.parse_args()
    database = duckdb.connect()
    for name in TYPES:
        database.read_parquet(str(options.folder / f"{name}.parquet")).create(name)
    limits = {"memory_mib": 16384, "operations": 1e14}
    with tempfile.TemporaryDirectory() as folder:
        data = published(database, Path(folder))
        with tercet.LocalCluster(data=data, limits=limits) as cluster, cluster.connect() as session:

            def table(name: str) -> tercet.Table:
                return tercet.concat(session.published(f"{x}/{name}") for x in cluster.holders)

            for number in options.queries:
                make, sql = QUERIES[number]
                query = make(table)
                for owner in cluster.holders:
                    cluster.approve(owner, query.propose())
                before, start = session.statistics(), time.perf_counter()
                answer = query.reveal()
                seconds, cost = time.perf_counter() - start, session.statistics() - before
                require_agreement(answer, database.sql(sql).fetchall())
                print(
                    f"query {number}: {seconds:.1f} s, {cost.compute.rounds:,} rounds, "
                    f"{cost.compute.total_bytes / 1e6:,.0f} MB, {peak_mib(cluster):,} MiB so far",
                    flush=True,
                )


if __name__ == "__main__":
    main()
