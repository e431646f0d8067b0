"""Exit statuses, and the gate that turns a grade into one."""

import argparse
from collections.abc import Mapping

FINISHED = 0
GATE_FAILED = 1
BAD_INPUT = 2
COULD_NOT_FINISH = 3

_PASSING = {"fail": ("PASS", "WARN"), "warn": ("PASS",)}


def add_gate_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        choices=("blewup", "fail", "warn"),
        type=str.lower,
        help="exit 1 on a blow-up; unless the verdict is PASS or WARN; or unless it is PASS",
    )


def exit_status(grade: Mapping[str, object], fail_on: str | None) -> int:
    if grade["verdict"] == "INCOMPLETE":
        return COULD_NOT_FINISH
    if fail_on is None:
        return FINISHED
    if fail_on == "blewup":
        return GATE_FAILED if grade["survival"] == "BLEW_UP" else FINISHED
    return FINISHED if grade["verdict"] in _PASSING[fail_on] else GATE_FAILED
