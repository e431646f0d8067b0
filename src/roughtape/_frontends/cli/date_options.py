"""The flags that say whether a file's dates put the day or the month first."""

import argparse


def add_date_order(parser: "argparse._ActionsContainer", where: str = "") -> None:
    dates = parser.add_mutually_exclusive_group()
    for flag, day_first, example in (
        ("--day-first", True, "2 January"),
        ("--month-first", False, "1 February"),
    ):
        dates.add_argument(
            flag,
            dest="day_first",
            action="store_const",
            const=day_first,
            help=f"{where}02/01 is {example}",
        )
