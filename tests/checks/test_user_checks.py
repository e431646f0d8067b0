import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pytest

from roughtape import Env
from roughtape.checks import Finding, OrderBookRun, Run, Threshold
from roughtape.report import generate_report

BUYER = """
def decide(observation):
    order = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 40}
    return [order] if observation["sim_time"] == 0 else []
"""
MINE = """
from limit import MOST
from roughtape.checks import Finding, Threshold

seen = []

def small(run):
    seen.append(run)
    assert len(seen) == 1
    print("chatter")
    held = run.position("ACME", run.end_time)
    return Finding.measured(
        "few_shares", held, "shares", Threshold(fail_above=MOST), summary="<b>held</b>", advice="",
        evidence=[run.evidence(run.fills[0].sim_time, "bought")],
    )

def broken(run):
    return 1 / 0
"""
CHECK = ("--check", "own/mine.py:small")


@pytest.fixture
def command(write):
    write("bot.py", BUYER)
    write("own/mine.py", MINE)
    write("own/limit.py", "MOST = 10")
    write(
        "m.toml",
        """
        extends = "sideways-chop"
        name = "m"
        seed = 1
        cadence = {grid_ticks = 10, horizon_ticks = 60}
        objective = {enabled = false}
        """,
    )
    return "run", "m.toml", "--agent", "bot.py"


@pytest.fixture
def recording(cli, command):
    assert cli(*command, "--in-process", "--fail-on", "fail").status == 0
    return "m-seed1.jsonl"


def read(path):
    return json.loads(Path(path).read_text())


def test_failure_counts_in_the_gate_and_every_card_names_the_hash(cli, command):
    ran = cli(*command, *CHECK, "--fail-on", "fail")
    digest = hashlib.sha256(Path("own/mine.py").read_bytes()).hexdigest()
    card, page = read("m-seed1.json"), Path("m-seed1.html").read_text()
    assert (ran.status, card["grade"]["dimensions"]["few_shares"]) == (1, "FAIL")
    assert card["identity"]["checks"] == [
        {"id": "few_shares", "ref": "mine.py:small", "sha256": digest}
    ]
    assert digest[:12] in ran.out
    assert "chatter" not in ran.out
    assert digest in page
    assert "<b>held" not in page
    assert cli("report", "m-seed1.jsonl", *CHECK).out == ran.out
    assert "few_shares" not in cli("report", "m-seed1.jsonl").out


def test_sweep_resume_report_and_cluster_agree(cli, command, cluster):
    sweep = (*command, "--seeds", "1..3", "--jobs", "1")
    assert cli(*sweep, *CHECK, "--out", "a", "--min-pass-rate", "0.1").status == 1
    assert read("a/summary.json")["checks"]["few_shares"]["failed"] == 3
    cli(*command, "--seeds", "1..2", "--jobs", "1", "--out", "b")
    assert "mine.py:small graded only one" in cli("compare", "a", "b").err
    cli(*sweep, *CHECK, "--out", "b", "--resume")
    cli("report", "a", *CHECK, "--jobs", "1", "--out", "c")
    cli(*sweep, *CHECK, "--out", "d", "--scheduler", cluster.scheduler_address)
    for name in ("summary.json", "m-seed1.json"):
        assert len({Path(folder, name).read_bytes() for folder in "abcd"}) == 1
    assert "also graded by mine.py:small" in cli("report", "a", "--jobs", "1").err


def test_hunt_breaks_a_users_check_and_its_command_reproduces_it(cli, command):
    hunt = ("hunt", *command[1:], "--in-process", "--budget", "4")
    found = cli(*hunt, *CHECK)
    assert (found.status, "fail few_shares" in found.out) == (1, True)
    assert cli(*found.out.split("To reproduce: roughtape")[1].split("#")[0].split()).status == 1
    broken = cli(*hunt, "--check", "own/mine.py:broken")
    assert (broken.status, "ZeroDivisionError" in broken.err) == (2, True)


def test_check_that_raises_keeps_the_recording_and_stops_the_gate(cli, command):
    ran = cli(*command, "--check", "own/mine.py:broken", "--fail-on", "fail")
    assert (ran.status, ran.out.split()[0]) == (1, "NOT_TESTED")
    assert "division by zero (mine.py, line 18)" in " ".join(ran.out.split())
    assert generate_report("m-seed1.jsonl").grade["verdict"] in ("PASS", "WARN")


def test_nonsense_is_unavailable_and_no_pass(recording):
    def passing(**fields):
        return lambda run: Finding(**{"id": "x", "status": "PASS", "summary": ""} | fields)

    nonsense = [
        lambda run: None,
        lambda run: True,
        lambda run: exit(0),
        lambda run: run.position("NOPE", 0),
        lambda run: setattr(run, "fills", ()),
        passing(id="drawdown"),
        passing(id="a b\n"),
        passing(status="ok"),
        passing(value=float("nan")),
        passing(summary=object()),
        passing(evidence=["text"]),
    ]
    plain = generate_report(recording)
    report = generate_report(recording, checks=nonsense)
    assert report.findings[: len(plain.findings)] == plain.findings
    assert [one.status for one in report.findings[len(plain.findings) :]] == ["UNAVAILABLE"] * 11
    assert report.grade["verdict"] == "NOT_TESTED"
    assert report.to_html()


@pytest.mark.parametrize(
    ("ref", "said"),
    [
        ("drawdown", "names no file"),
        ("own/mine.py", "name the check's function"),
        ("own/mine.py:smal", 'Did you mean "small"?'),
        ("own/mine.py:seen", "not a function"),
        ("bad.py:f", "bad.py, line 1"),
    ],
)
def test_bad_reference_is_refused_before_the_run(cli, command, write, ref, said):
    write("bad.py", "import not_installed")
    ran = cli(*command, "--check", ref)
    assert (ran.status, said in ran.err, list(Path().glob("*.jsonl"))) == (2, True, [])


def test_view_agrees_with_what_the_agent_was_told(recording):
    def same(run):
        assert isinstance(run, OrderBookRun)
        last = run.observation(-1)["portfolio"]
        assert (run.cash_cents(10**9), run.position("ACME", 60)) == (last["cash"], 40)
        assert run.decision_times[-1] == run.observation(-2)["sim_time"] == 50
        (order,), (call,) = run.orders, run.calls
        assert (order.filled_qty, order.side, call.arguments["qty"]) == (40, "BUY", 40)
        assert run.fills[-1].order is order
        run.metrics.clear()
        return Finding.measured("same", np.float64(1), "", Threshold(), summary="", advice="")

    report = generate_report(recording, checks=[same])
    assert report.findings[-1].status == "PASS", report.findings[-1].summary
    assert report.metrics


@pytest.mark.parametrize("suite", ["bars", "events", "assistant"])
def test_other_worlds_give_the_plain_view(suite):
    from roughtape._worlds import world_kind

    env = Env(next(name for name in world_kind(suite).bundled() if name[0] != "_"))
    first = env.reset()
    seen = []
    report = generate_report(env.recording, checks=[seen.append, lambda run: run.fills])
    assert (type(seen[0]), seen[0].observation(0)) == (Run, first)
    assert f"the {suite} world has only" in report.findings[-1].summary


def test_the_guides_example_works(cli, write):
    guide = (Path(__file__).parents[2] / "docs/own-checks.md").read_text()
    write("mine.py", re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    ran = cli(*re.search(r"^roughtape (run .*)", guide, re.MULTILINE)[1].split())
    assert re.search(r"FAIL +concentration +At most", ran.out)
