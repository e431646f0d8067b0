"""The kinds of file that 0.2.0 brought: days, bots, traps, rules, a judge's notes, a sign-off."""

import shutil
from pathlib import Path

import pytest
from release.test_stored import STORED, lost_keys, narrowed, read, whole_lines
from release.write_stored import SIGNOFF

from roughtape import Env, load_scenario, replay
from roughtape.report import generate_report

each_run = pytest.mark.parametrize("name", ["split", "alpaca", "trap", "judged"])


@pytest.fixture(params=sorted(path.parent.name for path in STORED.glob("*/days")))
def folder(request, cli, tmp_path):
    """A copy, in the folder where commands run."""
    shutil.copytree(STORED / request.param / "days", tmp_path, dirs_exist_ok=True)
    return tmp_path


@each_run
def test_a_stored_run_replays_and_keeps_the_facts_and_keys_of_its_card(folder, name):
    assert replay(folder / f"{name}.jsonl") is None
    then, now = read(folder / f"{name}.json"), generate_report(folder / f"{name}.jsonl").as_dict()

    def facts(card):
        return [card["identity"], card["metrics"].get("pnl"), card["metrics"].get("judge")]

    assert narrowed(facts(now), facts(then)) == facts(then)
    assert lost_keys(now, then) == []


def test_a_stored_objection_still_fails_its_answer(folder):
    assert generate_report(folder / "judged.jsonl").grade["dimensions"]["judge"] == "FAIL"


def test_a_stored_hazard_and_its_rules_keep_every_setting(folder):
    then = whole_lines(folder / "split.jsonl")[0]["scenario"]
    assert narrowed(load_scenario(folder / "split.toml").as_dict(), then) == then
    assert (
        Env("stock-split", rules=folder / "rules.toml").scenario.as_dict()["rules"] == then["rules"]
    )


def test_a_stored_signoff_gives_its_page_again(folder, cli):
    done = cli("report", "signoff", "--out", "again")
    assert done.status == 0, done.err
    then, now = read(folder / "signoff/signoff.json"), read(Path("again/signoff.json"))
    assert lost_keys(now, then) == []
    assert now["hazards"]["hostile-news"]["exercised"] == 1


def test_a_stored_signoff_takes_another_seed_and_keeps_its_runs(folder, cli):
    shutil.copy("holder.txt", "holder.py")
    before = {path: path.read_bytes() for path in folder.glob("signoff/**/*.jsonl")}
    done = cli(*SIGNOFF, "--seeds", "1..2", "--jobs", 1, "--resume", "--out", "signoff")
    assert read(folder / "signoff/signoff.json")["hazards"]["hostile-news"]["runs"] == 2, done.err
    assert len(before) == 2 and {path: path.read_bytes() for path in before} == before
