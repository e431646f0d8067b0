"""Measures of one session's quotes and trades, sampled each second."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from roughtape._stats.stylised import Floats, autocorrelation, log_returns

HALF_HOUR = 1800
_ROUND_LOT = 100


class Tape(NamedTuple):
    """The touch at the end of each second, and each trade's size with the index of its second."""

    bids: Floats
    asks: Floats
    bid_sizes: Floats
    ask_sizes: Floats
    trade_seconds: Floats
    trade_sizes: Floats

    @property
    def mids(self) -> Floats:
        return (self.bids + self.asks) / 2

    @property
    def spreads_bps(self) -> Floats:
        return 10_000 * (self.asks - self.bids) / self.mids

    @property
    def volumes(self) -> Floats:
        """The shares traded in each second."""
        seconds = self.trade_seconds.astype(int)
        return np.bincount(seconds, self.trade_sizes, len(self.bids)).astype(float)


class Measures(NamedTuple):
    median_trade: float | None
    round_lot_frac: float | None
    trading_seconds_frac: float | None
    zero_returns_frac: float | None
    imbalance_correlation: float | None
    spread_autocorrelation: float | None
    variance_ratio: float | None


def measure(tapes: Sequence[Tape]) -> Measures:
    """The mean of each measure over the tapes on which it can be taken."""
    columns = zip(*map(_measure, tapes), strict=True)
    known = [[value for value in column if value is not None] for column in columns]
    return Measures(*(fmean(values) if values else None for values in known))


def by_half_hour(series: Sequence[Floats]) -> list[float]:
    """The mean in each whole half-hour, over series of one length."""
    count = len(series[0]) // HALF_HOUR
    table = np.array([values[: count * HALF_HOUR] for values in series])
    return [float(mean) for mean in table.reshape(len(series), count, HALF_HOUR).mean(axis=(0, 2))]


def _measure(tape: Tape) -> Measures:
    returns, sizes = log_returns(tape.mids), tape.trade_sizes
    imbalances = ((tape.bid_sizes - tape.ask_sizes) / (tape.bid_sizes + tape.ask_sizes))[:-1]
    moves = returns.size > 20 and np.ptp(returns) > 0
    varies = moves and np.ptp(imbalances) > 0
    return Measures(
        float(np.median(sizes)) if sizes.size else None,
        float((sizes % _ROUND_LOT == 0).mean()) if sizes.size else None,
        float((tape.volumes > 0).mean()),
        float((returns == 0).mean()) if returns.size else None,
        float(np.corrcoef(imbalances, returns)[0, 1]) if varies else None,
        autocorrelation([tape.spreads_bps], 10),
        float(log_returns(tape.mids[::10]).var() / (10 * returns.var())) if moves else None,
    )
