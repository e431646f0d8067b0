"""A folder's summary, made again from its recordings."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import msgspec

from roughtape._core.errors import DataError, RunInterrupted
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._drivers.spec import AgentSpec
from roughtape._report.card.check_file import CheckFile
from roughtape._report.summary.rows import Setup, Subject, named_checks
from roughtape._report.summary.summary import Summary
from roughtape._runner.episode.placebos import repeats_done
from roughtape._runner.sweep.layout import Slot, peek, read_manifest, setup_of
from roughtape._runner.sweep.pool import Pool, results
from roughtape._runner.sweep.progress import SweepProgress
from roughtape._runner.sweep.tasks import Crashed, Grade, Stopped
from roughtape._worlds import world_kind

# An earlier recording that a later run set aside.
_KEPT = re.compile(r".*\.\d+\.jsonl")
_REPEAT = re.compile(r".*-seed-?\d+-repeat(\d{1,9})")


def regrade(
    folder: Path,
    *,
    cards_to: Path | None,
    jobs: int,
    verify: bool,
    tell: Callable[[str], None],
    checks: tuple[CheckFile, ...] = (),
    judge: AgentSpec | None = None,
    rules: Json | None = None,
) -> Summary:
    """The summary of the folder's last sweep or, if it never held one, of its recordings."""
    recordings = {path for path in folder.glob("*.jsonl") if not _KEPT.fullmatch(path.name)}
    places: Iterable[tuple[Slot, Path | None]]
    if manifest := read_manifest(folder):
        setup, total = manifest.setup, manifest.run_count
        places = ((slot, None) for slot in manifest.slots())
        if others := recordings - {slot.recording(folder) for slot in manifest.slots()}:
            tell(
                f"{folder}: left out {len(others):,} recordings that are no part of its last "
                f"sweep, such as {min(others).name}."
            )
    else:
        setup, found = _loose_runs(folder, sorted(recordings))
        places, total = found.items(), len(found)
    if verify and setup.determinism_version not in world_kind(setup.world).determinism_versions:
        tell(f"{folder}: made with another determinism version: graded, but not replayed.")
    if warning := setup.left_out(checks):
        tell(f"{folder}: {warning}")
    setup = msgspec.structs.replace(setup, user_checks=named_checks(checks))
    tasks = (
        Grade(
            slot=slot,
            setup=setup,
            folder=folder,
            cards_to=cards_to,
            verify=verify,
            path=path,
            checks=checks,
            judge=judge,
            rules=rules,
        )
        for slot, path in places
    )
    progress, rows = SweepProgress(total), []
    try:
        with closing(Pool(jobs)) as pool:
            for task, result in results(pool, tasks, progress.tick):
                if isinstance(result, Stopped):
                    raise result.error
                if isinstance(result, Crashed):
                    place = task.slot.recording(folder)
                    raise RunInterrupted(f"{result.detail}{place}: {result.reason}")
                rows.append(result.row.compact(with_brief=bool(manifest and manifest.signoff)))
                progress.count(passed=result.row.run.passed)
    finally:
        progress.wipe()
    return Summary(setup, rows)


def _loose_runs(folder: Path, paths: list[Path]) -> tuple[Setup, dict[Slot, Path]]:
    """Recordings that were made one at a time. Several of one market count as repeats."""
    if not paths:
        raise DataError(f"{folder}: it holds no recording. Give the --out folder of a run.")
    subjects: dict[str, Subject] = {}
    slots: dict[Slot, Path] = {}
    for path in paths:
        header = (found[0] if (found := peek(path)) else Recording.load(path)).header
        name = header.scenario_name
        subject = subjects.setdefault(name, Subject(name=name, sha256=header.scenario_sha256))
        repeat = _REPEAT.fullmatch(path.stem)
        slot = Slot(subject, header.effective_seed, int(repeat[1]) if repeat else 0)
        while slot in slots:
            slot = slot._replace(repeat=slot.repeat + 1)
        slots[slot] = path
    setup = setup_of(header, tuple(subjects.values()))
    return msgspec.structs.replace(setup, placebo_repeats=max(map(repeats_done, paths))), slots
