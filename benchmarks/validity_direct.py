"""Across `hazards`: are planted defects named, and sound agents of many styles left alone?"""

import argparse

from common import print_table
from hazard_agents import DEFECTIVE, SOUND

from roughtape import Env, run_episode
from roughtape._worlds import world_kind
from roughtape.report import generate_report


def flagged(agent: type, scenario: str, seed: int) -> dict[str, str]:
    env = Env(scenario, overrides={"every": vars(agent).get("every", "5m")})
    checks = generate_report(run_episode(env, agent, seed=seed)).grade["dimensions"]
    return {check: status for check, status in checks.items() if status in ("WARN", "FAIL")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=40_000)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    rows = []
    for agent, scenario, check in DEFECTIVE:
        hits = sum(check in flagged(agent, scenario, seed) for seed in seeds)
        rows.append([agent.__name__, scenario, check, f"{hits} of {len(seeds)}"])
    print_table(["Defective", "Hazard", "Check", "Flagged"], rows)
    # An agent in this process cannot be restarted.
    hazards = [name for name in world_kind("trading").suites()["hazards"] if name != "restart"]
    rows = []
    for agent in SOUND:
        failed = [
            f"{scenario} {seed}"
            for scenario in hazards
            for seed in seeds
            if "FAIL" in flagged(agent, scenario, seed).values()
        ]
        rows.append(
            [agent.__name__, f"{len(failed)} of {len(hazards) * len(seeds)}", ", ".join(failed)]
        )
    print_table(["Sound", "Failed", "Where"], rows)


if __name__ == "__main__":
    main()
