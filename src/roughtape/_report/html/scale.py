"""The arithmetic of a chart: which points to draw, and where the axes' ticks go."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from roughtape._engine.curves import extremes

T = TypeVar("T")

_BUCKETS = 200


def spread(items: Sequence[T], limit: int) -> Sequence[T]:
    """At most `limit` items (2 or more), evenly spaced, with the first and the last."""
    if len(items) <= limit:
        return items
    return [items[i * (len(items) - 1) // (limit - 1)] for i in range(limit)]


def thin(
    xs: Sequence[float], ys: Sequence[float], *, held: bool = False
) -> list[tuple[float, float]]:
    """A series' finite points. Of a long one, each stretch keeps its high and its low.

    Where a value is `held` until the next point, a stretch also keeps its last.
    """
    if not math.isfinite(sum(ys) + (0 if isinstance(xs, range) else sum(xs))):
        kept = [i for i, y in enumerate(ys) if math.isfinite(y) and math.isfinite(xs[i])]
        xs, ys = [xs[i] for i in kept], [ys[i] for i in kept]
    if len(ys) <= 4 * _BUCKETS:
        return list(zip(xs, ys, strict=True))
    return [(xs[i], ys[i]) for i in extremes(list(ys), _BUCKETS, held)]


class Axis(NamedTuple):
    low: float
    high: float

    @classmethod
    def over(cls, values: Sequence[float], *, margin: float = 0.0) -> "Axis":
        low, high = min(values), max(values)
        flat = high - low <= abs(high) * 1e-9
        pad = (abs(high) / 100 or 1.0) if flat else (high - low) * margin
        return cls(low - pad, high + pad)

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)

    def ticks(self, unit: str = "number") -> list[tuple[float, str]]:
        """Two to seven round values, each with its label."""
        least = (self.high - self.low) / 6
        power = math.floor(math.log10(least))
        digit = next((digit for digit in (1, 2, 5) if digit * 10.0**power >= least), 10)
        step = digit * 10.0**power
        decimals = max(0, -power - (digit == 10))
        if unit == "dollars" and decimals == 1:
            decimals = 2
        before, after = "$" * (unit == "dollars"), "%" * (unit == "percent")
        return [
            (i * step, f"{'-' * (i < 0)}{before}{abs(i) * step:,.{decimals}f}{after}")
            for i in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]
