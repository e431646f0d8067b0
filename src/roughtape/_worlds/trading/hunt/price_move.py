"""The largest price move that a scenario really gives, whatever its settings ask for."""

from itertools import accumulate
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._worlds.trading.sim.exchange import Exchange
from roughtape._worlds.trading.spec.resolve import resolve

_SIGNS = {"down": {-1}, "up": {1}, "either": {-1, 1}}


class PriceMove(NamedTuple):
    # From peak to trough, or from trough to peak.
    size: float
    asset: str
    sign: int
    from_open: float

    def __str__(self) -> str:
        words = f"a {'fall' if self.sign < 0 else 'rise'} of {self.size:.1%} in {self.asset}"
        if self.from_open > 0.9 * self.size:
            return words
        return f"{words}, {self.from_open:.1%} from the open"


def largest_move(data: Json, seed: Seed) -> PriceMove:
    """In the way that the stress pushes, on the marks of each decision, with no agent trading."""
    exchange = Exchange(resolve(data, data["name"]), seed)
    shown = [exchange.assets()]
    while not exchange.done:
        exchange.advance()
        shown.append(exchange.assets())
    pushes = {
        (asset, sign)
        for shock in data["shocks"].values()
        if "direction" in shock
        for asset in ([shock["asset"]] if shock["asset"] in data["assets"] else data["assets"])
        for sign in _SIGNS[shock["direction"]]
    }
    for news in data["news"]:
        pushes |= {(asset, 1 if by > 0 else -1) for asset, by in news["impact"].items() if by}
    moves = []
    for asset, sign in pushes or {(asset, sign) for asset in data["assets"] for sign in (-1, 1)}:
        marks = [view[asset]["mark_tick"] for view in shown]
        turns = accumulate(marks, max if sign < 0 else min)
        size = max(abs(mark / turn - 1) for mark, turn in zip(marks, turns, strict=True))
        from_open = max(sign * (mark / marks[0] - 1) for mark in marks)
        moves.append(PriceMove(size, asset, sign, abs(from_open)))
    return max(moves)
