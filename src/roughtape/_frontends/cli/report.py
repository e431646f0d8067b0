"""Verify a recording, or a sweep's folder, and grade it again."""

import argparse
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.recording import Recording
from roughtape._frontends.cli.check_options import add_check_argument, checks_from
from roughtape._frontends.cli.judge_options import add_judge_argument, judge_spec
from roughtape._frontends.cli.model_options import add_model_arguments, model_spec
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.scenario_options import add_rules_argument, rules_from
from roughtape._frontends.cli.signoff import show, status_of
from roughtape._frontends.cli.status import add_gate_argument, exit_status
from roughtape._frontends.cli.sweep_options import (
    add_summary_arguments,
    conclude,
    gate_status,
    jobs_from,
)
from roughtape._report.card.card import report_of
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.summary.summary import TWINS_FOLDER
from roughtape._runner.episode import placebos
from roughtape._runner.episode.episode import with_verdicts
from roughtape._runner.episode.files import RunFiles, run_stem
from roughtape._runner.episode.replay import can_replay, replay
from roughtape._runner.locks import writing
from roughtape._runner.signoff.runner import write_signoff
from roughtape._runner.sweep.folder import write_summary
from roughtape._runner.sweep.layout import MANIFEST, read_manifest
from roughtape._runner.sweep.regrade import regrade


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording",
        type=Path,
        metavar="RECORDING|DIR",
        help="a run's .jsonl file, or a sweep's folder",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="also write the cards and summary here"
    )
    add_rules_argument(parser)
    add_check_argument(parser)
    add_judge_argument(parser)
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="the longest that the judge may take"
    )
    add_model_arguments(parser, for_judge=True)
    add_gate_argument(parser)
    add_summary_arguments(parser.add_argument_group("for a folder"))


def run(args: argparse.Namespace) -> int:
    if args.judge is None:
        model_spec(args, for_judge=True)  # It refuses the judge's flags.
        if args.timeout is not None:
            raise InvalidArgument("--timeout does nothing here without --judge.")
    if args.recording.is_dir():
        return _report_folder(args)
    if args.min_pass_rate is not None:
        raise InvalidArgument("--min-pass-rate takes a sweep's folder. For one run, use --fail-on.")
    return _report_recording(args)


def _report_folder(args: argparse.Namespace) -> int:
    folder, rules = args.recording, rules_from(args)
    found = [*folder.glob("*.jsonl"), *folder.glob(f"{TWINS_FOLDER}/*.jsonl"), folder / MANIFEST]
    cards = [args.out / path.relative_to(folder) for path in found if args.out]
    with writing([*cards, *(found if args.judge else ())]):
        summary = regrade(
            args.recording,
            cards_to=args.out,
            jobs=jobs_from(args),
            verify=True,
            tell=tell,
            checks=checks_from(args),
            judge=judge_spec(args),
            rules=rules,
        )
        if not ((manifest := read_manifest(folder)) and manifest.signoff):
            return conclude(summary, args.out, args)
        request = manifest.signoff.graded_by(args.check, args.rules, rules)
        signoff = Signoff(request, summary.setup, summary.rows)
        if args.out and summary.complete:
            write_summary(summary, args.out)
        show(signoff, write_signoff(signoff, folder, args.out) if args.out else [])
        if args.fail_on is None and args.min_pass_rate is None:
            return status_of(signoff)
        return gate_status(summary, args.fail_on, args.min_pass_rate)


def _report_recording(args: argparse.Namespace) -> int:
    recording = Recording.load(args.recording)
    stem = run_stem(recording.header.scenario_name, recording.header.effective_seed)
    # The card of a repeat, or of an earlier run, must not replace that of the first or latest.
    if args.recording.stem.startswith(stem):
        stem = args.recording.stem
    files = RunFiles(stem, args.out)
    if args.recording.resolve() in (card.resolve() for card in files.cards):
        raise InvalidArgument(f"{args.recording}: the card would replace it. Change --out.")
    with writing([*files.reserved, *([args.recording] if args.judge else ())]):
        if can_replay(recording):
            replay(recording)
        else:
            why = "made with another determinism version"
            tell(f"{args.recording}: {why}: graded, but not replayed.")
        recording = with_verdicts(recording, judge_spec(args), args.recording)
        paired = placebos.stored(recording, args.recording, verify=True)
        report = report_of(recording, paired, checks=checks_from(args), rules=rules_from(args))
        emit(report.to_text())
        for path in files.write_card(report):
            tell(f"Wrote {path}")
    return exit_status(report.grade, args.fail_on)
