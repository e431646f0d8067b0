"""The work that a sweep hands out, and what comes back. All of it can be pickled."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeAlias

import msgspec

from roughtape._core.errors import DataError, InvalidArgument, RoughtapeError
from roughtape._core.faults import NO_ANSWER
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.recording import Fault, Recording
from roughtape._core.text import read_bytes, shorten
from roughtape._drivers.budget import Spend
from roughtape._drivers.drivers import make_driver
from roughtape._drivers.llm.notes import model_calls
from roughtape._drivers.spec import AgentSpec
from roughtape._report.card.card import Report, report_of
from roughtape._report.card.check_file import CheckFile
from roughtape._report.summary.rows import Row, Run, Setup
from roughtape._runner.episode import placebos, resume
from roughtape._runner.episode.episode import Plan, run_plan, with_verdicts
from roughtape._runner.episode.files import write_card
from roughtape._runner.episode.replay import can_replay, replay
from roughtape._runner.sweep.layout import Slot, peek, setup_difference, setup_of
from roughtape._worlds import world_kind

_MAX_NOTE_BYTES = 1 << 20


@dataclass(frozen=True)
class Done:
    row: Row
    spend: Spend = field(default_factory=Spend)
    # The first time that the agent gave no answer, to show on stderr.
    faults: tuple[Fault, ...] = ()
    # From a cluster: what to write in the run's folder, by suffix.
    files: dict[str, bytes] = field(default_factory=dict)
    # And in the folder of its placebos, by name.
    placebos: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Crashed:
    """The run broke something other than the agent: roughtape, or the worker."""

    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Stopped:
    error: RoughtapeError
    files: dict[str, bytes] = field(default_factory=dict)
    placebos: dict[str, bytes] = field(default_factory=dict)


Result: TypeAlias = Done | Crashed | Stopped


class Task(Protocol):
    @property
    def slot(self) -> Slot: ...

    def __call__(self, *, retry: bool) -> Result: ...


def guarded(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except RoughtapeError as error:
        return Stopped(error)
    except Exception as cause:
        reason = f"roughtape failed with {type(cause).__name__}, which is a bug."
        return Crashed(reason, traceback.format_exc())


def identity_of(agent: AgentSpec, world: str) -> Json:
    """What a recording's header will say of the agent, as it reads back."""
    with closing(make_driver(agent, world_kind(world))) as driver:
        identity: Json = decode(encode(driver.identity()))
    return identity


@dataclass(frozen=True)
class Play:
    """Run the agent.

    A model goes on from its unfinished recording. Any other agent starts the run over, since it
    would come back without its state, and the result would not be that of an unbroken run.
    """

    slot: Slot
    plan: Plan
    identity: Json

    def __call__(self, *, retry: bool) -> Result:
        plan = self.plan
        if identity_of(plan.agent, plan.scenario.world) != self.identity:
            raise InvalidArgument(
                f"{plan.agent.ref}: the agent changed during the sweep. Start the sweep again, or "
                "undo the change and use --resume."
            )
        outcome = run_plan(replace(plan, resume=self.continues or (retry and plan.agent.is_model)))
        return self.done(outcome.report, outcome.reruns)

    @property
    def continues(self) -> bool:
        """Whether it starts from what is on disk. A run that ended may still lack placebos."""
        plan, path = self.plan, self.plan.recording_path
        found = peek(path) if plan.resume and path else None
        return plan.resume and (plan.agent.is_model or bool(found and found[1]))

    def done(self, report: Report, reruns: Sequence[Recording] = ()) -> Done:
        entries = report._recording.entries
        silences = (e for e in entries if isinstance(e, Fault) and e.code in NO_ANSWER)
        first = next(silences, None)
        return replace(_done(self.slot, report, reruns), faults=(first,) if first else ())


@dataclass(frozen=True, kw_only=True)
class Grade:
    """Read a run from a sweep's folder. One that crashed, or never ran, is INCOMPLETE."""

    slot: Slot
    setup: Setup
    folder: Path
    cards_to: Path | None
    verify: bool = False
    checks: tuple[CheckFile, ...] = ()
    judge: AgentSpec | None = None
    # The owner's rules, in place of the recording's own.
    rules: Json | None = None
    # Where the recording is, if not under its usual name.
    path: Path | None = None

    def __call__(self, *, retry: bool = False) -> Result:
        note = self.slot.crash_note(self.folder)
        if not note.is_file():
            return self._graded() or Done(self._missing("The run has no recording."))
        text = read_bytes(note, max_bytes=_MAX_NOTE_BYTES).decode(errors="replace")
        reason = shorten(text.partition("\n")[0].rstrip(), 300)
        # What crashed the run may crash its grading too.
        found = guarded(lambda: self._graded() or Done(self._missing(reason)))
        row = found.row if isinstance(found, Done) else self._missing(reason)
        run = msgspec.structs.replace(row.run, verdict="INCOMPLETE")
        return Done(msgspec.structs.replace(row, run=run, reason=reason))

    def _graded(self) -> Done | None:
        path = self.path or self.slot.recording(self.folder)
        if not path.is_file() or (recording := _load(path)) is None:
            return None
        self._require_own(recording, path)
        if self.verify and can_replay(recording):
            replay(recording)
        recording = with_verdicts(recording, self.judge, path)
        paired = self.setup.placebo_repeats and not self.slot.twin
        stored = placebos.StoredPlacebos(recording, path, self.verify) if paired else None
        report = report_of(recording, stored, checks=self.checks, rules=self.rules)
        if self.cards_to is not None:
            write_card(report, self.slot.folder(self.cards_to), self.slot.stem)
        return _done(self.slot, report)

    def _require_own(self, recording: Recording, path: Path) -> None:
        header, slot = recording.header, self.slot
        other = setup_difference(setup_of(header, ()), self.setup)
        wanted = slot.subject.twin_sha256 if slot.twin else slot.subject.sha256
        other = other or "scenario" * (header.scenario_sha256 != wanted)
        other = other or "seed" * (header.effective_seed != slot.seed)
        if other:
            raise DataError(
                f"{path}: it was recorded with another {other} than the folder's other runs. "
                "Keep each sweep in a folder of its own."
            )

    def _missing(self, reason: str) -> Row:
        slot = self.slot
        run = Run(
            scenario=slot.subject.name,
            seed=slot.seed,
            repeat=slot.repeat,
            verdict="INCOMPLETE",
            dimensions={},
            net_cents=None,
        )
        return Row(run=run, reason=reason, twin=slot.twin)


def _load(path: Path) -> Recording | None:
    try:
        return resume.load(path)
    except RoughtapeError:
        return Recording.load(path)  # The same error, without the advice on resuming.


def _done(slot: Slot, report: Report, reruns: Sequence[Recording] = ()) -> Done:
    calls = [call for one in (report._recording, *reruns) for call in model_calls(one.entries)]
    spend = Spend(sum(call.tokens for call in calls), sum(call.cost_usd or 0 for call in calls))
    return Done(Row.of(report, repeat=slot.repeat, stem=slot.stem, twin=slot.twin), spend)
