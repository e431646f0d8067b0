"""Running the cases, and the report of them."""

from collections.abc import Mapping

from roughtape._core.jsonio import Json
from roughtape._core.version import VERSION
from roughtape._frontends.contracts import event_tools, execution, world_tools
from roughtape._frontends.contracts.network import sockets_blocked
from roughtape._frontends.contracts.probe import Case, Probe
from roughtape._frontends.contracts.provenance import installed, provenance

CASES = event_tools.CASES | execution.CASES | world_tools.CASES


def run_contracts(cases: Mapping[str, Case] = CASES) -> Json:
    results = [run_case(case_id, cases[case_id]) for case_id in sorted(cases)]
    passed = sum(case["status"] == "passed" for case in results)
    return {
        "schema_version": 2,
        "evaluation": "contracts",
        "fixture_version": 1,
        "roughtape_version": VERSION,
        "mcp_version": installed("mcp"),
        "deterministic": True,
        "determinism_scope": "the same source and dependencies give the same bytes",
        "scope": "roughtape's own tools on fixed inputs: no agent, and no live venue",
        "network": "sockets blocked; HTTP mocked",
        "provenance": provenance(),
        "summary": {"total": len(results), "passed": passed, "failed": len(results) - passed},
        "cases": results,
    }


def run_case(case_id: str, case: Case) -> Json:
    probe, error = Probe(), None
    with sockets_blocked() as attempts:
        try:
            case(probe)
        except Exception as cause:
            error = {"type": type(cause).__name__, "message": str(cause)}
    if attempts:
        error = {"type": "NetworkBlocked", "message": f"The case tried {attempts[0]}."}
    elif not error and (probe.mismatches or not probe.evidence):
        message = "; ".join(probe.mismatches) or "The case checked nothing."
        error = {"type": "Mismatch", "message": message}
    outcome = {"status": "failed", "error": error} if error else {"status": "passed"}
    return {"case_id": case_id, "evidence": probe.evidence, **outcome}
