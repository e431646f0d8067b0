"""The order-book world beside finkyagents and bourse."""

import sys
import tempfile
from pathlib import Path

from common import ask, in_turns, parser, print_table, roughtape, side_by_side

# The flow of a busy book: limit orders near the touch, half of them cancelled, a tenth at market.
# It is drawn beforehand, so that only the book is timed.
BOURSE = """
import json, random, time, bourse
rng, flow = random.Random(1), []
for number in range(600_000):
    bid = rng.random() < 0.5
    price = None if rng.random() < 0.1 else 10_000 + (-1 if bid else 1) * rng.randint(-2, 8)
    flow.append((bid, rng.randint(1, 40), price, number - 50 if number % 2 and number > 50 else -1))
best = []
for _ in range(3):
    book = bourse.core.OrderBook(0, 1)
    place, cancel = book.place_order, book.cancel_order
    wall, cpu = time.perf_counter(), time.process_time()
    for bid, size, price, old in flow:
        place(bid, size, 0, price)
        if old >= 0:
            cancel(old)
    best.append((time.process_time() - cpu, time.perf_counter() - wall))
print(json.dumps([len(flow) + sum(old >= 0 for *_, old in flow), *min(best)]))
"""

# Everything from building the world to its finished recording. Only cancels that succeed count.
OURS = """
import json, time
from roughtape import Env, run_episode
from roughtape.report import generate_report
env = Env({target!r}, overrides={{"cadence.horizon_ticks": 36_000, "cadence.grid_ticks": 3600}})
best = []
for _ in range(3):
    wall, cpu = time.perf_counter(), time.process_time()
    recording = run_episode(env, lambda observation: [])
    best.append((time.process_time() - cpu, time.perf_counter() - wall))
market = generate_report(recording).metrics["market"]
print(json.dumps([market["orders"] + market["cancels"], *min(best)]))
"""

FIND = "import finkyagents, json; print(json.dumps(finkyagents.__path__[0]))"


def main() -> None:
    peer = parser(__doc__).parse_args().peer_python
    peers_file = str(Path(ask(peer, FIND)) / "scenarios" / "flash-crash.toml")
    with tempfile.TemporaryDirectory() as out:
        idle = Path(out) / "idle.py"
        idle.write_text("def decide(observation):\n    return []\n")
        rest = ["--agent", str(idle), "--out", out]

        def ours(target: str, horizon: int) -> list[str]:
            return roughtape("run", target, *rest, "--set", f"cadence.horizon_ticks={horizon}")

        finky = [str(Path(peer).with_name("finky")), "run", peers_file, *rest]
        theirs, command = side_by_side(finky, roughtape("run", peers_file, *rest))
        short, longer = in_turns(ours(peers_file, 3600), ours(peers_file, 36_000))
        default, default_longer = in_turns(ours("flash-crash", 3000), ours("flash-crash", 30_000))

    print_table(
        ["Whole command, idle agent", "CPU s", "Wall s", "Peak MB"],
        [
            [name, f"{cost.cpu_s:.2f}", f"{cost.wall_s:.2f}", f"{cost.peak_mb:.0f}"]
            for name, cost in (
                ("finkyagents, its flash-crash", theirs),
                ("roughtape, the same file", command),
                ("roughtape, bundled flash-crash", default),
            )
        ],
    )
    ratios = [
        ["finkyagents / roughtape", theirs.cpu_s / command.cpu_s, theirs.wall_s / command.wall_s],
    ]
    for name, once, tenfold in (("that file", short, longer), ("bundled", default, default_longer)):
        times = tenfold.cpu_s / once.cpu_s, tenfold.wall_s / once.wall_s
        ratios.append([f"Ten times the horizon, {name}", *times])
    probes = {
        "bourse": (peer, BOURSE),
        "finkyagents' traders": (sys.executable, OURS.format(target=peers_file)),
        "bundled traders": (sys.executable, OURS.format(target="sideways-chop")),
    }
    # They take turns, and each keeps its best, since a shared machine's speed comes and goes.
    rounds = [{name: _rates(*probe) for name, probe in probes.items()} for _ in range(4)]
    rates = {name: max(one[name] for one in rounds) for name in probes}
    for name in list(probes)[1:]:
        pairs = zip(rates[name], rates["bourse"], strict=True)
        ratios.append([f"roughtape with {name} / bourse", *(a / b for a, b in pairs)])
    print_table(
        ["Orders and cancels, millions", "A CPU second", "A wall second"],
        [[name, *(f"{rate / 1e6:.2f}" for rate in pair)] for name, pair in rates.items()],
    )
    print_table(["Ratio", "CPU", "Wall"], [[n, f"{a:.1f}", f"{b:.1f}"] for n, a, b in ratios])


def _rates(python: str, code: str) -> tuple[float, float]:
    count, cpu_s, wall_s = ask(python, code)
    return count / cpu_s, count / wall_s


if __name__ == "__main__":
    main()
