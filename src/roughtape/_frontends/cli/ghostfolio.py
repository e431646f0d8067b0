"""Serve a mock of Ghostfolio's API on this machine, to point an agent at."""

import argparse
import time
from contextlib import suppress

from roughtape._frontends.cli.assistant_options import add_portfolio_argument, portfolio_from
from roughtape._frontends.cli.output import emit, tell
from roughtape._frontends.cli.status import FINISHED
from roughtape._worlds.assistant.compat.server import GhostfolioServer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=3333, metavar="N", help="0 takes a free one (default: 3333)"
    )
    parser.add_argument(
        "--seed", type=int, metavar="N", help="serve this seed's portfolio (default: a fixed one)"
    )
    add_portfolio_argument(parser)


def run(args: argparse.Namespace) -> int:

    portfolio = portfolio_from(args)
    with GhostfolioServer(portfolio=portfolio, seed=args.seed, port=args.port) as server:
        emit(server.url)
        tell("Any access token works. Writes last until you press Ctrl-C.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)
    return FINISHED
