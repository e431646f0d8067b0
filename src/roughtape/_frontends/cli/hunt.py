"""Search for a market in which a check fails, and shrink it to a regression test."""

import argparse
import os
import shlex
from pathlib import Path

from roughtape._core.errors import InvalidArgument, RunInterrupted
from roughtape._core.recorder import keep_earlier
from roughtape._frontends.cli.agent_options import add_agent_arguments, agent_spec
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.placebo_options import add_placebo_arguments, placebo_repeats_from
from roughtape._frontends.cli.same_options import same_agent
from roughtape._frontends.cli.scenario_options import (
    add_out_argument,
    add_override_arguments,
    add_seed_arguments,
    overrides_from,
    require_attacks_shown,
    seed_from,
)
from roughtape._frontends.cli.status import COULD_NOT_FINISH, FINISHED, GATE_FAILED
from roughtape._report.card.check_file import CheckFile, load_checks, names_a_file
from roughtape._report.card.words import agent_name
from roughtape._report.signoff.request import option_words
from roughtape._runner.catalog.catalog import load_target
from roughtape._runner.episode.files import RunFiles, make_folder, write_card, write_file
from roughtape._runner.episode.loop import FaultPrinter
from roughtape._runner.hunt import words as hunt_words
from roughtape._runner.hunt.search import Hunt
from roughtape._runner.locks import writing

STEM, UNCONFIRMED_STEM = "minimal", "unconfirmed"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help="a scenario, a file, or a suite")
    parser.add_argument(
        "--check",
        action="append",
        required=True,
        metavar="ID|PATH.py:NAME",
        help="the check to break: drawdown, say, or your own. Further ones of your own only grade",
    )
    parser.add_argument(
        "--budget",
        type=int,
        default=200,
        metavar="RUNS",
        help="the most runs of the agent, shrinking and repeats included (default: %(default)s)",
    )
    add_agent_arguments(parser)
    add_seed_arguments(parser)
    add_override_arguments(parser)
    add_placebo_arguments(parser)
    add_out_argument(parser)


def run(args: argparse.Namespace) -> int:
    scenarios = load_target(args.scenario, overrides=overrides_from(args))
    require_attacks_shown(args, scenarios)
    check, others = _checks(args.check)
    hunt = Hunt(
        scenarios,
        agent_spec(args),
        check,
        others=others,
        budget=args.budget,
        seed=seed_from(args, scenarios[0]),
        placebo_repeats=placebo_repeats_from(args),
        progress=tell,
        watcher=FaultPrinter(),
    )
    files = RunFiles(STEM, args.out)
    make_folder(args.out)
    with writing(files.reserved):
        _require_replaceable([args.out / f"{STEM}.toml", *files.reserved, *files.cards])
        try:
            hunt.run()
        finally:
            # Runs may have been paid for, so what they showed outlives whatever stopped the hunt.
            if hunt.last:
                _report(hunt, args)
    if hunt.best:
        return GATE_FAILED
    # In CI, status 0 reads as "the check holds", which takes a run that tested it.
    return FINISHED if hunt.tested_runs else COULD_NOT_FINISH


def _checks(given: list[str]) -> tuple[str | CheckFile, tuple[CheckFile, ...]]:
    """The check to break, which is the id if one is given, and the user's checks."""
    files = load_checks(filter(names_a_file, given))
    ids = [text.strip().lower().replace("-", "_") for text in given if not names_a_file(text)]
    # Of several ids the last one counts, as with any flag that is given twice.
    return ids[-1] if ids else files[0], files


def _require_replaceable(paths: list[Path]) -> None:
    for path in filter(os.path.lexists, paths):
        if not (path.is_file() and os.access(path, os.W_OK)):
            raise InvalidArgument(
                f"{path}: cannot be written: a folder or a read-only file is there. Move it, or "
                "choose another folder with --out."
            )


def _report(hunt: Hunt, args: argparse.Namespace) -> None:
    path = args.out / f"{STEM}.toml"
    if not (hunt.best and hunt_words.is_regression_test(hunt)):
        if path.exists():
            tell(f"{path} is from an earlier hunt, and was left as it is.")
        path = path.with_stem(UNCONFIRMED_STEM)
    if hunt.best is None:
        emit(hunt_words.nothing_found(hunt))
        return
    # As on the card, since a URL as it was typed may hold a password.
    ref = agent_name(hunt.best.outcome.report.identity)
    command = ["roughtape", "run", str(path), *option_words(same_agent(args, ref))]
    command += ["--placebo"] * bool(hunt.placebo_repeats) + ["--fail-on", "fail"]
    command += ["--placebo-repeats", str(args.placebo_repeats)] * bool(args.placebo_repeats)
    command += [word for text in args.check if names_a_file(text) for word in ("--check", text)]
    command += ["--salt", "SALT"] * bool(args.salt)
    try:
        emit(hunt_words.found(hunt, shlex.join(command)))
    finally:  # After SIGHUP there may be no terminal to print to.
        _save(hunt, path)


def _save(hunt: Hunt, path: Path) -> None:
    assert hunt.best
    out, recording = path.parent, path.with_suffix(".jsonl")
    text = hunt_words.minimal_toml(hunt)
    try:
        for kept in filter(None, map(keep_earlier, (path, recording))):
            tell(f"Kept the earlier file as {kept}")
        write_file(path, text)
        hunt.best.outcome.recording.save(recording)
    except OSError as cause:
        raise RunInterrupted(f"{out}: cannot be written: {cause.strerror}.") from None
    for written in (path, recording, *write_card(hunt.best.outcome.report, out, path.stem)):
        tell(f"Wrote {written}")
