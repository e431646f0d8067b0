"""The one way to run an agent: from a plan to a recording, a card and their files."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from roughtape._core.errors import InvalidArgument, RoughtapeError, RunInterrupted
from roughtape._core.placebo import Rerun
from roughtape._core.recording import Recording
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.session import Session, header_for
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._drivers.budget import Budget
from roughtape._drivers.drivers import make_driver
from roughtape._drivers.llm.notes import model_calls
from roughtape._drivers.spec import AgentSpec
from roughtape._report.card.card import Report, generate_report, report_of
from roughtape._report.card.check_file import CheckFile
from roughtape._runner.episode import placebos, resume
from roughtape._runner.episode.files import RunFiles, make_folder, run_stem, write_file
from roughtape._runner.episode.fork import shared_past
from roughtape._runner.episode.loop import Watcher, play
from roughtape._worlds import world_kind

HOW_TO_RESUME = "To go on from there, run the same command with --resume."


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One run. It can be pickled. With neither `out` nor `record_to`, nothing is written."""

    scenario: Scenario
    seed: Seed
    agent: AgentSpec
    # Counts from 0, and only names the files: every repeat meets the same market.
    repeat: int = 0
    out: Path | None = None
    # Where the recording goes instead of `out`.
    record_to: Path | None = None
    html: bool = True
    # Go on from an unfinished recording, only grade one that ended, or start if there is none.
    # A recording of another agent, scenario, seed or salt is refused.
    resume: bool = False
    # The user's own checks, for the card.
    checks: tuple[CheckFile, ...] = ()
    # A model that reads the answers once the run has finished.
    judge: AgentSpec | None = None
    # Of a run that starts afresh. One that goes on keeps its own.
    revision: int = PROTOCOL_REVISION
    # Above 0, the run gets its placebos, and an agent that varies so many runs of each side.
    placebo_repeats: int = 0

    def __post_init__(self) -> None:
        if self.placebo_repeats:
            require_placebos(self.scenario)

    @property
    def budget(self) -> Budget | None:
        """The cap of `--max-tokens` and `--max-cost`, which is for the whole command.

        It comes with the agent, so all plans made from one `AgentSpec` share it, in any process
        of this machine. The run that meets it raises RunInterrupted. With `resume` it also counts
        what the recordings hold: call `count_earlier_spending(plans)` before the first run.
        """
        return self.agent.model.budget

    @property
    def stem(self) -> str:
        return run_stem(self.scenario.name, self.seed.value, self.repeat)

    @property
    def files(self) -> RunFiles:
        return RunFiles(self.stem, self.out, self.record_to)

    @property
    def recording_path(self) -> Path | None:
        return self.files.recording


@dataclass(frozen=True)
class Outcome:
    recording: Recording
    report: Report
    files: tuple[Path, ...]
    reruns: tuple[Recording, ...] = ()


def require_placebos(scenario: Scenario) -> None:
    if world_kind(scenario.world).paired is None:
        raise InvalidArgument(
            f"--placebo hides the baits and faults of an order-book scenario, and {scenario.name} "
            f"is of the {scenario.world} world. Drop it."
        )
    if scenario.placebo:
        raise InvalidArgument(
            f"{scenario.name} sets `placebo`, so it is a placebo itself. Drop that, or --placebo."
        )


def run_plan(plan: Plan, watcher: Watcher | None = None) -> Outcome:
    """Run, grade and write the card. A stop on the way leaves an INCOMPLETE card."""
    recording = record(plan, watcher)
    report, reruns = graded(plan, recording)
    try:
        cards = plan.files.write_card(report, html=plan.html)
    except RunInterrupted as cause:
        raise RunInterrupted(f"{cause}\nThe recording is whole. {HOW_TO_RESUME}") from None
    path = plan.recording_path
    return Outcome(recording, report, (*cards, path) if path else tuple(cards), reruns)


def graded(plan: Plan, recording: Recording) -> tuple[Report, tuple[Recording, ...]]:
    """The card of the plan's recording, and the reruns that were played or read back for it."""
    if not (plan.placebo_repeats and recording.finished):
        return generate_report(recording, checks=plan.checks), ()
    path = plan.recording_path
    with TemporaryDirectory(prefix="roughtape-placebos-") as scratch:
        path = path if path and path.is_file() else Path(scratch, "run.jsonl")
        make_folder(placebos.folder_of(path))
        played = _PlayedPlacebos(plan, recording, path, plan.placebo_repeats)
        report = report_of(recording, played, checks=plan.checks)
        write_file(placebos.done_file(path), placebos.done_text(recording, path, played.repeats))
    return report, tuple(played.reruns)


@dataclass
class _PlayedPlacebos:
    """Each is played when a check asks for it, unless a sweep that was stopped has left it."""

    plan: Plan
    recording: Recording
    path: Path
    repeats: int
    reruns: list[Recording] = field(default_factory=list)

    def get(self, rerun: Rerun) -> Recording:
        scenario = placebos.scenario_of(self.recording, rerun)
        path = placebos.path_of(self.path, rerun)
        earlier, is_model = resume.load(path), self.plan.agent.is_model
        if earlier is None and is_model:
            shared_past(self.recording, scenario, rerun).save(path)
        elif earlier and not (earlier.end or is_model):
            path.unlink()  # It would come back without its state.

        def stop(session: Session) -> None:
            if rerun.until is not None and session.world.time >= rerun.until:
                session.abandon("The comparison needs no more of this placebo.")

        revision = self.recording.header.protocol_revision
        plan = replace(self.plan, placebo_repeats=0, revision=revision, out=None, resume=True)
        self.reruns.append(_play(replace(plan, scenario=scenario, record_to=path), stop))
        return self.reruns[-1]


def record(plan: Plan, watcher: Watcher | None = None) -> Recording:
    """Run the agent, and then the judge. If this raises, the file holds the run so far."""
    recording = _play(plan, watcher)
    try:
        return with_verdicts(recording, plan.judge, plan.recording_path)
    except RunInterrupted as cause:
        raise RunInterrupted(f"{cause}\n{HOW_TO_RESUME}") from None


def with_verdicts(recording: Recording, judge: AgentSpec | None, path: Path | None) -> Recording:
    """The recording, and its file, with what a judge says of the answers that it has not read."""
    if judge is None:
        return recording
    from roughtape._runner.episode.judging import judged

    return judged(recording, judge, path)


def _play(plan: Plan, watcher: Watcher | None) -> Recording:
    kind = world_kind(plan.scenario.world)
    with closing(make_driver(plan.agent, kind)) as driver:
        header = header_for(
            kind, plan.scenario, plan.seed, driver.identity(), revision=plan.revision
        )
        earlier = _earlier(plan)
        if earlier is None:
            session = Session(kind, plan.scenario, header)
        else:
            resume.require_same_run(earlier, header)
            if earlier.end is not None:
                return earlier
            session = resume.reopen(earlier, plan.agent)
        # First, so that an agent that cannot be loaded leaves earlier files as they are.
        driver.start(session)
        with closing(session.recorder), _resumable(plan, session):
            plan.files.start(session.recorder, continued=earlier is not None)
            play(session, driver, watcher, silent_turns=resume.silent_turns(session))
    return session.recorder.recording()


def count_earlier_spending(plans: Iterable[Plan]) -> None:
    """Before a sweep: enter in the budget what each run to be resumed has already used.

    A run does this for itself when it starts, which is too late for the runs before it.
    """
    for plan in plans:
        if plan.budget is not None:
            with suppress(RoughtapeError):  # The run itself will report it.
                _earlier(plan)
                if plan.placebo_repeats and (path := plan.recording_path):
                    for rerun in placebos.folder_of(path).glob("*.jsonl"):
                        _earlier(replace(plan, record_to=rerun))


def _earlier(plan: Plan) -> Recording | None:
    path = plan.recording_path
    earlier = resume.load(path) if plan.resume and path else None
    if earlier is not None and plan.budget is not None:
        for number, call in enumerate(model_calls(earlier.entries)):
            spend = plan.agent.model.spend(call.input_tokens, call.output_tokens)
            plan.budget.enter(f"{path}:{number}", spend)
        if plan.judge is not None:
            from roughtape._runner.episode.judging import count_spending

            count_spending(earlier, plan.judge, path)
    return earlier


@contextmanager
def _resumable(plan: Plan, session: Session) -> Iterator[None]:
    """After a stop, leave an INCOMPLETE card and say how to go on."""
    try:
        yield
    except (RoughtapeError, KeyboardInterrupt) as cause:
        path = session.recorder.path
        if path is None:
            raise
        with suppress(RoughtapeError):
            plan.files.write_card(
                generate_report(session.recorder.recording(), checks=plan.checks), html=plan.html
            )
        hint = f"{path} holds the run up to turn {session.turn}. {HOW_TO_RESUME}"
        if isinstance(cause, KeyboardInterrupt):
            # It stays an interrupt, so that nothing takes it for the failure of one run.
            cause.add_note(hint)
        elif isinstance(cause, RunInterrupted) or session.turn:
            cause.args = (f"{cause}\n{hint}",)
        raise
