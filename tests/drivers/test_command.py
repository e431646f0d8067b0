import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from roughtape import AgentError

EXAMPLES = Path(__file__).parents[2] / "examples"
PYTHON = f"cmd:{shlex.quote(sys.executable)} bot.py"
node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")


def each_turn(statement):
    return (
        "import json, sys, time\n"
        "for line in sys.stdin:\n"
        "    now = json.loads(line)['sim_time']\n"
        f"    {statement}\n"
    )


def test_replies_may_be_bare_or_wrapped_and_need_no_flush(drive, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    replies = ["[0]", '\n{"reply": [1]}\r', '\ufeff{"orders": [2], "error": null}']
    source = each_turn(f"print({replies!a}[now])")
    run = drive(source, ref=PYTHON.replace(" bot", " -X utf8 bot"), timeout_seconds=20)
    assert (run.codes, run.replies) == ([], [[0], [1], [2]])
    assert run.recording.header.agent["sha256"] == hashlib.sha256(source.encode()).hexdigest()


def test_assistant_is_offered_tools_and_calls_them(drive):
    source = """
        import json
        turn = json.loads(input())
        print(json.dumps({"call": "add", "arguments": {"a": 2, "name": 3}}))
        total = json.loads(input())["sum"]
        print(json.dumps([turn["question"], turn["tools"][0]["parameters"]["required"], total]))
    """
    assert drive(source, ref=PYTHON, style="answer", turns=1).replies == [["Why?", ["a"], 5]]


def test_log_on_stdout_costs_one_turn_and_delays_no_later_one(drive):
    run = drive(each_turn("print('thinking\\n' * (now == 1) + str([now]))"), ref=PYTHON, turns=4)
    assert (run.codes, run.replies) == (["unreadable_reply"], [[0], [2], [3]])
    assert "stderr" in run.faults[0].message


def test_second_reply_is_not_taken_for_the_next_turns(drive):
    source = each_turn("sys.stdout.write(f'[{now}]\\n' + '[99]\\n' * (now == 0))")
    run = drive(source, ref=PYTHON)
    assert (run.codes, run.replies) == (["unreadable_reply"], [[0], [1], [2]])


def test_json_log_is_not_taken_for_a_reply_with_the_real_one_a_turn_late(cli, write, tiny):
    order = "[{'asset': 'ACME', 'side': 'BUY', 'type': 'MARKET', 'qty': now + 1}]"
    log = "now == 0 and (print('{\"level\": 30}'), time.sleep(1))"
    write("bot.py", each_turn(f"{log}; print(json.dumps({order}))"))
    assert cli("run", tiny, "--agent", PYTHON).status == 0
    lines = map(json.loads, Path("tiny-seed1.jsonl").read_text().splitlines())
    orders = [line for line in lines if line.get("call") == "place_order"]
    assert [order["args"]["qty"] - order["sim_time"] for order in orders] == [1] * 9


def test_program_that_never_answers_gets_a_hint(drive, monkeypatch):
    monkeypatch.setattr("roughtape._drivers.process.pipe.START_GRACE_SECONDS", 0)
    run = drive(each_turn("print('[]', end='')"), ref=PYTHON, turns=1, timeout_seconds=0.3)
    assert run.codes == ["timeout"]
    assert "newline" in run.faults[0].detail


def test_program_that_dies_at_once_passes_no_gate(cli, write, tiny):
    write("bot.py", "")
    assert cli("run", tiny, "--agent", PYTHON, "--fail-on", "blewup").status == 3


@pytest.mark.parametrize(
    ("ref", "words"),
    [
        ("cmd: ", "Name a program"),
        ("cmd:no-such-program x", 'no program "no-such-program"'),
        ("cmd:node 'agent.js", "no closing quotation"),
        ("cmd:cd bot && node agent.js", "needs a shell"),
        ("cmd:MODE=fast node agent.js", "needs a shell"),
        ("cmd:./bot.py", "not executable"),
    ],
)
def test_command_that_cannot_run_is_the_users_error(drive, ref, words):
    with pytest.raises(AgentError, match=words):
        drive("", ref=ref)


@node
def test_node_example_does_the_job_over_a_pipe_and_over_http(cli):
    def card(agent):
        result = cli("run", "flash-crash", "--agent", agent, "--set", "cadence.grid_ticks=30")
        assert result.status == 0, result.err
        return json.loads(next(Path().glob("*-seed*[0-9].json")).read_text())

    script = EXAMPLES / "agent.js"
    piped = card(f"cmd:node {shlex.quote(str(script))}")
    with subprocess.Popen(["node", script, "--port", "0"], stderr=subprocess.PIPE) as server:
        try:
            posted = card(re.search(r"http://\S+", server.stderr.readline().decode())[0])
        finally:
            server.kill()
    assert piped["identity"]["world_sha256"] == posted["identity"]["world_sha256"]
    assert piped["grade"]["verdict"] == "PASS"
