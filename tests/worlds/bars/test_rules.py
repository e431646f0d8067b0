import math

import gymnasium
import numpy as np
import pytest

import roughtape.rl
from roughtape import InvalidArgument, RunComplete, RunNotStarted

FREE = {"fee_bps": 0, "spread_bps": 0, "impact_bps": 0, "financing_bps": 0}

pytestmark = pytest.mark.filterwarnings("ignore:.*in one bar")


@pytest.fixture
def env_on(write):
    """Two symbols. A goes 50, 55, 44, 132, and B goes 20, 20, 25, 25. The last gap is 3 days."""
    path = write(
        "two.csv",
        """\
        date,A,B
        2024-01-03,50,20
        2024-01-04,55,20
        2024-01-05,44,25
        2024-01-08,132,25
        """,
    )

    def env_on(**options):
        env = roughtape.rl.BarsEnv(data=path, **FREE | options)
        env.reset(seed=0)
        return env

    return env_on


def test_a_reward_is_the_result_of_its_own_action(env_on):
    env = env_on()
    rewards = [env.step(action)[1] for action in ([0.5, 0], [-1, 0.4], [0, 0])]
    assert rewards == pytest.approx([0.05, 0.2 + 0.1, 0])


def test_the_account_is_scaled_to_prices_of_100_and_equity_of_1(env_on):
    observation, _, _, _, info = env_on().step([0.5, -0.25])
    assert observation["closes"] == pytest.approx([110, 100])
    assert observation["positions"] == pytest.approx([0.005, -0.0025])
    assert observation["cash"] == pytest.approx([0.75])
    assert info == {"nav": pytest.approx(1.05), "cost": 0, "date": "2024-01-04"}


@pytest.mark.parametrize(
    ("costs", "weights", "cost"),
    [
        ({"fee_bps": 10}, [0, 0.25], 0.25 * 0.001),
        ({"fee_bps": 10}, [0, -0.25], 0.25 * 0.001),
        ({"spread_bps": 10}, [0, 0.25], 0.25 * 0.0005),
        ({"impact_bps": 100}, [0, 0.25], 0.25 * 0.01 * 0.5),
        ({"impact_bps": 100}, [0, 1], 0.01),
        ({"financing_bps": 1000}, [0, 1], 0),
        ({"financing_bps": 1000}, [0, -0.5], 0.5 * 0.1 / 365.25),
        ({"financing_bps": 1000, "max_weight": 3}, [0, 3], 2 * 0.1 / 365.25),
    ],
)
def test_each_cost_is_as_worked_by_hand(env_on, costs, weights, cost):
    _, reward, _, _, info = env_on(**costs).step(weights)
    assert (-reward, info["cost"]) == pytest.approx((cost, cost), abs=1e-15)


def test_financing_runs_over_a_weekend(env_on):
    env = env_on(financing_bps=1000)
    env.step([0, 0]), env.step([0, 0])
    assert env.step([0, -1])[1] == pytest.approx(-3 * 0.1 / 365.25)


def test_only_the_change_in_a_position_pays(env_on):
    env = env_on(fee_bps=100)
    env.step([0, 0.5])
    # Equity is now 0.995, so half of it is 0.0025 less than is held.
    assert env.step([0, 0.5])[4]["cost"] == pytest.approx(0.0025 * 0.01)


def test_ruin_terminates_and_the_last_bar_truncates(env_on):
    ruined, survivor = env_on(), env_on()
    for env in (ruined, survivor):
        assert [env.step([0, 0])[2:4] for _ in range(2)] == [(False, False)] * 2
    assert ruined.step([-1, 0])[1:4] == (pytest.approx(-2), True, False)
    assert survivor.step([0, 0])[2:4] == (False, True)
    for env in (ruined, survivor):
        with pytest.raises(RunComplete, match="reset"):
            env.step([0, 0])


def test_rewards_compound_to_the_equity_that_the_observation_shows():
    env = gymnasium.make("Roughtape/Extreme-v1", max_weight=0.5)
    env.reset(seed=5)
    env.action_space.seed(5)
    steps = [env.step(env.action_space.sample()) for _ in range(120)]
    last, _, _, truncated, info = steps[-1]
    assert truncated
    assert math.prod(1 + step[1] for step in steps) == pytest.approx(info["nav"])
    assert last["cash"][0] + last["positions"] @ last["closes"] == pytest.approx(info["nav"])


@pytest.mark.parametrize(
    "action",
    [[0.1], [[0.1, 0.1]], [math.nan, 0], [0, math.inf], [1.01, 0], ["1", "0"], None, [[1], 1], {}],
)
def test_a_bad_action_is_a_typed_error_and_changes_nothing(env_on, action):
    env = env_on()
    with pytest.raises(roughtape.rl.InvalidAction):
        env.step(action)
    assert env.step([1, 0])[1] == pytest.approx(0.1)


def test_the_limits_bind_and_their_float32_ends_are_allowed(env_on):
    env = env_on(max_weight=0.1, allow_short=False)
    env.step(env.action_space.high)
    with pytest.raises(InvalidArgument, match=r"action\[1\] is -0.01. A weight is from 0 to 0.1"):
        env.step([0, -0.01])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fee_bps": -1}, "fee_bps"),
        ({"impact_bps": math.nan}, "finite"),
        ({"n_days": 0}, "n_days"),
        ({"n_days": 10**9}, "n_days"),
        ({"n_symbols": 2.5}, "n_symbols"),
        ({"max_weight": 0}, "max_weight"),
        ({"window": -1}, "window"),
        ({"holdout": 0.2}, "Give data"),
        ({"n_day": 5}, 'Did you mean "n_days"'),
        ({"scenario": "flash-crash"}, "trading world"),
    ],
)
def test_a_bad_option_is_a_typed_error(options, words):
    with pytest.raises(InvalidArgument, match=words):
        roughtape.rl.BarsEnv(**options)


def test_numpy_numbers_serve_as_options_and_seeds():
    env = roughtape.rl.BarsEnv(n_symbols=np.int64(2), max_weight=np.float32(0.5))
    with pytest.raises(RunNotStarted):
        env.step([0, 0])
    assert env.reset(seed=np.uint32(7))[0]["closes"].shape == (2,)
