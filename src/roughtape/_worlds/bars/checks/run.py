"""A bar recording, read into the series that the checks need."""

from typing import NamedTuple

import msgspec

from roughtape._core.errors import ReportError
from roughtape._core.jsonio import decode
from roughtape._core.orders import shown
from roughtape._core.recording import Call, Recording
from roughtape._core.schema import convert
from roughtape._worlds.bars.spec import BarsSpec
from roughtape._worlds.bars.world import Truth


class Rejection(NamedTuple):
    turn: int
    code: str
    text: str


class BarsRun:
    """`equity` and `closes` have an item for each turn, and `steps` one between each two."""

    def __init__(self, recording: Recording) -> None:
        self.spec = convert(recording.header.scenario, BarsSpec, "its scenario", error=ReportError)
        self.equity: list[float] = []
        self.closes: list[list[float]] = []
        self.steps: list[Truth] = []
        self.orders = 0
        self.rejections: list[Rejection] = []
        for entry in recording.entries:
            if isinstance(entry, Call):
                self._add(entry)
        self.returns = [b / a - 1 for a, b in zip(self.equity, self.equity[1:], strict=False)]
        self.traded = sum(step.traded for step in self.steps)

    def _add(self, call: Call) -> None:
        result = decode(call.result)
        if call.opens_turn:
            self.equity.append(result["portfolio"]["equity"])
            self.closes.append([asset["close"] for asset in result["assets"].values()])
            if call.turn:
                self.steps.append(msgspec.json.decode(call.truth, type=Truth))
        elif call.call == "place_order":
            self.orders += 1
            if not result["accepted"]:
                code = result["reject_reason"]
                text = f"{shown(call.args, 160)} was refused, {code}: {result['message']}"
                self.rejections.append(Rejection(call.turn, code, text))
