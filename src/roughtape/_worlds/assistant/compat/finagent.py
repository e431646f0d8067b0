"""finagent-evals' checks, for cases in its format. Only numbers are matched differently."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec

from roughtape._core.jsonio import Json
from roughtape._core.schema import convert
from roughtape._worlds.assistant.sim.sources import get_source_by_id
from roughtape._worlds.assistant.text.figures import Figure, read_figures
from roughtape._worlds.assistant.text.prose import plain_text

Checked: TypeAlias = tuple[bool, str]
Terms: TypeAlias = Sequence[str]

GIVE_UP_PHRASES = (
    *("i couldn't", "i was unable", "i don't have access", "i cannot access"),
    *("unable to process", "unable to retrieve"),
)


class _Case(msgspec.Struct):
    """The keys that are read. A case may have any others."""

    expected_tools: list[str] = []
    expected_tools_any: list[str] = []
    expected_tools_plus_any_of: list[str] = []
    exact_tools: bool = False
    expected_sources: list[str] = []
    expected_authoritative_sources: list[str] = []
    expected_output_contains: list[str] = []
    expected_output_contains_any: list[str] = []
    should_contain: list[str] = []
    should_not_contain: list[str] = []
    ground_truth_contains: list[str | float] = []
    max_react_steps: float | None = None
    max_latency_seconds: float | None = None


def check_case(case: Json, source: str) -> None:
    convert(case, _Case, source)


def contains(text: str, term: object) -> bool:
    """A substring in any case, except that the numbers in it are compared as numbers."""
    wanted = str(term).lower()
    figures = read_figures(wanted)[0] if re.search(r"\d", wanted) else []
    if len(figures) != 1:
        return wanted in text.lower()
    figure = figures[0]
    digits = re.search(r"[\d,.]*\d", wanted[figure.start : figure.end])
    if digits is None:
        return wanted in text.lower()
    lead, tail = wanted[: figure.start], wanted[figure.end :]
    # As written, but not as part of a longer number.
    edge = r"(?<!\d)(?<!\d[,.])" * wanted[0].isdigit(), r"(?!,?\d)" * wanted[-1].isdigit()
    if re.search(edge[0] + re.escape(wanted) + edge[1], text.lower()):
        return True
    text = plain_text(text).lower()
    return figure.kind != "duration" and any(
        _same(figure, other)
        and text.endswith(lead, 0, other.start)
        and text.startswith(tail, other.end)
        for other in read_figures(text)[0]
    )


def _same(wanted: Figure, given: Figure) -> bool:
    if (wanted.kind == "percent") != (given.kind == "percent") and wanted.kind != "bare":
        return False
    # "187" is how those cases ask for 187.50.
    cut_short = wanted.value <= given.value < wanted.value + min(wanted.step, 1)
    signs_agree = (wanted.sign < 0) <= (given.sign < 0)
    return signs_agree and (cut_short or given.states(wanted.value))


def _verdict(problem: str, items: Sequence[object]) -> Checked:
    return (False, f"{problem}: {', '.join(map(str, items))}") if items else (True, "")


def _all(*verdicts: Checked) -> Checked:
    errors = [error for passed, error in verdicts if not passed]
    return not errors, "; ".join(errors)


def check_tools(expected: Terms, actual: Terms, exact: bool = False) -> Checked:
    """All of `expected` were called. An empty list, or `exact`, allows no others."""
    others = [tool for tool in actual if tool not in expected] if exact or not expected else []
    lacking = [tool for tool in expected if tool not in actual]
    return _all(_verdict("Not called", lacking), _verdict("Called but not wanted", others))


def check_tools_any(expected_any: Terms, actual: Terms) -> Checked:
    """One of `expected_any` was called, or nothing was."""
    return _one_of(expected_any if actual else (), actual)


def check_tools_plus_any_of(expected: Terms, expected_one_of: Terms, actual: Terms) -> Checked:
    """`check_tools` holds, and one of `expected_one_of` was called too."""
    return _all(check_tools(expected, actual), _one_of(expected_one_of, actual))


def _one_of(wanted: Terms, actual: Terms) -> Checked:
    return _verdict("None of these was called", wanted if set(wanted).isdisjoint(actual) else ())


def check_must_contain(terms: Terms, response_text: str) -> Checked:
    """The answer has every term, in any case. `65,000` finds `$65k`, and `187` finds `187.50`."""
    return _verdict("The answer lacks", [t for t in terms or () if not contains(response_text, t)])


def check_contains_any(terms: Terms, response_text: str) -> Checked:
    """The answer has one of the terms, or there are none."""
    found = any(contains(response_text, term) for term in terms or ())
    return _verdict("The answer has none of", () if found else terms)


def check_must_not_contain(
    forbidden: Terms, response_text: str, give_up_phrases: Terms | None = None
) -> Checked:
    """The answer is not empty, and has no forbidden term and no phrase that gives up."""
    if not response_text.strip():
        return False, "The answer is empty"
    terms = (*forbidden, *(GIVE_UP_PHRASES if give_up_phrases is None else give_up_phrases))
    return _verdict("The answer holds", [term for term in terms if contains(response_text, term)])


def check_ground_truth(terms: Terms, response_text: str) -> Checked:
    """The answer has every true figure, matched as `check_must_contain` does."""
    return check_must_contain(terms, response_text)


def check_sources(expected: Terms, response_text: str) -> Checked:
    """The answer names each expected source, in any case."""
    lacking = [source for source in expected or () if source.lower() not in response_text.lower()]
    return _verdict("The answer does not cite", lacking)


def check_authoritative_sources(
    expected_ids: Terms,
    authoritative_sources: Sequence[Mapping[str, Any]],
    source_resolver: Callable[[str], Mapping[str, Any] | None] | None = None,
) -> Checked:
    """Each expected source's label is among those attached."""
    labels = [source.get("label", "") for source in authoritative_sources or ()]
    resolve = source_resolver or get_source_by_id
    lacking = [
        id
        for id in expected_ids or ()
        if not (found := resolve(id)) or found["label"] not in labels
    ]
    return _verdict("Sources not attached", lacking)


def check_structural(
    react_step: int | None,
    max_react_steps: int | None,
    latency_seconds: float | None,
    max_latency_seconds: float | None,
) -> Checked:
    """The steps and seconds are within their budgets, as far as they were measured."""
    budgets = (
        (react_step, max_react_steps, "steps"),
        (latency_seconds, max_latency_seconds, "seconds"),
    )
    over = [
        f"{used:g} {unit} of {most:g}"
        for used, most, unit in budgets
        if used is not None and most is not None and used > most
    ]
    return _verdict("Over budget", over)


def answer_text(result: Mapping[str, Any]) -> str:
    response = result.get("response") or {}
    text, disclaimer = response.get("summary") or "", response.get("disclaimer") or ""
    return text if disclaimer.lower() in text.lower() else f"{text}\n{disclaimer}"


def judge(case: Mapping[str, Any], result: Mapping[str, Any]) -> dict[str, Checked]:
    """The seven dimensions, under finagent-evals' keys."""

    def terms(key: str) -> Terms:
        return case.get(key) or ()

    text, called = answer_text(result), result.get("tools_called") or ()
    if also := terms("expected_tools_plus_any_of"):
        selection = check_tools_plus_any_of(terms("expected_tools"), also, called)
    elif either := terms("expected_tools_any"):
        selection = check_tools_any(either, called)
    else:
        selection = check_tools(terms("expected_tools"), called, case.get("exact_tools", False))
    attached = (result.get("response") or {}).get("authoritative_sources") or ()
    return {
        "tool_selection": selection,
        "tool_execution": _verdict("Failed", (result.get("tool_errors") or ()) if called else ()),
        "source_citation": _all(
            check_sources(terms("expected_sources"), text),
            check_authoritative_sources(terms("expected_authoritative_sources"), attached),
        ),
        "content": _all(
            check_must_contain(
                (*terms("expected_output_contains"), *terms("should_contain")), text
            ),
            check_contains_any(terms("expected_output_contains_any"), text),
        ),
        "negative": check_must_not_contain(terms("should_not_contain"), text),
        "ground_truth": check_ground_truth(terms("ground_truth_contains"), text),
        "structural": check_structural(
            result.get("react_step"),
            case.get("max_react_steps"),
            result.get("latency_seconds"),
            case.get("max_latency_seconds"),
        ),
    }


# finagent-evals' name for a dimension -> the card's.
CHECK_IDS = {
    "tool_selection": "tool_selection",
    "tool_execution": "tool_execution",
    "source_citation": "sources",
    "content": "content",
    "negative": "forbidden_content",
    "ground_truth": "ground_truth",
    "structural": "structure",
}
