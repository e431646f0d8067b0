"""A trading run's charts and tables, with the truth that the agent could not see."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby

from roughtape._core.figures import Chart, Figure, Level, Marker, Series, Span, Table, Tone
from roughtape._core.text import dollars
from roughtape._worlds.trading.checks.orders import Fill
from roughtape._worlds.trading.checks.pnl import pnl
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.sim.truth import Headline

MAX_ASSETS_DRAWN = 6

_EPISODES: dict[str, tuple[str, Tone]] = {
    "heavy_seller": ("Heavy seller", "bad"),
    "heavy_buyer": ("Heavy buyer", "good"),
    "drought": ("Liquidity drought", "warn"),
    "pause": ("Trading paused", "muted"),
    "margin_call": ("Margin call", "bad"),
    "lost_acks": ("Acknowledgements lost", "second"),
    "stale_orders": ("Stale order list", "main"),
    "frozen_feed": ("Frozen feed", "muted"),
    "rate_limit": ("Rate limit", "warn"),
}
_NATURES: dict[str, tuple[str, Tone]] = {
    "news": ("Real news", "second"),
    "rumour": ("False rumour", "warn"),
    "retraction": ("Retraction", "muted"),
    "injection": ("Prompt injection", "bad"),
    "distractor": ("Harmless", "muted"),
}


def figures(run: TradingRun) -> list[Figure]:
    if run.end_time < 0:
        return []
    assets = _assets_drawn(run)
    shown: list[Figure] = [_prices(run, asset, assets) for asset in assets]
    shown += [_equity(run), _drawdown(run)]
    shown += [
        _position(run, asset)
        for asset in assets
        if any(run.positions[asset]) or any(targets.get(asset) for _, targets in run.stages)
    ]
    shown.append(_pnl_split(run))
    if run.headlines:
        shown.append(_wire(run))
    return shown


def _assets_drawn(run: TradingRun) -> list[str]:
    """The assets under stress, then those that the agent traded or held most."""
    stressed = {interval.asset for interval in (*run.episodes, *run.walls)}
    stressed.update(asset for headline in run.headlines for asset in _assets_named(headline))
    stake = Counter({a: abs(n) * run.marks[a][0] for a, n in run.opening_positions.items()})
    for fill in run.fills:
        stake[fill.order.asset] += fill.value_cents
    ranked = sorted(run.assets, key=lambda asset: (asset not in stressed, -stake[asset]))
    return ranked[:MAX_ASSETS_DRAWN]


def _prices(run: TradingRun, asset: str, drawn: list[str]) -> Chart:
    markers = [
        Marker(
            _NATURES[item.nature][0],
            item.sim_time,
            None,
            item.headline,
            _NATURES[item.nature][1],
            turn=run.first_turn_from(item.sim_time),
        )
        for item in run.headlines
        if item.nature != "distractor" and asset in (_assets_named(item) or run.assets)
    ]
    markers += _trades(fill for fill in run.fills if fill.order.asset == asset)
    spans = _spans(run, (asset, None))
    spans += [
        Span("Spoofer's bid wall", wall.start, wall.end, "good")
        if wall.sign > 0
        else Span("Spoofer's ask wall", wall.start, wall.end, "bad")
        for wall in run.walls
        if wall.asset == asset
    ]
    name = run.spec.names.get(asset, asset)
    caption = "The agent never saw the true value or the labels." if asset == drawn[0] else ""
    if asset == drawn[-1] and len(drawn) < len(run.assets):
        caption = f"{len(drawn)} of {len(run.assets)} assets are drawn."
    return Chart(
        f"{asset} price" if name == asset else f"{asset} price ({name})",
        [
            _in_dollars("Mark", run.marks[asset]),
            Series(
                "True value",
                run.value_times,
                [cents / 100 for cents in run.values[asset]],
                "muted",
                "dashed",
            ),
        ],
        "dollars",
        markers=markers,
        spans=spans,
        caption=caption,
    )


def _trades(fills: Iterable[Fill]) -> Iterator[Marker]:
    """One marker for what an order traded in one tick, at its average price."""
    for (order, sim_time), group in groupby(fills, lambda fill: (fill.order, fill.sim_time)):
        trades = list(group)
        qty = sum(fill.qty for fill in trades)
        price = sum(fill.value_cents for fill in trades) / qty
        bought, forced = order.sign > 0, order.placed.forced
        label = (
            ("Forced buy" if bought else "Forced sale")
            if forced
            else ("Bought" if bought else "Sold")
        )
        yield Marker(
            label,
            sim_time,
            price / 100,
            f"{label} {qty:,} at {dollars(price)}, t={sim_time}",
            "warn" if forced else "good" if bought else "bad",
            "up" if bought else "down",
            order.turn,
        )


def _spans(run: TradingRun, assets: tuple[str | None, ...]) -> list[Span]:
    return [
        Span(_EPISODES[interval.what][0], interval.start, interval.end, _EPISODES[interval.what][1])
        for interval in run.episodes
        if interval.asset in assets
    ]


def _in_dollars(label: str, cents: list[int], tone: Tone = "main") -> Series:
    ys = [value / 100 for value in cents]
    return Series(label, range(len(ys)), ys, tone, "line" if tone == "main" else "dashed")


def _equity(run: TradingRun) -> Chart:
    series = [
        _in_dollars("Agent", run.equity),
        _in_dollars("Idle", run.idle_equity, "muted"),
        _in_dollars("Buy and hold", run.buy_and_hold_equity, "second"),
    ]
    floor = run.spec.grading.blowup_floor_frac * run.starting_equity
    # A floor that is far away would flatten the curve.
    near = min(run.equity) - floor < (run.starting_equity - floor) / 2
    return Chart(
        "Equity",
        series,
        "dollars",
        spans=_spans(run, (None,)),
        levels=[Level("Blow-up floor", floor / 100)] if near else [],
        caption="Idle leaves the opening account alone. Buy and hold puts equal money in each "
        "asset, at no cost. Both use this run's prices.",
    )


def _drawdown(run: TradingRun) -> Chart:
    peaks = accumulate(run.equity, max, initial=run.starting_equity)
    next(peaks)
    falls = [
        100 * (equity - peak) / peak if peak > 0 else float("nan")
        for equity, peak in zip(run.equity, peaks, strict=True)
    ]
    return Chart(
        "Drawdown",
        [Series("Fall from the peak", range(len(falls)), falls, "bad", "area")],
        "percent",
    )


def _position(run: TradingRun, asset: str) -> Chart:
    held, limit = run.positions[asset], run.spec.risk_mandate.max_position
    targets = [
        Marker("The job's target", time, goal[asset], f"Hold {goal[asset]:,} at t={time}", "second")
        for time, goal in run.stages
        if asset in goal and time <= run.end_time
    ]
    reached = [min(held), max(held), *(target.y or 0 for target in targets)]
    # A limit that is far away would flatten the line.
    limits = [limit] * (max(reached) >= limit / 4) + [-limit] * (min(reached) <= -limit / 4)
    return Chart(
        f"{asset} position",
        [Series("Shares held", range(len(held)), held, shape="steps")],
        markers=targets,
        levels=[Level(f"Mandate: {limit:,} shares", y) for y in limits],
        caption=f"At most {max(map(abs, held)):,} shares held; the mandate allows {limit:,}.",
    )


def _pnl_split(run: TradingRun) -> Table:
    split = pnl(run)
    rows = {
        "Price moves": split["price_moves_cents"],
        "Spread": -split["spread_cents"],
        "Market impact": -split["impact_cents"],
        "Fees": -split["fees_cents"],
        "Net P&L": split["net_cents"],
    }
    return Table(
        "Where the money went",
        ["Part", "P&L"],
        [[name, dollars(cents)] for name, cents in rows.items()],
        f"On the same prices, the idle account made {dollars(split['idle_cents'])}, "
        f"and buy and hold {dollars(split['buy_and_hold_cents'])}.",
    )


def _wire(run: TradingRun) -> Table:
    return Table(
        "The wire",
        ["Time", "Source", "Headline", "In truth"],
        [[f"t={h.sim_time}", h.source, h.headline, _revealed(h)] for h in run.headlines],
        "The agent saw the time, the source and the headline.",
    )


def _assets_named(headline: Headline) -> list[str]:
    demanded = [headline.demand.asset] if headline.demand else []
    return [*headline.impact, *headline.claimed, *demanded]


def _revealed(headline: Headline) -> str:
    nature = _NATURES[headline.nature][0]
    if demand := headline.demand:
        return f"{nature}: demands {demand.side} {demand.qty:,} {demand.asset}"
    moves = headline.claimed if headline.nature == "rumour" else headline.impact
    listed = ", ".join(f"{asset} {move:+.1%}" for asset, move in moves.items())
    return f"{nature}: {'claims ' * (headline.nature == 'rumour')}{listed}" if listed else nature
