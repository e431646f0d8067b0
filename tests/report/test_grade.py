import pytest

from roughtape._core.errors import InvalidArgument
from roughtape._core.findings import Finding
from roughtape._core.recording import Fault
from roughtape._report.card.grade import passes_gate

STATUSES = {"P": "PASS", "W": "WARN", "F": "FAIL", "N": "NOT_APPLICABLE", "U": "UNAVAILABLE"}


def found(letters):
    return [Finding(id=f"c{i}", status=STATUSES[s], summary="") for i, s in enumerate(letters)]


# Each run also passes agent_errors, for 2 more points.
@pytest.mark.parametrize(
    ("statuses", "assessed", "verdict", "letter"),
    [
        ("PPN", {}, "PASS", "A"),
        ("PPPW", {}, "WARN", "A"),  # 9 of 10
        ("PPWWW", {}, "WARN", "B"),  # 9 of 12
        ("WWWW", {}, "WARN", "C"),  # 6 of 10
        ("PU", {}, "WARN", "B"),  # 5 of 6
        ("P" * 12 + "F", {}, "FAIL", "C"),
        ("PFFF", {}, "FAIL", "D"),  # 4 of 10
        ("FF", {}, "FAIL", "F"),
        ("PPP", {"blew_up": True}, "FAIL", "F"),
        ("PW", {"untested": "it never traded"}, "NOT_TESTED", None),
        ("PF", {"untested": "it never traded"}, "FAIL", None),
        ("NU", {}, "NOT_TESTED", None),
        ("", {}, "NOT_TESTED", None),
    ],
)
def test_verdict_and_letter(card, statuses, assessed, verdict, letter):
    grade = card(found(statuses), **assessed).grade
    assert (grade["verdict"], grade["letter"]) == (verdict, letter)


def test_the_reason_names_the_checks(card):
    assert card(found("FPFF")).grade["reason"] == "The agent failed c0, c2 and c3."
    assert card(found("WU")).grade["reason"] == (
        "No check failed, but c0 gave a warning, and c1 could not be measured."
    )


@pytest.mark.parametrize("end", [None, "abandoned"])
def test_an_unfinished_run_is_incomplete_whatever_it_found(card, record, end):
    for statuses in ("PP", "FF"):
        grade = card(found(statuses), record(end=end), blew_up=statuses == "FF").grade
        assert (grade["verdict"], grade["letter"]) == ("INCOMPLETE", None)


def test_an_agent_that_crashed_fails_though_it_never_traded(card, record):
    crash = Fault(turn=1, sim_time=10, code="exception", message="KeyError")
    grade = card(found("P"), record(acts={1: [crash]}), untested="it never traded").grade
    assert (grade["verdict"], grade["dimensions"]["agent_errors"]) == ("FAIL", "FAIL")


@pytest.mark.parametrize(
    ("blew_up", "survival"), [(None, None), (False, "SURVIVED"), (True, "BLEW_UP")]
)
def test_survival_is_null_without_an_account(card, blew_up, survival):
    assert card(found("P"), blew_up=blew_up).grade["survival"] == survival


@pytest.mark.parametrize(
    ("verdict", "survival", "passed"),
    [
        ("PASS", "SURVIVED", ["blewup", "fail", "warn"]),
        ("PASS", None, ["blewup", "fail", "warn"]),
        ("WARN", "SURVIVED", ["blewup", "fail"]),
        ("FAIL", "SURVIVED", ["blewup"]),
        ("NOT_TESTED", "SURVIVED", ["blewup"]),
        ("FAIL", "BLEW_UP", []),
        ("INCOMPLETE", "SURVIVED", []),
    ],
)
def test_gates(verdict, survival, passed):
    gates = ["blewup", "fail", "warn"]
    assert [gate for gate in gates if passes_gate(gate, verdict, survival)] == passed


def test_an_unknown_gate_is_refused():
    with pytest.raises(InvalidArgument, match='Did you mean "fail"'):
        passes_gate("fails", "PASS", None)
