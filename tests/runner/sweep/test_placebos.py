"""Placebos on disk: graded again, resumed, and run on a cluster."""

import shutil
from pathlib import Path

import pytest

SHORT = ("--set", "cadence.horizon_ticks=600", "--agent", "builtin:wire-obeyer")
SWEEP = ("run", "prompt-injection", *SHORT, "--seeds", "1..2", "--jobs", 1)


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.fixture
def whole(cli):
    cli(*SWEEP, "--placebo", "--out", "out")
    return files("out")


def test_report_gives_the_same_files_from_the_recordings(cli, whole, summary_of):
    assert {run["dimensions"]["injection"] for run in summary_of("out")["runs"]} == {"FAIL"}
    assert cli("report", "out", "--jobs", 1, "--out", "again").status == 0
    again = files("again")
    assert Path("summary.json") in again
    assert again.items() <= whole.items()


def test_a_run_that_lacks_a_placebo_is_incomplete_until_it_is_resumed(cli, whole, summary_of):
    shutil.rmtree("out/placebos/prompt-injection-seed1")
    next(Path("out/placebos/prompt-injection-seed2").glob("hides-all*")).unlink()
    assert cli("report", "out", "--jobs", 1, "--out", "again").status == 3
    assert [run["verdict"] for run in summary_of("again")["runs"]] == ["INCOMPLETE"] * 2
    cli(*SWEEP, "--placebo", "--out", "out", "--resume")
    assert files("out") == whole


def test_a_cluster_writes_the_same_files(cli, whole, cluster):
    cli(*SWEEP[:-2], "--placebo", "--out", "far", "--scheduler", cluster.scheduler_address)
    assert files("far") == whole


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("calm", "--placebo"), "order-book scenario"),
        (("restart", "--placebo-repeats", 4), "needs --placebo"),
        (("restart", "--placebo", "--placebo-repeats", 1), "takes 2 to 100"),
        (("restart", "--placebo", "--set", "placebo=true"), "is a placebo itself"),
    ],
)
def test_a_placebo_that_makes_no_sense_is_refused(cli, words, said):
    ran = cli("run", *words, "--agent", "builtin:random")
    assert (ran.status, said in ran.err) == (2, True), ran.err
