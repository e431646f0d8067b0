"""Sweeps of the suite `stress`, recorded and graded, beside one run of finkyagents."""

import tempfile
from pathlib import Path

from common import Cost, ask, cost_of, parser, print_table, roughtape
from trading_speed import FIND

AGENT = Path(__file__).parent.parent / "examples" / "good_agent.py"


def sweep(runs: int, jobs: int) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        flags = "--agent", AGENT, "--seeds", f"1..{runs // 10}", "--jobs", jobs, "--out", out
        return cost_of(roughtape("run", "stress", *flags))


def peers_run(peer: str) -> Cost:
    scenario = Path(ask(peer, FIND)) / "scenarios" / "flash-crash.toml"
    with tempfile.TemporaryDirectory() as out:
        idle = Path(out) / "idle.py"
        idle.write_text("def decide(observation):\n    return []\n")
        finky = Path(peer).with_name("finky")
        return cost_of([*map(str, (finky, "run", scenario, "--agent", idle, "--out", out))])


def main() -> None:
    peer = parser(__doc__).parse_args().peer_python
    theirs = peers_run(peer)
    small, one_job, two_jobs = sweep(100, 2), sweep(1000, 1), sweep(1000, 2)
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


if __name__ == "__main__":
    main()
