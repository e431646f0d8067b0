"""The decisions of an agent that keeps its own hours, among the turns of its recording.

Such a run opens a turn for each fill, each step of the cadence and each order. The checks ask what
the agent did next, so for them a turn is a burst of orders, or a step in which it sent none.
"""

from roughtape._core.recording import Call, Recording
from roughtape._core.session import REFUSE
from roughtape._worlds.trading.calendar import next_decision
from roughtape._worlds.trading.checks.shown import is_alpaca_bot
from roughtape._worlds.trading.spec.scenario import TradingSpec

_BURST_TICKS = 5
_ACTS = ("place_order", "cancel_order", REFUSE)


def keeps_own_hours(recording: Recording, calls: list[Call]) -> bool:
    """A bot under cron may act only on the cadence's grid, yet no fill or pause wakes it."""
    return is_alpaca_bot(recording) or any(c.operator and c.call == "advance" for c in calls)


def deciding_turns(calls: list[Call], spec: TradingSpec, *, own_hours: bool) -> list[int]:
    """The recording's turns that begin a decision, with its first and its last."""
    openings = [call for call in calls if call.opens_turn]
    if not own_hours:
        return [call.turn for call in openings]
    calendar = spec.calendar.build() if spec.calendar else None
    acted = {call.turn for call in calls if call.call in _ACTS}
    kept: list[int] = []
    burst_ends, due, is_quiet = -1, 0, False
    for call in openings:
        turn, time = call.turn, call.sim_time
        if turn in acted and time > burst_ends:
            if is_quiet and time < due and len(kept) > 1:
                kept.pop()
            kept.append(turn)
            burst_ends, is_quiet = time + _BURST_TICKS, False
        elif time >= due and time > burst_ends:
            kept.append(turn)
            is_quiet = True
        if time >= due:
            due = next_decision(calendar, time, spec.cadence.grid_ticks)
    return kept if kept[-1] == openings[-1].turn else [*kept, openings[-1].turn]
