"""Scoring a policy on the evaluation markets, beside the markets that it may have trained on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._core.scenario import MAX_SEED
from roughtape._frontends.rl.bars_env import BarsEnv
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._stats.arguments import whole
from roughtape._stats.kernel import (
    KernelScoreUnavailable,
    kernel_score_difference,
    kernel_score_or_unavailable,
)
from roughtape._stats.score import score_runs
from roughtape._stats.seeds import deflated_sharpe_ci
from roughtape._worlds.bars.agents.baselines import Baseline
from roughtape._worlds.bars.agents.policy import Policy

DEFAULT_HOLDOUT = 0.3
_ONE_HISTORY = "a price file is one history, so there is no interval over seeds"


def evaluate(
    policy: object,
    scenario: ScenarioSource = "calm",
    *,
    seeds: Iterable[int] = range(100),
    n_trials: int = 0,
    window: int | None = None,
    overrides: Overrides = None,
    **options: Any,
) -> Json:
    """A JSON-ready dict of `train`, `eval` and `gap`. `options` are those of `BarsEnv`.

    Each side is a `score_runs` result, with `returns` for each episode, `mean_return`, and
    `deflated_sharpe_ci` over seeds. `gap` is train less eval. What cannot be scored has a reason.
    """
    actor = Policy(policy, options.pop("n_symbols", None), window)
    if isinstance(seeds, int):
        raise InvalidArgument(f"seeds lists the seeds, such as range({seeds}).")
    seeds = list(dict.fromkeys(whole("A seed", seed, 0, MAX_SEED) for seed in seeds))
    if not seeds:
        raise InvalidArgument("seeds is empty. Give some, such as range(100).")
    if options.get("data") is not None:
        options.setdefault("holdout", DEFAULT_HOLDOUT)
    sides = {}
    for mode in ("train", "eval"):
        settings = {**(overrides or {}), "mode": mode}
        env = BarsEnv(
            scenario, n_symbols=actor.n_symbols, window=actor.window, overrides=settings, **options
        )
        spec = env._markets.spec
        if spec.prices and not spec.holdout:
            raise InvalidArgument("With no holdout, train and eval are the same bars. Set holdout.")
        if spec.prices and spec.n_days:
            raise InvalidArgument("Overlapping stretches would count a bar twice. Drop n_days.")
        # A price file holds one history, and a second run of it is no more evidence.
        returns = [_play(env, actor, seed) for seed in seeds[: 1 if spec.prices else None]]
        sides[mode] = _scored(returns, n_trials, env.periods_per_year, bool(spec.prices))
    gap = {
        key: kernel_score_difference(
            *(kernel_score_or_unavailable(side, key) for side in sides.values())
        )
        for key in ("sharpe_annualized", "deflated_sharpe")
    }
    gap["mean_return"] = sides["train"]["mean_return"] - sides["eval"]["mean_return"]
    return sides | {"gap": gap}


def _play(env: BarsEnv, actor: Policy, seed: int) -> list[float]:
    observation, _ = env.reset(seed=seed)
    actor.begin()
    rewards: list[float] = []
    over = False
    while not over:
        action: Any = actor.act(observation)
        if isinstance(actor.given, Baseline):
            action = env._limits.clip(action)
        observation, reward, terminated, truncated, _ = env.step(action)
        rewards.append(reward)
        over = terminated or truncated
    return rewards


def _scored(
    returns: list[list[float]], n_trials: int, periods_per_year: float, from_file: bool
) -> Json:
    score = score_runs(returns, n_trials, periods_per_year)
    interval = _ONE_HISTORY if from_file else _interval(returns, n_trials, periods_per_year)
    mean = float(np.mean([np.prod(np.add(episode, 1)) - 1 for episode in returns]))
    return score | {"deflated_sharpe_ci": interval, "mean_return": mean, "returns": returns}


def _interval(returns: list[list[float]], n_trials: int, periods_per_year: float) -> Json | str:
    try:
        return deflated_sharpe_ci(returns, n_trials, periods_per_year=periods_per_year)
    except KernelScoreUnavailable as cause:
        return cause.reason
