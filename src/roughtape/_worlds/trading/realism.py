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


def take_sample(spec: TradingSpec, seeds: Sequence[int]) -> Sample:
    sample = Sample()
    for seed in seeds:
        _watch(spec, Seed(seed), sample)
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
    ]


def charts(sample: Sample) -> list[Figure]:
    sizes = [np.abs(run) for run in sample.returns]
    drawn = [
        _tails_chart(np.concatenate(sample.returns)),
        _acf_chart("Autocorrelation of returns", sample.returns, {1: 0.054}),
        _acf_chart("Autocorrelation of absolute returns", sizes, {1: 0.15, 10: 0.07}),
        _acf_chart("Autocorrelation of trade signs", sample.signs, {1: 0.62, 10: 0.08}),
        _impact_chart(sample.impacts_bps),
    ]
    return [chart for chart in drawn if chart is not None]


def _watch(spec: TradingSpec, seed: Seed, sample: Sample) -> None:
    exchange = Exchange(spec, seed, seats=0)
    listings = exchange.market.listings
    mids = [[float(listing.book.mark)] for listing in listings]
    for listing in listings:
        listing.book.signs = []
    for _ in range(spec.cadence.horizon_ticks // STEP_TICKS):
        exchange.elapse(STEP_TICKS)
        for listing, path in zip(listings, mids, strict=True):
            bid, ask = int(listing.book.bids.touch()), int(listing.book.asks.touch())
            path.append((bid + ask) / 2 if bid and ask else path[-1])
            if bid and ask:
                sample.spreads_bps.append(10_000 * (ask - bid) / path[-1])
    for listing, path in zip(listings, mids, strict=True):
        sample.returns.append(stylised.log_returns(path))
        sample.signs.append(listing.book.signs or [])
        sample.cancels += listing.book.cancels
        sample.trades += listing.book.trades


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
