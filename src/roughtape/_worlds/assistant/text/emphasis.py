"""Bold type is where a reader takes the answer from, so it must not offer another."""

from collections.abc import Sequence
from datetime import date

from roughtape._worlds.assistant.cases.fact import Fact
from roughtape._worlds.assistant.text.figures import Day, Figure
from roughtape._worlds.assistant.text.prose import Prose


def upstaged(fact: Fact, facts: Sequence[Fact], prose: Prose, questions: Sequence[Prose]) -> str:
    """Another figure of its kind that the answer opens with in bold, when the fact is not bold."""
    bold = prose.in_bold()
    if any(_states(item, fact) for item in _items(bold)):
        return ""
    stressed = {_written(item, bold) for item in _items(bold)}
    stressed -= {_written(item, question) for question in questions for item in _items(question)}
    for item in _items(prose):
        if _states(item, fact) or item.start not in prose.line(_items(prose)[0].start):
            break
        # A round figure is a limit or a rate, and is not offered as the answer.
        is_limit = isinstance(item, Figure) and item.round and item.kind in ("dollars", "percent")
        unit = "date" if isinstance(item, Day) else "" if is_limit else item.kind
        rival = unit == fact.unit.replace("count", "bare") and _written(item, prose) in stressed
        if rival and not any(_states(item, other) for other in facts):
            return f"is there, but the answer leads with {_written(item, prose)} in bold"
    return ""


def _items(prose: Prose) -> list[Figure | Day]:
    items: list[Figure | Day] = [*prose.figures, *prose.days]
    return sorted(items, key=lambda item: item.start)


def _written(item: Figure | Day, prose: Prose) -> str:
    return prose.text[item.start : item.end]


def _states(item: Figure | Day, fact: Fact) -> bool:
    if isinstance(item, Day):
        return fact.unit == "date" and item.states(date.fromisoformat(fact.value))
    return fact.unit != "date" and item.states(fact.value, fact.slack)
