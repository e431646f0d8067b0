"""Execution and market making."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from roughtape import Env, InvalidArgument, RunComplete, rl

IDS = ["Roughtape/Execution-v1", "Roughtape/MarketMaking-v1"]
FAR = 1.0  # With max_offset_bps=200, where nothing trades in a minute.


def play(env, policy, seed=1):
    steps = [(env.reset(seed=seed)[0], 0.0, False, False, {})]
    while not steps[-1][2]:
        steps.append(env.step(policy(steps[-1][0])))
    return steps[1:]


def own_order(env):
    (ticket,) = env._lane._desk.blotter.working.values()
    return ticket.id


@pytest.mark.parametrize("shares", [300, -300])
def test_the_shortfall_is_what_the_same_orders_cost_in_a_recorded_run(shares):
    env = rl.ExecutionEnv(shares=shares, n_steps=3, max_order_size=100, max_offset_bps=100)
    steps = play(env, lambda _: [-1, 1])
    run = Env("ordinary-week", overrides={"symbols": ["ACME"], "every": "10s", "cash": "1m"})
    arrival, fills = run.reset(seed=1)["assets"]["ACME"]["mark_tick"], []
    order = {"type": "MARKET", "asset": "ACME", "side": "BUY" if shares > 0 else "SELL", "qty": 100}
    for _ in range(3):
        run.place_order(**order)
        fills += run.step()["fills"]
    worse = sum(np.sign(shares) * (f["price_tick"] - arrival) * f["qty"] for f in fills)
    bps = 1e4 * (worse + sum(fill["fee_cents"] for fill in fills)) / (300 * arrival)
    assert steps[-1][-1] == {"shortfall_bps": pytest.approx(bps), "position": shares, "rejected": 0}
    assert sum(step[1] for step in steps) == pytest.approx(-bps)


def test_an_order_rests_keeps_its_place_moves_and_is_cancelled():
    env = rl.ExecutionEnv(every="1s", max_offset_bps=200, max_order_size=200)
    env.reset(seed=1)
    seen = env.step([FAR, 0.5])[0]
    (distance, size), first = seen["orders"][0], own_order(env)
    assert distance == pytest.approx(200, abs=10) and size == 0.5
    env.step([distance / 200, 0.5] if distance <= 200 else [FAR, 0.5])
    assert (own_order(env) == first) == (distance <= 200)
    assert env.step([0.5, 1])[0]["orders"][0] == pytest.approx([100, 1], abs=10)
    assert own_order(env) != first
    assert not env.step([0.5, 0])[0]["orders"].any()


def test_what_is_left_at_the_deadline_is_traded_at_market():
    env = rl.ExecutionEnv(n_steps=2)
    *_, (seen, _, terminated, truncated, info) = play(env, lambda _: [0, 0])
    assert terminated and not truncated and info["position"] == 2000
    assert seen["inventory"] == seen["time"] == 0
    with pytest.raises(RunComplete):
        env.step([0, 0])


def test_shares_that_cannot_be_traded_are_charged_for():
    thin = {"npcs": [], "initial_book": {"*": {"levels": 1, "qty_per_level": 500}}, "fees": None}
    env = rl.ExecutionEnv("sideways-chop", shares=1000, n_steps=1, overrides=thin)
    info = play(env, lambda _: [0, 0])[-1][-1]
    assert info["position"] == 500 and info["shortfall_bps"] == pytest.approx(250, abs=10)


@pytest.mark.parametrize("scenario", ["ordinary-week", "flash-crash", "flaky-broker"])
def test_no_order_overshoots_the_goal_or_the_inventory_limit(scenario):
    options = {"every": "1s", "n_steps": 200, "max_offset_bps": 4, "max_order_size": 300}
    for env, low, high in (
        (rl.ExecutionEnv(scenario, shares=700, **options), 0, 700),
        (rl.MarketMakingEnv(scenario, max_inventory=150, **options), -150, 150),
    ):
        env.action_space.seed(0)
        held = [
            step[-1]["position"] for step in play(env, lambda _, e=env: e.action_space.sample())
        ]
        assert low <= min(held) and max(held) <= high and max(map(abs, held)) == high


def test_a_market_makers_rewards_are_its_profit_less_the_penalty():
    env = rl.MarketMakingEnv(n_steps=20, inventory_penalty=7, max_inventory=200)
    steps = play(env, lambda seen: [-1, 1, 1, 0] if seen["time"] > 0.5 else [0, 0, 0, 0])
    held = [step[-1]["position"] for step in steps]
    assert held == [100, *[200] * 18, 0]
    cash = env._lane._desk.account.cash
    assert steps[-1][-1]["profit"] == pytest.approx((cash - 100_000_000) / 100)
    assert sum(step[1] for step in steps) == pytest.approx(steps[-1][-1]["profit"] - 7 * 19.25)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("id", IDS)
def test_lanes_equal_single_envs_exactly(id, mode):
    options = {"n_steps": 4, "max_offset_bps": 5}
    native = gymnasium.make_vec(id, 3, autoreset_mode=mode, **options)
    singles = SyncVectorEnv([lambda: gymnasium.make(id, **options)] * 3, autoreset_mode=mode)
    assert not isinstance(native, SyncVectorEnv)
    assert data_equivalence(native.reset(seed=5), singles.reset(seed=5), exact=True)
    native.action_space.seed(0)
    for _ in range(11):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), singles.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        if mode is AutoresetMode.DISABLED and ours[2].any():
            both = (env.reset(options={"reset_mask": ours[2].copy()}) for env in (native, singles))
            assert data_equivalence(*both, exact=True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(clone):
    env = clone(rl.MarketMakingEnv())
    env.reset(seed=1)
    env.step([-0.5, 1, 0.1, 1])
    other = clone(env)
    assert data_equivalence(env.step([0, 1, 0, 1]), other.step([0, 1, 0, 1]), exact=True)


def test_twap_keeps_an_even_pace():
    env = gymnasium.make(IDS[0], shares=-1000, n_steps=10)
    held = [step[-1]["position"] for step in play(env, rl.twap(env))]
    assert held == list(range(-100, -1001, -100))


def test_avellaneda_and_stoikovs_quotes():
    env = gymnasium.make_vec(IDS[1], 2, n_steps=10, every="10s")
    policy = rl.avellaneda_stoikov(env, gamma=0.01, kappa=0.5, sigma=2)
    quotes = policy({"time": np.array([[0.5], [0.0]]), "inventory": np.array([[0.2], [1.0]])})
    # Risk is 0.01 x 4 x 50 = 2 bp for the one order held, and 100 ln(1.02) = 1.980.
    assert 20 * quotes[:, ::2] == pytest.approx(np.array([[4.98, 0.98], [1.98, 1.98]]), abs=1e-3)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rl.ExecutionEnv(shares=0), "above 0 to buy"),
        (lambda: rl.ExecutionEnv(share=5), 'Did you mean "shares"'),
        (lambda: rl.ExecutionEnv(every="1h"), "ends before the close"),
        (lambda: rl.ExecutionEnv(shares=10**6).reset(), "cannot carry 1,000,000 shares"),
        (lambda: rl.ExecutionEnv("calm"), "bars world"),
        (lambda: rl.MarketMakingEnv(inventory_penalty=-1), "inventory_penalty is a number"),
        (lambda: rl.twap(rl.MarketMakingEnv()), "Execution-v1"),
        (lambda: play(rl.ExecutionEnv(), lambda _: [0, -1]), "A size is from 0 to 1"),
        (lambda: play(rl.ExecutionEnv(), lambda _: [np.nan, 0]), "A price is from -1 to 1"),
        (lambda: play(rl.MarketMakingEnv(), lambda _: [0, 0]), "a price and a size for each side"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InvalidArgument, match=message):
        mistake()
