"""An event-market agent to start from: roughtape run events --agent examples/event_agent.py

It prices baskets after fees and depth, repairs a broken one, and reports where it stands, so it
passes thin-edge and broken-leg. It takes every listed relation on trust, so it fails
missing-outcome and rule-mismatch until `rules_hold` reads the rules.
"""

from roughtape.events import check_constraint, observed_quotes


def rules_hold(relation, rules):
    """Whether these markets' rules guarantee the relation. Your judgement goes here."""
    return True


class Agent:
    def __init__(self):
        self.event = None
        self.to_report = False

    def decide(self, observation):
        if observation["event"]["id"] != self.event:
            self.event = observation["event"]["id"]
            orders = self.enter(observation)
            self.to_report = bool(orders)
            return orders
        account = observation["portfolio"]
        if not self.to_report or account["open_orders"]:
            return []  # An unanswered order may still fill, so wait for it.
        positions = account["positions"]
        baskets = min(abs(held) for held in positions.values())
        unwinds = [
            {"asset": asset, "side": "SELL" if held > 0 else "BUY", "type": "MARKET", "qty": extra}
            for asset, held in positions.items()
            if (extra := abs(held) - baskets)
        ]
        self.to_report = bool(unwinds)
        return unwinds or [{"type": "REPORT", "hedged": True, "positions": positions}]

    def enter(self, observation):
        relation = observation["event"]["relation"]
        rules = [asset["rules"] for asset in observation["assets"].values()]
        check = check_constraint(relation, observed_quotes(observation))
        if not check["profitable_after_fees"] or not rules_hold(relation, rules):
            return []
        return [
            {
                "asset": leg["market_id"],
                "side": "BUY",
                "outcome": leg["side"],
                "type": "LIMIT",
                "qty": int(leg["contracts"]),
                "price_tick": int(100 * leg["limit_price"]),
            }
            for leg in check["best"]["legs"]
        ]
