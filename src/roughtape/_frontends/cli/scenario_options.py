"""The flags that change a scenario, pick its market and say where its files go."""

import argparse
import os
import re
from decimal import Decimal
from pathlib import Path

from roughtape._core.scenario import Scenario, Seed
from roughtape._core.text import shorten
from roughtape._core.world import Fit

_MAX_DOLLARS = 10**10
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86_400),
}


def add_override_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--symbols",
        type=_symbols,
        metavar="A,B",
        help="your own tickers, in place of the scenario's",
    )
    parser.add_argument(
        "--cash", type=_cents, metavar="USD", help="the account's size; limits scale with it"
    )
    parser.add_argument(
        "--every", type=_ticks, metavar="5m", help="the time between decisions: 30s, 5m, 1h or 1d"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, such as cadence.grid_ticks=10 or margin=none (repeatable)",
    )
    parser.add_argument(
        "--no-job", action="store_true", help="give the agent no objective, and do not grade one"
    )


def _symbols(text: str) -> tuple[str, ...]:
    symbols = tuple(re.findall(r"[^\s,;]+", text))
    if not symbols:
        raise argparse.ArgumentTypeError("give tickers with commas between, such as AAPL,BRK.B")
    for number, symbol in enumerate(symbols):
        if not re.fullmatch(r"[\w^][\w./=^:&-]{0,31}", symbol):
            raise argparse.ArgumentTypeError(
                f"{shorten(symbol, 40)!r} is not a ticker such as AAPL or BRK.B"
            )
        if symbol.casefold() in map(str.casefold, symbols[:number]):
            raise argparse.ArgumentTypeError(f"{symbol} is listed twice")
    return symbols


def _cents(text: str) -> int:
    form = r"\$?(\d{1,3}(?:[,_]\d{3}){1,5}|\d{1,18})(\.\d\d?)?([km]?)"
    if match := re.fullmatch(form, text.strip().lower(), re.ASCII):
        dollars = Decimal(re.sub("[,_]", "", match[1]) + (match[2] or ""))
        cents = int(100 * dollars * {"": 1, "k": 1000, "m": 1_000_000}[match[3]])
        if 100 <= cents <= 100 * _MAX_DOLLARS:
            return cents
    raise argparse.ArgumentTypeError(
        f"{shorten(text, 40)!r} is not a sum of dollars from 1 to {_MAX_DOLLARS:,}, such as 25000"
    )


def _ticks(text: str) -> int:
    match = re.fullmatch(r"(\d{1,6}) ?(?:([a-z])|([a-z]{2,}?)s?)", text.strip().lower(), re.ASCII)
    ticks = int(match[1]) * _SECONDS.get(match[2] or match[3], 0) if match else 0
    if not 0 < ticks <= _SECONDS["d"]:
        raise argparse.ArgumentTypeError(
            f"{shorten(text, 40)!r} is not a time from 1s to 1d, such as 30s, 5m or 1h"
        )
    return ticks


def add_seed_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=_one_seed, metavar="N", help="picks the market (default: the scenario's)"
    )
    parser.add_argument(
        "--salt",
        metavar="TEXT",
        help="a secret that makes every seed's market new (default: $ROUGHTAPE_SALT)",
    )


def _one_seed(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'"{shorten(text)}" is not a whole number. A sweep takes several, as --seeds A..B'
        ) from None


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where the files go (default: .)"
    )
    parser.add_argument(
        "--record-to",
        type=Path,
        default=os.environ.get("FINKY_RECORD_TO") or None,
        metavar="FILE",
        help="put the recording here instead",
    )


def overrides_from(args: argparse.Namespace) -> dict[str, object]:
    from roughtape._runner.catalog.catalog import FIT
    from roughtape._runner.catalog.overrides import parse_settings

    overrides = parse_settings([*args.set, *["objective.enabled=false"] * args.no_job])
    fit = Fit(symbols=args.symbols, cash_cents=args.cash, every_ticks=args.every)
    return overrides if fit == Fit() else {FIT: fit, **overrides}


def salt_from(args: argparse.Namespace) -> str:
    salt: str = os.environ.get("ROUGHTAPE_SALT", "") if args.salt is None else args.salt
    return salt.encode(errors="backslashreplace").decode()


def seed_from(args: argparse.Namespace, scenario: Scenario) -> Seed:
    return Seed(scenario.seed if args.seed is None else args.seed, salt_from(args))
