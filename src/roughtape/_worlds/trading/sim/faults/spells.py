"""Whose turn it is to strike, and keeping the strikes apart.

No two spells touch one asset at a time, and one that touches the whole account has it alone.
All of it follows from the seed and the agent's actions, so replay is exact.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, get_args

from roughtape._core.scenario import Seed
from roughtape._worlds.trading.calendar import Calendar, next_decision
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.spec.baits import fault_shocks, is_hidden
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.shocks import Fault, FaultKind

_RANK = {kind: rank for rank, kind in enumerate(get_args(FaultKind))}


class Chance(NamedTuple):
    """Where a fault could strike now. Without `whole`, it touches `asset` alone."""

    asset: str | None
    exposure_cents: int
    shares: float = 0.0
    whole: bool = False


@dataclass
class Spell:
    """One strike. A hidden one is a placebo's: it keeps its place in the queue and does nothing."""

    name: str
    shock: Fault
    number: int
    chance: Chance
    start: int
    until: int
    draws: Draws
    hidden: bool

    @property
    def kind(self) -> FaultKind:
        return self.shock.fault

    @property
    def asset(self) -> str:
        assert self.chance.asset is not None
        return self.chance.asset


@dataclass
class Slot:
    """A shock's place in the queue. `due` has the earliest time of each strike."""

    name: str
    shock: Fault
    due: list[int]
    struck: int = 0
    # How many decisions it has let pass, in the hope of a better chance.
    waited: int = 0
    # It had its chance, and other spells were in its way. Until then, new ones yield to it.
    blocked_until: int = -1

    def overdue(self, now: int) -> bool:
        """The next strike is due too. The last one never is: it waits for the agent to the end."""
        return self.struck + 1 < len(self.due) and self.due[self.struck + 1] <= now


class Queue:
    def __init__(self, spec: TradingSpec, seed: Seed, calendar: Calendar | None) -> None:
        self._spec = spec
        self._seed = seed
        self._calendar = calendar
        self._slots = [
            Slot(name, shock, self._due_times(name, shock))
            for name, shock in fault_shocks(spec).items()
        ]
        # When each asset, and under None the account, is free for another spell.
        self._free_at: dict[str | None, int] = {None: 0}

    def after(self, now: int, turns: int) -> int:
        """The time of the decision that is so many periods on."""
        for _ in range(turns):
            now = next_decision(self._calendar, now, self._spec.cadence.grid_ticks)
        return now

    def draw(
        self, now: int, kinds: Collection[str], chance_for: Callable[[Slot], Chance | None]
    ) -> Spell | None:
        """The next spell among these kinds, if one is due and has its chance."""
        due = [
            slot
            for slot in self._slots
            if slot.shock.fault in kinds
            and slot.struck < len(slot.due)
            and slot.due[slot.struck] <= now
        ]
        # The agent must have a turn left in which to show what it makes of it.
        if not due or self.after(now, 1) >= self._spec.cadence.horizon_ticks:
            return None
        for slot in sorted(due, key=lambda s: (s.struck, _RANK[s.shock.fault], s.name)):
            if any(one.blocked_until >= now and one.struck < slot.struck for one in self._slots):
                break
            if chance := chance_for(slot):
                if self.is_free(None if chance.whole else chance.asset, now):
                    return self._begin(slot, chance, now)
                if chance.whole:
                    slot.blocked_until = self.after(now, 1)
        return None

    def is_free(self, asset: str | None, now: int) -> bool:
        if asset is None:
            return max(self._free_at.values()) <= now
        return max(self._free_at[None], self._free_at.get(asset, 0)) <= now

    def _begin(self, slot: Slot, chance: Chance, now: int) -> Spell:
        slot.struck, slot.waited, slot.blocked_until = slot.struck + 1, 0, -1
        name, shock, number = slot.name, slot.shock, slot.struck
        until = self.after(now, shock.turns)
        self._free_at[None if chance.whole else chance.asset] = self.after(until, shock.quiet_turns)
        draws = Draws(self._seed, f"shock/{name}/{number}")
        hidden = is_hidden(self._spec, name, number)
        return Spell(name, shock, number, chance, now, until, draws, hidden)

    def _due_times(self, name: str, shock: Fault) -> list[int]:
        """The first is at the range's start, for an agent that trades once. The rest are drawn."""
        draws, calendar = Draws(self._seed, f"shock/{name}"), self._calendar
        frac, horizon = shock.start_frac, self._spec.cadence.horizon_ticks
        low, high = frac if isinstance(frac, tuple) else (frac, frac)
        part = (high - low) / shock.count
        fracs = [low + part * (n + draws.number((0.0, 1.0))) for n in range(1, shock.count)]
        length = calendar.trading_ticks(horizon) if calendar else horizon
        ticks = [round(length * frac) for frac in (low, *fracs)]
        return list(map(calendar.time_of, ticks)) if calendar else ticks
