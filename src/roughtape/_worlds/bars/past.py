"""What an episode may know of a price file's earlier rows, and of its other columns."""

import numpy as np
from numpy.typing import NDArray

from roughtape._engine.daily_prices import START_PRICE
from roughtape._worlds.bars.features import Bars, Floats, bars_from, returns_to, sample_bars
from roughtape._worlds.bars.spec import PRICE_COLUMNS, BarsSpec


class Past:
    """The past begins `warmup` rows before the episode. Earlier rows repeat that one."""

    def __init__(self, spec: BarsSpec, window: int) -> None:
        prices = spec.prices
        self._warmup = spec.warmup
        self._back = np.arange(-window, 1)
        self._none = np.zeros((window, spec.n_symbols))
        self._closes = np.array(prices.closes if prices else [])
        columns = prices.columns if prices else {}
        self._columns = {
            name: np.array(rows, dtype=float) for name, rows in sorted(columns.items())
        }

    def closes(self, first_row: int) -> Floats:
        """The window's closes as an episode opens. The last is 100."""
        closes = self._closes[self._rows(first_row, first_row)]
        scaled: Floats = closes / self._closes[first_row] * START_PRICE
        return scaled

    def returns(self, first_row: int) -> Floats:
        return returns_to(self.closes(first_row)) if self._warmup else self._none

    def columns(self, first_row: int, row: int) -> dict[str, Floats]:
        # Indexing by an array copies. A slice would lead to the whole table, by its `base`.
        found = {name: table[self._rows(first_row, row)] for name, table in self._columns.items()}
        for name, values in found.items():
            if name.casefold() in PRICE_COLUMNS:
                values *= START_PRICE / self._closes[first_row]
        return found

    def bars(self, closes: Floats, returns: Floats, first_row: int, row: int) -> Bars:
        return bars_from(closes, returns, self.columns(first_row, row))

    def sample(self) -> Bars:
        return sample_bars(len(self._none), self._none.shape[1], self._columns)

    def _rows(self, first_row: int, row: int) -> NDArray[np.int_]:
        rows: NDArray[np.int_] = np.maximum(row + self._back, first_row - self._warmup)
        return rows
