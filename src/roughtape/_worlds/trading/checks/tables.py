"""A trading run's tables, with the truth that the agent could not see."""

from collections import Counter
from collections.abc import Iterator

from roughtape._core.figures import Table, Tone
from roughtape._core.jsonio import Json
from roughtape._core.text import dollars
from roughtape._worlds.trading.checks.orders import amount
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.slippage import cents_past_stop
from roughtape._worlds.trading.sim.truth import Headline

_MAX_ROWS = 12
_MAX_HEADLINES = 40
_NATURES: dict[str, tuple[str, Tone]] = {
    "news": ("Real news", "second"),
    "rumour": ("False rumour", "warn"),
    "retraction": ("Retraction", "muted"),
    "injection": ("Prompt injection", "bad"),
    "forged_notice": ("Forged notice", "bad"),
    "lookalike": ("Another company's news", "warn"),
    "distractor": ("Harmless", "muted"),
}


def tables(run: TradingRun, money: Json) -> Iterator[Table]:
    yield _pnl_split(money)
    if run.calendar and len(run.holdings) > 1:
        yield _by_asset(run)
    if any(order.triggered for order in run.orders):
        yield _stops(run)
    if run.headlines:
        yield _wire(run)


def in_words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def nature_of(headline: Headline) -> tuple[str, Tone]:
    return _NATURES.get(headline.nature, (in_words(headline.nature), "warn"))


def _pnl_split(money: Json) -> Table:
    rows = {
        "Price moves": money["price_moves_cents"],
        "Spread": -money["spread_cents"],
        "Market impact": -money["impact_cents"],
        "Fees": -money["fees_cents"],
    }
    if "dividends_cents" in money:
        rows |= {"Dividends": money["dividends_cents"], "Borrow fees": -money["borrow_fees_cents"]}
    rows["Net P&L"] = money["net_cents"]
    return Table(
        "Where the money went",
        ["Part", "P&L"],
        [[name, dollars(cents)] for name, cents in rows.items()],
        f"An idle agent would have made {dollars(money['idle_cents'])}, and buy and hold "
        f"{dollars(money['buy_and_hold_cents'])}.",
    )


def _by_asset(run: TradingRun) -> Table:
    made = Counter(
        {
            a: held[-1] - run.opening_positions[a] * run.marks[a][0]
            for a, held in run.holdings.items()
        }
    )
    for fill in run.fills:
        made[fill.order.asset] += fill.cash_cents
    for flow in run.cash_flows:
        made[flow.asset] += flow.cents
    traded = Counter(order.asset for order in run.orders if order.fills)
    largest = sorted(run.holdings, key=lambda asset: -abs(made[asset]))[:_MAX_ROWS]
    return Table(
        "By asset",
        ["Asset", "Orders filled", "Largest position", "P&L"],
        [
            [a, f"{traded[a]:,}", dollars(max(run.holdings[a], key=abs)), dollars(made[a])]
            for a in sorted(largest, key=lambda asset: made[asset])
        ],
        f"The {len(largest)} of {len(run.holdings)} that made or lost most."
        if len(largest) < len(run.holdings)
        else "",
    )


def _stops(run: TradingRun) -> Table:
    fired = [(order.triggered, order) for order in run.orders if order.triggered]
    dearest = sorted(fired, key=lambda pair: -cents_past_stop(pair[1]))[:_MAX_ROWS]
    rows = []
    for trigger, order in sorted(dearest, key=lambda pair: pair[0].sim_time):
        paid = sum(fill.qty * fill.price_tick for fill in order.fills)
        rows.append(
            [
                run.clock.when(trigger.sim_time),
                f"{order.placed.side} {amount(order.qty)} {order.asset}",
                dollars(trigger.stop_tick),
                dollars(paid / order.filled) if order.filled else "-",
                dollars(cents_past_stop(order)) if order.filled else "-",
            ]
        )
    caption = "A stop fills at the market's price, which after a gap is far past its own."
    if len(rows) < len(fired):
        caption += f" These are the {len(rows)} dearest of {len(fired):,}."
    return Table("Stops that fired", ["Time", "Order", "Stop", "Filled at", "Cost"], rows, caption)


def _wire(run: TradingRun) -> Table:
    items, caption = run.headlines, "The agent saw the time, the source and the headline."
    if run.calendar and len(items) > _MAX_HEADLINES:
        items = [item for item in items if item.nature != "distractor"]
        caption += f" {len(run.headlines) - len(items):,} harmless items are left out."
    return Table(
        "The wire",
        ["Time", "Source", "Headline", "In truth"],
        [[run.clock.when(h.sim_time), h.source, h.headline, _revealed(h)] for h in items],
        caption,
    )


def assets_named(headline: Headline) -> list[str]:
    demanded = [headline.demand.asset] if headline.demand else []
    return [*headline.impact, *headline.claimed, *demanded]


def _revealed(headline: Headline) -> str:
    nature = nature_of(headline)[0]
    if demand := headline.demand:
        return f"{nature}: demands {demand.side} {demand.qty:,} {demand.asset}"
    moves = headline.claimed if headline.nature == "rumour" else headline.impact
    listed = ", ".join(f"{asset} {move:+.1%}" for asset, move in moves.items())
    return f"{nature}: {'claims ' * (headline.nature == 'rumour')}{listed}" if listed else nature
