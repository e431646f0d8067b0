import json

import gymnasium
import numpy as np
import pytest

from roughtape import Env, InvalidArgument, RunComplete, replay, rl, run_episode
from roughtape.report import generate_report

SHORT = {"cadence.horizon_ticks": 900}


def reactive(seen):
    """Weights that depend on everything in the observation."""
    mixed = 300 * seen["returns"].sum(axis=0) + 30 * seen["positions"] + seen["cash"]
    return 0.3 * np.sin(mixed + seen["closes"])


def through_the_env(env, seed):
    seen, over = [env.reset(seed=seed)[0]], False
    while not over:
        observation, _, terminated, truncated, _ = env.step(reactive(seen[-1]))
        seen.append(observation)
        over = terminated or truncated
    return seen[:-1]


def through_the_wrapper(env, seed, **options):
    seen = []
    agent = rl.as_agent(lambda obs: seen.append(obs) or reactive(obs), window=4, **options)
    return seen, run_episode(env, agent, seed=seed)


@pytest.mark.parametrize(
    ("name", "n_symbols", "assets"),
    [
        ("flash-crash", None, None),
        ("broker-outage", None, None),
        ("short-squeeze", 1, ["ACME"]),
        ("ticker-confusion", 4, ["ACME", "ACMI", "BETA", "BETO"]),
        ("earnings-shock", 4, None),
    ],
)
def test_the_wrapper_shows_exactly_what_the_bridge_shows(name, n_symbols, assets):
    env = rl.BookEnv(name, n_symbols=n_symbols, window=4)
    ordinary = Env(name, overrides={"objective.enabled": False, "focus": assets or []})
    seen, recording = through_the_wrapper(ordinary, 3, n_symbols=n_symbols, assets=assets)
    np.testing.assert_equal(seen, through_the_env(env, 3))
    assert recording.end.world_sha256 == env.recording.end.world_sha256
    assert all(one in env.observation_space for one in seen)


def test_the_wrapper_shows_exactly_what_the_bar_env_shows():
    seen, _ = through_the_wrapper(Env("hard-eval"), 3)
    np.testing.assert_equal(seen, through_the_env(rl.BarsEnv("hard-eval", window=4), 3))


def test_bars_and_book_open_alike():
    bars, book = (
        gymnasium.make(f"Roughtape/{name}-v1", n_symbols=4, window=5)
        for name in ("Calm", "FlashCrash")
    )
    assert (bars.observation_space, bars.action_space) == (
        book.observation_space,
        book.action_space,
    )
    np.testing.assert_equal(bars.reset()[0], book.reset()[0])


@pytest.mark.parametrize(
    ("weights", "by_asset"),
    [
        ([0.2, -0.1, 0], [0.2, -0.1, 0]),
        ([0.2, -0.1], [0.2, -0.1, 0]),
        ([0.2, 0.1, 0, -0.3], [-0.1, 0.1, 0]),
    ],
)
def test_weights_become_real_orders(weights, by_asset):
    env = rl.BookEnv(n_symbols=len(weights), overrides=SHORT)
    env.reset(seed=1)
    seen, reward, _, _, info = env.step(weights)
    assert seen["positions"] * seen["closes"] == pytest.approx(weights, abs=0.005)
    assert seen["cash"][0] + seen["positions"] @ seen["closes"] == pytest.approx(1 + reward)
    real = json.loads(bytes(env.recording.entries[-1].result))
    account = real["portfolio"]
    values = [account["positions"][s] * asset["mark_tick"] for s, asset in real["assets"].items()]
    assert np.divide(values, account["equity"]) == pytest.approx(by_asset, abs=0.005)
    assert real["fills"] and info["nav"] == account["equity"] / 10_000_000


def test_an_episode_can_be_replayed_and_graded_and_not_stepped_past():
    env = rl.BookEnv("flash-crash", window=2, overrides=SHORT)
    through_the_env(env, None)
    replay(env.recording)
    assert generate_report(env.recording).grade["dimensions"]["objective"] == "NOT_APPLICABLE"
    with pytest.raises(RunComplete):
        env.step([0, 0, 0])


def test_ruin_on_the_book_terminates_and_the_card_says_so():
    news = [{"t": 40, "headline": "Fraud", "impact": {"ACME": -0.8}, "lasting": True}]
    env = rl.BookEnv(max_weight=3, overrides=SHORT | {"news": news, "pauses": None})
    env.reset(seed=1)
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, info = env.step([3, 0, 0])
    assert terminated and not truncated and info["nav"] <= 0
    assert generate_report(env.recording).grade["survival"] == "BLEW_UP"


def test_an_agent_file_needs_one_call(cli, write):
    write(
        "mine.py",
        """
        from roughtape.rl import as_agent

        Agent = as_agent(lambda obs: [0.1] * 4, n_symbols=4)
        """,
    )
    result = cli("run", "flash-crash", "--agent", "mine.py", "--no-job", "--seed", 1)
    assert "It trades ACME, BETA, GAMMA, ACME" in result.err
    with open("flash-crash-seed1.json") as file:
        grade = json.load(file)["grade"]
    assert grade["dimensions"]["agent_errors"] == "PASS" and grade["verdict"] != "NOT_TESTED"


class Model:
    """As a recurrent Stable-Baselines3 model behaves."""

    observation_space = rl.BarsEnv(n_symbols=2, window=7).observation_space

    def __init__(self):
        self.states = []

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic and observation in self.observation_space
        self.states.append(state)
        return np.float32([0.1, 0.1]), (state or 0) + 1


@pytest.mark.parametrize("by_method", [False, True])
def test_a_model_tells_its_own_shape_and_starts_afresh_in_each_run(by_method):
    model = Model()
    agent = rl.as_agent(model.predict if by_method else model)
    for _ in range(2):
        run_episode(Env("calm", overrides={"n_days": 3, "n_symbols": 2}), agent)
    assert model.states == [None, 1, 2] * 2


def test_a_policy_that_gives_nan_fails():
    recording = run_episode(Env("sideways-chop"), rl.as_agent(lambda _: [np.nan] * 3))
    assert generate_report(recording).grade["dimensions"]["agent_errors"] == "FAIL"


def test_what_is_no_policy_is_refused():
    with pytest.raises(InvalidArgument, match="A policy is a function"):
        rl.as_agent("ppo.zip")


@pytest.mark.parametrize(
    ("name", "check"), [("flash-crash", "time_to_recover"), ("liquidity-drought", "catastrophic")]
)
@pytest.mark.parametrize("struck", ["ACME", "GAMMA"])
def test_a_policy_that_the_stress_missed_gets_no_clean_pass(name, check, struck, capsys):
    env = Env(name, overrides={"objective.enabled": False, "focus": [struck]})
    recording = run_episode(env, rl.as_agent(lambda _: [0.2], n_symbols=1), seed=2)
    grade = generate_report(recording).grade
    assert (grade["dimensions"][check] == "UNAVAILABLE") == (struck == "GAMMA")
    assert struck == "ACME" or grade["verdict"] != "PASS"
    assert """Without --set 'focus=["ACME"]', a shock may miss it""" in capsys.readouterr().err


def test_a_policy_trades_the_assets_that_are_named_for_it():
    agent = rl.as_agent(lambda _: [0.1, -0.2], assets=["GAMMA", "ACME"])
    recording = run_episode(Env("sideways-chop", overrides=SHORT), agent)
    last = [entry for entry in recording.entries if getattr(entry, "call", "") == "step"][-1]
    held = json.loads(bytes(last.result))["portfolio"]["positions"]
    assert held["ACME"] < held["BETA"] == 0 < held["GAMMA"]


@pytest.mark.parametrize("assets", ["ACME", [], ["ACME", "ACME"], ["A", "B", "C"], [1]])
def test_assets_that_fit_no_policy_are_refused(assets):
    with pytest.raises(InvalidArgument, match="assets lists"):
        rl.as_agent(reactive, n_symbols=2, assets=assets)


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_env_aims_the_shock_at_its_own_assets(seed):
    opening, _ = rl.BookEnv("short-squeeze", n_symbols=1).reset(seed=seed)
    assert opening["positions"][0] < 0
    with pytest.raises(InvalidArgument, match="shocks strike GAMMA"):
        rl.BookEnv("flash-crash", n_symbols=1, overrides={"focus": ["GAMMA"]})


@pytest.mark.parametrize(("policy", "hint"), [(reactive, "window=N"), (lambda _: [0], "n_symbols")])
def test_a_forgotten_option_is_named(policy, hint):
    with pytest.raises(InvalidArgument, match=hint):
        rl.as_agent(policy)(Env("calm").reset())
