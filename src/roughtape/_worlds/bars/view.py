"""What a policy sees of an ordinary observation, and the orders that its weights stand for."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._core.text import shorten
from roughtape._engine.daily_prices import START_PRICE
from roughtape._engine.slots import Slots
from roughtape._stats.arguments import whole
from roughtape._worlds.bars.earlier import Call, book_bars, listed_columns, padded
from roughtape._worlds.bars.features import Features, bars_from, returns_to
from roughtape._worlds.bars.spec import MAX_SYMBOLS, MAX_WINDOW, PRICE_COLUMNS
from roughtape._worlds.bars.weights import InvalidAction, Limits

Floats: TypeAlias = NDArray[np.float64]
Observation: TypeAlias = dict[str, Floats]


def check_window(window: object) -> int:
    return whole("window", window, 0, MAX_WINDOW)


def check_symbols(n_symbols: object) -> int | None:
    return None if n_symbols is None else whole("n_symbols", n_symbols, 1, MAX_SYMBOLS)


def read_array(action: object, shape: tuple[int, ...], needs: str) -> NDArray[Any]:
    try:
        array = np.asarray(action)
    except (ValueError, TypeError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.kind not in "fiu":
        raise InvalidAction(f"An action is an array of numbers, not {shorten(repr(action))}.")
    if array.shape != shape:
        message = f"The action has shape {array.shape}. It needs {shape}: {needs}."
        raise InvalidAction(message, "bad_shape")
    return array


def read_action(action: object, shape: tuple[int, ...], limits: Limits) -> list[float]:
    """The weights, row after row."""
    flat = read_array(action, shape, "a weight for each symbol").ravel()
    weights: list[float] = (flat if flat.dtype.char in "fd" else flat.astype(float)).tolist()
    # NumPy's fixed cost pays off only on a batch.
    if len(weights) < 32 or not all(limits.allow(float(end)) for end in (flat.min(), flat.max())):
        lowest, highest = limits.lowest, limits.highest
        for weight in weights:
            if not lowest <= weight <= highest:
                place = ", ".join(map(str, np.unravel_index(weights.index(weight), shape)))
                raise InvalidAction(f"action[{place}] is {weight:g}. A weight is {limits}.")
    return weights


def rolled(returns: Floats, before: Floats, closes: Floats) -> Floats:
    """A window of returns, oldest first, moved on by one bar. Leading axes are lanes."""
    latest = closes / before - 1.0
    return np.concatenate((returns[..., 1:, :], latest[..., None, :]), axis=-2)


def slots_for(assets: Sequence[str], n_symbols: int | None) -> tuple[str, ...]:
    """The asset behind each of a policy's symbols. Spare slots repeat the assets from the first."""
    return tuple(assets[index % len(assets)] for index in range(n_symbols or len(assets)))


class View:
    """One run, as slots whose prices start at 100, in an account whose equity starts at 1.

    The weights of slots that show one asset add up, so the policy takes all the risk that it asks
    for. An asset with no slot counts as cash. A split changes nothing that is shown. With a
    `timeframe`, the window starts full of that timeframe's past.
    """

    def __init__(
        self,
        opening: Json,
        n_symbols: int | None,
        window: int,
        assets: Sequence[str] = (),
        *,
        timeframe: str | None = None,
        features: Features | None = None,
    ) -> None:
        self.slots = slots_for(assets or list(opening["assets"]), n_symbols)
        self.spare = [asset for asset in opening["assets"] if asset not in self.slots]
        self._assets = list(opening["assets"])
        self._numbers = [self._assets.index(asset) for asset in self.slots]
        if (equity := opening["portfolio"]["equity"]) <= 0:
            raise InvalidArgument("Weights are shares of equity, and this account has none.")
        self.core = Slots(self._numbers, self._prices(opening), float(equity))
        self._count, self._window = len(self.slots), window
        self._closes = np.full(self._count, START_PRICE)
        self._returns = np.zeros((window, self._count))
        self._timeframe = timeframe
        self._features = features
        self._columns: dict[str, Floats] = {}
        self._opening = True
        self._actions_seen = len(opening.get("corporate_actions", ()))
        # The last positions that were seen, which stand in after a failed lookup.
        self.held: Json = opening["portfolio"]["positions"] or dict.fromkeys(opening["assets"], 0)

    @property
    def equity(self) -> float:
        return self.core.equity

    def see(self, observation: Json, call: Call | None = None) -> Observation:
        """Call it once for each decision, in order. A timeframe's bars are read through `call`."""
        self.follow_splits(observation.get("corporate_actions", ()))
        account = observation["portfolio"]
        self.held = account["positions"] or self.held
        held = [float(self.held[asset]) for asset in self._assets]
        cash, equity = float(account["cash"]), float(account["equity"])
        seen = self.show(self.core.see(self._prices(observation), held, cash, equity))
        closes = seen["closes"]
        if self._opening and self._window:
            self._returns = returns_to(self._past_prices(observation, closes, call))
            seen["returns"] = self._returns.copy()
        self._opening = False
        if self._features:
            columns = self._read_columns(observation, closes, call)
            seen["features"] = self._features.of(bars_from(closes, self._returns, columns))
        return seen

    def show(self, row: list[float]) -> Observation:
        """What `core.see` gave, with the window moved on."""
        values, count = np.array(row), self._count
        seen = {"closes": values[:count], "positions": values[count:-1], "cash": values[-1:]}
        if self._window:
            self._returns = rolled(self._returns, self._closes, values[:count])
            self._closes, seen["returns"] = values[:count].copy(), self._returns.copy()
        return seen

    def orders(self, observation: Json, weights: list[float]) -> list[Json]:
        """For the observation that was seen last. A paused asset gets none."""
        targets = ((self._assets[number], weight) for number, weight in self.core.targets(weights))
        return [
            {"type": "TARGET", "asset": asset, "weight": weight}
            for asset, weight in targets
            if observation["assets"][asset].get("status", "open") == "open"
        ]

    def follow_splits(self, actions: Sequence[Any]) -> None:
        for action in actions[self._actions_seen :]:
            asset, ratio = action["asset"], action["ratio"]
            self.held = self.held | {asset: self.held[asset] * ratio}
            self.core.units[self._assets.index(asset)] /= ratio
        self._actions_seen = len(actions)

    def _prices(self, observation: Json) -> list[float]:
        return [float(price_of(observation, asset)) for asset in self._assets]

    def _past_prices(self, observation: Json, closes: Floats, call: Call | None) -> Floats:
        """The prices at the decisions that would have come before this one, and now."""
        window = len(self._returns)
        if self._timeframe:
            # A decision comes as a bar opens.
            opens = book_bars(call, self.slots, self._timeframe, window)["open"] / self._scale()
            return np.vstack([np.where(np.isnan(opens), closes, opens), closes])
        if "closes" in observation["assets"][self.slots[0]] and not observation["sim_time"]:
            listed = (observation["assets"][asset]["closes"] for asset in self.slots)
            return np.stack([padded(own, window + 1) for own in listed], axis=-1)
        return np.tile(closes, (window + 1, 1))

    def _read_columns(
        self, observation: Json, closes: Floats, call: Call | None
    ) -> dict[str, Floats]:
        rows = len(self._returns) + 1
        if self._timeframe:
            columns = book_bars(call, self.slots, self._timeframe, rows)
            for name in PRICE_COLUMNS:
                columns[name] /= self._scale()
            # Each row's close is the price at a decision, which comes after any gap.
            shown = bars_from(closes, self._returns, {})["close"]
            columns["high"] = np.maximum(columns["high"], shown)
            columns["low"] = np.minimum(columns["low"], shown)
            return columns
        for name, table in listed_columns(observation, self.slots, rows).items():
            kept = self._columns.get(name)
            self._columns[name] = table if kept is None else np.vstack([kept[1:], table[-1:]])
        return {name: table.copy() for name, table in self._columns.items()}

    def _scale(self) -> Floats:
        return np.array([self.core.units[number] for number in self._numbers])


def price_of(observation: Json, asset: str) -> float:
    view = observation["assets"][asset]
    price: float = view["close"] if "close" in view else view["mark_tick"]
    return price
