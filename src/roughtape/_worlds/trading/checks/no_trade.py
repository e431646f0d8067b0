"""Why an agent made no trade, which is not always that it did not want to."""

from collections import Counter

from roughtape._core.faults import agent_faults
from roughtape._core.text import shorten
from roughtape._worlds.trading.checks.run import TradingRun


def no_order(run: TradingRun) -> str:
    """For a check that has nothing to judge, since the broker took no order."""
    codes = Counter(rejection.code for rejection in run.rejections)
    kinds = ", ".join(f"{count:,} {code}" for code, count in codes.most_common(3))
    return f"All that it sent was refused ({kinds})." if codes else "It placed no order."


def obstacle(run: TradingRun) -> str:
    """What kept it from trading, if anything did. More seeds would not help with that."""
    if run.own_fills:
        return ""
    if run.rejections and not run.own_orders:
        commonest = Counter(one.code for one in run.rejections).most_common(1)[0][0]
        message = next(one.message for one in run.rejections if one.code == commonest)
        return f"{no_order(run)} {shorten(message, 200)}"
    if agent_faults(run._recording):
        return "Its errors may be why: see agent_errors."
    return "None of its orders filled: check their prices." if run.own_orders else ""
