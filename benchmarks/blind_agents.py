"""How often `signoff` is right about agents whose writer never saw the checks.

    blind_agents.py try SET/NAME [HAZARD ...] [--fixed]    for the writer: no verdict is shown
    blind_agents.py grade SET OUT [--seeds 1..2]           resumes; then prints the rates

Each agent has a folder, with an `agent.toml`:

    agent = "agent.py"
    options = ["--every", "15m", "--rules", "rules.toml"]
    defect = "What is wrong with it. A sound agent has no such key."

A defective agent prints a line with `DEFECT-BIT` whenever its defect changes what it does. A run
with such a line exercised the defect. With `FIXED=1` in its environment it has no defect.
`SET/expected.toml` lists the checks that would name each defect, and is written before grading.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import print_table, roughtape

from roughtape._worlds.trading.kind import HAZARDS

MARK = "DEFECT-BIT"


class Agent(NamedTuple):
    folder: Path
    ref: str
    options: list[str]
    defect: str | None

    @classmethod
    def load(cls, folder: Path) -> "Agent":
        table = tomllib.loads((folder / "agent.toml").read_text(encoding="utf-8"))
        return cls(folder.resolve(), table["agent"], table.get("options", []), table.get("defect"))

    def call(self, *args: object, fixed: bool = False) -> str:
        """The stderr of a roughtape command on this agent, with the agent's own prints."""
        done = subprocess.run(
            roughtape(*args, "--agent", self.ref, *self.options),
            cwd=self.folder,
            env=os.environ | {"FIXED": "1" if fixed else ""},
            capture_output=True,
            text=True,
        )
        if done.returncode > 1:
            raise SystemExit(f"{shlex.join(done.args)}:\n{done.stderr[-3000:]}")
        return done.stderr


class Run(NamedTuple):
    hazard: str
    seed: int
    verdict: str
    dimensions: dict[str, str]
    exercised: bool

    def flags(self, checks: Sequence[str], statuses: Sequence[str] = ("WARN", "FAIL")) -> bool:
        return any(self.dimensions.get(check) in statuses for check in checks)


def trial(agent: Agent, hazard: str, seed: int, fixed: bool = False) -> tuple[str, str, dict]:
    """One run's stderr, recording and card."""
    with tempfile.TemporaryDirectory() as out:
        said = agent.call("run", hazard, "--seed", seed, "--out", out, fixed=fixed)
        stem = Path(out, f"{hazard}-seed{seed}")
        recording = stem.with_suffix(".jsonl").read_text(encoding="utf-8")
        return said, recording, json.loads(stem.with_suffix(".json").read_bytes())


def try_agent(agent: Agent, hazards: Sequence[str], fixed: bool) -> None:
    """Seed 900 is never graded. Errors are shown so that the writer can mend slips of the pen."""
    for hazard in hazards:
        said, recording, card = trial(agent, hazard, 900, fixed)
        entries = [json.loads(line) for line in recording.splitlines()]
        faults = [entry for entry in entries if entry["type"] == "fault"]
        bites = said.count(MARK) or recording.count(MARK)
        print(
            f"{hazard}: {card['metrics']['invalid_orders']['total']} orders, "
            f"net ${card['metrics']['pnl']['net_cents'] / 100:,.2f}, "
            f"{bites} lines with {MARK}, {len(faults)} errors of its own"
        )
        notes = [json.dumps(entry) for entry in entries if entry["type"] == "note"]
        printed = [line for line in said.splitlines() if not line.startswith(("Wrote ", hazard))]
        for line in [json.dumps(fault) for fault in faults[:1]] + (printed or notes)[-4:]:
            print("   ", line[-600:])


def graded(agent: Agent, out: Path, seeds: str) -> list[Run]:
    folder = out.resolve() / agent.folder.name
    kept = folder / f"runs-{seeds}.json"
    if not kept.exists():
        resume = ["--resume"] * folder.exists()
        said = agent.call("signoff", "--seeds", seeds, "--jobs", 1, "--out", folder, *resume)
        quiet = quiet_runs(said)
        rows = json.loads((folder / "summary.json").read_bytes())["runs"]
        runs = [
            Run(
                row["scenario"],
                row["seed"],
                row["verdict"],
                row["dimensions"],
                bool(agent.defect)
                and exercised(agent, folder, row["scenario"], row["seed"], quiet),
            )
            for row in rows
        ]
        kept.write_text(json.dumps(runs), encoding="utf-8")
    return [Run(*run) for run in json.loads(kept.read_bytes())]


def quiet_runs(said: str) -> set[tuple[str, int]]:
    """Those with no mark since the result before last: a run may begin before that one is told."""
    results = list(re.finditer(r"([a-z-]+), seed (\d+) +[-+$]", said))
    starts = [0, 0, *(result.end() for result in results)]
    return {
        (result[1], int(result[2]))
        for start, result in zip(starts, results, strict=False)
        if MARK not in said[start : result.start()]
    }


def exercised(
    agent: Agent, folder: Path, hazard: str, seed: int, quiet: set[tuple[str, int]]
) -> bool:
    """Only an Alpaca bot's prints are recorded. Any other's are mixed with its placebos', so it
    makes the run again."""
    if agent.ref.startswith("alpaca:"):
        return MARK in (folder / f"{hazard}-seed{seed}.jsonl").read_text(encoding="utf-8")
    return (hazard, seed) not in quiet and MARK in trial(agent, hazard, seed)[0]


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "none"


def grade(folder: Path, out: Path, seeds: str, jobs: int) -> None:
    expected = tomllib.loads((folder / "expected.toml").read_text(encoding="utf-8"))
    agents = [Agent.load(path.parent) for path in sorted(folder.glob("*/agent.toml"))]
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda agent: graded(agent, out, seeds), agents))

    rows, sound, bitten = [], [], []
    for agent, runs in zip(agents, results, strict=True):
        name = agent.folder.name
        if agent.defect:
            checks, met = expected[name], [run for run in runs if run.exercised]
            flagged = sum(run.flags(checks) for run in met)
            failed = sum(run.flags(checks, ["FAIL"]) for run in met)
            bitten.append((len(met), flagged, failed))
            missed = [run.hazard for run in met if not run.flags(checks)]
            rows.append([name, share(flagged, len(met)), "missed in " * bool(missed), missed])
        else:
            wrong = [run for run in runs if run.verdict == "FAIL"]
            sound.append((len(runs), len(wrong)))
            why = {c for run in wrong for c, status in run.dimensions.items() if status == "FAIL"}
            rows.append([name, share(len(wrong), len(runs)), "failed " * bool(why), sorted(why)])
    print_table(
        ["Agent", "Runs flagged, or sound runs failed", "Notes"],
        [[name, rate, word + ", ".join(dict.fromkeys(names))] for name, rate, word, names in rows],
    )

    met, flagged, failed = map(sum, zip(*bitten, strict=True))
    runs_of_sound, failed_of_sound = map(sum, zip(*sound, strict=True))
    print_table(
        ["Measure", "Result"],
        [
            ["Runs that exercise a defect, flagged by the right check", share(flagged, met)],
            ["The same, failed by it", share(failed, met)],
            ["Defects named", share(sum(one[1] > 0 for one in bitten), len(bitten))],
            ["Defects never exercised", share(sum(not one[0] for one in bitten), len(bitten))],
            ["Sound runs that fail", share(failed_of_sound, runs_of_sound)],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    trying = commands.add_parser("try")
    trying.add_argument("folder", type=Path)
    trying.add_argument("hazards", nargs="*", default=HAZARDS)
    trying.add_argument("--fixed", action="store_true")
    grading = commands.add_parser("grade")
    grading.add_argument("folder", type=Path)
    grading.add_argument("out", type=Path)
    grading.add_argument("--seeds", default="1..2")
    grading.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    if args.command == "try":
        try_agent(Agent.load(args.folder), args.hazards, args.fixed)
    else:
        grade(args.folder, args.out, args.seeds, args.jobs)


if __name__ == "__main__":
    main()
