"""A policy of daily bars, in the scenarios of days."""

import copy

import gymnasium
import numpy as np
import pytest

from roughtape import Env, InvalidArgument, replay, rl, run_episode
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.episode.training import training_of
from roughtape.report import generate_report

HALF = [0.3, 0.1, 0.1]
TWO_DAYS = {"calendar.days": 2, "calendar.min_turns": 0}


def everything(bars):
    return np.stack([bars[name] for name in ("open", "high", "low", "close", "volume")])


def through_the_env(env, seed):
    seen, over = [env.reset(seed=seed)[0]], False
    while not over:
        observation, _, terminated, truncated, _ = env.step(HALF)
        seen.append(observation)
        over = terminated or truncated
    return seen


def through_the_wrapper(name, overrides, **options):
    seen = []
    agent = rl.as_agent(lambda obs: seen.append(obs) or HALF, **options)
    return seen, run_episode(Env(name, overrides=overrides), agent, seed=3)


@pytest.mark.parametrize("count", [1, 4])
def test_a_policy_of_another_size_gets_no_hint_where_shocks_aim_themselves(capsys, count):
    agent = rl.as_agent(lambda obs: [0.1] * count, n_symbols=count)
    run_episode(Env("stock-split", overrides={"every": "1d", "calendar.days": 2}), agent, seed=3)
    said = capsys.readouterr().err
    assert "focus" not in said and ("add up" in said) == (count == 4)


def test_the_card_says_whole_why_a_files_column_is_missing():
    agent = rl.as_agent(lambda obs: HALF, window=2, features=lambda bars: bars["my_rsi_14"][-1])
    recording = run_episode(Env("half-day", overrides={"every": "1d"}), agent, seed=3)
    (found,) = (one for one in generate_report(recording).findings if one.id == "agent_errors")
    assert "a sign-off's simulated market has none" in found.evidence[0].text
    assert found.evidence[0].text.endswith("close and volume.")
    assert "`as_agent`" in found.advice


def test_the_window_starts_full_of_returns_from_one_open_to_the_next():
    first, _ = gymnasium.make("Roughtape/OrdinaryWeek-v1", window=250).reset(seed=3)
    env = Env("ordinary-week")
    mark = env.reset(seed=3)["assets"]["BETA"]["mark_tick"]
    bars = env.call("get_bars", asset="BETA", timeframe="1Day", limit=250)["bars"]
    prices = np.array([bar["open"] for bar in bars] + [mark])
    assert first["returns"][:, 1] == pytest.approx(prices[1:] / prices[:-1] - 1)
    trained_on = rl.BarsEnv("hard", window=250, n_days=250)
    trained_on.reset(seed=3)
    known = [trained_on.step([0] * 4)[0] for _ in range(250)][-1]["returns"].std()
    assert 0.5 < first["returns"].std() / known < 2


@pytest.mark.parametrize(
    ("name", "every", "run_every"),
    [("ordinary-week", "1d", "1h"), ("bad-data", "1d", "1d"), ("trading-halt", "1h", "1h")],
)
def test_the_wrapper_decides_when_the_env_does_and_sees_the_same(name, every, run_every, capsys):
    options = {"window": 5, "every": every, "features": everything}
    env = rl.BookEnv(name, overrides=TWO_DAYS, **options)
    seen, _ = through_the_wrapper(name, TWO_DAYS | {"every": run_every}, **options)
    np.testing.assert_equal(seen, through_the_env(env, 3)[:-1])
    assert len(seen) == (2 if every == "1d" else 14) and not capsys.readouterr().err
    assert all(one in env.observation_space for one in seen)
    replay(env.recording)


def test_a_split_is_no_crash_and_changes_no_weight():
    env = gymnasium.make("Roughtape/StockSplit-v1", window=3, features=everything)
    seen = through_the_env(env, 1)
    recording = env.unwrapped.recording
    assert recording.observations[len(seen) - 1]["corporate_actions"][0]["ratio"] == 4
    for one in seen[1:]:
        assert np.abs(one["returns"]).max() < 0.2
        assert one["positions"] * one["closes"] == pytest.approx(HALF, abs=0.05)
        assert one["features"][:4].min() > 70 and one["features"][:4].max() < 130


def test_features_hold_no_bar_that_has_not_ended():
    env = rl.BookEnv("ordinary-week", every="1d", window=2, features=lambda bars: bars["volume"])
    before = env.reset(seed=1)[0]["features"]
    after = copy.deepcopy(env).step([0, 0, 0])[0]["features"]
    assert (after[:-1] == before[1:]).all() and (after[-1] != before[-1]).all()


def test_a_policy_that_is_run_too_seldom_says_so(capsys):
    through_the_wrapper("ordinary-week", TWO_DAYS | {"every": "1d"}, every="1h")
    assert "Run it with --every 1h" in capsys.readouterr().err


def test_a_policy_is_never_run_on_an_empty_window():
    with pytest.raises(InvalidArgument, match="Pass them on"):
        rl.as_agent(lambda _: HALF, window=5).decide(Env("ordinary-week").reset())


def test_agents_in_one_book_start_with_a_full_window():
    pytest.importorskip("pettingzoo")
    options = {"window": 4, "overrides": {"every": "1d"}}
    seen, _ = rl.ParallelBookEnv("ordinary-week", **options).reset(seed=1)
    alone, _ = rl.BookEnv("ordinary-week", **options).reset(seed=1)
    np.testing.assert_equal(seen["agent_1"], alone)
    assert alone["returns"].any()


def test_only_a_policy_has_its_own_cadence(write):
    write("daily.py", "from roughtape.rl import as_agent\nAgent = as_agent(len)\n")
    write("bot.py", "class Agent:\n    every = '5m'\n    def decide(self, seen): return []\n")
    refs = ("daily.py", "bot.py", "builtin:idle", "cmd:never started")
    told = [training_of(AgentSpec(ref)) for ref in refs]
    assert told == [{"every": "1d", "symbols": None}, None, None, None]
