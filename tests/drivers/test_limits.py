"""What a Python agent cannot get away with, in a process of its own or in ours."""

import os
import subprocess
import sys

import pytest

from roughtape import AgentError, Env, replay
from roughtape._core.faults import agent_faults

both_ways = pytest.mark.parametrize("in_process", [False, True], ids=["child", "in-process"])


@both_ways
@pytest.mark.parametrize(
    ("value", "codes"),
    [
        ("[0] * 19_000", []),
        ("'x' * 200_000", []),
        ("[0] * 20_001", ["flood"]),
        ("'x' * 200_001", ["flood"]),
        ("dict.fromkeys(range(30_000))", ["flood"]),
        ("[{'note': [0] * 30_000}, 'lost']", ["flood"]),
    ],
)
def test_reply_that_is_cut_short_is_a_flood(drive, in_process, value, codes):
    source = f"def decide(o): return [] if o['sim_time'] else {value}"
    run = drive(source, turns=2, in_process=in_process)
    assert [(fault.turn, fault.code) for fault in run.faults] == [(0, code) for code in codes]


@both_ways
def test_call_that_is_cut_short_is_a_flood(drive, in_process):
    source = "def answer(q, tools): tools.call('reply', value=['x' * 300_000])"
    assert drive(source, style="answer", turns=1, in_process=in_process).codes == ["flood"]


def test_run_with_a_cut_call_replays(tiny):
    env = Env(tiny)
    env.reset()
    env.call("place_order", asset="ACME", note=list(range(30_000)))
    env.step()
    assert [fault.code for fault in agent_faults(env.recording)] == ["flood"]
    replay(env.recording)


@pytest.fixture
def _restore_exit(monkeypatch):
    monkeypatch.setattr(os, "_exit", os._exit)


@pytest.mark.usefixtures("_restore_exit")
@pytest.mark.parametrize("handler", ["ValueError", "BaseException"])
def test_hard_exit_in_process_is_recorded(drive, handler):
    source = f"""
        from os import _exit
        def decide(observation):
            try:
                observation["sim_time"] or _exit(0)
            except {handler}:
                pass
            return observation["sim_time"]
    """
    run = drive(source, in_process=True)
    assert (run.codes, run.replies) == (["exited"], [1, 2])
    assert "os._exit(0)" in run.faults[0].message
    with pytest.raises(AgentError, match=r"os\._exit\(0\)"):
        drive("import os; os._exit(0)", in_process=True)


@pytest.mark.parametrize(
    "statement",
    [
        "os._exit(0)",
        "t = threading.Thread(target=os._exit, args=[0]); t.start(); t.join()",
        "atexit.register(lambda: os._exit(0))",
    ],
)
def test_hard_exit_in_process_passes_no_gate(write, tiny, statement):
    write("bot.py", f"import atexit, os, threading\ndef decide(o):\n    {statement}\n    return []")
    command = ["run", tiny, "--agent", "bot.py", "--in-process", "--fail-on", "fail"]
    result = subprocess.run([sys.executable, "-m", "roughtape", *command], capture_output=True)
    assert result.returncode == 3
    assert b"os._exit(0)" in result.stderr
