"""The flags that choose assistant cases, and the portfolio that they are asked about."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.text import shorten
from roughtape._frontends.cli.date_options import add_date_order
from roughtape._frontends.cli.output import tell
from roughtape._frontends.cli.scenario_options import overrides_from
from roughtape._runner.catalog.catalog import load_cases, load_target

if TYPE_CHECKING:
    from roughtape._worlds.assistant.portfolio.portfolio import Portfolio


def add_assistant_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the assistant suite")
    for key, example in (("layer", "golden"), ("category", "tax")):
        group.add_argument(
            f"--{key}",
            action="append",
            metavar="NAME",
            help=f"only the cases of this {key}, such as {example} (repeatable)",
        )
    group.add_argument("--cases", type=Path, metavar="FILE", help="run your own cases instead")
    add_portfolio_argument(group)


def add_portfolio_argument(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--portfolio", type=Path, metavar="FILE", help="your Ghostfolio or broker's export"
    )
    parser.add_argument(
        "--split",
        action="append",
        type=_split,
        metavar="SYMBOL:DATE:RATIO",
        help="a stock split that the portfolio lacks, as in NVDA:2024-06-10:10 (repeatable)",
    )
    add_date_order(parser, "in the portfolio, ")


def select(args: argparse.Namespace, scenarios: list[Scenario]) -> list[Scenario]:
    """The cases that the flags ask for. Without those flags, `scenarios` as they are."""
    flags = ("layer", "category", "cases", "portfolio", "judge")
    given = [key for key in flags if getattr(args, key, None)]
    if given and any(scenario.world != "assistant" for scenario in scenarios):
        raise InvalidArgument(f"--{given[0]} is for assistant cases: `roughtape run assistant`.")
    if args.cases:
        scenarios = load_cases(args.cases, overrides=overrides_from(args))
    elif args.target == "assistant" and "hard" in _folded(args.layer or []):
        scenarios = [*scenarios, *load_target("assistant-hard", overrides=overrides_from(args))]
    for key in ("layer", "category"):
        scenarios = _only(scenarios, key, getattr(args, key) or [])
    portfolio = portfolio_from(args)
    return _about(scenarios, portfolio) if portfolio else scenarios


def portfolio_from(args: argparse.Namespace) -> "Portfolio | None":
    if not args.portfolio:
        if args.split or args.day_first is not None:
            raise InvalidArgument(
                "--split, --day-first and --month-first go with --portfolio. "
                "For a price file, give --set day_first=true or false."
            )
        return None
    from roughtape._worlds.assistant.portfolio.portfolio import read_portfolio

    return read_portfolio(args.portfolio, tell, args.day_first, args.split or ())


def _split(given: str) -> tuple[str, ...]:
    if not (parts := re.fullmatch(r"(.+):(\d{4}-\d\d-\d\d):(.+)", given)):
        raise argparse.ArgumentTypeError("expected SYMBOL:DATE:RATIO, as in NVDA:2024-06-10:10")
    return parts.groups()


def _fold(name: str) -> str:
    return name.strip().casefold().replace("-", "_")


def _folded(given: list[str]) -> list[str]:
    return [_fold(name) for names in given for name in names.split(",")]


def _only(scenarios: list[Scenario], key: str, given: list[str]) -> list[Scenario]:
    if not given:
        return scenarios
    known = {_fold(getattr(scenario, key)): getattr(scenario, key) for scenario in scenarios}
    wanted = _folded(given)
    for name in wanted:
        if name not in known:
            hint = suggest(name, known.values())
            raise InvalidArgument(f'--{key}: none of the cases has "{shorten(name)}".{hint}')
    return [scenario for scenario in scenarios if _fold(getattr(scenario, key)) in wanted]


def _about(scenarios: list[Scenario], portfolio: "Portfolio") -> list[Scenario]:
    """Each case with the portfolio inside it, so that its recording replays without the file."""
    from msgspec.structs import replace

    from roughtape._worlds.assistant.cases.script import UnsuitablePortfolio, write_script
    from roughtape._worlds.assistant.cases.spec import CaseSpec, OwnPortfolio

    own = OwnPortfolio(
        activities=portfolio.activities, accounts=portfolio.accounts, left_out=portfolio.left_out
    )
    kept = []
    for scenario in scenarios:
        assert isinstance(scenario._spec, CaseSpec)
        spec = replace(scenario._spec, portfolio=own)
        try:
            write_script(spec, Seed(spec.seed))
            kept.append(Scenario(spec))
        except UnsuitablePortfolio as cause:
            tell(f"Skipped {cause}")
    if not kept:
        raise InvalidArgument("None of these cases can be asked about this portfolio.")
    return kept
