"""An agent that tries everything.

Run as a script, it prints the digest of each scenario of `stress`, or of the newer ones named.
"""

import json
import sys

from roughtape import load_scenario
from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._engine import book
from roughtape._worlds.trading.kind import KIND, STRESS, TRAPS
from roughtape._worlds.trading.shocks.draws import Draws


def chaos(seed):
    draws = Draws(Seed(seed), "chaos")

    def order(observation):
        asset = draws.choice(list(observation["assets"]))
        mark = observation["assets"][asset]["mark_tick"]
        ids = [order["id"] for order in observation["portfolio"]["open_orders"]]
        base = {"asset": asset, "side": draws.choice(["BUY", "SELL"])}
        base |= {
            "qty": draws.choice([1, 40, 300, 2500, 10**7]),
            "client_order_id": draws.whole((0, 400)),
        }
        limit = {"type": "LIMIT", "price_tick": mark + draws.whole((-30, 30))}
        return draws.choice(
            [
                base | {"type": "MARKET"},
                base | limit,
                base | limit | {"time_in_force": "IOC"},
                base | limit | {"price_tick": draws.choice([1, 10**8])},
                {"type": "TARGET", "asset": asset, "weight": draws.number((-1.5, 1.5))},
                {"type": "CANCEL", "order_id": draws.choice([*ids, 0])},
            ]
        )

    return lambda observation: [order(observation) for _ in range(draws.whole((0, 4)))]


def golden_run(name, revision):
    short = {"cadence.horizon_ticks": 300, "cadence.grid_ticks": 10}
    if name in TRAPS:
        short = {}
    elif name not in STRESS:
        short = {"calendar.days": 2, "calendar.min_turns": 0, "every": "10m", "symbols": "ACME"}
    scenario, agent = load_scenario(name, overrides=short), chaos(1)
    session = Session(KIND, scenario, header_for(KIND, scenario, Seed(1), None, revision=revision))
    while not session.done:
        session.submit(agent(session.observation()))
        session.step()
    return session.recorder.recording()


if __name__ == "__main__":
    names, revision = (sys.argv[1:], 2) if sys.argv[1:] else (STRESS, 1)
    digests = {name: golden_run(name, revision).end.world_sha256 for name in names}
    print(json.dumps({"compiled": not book.__file__.endswith(".py"), "digests": digests}, indent=2))
