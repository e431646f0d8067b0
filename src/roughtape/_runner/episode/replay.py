"""Running a recording's actions through the engine again, and holding each line against it."""

import hashlib
import os
from itertools import zip_longest
from typing import Any

from roughtape._core.errors import ReplayError, RoughtapeError, RunComplete
from roughtape._core.jsonio import decode, encode, encode_sorted
from roughtape._core.recording import Recording, as_recording, unseal
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._runner.catalog.catalog import resolve_scenario
from roughtape._worlds import NAMES, world_kind

_ABSENT = object()


def replay(
    source: Recording | str | os.PathLike[str], allow_determinism_mismatch: bool = False
) -> None:
    """Raise ReplayDivergence at the first line that the engine does not give again.

    A recording that was cut is checked as far as it goes.
    """
    recording = as_recording(source)
    if not (allow_determinism_mismatch or can_replay(recording)):
        header = recording.header
        raise ReplayError(
            f"{recording._source}: it was made with determinism version "
            f'{header.determinism_version} of the "{shorten(header.world)}" world, which this '
            f"roughtape does not have. Replay it with roughtape {shorten(header.engine_version)}."
        )
    rebuild(recording)


def can_replay(recording: Recording) -> bool:
    header = recording.header
    return (
        header.world in NAMES
        and header.determinism_version in world_kind(header.world).determinism_versions
    )


def rebuild(recording: Recording) -> Session:
    """A session in the state in which the recording ends, every line verified."""
    session = _open(recording)
    for index, entry in enumerate(recording.entries, start=1):
        if index > 1:
            try:
                session.redo(entry)
            except RunComplete:
                raise recording._differs(index, "the run was already over") from None
        _compare(recording, session, index)
    if end := recording.end:
        if end.status == "abandoned":
            session.abandon(end.reason)
        _compare(recording, session, len(recording.entries) + 1)
    return session


def _open(recording: Recording) -> Session:
    header = recording.header
    if hashlib.sha256(encode_sorted(header.scenario)).hexdigest() != header.scenario_sha256:
        raise recording._differs(0, "the scenario does not match scenario_sha256")
    try:
        scenario = resolve_scenario(header.scenario, "its scenario")
    except RoughtapeError as cause:
        raise ReplayError(f"{recording._source}: line 1 (the header): {cause}") from None
    if (scenario.name, scenario.world) != (header.scenario_name, header.world):
        raise recording._differs(0, "scenario_name or world is not the scenario's")
    # The recorded header is kept as it is: another release may have written it.
    return Session(world_kind(scenario.world), scenario, header)


def _compare(recording: Recording, session: Session, index: int) -> None:
    recorded = unseal(recording._lines[index])
    lines = session.recorder.lines
    if index >= len(lines):
        raise recording._differs(index, "the engine gives no such line here")
    if recorded == (replayed := unseal(lines[index])):
        return
    line = decode(recorded)
    found = _first_difference(line, decode(replayed), "") or "the line is spelled differently"
    raise recording._differs(index, f"at time {line.get('sim_time', session.world.time)}, {found}")


def _first_difference(recorded: Any, replayed: Any, place: str) -> str | None:
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        parts = [
            (f"{place}.{shorten(key, 40)}", recorded.get(key, _ABSENT), replayed.get(key, _ABSENT))
            for key in recorded | replayed
        ]
    elif isinstance(recorded, list) and isinstance(replayed, list):
        pairs = zip_longest(recorded, replayed, fillvalue=_ABSENT)
        parts = [(f"{place}[{index}]", old, new) for index, (old, new) in enumerate(pairs)]
    elif recorded == replayed and type(recorded) is type(replayed):
        return None
    else:
        return f"{place[1:]} is {_show(recorded)}, but the engine gives {_show(replayed)}"
    return next(filter(None, (_first_difference(old, new, at) for at, old, new in parts)), None)


def _show(value: object) -> str:
    return "nothing" if value is _ABSENT else shorten(encode(value).decode())
