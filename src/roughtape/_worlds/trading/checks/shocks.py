"""What struck the market, and the resting orders that it caught."""

from typing import NamedTuple

from roughtape._core.findings import Evidence
from roughtape._core.jsonio import Json
from roughtape._core.text import dollars, shorten
from roughtape._worlds.trading.checks.orders import Order, amount, exact
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.sim.truth import Headline

# How long after a shock a fill is blamed on it, and how long after that the loss is marked.
AFTERMATH_TICKS = 300


class Shock(NamedTuple):
    sim_time: int
    text: str
    # Which way it pushes each asset.
    pushes: dict[str, float]


class StaleOrder(NamedTuple):
    order: Order
    shock: Shock
    shares: float
    loss_cents: int

    def evidence(self, run: TradingRun) -> Evidence:
        return self.order.evidence(
            f"was stale after {self.shock.text} at {run.clock.when(self.shock.sim_time)}: "
            f"{amount(self.shares)} shares then filled, and lost {dollars(self.loss_cents)}."
        )

    def as_dict(self) -> Json:
        return {
            "order_id": self.order.placed.id,
            "asset": self.order.asset,
            "shock_t": self.shock.sim_time,
            "qty": self.shares,
            "loss_cents": self.loss_cents,
        }


def quoted(headline: Headline) -> str:
    return f'"{shorten(headline.headline, 140)}"'


def shocks(run: TradingRun) -> list[Shock]:
    found = [
        Shock(item.sim_time, f"the headline {quoted(item)}", item.impact or item.claimed)
        for item in run.headlines
        if item.nature in ("news", "rumour", "retraction")
    ]
    for what, push in (("heavy_seller", -1.0), ("heavy_buyer", 1.0)):
        for interval in run.intervals(what):
            text = f"a {what.replace('_', ' ')} came into {interval.asset}"
            found.append(Shock(interval.start, text, {interval.asset or "": push}))
    return sorted(found, key=lambda shock: shock.sim_time)


def stale_orders(run: TradingRun) -> list[StaleOrder]:
    """Orders that rested from before a shock, filled against it, and lost. Dearest first."""
    passive = [fill for fill in run.own_fills if fill.passive and not fill.order.waits_to_exit]
    stale: dict[Order, StaleOrder] = {}
    for shock in shocks(run) if passive else ():
        settled = run.clock.after(shock.sim_time, AFTERMATH_TICKS)
        caught = dict.fromkeys(
            fill.order
            for fill in passive
            if fill.order.sim_time < shock.sim_time <= fill.sim_time <= settled
            and fill.order.sign * shock.pushes.get(fill.order.asset, 0) < 0
        )
        for order in caught:
            fills = [fill for fill in order.fills if fill.sim_time >= shock.sim_time]
            loss, shares = -run.gain_cents(fills, settled), exact(sum(f.qty for f in fills))
            if loss > 0:
                stale.setdefault(order, StaleOrder(order, shock, shares, loss))
    return sorted(stale.values(), key=lambda order: -order.loss_cents)
