"""Runs of days: a day beside a `stress` run, how the cost grows, and what is left on disk."""

import sys
import tempfile
from pathlib import Path

from common import ask, in_turns, parser, print_table, roughtape

IDLE = "def decide(observation):\n    return []\n"
# It holds each stock while it is above its 50-bar mean.
TREND = """
def decide(observation):
    orders, held = [], observation["portfolio"]["positions"]
    for symbol, asset in observation["assets"].items():
        closes = [bar["close"] for bar in asset["bars"][-50:]]
        above = closes[-1] > sum(closes) / len(closes)
        if above != (held[symbol] > 0):
            orders.append({"asset": symbol, "type": "TARGET", "weight": 0.3 * above})
    return orders
"""

# Recording and grading in one process, without start-up: the least CPU time of three rounds.
IN_PROCESS = """
import json, time
from roughtape import Env, run_episode
from roughtape.report import generate_report
envs, best = [Env(name) for name in {names!r}], []
for seed in (1, 2, 3):
    start = time.process_time()
    for env in envs:
        generate_report(run_episode(env, lambda observation: [], seed=seed))
    best.append((time.process_time() - start) / len(envs))
print(json.dumps(min(best)))
"""
STRESS = ["flash-crash", "earnings-shock", "sideways-chop", "broker-outage", "short-squeeze"]


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--old-python", default=sys.executable, help="a Python whose roughtape runs `stress`"
    )
    options.add_argument("--rounds", type=int, default=3)
    args = options.parse_args()
    old = args.old_python
    with tempfile.TemporaryDirectory() as folder:
        (idle := Path(folder, "idle.py")).write_text(IDLE)
        (trend := Path(folder, "trend.py")).write_text(TREND)
        rest = ["--agent", str(idle), "--out", str(Path(folder, "out"))]
        counts = (1, 5, 20, 60)
        stress, *weeks = in_turns(
            [old, "-m", "roughtape", "run", "flash-crash", *rest],
            *(
                roughtape("run", "ordinary-week", "--set", f"calendar.days={n}", *rest)
                for n in counts
            ),
            rounds=args.rounds,
        )
        rows = [["`flash-crash`", f"{stress.cpu_s:.2f} s", "", f"{stress.peak_mb:.0f} MB"]]
        for days, cost in zip(counts, weeks, strict=True):
            ratio = f"{cost.cpu_s / days / stress.cpu_s:.2f}"
            rows.append([f"days = {days}", f"{cost.cpu_s:.2f} s", ratio, f"{cost.peak_mb:.0f} MB"])
        print_table(["The whole command", "CPU", "A day, in `stress` runs", "Peak memory"], rows)

        run_s = ask(old, IN_PROCESS.format(names=STRESS))
        day_s = ask(sys.executable, IN_PROCESS.format(names=["ordinary-week"])) / 5
        row = [f"{run_s * 1000:.0f} ms", f"{day_s * 1000:.0f} ms", f"{day_s / run_s:.2f}"]
        print_table(["In process: a `stress` run", "A day", "Ratio"], [row])

        rows = []
        for agent in (idle, trend):
            out = Path(folder, agent.stem)
            in_turns(roughtape("run", "bear-month", "--agent", agent, "--out", out), rounds=1)
            size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
            rows.append([agent.stem, f"{size / 1e6:.2f} MB"])
        print_table(["`bear-month`, with the agent", "Recording, card and page"], rows)


if __name__ == "__main__":
    main()
