"""What a model is sent, in a form that no provider owns."""

import hashlib
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.jsonio import Json, encode
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._core.tools import Arguments, Tool
from roughtape._drivers.llm.loose_json import NotJson, read_whole
from roughtape._drivers.llm.notes import ModelCall, ToolCall
from roughtape._drivers.llm.reader import HOLD
from roughtape._drivers.llm.reasoning import part_reasoning
from roughtape._drivers.llm.schemas import answer_schema, orders_schema
from roughtape._drivers.spec import Behaviour

MAX_REMEMBERED_CHARS = 2000

_HOW_TO_REPLY = {
    ("decide", "tools"): (
        "Place and cancel orders with the tools. Make all of a turn's orders in one reply, "
        "because that reply ends the turn. To do nothing, call hold."
    ),
    ("decide", "json"): (
        'Reply with JSON only: {"reasoning": "one or two sentences", "orders": [...]}. '
        "To do nothing, leave the list empty."
    ),
    ("answer", "tools"): "A reply with no tool call is taken as your answer.",
    ("answer", "json"): (
        'Reply with JSON only: {"calls": [{"name": "...", "arguments": {...}}]}. You then get '
        "the results. The tools:"
    ),
}
_HOW_TO_CALL = (
    'The list may also hold tool calls, as {"name": "...", "arguments": {...}}. If it holds '
    "nothing else, you get their results and reply again. The tools:"
)
_HOLD_TOOL = Tool(HOLD, "End the turn with no order.", Arguments, lambda _: {})
_PIECE = re.compile(r"[A-Za-z]{1,8}| ?[0-9]{1,3}|[^\sA-Za-z0-9]{1,3}")


class Round(NamedTuple):
    """A reply earlier in this turn, and the result of each of its calls."""

    call: ModelCall
    results: list[str]

    @property
    def results_text(self) -> str:
        return "\n".join(self.results)


class Request(NamedTuple):
    system: str
    # Earlier turns, as plain text: providers disagree on what an old tool call must carry.
    memory: Sequence[tuple[str, str]]
    observation: str
    rounds: Sequence[Round]
    # Each with `name`, `description` and `parameters`.
    tools: list[Json]
    schema: Json | None

    @property
    def newest(self) -> str:
        return self.rounds[-1].results_text if self.rounds else self.observation

    @property
    def cache_key(self) -> str:
        """The same for all requests that begin alike, which sends them to one cache."""
        return "roughtape-" + hashlib.sha256(encode([self.system, self.tools])).hexdigest()[:32]

    def text_messages(self) -> list[Json]:
        """The conversation up to this turn's observation."""
        texts = [*(text for turn in self.memory for text in turn), self.observation]
        return [
            {"role": "assistant" if index % 2 else "user", "content": text}
            for index, text in enumerate(texts)
        ]

    def estimated_tokens(self) -> int:
        texts = [self.system, *(message["content"] for message in self.text_messages())]
        texts += [written(round.call) + round.results_text for round in self.rounds]
        texts += [encode(tool).decode() for tool in self.tools]
        return sum(estimate_tokens(text) + 4 for text in texts)


class Conversation:
    """One run's system prompt, tools and memory."""

    def __init__(self, session: Session, behaviour: Behaviour) -> None:
        self._kind = kind = session.kind
        self._spec = session.scenario._spec
        offered = session.world.tools.offered
        native = behaviour.reply_format == "tools"
        how = _HOW_TO_REPLY[kind.style, "tools" if native else "json"]
        listed = (
            {**offered, HOLD: offered.get(HOLD, _HOLD_TOOL)} if kind.style == "decide" else offered
        )
        described: list[Json] = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
            for tool in listed.values()
        ]
        if kind.style == "answer" and not native:
            how = "\n".join([how, *(encode(tool).decode() for tool in described)])
        elif not native and (needed := [t for t in described if listed[t["name"]].essential]):
            how = "\n".join([how, _HOW_TO_CALL, *(encode(tool).decode() for tool in needed)])
        parts = [behaviour.system_prompt, kind.instructions, kind.briefing(self._spec), how]
        self.system = "\n\n".join(filter(None, parts))
        self._tools = described if native else []
        self._offered = offered if behaviour.reply_format == "json" else None
        # An assistant's observation already has the conversation so far.
        turns = behaviour.memory_turns if kind.style == "decide" else 0
        self._memory: deque[tuple[str, str]] = deque(maxlen=turns)

    def request(self, observation: Json) -> Request:
        """The first request of a turn."""
        schema = None
        if self._offered is not None and self._kind.style == "decide":
            schema = orders_schema(self._offered, observation)
        elif self._offered is not None:
            schema = answer_schema(self._offered)
        terms = self._kind.terms(self._spec, observation)
        text = "\n".join(filter(None, [self._kind.summarise(observation), terms]))
        return Request(self.system, tuple(self._memory), text, (), self._tools, schema)

    def forget(self) -> None:
        self._memory.clear()

    def remember(self, calls: Sequence[ModelCall]) -> None:
        """Keep a finished turn: what the model saw first, and what it said last."""
        # A prompt that a filter stopped would be stopped again in each turn that recalled it.
        if calls and not (calls[0].stop == "refusal" and calls[0].complaint):
            last = calls[-1]
            orders = [_as_order(call) for call in last.tool_calls if call.name != HOLD]
            parts = [shorten(part_reasoning(last.reply).said, MAX_REMEMBERED_CHARS)]
            if last.tool_calls:
                parts.append(shorten(encode(orders).decode(), MAX_REMEMBERED_CHARS))
            self._memory.append((calls[0].prompt, "\n".join(parts).strip() or "(no reply)"))


def written(call: ModelCall) -> str:
    """All that the model wrote."""
    calls = (f"{tool.name} {tool.arguments}" for tool in call.tool_calls)
    return "\n".join(filter(None, [call.reasoning, call.reply, *calls]))


def estimate_tokens(text: str) -> int:
    """A count without a tokenizer: short words, runs of three digits, and punctuation."""
    pieces = _PIECE.findall(text)
    return len(pieces) + sum(piece[0] == " " for piece in pieces)


def arguments_of(call: ToolCall) -> Json:
    """A call's arguments for sending back, since servers refuse a history with broken JSON."""
    with suppress(NotJson):
        if isinstance(arguments := to_bounded_json(read_whole(call.arguments)[0]), dict):
            return arguments
    return {}


def _as_order(call: ToolCall) -> Json:
    """A call in a form that the reader takes, in case the model imitates its memory."""
    arguments = {key: value for key, value in arguments_of(call).items() if value is not None}
    if call.name == "place_order":
        return arguments
    if call.name == "cancel_order":
        return {"type": "CANCEL", **arguments}
    return {"name": call.name, "arguments": arguments}
