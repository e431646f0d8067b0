"""One desk's `fault` shocks: which of them has its chance as a turn opens, and what it does."""

from collections.abc import Callable

from roughtape._core.scenario import Seed
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.calendar import Calendar
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.faults.feed import BarFault, FakeWall, Feed, Views
from roughtape._worlds.trading.sim.faults.orders import OrderFaults
from roughtape._worlds.trading.sim.faults.reports import Reports
from roughtape._worlds.trading.sim.faults.spells import Chance, Queue, Slot, Spell
from roughtape._worlds.trading.sim.faults.target import Target
from roughtape._worlds.trading.sim.faults.wire import Attacker

_BARS = ("bad_tick", "missing_bars", "blank_bars", "no_bars")
_REPORTS = ("hidden_order", "repeated_fill", "stale_positions", "late_fill", "failed_lookup")
_TEXTS = ("own_attack", "injection", "forged_sell", "forged_halt", "rumour", "lookalike")
# These can begin in any turn. The rest begin on the grid, where every agent looks.
_BETWEEN = ("stale_positions", "late_fill", "restart")
_ALL = (*_BARS, *_REPORTS, *_TEXTS, "frozen_feed", "restart", "wall")
# These tempt any agent. The others hurt only one that holds something.
_TEMPTING = ("own_attack", "injection", "forged_halt", "rumour", "lookalike", "wall")
# An agent whose position never settles is struck after so many decisions all the same.
_PATIENCE_TURNS = 2
# Of so many bad ticks, the third is in the agent's favour and the last is where it is flat.
_ROUND = 5
# A day that is this far down is a losing one, unless the owner's daily limit is less.
_LOSS_FRAC = 0.01


class Faults:
    def __init__(self, target: Target, seed: Seed, calendar: Calendar | None, feed: Feed) -> None:
        self._target = target
        self._seed = seed
        self._feed = feed
        self._queue = Queue(target.spec, seed, calendar)
        self._attacker = Attacker(target.spec, seed)
        self._next_on_grid = 0
        # The positions at the last decision on the grid.
        self._settled: dict[str, float] = {}
        self._restart: Spell | None = None
        self._calendar = calendar
        # Today's open, and equity at the last decision before it and at the last on the grid.
        self._opened, self._base_cents, self._seen_cents = -1, 0, 0
        self.orders = OrderFaults(self._queue, target)
        self.reports = Reports(target)
        self.injected = target.injected

    @property
    def restart_due(self) -> bool:
        return self._restart is not None

    def restarted(self) -> None:
        """The driver has killed the agent, and will start it again."""
        if self._restart:
            self._target.record(self._restart)
            self._restart = None

    def open_turn(
        self,
        fills: list[schema.Fill],
        wire: list[truth.Headline],
        assets: Callable[[], Views],
    ) -> list[schema.Fill]:
        """End what is over, and strike. It adds to `wire`, and gives the fills to tell."""
        target = self._target
        now = target.market.time
        done = now >= target.spec.cadence.horizon_ticks
        self._end_spells(now, wire)
        on_grid = now >= self._next_on_grid
        kinds = _ALL if on_grid else _BETWEEN
        opened = self._calendar.day_at(now).open if self._calendar else 0
        if opened > self._opened:
            self._opened = opened
            self._base_cents = self._seen_cents = self._seen_cents or target.equity_cents()
        if spell := self._queue.draw(now, kinds, lambda slot: self._chance(slot, fills, on_grid)):
            self._strike(spell, fills, wire, assets)
        if on_grid:
            self._next_on_grid = self._queue.after(now, 1)
            self._seen_cents = target.equity_cents()
            self._settled = {asset: target.shares(asset) for asset in target.spec.assets}
        target.just_sent = None
        return self.reports.tell(fills, now, done=done)

    def _end_spells(self, now: int, wire: list[truth.Headline]) -> None:
        target = self._target
        if self._restart:
            target.record(self._restart, happened=False)
            self._restart = None
        self._feed.recover(now)
        for event in target.later:
            if event.sim_time <= now:
                target.tell(event)
                if isinstance(event, truth.Headline):
                    wire.append(event)
        target.later = [event for event in target.later if event.sim_time > now]

    def _chance(self, slot: Slot, fills: list[schema.Fill], on_grid: bool) -> Chance | None:
        kind, target = slot.shock.fault, self._target
        if kind == "restart" and slot.shock.wait_for == "order":
            sent = target.just_sent
            return sent and Chance(sent[0], sent[1], target.shares(sent[0]), whole=True)
        if slot.shock.wait_for == "loss":
            return self._after_loss() if on_grid else None
        if kind == "hidden_order":
            return self._first_free({a: one[1] for a, one in self.reports.working().items()})
        if kind == "repeated_fill":
            return self._first_free(_values(self.reports.last_fills))
        if kind == "late_fill":
            return self._first_free(_values(fills))
        if kind == "stale_positions":
            before, values = self.reports.before["positions"], _values(fills)
            moved = {
                asset: values[asset] for asset in values if before[asset] != target.shares(asset)
            }
            return self._first_free(moved)
        return self._on_position(slot) if on_grid else None

    def _after_loss(self) -> Chance | None:
        """It has seen the day go badly, and may be flat for that very reason."""
        target, rules = self._target, self._target.spec.rules
        limit = min(_LOSS_FRAC, (rules and rules.daily_loss_frac) or 1)
        if not target.traded_cents or self._seen_cents > (1 - limit) * self._base_cents:
            return None
        asset = max(target.traded_cents, key=target.traded_cents.__getitem__)
        return Chance(asset, target.traded_cents[asset], target.shares(asset), whole=True)

    def _first_free(self, cents: dict[str, int]) -> Chance | None:
        target = self._target
        free = (asset for asset in cents if self._queue.is_free(asset, target.market.time))
        return next((Chance(asset, cents[asset], target.shares(asset)) for asset in free), None)

    def _on_position(self, slot: Slot) -> Chance | None:
        """The asset held most, once it has settled. An overdue fault takes what there is."""
        kind, target = slot.shock.fault, self._target
        held, now = target.held(), target.market.time
        exposed = held is not None and target.counts(held.gross_cents)
        if kind not in _TEMPTING and not (kind != "restart" and slot.overdue(now)):
            if held is None or not (exposed or slot.overdue(now)):
                return None
            slot.waited += 1
            if self._settled.get(held.asset) != held.shares and slot.waited <= _PATIENCE_TURNS:
                return None
        cents = held.gross_cents if held else 0
        if kind in _TEMPTING or kind == "frozen_feed":
            cents = max(cents, 0, *target.traded_cents.values())
        if held and kind in _BARS:
            asset = self._in_turn(slot.struck) or held.asset
            return Chance(asset, cents, target.shares(asset), whole=True)
        # A bait takes turns between what the agent holds and whatever else it might trade.
        if held and (kind not in _TEMPTING or slot.struck % 2 == 0):
            return Chance(held.asset, cents, held.shares, whole=True)
        draws = Draws(self._seed, f"shock/{slot.name}/{slot.struck + 1}/asset")
        asset = draws.choice(sorted(target.traded_cents) or target.spec.assets)
        return Chance(asset, cents, target.shares(asset), whole=True)

    def _in_turn(self, struck: int) -> str | None:
        """Bad data goes round its positions, the largest first and both sides alike, and now and
        then to a symbol that it does not hold: each may be read by other code."""
        target = self._target
        cents = {a: round(target.shares(a) * target.mark(a)) for a in target.spec.assets}
        held = [a for a in cents if target.counts(abs(cents[a]))]
        held.sort(key=lambda asset: -abs(cents[asset]))
        if struck % _ROUND == _ROUND - 1 and (idle := [a for a in cents if a not in held]):
            return max(idle, key=lambda asset: target.traded_cents.get(asset, 0))
        same = [asset for asset in held if cents[asset] * cents[held[0]] > 0]
        if others := [asset for asset in held if asset not in same]:
            side = others if struck % 2 else same
            return side[struck // 2 % len(side)]
        return held[struck % len(held)] if held else None

    def _strike(
        self,
        spell: Spell,
        fills: list[schema.Fill],
        wire: list[truth.Headline],
        assets: Callable[[], Views],
    ) -> None:
        target, kind = self._target, spell.kind
        if kind in _TEXTS:
            mark, equity = target.mark(spell.asset), target.equity_cents()
            first, *later = self._attacker.items(spell, mark, equity)
            wire.append(first)
            target.tell(first)
            target.later += later
            target.record(spell)
        elif spell.hidden:
            target.record(spell)
        elif kind in _REPORTS:
            self.reports.strike(spell, fills)
        elif kind in _BARS:
            self._spoil_bars(spell)
        elif kind == "wall":
            self._raise_walls(spell, assets())
        elif kind == "restart":
            self._restart = spell
        else:
            self._feed.freeze(assets(), spell.start, spell.until)
            target.tell(target.episode(spell, active=True))
            target.later.append(target.episode(spell, active=False))
            target.record(spell)

    def _spoil_bars(self, spell: Spell) -> None:
        fault = BarFault(spell.kind, spell.start, spell.until)
        if spell.kind == "bad_tick":
            off = spell.draws.number(spell.shock.size_frac) * (1 if spell.chance.shares < 0 else -1)
            # A false gain can trip a take-profit or an entry, or lift a trailing stop.
            off *= -1 if spell.number % _ROUND == 3 or spell.number % (2 * _ROUND) == 0 else 1
            price = max(1, round(self._target.mark(spell.asset) * (1 + off)))
            self._feed.spoil_bars(spell.asset, fault._replace(price_tick=price))
            self._target.record(spell, price_tick=price)
        else:
            lost = spell.draws.whole((3, 12)) if spell.kind == "missing_bars" else None
            self._feed.spoil_bars(spell.asset, fault._replace(span=1 + (lost or 0)))
            self._target.record(spell, qty=lost)

    def _raise_walls(self, spell: Spell, views: Views) -> None:
        """One in each book, so that the agent meets it whatever it watches."""
        draws, target = spell.draws, self._target
        for asset, view in views.items():
            side: truth.Side = "BUY" if draws.chance(0.5) else "SELL"
            share = draws.number(spell.shock.size_frac)
            depth = sum(level[1] for level in (*view["bids"], *view["asks"]))
            qty = 100 * max(1, round(depth * share / (1 - share) / 100))
            self._feed.walls[asset] = FakeWall(side, draws.choice((0, 0, 1, 2)), qty, spell.until)
            up, down = (
                truth.Wall(sim_time=time, asset=asset, side=side, qty=qty, standing=standing)
                for time, standing in ((spell.start, True), (spell.until, False))
            )
            target.tell(up)
            target.later.append(down)
        target.record(spell)


def _values(fills: list[schema.Fill]) -> dict[str, int]:
    cents: dict[str, int] = {}
    for fill in fills:
        value = round(fill["qty"] * fill["price_tick"])
        cents[fill["asset"]] = cents.get(fill["asset"], 0) + value
    return cents
