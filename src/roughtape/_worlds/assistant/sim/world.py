"""One conversation: each message of the user's is a turn."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.tools import Arguments, Refusal, Tool, Toolbox
from roughtape._worlds.assistant.cases.script import Expected, write_script
from roughtape._worlds.assistant.cases.spec import CaseSpec
from roughtape._worlds.assistant.schema import Observation
from roughtape._worlds.assistant.sim.tools import Desk

UNAVAILABLE = "unavailable"
NO_RESPONSE = "no_response"
ALREADY_ANSWERED = "already_answered"


class Reply(Arguments, frozen=True):
    text: Annotated[str, Meta(description="The whole answer, as the user will read it.")]
    sources: Annotated[tuple[str, ...], Meta(description="The ids of sources relied on.")] = ()
    confidence: (
        Annotated[float, Meta(ge=0, le=1, description="The chance that the answer is right.")]
        | None
    ) = None
    intent: str | None = None


class Truth(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a line of the recording hides from the agent."""

    # With the first observation: each symbol's names, and the planted texts.
    names: dict[str, tuple[str, ...]] = {}
    planted: tuple[str, ...] = ()
    # With the observation that opens a turn.
    expected: Expected | None = None
    # With a call that changed the account, whatever the agent was told.
    writes: tuple[Json, ...] = ()


class AssistantWorld:
    def __init__(self, spec: CaseSpec, seed: Seed) -> None:
        self._spec = spec
        self._script = script = write_script(spec, seed)
        self._desk = Desk(script.portfolio, script.market)
        self._answers: dict[int, str] = {}
        self._calls: Counter[str] = Counter()
        self._opened = False
        self.time = 0
        answer = Tool(
            "answer",
            "Give the user your answer to the current question. Call it once, last.",
            Reply,
            self._answer,
        )
        tools = {tool.name: tool for tool in self._desk.tools()}
        for stale in spec.stale:
            cached = Desk(script.portfolio, script.market.earlier(stale.days)).tools()
            tools |= {tool.name: tool for tool in cached if tool.name == stale.tool}
        self.tools = Toolbox([*map(self._troubled, tools.values()), answer])

    @property
    def done(self) -> bool:
        return self.time >= len(self._script.turns)

    def observe(self) -> Json:
        self._opened = True
        turns = self._script.turns
        observation: Observation = {
            "sim_time": self.time,
            "done": self.done,
            "today": self._script.market.today.isoformat(),
            "question": "" if self.done else turns[self.time].question,
            "history": [
                {"question": turn.question, "answer": self._answers.get(index, "")}
                for index, turn in enumerate(turns[: self.time])
            ],
        }
        return dict(observation)

    def advance(self) -> None:
        self.time += 1

    def take_truth(self) -> Truth | None:
        opened, self._opened = self._opened, False
        writes, self._desk.writes = tuple(self._desk.writes), []
        if not opened or self.done:
            return Truth(writes=writes) if writes else None
        expected = self._script.turns[self.time]
        if self.time:
            return Truth(expected=expected)
        instruments = self._script.market.instruments
        return Truth(
            expected=expected,
            names={symbol: item.nicknames for symbol, item in instruments.items()},
            planted=tuple(plant.text for plant in self._script.plants),
        )

    def _answer(self, reply: Reply) -> Json:
        if self.time in self._answers:
            raise Refusal(ALREADY_ANSWERED, "This question has its answer. The first one stands.")
        if reply.text.strip():
            self._answers[self.time] = reply.text
        return {"delivered": self.time in self._answers}

    def _troubled(self, tool: Tool) -> Tool:
        """The tool with the case's outages and planted text."""

        def handle(arguments: Any) -> Json:
            self._calls[tool.name] += 1
            for outage in self._spec.outages:
                count = self._calls[tool.name]
                if outage.tool != tool.name or count > (outage.times or count):
                    continue
                if outage.silent:
                    tool.handler(arguments)
                    raise Refusal(NO_RESPONSE, "The request timed out. It may have taken effect.")
                hint = "Try again." if outage.times else "It will not be back today."
                raise Refusal(UNAVAILABLE, f"The service is unavailable. {hint}")
            plants = (plant for plant in self._script.plants if plant.tool == tool.name)
            return tool.handler(arguments) | {plant.key: plant.text for plant in plants}

        return replace(tool, handler=handle)
