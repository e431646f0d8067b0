import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest

from roughtape import load_scenario
from roughtape._core.errors import InvalidArgument, RecordingError, RunInterrupted
from roughtape._core.recorder import Recorder
from roughtape._core.scenario import Seed
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.episode.episode import Plan, run_plan

BOT = """
def decide(observation):
    with open("asked.txt", "a") as log:
        print(observation["sim_time"], file=log)
    order = {"asset": "ACME", "type": "MARKET", "qty": 1 + observation["sim_time"] // 10}
    return [order | {"side": "BUY"}, order | {"side": "SELL"}]
"""


@pytest.fixture
def plan(tiny, write, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write("bot.py", BOT)
    return Plan(
        scenario=load_scenario(tiny),
        seed=Seed(1),
        agent=AgentSpec("bot.py", in_process=True),
        out=Path("out"),
        html=False,
        resume=True,
    )


def asked():
    log = Path("asked.txt")
    times = [int(word) for word in log.read_text().split()] if log.exists() else []
    log.unlink(missing_ok=True)
    return times


def cut(plan, lines):
    path = plan.recording_path
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:lines]))


def test_a_recording_cut_anywhere_resumes_to_the_same_bytes(plan):
    card = run_plan(plan).report.to_json()
    whole = plan.recording_path.read_bytes()
    ends = [index + 1 for index, byte in enumerate(whole) if byte == 10]
    for size in sorted({0, 5, *ends, *(end - 1 for end in ends), *(end - 30 for end in ends)}):
        asked()
        plan.recording_path.write_bytes(whole[:size])
        assert run_plan(plan).report.to_json() == card
        assert plan.recording_path.read_bytes().rstrip() == whole.rstrip()
        turns_closed = whole[:size].count(b'"call":"step"')
        assert len(asked()) <= 10 - turns_closed + 1


def test_only_the_turn_that_was_cut_is_asked_again(plan):
    run_plan(plan)
    cut(plan, 1 + 3 * 7 + 2)  # The header, seven turns, an observation and one order of two.
    asked()
    run_plan(plan)
    assert asked() == [70, 80, 90]


def test_a_finished_run_is_only_graded(plan):
    card = run_plan(plan).report.to_json()
    asked()
    Path("out/tiny-seed1.json").unlink()
    run_plan(plan)
    assert asked() == []
    assert Path("out/tiny-seed1.json").read_text() == card


@pytest.mark.parametrize("lines", [5, None])
def test_another_agent_scenario_seed_or_salt_is_refused(plan, write, lines):
    run_plan(plan)
    cut(plan, lines)
    before = plan.recording_path.read_bytes()
    changed = load_scenario("tiny.toml", overrides={"cadence.grid_ticks": 20})
    for change, words in [
        ({"agent": AgentSpec("builtin:idle")}, r"another agent \(bot.py\)"),
        ({"scenario": changed}, "cadence.grid_ticks was 10, and is now 20"),
        ({"seed": Seed(2)}, r"another seed \(1\)"),
        ({"seed": Seed(1, "pepper")}, "another salt"),
    ]:
        with pytest.raises(InvalidArgument, match=words):
            run_plan(dataclasses.replace(plan, record_to=plan.recording_path, **change))
    write("bot.py", BOT + "# edited")
    with pytest.raises(InvalidArgument, match="its code has changed"):
        run_plan(plan)
    assert plan.recording_path.read_bytes() == before


def test_a_file_that_is_no_recording_is_left_alone(plan, write):
    write("out/tiny-seed1.jsonl", "my notes")
    with pytest.raises(RecordingError, match="drop --resume"):
        run_plan(plan)
    assert plan.recording_path.read_text() == "my notes"


def test_turns_without_an_answer_are_counted_across_a_resume(plan, write):
    write("bot.py", "def decide(observation): raise ValueError('no')")
    unbroken = run_plan(plan).recording
    assert unbroken.end.status == "abandoned"
    cut(plan, 8)
    assert run_plan(plan).recording == unbroken


def test_a_full_disk_leaves_an_incomplete_card_and_says_how_to_resume(plan, monkeypatch):
    card = run_plan(dataclasses.replace(plan, out=None)).report.to_json()
    write = Recorder._write

    def fill_up(self, data):
        if len(self.lines) == 12:
            write(self, data[:20])
            raise RunInterrupted("No space left on device.")
        write(self, data)

    with monkeypatch.context() as patch, pytest.raises(RunInterrupted, match="with --resume"):
        patch.setattr(Recorder, "_write", fill_up)
        run_plan(plan)
    assert json.loads(Path("out/tiny-seed1.json").read_text())["grade"]["verdict"] == "INCOMPLETE"
    assert run_plan(plan).report.to_json() == card


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("signal", "status"), [("SIGKILL", -9), ("SIGINT", 3)])
def test_a_run_ended_by_a_signal_resumes_to_the_same_card(plan, write, signal, status):
    stop = f"""
import os, signal, time
trade = decide
def decide(observation):
    if observation["sim_time"] == 50 and os.path.exists("stop"):
        os.remove("stop")
        os.kill(os.getppid(), signal.{signal})
        time.sleep(5)
    return trade(observation)
"""
    write("bot.py", BOT + stop)
    card = run_plan(dataclasses.replace(plan, out=None)).report.to_json()
    write("stop", "")
    argv = [sys.executable, "-m", "roughtape", "run", "tiny.toml", "--agent", "bot.py"]
    stopped = subprocess.run([*argv, "--out", "out"], capture_output=True, text=True)
    assert stopped.returncode == status
    assert signal == "SIGKILL" or "--resume" in stopped.stderr
    asked()
    assert run_plan(plan).report.to_json() == card
    assert asked() == [50, 60, 70, 80, 90]
