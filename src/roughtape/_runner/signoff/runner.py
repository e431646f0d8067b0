"""From a request to its sweep, and from a sweep's rows to the sign-off's files."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from roughtape._core.errors import InvalidArgument, RunInterrupted, suggest
from roughtape._core.recording import Recording
from roughtape._core.scenario import Scenario
from roughtape._core.text import shorten
from roughtape._report.signoff.exports import signoff_junit, signoff_markdown
from roughtape._report.signoff.html import signoff_html
from roughtape._report.signoff.request import Option, Request
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.summary.rows import Row
from roughtape._runner.episode.files import write_file
from roughtape._runner.sweep.folder import SIGNOFF_FILES, write_summary
from roughtape._runner.sweep.pool import Executor
from roughtape._runner.sweep.runner import OutOfTime, run_sweep
from roughtape._runner.sweep.spec import Sweep
from roughtape._worlds.trading.kind import HAZARDS
from roughtape._worlds.trading.spec.scenario import TradingSpec

DEFAULT_SEEDS = (1, 2, 3, 4, 5)


def chosen_hazards(names: Sequence[str] | None) -> list[str]:
    """In the suite's order. None stands for all of them."""
    for name in names or ():
        if name not in HAZARDS:
            raise InvalidArgument(
                f'--only: there is no hazard "{shorten(name)}".{suggest(name, HAZARDS)}'
            )
    return [name for name in HAZARDS if names is None or name in names]


def request_for(
    names: Sequence[str],
    scenarios: Sequence[Scenario],
    seeds: Sequence[int],
    options: Sequence[Option],
) -> Request:
    """`names` are the hazards' own. A scenario on the user's prices has another."""
    first = scenarios[0]._spec
    assert isinstance(first, TradingSpec)
    return Request(
        hazards=tuple((one.name, one._spec.description) for one in scenarios),
        left_out=tuple(name for name in HAZARDS if name not in names),
        seeds=tuple(seeds),
        symbols=first.assets,
        cash_cents=first.agent_cash,
        every_ticks=first.cadence.grid_ticks,
        rules=first.rules.stated() if first.rules else {},
        options=tuple(options),
    )


def run_signoff(
    sweep: Sweep,
    executor: Executor,
    *,
    seconds: float | None,
    line_for: Callable[[Row], str],
    show: Callable[[Signoff, list[Path]], None],
) -> Signoff:
    """Run it, write its files and `show` it, even if it is stopped on the way."""
    request, setup = sweep.signoff, sweep.manifest.setup
    assert request
    rows: list[Row] = []

    def watch(row: Row) -> str:
        rows.append(row)
        return line_for(row)

    def conclude() -> Signoff:
        signoff = Signoff(request, setup, rows)
        show(signoff, write_signoff(signoff, sweep.out, sweep.out))
        return signoff

    try:
        summary = run_sweep(sweep, executor, watcher=watch, seconds=seconds)
    except OutOfTime:
        return conclude()
    except (RunInterrupted, KeyboardInterrupt):
        with suppress(RunInterrupted):  # What stopped the runs may stop the page: a full disk.
            conclude()
        raise
    write_summary(summary, sweep.out)
    rows[:] = summary.rows
    return conclude()


def write_signoff(signoff: Signoff, recordings: Path, out: Path) -> list[Path]:
    def recording_of(row: Row) -> Recording:
        return Recording.load(recordings / f"{row.stem}.jsonl")

    html = signoff_html(signoff, recording_of)
    texts = html, signoff_markdown(signoff), signoff_junit(signoff), signoff.to_json()
    for name, text in zip(SIGNOFF_FILES, texts, strict=True):
        write_file(out / name, text)
    return [out / name for name in SIGNOFF_FILES]
