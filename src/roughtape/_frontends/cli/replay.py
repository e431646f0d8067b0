"""Check a recording, line by line, against the engine."""

import argparse
from pathlib import Path

from roughtape._core.recording import Recording
from roughtape._frontends.cli.output import emit
from roughtape._frontends.cli.status import COULD_NOT_FINISH, FINISHED
from roughtape._runner.episode.replay import replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a run's .jsonl file")


def run(args: argparse.Namespace) -> int:

    recording = Recording.load(args.recording)
    replay(recording)
    end = recording.end
    if end is None:
        emit(f"{args.recording}: matches the engine as far as it goes, but stops before the end.")
        return COULD_NOT_FINISH
    emit(f"{args.recording}: matches the engine. The run was {end.status}.")
    emit(f"World digest: {end.world_sha256}")
    return FINISHED
