"""List the bundled scenarios and suites."""

import argparse

from roughtape._frontends.cli.contracts_options import ABOUT_CONTRACTS, CONTRACTS
from roughtape._frontends.cli.output import emit, emit_json
from roughtape._frontends.cli.status import FINISHED
from roughtape._runner.catalog.catalog import listing
from roughtape._stats.rates import grouped

# A longer list, such as the assistant's cases, would push all the others off the screen.
_MAX_SHOWN = 30
_FOR_WHOM = {
    "hazards": "a bot with a strategy of its own. `roughtape signoff` runs them",
    "stress": "an agent that takes a job: 50 minutes of execution under stress",
    "traps": "a model that takes a job: short ones that need reading and judgement",
    "events": "a prediction-market agent",
    "assistant": "a portfolio assistant that answers questions",
    "assistant-hard": "an assistant that passes those",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with every scenario")


def run(args: argparse.Namespace) -> int:
    found = listing()
    if args.json:
        contracts: dict[str, object] = {"name": CONTRACTS, "world": None, "scenarios": []}
        emit_json(found | {"suites": [*found["suites"], contracts]})
        return FINISHED
    sections = []
    suite_of = {name: suite["name"] for suite in found["suites"] for name in suite["scenarios"]}
    groups = grouped((suite_of.get(one["name"], one["world"]), one) for one in found["scenarios"])
    for title, group in sorted(groups.items(), key=lambda item: item[0] != "hazards"):
        rows = [(scenario["name"], scenario["description"]) for scenario in group]
        if len(rows) > _MAX_SHOWN:
            rows = [*rows[:3], ("...", f"and {len(rows) - 3} more; --json lists them all")]
        sections.append(_section(f"Scenarios ({title})", rows))
    suites = [
        (suite["name"], f"{len(suite['scenarios'])} scenarios, for {_FOR_WHOM[suite['name']]}")
        for suite in sorted(found["suites"], key=lambda suite: suite["name"] != "hazards")
    ]
    sections.append(_section("Suites", [*suites, (CONTRACTS, ABOUT_CONTRACTS)]))
    emit("\n\n".join(sections))
    return FINISHED


def _section(title: str, rows: list[tuple[str, str]]) -> str:
    width = max(len(name) for name, _ in rows)
    return "\n".join([title, *(f"  {name:{width}}  {text}".rstrip() for name, text in rows)])
