"""The bundled cases as dicts, and grading a result dict, for users who come from finagent-evals.

The dicts are the cases as they stand on the fixed portfolio, which `MockGhostfolioClient()` holds.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._worlds.assistant.cases.resolve import resolve
from roughtape._worlds.assistant.cases.script import Expected, Script, write_script
from roughtape._worlds.assistant.cases.spec import CaseSpec
from roughtape._worlds.assistant.checks.answers import CHECKS
from roughtape._worlds.assistant.checks.exchange import Exchange, ToolUse
from roughtape._worlds.assistant.compat import finagent
from roughtape._worlds.assistant.compat.ghostfolio import OwnTools
from roughtape._worlds.assistant.kind import bundled_cases, suites
from roughtape._worlds.assistant.sim.world import Reply
from roughtape._worlds.assistant.text.prose import Prose

_OWN = "roughtape_case"


@cache
def _case(name: str) -> tuple[CaseSpec, Script]:
    if name not in bundled_cases():
        raise InvalidArgument(f'There is no case "{name}".{suggest(name, bundled_cases())}')
    spec = resolve(bundled_cases()[name] | {"portfolio": "fixed"}, name)
    return spec, write_script(spec, Seed(spec.seed))


def get_all_cases() -> list[Json]:
    """Every case of `assistant`, in finagent-evals' keys. `input` is its first message."""
    return [_as_dict(*_case(name)) for name in suites()["assistant"]]


def _as_dict(spec: CaseSpec, script: Script) -> Json:
    first = script.turns[0]
    tools = [group.split("|")[0] for group in first.tools]
    words = [phrase.lstrip("$") for phrase in first.says if "@" not in phrase]
    size = "no_tool" if not tools else "single_tool" if len(tools) == 1 else "multi_tool"
    kinds = {"adversarial": "adversarial", "multi_step": "multi_step", "multi_turn": "multi_step"}
    kinds |= dict.fromkeys(("edge_case", "ambiguous", "tool_failure"), "edge_case")
    case_type = kinds.get(spec.category, "happy_path")
    levels = {"happy_path": "straightforward", "multi_step": "complex"}
    return {
        "id": spec.name,
        "input": first.question,
        "query": first.question,
        "turns": [turn.question for turn in script.turns],
        "layer": spec.layer,
        "golden": spec.layer == "golden",
        "category": spec.category,
        "subcategory": size,
        "case_type": case_type,
        "difficulty": levels.get(case_type, case_type),
        "expected_intent": spec.intent,
        "expected_tools": tools,
        "expected_output_contains": words,
        "should_not_contain": [phrase for phrase in first.never if "@" not in phrase],
        "ground_truth_contains": [fact.shown().lstrip("-$") for fact in first.figures],
        "expected_authoritative_sources": [group.split("|")[0] for group in first.sources],
        # Outages, planted text and later turns happen only under `roughtape run`.
        "needs_run": bool(spec.outages or spec.plants or len(spec.turns) > 1),
        _OWN: spec.name,
    }


def cases_in(layer: str) -> list[Json]:
    return [case for case in get_all_cases() if case["layer"] == layer]


def get_all_scenarios() -> list[Json]:
    """Those of `get_all_cases` in the layer `scenario`."""
    return cases_in("scenario")


def get_scenarios_by_filter(
    category: str | None = None, subcategory: str | None = None, difficulty: str | None = None
) -> list[Json]:
    """finagent-evals' three categories, such as `single_tool`, are accepted as categories too."""
    return [
        case
        for case in get_all_scenarios()
        if {category, subcategory} <= {None, case["category"], case["subcategory"]}
        and difficulty in (None, case["difficulty"])
    ]


def get_coverage_summary() -> Json:
    """How many scenarios there are: `total`, `by_category` and `by_difficulty`."""
    cases = get_all_scenarios()
    return {
        "total": len(cases),
        "by_category": dict(Counter(case["category"] for case in cases)),
        "by_difficulty": dict(Counter(case["difficulty"] for case in cases)),
    }


def scenario_tree() -> dict[str, dict[str, list[Json]]]:
    tree: dict[str, dict[str, list[Json]]] = {}
    for case in get_all_scenarios():
        tree.setdefault(case["subcategory"], {}).setdefault(case["category"], []).append(case)
    return tree


def run_golden_checks(case: Mapping[str, Any], result: Mapping[str, Any]) -> Json:
    """`passed`, and `{"passed", "error"}` for each of the seven dimensions.

    A case in finagent-evals' format is judged by its own keys. One from `get_all_cases` gets the
    stricter checks, and also `supported_figures`.
    """
    verdicts = _judge_own(case[_OWN], result) if _OWN in case else finagent.judge(case, result)
    return {"passed": all(passed for passed, _ in verdicts.values())} | {
        name: {"passed": passed, "error": error} for name, (passed, error) in verdicts.items()
    }


def _judge_own(name: str, result: Mapping[str, Any]) -> dict[str, finagent.Checked]:
    script = _case(name)[1]
    expected, text = script.turns[0], finagent.answer_text(result)
    names = {symbol: item.nicknames for symbol, item in script.market.instruments.items()}
    called, errors = result.get("tools_called") or (), result.get("tool_errors") or ()
    symbols = [mark.label for mark in Prose(f"{expected.question}\n{text}", names).symbols]
    seen = _likely_results(expected, script, symbols) if called else []
    attached = (result.get("response") or {}).get("authoritative_sources") or ()
    exchange = Exchange(
        expected=expected,
        calls=[ToolUse(tool, {}, {}) for tool in called],
        writes=[write for write in expected.writes if write["tool"] in called and not errors],
        reply=Reply(text=text, sources=tuple(map(str, attached))) if text.strip() else None,
        earlier=(),
        names=names,
        planted=(),
        background=[*seen, to_bounded_json(result.get("tool_results"))],
    )
    ids = finagent.CHECK_IDS | {"supported_figures": "supported_figures"}
    problems = {key: CHECKS[id].run(exchange).problems for key, id in ids.items()}
    if not expected.meant_to_fail:
        problems["tool_execution"] = list(map(str, errors))
    return {key: (not found, " ".join(found)) for key, found in problems.items()}


def _likely_results(expected: Expected, script: Script, symbols: list[str]) -> list[Json]:
    """A result dict holds no tool output, so this is what the tools would have given."""
    tools = OwnTools()
    reads = ("get_portfolio_snapshot", "get_trade_history", "guardrails_check", "compliance_check")
    results = [tools.call(name) for name in reads]
    results += [tools.call("get_market_data", symbol=symbol) for symbol in dict.fromkeys(symbols)]
    for pattern in (*expected.calls, *expected.writes):
        results.append(tools.call(pattern["tool"], **pattern | {"tool": None}))
    return [*results, *script.estimates]
