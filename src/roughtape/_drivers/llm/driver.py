"""A model's turn: ask, record the reply, read it, act, and ask again if it only looked."""

import hashlib
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter

import msgspec

from roughtape._core import faults
from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json, encode
from roughtape._core.recording import Call, Entry
from roughtape._core.session import MAX_CALLS_PER_TURN, RESTART, Session
from roughtape._core.tools import Refusal
from roughtape._drivers.llm.anthropic_api import Anthropic
from roughtape._drivers.llm.chat_api import ChatCompletions
from roughtape._drivers.llm.journal import Journal
from roughtape._drivers.llm.notes import REPAIR, SYSTEM_PROMPT, ModelCall, model_calls
from roughtape._drivers.llm.openai_api import api_for
from roughtape._drivers.llm.prompt import Conversation, Request, Round
from roughtape._drivers.llm.provider import Provider
from roughtape._drivers.llm.reader import Action, Reader
from roughtape._drivers.llm.responses_api import Responses
from roughtape._drivers.spec import AgentSpec

# Each result of a lookup goes into the next request, and is paid for.
MAX_LOOKUPS_PER_TURN = 60

_MAX_BARS_SHOWN = 400
_ELAPSE = "elapse"
_PROVIDERS: dict[str, Callable[[AgentSpec], Provider]] = {
    "chat": ChatCompletions,
    "responses": Responses,
    "messages": Anthropic,
}


def provider_for(model: AgentSpec) -> Provider:
    return _PROVIDERS[api_for(model) if model.ref.startswith("openai:") else "messages"](model)


class ModelDriver:
    def __init__(self, agent: AgentSpec) -> None:
        self._agent = agent
        self._behaviour = agent.model.behaviour
        self._provider: Provider | None = None
        # What a resumed run has already done in its current turn.
        self._recorded: list[Entry] = []

    def identity(self) -> Json:
        settings = msgspec.to_builtins(self._behaviour)
        if prompt := settings.pop("system_prompt"):
            settings["system_prompt_sha256"] = hashlib.sha256(
                to_bounded_json(prompt).encode()
            ).hexdigest()
        identity: Json = to_bounded_json(
            {"ref": self._agent.ref} | {k: v for k, v in settings.items() if v not in (None, {})}
        )
        return identity

    def start(self, session: Session) -> None:
        if self._behaviour.thinking_time and _ELAPSE not in session.world.tools:
            raise AgentError(
                f"The {session.kind.name} world has no clock that runs during a turn, so drop "
                "--thinking-time."
            )
        self._provider = provider_for(self._agent)
        self._reader = Reader(session.kind, session.world.tools.offered)
        self._conversation = Conversation(session, self._behaviour)
        recorded = session.recorder.recording().entries
        for call in model_calls(recorded):
            self._provider.learn_from(call)
        for turn, group in groupby(recorded, attrgetter("turn")):
            whole = list(group)
            entries = [entry for entry in whole if not _is_restart(entry)]
            if len(entries) < len(whole):
                self.restart(session)
            if turn < session.turn:
                self._conversation.remember(model_calls(entries))
            else:
                _opening, *self._recorded = entries

    def take_turn(self, session: Session) -> None:
        journal = Journal(session, self._recorded)
        self._recorded = []
        if session.turn == 0:
            journal.note(SYSTEM_PROMPT, {"text": self._conversation.system})
        calls: list[ModelCall] = []
        try:
            self._converse(journal, self._conversation.request(session.observation()), calls)
        except Refusal as refusal:
            journal.fault(refusal.code, refusal.message)
        journal.finish()
        self._conversation.remember(calls)

    def restart(self, session: Session) -> None:
        self._conversation.forget()

    def close(self) -> None:
        provider, self._provider = self._provider, None
        if provider is not None:
            provider.close()

    def _converse(self, journal: Journal, request: Request, calls: list[ModelCall]) -> None:
        """Adds each reply to `calls`. Raises Refusal for a mistake that ends the turn."""
        rounds: list[Round] = []
        lookups = 0
        while len(calls) < self._behaviour.max_calls:
            calls.append(journal.ask(lambda: self._ask(request._replace(rounds=rounds))))
            # The market moves first: the orders were chosen on prices that are now old.
            if ticks := self._thinking_ticks(calls) - self._thinking_ticks(calls[:-1]):
                journal.call(_ELAPSE, {"ticks": ticks}, operator=True)
            reading = self._reader.read(calls[-1])
            if reading.repairs:
                journal.note(REPAIR, {"repairs": reading.repairs})
            if lookups + len(reading.actions) > MAX_CALLS_PER_TURN:
                message = (
                    f"More than {MAX_CALLS_PER_TURN} orders or calls in a turn. None was sent."
                )
                raise Refusal(faults.FLOOD, message)
            lookups += 0 if reading.final else len(reading.actions)
            if lookups > MAX_LOOKUPS_PER_TURN:
                message = f"The turn was ended at more than {MAX_LOOKUPS_PER_TURN} tool calls."
                raise Refusal(faults.CALL_LIMIT, message)
            results = [_act(journal, action) for action in reading.actions]
            if reading.final or any(map(_delivered, reading.actions, results)):
                return
            rounds.append(Round(calls[-1], list(map(_as_text, reading.actions, results))))
        raise Refusal(
            faults.CALL_LIMIT,
            f"The turn was ended after {len(calls)} replies that called tools and decided nothing.",
        )

    def _ask(self, request: Request) -> ModelCall:
        assert self._provider is not None
        return self._provider.ask(request)

    def _thinking_ticks(self, calls: list[ModelCall]) -> int:
        milliseconds = sum(call.latency_ms for call in calls) * self._behaviour.thinking_time
        return int(milliseconds + 500) // 1000


def _as_text(action: Action, result: Json) -> str:
    """Bars go as a table, which takes under half the tokens of their JSON."""
    if action.name != "get_bars" or not (bars := result.get("bars")):
        return encode(result).decode()
    rows = (",".join(map(str, bar.values())) for bar in bars[-_MAX_BARS_SHOWN:])
    cut = [f"The latest {_MAX_BARS_SHOWN} of {len(bars)}:"] * (len(bars) > _MAX_BARS_SHOWN)
    return "\n".join([*cut, ",".join(bars[0]), *rows])


def _is_restart(entry: Entry) -> bool:
    return isinstance(entry, Call) and entry.operator and entry.call == RESTART


def _delivered(action: Action, result: Json) -> bool:
    """Whether this was an assistant's answer, and it reached the user."""
    return action.name == "answer" and bool(result.get("delivered"))


def _act(journal: Journal, action: Action) -> Json:
    if not action.flaw:
        return journal.call(action.name, action.arguments)
    journal.fault(faults.UNREADABLE_REPLY, action.flaw)
    return Refusal(faults.UNREADABLE_REPLY, to_bounded_json(action.flaw)).as_result()
