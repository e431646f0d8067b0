"""A run of days, with a split in it, is the same run through every door."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from roughtape import Env, Recording, run_episode

DAYS = """
extends = "stock-split"
assets = ["ACME"]
[calendar]
days = 2
[cadence]
grid_ticks = 7200
max_wakeups = 0
"""
BOT = """
import json, sys

def decide(observation):
    assert observation["session"]["is_open"] and len(observation["assets"]["ACME"]["bars"]) >= 50
    side = "SELL" if observation["corporate_actions"] else "BUY"
    return [{"asset": "ACME", "side": side, "type": "MARKET", "qty": 50}]

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(decide(json.loads(line))), flush=True)
"""
RUN = ("run", "days.toml", "--seed", 1, "--out", "out")
RECORDING = Path("out/days-seed1.jsonl")


@pytest.fixture
def expected(write):
    """The run through `Env`: four purchases of 50, a split, and four sales."""
    write("days.toml", DAYS)
    write("bot.py", BOT)
    bot = {"__name__": "bot"}
    exec(BOT, bot)
    recording = run_episode(Env("days.toml"), bot["decide"], seed=1)
    assert recording.observations[-1]["portfolio"]["positions"] == {"ACME": 600}
    return recording


@pytest.mark.parametrize("agent", ["bot.py", f"cmd:{shlex.quote(sys.executable)} bot.py"])
def test_a_process_plays_it_and_its_recording_replays_and_reports(expected, cli, agent):
    assert cli(*RUN, "--agent", agent).status == 0
    assert Recording.load(RECORDING).end == expected.end
    assert "matches the engine" in cli("replay", RECORDING).out
    assert cli("report", RECORDING, "--out", "again").status == 0
    cards = [json.loads(Path(out, "days-seed1.json").read_text()) for out in ("out", "again")]
    assert cards[0] == cards[1]


def test_it_resumes_from_before_or_after_the_night(expected, cli):
    cli(*RUN, "--agent", "bot.py")
    whole = RECORDING.read_bytes()
    for lines in (9, 12):
        RECORDING.write_bytes(b"".join(whole.splitlines(keepends=True)[:lines]))
        assert cli(*RUN, "--agent", "bot.py", "--resume").status == 0
        assert RECORDING.read_bytes() == whole


def test_an_edited_delta_is_noticed(expected, cli):
    expected.save("run.jsonl")
    text = Path("run.jsonl").read_text()
    Path("run.jsonl").write_text(text.replace('"feed":["', '"feed":["C', 1))
    done = cli("replay", "run.jsonl")
    assert done.status != 0 and "line 4" in done.err


def test_show_twin_and_the_estimate_know_the_days(expected, cli):
    Path("shown.toml").write_text(cli("show", "days.toml").out)
    assert Env("shown.toml").scenario.sha256 == expected.header.scenario_sha256
    assert "1 run, 8 decisions" in cli(*RUN, "--agent", "openai:any", "--dry-run").out
    assert cli(*RUN, "--agent", "bot.py", "--twin", "--jobs", 1).status == 0
    [twin] = Path("out/twins").glob("*.jsonl")
    assert Recording.load(twin).observations[-1]["portfolio"]["positions"] == {"ACME": 400}


@pytest.mark.parametrize(
    "flags, said",
    [
        (["--set", "calendar.days=100000"], "260"),
        (["--set", "calendar.days=260", "--every", "30s"], "decide less often"),
        (
            ["--set", "calendar.days=72", "--symbols", ",".join(map("S{}".format, range(30)))],
            "limit",
        ),
        (["--set", "calendar.start=2025-12-25"], "next trading day is 2025-12-26"),
        (["--set", "calendar.days=1"], "2 days or more"),
    ],
)
def test_too_much_or_a_closed_day_is_refused_before_anything_runs(cli, flags, said):
    done = cli("run", "stock-split", "--agent", "builtin:idle", "--out", "out", *flags)
    assert done.status == 2 and said in done.err and not Path("out").exists()
