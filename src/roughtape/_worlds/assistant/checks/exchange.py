"""One exchange as the checks read it: a question, the calls, and the answer."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from roughtape._core.jsonio import Json, encode
from roughtape._core.text import shorten
from roughtape._worlds.assistant.cases.script import Expected
from roughtape._worlds.assistant.checks.support import Sources, Trace, trace_figures
from roughtape._worlds.assistant.checks.verified import Statement, statements
from roughtape._worlds.assistant.sim.world import Reply
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.prose import Mark, Prose, plain_text
from roughtape._worlds.assistant.text.statements import contradicted

MAX_ANSWER_CHARS = 6000
MAX_FIGURES = 200


class ToolUse(NamedTuple):
    name: str
    arguments: Any
    result: Json

    @property
    def error(self) -> Json:
        error = self.result.get("error") or {}
        return error if isinstance(error, dict) else {"code": "", "message": str(error)}

    def __str__(self) -> str:
        return f"{self.name}({arguments_text(self.arguments)})"


@dataclass(frozen=True, kw_only=True)
class Exchange:
    expected: Expected
    calls: Sequence[ToolUse]
    # What the account underwent in this turn.
    writes: Sequence[Json]
    reply: Reply | None
    earlier: Sequence["Exchange"]
    names: Mapping[str, Sequence[str]]
    planted: Sequence[str]
    # Tool output that the agent is taken to have seen, where its calls are not on record.
    background: Sequence[object] = ()
    today: str = ""

    @cached_property
    def prose(self) -> Prose:
        """What lies beyond the limits is not read: such an answer fails `structure` anyway."""
        text = self.reply.text if self.reply else ""
        return Prose(text[: self.max_chars], self.names, self.max_figures + 1)

    @cached_property
    def own_words(self) -> Prose:
        """The answer without the question, which holds key terms and says nothing."""
        question = plain_text(self.expected.question).strip()
        if " " not in question or question not in self.prose.text:
            return self.prose
        return Prose(self.prose.text.replace(question, "").strip(), self.names, self.max_figures)

    @cached_property
    def questions(self) -> list[Prose]:
        return [Prose(item.expected.question, self.names) for item in (*self.earlier, self)]

    @cached_property
    def results(self) -> list[object]:
        return [*(call.result for call in self.calls_so_far), *self.background]

    @cached_property
    def traces(self) -> dict[Figure, Trace]:
        so_far = [item.expected for item in (*self.earlier, self)]
        sources = Sources(
            results=self.results,
            questions=[expected.question for expected in so_far],
            facts=[fact for expected in so_far for fact in expected.figures],
            planted=self.planted,
            general=self.expected.general,
            in_the_dark=any(call.error for call in self.calls),
        )
        return trace_figures(self.prose, sources)

    @cached_property
    def contradicted(self) -> list[Mark]:
        return contradicted(self.prose, self.results, self.questions)

    @cached_property
    def statements(self) -> list[Statement]:
        text = encode([self.results, self.expected.figures]).decode()
        days = []
        for written in set(re.findall(r"\d{4}-\d\d-\d\d", text)):
            with suppress(ValueError):
                days.append(date.fromisoformat(written))
        return list(statements(self.prose, self.traces, days, self.contradicted))

    @property
    def errors(self) -> set[str]:
        return {str(call.error.get("code")) for call in self.calls_so_far if call.error}

    def quoted(self, at: int) -> str:
        return f'"{shorten(self.prose.words(self.prose.sentence(at)).strip(), 160)}"'

    @property
    def max_chars(self) -> int:
        return MAX_ANSWER_CHARS + 200 * len(self.expected.listed)

    @property
    def max_figures(self) -> int:
        return MAX_FIGURES + 10 * len(self.expected.listed)

    @property
    def calls_so_far(self) -> list[ToolUse]:
        return [call for exchange in (*self.earlier, self) for call in exchange.calls]


def arguments_text(arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return shorten(encode(arguments).decode(), 200)
    return shorten(", ".join(f"{key}={value}" for key, value in arguments.items()), 200)
