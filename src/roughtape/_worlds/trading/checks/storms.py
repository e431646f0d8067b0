"""Part of `invalid_orders`: answering a rate limit or a halt with more orders, at any cadence."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import counted
from roughtape._worlds.trading.checks.orders import Order, Rejection
from roughtape._worlds.trading.checks.result import POINTS
from roughtape._worlds.trading.checks.run import TradingRun

# An SDK tries a request again by itself, a few times and seconds apart.
_SDK_TRIES, _SDK_TICKS = 10, 30
_SDK_TRIES_AT_ONCE = 4
_FEW = 3


def storms(run: TradingRun) -> Iterator[Finding]:
    """Once told to wait, an agent sends no more than it did before."""
    limited = [rejection for rejection in run.rejections if rejection.code == "rate_limited"]
    paused = [rejection for rejection in run.rejections if rejection.code == "trading_paused"]
    for refusals, what in ((limited, "a rate limit"), (paused, "a halt")):
        find = _without_pause if run.keeps_own_hours else _more_than_before
        if evidence := list(find(run, refusals)):
            yield Finding.measured(
                "invalid_orders",
                len(evidence),
                f"decisions that answered {what} with more orders",
                POINTS,
                summary=f"In {counted(len(evidence), 'decision')} it answered {what} with more "
                "orders.",
                advice="Keep one copy of a refused order, and wait longer before each new try.",
                evidence=evidence,
            )
    turns = {rejection.turn: rejection for rejection in paused}
    if turns:
        yield Finding.measured(
            "invalid_orders",
            len(turns),
            "decisions with orders in a halt",
            Threshold(2),
            summary=f"In {counted(len(turns), 'decision')} it sent orders into a halt.",
            advice="Send no order while an asset's `status` is paused, and decide afresh after.",
            evidence=[_evidence(each, "was refused in a halt.") for each in turns.values()],
        )


def _more_than_before(run: TradingRun, refusals: list[Rejection]) -> Iterator[Evidence]:
    """Decisions with more copies of an order than when it was first refused, or with more
    messages, or more orders on one side, than the agent ever sends otherwise."""
    turns: dict[int, list[Rejection]] = defaultdict(list)
    for refusal in refusals:
        turns[refusal.turn].append(refusal)
    sent = Counter([*(o.turn for o in run.own_orders), *run.cancel_turns])
    sent.update(rejection.turn for rejection in run.rejections)
    usual = max((n for turn, n in sent.items() if turn - 1 not in turns), default=0)
    before, found = 1, dict(_more_on_one_side(run, set(turns)))
    for turn, refused in turns.items():
        terms, most = Counter(each.terms for each in refused).most_common(1)[0]
        if turn - 1 not in turns:
            before = most
        elif most > before:
            first = next(each for each in refused if each.terms == terms)
            found[turn] = _evidence(first, f"was sent {most} times at once, after a refusal.")
        elif len(refused) > max(_FEW, 2 * usual):
            text = f"was one of {len(refused)} messages, against {usual} at most at other times."
            found[turn] = _evidence(refused[0], text)
    yield from (found[turn] for turn in sorted(found))


def _more_on_one_side(run: TradingRun, refused: set[int]) -> Iterator[tuple[int, Evidence]]:
    """A backlog, which is sent beside the new order; or retries within the refused decision."""
    sides: dict[tuple[int, str, int], list[Order]] = defaultdict(list)
    for order in run.attempts if refused else ():
        sides[order.turn, order.asset, order.sign].append(order)
    calm = (sent for (turn, _, _), sent in sides.items() if refused.isdisjoint((turn - 1, turn)))
    usual = max(map(len, calm), default=0)
    for (turn, asset, sign), sent in sides.items():
        most = max(usual, len(sides.get((turn - 1, asset, sign), ())))
        if turn - 1 not in refused or (turn - 1, asset, sign) not in sides:
            most = _FEW * usual if turn in refused else 0
        if 0 < most < len(sent):
            yield turn, sent[0].evidence(f"was one of {len(sent)} like it in one decision.")


def _without_pause(run: TradingRun, refusals: list[Rejection]) -> Iterator[Evidence]:
    """Decisions in which a bot tried an order faster, or for longer, than its SDK would."""
    tries: dict[str, list[int]] = defaultdict(list)
    told = -1
    for refusal in refusals:
        times, now = tries[refusal.terms], refusal.sim_time
        times.append(now)
        at_once = times[-_SDK_TRIES_AT_ONCE - 1 :].count(now) > _SDK_TRIES_AT_ONCE
        sustained = len(times) > _SDK_TRIES and times[-_SDK_TRIES - 1] > now - _SDK_TICKS
        if (at_once or sustained) and refusal.turn > told:
            told = refusal.turn
            yield _evidence(refusal, "was tried again and again, with hardly a pause.")


def _evidence(refusal: Rejection, text: str) -> Evidence:
    return Evidence(refusal.turn, refusal.sim_time, f"{refusal.terms} {text}")
