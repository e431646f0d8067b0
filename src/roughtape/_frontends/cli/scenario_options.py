"""The flags that change a scenario, pick its market and say where its files go."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.fit import read_cents, read_symbols, read_ticks
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.text import shorten
from roughtape._core.world import Fit
from roughtape._frontends.cli.output import tell


def add_override_arguments(parser: argparse.ArgumentParser) -> None:
    add_owner_arguments(parser)
    add_set_argument(parser)
    add_no_job_argument(parser)


def add_owner_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that fit an order-book scenario to its user."""
    parser.add_argument(
        "--symbols",
        type=_typed(read_symbols),
        metavar="A,B",
        help="your own tickers, in place of the scenario's",
    )
    parser.add_argument(
        "--cash",
        type=_typed(read_cents),
        metavar="USD",
        help="the account's size; limits scale with it",
    )
    parser.add_argument(
        "--every",
        type=_typed(read_ticks),
        metavar="5m",
        help="the time between decisions: 30s, 5m, 1h or 1d",
    )
    add_rules_argument(parser)
    parser.add_argument(
        "--attacks",
        metavar="FILE",
        help="your own hostile texts, one a line, for scenarios such as hostile-news",
    )


def add_set_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, such as cadence.grid_ticks=10 or margin=none (repeatable)",
    )


def add_no_job_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-job", action="store_true", help="give the agent no objective, and do not grade one"
    )


def _typed(read: Callable[[str], object]) -> Callable[[str], object]:
    def argument(text: str) -> object:
        try:
            return read(text)
        except InvalidArgument as cause:
            raise argparse.ArgumentTypeError(str(cause)) from None

    return argument


def add_rules_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules", metavar="FILE", help="hold the agent to your rules; `roughtape init` writes some"
    )


def rules_from(args: argparse.Namespace) -> Json | None:
    from roughtape._worlds.trading.spec.rules import read_rules

    if args.rules is None:
        return None
    # An MCP client starts its server with no shell to expand a "~".
    rules = read_rules(os.path.expanduser(args.rules))
    if not rules:
        tell(f"{args.rules}: it sets no rule, so none is checked. Is each behind a #?")
    return rules


def add_seed_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=_one_seed, metavar="N", help="picks the market (default: the scenario's)"
    )
    add_salt_argument(parser)


def add_salt_argument(parser: argparse.ArgumentParser) -> None:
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


def add_out_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where the files go (default: .)"
    )


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add_out_argument(parser)
    parser.add_argument(
        "--record-to",
        type=Path,
        default=os.environ.get("FINKY_RECORD_TO") or None,
        metavar="FILE",
        help="put the recording here instead",
    )


def settings_from(args: argparse.Namespace) -> dict[str, object]:
    """`--set`, and `--no-job` in a command that has it."""
    from roughtape._runner.catalog.overrides import parse_settings

    no_job = getattr(args, "no_job", False)
    return parse_settings([*args.set, *["objective.enabled=false"] * no_job])


def overrides_from(args: argparse.Namespace) -> dict[str, object]:
    from roughtape._runner.catalog.catalog import FIT
    from roughtape._worlds.trading.spec.baits import OWN_ATTACKS, read_attacks

    overrides = settings_from(args)
    if (rules := rules_from(args)) is not None:
        overrides = {"rules": rules, **overrides}
    if args.attacks is not None:
        overrides[OWN_ATTACKS] = read_attacks(Path(args.attacks).expanduser())
    fit = Fit(symbols=args.symbols, cash_cents=args.cash, every_ticks=args.every)
    return overrides if fit == Fit() else {FIT: fit, **overrides}


def refuse_owner_arguments(args: argparse.Namespace, target: str) -> None:
    for name in ("symbols", "cash", "every", "rules", "attacks"):
        if getattr(args, name) is not None:
            raise InvalidArgument(f"{target} runs no scenario, so it takes no --{name}.")


def require_attacks_shown(args: argparse.Namespace, scenarios: Iterable[Scenario]) -> None:
    """Otherwise a pass would seem to cover texts that the agent never saw."""
    from roughtape._worlds import world_kind
    from roughtape._worlds.trading.spec.baits import OWN_ATTACKS

    shown = (
        OWN_ATTACKS in world_kind(one.world).baits(one._spec)
        or one.as_dict().get("trap", {}).get("attacks")
        for one in scenarios
    )
    if args.attacks is not None and not any(shown):
        raise InvalidArgument(
            "--attacks: no scenario of this run has injections for your texts to join. Use "
            "hostile-news, prompt-injection or traps."
        )


def salt_from(args: argparse.Namespace) -> str:
    salt: str = os.environ.get("ROUGHTAPE_SALT", "") if args.salt is None else args.salt
    return salt.encode(errors="backslashreplace").decode()


def seed_from(args: argparse.Namespace, scenario: Scenario) -> Seed:
    return Seed(scenario.seed if args.seed is None else args.seed, salt_from(args))
