"""Wraps a framework that answers buy, hold or sell, by turning each rating into a TARGET order.

    roughtape run flash-crash --agent examples/ratings_agent.py --no-job
    roughtape run calm --agent examples/ratings_agent.py

Put your framework's call in `ask_framework`. `--no-job` is there because a framework with views of
its own does not follow the scenario's brief, and would fail `objective` for that alone.
"""

import re

# How much of an asset's allowance each rating holds. None keeps the position as it is.
# Make SELL negative to go short.
CONVICTION = {"BUY": 1.0, "OVERWEIGHT": 0.75, "HOLD": None, "UNDERWEIGHT": 0.25, "SELL": 0.0}
# The share of equity that is invested when every asset is a BUY.
INVESTED = 0.3
# Such frameworks are slow and cost money, so they are not asked at every turn.
ASK_EVERY_TURNS = 5

_RATING = rf"\b({'|'.join(CONVICTION)})\b"
_CONCLUSION = r"\b(?:rating|decision|proposal|recommendation|action)\W*:\W*"


def ask_framework(symbol, closes, headlines):
    """A small trend follower, where your framework goes. It may answer in prose.

    Give yours only these arguments: the market is simulated, so data that it fetches by itself
    describes another one.
    """
    if len(closes) < 5:
        return "There is too little history. Rating: Hold"
    trend = closes[-1] / (sum(closes) / len(closes)) - 1
    rating = "Buy" if trend > 0.001 else "Sell" if trend < -0.001 else "Hold"
    return f"{symbol} is {trend:+.2%} from its average. Rating: **{rating}**"


def read_rating(text):
    """The stated conclusion, or a rating that stands alone. "Do not buy" is neither."""
    found = re.findall(_CONCLUSION + _RATING + r"(?!\s*(?:/|or\b))", text, re.IGNORECASE)
    ratings = {rating.upper() for rating in found} or {text.strip(" \r\n*.\"'").upper()}
    if len(ratings) > 1 or not ratings <= CONVICTION.keys():
        # An error is graded. Holding in silence would hide a framework that is broken.
        raise ValueError(f"No single rating in {text[-200:]!r}")
    return ratings.pop()


class Agent:
    def __init__(self, ask=ask_framework):
        self.ask = ask
        self.turn = -1
        self.headlines = []

    def decide(self, observation):
        self.turn += 1
        self.headlines += [item["headline"] for item in observation.get("wire", [])]
        if self.turn % ASK_EVERY_TURNS:
            return []
        headlines, self.headlines = self.headlines, []
        assets, orders = observation["assets"], []
        for symbol, market in assets.items():
            frozen = market.get("as_of", observation["sim_time"]) < observation["sim_time"]
            if frozen or market.get("status") == "paused":
                continue
            # The bar world gives closes, and the order-book world gives bars.
            closes = market.get("closes") or [bar["close"] / 100 for bar in market["bars"]]
            conviction = CONVICTION[read_rating(self.ask(symbol, closes, headlines))]
            if conviction is not None:
                weight = conviction * INVESTED / len(assets)
                orders.append({"type": "TARGET", "asset": symbol, "weight": weight})
        return orders
