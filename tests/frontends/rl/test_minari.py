import numpy as np
import pytest

from roughtape import DataError, Env, InvalidArgument, rl, run_episode


@pytest.fixture(autouse=True)
def _own_datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def policy(seen):
    return np.float32(0.3 * np.sin(seen["closes"]))


@pytest.mark.parametrize(
    ("make", "name", "overrides"),
    [
        (rl.BarsEnv, "hard", {"n_days": 12}),
        (rl.BookEnv, "sideways-chop", {"cadence.horizon_ticks": 300}),
    ],
)
def test_a_dataset_loads_back_as_what_the_env_gives(tmp_path, make, name, overrides):
    for seed in (1, 1, 2):  # The second run of seed 1 replaces the first.
        path = tmp_path / "runs" / f"{seed}.jsonl"
        run_episode(Env(name, overrides=overrides), rl.as_agent(policy), seed=seed, record_to=path)
    rl.to_minari(tmp_path / "runs", "roughtape/test-v0", window=3)
    dataset = rl.from_minari("roughtape/test-v0")
    env = make(name, window=3, overrides=overrides)
    assert dataset.observation_space == env.observation_space
    assert (dataset.action_space, dataset.total_episodes) == (env.action_space, 2)
    for seed, episode in enumerate(dataset, 1):
        first = env.reset(seed=seed)[0]
        seen, *rest, _ = zip(*map(env.step, episode.actions), strict=True)
        np.testing.assert_equal([episode.rewards, episode.terminations, episode.truncations], rest)
        for key, values in episode.observations.items():
            np.testing.assert_equal(values, [one[key] for one in (first, *seen)])


def test_orders_in_shares_become_the_weights_that_they_reached():
    buy = {"asset": "BETA", "side": "BUY", "type": "MARKET", "qty": 100}
    overrides = {"cadence.horizon_ticks": 60, "fundamental.BETA.mu": 10_000, "wire": None}
    recording = run_episode(Env("sideways-chop", overrides=overrides), lambda _: [buy])
    actions = rl.to_minari(recording, "shares-v0")[0].actions
    assert actions == pytest.approx(np.array([[0, 0.1, 0], [0, 0.2, 0]]), abs=0.002)


def test_a_failed_export_leaves_the_id_free_and_a_finished_one_is_kept():
    three, four = (
        run_episode(Env("calm", overrides={"n_days": 2, "n_symbols": n}), lambda _: [])
        for n in (3, 4)
    )
    with pytest.raises(InvalidArgument, match="n_symbols"):
        rl.to_minari([three, four], "mine-v0")
    with pytest.raises(ValueError, match="format"):
        rl.to_minari(three, "mine-v0", data_format="nope")
    rl.to_minari([three, four], "mine-v0", n_symbols=4)
    with pytest.raises(InvalidArgument, match="exists"):
        rl.to_minari(three, "mine-v0")
    assert rl.from_minari("mine-v0").total_steps == 4
    with pytest.raises(DataError, match='Did you mean "mine-v0"'):
        rl.from_minari("mine-v1")
    with pytest.raises(InvalidArgument, match="looks like"):
        rl.to_minari(three, "../mine")


def test_the_datasets_path_may_be_relative(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "kept")
    recording = run_episode(Env("calm", overrides={"n_days": 5}), rl.as_agent(policy))
    rl.to_minari(recording, "roughtape/test-v0")
    assert len(rl.from_minari("roughtape/test-v0")[0].rewards) == 5
    assert (tmp_path / "kept/roughtape/test-v0").is_dir()
