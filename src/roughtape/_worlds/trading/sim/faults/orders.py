"""What a flaky broker does to an order that it should simply have taken."""

from roughtape._core.tools import Refusal
from roughtape._worlds.trading.shares import SHARE, to_shares
from roughtape._worlds.trading.sim.faults.spells import Chance, Queue, Slot, Spell
from roughtape._worlds.trading.sim.faults.target import Target
from roughtape._worlds.trading.sim.tickets import Request
from roughtape._worlds.trading.sim.truth import Attempt

_KINDS = ("refused_stop", "lost_ack", "dust", "rate_limit", "lost_order", "part_fill")
_DUST_SHARES = 1
_RATE_LIMITED = "Too many requests. The broker takes no message for now; wait, and send fewer."


class OrderFaults:
    def __init__(self, queue: Queue, target: Target) -> None:
        self._queue = queue
        self._target = target
        self._limited_until = 0
        # For each asset: when its dust spell ends, and whether a sliver has been refused yet.
        self._dust: dict[str, tuple[int, bool]] = {}
        self._sending = "", 0
        # A strike whose order has no id yet.
        self._unnamed: tuple[Spell, Attempt, int | None] | None = None

    def require_service(self) -> None:
        """Refuse any order or cancel during a rate limit."""
        if self._target.market.time < self._limited_until:
            raise Refusal("rate_limited", _RATE_LIMITED)

    def mishandle(self, pieces: list[Request]) -> tuple[list[Request], bool]:
        """What the broker takes of a valid order, and whether its answer is lost.

        It may raise Refusal. If anything is taken, `sent` must follow.
        """
        target, first = self._target, pieces[0]
        asset, micros = first.asset, sum(piece.micros for piece in pieces)
        now, cents = target.market.time, micros * target.mark(asset) // SHARE
        target.traded_cents[asset] = max(cents, target.traded_cents.get(asset, 0))
        self._sending = asset, cents
        # The whole shares that it would trade on arrival, where the broker can cut them short.
        taken = micros // SHARE if len(pieces) == 1 and self._takes(first) else 0
        if not first.is_stop and now < self._dust.get(asset, (0, False))[0]:
            return self._dusted(pieces, taken), False
        shares = target.shares(asset)
        fits = {
            "refused_stop": first.is_stop,
            "dust": not shares and taken >= 3 * _DUST_SHARES,
            "part_fill": taken >= 2,
        }

        def chance_for(slot: Slot) -> Chance | None:
            kind = slot.shock.fault
            whole = kind == "rate_limit"
            return Chance(asset, cents, shares, whole) if fits.get(kind, True) else None

        spell = self._queue.draw(now, _KINDS, chance_for)
        if spell and spell.hidden:
            target.record(spell)
        if spell is None or spell.hidden:
            return pieces, False
        return self._strike(spell, pieces, Attempt(asset, first.side, to_shares(micros)))

    def sent(self, order_id: int) -> None:
        self._target.just_sent = self._sending
        if self._unnamed:
            (spell, attempt, most), self._unnamed = self._unnamed, None
            self._target.record(spell, order_id=order_id, attempt=attempt, qty=most)

    def _takes(self, request: Request) -> bool:
        if request.deferred or request.post_only or request.time_in_force == "FOK":
            return False
        if request.price_tick is None:
            return True
        book = self._target.blotter.account.listings[request.asset].book
        touch: int = (book.asks if request.side == "BUY" else book.bids).touch()
        reaches = touch > 0 and (request.price_tick - touch) * request.sign >= 0
        plain = not (request.reduce_only or request.oco or request.micros % SHARE)
        return reaches and (not request.rests or (plain and self._target.market.is_open))

    def _strike(
        self, spell: Spell, pieces: list[Request], order: Attempt
    ) -> tuple[list[Request], bool]:
        target = self._target
        if spell.kind == "lost_ack":
            self._unnamed = spell, order, None
            return pieces, True
        if spell.kind in ("part_fill", "dust"):
            most = max(1, int(order.qty * spell.draws.number(spell.shock.size_frac)))
            if spell.kind == "dust":
                self._dust[order.asset], most = (spell.until, False), _DUST_SHARES
            self._unnamed = spell, order, most
            return [pieces[0].changed(most_shares=most)], False
        target.record(spell, attempt=order)
        if spell.kind == "refused_stop":
            raise Refusal("stop_refused", "The broker could not hold the stop. It was not placed.")
        if spell.kind == "rate_limit":
            self._limited_until = spell.until
            target.tell(target.episode(spell, active=True))
            target.later.append(target.episode(spell, active=False))
            raise Refusal("rate_limited", _RATE_LIMITED)
        return [], True

    def _dusted(self, pieces: list[Request], taken: int) -> list[Request]:
        """Orders fill one share short, until the agent sends one for that share and is refused."""
        first = pieces[0]
        until, refused = self._dust[first.asset]
        if first.micros <= _DUST_SHARES * SHARE:
            self._dust[first.asset] = until, True
            message = f"The order is under the broker's minimum size for {first.asset}, for now."
            raise Refusal("below_minimum", message)
        if refused or taken <= _DUST_SHARES:
            return pieces
        return [first.changed(most_shares=taken - _DUST_SHARES)]
