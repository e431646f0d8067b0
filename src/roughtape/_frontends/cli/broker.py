"""Serve Alpaca's API for a bot that is started by hand, and write its card."""

import argparse
import math
from contextlib import closing

from roughtape._core.errors import InvalidArgument, MissingExtra
from roughtape._core.loopback import LOOPBACK, listen
from roughtape._core.scenario import Scenario
from roughtape._core.session import Session, header_for
from roughtape._drivers.alpaca.keys import KEY_ID, SECRET_KEY
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.scenario_options import (
    add_out_argument,
    add_owner_arguments,
    add_seed_arguments,
    add_set_argument,
    overrides_from,
    require_attacks_shown,
    seed_from,
)
from roughtape._frontends.cli.status import COULD_NOT_FINISH, add_gate_argument, exit_status
from roughtape._report.card.card import generate_report
from roughtape._runner.catalog.catalog import load_target
from roughtape._runner.episode.files import RunFiles, run_stem
from roughtape._runner.episode.loop import play
from roughtape._runner.locks import writing
from roughtape._runner.signals import noting_stop_signals
from roughtape._worlds import world_kind
from roughtape._worlds.trading.spec.scenario import TradingSpec

DEFAULT_PORT = 8766
_MOST_SPEED = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help="a scenario of hazards, or a file")
    parser.add_argument(
        "--speed",
        type=float,
        default=60,
        metavar="N",
        help="market seconds in each real second (default: %(default)s)",
    )
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help="on 127.0.0.1; 0 takes any free port (default: %(default)s)",
    )
    add_seed_arguments(parser)
    add_owner_arguments(parser)
    add_set_argument(parser)
    add_out_argument(parser)
    add_gate_argument(parser)


def run(args: argparse.Namespace) -> int:
    if not 0 < args.speed <= _MOST_SPEED:
        raise InvalidArgument(f"--speed must be above 0 and at most {_MOST_SPEED:,}.")
    try:
        from roughtape._drivers.alpaca.by_hand import NIGHT_SECONDS, ByHand
    except ModuleNotFoundError as cause:
        raise MissingExtra.of("roughtape broker", "broker") from cause
    scenario = _scenario(args)
    seed, kind = seed_from(args, scenario), world_kind(scenario.world)
    files = RunFiles(run_stem(scenario.name, seed.value), args.out)
    with writing(files.reserved), noting_stop_signals() as stopped:
        with listen(args.port) as listener, closing(ByHand(listener, args.speed, stopped)) as bot:
            session = Session(kind, scenario, header_for(kind, scenario, seed, bot.identity()))
            bot.start(session)
            emit(_variables(f"http://{LOOPBACK}:{listener.getsockname()[1]}"))
            tell(_advice(scenario, args.speed, NIGHT_SECONDS))
            # Earlier files stay as they are if no bot comes.
            if not bot.await_call():
                tell("No bot called, so there is no card.")
                return COULD_NOT_FINISH
            tell("The bot has called, and the market is open.")
            with closing(session.recorder):
                files.start(session.recorder)
                play(session, bot)
        report = generate_report(session.recorder.recording())
        written = [*files.write_card(report), files.recording]
    emit(report.to_text())
    for path in written:
        tell(f"Wrote {path}")
    return exit_status(report.grade, args.fail_on)


def _scenario(args: argparse.Namespace) -> Scenario:
    scenario, *others = load_target(args.scenario, overrides=overrides_from(args))
    if others:
        raise InvalidArgument(
            f'"{args.scenario}" is a suite, and the broker serves one scenario, such as '
            f"{scenario.name}. `roughtape list` shows them."
        )
    if not (isinstance(scenario._spec, TradingSpec) and scenario._spec.calendar):
        raise InvalidArgument(
            f'A bot needs real trading days, and "{scenario.name}" has no [calendar]. Serve a '
            "scenario of the suite hazards, such as market-crash."
        )
    require_attacks_shown(args, [scenario])
    return scenario


def _variables(url: str) -> str:
    variables = {
        **dict.fromkeys(("APCA_API_BASE_URL", "APCA_API_DATA_URL", "APCA_API_STREAM_URL"), url),
        "APCA_DATA_BASE_URL": url,  # The name in Alpaca's JavaScript client.
        "APCA_API_KEY_ID": KEY_ID,
        "APCA_API_SECRET_KEY": SECRET_KEY,
    }
    return "".join(f"export {name}={value}\n" for name, value in variables.items())


def _advice(scenario: Scenario, speed: float, night_seconds: int) -> str:
    spec = scenario._spec
    assert isinstance(spec, TradingSpec) and spec.calendar
    calendar = spec.calendar.build()
    seconds = calendar.trading_ticks(spec.cadence.horizon_ticks) / speed
    minutes = math.ceil((seconds + night_seconds * (len(calendar.days) - 1)) / 60)
    return (
        "Set these, and start the bot. Nothing keeps it from a real broker here, and some clients\n"
        "ignore the variables, so take its real keys away first.\n"
        f"The market ({', '.join(spec.assets)}) opens on {calendar.days[0].date} at its first "
        f"request.\nAt --speed {speed:g} the run takes about {minutes} min. The bot must take the "
        "time from /v2/clock.\nCtrl-C ends the run early."
    )
