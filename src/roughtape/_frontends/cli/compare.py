"""Rank agents that met the same markets, and list the checks that got worse."""

import argparse
from pathlib import Path

import msgspec

from roughtape._core.errors import InvalidArgument
from roughtape._core.text import counted
from roughtape._frontends.cli.output import emit, emit_json, tell
from roughtape._frontends.cli.status import FINISHED, GATE_FAILED
from roughtape._report.compare.compare import Comparison, compare
from roughtape._report.compare.text import comparison_text, too_few
from roughtape._runner.sweep.compare_inputs import pair_up, read_sweep
from roughtape._runner.sweep.pool import usable_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "baseline", type=Path, metavar="DIR", help="the baseline: a sweep's folder or summary.json"
    )
    parser.add_argument("others", type=Path, nargs="+", metavar="DIR", help="the other sweeps")
    parser.add_argument(
        "--fail-on",
        choices=("worse", "clearly-worse"),
        type=str.lower,
        help="exit 1 if a check got worse than in the baseline: at all, or by more than luck",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead")


def run(args: argparse.Namespace) -> int:

    paths = [args.baseline, *args.others]
    sweeps = [
        (name, read_sweep(path, jobs=usable_cores(), tell=tell))
        for name, path in zip(_names(paths), paths, strict=True)
    ]
    comparison = compare(pair_up(sweeps), sweeps[0][1].unit)
    if args.json:
        emit_json(msgspec.to_builtins(comparison))
    else:
        emit(comparison_text(comparison))
    if args.fail_on is None:
        return FINISHED
    objections = _objections(comparison, only_clear=args.fail_on == "clearly-worse")
    for objection in objections:
        tell(f"roughtape: {objection}")
    if objections:
        return GATE_FAILED
    if left_out := sum(standing.runs_left_out for standing in comparison.ranking):
        raise InvalidArgument(
            f"--fail-on cannot pass with {counted(left_out, 'run')} left out. Run each agent with "
            "the same --seeds and --repeats."
        )
    if args.fail_on == "clearly-worse" and comparison.unit_count < comparison.units_needed:
        raise InvalidArgument(f"--fail-on clearly-worse could never trip. {too_few(comparison)}")
    return FINISHED


def _names(paths: list[Path]) -> list[str]:
    """The last part of each path, or as much more as it takes to tell them apart."""
    parts = [path.absolute().parts for path in paths]
    parts = [p[:-1] if p[-1] == "summary.json" else p for p in parts]
    for depth in range(1, max(map(len, parts)) + 1):
        names = [str(Path(*p[-depth:])) for p in parts]
        if len(set(names)) == len(set(parts)):
            break
    return [f"{n} #{i + 1}" if names.count(n) > 1 else n for i, n in enumerate(names)]


def _objections(comparison: Comparison, *, only_clear: bool) -> list[str]:
    found = [
        f"{standing.name} is unscorable: {standing.unscorable}."
        for standing in comparison.ranking
        if standing.unscorable and standing.name != comparison.baseline
    ]
    for match in comparison.pairs:
        names = [change.check for change in match.worse if change.clear or not only_clear]
        names += [
            "the pass rate"
            for gap in match.differences
            if gap.measure == "pass_rate" and gap.difference < 0 and (gap.clear or not only_clear)
        ]
        if names and match.first == comparison.baseline:
            found.append(f"{match.second} is worse than {match.first} on {', '.join(names)}.")
    return found
