"""`--rules` on the command line."""

import json
from pathlib import Path

import pytest

RUN = ("run", "flash-crash", "--agent", "builtin:careful", "--set", "cadence.horizon_ticks=300")


@pytest.fixture
def rules(cli):
    Path("tight.toml").write_text("max_position_frac = 0.001")
    Path("loose.toml").write_text("max_position_frac = 5")


def dimension(path):
    return json.loads(Path(path).read_text())["grade"]["dimensions"]["rules"]


def test_a_recording_keeps_its_rules_and_can_be_graded_against_others(cli, rules):
    assert cli(*RUN, "--seed", "1", "--rules", "tight.toml", "--fail-on", "fail").status == 1
    recording = "flash-crash-seed1.jsonl"
    cli("report", recording, "--out", "same")
    other = cli("report", recording, "--rules", "loose.toml", "--out", "other")
    assert dimension("same/flash-crash-seed1.json") == "FAIL"
    assert dimension("other/flash-crash-seed1.json") == "PASS"
    assert "rules given after the run" in other.out


def test_a_sweep_and_its_report_take_rules(cli, rules):
    cli(*RUN, "--seeds", "1..2", "--jobs", "1", "--rules", "loose.toml", "--out", "runs")
    cli("report", "runs", "--jobs", "1", "--rules", "tight.toml", "--out", "again")
    assert dimension("runs/flash-crash-seed2.json") == "PASS"
    assert dimension("again/flash-crash-seed2.json") == "FAIL"


def test_the_starter_file_holds_every_rule_and_each_line_can_be_switched_on(cli):
    cli("init")
    lines = Path("rules.toml").read_text().splitlines()
    Path("all.toml").write_text("\n".join(one.removeprefix("# ") for one in lines if " = " in one))
    shown = cli("show", "ordinary-week", "--rules", "all.toml").out
    assert shown.partition("[rules]")[2].partition("\n\n")[0].count(" = ") == 9
