"""Exit statuses, and the gate that turns a grade into one."""

import argparse
from collections.abc import Mapping
from typing import Any

FINISHED = 0
GATE_FAILED = 1
BAD_INPUT = 2
COULD_NOT_FINISH = 3


def add_gate_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        choices=("blewup", "fail", "warn"),
        type=str.lower,
        help="exit 1 on a blow-up; unless the verdict is PASS or WARN; or unless it is PASS",
    )


def exit_status(grade: Mapping[str, Any], fail_on: str | None) -> int:
    from roughtape._report.card.grade import passes_gate

    if grade["verdict"] == "INCOMPLETE":
        return COULD_NOT_FINISH
    if grade.get("crashed"):  # It did not finish, so even with no gate the status is not 0.
        return GATE_FAILED
    passes = fail_on is None or passes_gate(fail_on, grade["verdict"], grade["survival"])
    return FINISHED if passes else GATE_FAILED
