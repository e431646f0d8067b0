"""Do the days of `ordinary-week` look like the past that comes before them, and like real days?"""

import argparse
import math
from collections.abc import Sequence

import numpy as np
from common import print_table

from roughtape import Env
from roughtape._stats.stylised import Floats, autocorrelation, excess_kurtosis

FIELDS = ("open", "high", "low", "close", "volume")
MINUTES = 390


def bars(env: Env, timeframe: str, limit: int) -> Floats:
    """By asset, bar and field."""
    found = (
        env.call("get_bars", asset=asset, timeframe=timeframe, limit=limit)["bars"]
        for asset in env.scenario._spec.assets
    )
    return np.array([[[bar[key] for key in FIELDS] for bar in one] for one in found], dtype=float)


def past_and_live(seed: int, days: int) -> list[tuple[Floats, Floats]]:
    """The daily bars, and five days of minute bars, at the first open and so many days later."""
    env = Env("ordinary-week", overrides={"calendar.days": days + 1, "every": "1d"})
    env.reset(seed)
    past = bars(env, "1Day", 400), bars(env, "1Min", 5 * MINUTES)
    for _ in range(days):
        env.step()
    return [past, (bars(env, "1Day", days), bars(env, "1Min", 5 * MINUTES))]


def figures(runs: Sequence[tuple[Floats, Floats]]) -> dict[str, float]:
    days, minutes = (np.array(part) for part in zip(*runs, strict=True))
    opens, highs, lows, closes, _ = np.moveaxis(np.log(days), -1, 0)
    gaps, sessions = opens[..., 1:] - closes[..., :-1], (closes - opens)[..., 1:]
    returns = gaps + sessions
    by_day = minutes.reshape(-1, MINUTES, len(FIELDS))
    steps = np.diff(np.log(by_day[..., 3]))
    return {
        "Volatility, % a year": 100 * math.sqrt(252) * returns.std(),
        "Overnight share of variance, %": 100 * gaps.var() / (gaps.var() + sessions.var()),
        "Median gap, %": 100 * np.median(np.abs(gaps)),
        "Excess kurtosis of gaps": excess_kurtosis(gaps.ravel()) or 0.0,
        "Correlation of two stocks": np.corrcoef(returns[:, 0].ravel(), returns[:, 1].ravel())[
            0, 1
        ],
        "A day's mean range, %": 100 * (highs - lows).mean(),
        "A day's median volume, thousands": np.median(days[..., 4]) / 1000,
        "A minute's return, bp": 10_000 * steps.std(),
        "A minute's mean range, bp": 10_000 * np.log(by_day[..., 1] / by_day[..., 2]).mean(),
        "Lag-1 autocorrelation of minutes": autocorrelation(list(steps), 1) or 0.0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=20_001)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--days", type=int, default=10)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    runs = [past_and_live(seed, args.days) for seed in seeds]
    past, live = (figures(part) for part in zip(*runs, strict=True))
    rows = [[name, f"{past[name]:.3g}", f"{live[name]:.3g}"] for name in past]
    print_table(["Measure", "The past", "Live days"], rows)


if __name__ == "__main__":
    main()
