"""Running a sweep: from what was asked for to its recordings, cards and summary."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from roughtape._core.errors import AgentError, RoughtapeError, RunInterrupted
from roughtape._core.recording import Header
from roughtape._core.session import Session, header_for
from roughtape._core.text import printable
from roughtape._report.summary.rows import Row
from roughtape._report.summary.summary import Summary
from roughtape._runner.episode.episode import HOW_TO_RESUME, count_earlier_spending
from roughtape._runner.episode.files import write_file
from roughtape._runner.episode.loop import FaultPrinter
from roughtape._runner.episode.placebos import are_whole
from roughtape._runner.episode.resume import require_same_run
from roughtape._runner.sweep.folder import Claim
from roughtape._runner.sweep.layout import Slot, peek, read_manifest
from roughtape._runner.sweep.pool import Executor, Pool, results, usable_cores
from roughtape._runner.sweep.progress import SweepProgress
from roughtape._runner.sweep.spec import Sweep
from roughtape._runner.sweep.tasks import Crashed, Done, Grade, Play, Result, Stopped, Task, guarded
from roughtape._worlds import world_kind

_MAX_CRASHES_SHOWN = 3


class OutOfTime(RunInterrupted):
    """The sweep's time was up. The runs under way were dropped."""


def run_sweep(
    sweep: Sweep,
    executor: Executor,
    *,
    watcher: Callable[[Row], str] | None = None,
    seconds: float | None = None,
) -> Summary:
    """Run all that is left to run, and close the executor. The caller writes the summary.

    `watcher` gets each row as it comes, and gives a line to show for it.
    """
    with closing(executor):
        runner = _Runner(sweep, watcher, seconds)
        ended = runner.ended_runs() if sweep.resume else set()
        claim = Claim(sweep.out, sweep.manifest, resume=sweep.resume)
        try:
            runner.run(executor, ended)
        except (RoughtapeError, KeyboardInterrupt) as cause:
            executor.close()
            paused = isinstance(cause, RunInterrupted | KeyboardInterrupt)
            if paused or runner.played or claim.has_new_recording():
                claim.drop_stale_cards()
                runner.say_how_to_resume(cause)
                if watcher and isinstance(cause, RunInterrupted):
                    runner.grade_those_awaiting_placebos(watcher)
            else:
                claim.undo()
            raise
    claim.drop_stale_cards()
    return Summary(sweep.manifest.setup, runner.rows)


class _Runner:
    def __init__(
        self, sweep: Sweep, watcher: Callable[[Row], str] | None, seconds: float | None
    ) -> None:
        self.rows: list[Row] = []
        self.played = False
        self._sweep = sweep
        self._watcher = watcher
        self._seconds = seconds or math.inf
        self._deadline = math.inf
        self._manifest = sweep.manifest
        self._progress = SweepProgress(self._manifest.run_count)
        self._printer = FaultPrinter()
        self._crashes: list[tuple[Slot, Crashed]] = []
        self._first_played: Slot | None = None
        self._tokens, self._usd = 0, 0.0
        self._pause: RunInterrupted | None = None

    def ended_runs(self) -> set[Slot]:
        """The runs that need only grading. A recording of any other sweep is refused."""
        ended = set()
        for slot in self._manifest.slots():
            if found := peek(slot.recording(self._sweep.out)):
                require_same_run(found[0], self._header(slot))
                repeats = 0 if slot.twin else self._sweep.placebo_repeats
                if found[1] and (
                    not repeats or are_whole(slot.recording(self._sweep.out), repeats)
                ):
                    ended.add(slot)
        with suppress(RoughtapeError):  # Resuming writes the plan afresh.
            earlier = read_manifest(self._sweep.out)
            if earlier and (warning := earlier.setup.left_out(self._sweep.checks)):
                _tell(f"{self._sweep.out}: {warning}")
        count_earlier_spending(self._sweep.plans())
        return ended

    def run(self, executor: Executor, ended: set[Slot]) -> None:
        try:
            if ended:
                _tell(f"Resuming: {len(ended):,} of {self._progress.total:,} runs are done.")
                slots = (slot for slot in self._manifest.slots() if slot in ended)
                # A judge that has been stopped would be stopped in each run after it.
                grades = (self._grade(slot) for slot in slots if not self._pause)
                with closing(Pool(min(executor.capacity(), usable_cores()))) as pool:
                    self._collect(pool, grades)
                self._progress.restart_clock()
            # From here, or grading what is done could use up each resumed sweep's time.
            self._deadline = time.monotonic() + self._seconds
            self._collect(executor, self._plays(ended))
        finally:
            self._progress.wipe()
        if self._pause:
            raise self._pause
        self._progress.close()
        if self._tokens:
            cost = f", for ${self._usd:,.2f}" if self._usd else ""
            _tell(f"The model used {self._tokens:,} tokens in these runs{cost}.")
        for number, (slot, crash) in enumerate(self._crashes):
            self._enter_crash(slot, crash, shown=number < _MAX_CRASHES_SHOWN)

    def say_how_to_resume(self, cause: BaseException) -> None:
        done = f"{len(self.rows):,} of {self._progress.total:,} runs are done."
        if isinstance(cause, KeyboardInterrupt):
            cause.__notes__ = [f"{done} {HOW_TO_RESUME}"]
        elif isinstance(cause, RunInterrupted):
            cause.args = (
                f"{str(cause).replace(HOW_TO_RESUME, '').strip()}\n{done} {HOW_TO_RESUME}",
            )

    def grade_those_awaiting_placebos(self, watcher: Callable[[Row], str]) -> None:
        """They stay INCOMPLETE, but what they show by themselves is not to be kept back."""
        done = {row.run.key for row in self.rows}
        for slot in self._manifest.slots():
            if (slot.subject.name, slot.seed, slot.repeat) in done:
                continue
            found = peek(slot.recording(self._sweep.out))
            if found and found[1] and isinstance(result := guarded(self._grade(slot)), Done):
                watcher(result.row.compact(with_brief=True))

    def _plays(self, ended: set[Slot]) -> Iterator[Task]:
        for slot in self._manifest.slots():
            # Runs under way go on: cutting one short would waste the call that it is paying for.
            if self._pause:
                return
            if slot not in ended:
                self._first_played = self._first_played or slot
                yield Play(slot, self._sweep.plan(slot), self._manifest.setup.agent or {})

    def _grade(self, slot: Slot) -> Grade:
        out, checks = self._sweep.out, self._sweep.checks
        return Grade(
            slot=slot,
            setup=self._manifest.setup,
            folder=out,
            cards_to=out,
            checks=checks,
            judge=self._sweep.judge,
        )

    def _collect(self, executor: Executor, tasks: Iterator[Task]) -> None:
        for task, result in results(executor, tasks, self._tick):
            self._take(task, result)

    def _tick(self) -> None:
        self._progress.tick()
        if time.monotonic() > self._deadline and self._progress.done < self._progress.total:
            raise self._pause or OutOfTime("The time is up.")

    def _take(self, task: Task, result: Result) -> None:
        slot = task.slot
        if isinstance(result, Stopped):
            error = result.error
            if isinstance(error, RunInterrupted):
                self._pause = self._pause or error
                return
            # Whether the agent loads at all is the first run's to say, whatever the job count.
            fatal = slot == self._first_played or self._sweep.agent.is_model
            if fatal or not isinstance(error, AgentError):
                raise error
            result = Crashed("The agent could not be started.", str(error))
        if isinstance(result, Crashed):
            self._crashes.append((slot, result))
            self._progress.count(passed=False)
            return
        self.played = self.played or isinstance(task, Play)
        self.rows.append(row := result.row.compact(with_brief=bool(self._sweep.signoff)))
        if self._watcher:
            line = self._watcher(row)
            if isinstance(task, Play):
                self._progress.wipe()
                _tell(line)
        self._progress.count(passed=result.row.run.passed)
        self._tokens += result.spend.tokens
        self._usd += result.spend.usd
        if result.faults:
            self._progress.wipe()
            self._printer.show(result.faults)

    def _enter_crash(self, slot: Slot, crash: Crashed, *, shown: bool) -> None:
        note = slot.crash_note(self._sweep.out)
        write_file(note, printable(f"{crash.reason}\n\n{crash.detail}", keep="\n"))
        if shown:
            _tell(f"{note}: {crash.reason}")
        path = slot.recording(self._sweep.out)
        if not path.exists():
            # Its first turn gives the run a card, and tells which checks and groups it counts in.
            with suppress(Exception):
                scenario = self._sweep.plan(slot).scenario
                session = Session(world_kind(scenario.world), scenario, self._header(slot))
                with closing(session.recorder):
                    session.recorder.start_file(path)
        result = guarded(self._grade(slot))
        assert isinstance(result, Done), result
        self.rows.append(result.row)

    def _header(self, slot: Slot) -> Header:
        plan, setup = self._sweep.plan(slot), self._manifest.setup
        return header_for(world_kind(setup.world), plan.scenario, plan.seed, setup.agent)


def _tell(text: str) -> None:
    with suppress(OSError):
        print(printable(text), file=sys.stderr)
