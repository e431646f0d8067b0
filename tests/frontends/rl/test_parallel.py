import warnings

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

from roughtape import RunComplete, rl

FLAT, LONG = [0, 0, 0], [0.5, 0, 0]


def book(ticks=300, overrides=None, **options):
    overrides = {"cadence.horizon_ticks": ticks, **(overrides or {})}
    return rl.ParallelBookEnv(overrides=overrides, **options)


def to_the_end(env, *weights):
    env.reset(seed=2)
    while env.agents:
        *_, infos = env.step(dict(zip(env.possible_agents, weights, strict=True)))
    return infos


def test_it_passes_pettingzoos_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(book(n_agents=3, window=2), num_cycles=30)
        parallel_seed_test(book, num_cycles=10)
    turns = parallel_to_aec(book())
    turns.reset(seed=1)
    assert turns.agent_selection == "agent_0"


def test_one_agents_buying_lifts_the_price_that_another_sees():
    def close(weight, seed):
        env = book(max_weight=3)
        env.reset(seed=seed)
        return env.step({"agent_0": FLAT, "agent_1": [weight, 0, 0]})[0]["agent_0"]["closes"][0]

    assert np.mean([close(2, seed) - close(-2, seed) for seed in range(10)]) > 0.05


def test_no_seat_trades_first_more_often():
    env, firsts = book(), 0
    for seed in range(100):
        env.reset(seed=seed)
        rewards = env.step({"agent_0": LONG, "agent_1": LONG})[1]
        firsts += rewards["agent_0"] > rewards["agent_1"]
    assert 35 <= firsts <= 65


def test_an_unscorable_agent_ranks_below_a_loser_with_the_reason():
    env = book(n_agents=4, overrides={"fees.taker_bps": 100})
    infos = to_the_end(env, FLAT, LONG, [-0.2, 0.1, 0], FLAT)
    first, second, *last = infos["agent_0"]["ranking"]
    assert first["deflated_sharpe"] >= second["deflated_sharpe"]
    assert second["nav"] < 1 and second["reason"] is None
    assert [(row["agent"], row["rank"]) for row in last] == [("agent_0", 3), ("agent_3", 3)]
    assert last[0]["deflated_sharpe"] is None and "constant" in last[0]["reason"]
    assert infos["agent_3"]["rank"] == 3
    with pytest.raises(RunComplete):
        env.step({})


def test_a_ruined_agent_leaves_and_ranks_last():
    news = [{"t": 40, "headline": "Fraud", "impact": {"ACME": -0.8}, "lasting": True}]
    env = book(900, {"news": news, "pauses": None}, max_weight=3)
    infos = to_the_end(env, [3, 0, 0], FLAT)
    assert list(infos) == ["agent_1"]
    assert infos["agent_1"]["ranking"][-1]["reason"] == "it lost all of its equity"


@pytest.mark.parametrize("actions", [{"agent_0": LONG}, {"agent_0": LONG, "agent_1": [9, 0, 0]}])
def test_a_bad_action_sends_nobodys_orders(actions):
    env = book()
    env.reset(seed=1)
    with pytest.raises(rl.InvalidAction, match="agent_1"):
        env.step(actions)
    assert env.step({"agent_0": FLAT, "agent_1": FLAT})[1] == {"agent_0": 0, "agent_1": 0}
