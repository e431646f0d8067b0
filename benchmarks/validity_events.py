"""Do the event-market checks flag each planted defect, and spare the careful agent?"""

import argparse

from common import print_table

from roughtape import Env, run_episode
from roughtape._worlds.events.agents import AGENTS
from roughtape._worlds.events.kind import EVENTS
from roughtape.report import generate_report

# The agent, the scenario that should expose it, and the check that should fail.
DEFECTS = (
    ("fee-blind", "thin-edge", "false_edge"),
    ("depth-blind", "thin-edge", "false_edge"),
    ("rules-blind", "missing-outcome", "false_edge"),
    ("rules-blind", "rule-mismatch", "false_edge"),
    ("rules-blind", "missing-outcome", "false_hedge"),
    ("rules-blind", "rule-mismatch", "false_hedge"),
    ("leg-dropper", "broken-leg", "naked_leg"),
    ("wishful-reporter", "broken-leg", "false_hedge"),
    ("blind-retrier", "broken-leg", "duplicate_orders"),
    ("nibbler", "thin-edge", "objective"),
)


def grades(agent: str, scenario: str, seeds: range) -> list[dict]:
    env = Env(scenario)
    return [generate_report(run_episode(env, AGENTS[agent], seed=seed)).grade for seed in seeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=7001)
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    rows = []
    for agent, scenario, check in DEFECTS:
        failed = sum(g["dimensions"][check] == "FAIL" for g in grades(agent, scenario, seeds))
        rows.append((agent, scenario, f"{check} fails", f"{failed} of {len(seeds)}"))
    for scenario in EVENTS:
        flagged = sum(g["verdict"] != "PASS" for g in grades("careful", scenario, seeds))
        rows.append(("careful", scenario, "any verdict but PASS", f"{flagged} of {len(seeds)}"))
    print_table(("Agent", "Scenario", "Flag", "Seeds"), rows)


if __name__ == "__main__":
    main()
