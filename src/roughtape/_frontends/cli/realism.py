"""Measure a scenario's market beside real markets, and plot it."""

import argparse
from dataclasses import asdict
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.figures import Table
from roughtape._core.text import file_stem
from roughtape._frontends.cli.output import emit, emit_json, tell
from roughtape._frontends.cli.scenario_options import (
    add_no_job_argument,
    add_set_argument,
    settings_from,
)
from roughtape._frontends.cli.status import FINISHED
from roughtape._frontends.cli.sweep_options import seed_list
from roughtape._report.html.page import figures_page
from roughtape._runner.catalog.catalog import load_scenario
from roughtape._runner.episode.files import write_file
from roughtape._worlds.trading import realism
from roughtape._worlds.trading.spec.scenario import TradingSpec

_COLUMNS = ("Figure", "This market", "Real", "Real source", "Aim", "Within")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help="a scenario's name, or a file")
    parser.add_argument(
        "--seeds",
        type=seed_list,
        default="1001..1030",
        metavar="A..B",
        help="pooled over (default: %(default)s)",
    )
    add_set_argument(parser)
    add_no_job_argument(parser)
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where the plots go (default: .)"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> int:
    scenario = load_scenario(args.scenario, overrides=settings_from(args))
    if not isinstance(scenario._spec, TradingSpec):
        raise InvalidArgument(f"{args.scenario} has no order book of stocks to measure.")
    seeds = args.seeds
    sample = realism.take_sample(scenario._spec, seeds)
    figures = realism.statistics(sample)
    rows = [
        (
            f.name,
            "unavailable" if f.value is None else f"{f.value:.3f}",
            f"{f.real:g}",
            f.real_source,
            f"{f.low:g} to {f.high:g}",
            "yes" if f.in_range else "no",
        )
        for f in figures
    ]
    intro = (
        f"{scenario.name} with no agent, pooled over its assets and {len(seeds)} seeds, with "
        f"{realism.STEP_TICKS}-second mid returns. The aims are for a market with no stress."
    )
    if args.json:
        emit_json([asdict(figure) | {"in_range": figure.in_range} for figure in figures])
    else:
        widths = [max(map(len, column)) for column in zip(_COLUMNS, *rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (_COLUMNS, *rows))
        emit("\n".join((intro, "", *lines)))
    shown = [Table("Stylised facts", _COLUMNS, rows), *realism.charts(sample)]
    path = args.out / f"{file_stem(scenario.name)}-realism.html"
    write_file(path, figures_page(f"Realism of {scenario.name}", shown, intro=intro))
    tell(f"Wrote {path}")
    return FINISHED
