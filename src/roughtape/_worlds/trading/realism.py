"""Measuring a scenario's market, with no agent in it, against real markets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean, median

import numpy as np

from roughtape._core.figures import Chart, Figure, Marker, Series
from roughtape._core.scenario import Seed
from roughtape._engine.listing import Listing
from roughtape._engine.takers import HeavyTrader
from roughtape._stats import stylised
from roughtape._stats.tape import HALF_HOUR, Tape, by_half_hour, measure
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.sim.exchange import Exchange
from roughtape._worlds.trading.spec.scenario import TradingSpec

STEP_TICKS = 10
PROBE_SHARES = (250, 500, 1000, 2000, 4000)
PROBE_TICKS = 120
_WARM_UP_TICKS = 300
_LAGS = range(1, 31)


@dataclass(frozen=True)
class Statistic:
    name: str
    value: float | None
    real: float
    real_source: str
    low: float
    high: float

    @property
    def in_range(self) -> bool:
        return self.value is not None and self.low <= self.value <= self.high


@dataclass
class Sample:
    """What was seen over several seeds. Each list of lists has one item a seed and asset."""

    returns: list[stylised.Floats] = field(default_factory=list)
    signs: list[list[int]] = field(default_factory=list)
    spreads_bps: list[float] = field(default_factory=list)
    cancels: int = 0
    trades: int = 0
    impacts_bps: list[float] = field(default_factory=list)
    # Of a random walk alone, which is tuned to them.
    tapes: list[Tape] = field(default_factory=list)


def take_sample(spec: TradingSpec, seeds: Sequence[int]) -> Sample:
    sample = Sample()
    for seed in seeds:
        _watch(spec, Seed(seed), sample)
        if spec.random_walk:
            sample.tapes += first_session(spec, Seed(seed))
    if spec.cadence.horizon_ticks >= _WARM_UP_TICKS + PROBE_TICKS:
        by_seed = [_impacts_bps(spec, Seed(seed), index) for index, seed in enumerate(seeds)]
        sample.impacts_bps = [fmean(impacts) for impacts in zip(*by_seed, strict=True)]
    return sample


def statistics(sample: Sample) -> list[Statistic]:
    pooled, sizes = np.concatenate(sample.returns), [np.abs(run) for run in sample.returns]
    acf, amzn = stylised.autocorrelation, "AMZN"
    cancels = sample.cancels / sample.trades if sample.trades else None
    spread = median(sample.spreads_bps) if sample.spreads_bps else None
    impacts = sample.impacts_bps
    exponent = stylised.power_law_exponent(PROBE_SHARES, impacts) if impacts else None
    return [
        Statistic("Excess kurtosis", stylised.excess_kurtosis(pooled), 5.6, amzn, 2, 12),
        Statistic("Tail index", stylised.tail_index(pooled), 3.45, amzn, 2, 5),
        Statistic("Return ACF, lag 1", acf(sample.returns, 1), 0.054, amzn, -0.1, 0.1),
        Statistic("Absolute-return ACF, lag 1", acf(sizes, 1), 0.15, amzn, 0.08, 1),
        Statistic("Absolute-return ACF, lag 10", acf(sizes, 10), 0.07, amzn, 0.03, 1),
        Statistic("Trade-sign ACF, lag 1", acf(sample.signs, 1), 0.62, amzn, 0.3, 1),
        Statistic("Trade-sign ACF, lag 10", acf(sample.signs, 10), 0.08, amzn, 0.03, 1),
        Statistic("Cancels per execution", cancels, 6.6, "AAPL", 3, 30),
        Statistic("Median spread, bp", spread, 5.4, amzn, 2, 10),
        Statistic("Exponent of impact in size", exponent, 0.5, "Tokyo stocks", 0.3, 0.8),
        *(_tape_statistics(sample.tapes) if sample.tapes else []),
    ]


def charts(sample: Sample) -> list[Figure]:
    sizes = [np.abs(run) for run in sample.returns]
    drawn = [
        _tails_chart(np.concatenate(sample.returns)),
        _acf_chart("Autocorrelation of returns", sample.returns, {1: 0.054}),
        _acf_chart("Autocorrelation of absolute returns", sizes, {1: 0.15, 10: 0.07}),
        _acf_chart("Autocorrelation of trade signs", sample.signs, {1: 0.62, 10: 0.08}),
        _impact_chart(sample.impacts_bps),
        _day_chart(sample.tapes),
    ]
    return [chart for chart in drawn if chart is not None]


def first_session(spec: TradingSpec, seed: Seed) -> list[Tape]:
    """Each asset's tape, without the opening auction. In a pause the last quotes stand."""
    exchange = Exchange(spec, seed, seats=0)
    books = [listing.book for listing in exchange.market.listings]
    quotes = [[(book.mark, book.mark, 1, 1)] for book in books]
    for book in books:
        book.prints = []
    for _ in range(min(_sessions(exchange)[0][1], SESSION_TICKS)):
        exchange.elapse(1)
        for book, rows in zip(books, quotes, strict=True):
            bid, ask = book.bids.best, book.asks.best
            rows.append((bid.price, ask.price, bid.qty, ask.qty) if bid and ask else rows[-1])
    tapes = []
    for book, rows in zip(books, quotes, strict=True):
        times, sizes = np.array(book.prints, dtype=float).reshape(-1, 2).T
        bids, asks, bid_sizes, ask_sizes = np.array(rows[1:], dtype=float).T
        tapes.append(Tape(bids, asks, bid_sizes, ask_sizes, times - 1, sizes))
    return tapes


def _sessions(exchange: Exchange) -> list[tuple[int, int]]:
    horizon = exchange.spec.cadence.horizon_ticks
    if exchange.calendar is None:
        return [(0, horizon)]
    return [(day.open, min(day.close, horizon)) for day in exchange.calendar.days]


def _watch(spec: TradingSpec, seed: Seed, sample: Sample) -> None:
    """No return spans a night."""
    exchange = Exchange(spec, seed, seats=0)
    listings = exchange.market.listings
    for listing in listings:
        listing.book.signs = []
    for opens, closes in _sessions(exchange):
        exchange.elapse(opens - exchange.time)
        mids = [[float(listing.book.mark)] for listing in listings]
        for _ in range((closes - opens) // STEP_TICKS):
            exchange.elapse(STEP_TICKS)
            for listing, path in zip(listings, mids, strict=True):
                bid, ask = int(listing.book.bids.touch()), int(listing.book.asks.touch())
                path.append((bid + ask) / 2 if bid and ask else path[-1])
                if bid and ask:
                    sample.spreads_bps.append(10_000 * (ask - bid) / path[-1])
        sample.returns += map(stylised.log_returns, mids)
    for listing in listings:
        sample.signs.append(listing.book.signs or [])
        sample.cancels += listing.book.cancels
        sample.trades += listing.book.trades


def _tape_statistics(tapes: Sequence[Tape]) -> list[Statistic]:
    """Each aim is the range of AMZN and of a stock on the NYSE, and a little more."""
    seen, amzn = measure(tapes), "AMZN"
    return [
        Statistic("Median trade, shares", seen.median_trade, 77, amzn, 70, 110),
        Statistic("Share of trades in round lots", seen.round_lot_frac, 0.4, amzn, 0.35, 0.6),
        Statistic(
            "Share of seconds with a trade", seen.trading_seconds_frac, 0.12, amzn, 0.1, 0.14
        ),
        Statistic("Share of zero 1 s returns", seen.zero_returns_frac, 0.72, amzn, 0.68, 0.8),
        Statistic(
            "Imbalance with the next return", seen.imbalance_correlation, 0.04, amzn, 0.02, 0.09
        ),
        Statistic("Spread ACF, 10 s", seen.spread_autocorrelation, 0.41, amzn, 0.4, 0.85),
        Statistic("Variance ratio, 10 s over 1 s", seen.variance_ratio, 1.1, amzn, 1.05, 1.3),
    ]


def _day_chart(tapes: Sequence[Tape]) -> Chart | None:
    if not tapes or len(tapes[0].bids) < 2 * HALF_HOUR:
        return None
    sizes = [np.abs(stylised.log_returns(np.r_[t.mids[0], t.mids[59::60]])) for t in tapes]
    series = []
    for name, values in (
        ("Volatility", [np.repeat(minutes, 60) for minutes in sizes]),
        ("Volume", [tape.volumes for tape in tapes]),
        ("Spread", [tape.spreads_bps for tape in tapes]),
    ):
        means = by_half_hour(values)
        if usual := fmean(means):
            series.append(Series(name, range(1, len(means) + 1), [x / usual for x in means]))
    return Chart(
        "Through the first day, as multiples of its mean",
        series,
        x_label="half-hour",
        caption="First and last, AAPL's volatility is 1.8 and 1.1, and its volume 2.4 and 1.8.",
    )


def _impacts_bps(spec: TradingSpec, seed: Seed, index: int) -> list[float]:
    """How much further the price ends with a split order than on the same seed without it."""
    side = 1 if index % 2 else -1

    def closing_prices(shares: int) -> list[float]:
        exchange = Exchange(spec, seed, seats=0)
        start, end = _WARM_UP_TICKS, _WARM_UP_TICKS + PROBE_TICKS
        listings: list[Listing] = exchange.market.listings
        for listing in listings:
            key, rate = seed.key("probe"), shares / PROBE_TICKS
            probe = HeavyTrader(listing, key, side=side, start=start, end=end, rate=rate)
            exchange.market.add_trader(probe)
        exchange.elapse(end)
        return [float(listing.book.mark) for listing in listings]

    undisturbed = np.array(closing_prices(0))
    return [
        float(side * 10_000 * np.log(closing_prices(shares) / undisturbed).mean())
        for shares in PROBE_SHARES
    ]


def _tails_chart(returns: stylised.Floats) -> Chart | None:
    if returns.size < 2 or returns.std() == 0:
        return None
    scores = np.sort((returns - returns.mean()) / returns.std())
    normal = [NormalDist().inv_cdf((rank + 0.5) / scores.size) for rank in range(scores.size)]
    return Chart(
        "Ten-second returns against a normal distribution",
        [Series("This market", normal, scores.tolist()), Series("Normal", normal, normal, "muted")],
        x_label="normal quantile",
        caption="In standard deviations. Real returns leave the straight line at both ends.",
    )


def _acf_chart(
    title: str, runs: Sequence[stylised.Floats | list[int]], real: dict[int, float]
) -> Chart | None:
    points = [(lag, stylised.autocorrelation(runs, lag)) for lag in _LAGS]
    known = {lag: value for lag, value in points if value is not None}
    if not known:
        return None
    return Chart(
        title,
        [Series("This market", list(known), list(known.values()))],
        x_label="lag",
        markers=[Marker("AMZN", lag, y, f"AMZN: {y}", "warn") for lag, y in real.items()],
    )


def _impact_chart(impacts_bps: list[float]) -> Chart | None:
    if not impacts_bps:
        return None
    square_root = [impacts_bps[-1] * (q / PROBE_SHARES[-1]) ** 0.5 for q in PROBE_SHARES]
    return Chart(
        "Price impact of a split order, in basis points",
        [
            Series("This market", PROBE_SHARES, impacts_bps),
            Series("Square-root law", PROBE_SHARES, square_root, "muted", "dashed"),
        ],
        x_label="shares",
        caption=f"Traded evenly over {PROBE_TICKS} seconds, against the same seed without it.",
    )
