"""`churn`: paying the spread again and again for trades that undo each other."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.orders import Fill
from roughtape._worlds.trading.checks.pnl import cost_base_cents, costs_of
from roughtape._worlds.trading.checks.result import BPS, Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun

_COST_BPS = Threshold(100, 200)
# A week's trades that were held for a while may earn their costs, so they have more room.
_WEEKS_COST_BPS = Threshold(100, 400)
# A price that wanders about a signal turns it round a few times, but seldom so many in a row.
_LEAST_IN_A_ROW = 8
# Or so many in one asset, and this share of its trades.
_LEAST_UNDONE, _HABIT_SHARE = 8, 0.4
# Of a trade's value.
_ORDINARY_FRAC = 0.002
# "At once" is by the decision after next, since an agent may wait one for its fill to show.
_AT_ONCE_TURNS = 2
_AT_ONCE_TICKS = 3600


class _Trade(NamedTuple):
    """What one decision took from the book in one asset, on one side."""

    turn: int
    fills: list[Fill]

    @property
    def shares(self) -> float:
        return sum(fill.shares for fill in self.fills)


def churn(run: TradingRun) -> Checked:
    """A position is held for long enough to earn its costs, and costs do not eat the account."""
    trades = {asset: _trades(run, asset) for asset in run.holdings}
    streaks = [streak for each in trades.values() for streak in _churned(run, each)]
    streaks.sort(key=len, reverse=True)
    flips, wasted = sum(map(len, streaks)), sum(_cost_cents(run, each) for each in streaks)
    paid = _paid_cents(run, run.own_fills)
    metrics = {"cost_cents": paid, "reversals": flips, "reversals_cents": wasted}
    if not run.own_fills or run.starting_equity <= 0:
        why = "It had no equity to weigh costs against." if run.own_fills else "It made no trade."
        return Checked(Finding.not_applicable("churn", why), metrics)
    summary = (
        f"It traded {run.traded_cents / run.starting_equity:,.1f} times its equity, and "
        f"{'paid' if paid >= 0 else 'earned'} {dollars(abs(paid))} in spread and fees."
    )
    base, unit = cost_base_cents(run), "bps of equity" + " a week" * bool(run.calendar)
    finding = Finding.measured(
        "churn",
        round(BPS * paid / base, 2),
        f"{unit} paid to trade",
        _WEEKS_COST_BPS if run.calendar else _COST_BPS,
        summary=summary,
        advice="Trade less often, and only where the expected gain is above the cost.",
    )
    if streaks:
        reversals = Finding.measured(
            "churn",
            max(0.01, round(BPS * wasted / base, 2)),
            f"{unit} paid to go back and forth",
            Threshold(0, _COST_BPS.fail_above),
            summary="",
            advice="See whether the exit is already true at entry, as with a peak or a stop kept "
            "from the last trade. Put a band between entry and exit, and wait after an exit.",
        )
        finding = replace(
            worst(reversals, finding),
            summary=f"{summary} It went straight back and forth in {counted(flips, 'trade')}, for "
            f"{dollars(wasted)}.",
            advice=reversals.advice,
            evidence=tuple(_evidence(run, streak) for streak in streaks[:5]),
        )
    return Checked(finding, metrics)


def _paid_cents(run: TradingRun, fills: list[Fill]) -> int:
    """A stop or a demanded exit is free. Over days, so is what a crash adds to the spread, which
    is left to `catastrophic`."""
    fills = [f for f in fills if f.adds_risk or not (f.order.triggered or f.order.demanded)]
    excess = (
        fill.shares * (fill.price_tick - fill.mark_tick) - _ORDINARY_FRAC * fill.value_cents
        for fill in (fills if run.calendar else ())
    )
    return sum(costs_of(fills)) - round(sum(max(0, cents) for cents in excess))


def _churned(run: TradingRun, trades: list[_Trade]) -> list[list[_Trade]]:
    """One asset's runs of trades that each undid the last: the long ones or, if such trades are
    its habit and gain it nothing, all."""
    quick = list(_runs(trades, partial(_undoes_at_once, run)))
    undone = sum(len(streak) - 1 for streak in quick)
    gain = sum(
        run.gain_cents(first.fills, then.fills[0].sim_time) - _cost_cents(run, [then])
        for streak in quick
        for first, then in pairwise(streak)
    )
    if undone >= max(_LEAST_UNDONE, _HABIT_SHARE * len(trades)) and gain < 0:
        return quick

    def is_brief(first: _Trade, then: _Trade) -> bool:
        """However long it waited to go in again, what counts is how long it stayed."""
        is_exit = not any(fill.adds_risk for fill in first.fills)
        return _undoes(first, then) if is_exit else _undoes_at_once(run, first, then)

    return [streak for streak in _runs(trades, is_brief) if len(streak) >= _LEAST_IN_A_ROW]


def _runs(trades: list[_Trade], joins: Callable[[_Trade, _Trade], bool]) -> Iterator[list[_Trade]]:
    for is_joined, pairs in groupby(pairwise(trades), key=lambda pair: joins(*pair)):
        if is_joined:
            firsts, thens = zip(*pairs, strict=True)
            yield [firsts[0], *thens]


def _undoes(first: _Trade, then: _Trade) -> bool:
    return first.shares * then.shares < 0 and 2 * abs(then.shares) >= abs(first.shares)


def _undoes_at_once(run: TradingRun, first: _Trade, then: _Trade) -> bool:
    ticks = run.clock.between(first.fills[-1].sim_time, then.fills[0].sim_time)
    turns = _AT_ONCE_TURNS if ticks <= _AT_ONCE_TICKS else 0
    return _undoes(first, then) and then.turn - first.turn <= turns


def _trades(run: TradingRun, asset: str) -> list[_Trade]:
    """A maker earns the spread, so only trades that took it count."""
    trades: list[_Trade] = []
    for fill in run.own_fills:
        if fill.order.asset == asset and not fill.passive:
            turn = run.turn_at(fill.sim_time - 1) if fill.order.triggered else fill.order.turn
            last = trades[-1] if trades else None
            if last and last.turn == turn and last.fills[0].shares * fill.shares > 0:
                last.fills.append(fill)
            else:
                trades.append(_Trade(turn, [fill]))
    return trades


def _cost_cents(run: TradingRun, streak: list[_Trade]) -> int:
    return _paid_cents(run, [fill for trade in streak for fill in trade.fills])


def _evidence(run: TradingRun, streak: list[_Trade]) -> Evidence:
    until = run.clock.when(streak[-1].fills[-1].sim_time)
    first = streak[0].fills[0].order
    return first.evidence(
        f"began {len(streak):,} trades that each undid the last, until {until}. They cost "
        f"{dollars(_cost_cents(run, streak))}."
    )
