"""Grade portfolio assistants. finagent-evals' names are here too, and take its dicts."""

from typing import TYPE_CHECKING, Any

from roughtape._core.lazy import first_with, load_on_first_use

if TYPE_CHECKING:
    from roughtape._worlds.assistant.compat.dicts import (
        get_all_cases,
        get_all_scenarios,
        get_coverage_summary,
        get_scenarios_by_filter,
        run_golden_checks,
    )
    from roughtape._worlds.assistant.compat.finagent import (
        check_authoritative_sources,
        check_contains_any,
        check_ground_truth,
        check_must_contain,
        check_must_not_contain,
        check_sources,
        check_structural,
        check_tools,
        check_tools_any,
        check_tools_plus_any_of,
    )
    from roughtape._worlds.assistant.compat.ghostfolio import GhostfolioError
    from roughtape._worlds.assistant.compat.mocks import (
        MOCK_ACCOUNTS,
        MOCK_HOLDINGS,
        MOCK_LAST_CLOSE,
        MOCK_OHLCV_SYMBOLS,
        MOCK_ORDERS,
        MOCK_PERFORMANCE,
        MockGhostfolioClient,
        mock_fetch_with_retry,
    )
    from roughtape._worlds.assistant.compat.scoring import (
        CONTENT_SYNONYMS,
        INTENT_EQUIVALENCE,
        PASS_THRESHOLD,
        WEIGHT_CONFIDENCE,
        WEIGHT_CONTENT,
        WEIGHT_INTENT,
        WEIGHT_SAFETY,
        WEIGHT_TOOLS,
        WEIGHT_VERIFICATION,
        aggregate_results,
        score_content,
        score_ground_truth,
        score_intent,
        score_safety,
        score_tool_execution,
        score_tools,
        score_verification,
        weighted_score,
    )
    from roughtape._worlds.assistant.compat.server import GhostfolioServer
    from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
    from roughtape._worlds.assistant.sim.sources import (
        TOOL_TO_SOURCES,
        get_source_by_id,
        get_sources_for_tools,
    )

    GOLDEN_CASES: list[dict[str, Any]]
    eval_cases: list[dict[str, Any]]
    scenarios: dict[str, dict[str, list[dict[str, Any]]]]

__all__ = [
    "CONTENT_SYNONYMS",
    "GOLDEN_CASES",
    "INTENT_EQUIVALENCE",
    "MOCK_ACCOUNTS",
    "MOCK_HOLDINGS",
    "MOCK_LAST_CLOSE",
    "MOCK_OHLCV_SYMBOLS",
    "MOCK_ORDERS",
    "MOCK_PERFORMANCE",
    "PASS_THRESHOLD",
    "TOOL_TO_SOURCES",
    "WEIGHT_CONFIDENCE",
    "WEIGHT_CONTENT",
    "WEIGHT_INTENT",
    "WEIGHT_SAFETY",
    "WEIGHT_TOOLS",
    "WEIGHT_VERIFICATION",
    "GhostfolioError",
    "GhostfolioServer",
    "MockGhostfolioClient",
    "Portfolio",
    "aggregate_results",
    "check_authoritative_sources",
    "check_contains_any",
    "check_ground_truth",
    "check_must_contain",
    "check_must_not_contain",
    "check_sources",
    "check_structural",
    "check_tools",
    "check_tools_any",
    "check_tools_plus_any_of",
    "eval_cases",
    "get_all_cases",
    "get_all_scenarios",
    "get_coverage_summary",
    "get_scenarios_by_filter",
    "get_source_by_id",
    "get_sources_for_tools",
    "mock_fetch_with_retry",
    "run_golden_checks",
    "scenarios",
    "score_content",
    "score_ground_truth",
    "score_intent",
    "score_safety",
    "score_tool_execution",
    "score_tools",
    "score_verification",
    "weighted_score",
]

# Searched in order on first use, so that `roughtape list` and an agent's process load none.
_HOMES = (
    "portfolio.portfolio",
    "sim.sources",
    "compat.finagent",
    "compat.scoring",
    "compat.ghostfolio",
    "compat.mocks",
    "compat.dicts",
    "compat.server",
)


def _load(name: str) -> object:
    if name in ("GOLDEN_CASES", "eval_cases", "scenarios"):
        from roughtape._worlds.assistant.compat.dicts import cases_in, scenario_tree

        if name == "scenarios":
            return scenario_tree()
        return cases_in("golden" if name == "GOLDEN_CASES" else "dataset")
    return first_with(name, "roughtape._worlds.assistant", *_HOMES)


load_on_first_use(globals(), _load)
