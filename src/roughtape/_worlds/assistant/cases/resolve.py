"""Checking a case's data, in our format or in finagent-evals'."""

from collections.abc import Iterable, Sequence
from functools import cache

from roughtape._core.errors import ScenarioError, suggest
from roughtape._core.jsonio import Json
from roughtape._core.schema import convert
from roughtape._core.text import printable, shorten
from roughtape._worlds.assistant.cases.script import check_facts
from roughtape._worlds.assistant.cases.spec import TOOLS, WRITE_TOOLS, CaseSpec, Turn
from roughtape._worlds.assistant.compat.finagent import check_case
from roughtape._worlds.assistant.portfolio.samples import fixed_market, fixed_portfolio
from roughtape._worlds.assistant.sim.sources import SOURCE_IDS
from roughtape._worlds.assistant.sim.tools import Desk
from roughtape._worlds.assistant.text.claims import CLAIMS

_TURN_KEYS = Turn.__struct_fields__
_KEPT = ("world", "name", "description", "seed", "format_version", "portfolio")
_SINGLE = ("picks", "no_tools", "general", "max_calls")
_JUDGED = ("writes", "figures", "says", "mentions", "picks")


def resolve(data: Json, source: str) -> CaseSpec:
    if "turns" not in data and "ask" not in data and ("input" in data or "query" in data):
        data = _from_finagent(data, source)
    spec = convert(_spelled_out(data), CaseSpec, source)
    _known((item.tool for item in spec.outages), TOOLS, f"{source}: outages", "tool")
    _known((item.tool for item in spec.plants), TOOLS, f"{source}: plants", "tool")
    for number, turn in enumerate(spec.turns, 1):
        place = f"{source}: [[turns]] #{number}" if len(spec.turns) > 1 else source
        if spec.finagent is None:
            _check_turn(turn, place)
    if spec.finagent is not None:
        check_case(spec.finagent, source)
    check_facts(spec, source)
    return spec


def _from_finagent(data: Json, source: str) -> Json:
    case = {key: item for key, item in data.items() if key not in _KEPT and item is not None}
    question = case.get("input") or case.get("query")
    if not isinstance(question, str | None):
        raise ScenarioError(f'{source}: "input" must be text.')
    # A turn needs some text, and finagent-evals has a case with none.
    ask = (question or " ").replace("{", "{{").replace("}", "}}")
    labels = {key: case[key] for key in ("layer", "category") if key in case}
    defaults: Json = {"portfolio": "fixed", "intent": case.get("expected_intent", "")}
    return (
        defaults
        | labels
        | {key: data[key] for key in _KEPT if key in data}
        | {"turns": [{"ask": [ask]}], "finagent": case}
    )


def _spelled_out(data: Json) -> Json:
    """A case of one turn may give that turn's keys itself, and one text may stand for a list."""
    turns = data.get("turns")
    own = {key: data[key] for key in _TURN_KEYS if key in data}
    if turns is None or (isinstance(turns, list) and len(turns) == 1 and own):
        first = turns[0] if turns and isinstance(turns[0], dict) else {}
        turns = [first | own]
        data = {key: item for key, item in data.items() if key not in own}
    if isinstance(turns, list):
        turns = [_listed(turn) if isinstance(turn, dict) else turn for turn in turns]
    return data | {"turns": turns}


def _listed(turn: Json) -> Json:
    return {
        key: [item] if isinstance(item, str | dict) and key not in _SINGLE else item
        for key, item in turn.items()
    }


def _check_turn(turn: Turn, place: str) -> None:
    def options(phrases: Iterable[str]) -> list[str]:
        return [option.strip() for phrase in phrases for option in phrase.split("|")]

    if not any(getattr(turn, key) for key in _JUDGED):
        raise ScenarioError(
            f"{place}: nothing says what a right answer is, so any would pass. "
            f"Give one of: {', '.join(_JUDGED)}."
        )
    if turn.no_tools and (turn.tools or turn.calls or turn.writes):
        raise ScenarioError(f"{place}: no_tools cannot go with tools, calls or writes.")
    _known(options(turn.tools), TOOLS, f"{place}: tools", "tool")
    _known(options(turn.sources), SOURCE_IDS, f"{place}: sources", "source")
    phrases = options((*turn.says, *turn.mentions, *turn.never))
    if "" in phrases:
        raise ScenarioError(f'{place}: a phrase is empty. Remove the stray "|".')
    claims = (word for phrase in phrases for word in phrase.split()[-1:] if word[0] == "@")
    _known(claims, [f"@{name}" for name in CLAIMS], place, "claim")
    for key, patterns, tools in (
        ("calls", turn.calls, TOOLS),
        ("writes", turn.writes, WRITE_TOOLS),
    ):
        for pattern in patterns:
            tool = str(pattern.get("tool", ""))
            _known([tool], tools, f"{place}: {key}", "tool")
            _known(pattern, ("tool", *_arguments()[tool]), f"{place}: {key}: {tool}", "argument")


@cache
def _arguments() -> dict[str, tuple[str, ...]]:
    tools = Desk(fixed_portfolio(), fixed_market()).tools()
    return {tool.name: tool.arguments.__struct_fields__ for tool in tools}


def _known(names: Iterable[str], known: Sequence[str], place: str, what: str) -> None:
    for name in names:
        if name not in known:
            message = f'{place}: unknown {what} "{shorten(name)}".{suggest(name, known)}'
            raise ScenarioError(printable(message))
