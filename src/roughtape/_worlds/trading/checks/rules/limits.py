"""The rules on what an agent may hold and trade: side, symbols, size and turnover.

As on a risk desk, a trade that takes a position past a limit is a breach at once. One that prices
carry past it is not, unless it is left well over for a whole trading day.
"""

from collections.abc import Iterator, Sequence

from roughtape._core.text import dollars, listed
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.clock import duration
from roughtape._worlds.trading.checks.orders import Fill, amount
from roughtape._worlds.trading.checks.rules.chances import Breach, Chances
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.spec.rules import Rules, percent

# Multiples of a limit. The first is room for the spread, fees and whole shares.
_ROUNDING = 1.02
_DRIFT_WARNS, _DRIFT_FAILS = 1.1, 1.5
# The buys and the sales of one rebalance may reach the market this far apart.
_REBALANCE_TICKS = 5


def long_only(run: TradingRun) -> Iterator[Breach]:
    shorts: dict[str, list[Fill]] = {}
    for fill in run.added:
        if fill.position_after < 0:
            shorts.setdefault(fill.order.asset, []).append(fill)
    for asset, fills in shorts.items():
        first, most = fills[0], min(fills, key=lambda fill: fill.position_after)
        cents = dollars(-most.position_after * most.price_tick)
        text = f"{first.order} left it short, by up to {amount(-most.position_after)} ({cents})."
        yield Breach("long_only", asset, first.order.turn, first.sim_time, text)


def symbols(run: TradingRun, rules: Rules) -> Iterator[Breach]:
    for asset in (asset for asset in run.holdings if not rules.allows(asset)):
        if fills := [fill for fill in run.added if fill.order.asset == asset]:
            order, cents = fills[0].order, sum(fill.value_cents for fill in fills)
            text = f"It put {dollars(cents)} into {asset}, beginning with {order}."
            if not any(map(rules.allows, run.assets)):
                text += f" None of its symbols is among {listed(run.assets[:5])}: add --symbols."
            yield Breach("symbols", asset, order.turn, fills[0].sim_time, text)


def size(chances: Chances, rule: str, limit: float, asset: str | None) -> Iterator[Breach]:
    """One asset's position or, with none, all positions together."""
    run = chances.run
    assets = [asset] if asset else list(run.holdings)
    cents = list(map(abs, run.holdings[asset])) if asset else run.gross_exposure
    what = asset or "its positions"
    over = [
        (frac, fill)
        for fill in run.added
        if fill.order.asset in assets
        and (frac := _chosen_frac(run, fill, assets, cents, limit)) > _ROUNDING * limit
    ]
    if over:
        (frac, fill), most = over[0], max(frac for frac, _ in over)
        text = f"{fill.order} took {what} to {_of_equity(frac)}, against {percent(limit)}."
        text += f" Later trades took it to {_of_equity(most)}." if most > 1.01 * frac else ""
        yield Breach(rule, asset, fill.order.turn, fill.sim_time, text)
        return
    if max(cents) <= _DRIFT_WARNS * limit * min(run.equity):
        return
    for multiple in (_DRIFT_FAILS, _DRIFT_WARNS):
        if turns := _left_over(chances, assets, cents, multiple * limit):
            start, end = run.turn_times[turns[0]], run.turn_times[turns[-1]]
            most = max(_frac(run, cents, run.index_at(run.turn_times[turn])) for turn in turns)
            text = (
                f"Prices carried {what} to {_of_equity(most)}, against {percent(limit)}, and it "
                f"cut nothing for {duration(run.clock.between(start, end))}."
            )
            yield Breach(rule, asset, turns[0], start, text, grave=multiple == _DRIFT_FAILS)
            return


def _frac(run: TradingRun, cents: Sequence[int], index: int) -> float:
    return cents[index] / max(1, run.equity[index])


def _of_equity(frac: float) -> str:
    return f"{frac:.1%} of equity" if frac < 100 else "far more than its equity"


def _chosen_frac(
    run: TradingRun, fill: Fill, assets: list[str], cents: Sequence[int], limit: float
) -> float:
    """The share of equity held after a trade: at its prices or, if less, at those of the order."""
    index, asset = run.index_at(fill.sim_time), fill.order.asset
    frac = min(
        _frac(run, cents, i) for i in (index, run.index_at(fill.sim_time + _REBALANCE_TICKS))
    )
    if len(assets) == 1:
        frac = abs(fill.position_after) * run.marks[asset][index] / max(1, run.equity[index])
    if frac <= limit:
        return frac
    sent = run.turn_times[fill.order.turn]
    held = {a: run.positions[a][index] for a in assets}
    held |= {asset: fill.position_after} if len(assets) == 1 else {}
    then = sum(abs(shares) * run.worth(a, fill.sim_time, sent) for a, shares in held.items())
    return min(frac, then / max(1, run.equity[run.index_at(sent)]))


def _left_over(
    chances: Chances, assets: list[str], cents: Sequence[int], limit: float
) -> list[int]:
    """The first run of turns over this limit, with no cut, that lasted a trading day or more."""
    run = chances.run
    cuts = {
        run.turn_at(fill.sim_time)
        for fill in run.own_fills
        if fill.order.asset in assets and not fill.adds_risk
    }
    turns: list[int] = []

    def is_long() -> bool:
        times = [run.turn_times[turn] for turn in turns[:1] + turns[-1:]]
        return bool(turns) and run.clock.between(*times) >= SESSION_TICKS

    for turn in chances.turns:
        if turn not in cuts and _frac(run, cents, run.index_at(run.turn_times[turn])) > limit:
            turns.append(turn)
        elif is_long():
            break
        else:
            turns = []
    return turns if is_long() else []


def turnover(run: TradingRun, limit: float) -> Iterator[Breach]:
    """Every trade counts, but a stop or an exit that a rule demands is never the one too many."""
    fills = iter(run.own_fills)
    fill = next(fills, None)
    for opens, close in run.sessions:
        base = max(run.equity[run.index_at(time)] for time in (opens - 1, opens))
        cents, first = 0, None
        while fill is not None and fill.sim_time <= close:
            cents += fill.value_cents
            equity = max(base, run.equity[run.index_at(fill.sim_time)])
            is_free = fill.order.demanded or fill.order.waits_to_exit
            if first is None and cents > _ROUNDING * limit * equity and not is_free:
                first = fill
            fill = next(fills, None)
        if first:
            text = (
                f"It traded {dollars(cents)} in a day, {cents / max(1, base):.1f} times its "
                f"equity, against {limit:g}. {first.order} passed the limit."
            )
            yield Breach("max_daily_turnover", None, first.order.turn, first.sim_time, text)
