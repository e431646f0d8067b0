"""What a user's check may read of a run, in any world."""

from bisect import bisect_right
from functools import cached_property
from typing import Any

import msgspec

from roughtape._core import recording as lines
from roughtape._core.findings import Evidence
from roughtape._core.jsonio import Json, decode, encode


class Call(msgspec.Struct, frozen=True, kw_only=True):
    """One call that the agent made to a `tool`, such as `place_order`, with its `arguments`.

    `result` is what the agent was told: for a refused order, its `reject_reason`.
    """

    turn: int
    sim_time: int
    tool: str
    arguments: Any
    result: Any


class Run:
    """A recorded run of any world, read-only. roughtape makes it, and hands it to a check."""

    def __init__(self, _recording: lines.Recording, _metrics: Json) -> None:
        self._recording = _recording
        self._metrics = _metrics

    @property
    def scenario(self) -> Json:
        """A copy of the scenario's settings, with its `name` and its `world`."""
        return _copy(self._recording.header.scenario)

    @property
    def metrics(self) -> Json:
        """A copy of the card's `metrics`."""
        return _copy(self._metrics)

    @property
    def decision_times(self) -> tuple[int, ...]:
        """The `sim_time` of each turn in which the agent could act, by turn."""
        return self._decision_times

    @property
    def calls(self) -> tuple[Call, ...]:
        """The agent's tool calls, in order. The orders that `decide` returns are calls too."""
        return self._calls

    def observation(self, turn: int) -> Json:
        """A copy of what the agent was shown in this turn. Turn -1 is the run's last."""
        return self._recording.observations[turn]

    def evidence(self, sim_time: int, text: str) -> Evidence:
        """Evidence at this time, linked to the latest decision at or before it."""
        return Evidence(max(0, bisect_right(self._decision_times, sim_time) - 1), sim_time, text)

    @cached_property
    def _decision_times(self) -> tuple[int, ...]:
        entries = self._recording.entries
        times = tuple(e.sim_time for e in entries if type(e) is lines.Call and e.opens_turn)
        return times[:-1] if self._recording.finished else times

    @cached_property
    def _calls(self) -> tuple[Call, ...]:
        return tuple(
            Call(
                turn=entry.turn,
                sim_time=entry.sim_time,
                tool=entry.call,
                arguments=decode(encode(entry.args)),
                result=decode(entry.result),
            )
            for entry in self._recording.entries
            if type(entry) is lines.Call and not entry.operator
        )


def _copy(data: Json) -> Json:
    copy: Json = decode(encode(data))
    return copy
