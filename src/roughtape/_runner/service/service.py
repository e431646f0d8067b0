"""The operator's runs, served one after another to a client that cannot choose or repeat them."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import InvalidArgument, RoughtapeError
from roughtape._core.jsonio import Json
from roughtape._core.session import MAX_CALLS_PER_TURN, Session
from roughtape._core.tools import BAD_ARGUMENTS, SERVER_ERROR, Arguments, Refusal, Tool, Toolbox
from roughtape._report.card.card import Report, generate_report
from roughtape._runner.episode.files import RunFiles, make_folder
from roughtape._runner.locks import writing
from roughtape._runner.service.run import Run
from roughtape._runner.service.suite import Suite

RUN_NOT_STARTED = "run_not_started"
RUN_IN_PROGRESS = "run_in_progress"
RUN_COMPLETE = "run_complete"
NO_MORE_RUNS = "no_more_runs"

_TURNS = {
    "decide": "Send each order with the tools, then call `step` to end the turn and see the next.",
    "answer": "Use the tools, give your answer with `answer`, then call `step` for the next turn.",
}
_ONE_RUN = "Go on until an observation's `done` is true."
_SEVERAL_RUNS = "When an observation's `done` is true, call `reset` for the next of {} runs."


class Reset(Arguments, frozen=True):
    seed: Annotated[int, Meta(description="Ignored: the operator fixes the seed.")] | None = None


class RunService:
    """Runs of one kind of world. With neither `out` nor `record_to`, nothing is written.

    A file's name holds the scenario's name and seed. So what goes wrong on this side is given to
    `tell`, which is for the operator, and the client hears only that something did.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        *,
        out: Path | None = None,
        record_to: Path | None = None,
        tell: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.runs = tuple(runs)
        # One for each run that has ended and been graded.
        self.reports: dict[Run, Report] = {}
        self.started = 0
        self.troubled = False
        self._out, self._record_to, self._tell = out, record_to, tell
        self._suite = Suite(runs, out) if out and len(runs) > 1 else None
        self._held = ExitStack()
        self._released = False
        self._check_files()
        self._summarised = 0
        self._session = self.runs[0].open()
        self._running = False
        self._lines_on_card = 0
        self._reset_refused_in = -1
        self._own = Toolbox(
            [
                Tool("reset", "Start the run and see its first turn.", Reset, self._reset),
                Tool("step", "End this turn, and see the next.", Arguments, self._step),
            ]
        )
        self.tools = self._own.offered | self._session.world.tools.offered
        kind = self._session.kind
        ending = _SEVERAL_RUNS.format(len(runs)) if len(runs) > 1 else _ONE_RUN
        self.instructions = (
            f"{kind.instructions}\n\nThis is a simulation. Call `reset` to start. "
            f"{_TURNS[kind.style]} {ending} A run cannot be started again."
        )

    def call(self, name: str, arguments: Json) -> Json:
        try:
            result = self._dispatch(name, arguments)
        except Refusal as refusal:
            return refusal.as_result()
        except Exception as cause:
            self._report_trouble(cause)
            self.close("the server could not go on")
            return Refusal(SERVER_ERROR, "The server failed. Its log says why.").as_result()
        if self._running and self._session.ended:
            self._conclude()
            if self.started == len(self.runs):
                self._summarise()
                self._release()
        return result

    def rest(self) -> None:
        """Write the card of the run so far. The run stays open, for a client that comes back."""
        lines = len(self._session.recorder.lines)
        if not (self.started and self._out) or self._released or lines == self._lines_on_card:
            return
        self._lines_on_card = lines
        try:
            so_far = {self._run: self._grade()} if self._running else {}
            for report in so_far.values():
                self._files(self._run).write_card(report)
            if self._suite:
                self._suite.write(self.reports | so_far)
        except Exception as cause:
            self._tell(_described(cause))

    def close(self, reason: str) -> None:
        """Give up the open run, if there is one, and write its INCOMPLETE card."""
        if self._running:
            with suppress(RoughtapeError):  # With no end record, it is INCOMPLETE all the same.
                self._session.abandon(reason)
            self._conclude()
        self._summarise()
        self._release()

    @property
    def _run(self) -> Run:
        return self.runs[self.started - 1]

    def _dispatch(self, name: str, arguments: Json) -> Json:
        session = self._session
        if name in self._own.offered:
            result = self._own.dispatch(name, to_bounded_json(arguments))
            error = result.get("error", {})
            gradable = self._running and len(session.turn_faults) < MAX_CALLS_PER_TURN
            if gradable and error.get("code") == BAD_ARGUMENTS:
                session.fault(BAD_ARGUMENTS, error["message"])
            return result
        tool = session.world.tools.offered.get(name)
        if self.started and session.ended and tool and tool.read_only:
            return session.world.tools.dispatch(name, to_bounded_json(arguments))
        self._require_running()
        return session.call(name, arguments)

    def _reset(self, arguments: Reset) -> Json:
        if self._running:
            return self._reset_again()
        if self.started == len(self.runs):
            raise Refusal(NO_MORE_RUNS, "Every run is over, and none can be played again.")
        if arguments.seed is not None and not self.started:
            self._tell("The client asked for a seed, which is ignored. Set it with --seed.")
        run = self.runs[self.started]
        session = run.open() if self.started else self._session
        self._claim_files(run, session)
        self._session, self._running = session, True
        self._lines_on_card, self._reset_refused_in = 0, -1
        self.started += 1
        return session.observation()

    def _reset_again(self) -> Json:
        session = self._session
        if session.turn == 0 and len(session.recorder.lines) == 2:  # The header, and the reset.
            return session.observation()
        if self._reset_refused_in != session.turn:
            self._reset_refused_in = session.turn
            session.note("reset_refused", {})
        message = "This run cannot be started again. Go on from `observation`, with `step`."
        refusal = Refusal(RUN_IN_PROGRESS, message)
        return refusal.as_result() | {"observation": session.observation()}

    def _step(self, _: Arguments) -> Json:
        self._require_running()
        self._session.step()
        return self._session.observation()

    def _require_running(self) -> None:
        if not self.started:
            raise Refusal(RUN_NOT_STARTED, "There is no run yet. Call `reset` first.")
        if not self._running:
            more = " Call `reset` for the next." * (self.started < len(self.runs))
            raise Refusal(RUN_COMPLETE, f"The run is over.{more}")

    def _conclude(self) -> None:
        self._running = False
        self._session.recorder.close()
        try:
            report = self.reports[self._run] = self._grade()
            files = self._files(self._run).write_card(report)
            if self._suite:
                self._tell(f"{self._run.stem}: {report.grade['verdict']}")
                return
            self._tell(report.to_text())
            for path in filter(None, [*files, self._session.recorder.path]):
                self._tell(f"Wrote {path}")
        except Exception as cause:
            self._report_trouble(cause)

    def _summarise(self) -> None:
        if self._suite and self._summarised < self.started:
            self._summarised = self.started
            try:
                self._tell(self._suite.write(self.reports))
            except Exception as cause:
                self._report_trouble(cause)

    def _grade(self) -> Report:
        return generate_report(self._session.recorder.recording())

    def _report_trouble(self, cause: Exception) -> None:
        self.troubled = True
        self._tell(_described(cause))

    def _check_files(self) -> None:
        """Fail at start-up, where the operator sees it, and not at the client's first call."""
        if self._record_to and len(self.runs) > 1:
            raise InvalidArgument(
                "--record-to and FINKY_RECORD_TO take one run. Those of a suite go to --out."
            )
        if self._out:
            make_folder(self._out)
        # Held only from the first `reset`: clients also start a server just to list its tools.
        with writing(self._reserved()):
            pass

    def _release(self) -> None:
        """Let other commands have the files, which this one then leaves alone."""
        self._released = bool(self.started)
        self._held.close()

    def _reserved(self) -> Iterable[Path]:
        return self._suite.reserved() if self._suite else self._files(self.runs[0]).reserved

    def _files(self, run: Run) -> RunFiles:
        return RunFiles(run.stem, self._out, self._record_to)

    def _claim_files(self, run: Run, session: Session) -> None:
        if not self.started:
            self._held.close()  # An earlier `reset` may have failed after this point.
            self._held.enter_context(writing(self._reserved()))
            if self._suite:
                self._suite.claim()
        # A client can restart its server, and that must not erase a card either.
        self._files(run).start(session.recorder, keep_cards=True)


def _described(cause: Exception) -> str:
    if isinstance(cause, RoughtapeError | OSError):
        return f"roughtape: error: {cause}"
    return f"{''.join(traceback.format_exception(cause))}roughtape: this is a bug in roughtape."
