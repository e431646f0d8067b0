import json

import numpy as np
import pytest

from roughtape import InvalidArgument, rl


def test_the_scores_are_those_of_the_envs_rewards():
    result = rl.evaluate(lambda _: [0.5, 0.5], "hard", seeds=[4, 9], n_symbols=2, n_days=30)
    sharpes = []
    for side, name in (("train", "hard"), ("eval", "hard-eval")):
        env, rewards = rl.BarsEnv(name, n_symbols=2), []
        for seed in (4, 9):
            env.reset(seed=seed)
            rewards += [env.step([0.5, 0.5])[1] for _ in range(30)]
        sharpes.append(np.mean(rewards) / np.std(rewards, ddof=1) * 252**0.5)
        assert result[side]["sharpe_annualized"] == pytest.approx(sharpes[-1])
    assert result["gap"]["sharpe_annualized"] == pytest.approx(sharpes[0] - sharpes[1])
    assert json.loads(json.dumps(result, allow_nan=False)) == result


def test_a_policy_that_learnt_its_markets_by_heart_shows_a_wide_gap():
    env, known = rl.BarsEnv(), {}
    for seed in range(5):
        closes = env.reset(seed=seed)[0]["closes"]
        for _ in range(120):
            after = env.step(np.zeros(4))[0]["closes"]
            known[closes.tobytes()], closes = np.sign(after - closes) / 4, after
    result = rl.evaluate(lambda o: known.get(o["closes"].tobytes(), [0.25] * 4), seeds=range(5))
    assert result["train"]["rank_eligible"] and not result["eval"]["rank_eligible"]
    assert result["gap"]["sharpe_annualized"] > 10


def test_flat_has_a_reason_and_no_score():
    result = rl.evaluate(rl.BASELINES["flat"], seeds=range(2), n_days=5)
    assert result["eval"]["deflated_sharpe"] is None
    assert "constant" in result["gap"]["deflated_sharpe"]
    assert "constant" in result["eval"]["deflated_sharpe_ci"]


def test_a_price_file_is_split_in_time_and_counted_once(write):
    rows = [f"2024-01-{day:02},{100 + day % 3}" for day in range(1, 22)]
    path = write("X.csv", "\n".join(["Date,Close", *rows]))
    result = rl.evaluate(rl.BASELINES["momentum"], data=path, allow_short=False)
    assert [result[side]["pooled_observations"] for side in ("train", "eval")] == [14, 6]
    assert result["eval"]["deflated_sharpe_ci"].startswith("a price file is one history")
    with pytest.raises(InvalidArgument, match="same bars"):
        rl.evaluate(rl.BASELINES["momentum"], data=path, holdout=0)
