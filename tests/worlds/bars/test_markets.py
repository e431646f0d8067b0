import hashlib
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import roughtape
from roughtape import rl
from roughtape._engine import daily
from roughtape._stats.stylised import autocorrelation, excess_kurtosis, tail_index


def path_of(env, days=5, **reset):
    env.reset(**reset)
    flat = np.zeros(env.action_space.shape)
    return np.array([env.step(flat)[0]["closes"] for _ in range(days)])


def log_returns(tier, lanes=16, days=5030):
    """Indexed by lane, symbol and day."""
    env = gymnasium.make_vec(f"Roughtape/{tier}-Eval-v1", lanes, n_symbols=2, n_days=days)
    closes = path_of(env, days, seed=500)
    return np.diff(np.log(closes), axis=0).transpose(1, 2, 0)


def test_calm_is_near_the_sp500_of_1999_to_2018():
    returns = log_returns("Calm")

    def median(measure):
        return np.median([measure(lane[0]) for lane in returns])

    # The index has 19%, 8.2, 2.93, -0.07, 0.24 and 0.29.
    assert 0.16 < median(np.std) * 252**0.5 < 0.23
    assert 5 < median(excess_kurtosis) < 12
    assert 2.6 < median(tail_index) < 3.5
    assert abs(median(lambda r: autocorrelation([r], 1))) < 0.07
    assert 0.18 < median(lambda r: autocorrelation([abs(r)], 1)) < 0.32
    assert 0.18 < median(lambda r: autocorrelation([abs(r)], 10)) < 0.32
    assert 0.4 < np.median([np.corrcoef(lane)[0, 1] for lane in returns]) < 0.75


def test_each_tier_is_wilder_than_the_last():
    tiers = [log_returns(tier, days=2000) for tier in ("Calm", "Hard", "Extreme")]
    for measure in (np.std, lambda returns: (abs(returns) > 0.08).mean()):
        calm, hard, extreme = map(measure, tiers)
        assert 1.2 * calm < hard < extreme / 1.2


def test_momentum_pays_only_where_there_is_a_trend():
    def sharpe(**overrides):
        env = gymnasium.make_vec("Roughtape/Calm-Eval-v1", 400, window=20, overrides=overrides)
        seen, rewards = env.reset(seed=0)[0], []
        for _ in range(120):
            trend = seen["returns"].sum(axis=1)
            weights = np.clip(3 * (trend - trend.mean(axis=1, keepdims=True)), -1, 1)
            seen, reward, *_ = env.step(weights)
            rewards.append(reward)
        return np.mean(rewards) / np.std(rewards) * 252**0.5

    assert 0.5 < sharpe() < 2.5
    assert sharpe(**{"market.trend_sd": 0}) < 0


def test_training_and_evaluation_share_no_market():
    def markets(id):
        closes = path_of(gymnasium.make_vec(id, 5000), 2, seed=0)
        return {closes[:, lane].tobytes() for lane in range(5000)}

    assert len(markets("Roughtape/Calm-v1") | markets("Roughtape/Calm-Eval-v1")) == 10_000


def test_an_unseeded_reset_draws_a_new_market_and_a_seed_fixes_all_that_follow():
    def three(**reset):
        env = rl.BarsEnv()
        return [path_of(env, **reset).tobytes(), path_of(env).tobytes(), path_of(env).tobytes()]

    assert three(seed=1) == three(seed=1)
    assert len({*three(seed=1), *three(seed=2), *three(), *three()}) == 12


def test_a_salt_makes_every_seed_new():
    assert (path_of(rl.BarsEnv(), seed=1) != path_of(rl.BarsEnv(salt="x"), seed=1)).all()


def test_the_opening_is_the_same_for_every_seed_and_info_names_none():
    env = rl.BarsEnv(window=3)
    assert repr(env.reset(seed=1)) == repr(env.reset(seed=987_654_321))
    assert set(env.step(np.zeros(4))[4]) == {"nav", "cost"}


def test_more_symbols_or_days_change_no_earlier_price():
    small = path_of(rl.BarsEnv(n_symbols=2, n_days=5), seed=3)
    assert (path_of(rl.BarsEnv(n_symbols=6, n_days=500), seed=3)[:, :2] == small).all()


def test_the_window_holds_past_returns_oldest_first():
    env = rl.BarsEnv(window=3)
    closes = [env.reset(seed=2)[0]["closes"].copy()]
    for day in range(1, 6):
        seen = env.step(np.zeros(4))[0]
        closes.append(seen["closes"].copy())
        past = [np.zeros(4)] * 3 + [closes[i + 1] / closes[i] - 1 for i in range(day)]
        assert (seen["returns"] == past[-3:]).all()
        seen["closes"][:] = seen["returns"][:] = 7  # The caller's copy is its own.


def digest(id):
    env = gymnasium.make(id, window=2)
    sha = hashlib.sha256()
    for seed in (7, None):
        env.reset(seed=seed)
        for day in range(120):
            seen, reward, *_ = env.step([(day * (i + 3) % 11 - 5) / 8 for i in range(4)])
            for key in sorted(seen):
                sha.update(seen[key].astype("<f8").tobytes())
            sha.update(struct.pack("<d", reward))
    return sha.hexdigest()[:16]


# A change to any of these is a change of rules: register it as -v2, and keep -v1 as it is.
GOLDEN = {
    "Roughtape/Calm-v1": "5d9ce031438790e1",
    "Roughtape/Calm-Eval-v1": "ae2221daf416ba28",
    "Roughtape/Hard-v1": "bfee18c4695189ba",
    "Roughtape/Hard-Eval-v1": "fe69f57505b3bc4c",
    "Roughtape/Extreme-v1": "bed76ff8c9903642",
    "Roughtape/Extreme-Eval-v1": "75ffb097d08d72ac",
}


@pytest.mark.parametrize("id", GOLDEN)
def test_the_v1_rules_are_pinned(id):
    assert digest(id) == GOLDEN[id]


def test_the_interpreted_engine_gives_the_same_digests(tmp_path):
    sources_only = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(roughtape.__file__).parent, tmp_path / "roughtape", ignore=sources_only)
    done = subprocess.run(
        [sys.executable, __file__],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.split() == [".py", *GOLDEN.values()]


if __name__ == "__main__":
    print(Path(daily.__file__).suffix, *map(digest, GOLDEN))
