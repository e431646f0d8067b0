import pytest

from roughtape._core.errors import RunComplete
from roughtape._core.faults import agent_errors
from roughtape._core.session import MAX_CALLS_PER_TURN


def finish(session):
    while not session.done:
        session.step()
    return session.recorder.recording()


@pytest.mark.parametrize(
    ("name", "arguments", "code", "words"),
    [
        ("ad", {}, "unknown_tool", 'Did you mean "add"?'),
        ("rig", {}, "unknown_tool", "no tool"),
        (None, {}, "unknown_tool", "no tool"),
        ("add", {"amont": 1}, "bad_arguments", "add takes: amount"),
        ("add", {"amount": float("nan")}, "bad_arguments", "amount"),
        ("add", [1], "bad_arguments", "add takes"),
        ("add", {"amount": -1}, "negative", "Only additions"),
    ],
)
def test_a_mistaken_call_gets_a_code_and_changes_nothing(start, name, arguments, code, words):
    session = start()
    error = session.call(name, arguments)["error"]
    assert error["code"] == code
    assert words in error["message"]
    assert session.world.total == 0
    assert agent_errors(finish(session)).status == ("PASS" if code == "negative" else "FAIL")


def test_null_arguments_are_left_out_and_quoted_numbers_are_read(start):
    session = start()
    assert session.call("add", {"amount": None}) == {"total": 1}
    assert session.call("add", None) == {"total": 2}
    assert session.call("add", {"amount": "3"}) == {"total": 5}


def test_only_the_operator_reaches_its_tools(start):
    session = start()
    assert list(session.world.tools.offered) == ["add"]
    assert session.call("rig", {}, operator=True) == {"total": 1}


def test_a_schema_is_inline_and_closed(start):
    schema = start().world.tools.offered["add"].schema()
    assert schema["properties"] == {"amount": {"type": "integer", "default": 1}}
    assert schema["additionalProperties"] is False


def test_a_fault_is_shown_for_one_turn_without_its_detail(start):
    session = start()
    session.fault("exception", "It broke.", "a private traceback")
    session.step()
    errors = [{"code": "exception", "message": "It broke."}]
    assert session.observation() == {"sim_time": 1, "done": False, "total": 0, "errors": errors}
    session.step()
    assert session.observation()["errors"] == []


def test_a_flood_is_cut_off_and_fails(start):
    session = start()
    session.submit([{}] * 2000)
    session.submit([{}])
    assert session.world.total == MAX_CALLS_PER_TURN
    assert [fault.code for fault in session.turn_faults] == ["flood"]
    assert agent_errors(finish(session)).status == "FAIL"


def test_an_agent_cannot_pass_a_call_off_as_a_step(start):
    session, again = start(), start()
    session.call("step", {})
    for entry in session.recorder.recording().entries:
        again.redo(entry)
    assert again.turn == 0


def test_redoing_a_run_gives_the_same_recording(played, start):
    again = start()
    for entry in played.recorder.recording().entries:
        again.redo(entry)
    assert again.recorder.recording() == played.recorder.recording()


def test_the_digest_follows_the_seed_and_the_actions_only(start):
    noted, acted = start(agent={"ref": "other"}), start()
    noted.note("usage", {"tokens": 5})
    acted.call("add", {})
    base, *others = (finish(s).end.world_sha256 for s in (start(), noted, acted, start(seed=1)))
    assert [digest == base for digest in others] == [True, False, False]


def test_a_note_with_broken_text_is_recorded(start):
    session = start()
    session.note("reply", {"text": "half \ud83d"})
    assert finish(session).entries[1].data == {"text": "half ?"}


def test_an_abandoned_run_is_over_but_not_finished(start):
    session = start()
    session.abandon("gave up")
    recording = session.recorder.recording()
    assert (recording.finished, recording.end.reason) == (False, "gave up")
    with pytest.raises(RunComplete):
        session.step()
