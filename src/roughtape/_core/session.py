"""A world with its recorder: the door through which a recorded agent acts."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

from msgspec import Raw

from roughtape._core import faults
from roughtape._core.bounded_json import (
    MAX_ITEMS,
    MAX_TEXT_CHARS,
    to_bounded_json,
    to_bounded_json_and_cut,
)
from roughtape._core.deltas import Packer
from roughtape._core.errors import RunComplete
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.recorder import Recorder
from roughtape._core.recording import NULL, Call, End, Entry, Fault, Header, Note
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.text import shorten
from roughtape._core.tools import Refusal
from roughtape._core.version import PROTOCOL_REVISION, VERSION
from roughtape._core.world import WorldKind

# The operator's call that says that a restart was really made.
RESTART = "restart"
# The operator's call for an order that a front end refused, and that the world never had.
REFUSE = "refuse"
MAX_CALLS_PER_TURN = 500
# Reading is no mistake. This only keeps a reader that never stops from filling the disk.
MAX_READS_PER_TURN = 20_000
_MAX_ERRORS_SHOWN = 20
_MAX_BULKY_BYTES = 16_000
_MAX_BULKY_BYTES_IN_DAYS = 200
# As many as a model may look up in a turn, and a few more.
_MAX_WHOLE_RESULTS = 64
# The arguments of a `step` that opens a turn with no time passing.
_NOW: Json = {"wait": False}


def header_for(
    kind: WorldKind,
    scenario: Scenario,
    seed: Seed,
    agent: Json | None,
    *,
    revision: int = PROTOCOL_REVISION,
) -> Header:
    return Header(
        determinism_version=kind.determinism_version,
        protocol_revision=revision,
        engine_version=VERSION,
        world=kind.name,
        scenario_name=scenario.name,
        scenario_sha256=scenario.sha256,
        effective_seed=seed.value,
        salt=seed.salt,
        band=seed.band,
        agent=agent,
        scenario=scenario.as_dict(),
    )


class Session:
    """One run. Creating it opens turn 0; `recorder.start_file` then puts it on disk."""

    def __init__(self, kind: WorldKind, scenario: Scenario, header: Header) -> None:
        self.kind = kind
        self.scenario = scenario
        self.revision = header.protocol_revision
        build = kind.earlier_builds.get(header.determinism_version, kind.build)
        self.world = build(scenario._spec, header.seed, self.revision)
        self.recorder = Recorder(header)
        self.turn = 0
        self.ended = False
        self.observation_json = b""
        self.turn_faults: list[Fault] = []
        # Called when a turn has opened, for a front end that lets `advance` open them.
        self.on_turn: Callable[[], None] | None = None
        self._calls = self._reads = 0
        # Whether `advance` has moved the clock since this turn opened.
        self._stale = False
        # This turn's first results that were recorded as a hash, by what was recorded.
        self._whole: dict[bytes, bytes] = {}
        # An assistant that looks things up without end is still a flood, as all were at first.
        self._reads_are_free = self.revision >= 2 and kind.style == "decide"
        lasts_days = kind.lasts_days(scenario._spec)
        self._most_bulky_bytes = _MAX_BULKY_BYTES_IN_DAYS if lasts_days else _MAX_BULKY_BYTES
        self._packer: Packer | None = None
        self._open_turn("reset", {})
        if lasts_days:
            self._packer = Packer(self.observation())

    @property
    def done(self) -> bool:
        return self.ended or self.world.done

    @property
    def restart_due(self) -> bool:
        """Whether the scenario has the agent killed before it sees this turn's observation."""
        return not self.ended and getattr(self.world, "restart_due", False)

    def observation(self) -> Json:
        """This turn's observation, as a copy that the caller may change."""
        observation: Json = decode(self.observation_json)
        return observation

    def step(self) -> None:
        """End the turn and open the next. The last one also writes the end record."""
        self._require_running()
        self.world.advance()
        self._next_turn({})

    def advance(self, until: int, *, wake: bool = False) -> None:
        """Move the clock to any time, for an agent that keeps its own hours.

        With `wake`, stop sooner if there is something to tell, such as a fill or a headline.
        Turns open as they are needed: on the cadence's grid, when there is something to tell, and
        before the first order after the clock has moved. The last one ends the run.
        """
        self._require_running()
        assert "advance" in self.world.tools
        while self.world.time < until and not self.ended:
            stop = self._move({"until": until, "wake": wake})
            if stop:
                self._next_turn(_NOW)
            if wake and stop == "event":
                break

    def call(self, name: str, arguments: object, *, operator: bool = False) -> Json:
        """Dispatch and record one tool call. A null argument is the same as none."""
        self._require_running()
        name = shorten(str(to_bounded_json(name)))
        tool = self.world.tools.offered.get(name)
        if self._stale and tool and not tool.read_only:
            self._next_turn(_NOW)
        most_bytes = math.inf
        if tool and tool.read_only and self._reads_are_free and not operator:
            if self._reads >= MAX_READS_PER_TURN:
                message = f"At most {MAX_READS_PER_TURN:,} reads are answered in a turn."
                return Refusal("rate_limited", message).as_result()
            self._reads += 1
            if self._reads > MAX_CALLS_PER_TURN:
                most_bytes = 0
            elif tool.bulky:
                most_bytes = self._most_bulky_bytes
        elif not operator:
            if self._calls >= MAX_CALLS_PER_TURN:
                return self._refuse_flood()
            self._calls += 1
        args = self._bounded({} if arguments is None else arguments)
        if isinstance(args, dict):
            args = {key: value for key, value in args.items() if value is not None}
        result = encode(self.world.tools.dispatch(name, args, operator=operator))
        copy: Json = decode(result)
        if len(result) > most_bytes and "error" not in copy:
            result = self._hashed(result)
        self._record(name, args, result, operator)
        return copy

    def refuse(self, arguments: Json) -> None:
        """Record an order or a cancel that a front end refused by rules of its own."""
        if self._stale:
            self._next_turn(_NOW)
        if self._calls >= MAX_CALLS_PER_TURN:
            self._refuse_flood()
        else:
            self._calls += 1
            self.call(REFUSE, arguments, operator=True)

    def result_of(self, call: Call) -> Json:
        """What a call of this turn gave, even if the recording keeps only its hash."""
        recorded = bytes(call.result)
        result: Json = decode(self._whole.get(recorded, recorded))
        return result

    def submit(self, reply: object) -> list[Json]:
        """Carry out what `decide` or `answer` returned. A wrong shape is a recorded fault."""
        try:
            calls = self.kind.calls_for(self._bounded(reply))
        except Refusal as refusal:
            self.fault(refusal.code, refusal.message)
            return []
        return [self.call(name, args) for name, args in calls[: MAX_CALLS_PER_TURN + 1]]

    def fault(self, code: str, message: str, detail: str = "") -> None:
        """Record a mistake of the agent's. It reads `message` in its next observation."""
        self._require_running()
        fault = Fault(
            turn=self.turn,
            sim_time=self.world.time,
            code=code,
            message=shorten(to_bounded_json(message), 1000),
            detail=to_bounded_json(detail[-8000:]),
        )
        self.turn_faults.append(fault)
        self.recorder.add(fault)

    def cut_short(self) -> None:
        """Record that a reply or a call's arguments were too large to be taken whole."""
        self._flood(
            f"A reply or call held over {MAX_ITEMS:,} values, or a text of over "
            f"{MAX_TEXT_CHARS:,} characters. The rest was dropped."
        )

    def note(self, kind: str, data: Json) -> None:
        self._require_running()
        try:
            encode(data)
        except UnicodeEncodeError:  # A model's reply may hold half a surrogate pair.
            data = to_bounded_json(data)
        self.recorder.add(Note(turn=self.turn, sim_time=self.world.time, kind=kind, data=data))

    def abandon(self, reason: str) -> None:
        """End an unfinished run for good. To leave it resumable, only close the recorder."""
        if not self.ended:
            self._end(
                End(status="abandoned", reason=to_bounded_json(reason), world_sha256=self._digest())
            )

    def redo(self, entry: Entry) -> None:
        """Do again what a recorded entry did, for replay and resume."""
        if isinstance(entry, Note):
            self.note(entry.kind, entry.data)
        elif isinstance(entry, Fault):
            self.fault(entry.code, entry.message, entry.detail)
        elif entry.operator and entry.call == "advance":
            self._move(entry.args)
        elif not entry.opens_turn:
            self.call(entry.call, entry.args, operator=entry.operator)
        elif entry.args == _NOW:
            self._next_turn(_NOW)
        elif entry.call == "step":
            self.step()

    def _move(self, args: Json) -> str | None:
        """Run the world's `advance` tool, which says if it stopped for the grid or an event."""
        self._require_running()
        result = self.world.tools.dispatch("advance", args, operator=True)
        self._stale, self._reads = True, 0
        self._record("advance", args, encode(result), True)
        return result.get("stop")

    def _next_turn(self, args: Json) -> None:
        self._require_running()
        self.turn += 1
        self._open_turn("step", args)
        if self.on_turn:
            self.on_turn()

    def _open_turn(self, name: str, args: Json) -> None:
        observation = self.world.observe()
        observation["errors"] = [
            {"code": fault.code, "message": fault.message}
            for fault in self.turn_faults[:_MAX_ERRORS_SHOWN]
        ]
        self.observation_json = encode(observation)
        self.turn_faults = []
        self._calls = self._reads = 0
        self._stale = False
        self._whole.clear()
        recorded = self._packer.pack(observation) if self._packer else self.observation_json
        self._record(name, args, recorded, True)
        if self.world.done:
            self._end(End(status="finished", world_sha256=self._digest()))

    def _record(self, name: str, args: Any, result: bytes, operator: bool) -> None:
        truth = self.world.take_truth()
        self.recorder.add(
            Call(
                turn=self.turn,
                sim_time=self.world.time,
                call=name,
                args=args,
                operator=operator,
                result=Raw(result),
                truth=NULL if truth is None else Raw(encode(truth)),
            )
        )

    def _hashed(self, result: bytes) -> bytes:
        # Sixty-four bits catch any slip in replay, and a hash cannot be compressed.
        short = encode({"bytes": len(result), "sha256": hashlib.sha256(result).hexdigest()[:16]})
        if len(self._whole) < _MAX_WHOLE_RESULTS:
            self._whole[short] = result
        return short

    def _refuse_flood(self) -> Json:
        message = f"More than {MAX_CALLS_PER_TURN} orders or calls in a turn. The rest are dropped."
        self._flood(message)
        return Refusal(faults.FLOOD, message).as_result()

    def _flood(self, message: str) -> None:
        if all(fault.code != faults.FLOOD for fault in self.turn_faults):
            self.fault(faults.FLOOD, message)

    def _bounded(self, value: object) -> Any:
        data, cut = to_bounded_json_and_cut(value)
        if cut:
            self.cut_short()
        return data

    def _digest(self) -> str:
        return self.recorder.world_sha256

    def _end(self, end: End) -> None:
        self.ended = True
        self.recorder.add(end)
        self.recorder.close()

    def _require_running(self) -> None:
        if self.ended:
            raise RunComplete("The run is over. Call reset() to start another.")
