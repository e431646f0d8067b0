"""The one way to run an agent: from a plan to a recording, a card and their files."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from roughtape._agents.drivers import make_driver
from roughtape._agents.spec import AgentSpec
from roughtape._core.errors import InvalidArgument
from roughtape._core.recording import Recording
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.session import Session, header_for
from roughtape._run.files import card_paths, make_folder, run_stem, write_card
from roughtape._run.loop import Watcher, play
from roughtape._worlds import world_kind
from roughtape.report import Report, generate_report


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

    @property
    def stem(self) -> str:
        return run_stem(self.scenario.name, self.seed.value, self.repeat)

    @property
    def recording_path(self) -> Path | None:
        return self.record_to or (self.out / f"{self.stem}.jsonl" if self.out else None)


@dataclass(frozen=True)
class Outcome:
    recording: Recording
    report: Report
    files: tuple[Path, ...]


def run_plan(plan: Plan, watcher: Watcher | None = None) -> Outcome:
    recording = record(plan, watcher)
    report = generate_report(recording)
    cards = write_card(report, plan.out, plan.stem, html=plan.html) if plan.out else []
    path = plan.recording_path
    return Outcome(recording, report, (*cards, path) if path else tuple(cards))


def record(plan: Plan, watcher: Watcher | None = None) -> Recording:
    """Run the agent. If this raises, the file holds the run so far, with no end record."""
    kind = world_kind(plan.scenario.world)
    with closing(make_driver(plan.agent, kind)) as driver:
        header = header_for(kind, plan.scenario, plan.seed, driver.identity())
        session = Session(kind, plan.scenario, header)
        # First, so that an agent that cannot be loaded leaves earlier files as they are.
        driver.start(session)
        with closing(session.recorder):
            _claim_files(plan, session)
            play(session, driver, watcher)
    return session.recorder.recording()


def _claim_files(plan: Plan, session: Session) -> None:
    """Start the recording, and remove any earlier card, which would pass for this run's."""
    path = plan.recording_path
    if path is None:
        return
    cards = card_paths(plan.out, plan.stem) if plan.out else ()
    if path.resolve() in (card.resolve() for card in cards):
        raise InvalidArgument(f"{path}: the card goes there. Record to a .jsonl file.")
    if plan.out:
        make_folder(plan.out)
    session.recorder.start_file(path)
    for card in cards:
        try:
            card.unlink(missing_ok=True)
        except OSError as cause:
            raise InvalidArgument(f"{card}: cannot be replaced: {cause.strerror}.") from None
