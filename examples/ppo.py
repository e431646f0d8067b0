"""Train PPO on Calm, score it on Calm-Eval beside the baselines, and crash-test it.

    pip install ".[rl]" stable-baselines3
    python examples/ppo.py

It saves ppo.zip in the working directory, where examples/ppo_agent.py looks for it.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import torch
from ppo_agent import MODEL, N_SYMBOLS, WINDOW, Features
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from roughtape import rl, stats


def make_env() -> gymnasium.Env:
    env = gymnasium.make("Roughtape/Calm-v1", n_symbols=N_SYMBOLS, window=WINDOW)
    # In percent, rewards are of the size that PPO's defaults expect.
    return gymnasium.wrappers.TransformReward(env, lambda reward: 100 * np.log1p(reward))


def train(steps: int, seed: int) -> PPO:
    model = PPO(
        "MultiInputPolicy",
        make_vec_env(make_env, n_envs=64, seed=seed),
        n_steps=128,
        batch_size=1024,
        n_epochs=4,
        learning_rate=lambda left: 1e-3 * left,
        # A reward is its own action's result, so only trading costs tie one step to the next.
        gamma=0.5,
        policy_kwargs={
            "features_extractor_class": Features,
            "net_arch": [32],
            "log_std_init": -1.5,
        },
        seed=seed,
    )
    return model.learn(steps)


def show(name: str, result: dict) -> None:
    cells = [
        stats.kernel_score_or_unavailable(result[side], key)
        for side, key in (
            ("train", "sharpe_annualized"),
            ("eval", "sharpe_annualized"),
            ("gap", "sharpe_annualized"),
            ("eval", "deflated_sharpe"),
        )
    ]
    shown = ["none" if stats.is_kernel_score_unavailable(x) else f"{x:.2f}" for x in cells]
    print(f"| {name} | {' | '.join(shown)} | {result['eval']['mean_return']:+.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=2_000_000, help="steps of training")
    parser.add_argument("--episodes", type=int, default=200, help="markets to score on")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)

    model = train(args.steps, args.seed)
    model.save(MODEL)

    print("| Policy | Train Sharpe | Eval Sharpe | Gap | Eval deflated | Eval return |")
    print("|---|---|---|---|---|---|")
    for name, policy in {"PPO": model, **rl.BASELINES}.items():
        show(name, rl.evaluate(policy, "calm", seeds=range(args.episodes), n_symbols=N_SYMBOLS))

    agent = Path(__file__).with_name("ppo_agent.py")
    command = ["run", "stress", "--agent", str(agent), "--no-job", "--out", "ppo-cards"]
    sys.exit(subprocess.call([sys.executable, "-m", "roughtape", *command]))


if __name__ == "__main__":
    main()
