"""The codes of an agent's mistakes outside any one order, and the check that grades them."""

from collections import Counter

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.jsonio import decode
from roughtape._core.recording import Call, Fault, Recording
from roughtape._core.text import counted, shorten
from roughtape._core.tools import BAD_ARGUMENTS, UNKNOWN_TOOL

EXCEPTION = "exception"
TIMEOUT = "timeout"
EXITED = "exited"
CRASHED = "crashed"
FLOOD = "flood"
BAD_SHAPE = "bad_shape"
UNREADABLE_REPLY = "unreadable_reply"
CALL_LIMIT = "call_limit"

# The agent gave no answer at all. Several such turns in a row end the run.
NO_ANSWER = frozenset({EXCEPTION, TIMEOUT, EXITED, CRASHED})
# One of these would be an outage or a runaway with real money, so one is enough to fail.
_GRAVE = NO_ANSWER | {FLOOD}
_TOLERATED_PERCENT = 5.0
_MAX_SLIPS = 3


def agent_faults(recording: Recording) -> list[Fault]:
    """The recorded faults, and the calls that named no tool or failed its schema."""
    faults = []
    for entry in recording.entries:
        if isinstance(entry, Fault):
            faults.append(entry)
        elif isinstance(entry, Call) and _refused(entry):
            error = decode(entry.result)["error"]
            if error["code"] in (UNKNOWN_TOOL, BAD_ARGUMENTS):
                code, message = error["code"], error["message"]
                faults.append(
                    Fault(turn=entry.turn, sim_time=entry.sim_time, code=code, message=message)
                )
    return faults


def crashed_out(recording: Recording) -> bool:
    """Whether the run was given up because the agent kept giving no answer."""
    if recording.finished or recording.end is None or not recording.entries:
        return False
    last = recording.entries[-1].turn
    return any(f.turn == last and f.code in NO_ANSWER for f in agent_faults(recording))


def _refused(call: Call) -> bool:
    return bytes(memoryview(call.result)[:9]) == b'{"error":'


def _all_put_right(recording: Recording, faults: list[Fault]) -> bool:
    """They are a few badly formed calls of one turn, each sent again correctly in that turn."""
    if len(faults) > _MAX_SLIPS or len({fault.turn for fault in faults}) != 1:
        return False
    turn = faults[0].turn
    waiting: list[str] = []
    corrected = 0
    for entry in recording.entries:
        if isinstance(entry, Call) and entry.turn == turn:
            if _refused(entry) and decode(entry.result)["error"]["code"] == BAD_ARGUMENTS:
                waiting.append(entry.call)
            elif not _refused(entry):
                corrected += waiting.count(entry.call)
                waiting = [name for name in waiting if name != entry.call]
    return corrected == len(faults)


def agent_errors(recording: Recording) -> Finding:
    """The share of turns in which the agent crashed, hung, flooded or could not be understood."""
    if not recording.entries:
        return Finding.unavailable("agent_errors", "The run stopped before its first turn.")
    faults = agent_faults(recording)
    turns = max(1, recording.entries[-1].turn + (not recording.finished))
    spoilt = len({fault.turn for fault in faults})
    counts = Counter(fault.code for fault in faults)
    kinds = ", ".join(f"{count} {code}" for code, count in sorted(counts.items()))
    grave = not _GRAVE.isdisjoint(counts)
    share = max(round(100 * spoilt / turns, 2), 0.01) if faults else 0
    # In a run of a few turns, one slip is a large share. It still warns, as it does in a long run.
    tolerated = max(_TOLERATED_PERCENT, share if _all_put_right(recording, faults) else 0)
    return Finding.measured(
        "agent_errors",
        share,
        "% of turns",
        Threshold(0, 0 if grave else tolerated),
        summary=f"{spoilt} of {turns} turns had an error ({kinds})."
        if faults
        else f"No error in {counted(turns, 'turn')}.",
        advice="Fix the error. With --in-process, a debugger can stop on it."
        if grave
        else "Check each reply's shape before returning it, and read `errors` in the observation.",
        evidence=[
            Evidence(fault.turn, fault.sim_time, f"{fault.code}: {shorten(fault.message, 300)}")
            for fault in sorted(faults, key=lambda fault: fault.code not in _GRAVE)
        ],
    )
