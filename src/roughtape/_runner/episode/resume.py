"""Going on from a recording that stops before the run's end."""

from pathlib import Path

from roughtape._core.errors import InvalidArgument, RecordingError
from roughtape._core.faults import NO_ANSWER
from roughtape._core.jsonio import Json, encode_sorted
from roughtape._core.recording import MAX_BYTES, Call, Fault, Header, Recording
from roughtape._core.session import Session
from roughtape._core.text import read_bytes, shorten
from roughtape._drivers.spec import AgentSpec, is_url
from roughtape._runner.episode.replay import rebuild
from roughtape._worlds import world_kind

_HEADER_START = b'{"agent":'


def load(path: Path) -> Recording | None:
    """The recording at `path`, or None if there is none, or only part of its first line."""
    if not path.is_file():
        return None
    try:
        return Recording.load(path)
    except RecordingError as cause:
        data = read_bytes(path, max_bytes=MAX_BYTES, error=RecordingError).rstrip(b"\0")
        if b"\n" not in data and _HEADER_START.startswith(data[: len(_HEADER_START)]):
            return None
        raise type(cause)(f"{cause} It cannot be resumed; drop --resume to start again.") from None


def require_same_run(earlier: Recording, wanted: Header) -> None:
    if difference := _difference(earlier.header, wanted):
        raise InvalidArgument(
            f"{earlier._source}: cannot be resumed: it was recorded with {difference}. Use the "
            "same settings as then, or drop --resume to start again."
        )


def reopen(earlier: Recording, agent: AgentSpec) -> Session:
    """The session in which `agent` should take its next turn.

    A model goes on from the very last line, since its replies are recorded. Another agent's last
    turn may hold only some of its orders, so that turn is taken again. A built-in agent costs
    nothing, and starts over, which brings back its state. So does a process in a run of days,
    whose private files went with it.
    """
    if agent.is_model:
        return rebuild(earlier)
    openings = [
        number
        for number, entry in enumerate(earlier.entries, start=2)
        if isinstance(entry, Call) and entry.opens_turn
    ]
    had_a_folder = "calendar" in earlier.header.scenario and not is_url(agent.ref)
    kept = 1 if agent.ref.startswith("builtin:") or had_a_folder else max(openings, default=1)
    return rebuild(Recording(earlier._lines[:kept], earlier._source))


def silent_turns(session: Session) -> int:
    """In how many turns in a row, just before this one, the agent gave no answer."""
    if session.turn == 0:
        return 0
    entries = session.recorder.recording().entries
    silent = {e.turn for e in entries if isinstance(e, Fault) and e.code in NO_ANSWER}
    count = 0
    while session.turn - count - 1 in silent:
        count += 1
    return count


def _difference(then: Header, now: Header) -> str:
    if then.scenario_name != now.scenario_name:
        return f'another scenario ("{shorten(then.scenario_name)}")'
    if then.determinism_version not in world_kind(now.world).determinism_versions:
        return f"another engine (roughtape {shorten(then.engine_version)})"
    if then.scenario_sha256 != now.scenario_sha256:
        return f"another scenario ({_changed(then.scenario, now.scenario)})"
    if (then.effective_seed, then.band) != (now.effective_seed, now.band):
        return f"another seed ({then.effective_seed}{then.band and ', band ' + then.band})"
    if then.salt != now.salt:
        return "another salt"
    if encode_sorted(then.agent) == encode_sorted(now.agent):
        return ""
    old, new = then.agent or {}, now.agent or {}
    if old.get("ref") != new.get("ref"):
        return f"another agent ({shorten(str(old.get('ref', 'driven through the SDK')))})"
    if old.get("sha256") != new.get("sha256"):
        return "another agent (its code has changed since)"
    if old.get("jail") != new.get("jail"):
        if then.protocol_revision == 1:
            return "roughtape 0.1.0, which did not note whether the agent ran with --jail"
        return "--jail" if old.get("jail") else "no --jail"
    return f"another agent ({_changed(old, new)})"


def _changed(old: Json, new: Json, place: str = "") -> str:
    for key in old | new:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict) and was != now:
            return _changed(was, now, f"{place}{key}.")
        if was != now:
            return f"{place}{key} was {_shown(was)}, and is now {_shown(now)}"
    return "its settings are spelled differently"


def _shown(value: object) -> str:
    return "not set" if value is None else shorten(encode_sorted(value).decode(), 60)
