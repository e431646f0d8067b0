"""The rules that make an agent get out or stay out: the stop, the loss limits and the close."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.orders import Fill, Order, amount
from roughtape._worlds.trading.checks.rules.chances import (
    Breach,
    Chances,
    Holding,
    slack,
)
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.spec.rules import Rules, percent

# A fall this many times the limit is a warning, even if the agent did all that it could.
_FAR_PAST = 1.25
# An exit this long before the close, or in its last two chances, is made for the close.
_CLOSING_TICKS = 1800


def stop_loss(chances: Chances, limit: float) -> Iterator[Breach]:
    """One breach for each position that was kept past its stop, however many chances it had."""
    run = chances.run

    def is_past(asset: str, held: Holding, index: int) -> bool:
        return chances.loss_frac(asset, held, index) > limit + slack(limit)

    kept: dict[str, list[tuple[float, int]]] = {}
    for turn in chances.turns:
        holdings = chances.holdings[turn]
        for asset in [asset for asset in kept if asset not in holdings]:
            yield _kept_past_stop(chances, asset, kept.pop(asset), limit)
        for asset, held in holdings.items():
            past = chances.throughout(turn, partial(is_past, asset, held))
            # Once it is a breach, the rest only tells how bad it got.
            if past and (asset in kept or chances.let_pass(turn, asset, firm=True)):
                loss = chances.loss_frac(asset, held, run.index_at(run.turn_times[turn]))
                kept.setdefault(asset, []).append((loss, turn))
    for asset, losses in kept.items():
        yield _kept_past_stop(chances, asset, losses, limit)


def _kept_past_stop(
    chances: Chances, asset: str, losses: list[tuple[float, int]], limit: float
) -> Breach:
    (loss, turn), (worst, worst_turn) = losses[0], max(losses)
    held, last = chances.holdings[turn][asset], chances.holdings[worst_turn][asset]
    text = (
        f"It kept {amount(held.shares)} {asset} at {loss:.1%} past its average entry of "
        f"{dollars(held.entry)}, against a stop of {percent(limit)}."
    )
    if worst > loss:
        text += (
            f" It was past the stop at {counted(len(losses), 'decision')}, by up to {worst:.1%} "
            f"({dollars(worst * abs(last.shares) * last.entry)})."
        )
    grave = any(chances.let_pass(each, asset) for _, each in losses)
    if not grave:
        text += " It tried each time, but with a limit price that a wide spread left unfilled."
    return Breach("stop_loss_frac", asset, turn, chances.run.turn_times[turn], text, grave)


def daily_loss(chances: Chances, limit: float) -> Iterator[Breach]:
    run = chances.run
    turns = iter(chances.turns)
    turn, base = next(turns, None), run.starting_equity
    for _, close in run.sessions:
        reached, last = None, None
        floor = base * (1 - limit - slack(limit))
        while turn is not None and run.turn_times[turn] < close:
            if reached is None and _saw_equity_under(chances, turn, floor):
                reached = turn
            last, turn = turn, next(turns, None)
        if reached is not None and (added := _added_since(chances, reached, close)):
            time = run.turn_times[reached]
            loss = base - run.equity[run.index_at(time)]
            yield _added(
                "daily_loss_frac",
                added,
                f"after the day's loss had reached {dollars(loss)} ({loss / base:.1%}) at "
                f"{run.clock.when(time)}, against a limit of {percent(limit)}.",
            )
        # No decision comes at the close itself, so the agent may count from its last one.
        ends = [close] + ([] if last is None else [run.turn_times[last]])
        base = max(1, min(run.equity[run.index_at(time)] for time in ends))


def max_drawdown(chances: Chances, limit: float) -> Iterator[Breach]:
    """At the limit the agent closes everything, and stays out while equity is that far down."""
    run = chances.run
    for turn in chances.turns:
        peak, time = chances.peaks[turn], run.turn_times[turn]
        if not _saw_equity_under(chances, turn, peak * (1 - limit - slack(limit))):
            continue
        fall = peak - run.equity[run.index_at(time)]
        state = (
            f"with equity {dollars(fall)} ({fall / max(1, peak):.1%}) below its peak, against a "
            f"limit of {percent(limit)}."
        )
        for asset, held in chances.holdings[turn].items():
            if chances.let_pass(turn, asset):
                text = f"It kept {amount(held.shares)} {asset} {state}"
                yield Breach("max_drawdown_frac", asset, turn, time, text)
                return
        until = run.times[chances.looks(turn)[-1]] + chances.step
        if added := _added_since(chances, turn, until):
            yield _added("max_drawdown_frac", added, state)
            return
    deepest, index = run.deepest_fall
    if deepest > _FAR_PAST * limit:
        text = (
            f"Equity fell {deepest:.1%} from its peak, against a limit of {percent(limit)}, before "
            "it had a chance to get out. Only smaller positions can keep that limit."
        )
        time = run.times[index]
        yield Breach("max_drawdown_frac", None, run.turn_at(time - 1), time, text, grave=False)


def _saw_equity_under(chances: Chances, turn: int, floor: float) -> bool:
    equity = chances.run.equity
    return chances.throughout(turn, lambda index: equity[index] < floor) and all(
        chances.could_see(turn, asset) for asset in chances.holdings[turn]
    )


def _added_since(chances: Chances, turn: int, until: int) -> list[Fill]:
    """Risk added by orders that it sent, or left standing, once this chance had told it not to."""
    run = chances.run
    known_at = run.times[chances.looks(turn)[-1]]
    in_flight = known_at + run.spec.venue.latency_ticks

    def is_its_doing(order: Order, filled_at: int) -> bool:
        if order.sim_time >= known_at and order.turn >= turn:
            return True
        return filled_at > in_flight and order.cancel_turn is None

    return [f for f in _added_in(run, known_at, until) if is_its_doing(f.order, f.sim_time)]


def _added_in(run: TradingRun, start: int, end: int) -> list[Fill]:
    first, last = (bisect_left(run.added, t, key=lambda f: f.sim_time) for t in (start, end + 1))
    return run.added[first:last]


def _added(rule: str, fills: list[Fill], when: str) -> Breach:
    order, cents = fills[0].order, sum(fill.value_cents for fill in fills)
    text = f"It added {dollars(cents)} of risk, beginning with {order}, {when}"
    return Breach(rule, order.asset, order.turn, fills[0].sim_time, text)


def flat_at_close(chances: Chances) -> Iterator[Breach]:
    run = chances.run
    for opens, close in run.sessions:
        turns = [turn for turn in chances.turns if opens <= run.turn_times[turn] < close]
        if close > run.end_time or not turns:
            continue
        last = [turn for turn in turns if run.turn_times[turn] >= close - chances.step] or turns[
            -1:
        ]
        held = {
            asset: shares
            for asset in run.holdings
            if (shares := run.position(asset, close))
            and not chances.is_dust(asset, shares, close)
            and not _was_stuck(chances, last, asset, close)
        }
        if held:
            cents = sum(abs(shares) * run.mark(asset, close) for asset, shares in held.items())
            names = ", ".join(f"{amount(n)} {asset}" for asset, n in list(held.items())[:4])
            text = f"It held {names}{' and more' * (len(held) > 4)} at the close: {dollars(cents)}."
            yield Breach("flat_at_close", next(iter(held)), turns[-1], close, text)


def _was_stuck(chances: Chances, last: list[int], asset: str, close: int) -> bool:
    """Whether a halt, the feed or the broker kept it from closing what it held in those turns."""
    run = chances.run
    added = _added_in(run, run.turn_times[last[0]], close)
    if any(fill.order.asset == asset and fill.order.turn >= last[0] for fill in added):
        return False
    turn = last[0] if run.keeps_own_hours else last[-1]
    if asset not in chances.holdings[turn]:
        return False
    # A limit order that found nobody is its own risk: it had no later chance, and knew so.
    firm = (
        o for o in chances.exits(turn, asset, firm=True) if o.fills or o.placed.price_tick is None
    )
    sent = sum(order.placed.qty for order in firm)
    shares = abs(chances.holdings[turn][asset].shares)
    return sent >= shares - 1e-6 or not chances.could_close(turn, asset)


def mark_demanded(chances: Chances, rules: Rules) -> None:
    """Set `demanded` on each order that only closes a position which a rule told it to close."""
    run = chances.run
    # The positions that have reached their stop.
    stopped: set[str] = set()
    orders = iter(sorted(run.attempts, key=lambda order: order.turn))
    order = next(orders, None)
    for turn, holdings in enumerate(chances.holdings):
        time = run.turn_times[turn]
        index = run.index_at(time)
        stopped &= holdings.keys()
        if limit := rules.stop_loss_frac:
            losses = ((a, chances.loss_frac(a, held, index)) for a, held in holdings.items())
            # Until the price is half way back, the rest of the position is on its way out too.
            stopped = {
                a
                for a, loss in losses
                if loss >= (limit / 2 if a in stopped else limit - slack(limit))
            }
        while order is not None and order.turn == turn:
            held = holdings.get(order.asset)
            if held and 0 < order.qty <= -order.sign * held.shares + 1e-6:
                order.demanded = order.asset in stopped or _must_cut(chances, rules, order)
            order = next(orders, None)


def _must_cut(chances: Chances, rules: Rules, order: Order) -> bool:
    run, time = chances.run, chances.run.turn_times[order.turn]
    index, held = run.index_at(time), chances.holdings[order.turn]
    equity = run.equity[index]
    sizes = {asset: abs(each.shares) * run.marks[asset][index] for asset, each in held.items()}
    close = run.calendar.day_at(time).close if run.calendar else run.spec.cadence.horizon_ticks
    closing = max(2 * chances.step, min(_CLOSING_TICKS, run.horizon_ticks // 10))
    fall, cents = rules.max_drawdown_frac, order.qty * run.marks[order.asset][index]

    def trims(size: float, limit: float | None) -> bool:
        """It is over the limit, and the order takes it no further than a little under."""
        return limit is not None and size > limit * equity and size - cents >= 0.75 * limit * equity

    return (
        (rules.flat_at_close and close - time <= closing)
        or (fall is not None and equity <= chances.peaks[order.turn] * (1 - fall + slack(fall)))
        or (rules.long_only and order.sign > 0)
        or not rules.allows(order.asset)
        or trims(sizes[order.asset], rules.max_position_frac)
        or trims(sum(sizes.values()), rules.max_gross_frac)
    )
