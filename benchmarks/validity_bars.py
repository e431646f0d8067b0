"""The drawn daily markets beside the S&P 500, and what the baselines earn on them."""

import gymnasium
import numpy as np
from common import print_table

from roughtape import rl, stats
from roughtape._stats.stylised import autocorrelation, excess_kurtosis, tail_index

TIERS = ("Calm", "Hard", "Extreme")
PATHS, DAYS = 100, 5030
SEEDS = range(400)

# Each measure of one symbol's log returns, with the index's daily value for 1999 to 2018.
FACTS = {
    "Yearly volatility": (lambda r: r.std() * 252**0.5, "0.19"),
    "Excess kurtosis": (excess_kurtosis, "8.2"),
    "Hill index, top 5%": (tail_index, "2.93"),
    "Autocorrelation, lag 1": (lambda r: autocorrelation([r], 1), "-0.07"),
    "Of absolute returns, lag 1": (lambda r: autocorrelation([abs(r)], 1), "0.24"),
    "Of absolute returns, lag 10": (lambda r: autocorrelation([abs(r)], 10), "0.29"),
}


def facts(tier: str) -> list[str]:
    env = gymnasium.make_vec(f"Roughtape/{tier}-Eval-v1", PATHS, n_symbols=2, n_days=DAYS)
    closes = [env.reset(seed=0)[0]["closes"]]
    closes += [env.step(np.zeros((PATHS, 2)))[0]["closes"] for _ in range(DAYS)]
    paths = np.diff(np.log(closes), axis=0).transpose(1, 2, 0)
    values = [[measure(path[0]) for path in paths] for measure, _ in FACTS.values()]
    values.append([np.corrcoef(path)[0, 1] for path in paths])
    return [f"{np.median(one):.2f}" for one in values]


def sharpes(policy: object, tier: str) -> str:
    result = rl.evaluate(policy, tier.lower(), seeds=SEEDS)
    sharpe = stats.kernel_score_or_unavailable(result["eval"], "sharpe_annualized")
    if stats.is_kernel_score_unavailable(sharpe):
        return "no score"
    return f"{sharpe:.2f} ({result['gap']['sharpe_annualized']:+.2f})"


def main() -> None:
    names = [*FACTS, "Correlation of two symbols"]
    index = [*(real for _, real in FACTS.values()), ""]
    rows = zip(names, index, *map(facts, TIERS), strict=True)
    print_table(["", "S&P 500, 1999-2018", *TIERS], list(rows))
    print_table(
        [f"Yearly Sharpe on {len(SEEDS)} eval seeds (train less eval)", *TIERS],
        [[name, *(sharpes(one, tier) for tier in TIERS)] for name, one in rl.BASELINES.items()],
    )


if __name__ == "__main__":
    main()
