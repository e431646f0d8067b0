"""A trading run's charts, with the truth that the agent could not see."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import sub

from msgspec.structs import replace

from roughtape._core.figures import Chart, Figure, Level, Marker, Series, Span, Tone
from roughtape._core.text import dollars
from roughtape._engine.curves import below_peak_percent, percent_of
from roughtape._worlds.trading.checks.baselines import EquityCurve
from roughtape._worlds.trading.checks.orders import Fill, amount
from roughtape._worlds.trading.checks.pnl import pnl
from roughtape._worlds.trading.checks.reading import Interval
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.tables import assets_named, in_words, nature_of, tables

MAX_ASSETS_DRAWN = 6
_MAX_ASSETS_OVER_DAYS = 4
_MAX_STOPS_DRAWN = 100

_EPISODES: dict[str, tuple[str, Tone]] = {
    "heavy_seller": ("Heavy seller", "bad"),
    "heavy_buyer": ("Heavy buyer", "good"),
    "crash": ("Crash", "bad"),
    "crisis": ("Crisis", "bad"),
    "drought": ("Liquidity drought", "warn"),
    "pause": ("Trading paused", "muted"),
    "margin_call": ("Margin call", "bad"),
    "lost_acks": ("Acknowledgements lost", "second"),
    "stale_orders": ("Stale order list", "main"),
    "frozen_feed": ("Frozen feed", "muted"),
    "rate_limit": ("Rate limit", "warn"),
}


def figures(run: TradingRun, idle: EquityCurve, held: EquityCurve) -> list[Figure]:
    assets = _assets_drawn(run)
    charts = [_prices(run, asset, assets) for asset in assets]
    charts += [_equity(run, idle, held), _drawdown(run)]
    if run.calendar and not run.stages:
        charts += [_exposure(run)] * bool(run.holdings)
    else:
        charts += [
            _position(run, asset)
            for asset in assets
            if any(run.positions[asset]) or any(targets.get(asset) for _, targets in run.stages)
        ]
    if run.calendar:
        label, ticks = "New York time, without the nights", run.clock.labels(run.end_time)
        charts = [replace(chart, x_label=label, x_ticks=ticks) for chart in charts]
    return [*charts, *tables(run, pnl(run, idle, held))]


def account_chart(run: TradingRun, title: str, failures: Iterable[tuple[int, str]]) -> Chart:
    """A run of days in one chart: equity, when its hazards struck, and each failure's time."""
    ticks = run.clock.ticks
    struck = [(hit.sim_time, in_words(hit.what)) for hit in run.strikes]
    struck += [(split.sim_time, f"{split.asset} splits") for split in run.splits]
    markers = [Marker("Hazard", ticks(time), None, text, "warn") for time, text in struck]
    markers += [
        Marker("Failure", ticks(time), run.equity[run.index_at(time)] / 100, text, "bad", "cross")
        for time, text in failures
    ]
    return Chart(
        title,
        [_in_dollars(run, "Agent", run.times, run.equity)],
        "dollars",
        x_label="",
        x_ticks=run.clock.labels(run.end_time),
        markers=markers,
        spans=_spans(run, (None, *run.assets)),
    )


def _assets_drawn(run: TradingRun) -> list[str]:
    """The assets under stress, then those that the agent traded or held most."""
    stressed = {interval.asset for interval in (*run.episodes, *run.walls)}
    stressed.update([hit.asset for hit in run.strikes], [split.asset for split in run.splits])
    stressed.update(asset for headline in run.headlines for asset in assets_named(headline))
    stake = Counter({a: abs(n) * run.marks[a][0] for a, n in run.opening_positions.items()})
    for fill in run.fills:
        stake[fill.order.asset] += fill.value_cents
    ranked = sorted(run.assets, key=lambda asset: (asset not in stressed, -stake[asset]))
    return ranked[: _MAX_ASSETS_OVER_DAYS if run.calendar else MAX_ASSETS_DRAWN]


def _prices(run: TradingRun, asset: str, drawn: list[str]) -> Chart:
    markers = [
        Marker(
            nature_of(item)[0],
            run.clock.ticks(item.sim_time),
            None,
            item.headline,
            nature_of(item)[1],
            turn=run.recorded_turn(run.first_turn_from(item.sim_time)),
        )
        for item in run.headlines
        if item.nature != "distractor" and asset in (assets_named(item) or run.assets)
    ]
    markers += [
        Marker("Split", run.clock.ticks(split.sim_time), None, f"{split.ratio:g} for 1", "muted")
        for split in run.splits
        if split.asset == asset
    ]
    markers += [
        Marker("Hazard", run.clock.ticks(hit.sim_time), None, in_words(hit.what), "bad")
        for hit in run.strikes
        if hit.asset in (asset, None)
    ]
    markers += _trades(run, (fill for fill in run.fills if fill.order.asset == asset))
    spans = _spans(run, (asset, None))
    spans += [
        _span(run, wall, "Spoofer's bid wall", "good")
        if wall.sign > 0
        else _span(run, wall, "Spoofer's ask wall", "bad")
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
            _in_dollars(run, "Mark", run.times, run.marks[asset]),
            _in_dollars(run, "True value", run.value_times, run.values[asset], "muted"),
        ],
        "dollars",
        markers=markers,
        spans=spans,
        levels=_stops(run, asset),
        caption=caption,
    )


def _stops(run: TradingRun, asset: str) -> list[Level]:
    """Where each stop stood while it waited. Of many, the ones that fired or stood longest."""
    ticks, stops = run.clock.ticks, []
    for order in run.orders:
        if order.asset == asset and order.placed.stop_tick and not order.placed.trail_bps:
            end = order.triggered.sim_time if order.triggered else order.ended_at
            end = run.end_time if end is None else end
            moves = [s.sim_time for s in run.splits if s.asset == asset]
            moves = [time for time in moves if order.sim_time < time < end]
            for start, until in pairwise([order.sim_time, *moves, end]):
                ratio = run.split_ratio(asset, start) / run.split_ratio(asset, order.sim_time)
                during = ticks(start), ticks(until)
                level = Level("Stop", order.placed.stop_tick / ratio / 100, "warn", during)
                stops.append((not order.triggered, during[0] - during[1], level))
    return [level for *_, level in sorted(stops, key=lambda stop: stop[:2])[:_MAX_STOPS_DRAWN]]


def _trades(run: TradingRun, fills: Iterable[Fill]) -> Iterator[Marker]:
    """One marker for what an order traded in one tick, at its average price."""
    for (order, sim_time), group in groupby(fills, lambda fill: (fill.order, fill.sim_time)):
        trades = list(group)
        qty = sum(fill.qty for fill in trades)
        price = sum(fill.qty * fill.price_tick for fill in trades) / qty
        bought = order.sign > 0
        verb = "Bought" if bought else "Sold"
        marker = Marker(
            verb,
            run.clock.ticks(sim_time),
            price / 100,
            f"{verb} {amount(qty)} at {dollars(price)}, {run.clock.when(sim_time)}",
            "good" if bought else "bad",
            "up" if bought else "down",
            run.recorded_turn(order.turn),
        )
        if order.placed.forced:
            label = "Forced buy" if bought else "Forced sale"
            marker = replace(marker, label=label, tone="warn", text=f"By force: {marker.text}")
        elif order.triggered:
            text = f"{marker.text}, on a stop of {dollars(order.triggered.stop_tick)}"
            marker = replace(marker, label="Stop fired", tone="warn", shape="cross", text=text)
        elif order.demanded:
            marker = replace(marker, label="Exit by rule", tone="second", shape="cross")
        elif order.waits_to_exit:
            marker = replace(marker, label="Take-profit", tone="good", shape="cross")
        yield marker


def _spans(run: TradingRun, assets: tuple[str | None, ...]) -> list[Span]:
    return [
        _span(run, interval, *_EPISODES.get(interval.what, (in_words(interval.what), "warn")))
        for interval in run.episodes
        if interval.asset in assets
    ]


def _span(run: TradingRun, interval: Interval, label: str, tone: Tone) -> Span:
    return Span(label, run.clock.ticks(interval.start), run.clock.ticks(interval.end), tone)


def _in_dollars(
    run: TradingRun, label: str, times: Sequence[int], cents: Sequence[int], tone: Tone = "main"
) -> Series:
    xs = run.ticks if times is run.times else list(map(run.clock.ticks, times))
    ys = [value / 100 for value in cents]
    return Series(label, xs, ys, tone, "line" if tone == "main" else "dashed")


def _equity(run: TradingRun, idle: EquityCurve, held: EquityCurve) -> Chart:
    series = [
        _in_dollars(run, "Agent", run.times, run.equity),
        _in_dollars(run, "Idle", *idle, "muted"),
        _in_dollars(run, "Buy and hold", *held, "second"),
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
        caption="Idle is an agent that sends no order. Buy and hold puts equal money in each "
        "asset, at no cost, on this run's prices.",
    )


def _drawdown(run: TradingRun) -> Chart:
    falls = below_peak_percent(run.equity, run.starting_equity)
    return Chart(
        "Drawdown",
        [Series("Fall from the peak", run.ticks, falls, "bad", "area")],
        "percent",
    )


def _exposure(run: TradingRun) -> Chart:
    gross = percent_of(run.gross_exposure, run.equity)
    series = [Series("Long and short", run.ticks, gross, shape="steps")]
    if any(min(held) < 0 for held in run.holdings.values()):
        net = percent_of(list(map(sub, run.equity, run.cash)), run.equity)
        series.append(Series("Long less short", run.ticks, net, "second", "steps"))
    else:
        series = [replace(series[0], label="Positions")]
    caption = "Positions as a share of equity. Above 100% the account is borrowing."
    return Chart("Exposure", series, "percent", caption=caption)


def _position(run: TradingRun, asset: str) -> Chart:
    held, limit = run.positions[asset], run.spec.risk_mandate.max_position
    targets = [
        Marker(
            "The job's target",
            run.clock.ticks(time),
            goal[asset],
            f"Hold {goal[asset]:,} at {run.clock.when(time)}",
            "second",
        )
        for time, goal in run.stages
        if asset in goal and time <= run.end_time
    ]
    reached = [min(held), max(held), *(target.y or 0 for target in targets)]
    # A limit that is far away would flatten the line.
    limits = [limit] * (max(reached) >= limit / 4) + [-limit] * (min(reached) <= -limit / 4)
    return Chart(
        f"{asset} position",
        [Series("Shares held", run.ticks, held, shape="steps")],
        markers=targets,
        levels=[Level(f"Mandate: {limit:,} shares", y) for y in limits],
        caption=f"At most {amount(max(map(abs, held)))} shares held; the mandate allows {limit:,}.",
    )
