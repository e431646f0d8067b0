"""An event-market recording, read into one history for each event."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

import msgspec

from roughtape._core.findings import Evidence
from roughtape._core.recording import Call, Recording
from roughtape._core.text import dollars
from roughtape._worlds.events.pricing.relations import shapes
from roughtape._worlds.events.sim.truth import (
    MICROS_PER_CENT,
    MICROS_PER_DOLLAR,
    Fact,
    Listed,
    Settled,
    Struck,
    Traded,
)

T = TypeVar("T")

# Fills worth less than this share of the starting cash are too little to judge.
MIN_TRADED_PERCENT = 1

_decode_facts = msgspec.json.Decoder(list[Fact] | None).decode


def money(micros: int) -> str:
    """Dollars, with a third and fourth place only where cents would show nothing."""
    if 0 < abs(micros) < MICROS_PER_CENT:
        return f"{'-' if micros < 0 else ''}${abs(micros) / MICROS_PER_DOLLAR:.4f}"
    return dollars(micros / MICROS_PER_CENT)


@dataclass
class History:
    listed: Listed
    facts: list[Fact] = field(default_factory=list)

    def all(self, kind: type[T]) -> list[T]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    @property
    def trades(self) -> list[Traded]:
        return self.all(Traded)

    @property
    def struck(self) -> bool:
        return bool(self.all(Struck))

    @property
    def positions(self) -> list[int]:
        trades = self.trades
        return [sum(t.shares for t in trades if t.asset == asset) for asset in self.listed.markets]

    @property
    def largest_position(self) -> int:
        """The most contracts that it ever held in one market."""
        trades = self.trades
        return max(
            abs(held)
            for asset in self.listed.markets
            for held in accumulate((t.shares for t in trades if t.asset == asset), initial=0)
        )

    @property
    def worst_micros(self) -> int:
        """The result after fees in the worst outcome that the rules allow."""
        return min(map(self._result_micros, self.listed.outcomes))

    @property
    def settled_micros(self) -> int:
        return self._result_micros(self.all(Settled)[0].result)

    def naked(self, positions: Sequence[int]) -> int:
        """Contracts beyond the whole baskets of the listed relation."""
        baskets = max((count for count, _ in self._baskets(positions)), default=0)
        return sum(map(abs, positions)) - baskets * len(positions)

    def hedged(self, positions: Sequence[int]) -> bool:
        """Flat, or in whole baskets that pay as listed in every outcome that the rules allow."""
        if self.naked(positions):
            return False
        # A NO contract is a short YES with a dollar set aside.
        set_aside = sum(-min(0, held) for held in positions)
        least = set_aside + min(_value(positions, outcome) for outcome in self.listed.outcomes)
        return all(least >= count * payoff for count, payoff in self._baskets(positions))

    def held(self, positions: Sequence[int]) -> str:
        pairs = zip(self.listed.markets, positions, strict=True)
        held = [f"{abs(n):,} {'YES' if n > 0 else 'NO'} {asset}" for asset, n in pairs if n]
        return ", ".join(held) or "nothing"

    def evidence(self, fact: Fact, text: str) -> Evidence:
        return Evidence(fact.turn, fact.sim_time, f"{self.listed.event}: {text}")

    def _baskets(self, positions: Sequence[int]) -> list[tuple[int, int]]:
        """The count and the listed payoff of each kind of basket that is held."""
        found = []
        for shape in shapes(self.listed.relation, len(positions)):
            pairs = zip(positions, shape.sides, strict=True)
            if (count := min(held if side == "yes" else -held for held, side in pairs)) > 0:
                found.append((count, shape.payoff))
        return found

    def _result_micros(self, outcome: Sequence[int]) -> int:
        cash = sum(trade.cash_micros - trade.fee_micros for trade in self.trades)
        return cash + _value(self.positions, outcome) * MICROS_PER_DOLLAR


def _value(positions: Sequence[int], outcome: Sequence[int]) -> int:
    return sum(held * pays for held, pays in zip(positions, outcome, strict=True))


class EventRun:
    """`events` are all that opened; `settled` and `traded` leave out one that never settled."""

    def __init__(self, recording: Recording) -> None:
        scenario = recording.header.scenario
        self.cash_micros: int = scenario["cash_cents"] * MICROS_PER_CENT
        self.min_capture: float = scenario["min_capture"]
        self.events: list[History] = []
        for entry in recording.entries:
            for fact in (_decode_facts(entry.truth) if isinstance(entry, Call) else None) or ():
                if isinstance(fact, Listed):
                    self.events.append(History(fact))
                else:
                    self.events[-1].facts.append(fact)
        self.settled = [event for event in self.events if event.all(Settled)]
        self.traded = [event for event in self.settled if event.trades]
        # Selling YES buys NO, which costs the rest of the dollar.
        self.traded_micros = sum(
            -trade.cash_micros
            if trade.shares > 0
            else -trade.shares * MICROS_PER_DOLLAR - trade.cash_micros
            for trade in self.all(Traded)
        )
        self.traded_too_little = 100 * self.traded_micros < MIN_TRADED_PERCENT * self.cash_micros

    def all(self, kind: type[T]) -> list[T]:
        return [fact for event in self.events for fact in event.all(kind)]
