"""Drawing a scenario's ranges and choices from a named stream."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from roughtape._core.scenario import Seed
from roughtape._engine.streams import Stream
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.units import EVERY, PICKED

T = TypeVar("T")


class Aim(NamedTuple):
    """When a shock that waited strikes, the asset held most, and the side held (0 if flat)."""

    time: int
    asset: str | None
    side: int


class Draws:
    """Each method takes one number, also for a fixed setting, so fixing one changes no other."""

    def __init__(self, seed: Seed, name: str, aim: Aim | None = None) -> None:
        self.aim = aim
        self._stream = Stream(seed.key(name))

    def number(self, setting: float | tuple[float, ...]) -> float:
        low, high = setting if isinstance(setting, tuple) else (setting, setting)
        return low + (high - low) * self._stream.uniform()

    def whole(self, setting: int | tuple[int, ...]) -> int:
        low, high = setting if isinstance(setting, tuple) else (setting, setting)
        return low + self._stream.below(high - low + 1)

    def choice(self, options: Sequence[T]) -> T:
        return options[self._stream.below(len(options))]

    def chance(self, probability: float) -> bool:
        return self._stream.uniform() < probability

    def sign(self, direction: str) -> int:
        either = self._stream.sign()
        against = -self.aim.side if self.aim and self.aim.side else either
        return {"up": 1, "down": -1, "either": either, "against": against}[direction]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self._stream.bits())


def picked_asset(spec: TradingSpec, seed: Seed) -> str:
    return Draws(seed, "picked").choice(spec.focus or spec.assets)


def per_asset(table: Mapping[str, int], assets: Sequence[str], picked: str) -> dict[str, int]:
    """A table with its wildcards spelled out. "?" beats a symbol, which beats "*"."""
    spelled = {}
    for asset in assets:
        for key in (EVERY, asset, PICKED if asset == picked else asset):
            if key in table:
                spelled[asset] = table[key]
    return spelled
