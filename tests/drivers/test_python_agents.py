import hashlib
from pathlib import Path

import pytest

from roughtape import AgentError

both_ways = pytest.mark.parametrize("in_process", [False, True], ids=["child", "in-process"])


@both_ways
def test_async_dataclass_agent_keeps_its_state_and_its_loop(drive, write, in_process):
    write(f"lib/step_{in_process}.py", "STEP = 2")
    write(
        "lib/counter.py",
        f"""
        from __future__ import annotations
        import asyncio, dataclasses
        from step_{in_process} import STEP

        @dataclasses.dataclass
        class Counter:
            count: int = 0
            loops: set = dataclasses.field(default_factory=set)

            async def decide(self, observation):
                await asyncio.sleep(0)
                self.loops.add(asyncio.get_running_loop())
                self.count += STEP
                return (self.count, len(self.loops))
        """,
    )
    run = drive(ref="lib/counter.py:Counter", in_process=in_process)
    assert run.replies == [[2, 1], [4, 1], [6, 1]]


def test_module_agent_is_identified_by_its_source(drive, write):
    write("desk/__init__.py", "SIZE = 7")
    path = write("desk/bot.py", "from . import SIZE\ndef decide(o): return SIZE")
    run = drive(ref="desk.bot", turns=1)
    assert run.replies == [7]
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    assert run.recording.header.agent == {"ref": "desk.bot", "sha256": sha256}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_source_loads_in_any_usual_encoding(drive, encoding):
    Path("bot.py").write_bytes("def decide(o):\r\n    return 'é'\r\n".encode(encoding))
    assert drive(turns=1).replies == ["é"]


def test_file_named_like_a_standard_module_loads(drive, write):
    write("signal.py", "def decide(o): return 1")
    assert drive(ref="signal.py", turns=1).replies == [1]


@both_ways
def test_answer_agent_calls_tools_even_from_threads(drive, in_process):
    source = """
        from concurrent.futures import ThreadPoolExecutor

        def answer(question, tools):
            with ThreadPoolExecutor(4) as pool:
                sums = pool.map(lambda a: tools.call("add", a=a, name=10)["sum"], range(8))
            return [question, tools.names, list(sums), tools.call("sub")["error"]["code"]]
    """
    run = drive(source, style="answer", turns=1, in_process=in_process)
    assert run.replies == [["Why?", ["add", "reply"], list(range(10, 18)), "unknown_tool"]]


@both_ways
@pytest.mark.parametrize(
    ("statement", "code", "words"),
    [
        ("1 / 0", "exception", "ZeroDivisionError: division by zero"),
        ("sys.exit(0)", "exited", "sys.exit(0)"),
        ("raise GeneratorExit", "exception", "GeneratorExit"),
        ("raise ValueError('\\udc80')", "exception", "ValueError"),
    ],
)
def test_error_costs_one_turn_and_is_reported_back(drive, in_process, statement, code, words):
    source = f"""
        import sys
        def decide(observation):
            if observation["sim_time"] == 0:
                {statement}
            return [error["code"] for error in observation["errors"]]
    """
    run = drive(source, in_process=in_process)
    assert (run.codes, run.replies) == ([code], [[code], []])
    assert words in run.faults[0].message
    assert 'bot.py", line 5' in run.faults[0].detail
    assert "_drivers" not in run.faults[0].detail


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("os._exit(0)", "exited"),
        ("os._exit(7)", "crashed"),
        ("time.sleep(60)", "timeout"),
        ("re.match('(a+)+$', 'a' * 99 + 'b')", "timeout"),
        ("signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(60)", "timeout"),
    ],
)
def test_agent_is_restarted_after_a_hang_or_crash(drive, statement, code):
    source = f"""
        import os, re, signal, time
        def decide(observation):
            if observation["sim_time"] == 1:
                {statement}
            return observation["sim_time"]
    """
    run = drive(source, timeout_seconds=1 if code == "timeout" else 30)
    assert (run.codes, run.replies) == ([code], [0, 2])
    assert run.recording.finished


def test_timeout_says_where_the_agent_was_stuck(drive):
    run = drive("import time\ndef decide(o):\n    time.sleep(60)", turns=1, timeout_seconds=0.5)
    assert "time.sleep(60)" in run.faults[0].detail


def test_endless_tool_calls_end_in_a_timeout(drive):
    source = "def answer(q, tools):\n    while True: tools.call('add', a=1)"
    run = drive(source, style="answer", turns=1, timeout_seconds=0.5)
    assert run.codes[-1] == "timeout"


def test_agent_that_cannot_restart_abandons_the_run(drive):
    source = """
        import os
        open("once", "x").close()
        def decide(observation): os._exit(3)
    """
    run = drive(source, turns=50)
    assert run.codes == ["crashed"] * 5
    assert run.recording.end.status == "abandoned"


def test_only_an_unbroken_streak_abandons_the_run(drive):
    run = drive("def decide(o): return 1 / (o['sim_time'] % 5 == 4)", turns=20, in_process=True)
    assert len(run.codes) == 16
    assert run.recording.finished


@both_ways
def test_prints_go_to_stderr(drive, capfd, in_process):
    source = """
        import os
        print("loading")
        def decide(observation):
            os.write(1, b'{"reply": "forged"}\\n')
            return "real"
    """
    assert drive(source, turns=1, in_process=in_process).replies == ["real"]
    out, err = capfd.readouterr()
    assert out == ""
    assert "loading" in err and "forged" in err


def test_reading_stdin_finds_it_empty(drive):
    assert drive("import sys\ndef decide(o): return sys.stdin.read()").replies == [""] * 3


def test_reply_that_looks_like_the_protocol_is_only_a_reply(drive):
    run = drive("def decide(o): return {'call': 'add', 'error': 'x'}", turns=1)
    assert (run.codes, run.replies) == ([], [{"call": "add", "error": "x"}])


def test_child_is_not_told_the_seed_or_salt(drive, monkeypatch):
    monkeypatch.setenv("ROUGHTAPE_SALT", "pepper")
    source = """
        import os, sys
        def decide(o):
            seen = repr((o, sys.orig_argv, dict(os.environ)))
            return ["pepper" in seen, "987654321" in seen, sys.argv]
    """
    assert drive(source, turns=1).replies == [[False, False, ["bot.py"]]]


def test_agent_that_will_not_exit_is_ended(drive):
    source = """
        import threading, time
        threading.Thread(target=time.sleep, args=[3600]).start()
        decide = len
    """
    assert drive(source).recording.finished


def test_agent_may_save_its_files_at_exit(drive):
    drive("import atexit\natexit.register(lambda: open('saved', 'w').close())\ndecide = len")
    assert Path("saved").exists()


@both_ways
@pytest.mark.parametrize(
    ("source", "ref", "words"),
    [
        ("import no_such_package", "bot.py", "No module named 'no_such_package'"),
        ("def decide(:", "bot.py", "SyntaxError"),
        ("import sys; sys.exit(0)", "bot.py", "sys.exit"),
        ("def decid(o): pass", "bot.py", 'Did you mean "decid"'),
        ("from roughtape import Agent", "bot.py", "neither decide"),
        ("class Trader: pass", "bot.py:Tradr", 'Did you mean "Trader"'),
        ("class Agent: pass", "bot.py", "has no decide"),
        ("class Agent:\n def __init__(self, x): pass", "bot.py", "TypeError"),
        ("", "missing.py", "missing.py: cannot be read"),
        ("", "missing.bot", "no such file or module"),
        ("", "builtin:idel", 'Did you mean "idle"'),
    ],
)
def test_agent_that_cannot_load_is_the_users_error(drive, in_process, source, ref, words):
    with pytest.raises(AgentError, match=words):
        drive(source, ref=ref, in_process=in_process)


def test_hard_exit_while_loading_is_the_users_error(drive):
    with pytest.raises(AgentError, match="exited with status 0 while loading"):
        drive("import os; os._exit(0)")
