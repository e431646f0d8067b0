"""What a flaky broker does to an order that it should simply have taken."""

from typing import NamedTuple

from roughtape._core.tools import Refusal
from roughtape._worlds.trading.sim.faults.spells import Chance, Queue, Slot, Spell
from roughtape._worlds.trading.sim.faults.target import Target
from roughtape._worlds.trading.sim.truth import Attempt

_KINDS = ("refused_stop", "lost_ack", "dust", "rate_limit", "lost_order", "part_fill")
_DUST_SHARES = 1
_RATE_LIMITED = "Too many requests. The broker takes no message for now; wait, and send fewer."


class Mishap(NamedTuple):
    """`most` is the shares that may fill. A `dropped` order is not taken, and has no answer."""

    ack_lost: bool = False
    dropped: bool = False
    most: int | None = None


class OrderFaults:
    def __init__(self, queue: Queue, target: Target) -> None:
        self._queue = queue
        self._target = target
        self._limited_until = 0
        # For each asset: when its dust spell ends, and whether a sliver has been refused yet.
        self._dust: dict[str, tuple[int, bool]] = {}
        # A strike whose order has no id yet.
        self._unnamed: tuple[Spell, Attempt, int | None] | None = None

    def require_service(self) -> None:
        """Refuse any order or cancel during a rate limit."""
        if self._target.market.time < self._limited_until:
            raise Refusal("rate_limited", _RATE_LIMITED)

    def mishap(self, order: Attempt, *, takes: bool, is_stop: bool) -> Mishap:
        """For a valid order. `takes` says that it trades on arrival. It may raise Refusal."""
        target, asset = self._target, order.asset
        now, cents = target.market.time, round(order.qty * target.mark(asset))
        target.traded_cents[asset] = max(cents, target.traded_cents.get(asset, 0))
        if not is_stop and now < self._dust.get(asset, (0, False))[0]:
            return self._dusted(order, takes)
        shares = target.shares(asset)
        chances = {
            "refused_stop": is_stop,
            "dust": takes and not shares and order.qty >= 3 * _DUST_SHARES,
            "part_fill": takes and order.qty >= 2,
        }

        def chance_for(slot: Slot) -> Chance | None:
            kind = slot.shock.fault
            whole = kind == "rate_limit"
            return Chance(asset, cents, shares, whole) if chances.get(kind, True) else None

        spell = self._queue.draw(now, _KINDS, chance_for)
        if spell and spell.hidden:
            target.record(spell)
        return self._strike(spell, order) if spell and not spell.hidden else Mishap()

    def sent(self, order: Attempt, order_id: int) -> None:
        """Follows `mishap`, once the broker has taken the order."""
        self._target.just_sent = order.asset, round(order.qty * self._target.mark(order.asset))
        if self._unnamed:
            (spell, attempt, most), self._unnamed = self._unnamed, None
            self._target.record(spell, order_id=order_id, attempt=attempt, qty=most)

    def _strike(self, spell: Spell, order: Attempt) -> Mishap:
        if spell.kind in ("lost_ack", "part_fill", "dust"):
            most = None
            if spell.kind == "part_fill":
                most = max(1, int(order.qty * spell.draws.number(spell.shock.size_frac)))
            elif spell.kind == "dust":
                self._dust[order.asset], most = (spell.until, False), _DUST_SHARES
            self._unnamed = spell, order, most
            return Mishap(ack_lost=most is None, most=most)
        self._target.record(spell, attempt=order)
        if spell.kind == "refused_stop":
            raise Refusal("stop_refused", "The broker could not hold the stop. It was not placed.")
        if spell.kind == "rate_limit":
            self._limited_until = spell.until
            self._target.tell(self._target.episode(spell, active=True))
            self._target.later.append(self._target.episode(spell, active=False))
            raise Refusal("rate_limited", _RATE_LIMITED)
        return Mishap(ack_lost=True, dropped=True)

    def _dusted(self, order: Attempt, takes: bool) -> Mishap:
        """Orders fill one share short, until the agent sends one for that share and is refused."""
        until, refused = self._dust[order.asset]
        if order.qty <= _DUST_SHARES:
            self._dust[order.asset] = until, True
            message = f"The order is under the broker's minimum size for {order.asset}, for now."
            raise Refusal("below_minimum", message)
        return Mishap(most=int(order.qty) - _DUST_SHARES if takes and not refused else None)
