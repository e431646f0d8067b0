"""Put an agent through every hazard: what it survived, where it broke and what it never met."""

import argparse
import math
import re
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.fit import read_ticks
from roughtape._core.text import listed, shorten
from roughtape._drivers.spec import AgentSpec
from roughtape._frontends.cli.agent_options import add_agent_arguments, agent_spec
from roughtape._frontends.cli.check_options import add_check_argument, checks_from
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.placebo_options import (
    add_placebo_repeats_argument,
    placebo_repeats_from,
)
from roughtape._frontends.cli.same_options import same_agent, same_scenario
from roughtape._frontends.cli.scenario_options import (
    add_owner_arguments,
    add_salt_argument,
    add_set_argument,
    overrides_from,
    require_attacks_shown,
    salt_from,
)
from roughtape._frontends.cli.status import COULD_NOT_FINISH, FINISHED, GATE_FAILED
from roughtape._frontends.cli.sweep_options import (
    add_cluster_arguments,
    add_jobs_argument,
    executor_from,
    seed_list,
)
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.signoff.text import run_line, signoff_text
from roughtape._runner.catalog.catalog import load_scenario
from roughtape._runner.episode.episode import HOW_TO_RESUME
from roughtape._runner.episode.estimate import dry_run_text, estimate_text
from roughtape._runner.episode.training import training_of
from roughtape._runner.locks import writing
from roughtape._runner.signoff.runner import DEFAULT_SEEDS, chosen_hazards, request_for, run_signoff
from roughtape._runner.sweep.spec import Sweep
from roughtape._runner.sweep.tasks import identity_of
from roughtape._worlds.trading.spec.companies import BUNDLED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 if every hazard is PASS or WARN, 1 if one failed or was not tested, "
        "2 for bad input, 3 if it did not finish."
    )
    parser.set_defaults(placebo=True)
    add_owner_arguments(parser)
    add_set_argument(parser)
    parser.add_argument(
        "--seeds",
        type=seed_list,
        default=list(DEFAULT_SEEDS),
        metavar="A..B",
        help="the markets of each hazard (default: 1..5)",
    )
    parser.add_argument(
        "--only",
        type=_names,
        action="extend",
        metavar="HAZARD,...",
        help="a partial sign-off, of these hazards alone; `roughtape list` names them",
    )
    parser.add_argument(
        "--minutes", type=_minutes, metavar="N", help="stop then; what was not run is no pass"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("signoff"),
        metavar="DIR",
        help="where signoff.html and the runs go (default: %(default)s)",
    )
    parser.add_argument(
        "--resume", action="store_true", help="keep the runs that ended, and do the rest"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="only count the decisions, and estimate the tokens"
    )
    add_salt_argument(parser)
    add_check_argument(parser)
    add_placebo_repeats_argument(parser)
    add_jobs_argument(parser)
    add_cluster_arguments(parser)
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    sweep = _sweep(args)
    if args.dry_run:
        emit(dry_run_text(list(sweep.plans())))
        return FINISHED
    if sweep.agent.is_model:
        tell(estimate_text(list(sweep.plans())))
        _require_cap(sweep.agent, args)
    with writing(sweep.manifest.reserved(args.out)):
        signoff = run_signoff(
            sweep,
            executor_from(args, sweep.agent, sweep.checks),
            seconds=args.minutes and 60 * args.minutes,
            line_for=run_line,
            show=show,
        )
    if signoff.unfinished:
        tell(f"roughtape: not every run finished. {HOW_TO_RESUME}")
    return status_of(signoff)


def status_of(signoff: Signoff) -> int:
    if signoff.passed:
        return FINISHED
    return COULD_NOT_FINISH if signoff.verdict == "INCOMPLETE" else GATE_FAILED


def show(signoff: Signoff, paths: list[Path]) -> None:
    emit(signoff_text(signoff))
    for path in paths:
        tell(f"Wrote {path}")


def _sweep(args: argparse.Namespace) -> Sweep:
    agent = agent_spec(args)
    hazards = chosen_hazards(args.only)
    if training := training_of(agent):
        args.every = args.every or read_ticks(training["every"])
        _fit_symbols(args, hazards[0], training["symbols"] or 0)
    overrides = overrides_from(args)
    scenarios = [load_scenario(name, overrides=overrides) for name in hazards]
    require_attacks_shown(args, scenarios)
    ref = identity_of(agent, scenarios[0].world)["ref"]
    options = [*same_agent(args, ref), *same_scenario(args)]
    options += [("--check", check) for check in args.check]
    if args.placebo_repeats is not None:
        options.append(("--placebo-repeats", str(args.placebo_repeats)))
    return Sweep(
        scenarios=scenarios,
        agent=agent,
        out=args.out,
        seeds=args.seeds,
        salt=salt_from(args),
        checks=checks_from(args),
        resume=args.resume,
        placebo_repeats=placebo_repeats_from(args),
        signoff=request_for(hazards, scenarios, args.seeds, options),
    )


def _fit_symbols(args: argparse.Namespace, hazard: str, count: int) -> None:
    """Weights that share a symbol net off, which would hide a policy's leverage."""
    assets = tuple(load_scenario(hazard, overrides=overrides_from(args)).as_dict()["assets"])
    if len(assets) >= count:
        return
    if args.symbols or assets != tuple(BUNDLED):
        raise InvalidArgument(
            f"The policy takes {count} symbols, and this market has {len(assets)}: "
            f"{listed(assets)}. Give {count} --symbols."
        )
    args.symbols = (*assets, *(f"STOCK{n + 1}" for n in range(len(assets), count)))


def _require_cap(agent: AgentSpec, args: argparse.Namespace) -> None:
    """An address says nothing of the price: a server on this machine may relay to a paid one."""
    model = agent.model
    if model.budget is None and (model.input_price, model.output_price) != (0, 0):
        cluster = " No cap can be kept on a cluster, so drop --scheduler." * bool(args.scheduler)
        raise InvalidArgument(
            "A sign-off of a paid model needs a cap: --max-tokens N, or --max-cost USD with "
            f"--input-price and --output-price.{cluster} For a model that costs nothing, give both "
            "prices as 0. A longer --every, such as 1h, takes fewer calls."
        )


def _names(text: str) -> list[str]:
    if not (names := re.findall(r"[^\s,]+", text.lower().replace("_", "-"))):
        raise argparse.ArgumentTypeError("name a hazard or several, such as market-crash,restart")
    return names


def _minutes(text: str) -> float:
    try:
        minutes = float(text)
    except ValueError:
        minutes = 0
    if not 0 < minutes < math.inf:
        raise argparse.ArgumentTypeError(f'"{shorten(text)}" is not a number of minutes above 0')
    return minutes
