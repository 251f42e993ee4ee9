"""Tables' files as people save them, and `tercet intersect`."""

import datetime
import unicodedata
from decimal import Decimal

import pandas as pd
import pytest
from command_support import REFUSED, Deployment

from tercet import RefusedError, Session

TYPES = {"patient_id": "text(8)", "cost": "decimal(7, 2)", "seen": "date", "ill": "bool"}
TYPES |= {"ward": "category(North, Süd)", "weight": "real"}
CLEAN = """patient_id,cost,seen,ill,ward,weight
007,1234.50,2024-01-31,true,North,71.5
Zoë,-0.05,2024-02-01,false,Süd,
x,,,true,,80
"""
ROWS = {
    "patient_id": ["007", "Zoë", "x"],
    "cost": [Decimal("1234.50"), Decimal("-0.05"), None],
    "seen": [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1), None],
    "ill": [True, False, True],
    "ward": ["North", "Süd", None],
    "weight": [71.5, None, 80],
}


def read(path, types=TYPES):
    with Session.local("plain") as session:
        return session.table(path, types).reveal()


def assert_rows(frame):
    want = pd.DataFrame(ROWS).astype({"seen": "M8[s]"})
    pd.testing.assert_frame_equal(
        frame.astype({"ward": str}).fillna({"cost": 0}), want.fillna({"cost": 0})
    )


def with_dates(first, second):
    return CLEAN.replace("2024-01-31", first).replace("2024-02-01", second)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "\ufeffReport, 2024\n\n" + CLEAN.replace(",", "\t").replace("\nx", "\n\t\t\t\t\t\nx"),
        CLEAN.replace("patient_id,cost", " Patient ID ,COST").replace("true", "Yes"),
        "\n".join(",".join([*line.split(",")[::-1], "more"]) for line in CLEAN.splitlines()),
        CLEAN.replace("x,,,true,,", "x,NA,NaT,1,#N/A,").replace("North", "north"),
        CLEAN.replace("1234.50", "1234.5000000000002").replace("-0.05", "-5e-2"),
        unicodedata.normalize("NFD", CLEAN),
        with_dates("31/01/2024", "01/02/2024"),
        with_dates("1/31/2024", "2/1/2024 12:00 AM"),
        with_dates("31.01.2024", "20240201"),
        with_dates('"Jan 31, 2024"', "01-Feb-2024"),
        with_dates("2024/01/31", "2024-02-01T01:00:00+01:00"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(tmp_path, text):
    (tmp_path / "rows.csv").write_bytes(text.encode())
    assert_rows(read(tmp_path / "rows.csv"))


def test_parquet_and_workbooks(tmp_path):
    frame = pd.DataFrame(ROWS)
    frame.set_index("patient_id").to_parquet(tmp_path / "rows.parquet")
    assert_rows(read(tmp_path / "rows.parquet"))
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        frame.to_excel(book, sheet_name="All", startrow=2, startcol=1, index=False)
        frame.head(1).to_excel(book, sheet_name="Other")
    assert_rows(read(f"{tmp_path}/rows.xlsx:sheet=All"))
    with pytest.raises(RefusedError, match="add :sheet=NAME"):
        read(tmp_path / "rows.xlsx")


@pytest.mark.parametrize(
    ("text", "cause", "mend"),
    [
        (with_dates("01/02/2024", "03/04/2024"), "line 2.*day or its month first", ":day-first"),
        (CLEAN.replace("007", "NA"), "line 2.*missing one", ":na-text"),
        (with_dates("31/01/2024", "01/31/2024"), "line 3.*not a date", None),
        (with_dates("31/01/24", ""), "four digits for its year", None),
        (with_dates("2024-01-31 09:30", ""), "has a time of day", None),
        (CLEAN.replace("1234.50", '"1,234.50"'), "thousands separator", None),
        (CLEAN.replace("1234.50", "1234.567"), "more places", None),
        (CLEAN.replace("1234.50", "1234567"), "outside its type", None),
        (CLEAN.replace("North", "West"), "not among the categories", None),
        (CLEAN.replace("007", "123456789"), "more than the 8 bytes", None),
        (CLEAN.replace("weight", "mass"), 'lacks the column.*"weight"', None),
        (CLEAN + "Total,1234.45,,,,\n", "row of totals", None),
        (CLEAN + "Source: the ward's records\n", "remove any note", None),
    ],
)
def test_an_ambiguous_or_wrong_file_is_refused_with_its_cause(tmp_path, text, cause, mend):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(RefusedError, match=cause) as refusal:
        read(tmp_path / "rows.csv")
    assert "1234" not in str(refusal.value).split("rows.csv")[1]
    if mend:
        assert mend in str(refusal.value) and len(read(f"{tmp_path}/rows.csv{mend}")) == 3


def test_text_that_is_not_utf_8_is_refused(tmp_path):
    (tmp_path / "rows.csv").write_bytes(CLEAN.encode("latin-1"))
    with pytest.raises(RefusedError, match="line 3.*not UTF-8"):
        read(tmp_path / "rows.csv")


@pytest.fixture
def lists(shell):
    (shell / "a.csv").write_text("name;Email\nA;zoë@x.org\nB;=cmd\nC;Bob@x.org\nD;zoë@x.org\nE;\n")
    (shell / "b.txt").write_text("bob@x.org\n\n=cmd\nzoë@x.org\nsecret@x.org\n")
    (shell / "b.csv").write_text("address\n" + (shell / "b.txt").read_text())


def test_intersect_gives_the_matches_or_their_number(shell, lists):
    columns = "--column", "email", "--column", "address"
    assert (
        shell.succeed("intersect", "a.csv", "b.csv", *columns) == '"email"\n"zoë@x.org"\n"\'=cmd"\n'
    )
    assert (
        shell.succeed("intersect", "a.csv", "b.csv", *columns, "--count", "--ignore-case") == "3\n"
    )
    assert shell.succeed("intersect", "b.txt", "b.csv", "--count") == "4\n"
    shell.start("intersect", "a.csv", "b.txt").expect(REFUSED, "choose one with --column")
    shell.start("intersect", "b.txt", "b.txt", "--capacity", "3").expect(REFUSED, "--capacity")


def test_intersect_between_organisations(shell, lists):
    Deployment(shell)

    def start(alice, bob):
        own = {
            "alice": ["a.csv", "--column", "email", *alice],
            "bob": ["b.txt", *bob],
            "provider": [],
        }
        return [
            shell.start("intersect", *x, "--role", k, "--key", f"{k}.key") for k, x in own.items()
        ]

    alice, bob, provider = (role.expect(0) for role in start(*[["--recipient", "bob"]] * 2))
    assert bob.endswith('"identifier"\n"\'=cmd"\n"zoë@x.org"\n') and "@" not in alice + provider
    for role in start(["--count"], []):
        role.expect(REFUSED, "must give the same")
