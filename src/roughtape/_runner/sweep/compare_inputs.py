"""Reading the sweeps to compare, and finding the runs that they have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from roughtape._core.errors import DataError, InvalidArgument, RunInterrupted
from roughtape._core.text import decode_json_text, read_bytes, shorten
from roughtape._report.compare.compare import Entrant
from roughtape._report.summary.rows import Run, Unit, UserCheck
from roughtape._report.summary.summary import FORMAT_VERSION
from roughtape._runner.sweep.layout import MANIFEST
from roughtape._runner.sweep.regrade import regrade

MAX_SUMMARY_BYTES = 2 << 30
# Past any account, and small enough to square.
_MAX_FIGURE = 1e100
_REMAKE = "`roughtape report DIR --out DIR` remakes it."


class _Versioned(msgspec.Struct, frozen=True):
    format_version: int


class _Scenario(msgspec.Struct, frozen=True):
    sha256: str


class _Agent(msgspec.Struct, frozen=True):
    name: str


class Stored(msgspec.Struct, frozen=True):
    """What a comparison needs from `summary.json`."""

    world: str
    determinism_version: int
    agent: _Agent
    salt_sha256: str | None
    band: str | None
    unit: Unit
    scenarios: dict[str, _Scenario]
    runs: Annotated[list[Run], Meta(min_length=1)]
    user_checks: frozenset[UserCheck] = frozenset()
    placebo_repeats: int = 0


def read_sweep(path: Path, *, jobs: int, tell: Callable[[str], None]) -> Stored:
    """From a summary.json, the folder that holds one, or else a folder's recordings."""
    file = path / "summary.json" if path.is_dir() else path
    if path.is_dir() and not file.exists():
        summary = regrade(path, cards_to=None, jobs=jobs, verify=False, tell=tell)
        # The runs that it never came to would count against the agent, and as clean checks.
        if not summary.complete and (path / MANIFEST).exists():
            raise RunInterrupted(f"{path}: this sweep was stopped. Finish it with --resume first.")
        text = summary.to_json()
    else:
        text = decode_json_text(read_bytes(file, max_bytes=MAX_SUMMARY_BYTES))
    try:
        if msgspec.json.decode(text, type=_Versioned).format_version > FORMAT_VERSION:
            raise DataError(f"{file}: a later roughtape wrote it. Upgrade roughtape.")
        stored = msgspec.json.decode(text, type=Stored)
    except (msgspec.MsgspecError, RecursionError) as cause:
        raise DataError(
            f"{file}: this is not a sweep's summary ({shorten(str(cause), 200)}). Give the --out "
            "folder of a sweep, or its summary.json."
        ) from None
    if len({run.key for run in stored.runs}) < len(stored.runs):
        raise DataError(f"{file}: it lists a run twice. {_REMAKE}")
    if any(abs(x or 0) > _MAX_FIGURE for run in stored.runs for x in (run.net_cents, run.score)):
        raise DataError(f"{file}: a run's net_cents or score is impossibly large. {_REMAKE}")
    return stored


def pair_up(sweeps: Sequence[tuple[str, Stored]]) -> list[Entrant]:
    """Each sweep's runs of the seeds and repeats that all have. Unlike sweeps are refused."""
    first_name, first = sweeps[0]
    for name, other in sweeps[1:]:
        if difference := _difference(first, other):
            raise InvalidArgument(
                f"{first_name} and {name} cannot be compared: {difference}. Run each agent on the "
                "same target with the same settings."
            )
    shared = set.intersection(*({run.key for run in stored.runs} for _, stored in sweeps))
    if missing := first.scenarios.keys() - {key[0] for key in shared}:
        raise InvalidArgument(
            f'The sweeps have no seed in common in "{shorten(min(missing))}", so its runs cannot '
            "be paired. Run each agent with the same --seeds."
        )
    return [
        Entrant(
            name,
            stored.agent.name,
            sorted((run for run in stored.runs if run.key in shared), key=lambda run: run.key),
            len(stored.runs) - len(shared),
        )
        for name, stored in sweeps
    ]


def _difference(one: Stored, other: Stored) -> str:
    if one.world != other.world:
        return f"they are of different worlds ({shorten(one.world)} and {shorten(other.world)})"
    if one.determinism_version != other.determinism_version:
        versions = f"{one.determinism_version} and {other.determinism_version}"
        return f"they have different determinism versions ({versions})"
    if names := one.scenarios.keys() ^ other.scenarios.keys():
        return f'they ran different scenarios (only one has "{shorten(min(names))}")'
    for name, scenario in one.scenarios.items():
        if scenario != other.scenarios[name]:
            return f'they ran different scenarios (the settings of "{shorten(name)}" differ)'
    if (one.salt_sha256, one.band) != (other.salt_sha256, other.band):
        return "they have different salts or seed bands, so their seeds name different markets"
    if bool(one.placebo_repeats) != bool(other.placebo_repeats):
        return "only one ran with --placebo"
    if checks := one.user_checks ^ other.user_checks:
        ref = shorten(min(check.ref for check in checks), 100)
        return f"{ref} graded only one, or has changed (`roughtape report` grades a sweep again)"
    return ""
