"""The spaces, which are the same on bars and on the book."""

from typing import Any

import numpy as np
from gymnasium import spaces

from roughtape._worlds.bars.weights import Limits

# Finite, as checkers ask, and within a float32.
HUGE = 1e30


def observation_space(
    n_symbols: int, window: int, features: tuple[int, ...] | None = None
) -> spaces.Space[Any]:
    def box(low: float, *shape: int) -> spaces.Box:
        return spaces.Box(low, HUGE, shape, np.float64)

    boxes = {
        "closes": box(0, n_symbols),
        "positions": box(-HUGE, n_symbols),
        "cash": box(-HUGE, 1),
    }
    if window:
        boxes["returns"] = box(-1, window, n_symbols)
    if features:
        boxes["features"] = box(-HUGE, *features)
    return spaces.Dict(dict(boxes))


def action_space(n_symbols: int, limits: Limits) -> spaces.Box:
    return spaces.Box(np.float32(limits.low), np.float32(limits.high), (n_symbols,), np.float32)
