"""`score_run` beside SharpeArena's: calls per CPU-second, and how far their scores differ."""

import sys

from common import ask, parser, print_table

# Both sides run this, on the same series, with their default of 2,000 resamples.
PROBE = """
import json, random, statistics, time
from {module} import score_run

dice = random.Random(1)
series = [[dice.gauss(0.0002 * (n % 20), 0.01) for _ in range(252)] for n in range(100)]
rates = []
for _ in range(3):
    start = time.process_time()
    scores = [score_run(returns) for returns in series]
    rates.append(len(series) / (time.process_time() - start))
scores = [json.loads(score) if isinstance(score, str) else score for score in scores]
print(json.dumps([statistics.median(rates), scores]))
"""
EXACT = (
    *("psr", "deflated_sharpe", "deflation_bar_per_period", "sortino", "max_drawdown"),
    *("rolling_min_sharpe", "rolling_frac_positive", "passed_k", "rank_eligible", "composite"),
)
RESAMPLED = ("bootstrap_p", "dsr_ci_low", "dsr_ci_high", "dsr_se")


def main() -> None:
    args = parser(__doc__).parse_args()
    our_rate, ours = ask(sys.executable, PROBE.format(module="roughtape.stats"))
    their_rate, theirs = ask(args.peer_python, PROBE.format(module="sharpearena"))
    print_table(
        ["score_run, 252 returns", "roughtape", "SharpeArena", "Ratio", "Target"],
        [
            [
                "calls per CPU-second",
                f"{our_rate:,.0f}",
                f"{their_rate:,.0f}",
                f"{our_rate / their_rate:.1f}",
                "1 or more",
            ]
        ],
    )
    gaps = {
        key: max(abs(a[key] - b[key]) for a, b in zip(ours, theirs, strict=True))
        for key in (*EXACT, *RESAMPLED)
    }
    print_table(
        ["Key", f"Largest gap in {len(ours)} series", "Expected"],
        [
            [key, f"{gap:.1e}", "under 1e-6" if key in EXACT else "resampling noise"]
            for key, gap in gaps.items()
        ],
    )
    if any(gaps[key] >= 1e-6 for key in EXACT):
        raise SystemExit("The scores disagree.")


if __name__ == "__main__":
    main()
