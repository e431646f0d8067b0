import sys

import pytest

from roughtape import AgentError
from roughtape._drivers.process.pipe import PipeDriver


def program(source):
    return PipeDriver([sys.executable, "-uc", source], {"ref": "program"}, timeout_seconds=30)


def test_any_program_can_speak_the_protocol(drive):
    source = """
input(); print('[1]')
input(); print('{"reply": [2]}')
input(); print('{"call": "add", "arguments": {"a": 3}}'); print(input())
input(); print('{"error": "no feed"}')
input(); print('hello')
"""
    run = drive(driver=program(source), turns=5)
    assert run.replies == [[1], [2], {"sum": 3}]
    assert run.codes == ["exception", "unreadable_reply"]
    assert run.faults[0].message == "no feed"


def test_program_that_is_not_there_is_the_users_error(drive):
    with pytest.raises(AgentError, match="cannot be started"):
        drive(driver=PipeDriver(["./no-such-program"], {"ref": "x"}, timeout_seconds=1))


def test_endless_line_is_cut_off_and_the_program_restarted(drive):
    source = """
import json
if json.loads(input())["sim_time"] == 0:
    while True: print("x" * 65536, end="")
print("[1]"); input()
"""
    run = drive(driver=program(source), turns=2)
    assert (run.codes, run.replies) == (["flood"], [[1]])
