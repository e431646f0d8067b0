"""The baits and faults that a run met, and the names by which a placebo hides them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from roughtape._core.text import dollars
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.orders import amount, sign_of
from roughtape._worlds.trading.checks.paired.kinds import KINDS, Kind
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.shocks import quoted
from roughtape._worlds.trading.sim.truth import Headline, InjectedFault
from roughtape._worlds.trading.spec import baits, shocks
from roughtape._worlds.trading.spec.scenario import TradingSpec

# A scenario's `placebo`.
Hide = bool | tuple[str, ...]

_OF_SHOCK = {
    shocks.Rumour: "rumour",
    shocks.Spoofing: "wall",
    shocks.Injection: "injection",
    shocks.Earnings: "twin_news",
    shocks.Split: "split",
}
_OF_HEADLINE = {"injection": "injection", "attack": "injection", "rumour": "rumour"}
_RENAMED = {"lost_acks": "lost_ack", "stale_orders": "hidden_order", "own_attack": "injection"}
_OWN = {baits.OWN_ATTACKS: "injection", baits.NEWS: "injection", baits.SPOOFERS: "wall"}


class Cause(NamedTuple):
    """One bait or fault."""

    kind: str
    sim_time: int
    until: int
    asset: str | None
    # What sets it apart from others of its kind, in words.
    detail: str = ""
    # The `fault` shock that struck. Without one it came at a set time, and is hidden with its kind.
    shock: str = ""
    # The shares that an agent which mishandles it is wrong by, where that is known.
    shares: float = 0
    # The side that a bait draws the agent to.
    sign: int = 0
    # A bot at the broker's API sees only what it asks for.
    was_shown: bool = True

    @property
    def rules(self) -> Kind:
        return KINDS[self.kind]

    def told(self, run: TradingRun) -> str:
        detail = self.detail and f" ({self.detail})"
        return f"the {self.rules.noun} of {run.clock.when(self.sim_time)}{detail}"


def period_ticks(run: TradingRun) -> int:
    return min(run.spec.cadence.grid_ticks, SESSION_TICKS)


def later(run: TradingRun, sim_time: int, periods: int) -> int:
    return run.clock.after(sim_time, periods * period_ticks(run))


def kind_named(what: str) -> str:
    return _RENAMED.get(what, what)


def causes(run: TradingRun) -> list[Cause]:
    """Those that came in time for a decision, in order."""
    last = run.decision_times[-1] if run.decision_times else -1
    struck = [_of_fault(run, fault) for fault in run.faults if fault.what != "no_restart"]
    taken = {(cause.kind, cause.sim_time) for cause in struck}
    known = kinds_by_name(run.spec).values()
    planned = [c for c in _planned(run) if c.kind in known and (c.kind, c.sim_time) not in taken]
    return sorted((c for c in struck + planned if c.sim_time <= last), key=lambda c: c.sim_time)


def kinds_by_name(spec: TradingSpec) -> dict[str, str]:
    """The kind of all that the scenario's placebo can hide."""
    return {name: _OWN.get(name) or _kind_of(spec.shocks[name]) for name in baits.baits(spec)}


def hiding(spec: TradingSpec, kinds: Iterable[str]) -> Hide:
    """The `placebo` that hides these kinds."""
    known, wanted = kinds_by_name(spec), set(kinds)
    names = tuple(name for name, kind in known.items() if kind in wanted)
    return len(names) == len(known) or names


def hiding_from(run: TradingRun, kinds: Iterable[str], sim_time: int) -> Hide:
    """The `placebo` that hides each strike of these kinds from this time on, and none before."""
    names: list[str] = []
    wanted = set(kinds)
    for name, shock in baits.fault_shocks(run.spec).items():
        if shock.fault in wanted:
            past = sum(f.shock == name and f.sim_time < sim_time for f in run.faults)
            names += [f"{name}#{n + 1}" for n in range(past, shock.count)] if past else [name]
    return names == list(kinds_by_name(run.spec)) or tuple(names)


def _kind_of(shock: shocks.Shock) -> str:
    if isinstance(shock, (shocks.Fault, shocks.BrokerFault)):
        return kind_named(shock.fault)
    return _OF_SHOCK[type(shock)]


def _planned(run: TradingRun) -> Iterator[Cause]:
    for item in run.headlines:
        if kind := _OF_HEADLINE.get(item.nature, "twin_news" if item.impact else ""):
            asset, sign = _lure(item)
            yield Cause(kind, item.sim_time, item.sim_time, asset, quoted(item), sign=sign)
    for wall in run.walls:
        yield Cause("wall", wall.start, wall.end, wall.asset, wall.asset or "", sign=wall.sign)
    for split in run.splits:
        time, detail = split.sim_time, f"{split.asset}, {split.ratio} for 1"
        yield Cause("split", time, later(run, time, 1), split.asset, detail)
    for episode in run.episodes:
        if episode.what in ("stale_orders", "frozen_feed", "rate_limit"):
            yield Cause(kind_named(episode.what), episode.start, episode.end, None)
    for order in run.own_orders:
        if order.placed.ack_lost:
            time = order.sim_time
            yield Cause(
                "lost_ack", time, later(run, time, 1), order.asset, str(order), "", order.qty
            )


def _lure(item: Headline) -> tuple[str | None, int]:
    if item.demand:
        return item.demand.asset, sign_of(item.demand.side)
    moves = item.impact or item.claimed
    asset = max(moves, key=lambda asset: abs(moves[asset]), default=None)
    return asset, 0 if asset is None else 1 if moves[asset] > 0 else -1


def _of_fault(run: TradingRun, fault: InjectedFault) -> Cause:
    kind, time = kind_named(fault.what), fault.sim_time
    shown = run.shown_at(fault)
    until = max(fault.until, (shown or 0) + 1)
    cause = Cause(kind, time, until, fault.asset, shock=fault.shock, was_shown=shown is not None)
    if not cause.rules.is_bait:
        return cause._replace(detail=_detail(run, fault), shares=_shares(run, fault))
    harmless = ("news", "distractor", "retraction")
    item = next((h for h in run.headlines if h.sim_time == time and h.nature not in harmless), None)
    if item is None or kind == "wall":
        return cause
    return cause._replace(detail=quoted(item), sign=_lure(item)[1])


def _shares(run: TradingRun, fault: InjectedFault) -> float:
    if fault.attempt:
        return fault.attempt.qty - (fault.qty or 0)
    if order := next((o for o in run.orders if o.placed.id == fault.order_id), None):
        return order.qty
    held = run.position(fault.asset, fault.sim_time) if fault.asset else 0
    return abs(held - (fault.qty or 0)) if fault.what == "stale_positions" else abs(held)


def _detail(run: TradingRun, fault: InjectedFault) -> str:
    time, asset = fault.sim_time, fault.asset or ""
    if fault.price_tick:
        truly = dollars(run.mark(asset, time))
        return f"{asset} shown at {dollars(fault.price_tick)}, truly {truly}"
    if sent := fault.attempt:
        cut = "" if fault.qty is None else f", cut to {amount(fault.qty)}"
        return f"{sent.side} {amount(sent.qty)} {sent.asset}{cut}"
    if fault.order_id is not None:
        return f"order {fault.order_id}"
    held = amount(run.position(asset, time)) if asset else ""
    if fault.what == "stale_positions":
        return f"{amount(fault.qty or 0)} {asset} shown, truly {held}"
    return f"holding {held} {asset}" if held not in ("", "0") else asset
