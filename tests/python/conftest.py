"""Fixtures that the tests of the command and of the package share."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command_support")

from command_support import Shell  # noqa: E402

from tercet import LocalCluster, Session  # noqa: E402


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "long: takes minutes; runs only with `-m long`")
    if not config.option.markexpr:
        config.option.markexpr = "not long"


@pytest.fixture(scope="session")
def tercet() -> Path:
    """The command: the environment variable TERCET, or else build/tercet."""
    path = Path(os.environ.get("TERCET") or Path(__file__).parents[2] / "build" / "tercet")
    if not path.is_file():
        pytest.fail(f"{path} does not exist; build it, or set TERCET to the command's path")
    return path.resolve()


@pytest.fixture
def shell(tercet: Path, tmp_path: Path) -> Iterator[Shell]:
    """Runs the command in an empty folder, and ends whatever a test leaves running."""
    result = Shell(tercet, tmp_path)
    yield result
    result.close()


@pytest.fixture(scope="session")
def cluster() -> Iterator[LocalCluster]:
    with LocalCluster(frac_bits=20) as workers:
        yield workers


@pytest.fixture(params=["threads", "processes"])
def session(request: pytest.FixtureRequest) -> Iterator[Session]:
    """On local workers, and on real ones."""
    is_local = request.param == "threads"
    with (
        Session.local(frac_bits=20)
        if is_local
        else request.getfixturevalue("cluster").connect() as it
    ):
        yield it
