"""The summary of several served runs, in a folder that `report` and `compare` take as a sweep's."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from roughtape._core.recorder import keep_earlier
from roughtape._report.card.card import Report, salt_sha256
from roughtape._report.summary.rows import Row, Setup, Subject
from roughtape._report.summary.summary import Summary
from roughtape._report.summary.text import summary_text
from roughtape._runner.service.run import Run
from roughtape._runner.sweep.folder import SUMMARY_FILES, Claim, write_summary
from roughtape._runner.sweep.layout import Manifest, Slot
from roughtape._runner.sweep.tasks import Done, Grade
from roughtape._worlds import world_kind


class Suite:
    """`runs` hold each scenario once on its own seed, or each on the same seeds, seed by seed."""

    def __init__(self, runs: Sequence[Run], out: Path) -> None:
        firsts = list({run.scenario.name: run for run in runs}.values())
        world = runs[0].scenario.world
        setup = Setup(
            world=world,
            determinism_version=world_kind(world).determinism_version,
            agent=None,
            salt_sha256=salt_sha256(runs[0].seed.salt),
            scenarios=tuple(
                Subject(name=r.scenario.name, sha256=r.scenario.sha256) for r in firsts
            ),
        )
        seeds = tuple(run.seed.value for run in runs[:: len(firsts)])
        self._manifest = Manifest(
            setup=setup,
            own_seeds=tuple(run.seed.value for run in firsts),
            seeds=seeds if len(seeds) > 1 else (),
            repeats=1,
        )
        self._out = out
        self._slots = dict(zip(runs, self._manifest.slots(), strict=True))

    def reserved(self) -> Iterator[Path]:
        return self._manifest.reserved(self._out)

    def claim(self) -> None:
        """Set aside the files of any earlier attempt, which would pass for this one's."""
        cards = [card for slot in self._slots.values() for card in slot.cards(self._out)]
        for path in (*cards, *(self._out / name for name in SUMMARY_FILES)):
            keep_earlier(path)
        Claim(self._out, self._manifest, resume=False)

    def write(self, reports: Mapping[Run, Report]) -> str:
        """Write the summary, and give its text. A run that was not played counts as INCOMPLETE."""
        rows = [self._row(slot, reports.get(run)) for run, slot in self._slots.items()]
        summary = Summary(self._manifest.setup, rows)
        paths = write_summary(summary, self._out)
        return "\n".join([summary_text(summary).rstrip(), *(f"Wrote {path}" for path in paths)])

    def _row(self, slot: Slot, report: Report | None) -> Row:
        if report is not None:
            return Row.of(report, repeat=0, stem=slot.stem)
        result = Grade(slot=slot, setup=self._manifest.setup, folder=self._out, cards_to=None)()
        assert isinstance(result, Done), result
        return result.row
