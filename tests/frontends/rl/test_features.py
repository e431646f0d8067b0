"""A user's own features and reward, and the past of a price file."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from roughtape import DataError, Env, InvalidArgument, replay, rl, run_episode

DAYS = 24
CLOSES = (50 + 5 * np.random.default_rng(0).random((DAYS, 2))).round(2)
COLUMNS = ["High", "volume", "mood"]


def long_file(write, closes=CLOSES, name="p.csv"):
    """The mood is the day's number, and is blank on two days in three. Prices are half adjusted."""
    rows = [
        f"2024-02-{day + 1:02},{symbol},{2 * close + 2},{2 * close},{close},{1000 * day + index},"
        + ("" if day % 3 else str(day))
        for day, both in enumerate(closes)
        for index, (symbol, close) in enumerate(zip("AB", both, strict=True))
    ]
    return write(
        name, "\n".join(["Date,Symbol,High,Close,Adj Close,Volume,Mood", *rows[20:], *rows[:20]])
    )


def stacked(bars):
    return np.stack([bars[name] for name in ("close", *COLUMNS)])


def play(env, seed=0):
    seen, over = [env.reset(seed=seed)[0]], False
    while not over:
        observation, _, terminated, truncated, _ = env.step([0.1, 0.2])
        seen.append(observation)
        over = terminated or truncated
    return seen


def test_warmup_fills_the_window_and_is_not_traded(write):
    seen, info = rl.BarsEnv(data=long_file(write), window=4, warmup=4).reset(seed=0)
    assert info["date"] == "2024-02-05" and (seen["closes"] == 100).all()
    assert seen["returns"] == pytest.approx(CLOSES[1:5] / CLOSES[:4] - 1)


def test_evaluation_takes_its_past_from_the_training_rows_and_loses_no_bar(write):
    options = {"data": long_file(write), "window": 4, "holdout": 0.3}
    cold, warm = (rl.BarsEnv("calm-eval", warmup=n, **options).reset() for n in (0, 4))
    assert cold[1] == warm[1] and warm[0]["returns"].all() and not cold[0]["returns"].any()


def test_each_column_is_what_was_known_at_that_bar(write):
    env = rl.BarsEnv(data=long_file(write), window=2, warmup=3, columns=COLUMNS, features=stacked)
    close, high, volume, mood = play(env)[2]["features"]
    assert close == pytest.approx(100 * CLOSES[3:6] / CLOSES[3])
    assert high == pytest.approx(100 * (CLOSES[3:6] + 1) / CLOSES[3])
    assert volume.tolist() == [[3000, 3001], [4000, 4001], [5000, 5001]]
    assert mood.tolist() == [[3, 3]] * 3


def test_a_different_future_changes_nothing_before_it(write):
    def seen(closes, name):
        data = long_file(write, closes, name)
        return play(rl.BarsEnv(data=data, window=5, warmup=2, columns=COLUMNS, features=stacked))

    one, other = seen(CLOSES, "a.csv"), seen(np.vstack([CLOSES[:12], CLOSES[:11:-1]]), "b.csv")
    np.testing.assert_equal(one[:10], other[:10])
    assert (one[10]["features"] != other[10]["features"]).any()


@pytest.mark.parametrize(("window", "warmup"), [(3, 0), (3, 6), (22, 2)])
def test_the_wrapper_shows_the_features_that_the_env_shows(write, window, warmup):
    keys = {"data": long_file(write), "warmup": warmup, "columns": COLUMNS, "n_days": 12}
    seen = []
    agent = rl.as_agent(lambda o: seen.append(o) or [0.1, 0.2], window=window, features=stacked)
    recording = run_episode(Env("calm", overrides=keys), agent, seed=5)
    np.testing.assert_equal(seen, play(rl.BarsEnv(window=window, features=stacked, **keys), 5)[:-1])
    replay(recording)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_lanes_show_the_features_that_single_envs_show(write, mode):
    options = {"data": long_file(write), "n_days": 3, "window": 4, "warmup": 3}
    options |= {"columns": COLUMNS, "features": stacked}
    lanes = rl.BarsVectorEnv(3, autoreset_mode=mode, **options)
    singles = SyncVectorEnv([lambda: rl.BarsEnv(**options)] * 3, autoreset_mode=mode)
    assert data_equivalence(lanes.reset(seed=1)[0], singles.reset(seed=1)[0], exact=True)
    for _ in range(9):
        ours, theirs = (env.step(np.full((3, 2), 0.2))[:4] for env in (lanes, singles))
        assert data_equivalence(ours, theirs, exact=True)


@pytest.mark.parametrize(
    "text",
    [
        "Date,A.Close,A.rsi,B.Close,B.rsi\n2024-01-02,5,1,6,2\n2024-01-03,5,1,6,2",
        "Price,Close,Close,rsi,rsi\nTicker,A,B,A,B\nDate,,,,\n"
        "2024-01-02,5,6,1,2\n2024-01-03,5,6,1,2",
    ],
)
def test_each_symbol_gets_its_own_column_of_a_wide_file(write, text):
    data = write("wide.csv", text)
    env = rl.BarsEnv(data=data, columns=["rsi"], features=lambda bars: bars["rsi"][-1])
    assert env.reset()[0]["features"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"columns": ["moods"]}, DataError, 'no column "moods". Did you mean "Mood"'),
        ({"columns": ["mood"], "features": None}, InvalidArgument, "only through features"),
        ({"columns": "mood"}, InvalidArgument, "columns"),
        ({"features": lambda bars: bars["mood"]}, InvalidArgument, "have only close"),
        ({"features": ["mood"]}, InvalidArgument, "name them in columns"),
        ({"features": lambda bars: None}, InvalidArgument, "returns an array"),
        ({"features": lambda bars: bars["close"][-5]}, InvalidArgument, "With window=0"),
        ({"features": lambda bars: np.nan}, InvalidArgument, "gave nan at"),
        ({"warmup": DAYS}, InvalidArgument, "leaves train no bars"),
        ({"data": None, "warmup": 3}, InvalidArgument, "warmup is for a price file"),
        ({"data": None, "columns": ["mood"]}, InvalidArgument, "read from a price file"),
    ],
)
def test_a_mistake_is_named(write, options, error, message):
    with pytest.raises(error, match=message):
        rl.BarsEnv(**{"data": long_file(write)} | options).reset()


def test_a_policy_is_evaluated_with_its_features():
    def policy(seen):
        return np.sign(seen["features"]) / 4

    def trend(bars):
        return bars["close"][-1] - bars["close"].mean(axis=0)

    result = rl.evaluate(policy, seeds=range(2), window=9, features=trend)
    assert any(result["eval"]["returns"][0])
    with pytest.raises(InvalidArgument, match="Pass the features="):
        rl.evaluate(policy, seeds=range(2))


def test_gymnasiums_wrappers_give_a_reward_of_ones_own():
    single = gymnasium.wrappers.TransformReward(gymnasium.make("Roughtape/Calm-v1"), np.log1p)
    lanes = gymnasium.make_vec("Roughtape/Calm-v1", 2)
    lanes = gymnasium.wrappers.vector.TransformReward(lanes, np.log1p)
    single.reset(seed=1), lanes.reset(seed=1)
    steps = [single.step([0.2] * 4) for _ in range(5)]
    rewards = [lanes.step([[0.2] * 4] * 2)[1][0] for _ in range(5)]
    assert rewards == [step[1] for step in steps]
    assert sum(rewards) == pytest.approx(np.log(steps[-1][-1]["nav"]))
