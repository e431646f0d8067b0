import contextlib
import signal
import textwrap
from typing import NamedTuple

import pytest

from roughtape._frontends.cli.main import main


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_configure():
    # A background job ignores Ctrl-C, and so would each process that a test means to interrupt.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _no_settings_from_the_shell(monkeypatch):
    for name in ("ROUGHTAPE_SALT", "FINKY_RECORD_TO", "FINKY_SCENARIO"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`write(name, text)` puts a dedented file in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """`cli("run", ...)` runs a command in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def cli(*argv):
        capfd.readouterr()
        status = main([str(word) for word in argv])
        return Result(status, *capfd.readouterr())

    return cli


@pytest.fixture
def tiny(write):
    """A scenario file with ten decisions, a book of 9998 to 10002, and no other trader."""
    return write(
        "tiny.toml",
        """
        assets = ["ACME"]
        [cadence]
        grid_ticks = 10
        horizon_ticks = 100
        """,
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two Dask workers on loopback, whose working directory is empty."""
    distributed = pytest.importorskip("distributed")
    with contextlib.chdir(tmp_path_factory.mktemp("elsewhere")):
        started = distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
    with started:
        yield started
