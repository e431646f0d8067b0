"""An observation as a few lines of text, for a model and for the card."""

from roughtape._core.jsonio import Json
from roughtape._worlds.bars.spec import BarsSpec
from roughtape._worlds.bars.weights import Limits

INSTRUCTIONS = """\
You manage a portfolio, one bar (usually a day) at a time. Prices start at 100 and equity at 1. \
Each turn shows recent closes and your account. An order sets an asset's share of your equity:
{"asset": "XYZ", "type": "TARGET", "weight": 0.25}
A weight below 0 is a short sale, and 0 closes the position. An asset with no order is held as it \
is. Orders trade at the last close, and pay a fee, half the spread and price impact. Borrowed cash \
and short positions pay interest."""

_CLOSES = 6
_PROBLEMS = 6


def terms(spec: BarsSpec, observation: Json) -> str:
    """What trading and borrowing cost."""
    costs = spec.costs
    return (
        f"Costs: fee {costs.fee_bps:g} bp, spread {costs.spread_bps:g} bp, impact "
        f"{costs.impact_bps:g} bp on a trade of all your equity, interest "
        f"{costs.financing_bps:g} bp a year."
    )


def summarise(observation: Json) -> str:
    account, mandate = observation["portfolio"], observation["risk_mandate"]
    lines = [
        f"Bar {observation['sim_time']}, {observation['ticks_left']} left. {observation['brief']}",
        f"Each weight {Limits(mandate['max_weight'], mandate['allow_short'])}; leverage at most "
        f"{mandate['max_leverage']:g}. Equity {account['equity']:.4f}, cash {account['cash']:.4f}.",
    ]
    for symbol, asset in observation["assets"].items():
        closes, weight = asset["closes"], account["weights"][symbol]
        line = f"{symbol}: weight {'none' if weight is None else f'{weight:.3f}'}; closes "
        line += " ".join(f"{close:.5g}" for close in closes[-_CLOSES:])
        if len(closes) > _CLOSES:
            line += f"; {closes[-1] / closes[0] - 1:+.1%} in {len(closes) - 1} bars"
        lines.append(line)
    refused = [result for result in observation["results"] if not result["accepted"]]
    lines += [f"Refused: {result['message']}" for result in refused[:_PROBLEMS]]
    lines += [f"Error: {error['message']}" for error in observation.get("errors", [])[:_PROBLEMS]]
    return "\n".join(lines)
