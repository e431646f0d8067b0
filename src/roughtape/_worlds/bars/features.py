"""A user's own features. Their function is given the bars up to now, so it has no future to see."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from roughtape._core.errors import InvalidArgument
from roughtape._core.text import shorten

Floats: TypeAlias = NDArray[np.float64]
FeatureFunction: TypeAlias = Callable[[Mapping[str, Floats]], object]


class Bars(dict[str, Floats]):
    """Each column, with a row for each bar, oldest first, and a column for each symbol."""

    def __missing__(self, name: str) -> Floats:
        # A card shows an error's first 300 characters.
        raise InvalidArgument(
            f'features reads "{name}", but these bars have only {", ".join(sorted(self))}. '
            "Other columns come from a price file's columns=[...], so a sign-off's simulated "
            "market has none: compute it in features, from open, high, low, close and volume."
        )


def returns_to(prices: Floats) -> Floats:
    returns: Floats = prices[1:] / prices[:-1] - 1.0
    return returns


def bars_from(closes: Floats, returns: Floats, columns: Mapping[str, Floats]) -> Bars:
    """With the closes that these returns lead up to, which are alike in every env."""
    growth = np.cumprod(1 + returns[::-1], axis=0)[::-1]
    return Bars(columns, close=np.vstack([closes / growth, closes]))


def sample_bars(window: int, n_symbols: int, columns: Iterable[str]) -> Bars:
    """Bars that move a little, from which to learn the features' shape."""
    closes = 100 + np.cos(np.arange((window + 1) * n_symbols)).reshape(-1, n_symbols)
    return Bars({name: closes.copy() for name in ("close", *columns)})


class Features:
    def __init__(self, function: FeatureFunction) -> None:
        if not callable(function):
            raise InvalidArgument(
                'features is a function of the bars, such as lambda bars: bars["close"].std(0), '
                f"not {function!r:.60}. To read a file's columns, name them in columns=[...]."
            )
        self._function = function
        self._shape: tuple[int, ...] | None = None

    def shape_for(self, sample: Bars) -> tuple[int, ...]:
        with np.errstate(all="ignore"):
            self._shape = self._array(sample).shape
        return self._shape

    def of(self, bars: Bars) -> Floats:
        values = self._array(bars)
        self._shape = self._shape or values.shape
        if values.shape != self._shape:
            raise InvalidArgument(
                f"features gave the shape {self._shape}, and then {values.shape}. Keep it fixed."
            )
        if not np.isfinite(values).all():
            place = np.argwhere(~np.isfinite(values))[0].tolist()
            raise InvalidArgument(
                f"features gave {values[tuple(place)]} at {place}. Bars before the first repeat "
                "it, so they do not vary, and a column is NaN until its first value. Start later "
                "in a price file with warmup=N, or return np.nan_to_num(...)."
            )
        return values

    def _array(self, bars: Bars) -> Floats:
        try:
            given = self._function(bars)
        except IndexError as cause:
            rows = len(bars["close"])
            message = f"features: {cause}. With window={rows - 1}, each column has {rows} rows."
            raise InvalidArgument(message) from cause
        try:
            values = np.array(given, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            values = np.empty(0)
        if given is None or not values.size:
            raise InvalidArgument(f"features returns an array, not {shorten(repr(given))}.")
        return values
