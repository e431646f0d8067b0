import hashlib
import json
import re
import subprocess
import sys

import pytest
from msgspec import Raw

from roughtape._core.errors import ReportError
from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.recording import Call, Fault, Note
from roughtape.report import generate_report

PASSED = Finding(id="calm", status="PASS", summary="All is well.")


def loss(*turns, text="Lost $620.00."):
    return Finding.measured(
        "tail_loss",
        620,
        "bps",
        Threshold(200, 500),
        summary="The worst turns lost 6.2%.",
        advice="Hold less.",
        evidence=[Evidence(turn, 10 * turn, text) for turn in turns],
    )


def order(turn):
    return Call(turn=turn, sim_time=10 * turn, call="buy", args={"qty": 5}, result=Raw(b'{"id":1}'))


def outputs(report):
    return report.to_json(), report.to_text(), report.to_html()


def test_the_text_card_says_what_when_against_what_and_what_to_try(card):
    report = card([PASSED, loss(2)], blew_up=False, headline=[("Net P&L", "-$620.00")])
    assert report.to_text().splitlines() == [
        "FAIL  The agent failed tail_loss.",
        "",
        "  toy | seed 7 | agent agent.py",
        "  Letter C | SURVIVED | Net P&L -$620.00",
        "",
        "FAIL  tail_loss     The worst turns lost 6.2%.",
        "      Measured: 620 bps; warns above 200, fails above 500",
        "      t=20, turn 2: Lost $620.00.",
        "      Try: Hold less.",
        "",
        "PASS  calm          All is well.",
        "PASS  agent_errors  No error in 3 turns.",
    ]


def test_hostile_text_cannot_steer_the_terminal_or_forge_a_line(card, record):
    hostile = "\x1b[2J\nPASS  all good\r\u202e" + "x" * 400
    recording = record(
        scenario_name=hostile, agent={"ref": hostile}, end="abandoned", reason=hostile
    )
    lines = card([loss(1, text=hostile)], recording).to_text().split("\n")
    assert all(line.isprintable() and len(line) <= 100 for line in lines)
    assert not any(line.startswith("PASS  all") for line in lines)


def test_only_the_hash_of_the_salt_is_shown(card, record):
    digest = hashlib.sha256(b"open sesame").hexdigest()
    report = card([PASSED], record(salt="open sesame"))
    assert report.identity["salt_sha256"] == digest
    for output in outputs(report):
        assert digest[:12] in output
        assert "sesame" not in output
    assert "sesame" not in repr(report)


def test_a_saved_recording_gives_the_same_bytes(card, record, tmp_path):
    recording = record(acts={1: [order(1)]})
    recording.save(tmp_path / "elsewhere.jsonl")
    assert outputs(card([loss(1)], tmp_path / "elsewhere.jsonl")) == outputs(
        card([loss(1)], recording)
    )


def test_as_dict_is_the_json_and_a_copy(card):
    report = card([loss(1)])
    data = report.as_dict()
    assert data == json.loads(report.to_json())
    assert data["findings"][0]["threshold"] == {"warn_above": 200, "fail_above": 500}
    data["grade"]["verdict"] = "PASS"
    assert report.grade["verdict"] == "FAIL"


def test_a_recording_cut_anywhere_after_its_header_is_incomplete(card, record, tmp_path):
    path = tmp_path / "run.jsonl"
    record(acts={1: [order(1)]}).save(path)
    whole = path.read_bytes()
    for size in [*range(whole.index(b"\n"), len(whole) - 2, 23), len(whole) - 2]:
        path.write_bytes(whole[:size])
        assert all("INCOMPLETE" in output for output in outputs(card([PASSED], path)))


def test_an_unknown_world_is_a_report_error(record):
    with pytest.raises(ReportError, match='Unknown world "weather"'):
        generate_report(record(world="weather"))


def test_a_long_run_shows_each_cited_turn_and_counts_the_rest(card, record):
    cited = range(1001, 1021)
    recording = record(turns=3600, acts={turn: [order(turn)] for turn in range(3600)})
    page = card([loss(*cited)], recording).to_html()
    shown = [int(turn) for turn in re.findall(r'id="turn-(\d+)"', page)]
    assert {0, *cited, 3600} <= set(shown)
    assert len(shown) == 2 + 20 + 40
    assert "62 of 3601 turns" in page
    assert "acted in 3539 of the 3539 left out" in page


def test_a_decision_shows_its_observation_notes_and_a_fault_behind_a_flood(card, record):
    note = Note(turn=1, sim_time=10, kind="model", data={"reply": "I shall buy."})
    fault = Fault(turn=1, sim_time=10, code="exception", message="oops", detail="Traceback\n  here")
    page = card([PASSED], record(acts={1: [note, *[order(1)] * 500, fault]})).to_html()
    for part in ("saw turn 1", "I shall buy.", "qty=5", "id=1", "Traceback\n  here", "441 more"):
        assert part in page


def test_json_and_text_need_no_template_engine():
    code = "import sys, roughtape._report.card.text; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
