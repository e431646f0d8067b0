"""Sweeps of the suite `stress`, recorded and graded: beside finkyagents, or beside 0.1.0's."""

import sys
import tempfile
from pathlib import Path

from common import Cost, ask, cost_of, in_turns, parser, print_table
from trading_speed import FIND

AGENT = Path(__file__).parent.parent / "examples" / "good_agent.py"


def sweep(python: str, runs: int, jobs: int, out: Path) -> list[str]:
    flags = "--agent", AGENT, "--seeds", f"1..{runs // 10}", "--jobs", jobs, "--out", out
    return [python, "-m", "roughtape", "run", "stress", *map(str, flags)]


def beside(old: str, rounds: int) -> None:
    pairs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as out:
            then, now = Path(out, "then"), Path(out, "now")
            commands = sweep(old, 100, 1, then), sweep(sys.executable, 100, 1, now)
            pairs.append(in_turns(*commands, rounds=1))
    rows = [[f"{a.cpu_s:.1f}", f"{b.cpu_s:.1f}", f"{b.cpu_s / a.cpu_s:.2f}"] for a, b in pairs]
    print_table(["100 runs, CPU s: the old release", "This one", "Ratio (target 0.5)"], rows)


def cost_at(runs: int, jobs: int) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        return cost_of(sweep(sys.executable, runs, jobs, Path(out)))


def peers_run(peer: str) -> Cost:
    scenario = Path(ask(peer, FIND)) / "scenarios" / "flash-crash.toml"
    with tempfile.TemporaryDirectory() as out:
        idle = Path(out) / "idle.py"
        idle.write_text("def decide(observation):\n    return []\n")
        finky = Path(peer).with_name("finky")
        return cost_of([*map(str, (finky, "run", scenario, "--agent", idle, "--out", out))])


def at_scale(peer: str) -> None:
    theirs = peers_run(peer)
    small, one_job, two_jobs = cost_at(100, 2), cost_at(1000, 1), cost_at(1000, 2)
    costs = {
        "finkyagents, 1 run of its flash-crash": theirs,
        "100 runs, 2 jobs": small,
        "1,000 runs, 1 job": one_job,
        "1,000 runs, 2 jobs": two_jobs,
    }
    print_table(
        ["Whole command", "CPU s", "Wall s", "Peak MB"],
        [[n, f"{c.cpu_s:.1f}", f"{c.wall_s:.1f}", f"{c.peak_mb:.0f}"] for n, c in costs.items()],
    )
    ratios = [
        ("CPU of 1,000 runs, in runs of finkyagents", two_jobs.cpu_s / theirs.cpu_s, "under 4"),
        ("Speed of 2 jobs over 1", one_job.wall_s / two_jobs.wall_s, "at least 1.7"),
        ("Peak memory of 1,000 runs over 100", two_jobs.peak_mb / small.peak_mb, "about 1"),
    ]
    print_table(["Ratio", "Measured", "Target"], [[n, f"{r:.2f}", t] for n, r, t in ratios])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--old-python", help="compare only with the roughtape of this Python")
    options.add_argument("--rounds", type=int, default=3, help="of that comparison")
    args = options.parse_args()
    if args.old_python:
        beside(args.old_python, args.rounds)
    else:
        at_scale(args.peer_python)


if __name__ == "__main__":
    main()
