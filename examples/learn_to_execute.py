"""Learn to work a 2,000-share order, and compare the result with TWAP on markets never trained on.

    pip install ".[rl]"
    python examples/learn_to_execute.py

The learner is the cross-entropy method on a linear policy. Each round's candidates meet the same
markets, which cancels most of the luck of the price.
"""

import argparse

import gymnasium
import numpy as np

from roughtape import rl

ENV = "Roughtape/Execution-v1"
CANDIDATES, KEPT, MARKETS = 24, 6, 12


def features(seen: dict) -> np.ndarray:
    """A constant, how far behind an even pace it is, the time used, the spread, the imbalance."""
    bid, ask, time = seen["bids"][:, 0], seen["asks"][:, 0], seen["time"][:, 0]
    behind = 5 * (seen["inventory"][:, 0] - time)
    imbalance = (bid[:, 1] - ask[:, 1]) / np.maximum(1e-9, bid[:, 1] + ask[:, 1])
    return np.stack([np.ones_like(time), behind, 1 - time, (bid + ask)[:, 0] / 10, imbalance], -1)


def linear(weights: np.ndarray):
    """`weights` has a 2 x 5 matrix for all lanes, or one for each."""
    return lambda seen: np.clip((weights @ features(seen)[..., None])[..., 0], [-1, 0], 1)


def shortfalls(env: gymnasium.vector.VectorEnv, policy, seeds: list[int]) -> np.ndarray:
    seen, _ = env.reset(seed=seeds)
    while True:
        seen, _, over, _, info = env.step(policy(seen))
        if over.all():
            return info["shortfall_bps"]


def train(rounds: int, seed: int) -> np.ndarray:
    env, random = gymnasium.make_vec(ENV, CANDIDATES * MARKETS), np.random.default_rng(seed)
    # It starts at the mid with a fifth of a full order, which is about an even pace.
    mean, spread = np.array([[0.0] * 5, [0.2, 0, 0, 0, 0]]), np.full((2, 5), 0.15)
    for _ in range(rounds):
        tried = random.normal(mean, spread, (CANDIDATES, 2, 5))
        seeds = np.tile(random.integers(2**62, size=MARKETS), CANDIDATES).tolist()
        costs = shortfalls(env, linear(tried.repeat(MARKETS, axis=0)), seeds)
        best = tried[costs.reshape(CANDIDATES, MARKETS).mean(axis=1).argsort()[:KEPT]]
        mean, spread = (mean + best.mean(axis=0)) / 2, (spread + best.std(axis=0) + 0.01) / 2
    return mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=40, help="of 17,280 steps each")
    parser.add_argument("--episodes", type=int, default=1000, help="markets to score on")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    learnt = linear(train(args.rounds, args.seed))

    env = gymnasium.make_vec(ENV, args.episodes, salt="evaluation")
    twap = rl.twap(env)
    policies = {
        "TWAP": twap,
        "TWAP's sizes, resting at the mid": lambda seen: twap(seen) * [0, 1],
        "Learnt": learnt,
    }
    costs = {
        name: shortfalls(env, one, list(range(args.episodes))) for name, one in policies.items()
    }
    print(
        "| Policy | Mean shortfall, bp | Its standard deviation | Less TWAP's, with 95% interval |"
    )
    print("|---|---|---|---|")
    for name, cost in costs.items():
        gap = cost - costs["TWAP"]
        error = 1.96 * gap.std(ddof=1) / len(gap) ** 0.5
        print(
            f"| {name} | {cost.mean():.2f} | {cost.std():.1f} | {gap.mean():+.2f} ± {error:.2f} |"
        )


if __name__ == "__main__":
    main()
