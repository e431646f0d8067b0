import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from roughtape import InvalidArgument, RunComplete, RunNotStarted, rl

IDS = [id for id in gymnasium.registry if id.startswith("Roughtape/")]
DAYS = [id for id in IDS if "every" in gymnasium.spec(id).kwargs]


def test_there_are_six_bar_envs_two_of_orders_and_one_for_each_stress_scenario_and_market_hazard():
    assert len(IDS) == 6 + 2 + 10 + 10
    assert "Roughtape/MarketCrash-v1" in IDS
    assert {"Roughtape/Extreme-Eval-v1", "Roughtape/FlashCrash-v1"} <= set(IDS)


@pytest.mark.parametrize(
    ("id", "options"),
    [(id, {}) for id in IDS if id not in DAYS or "Split" in id]
    + [
        (id, {"window": 5, "allow_short": False, "n_symbols": 4})
        for id in (IDS[0], "Roughtape/ShortSqueeze-v1")
    ],
)
def test_the_checker_passes_with_no_warning(id, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(id, **options).unwrapped)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("id", ["Roughtape/Hard-v1", "Roughtape/SpoofingAttack-v1"])
def test_a_copy_goes_on_as_the_original_does(id, clone):
    env = clone(gymnasium.make(id, n_symbols=3, window=2))
    env.reset(seed=1)
    env.step([0.1, 0.2, -0.3])
    other = clone(env)
    for act in (lambda e: e.step([0.3, 0, 0]), lambda e: e.reset(), lambda e: e.step([0, 0, 0])):
        assert data_equivalence(act(env), act(other), exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("real", [False, True])
def test_lanes_equal_single_envs_exactly(mode, real, write):
    # Such leverage ruins some lanes early, so that they fall out of step.
    options = {"n_symbols": 2, "n_days": 6, "window": 3, "max_weight": 30}
    if real:
        closes = 50 + 5 * np.random.default_rng(0).random((28, 2))
        rows = [f"2024-02-{day:02},{a},{b}" for day, (a, b) in enumerate(closes, 1)]
        options["data"] = write("p.csv", "\n".join(["Date,A,B", *rows]))
    native = gymnasium.make_vec("Roughtape/Extreme-v1", 5, autoreset_mode=mode, **options)
    assert isinstance(native, rl.BarsVectorEnv)
    singles = SyncVectorEnv([lambda: rl.BarsEnv("extreme", **options)] * 5, autoreset_mode=mode)

    def same(act):
        ours, theirs = act(native), act(singles)
        if "final_info" in theirs[-1]:  # Only the lanes that ended have one.
            for info in (ours[-1], theirs[-1]):
                over = info["_final_info"]
                info["final_info"] = {k: v[over] for k, v in info["final_info"].items()}
        np.testing.assert_equal(ours[:-1], theirs[:-1])
        np.testing.assert_equal(
            *({k: _listed(v) for k, v in x[-1].items()} for x in (ours, theirs))
        )
        return ours

    same(lambda env: env.reset(seed=11))
    native.action_space.seed(0)
    ruins = ends = 0
    for _ in range(40):
        actions = native.action_space.sample()
        seen, _, ruined, ended, _ = same(lambda env, actions=actions: env.step(actions))
        assert seen in native.observation_space
        ruins, ends = ruins + ruined.sum(), ends + ended.sum()
        if mode is AutoresetMode.DISABLED and (ruined | ended).any():
            ours, theirs = (
                e.reset(options={"reset_mask": ruined | ended}) for e in (native, singles)
            )
            np.testing.assert_equal(ours[0], theirs[0])
    assert ruins and ends


def _listed(value):
    return list(value) if isinstance(value, np.ndarray) else value


def test_an_autoreset_draws_a_new_market():
    env = gymnasium.make_vec("Roughtape/Calm-v1", 3, n_days=1)
    env.reset(seed=[5, 6, 9])
    days = [env.step(np.zeros((3, 4)))[0]["closes"] for _ in range(6)][::2]
    assert len({lane.tobytes() for day in days for lane in day}) == 9


def test_the_vector_env_has_typed_errors():
    env = gymnasium.make_vec("Roughtape/Calm-v1", 16, n_days=1, autoreset_mode="disabled")
    actions = np.zeros((16, 4))
    with pytest.raises(RunNotStarted):
        env.step(actions)
    with pytest.raises(InvalidArgument, match="one seed, or 16"):
        env.reset(seed=[1, 2])
    env.reset(seed=1)
    bad = actions.copy()
    bad[9, 2] = np.nan
    with pytest.raises(rl.InvalidAction, match=r"action\[9, 2\] is nan"):
        env.step(bad)
    assert env.step(actions)[3].all()
    with pytest.raises(RunComplete, match="reset_mask"):
        env.step(actions)


def test_gymnasiums_own_wrappers_work():
    env = gymnasium.make_vec("Roughtape/Calm-v1", 2, n_days=3)
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
    env = gymnasium.wrappers.vector.FlattenObservation(env)
    assert env.reset(seed=0)[0].shape == (2, 9)
    infos = [env.step(np.zeros((2, 4)))[4] for _ in range(3)]
    assert infos[-1]["episode"]["l"].tolist() == [3, 3]


def test_an_option_of_sharpearena_names_its_counterpart():
    with pytest.raises(InvalidArgument, match=r'"window_start"\. Use start=DATE'):
        gymnasium.make("Roughtape/Calm-v1", window_start=3)


def test_a_failed_lookup_leaves_the_last_positions_in_view():
    lookup = {"type": "fault", "fault": "failed_lookup", "count": 1}
    env = gymnasium.make("Roughtape/SidewaysChop-v1", overrides={"shocks": {"it": lookup}})
    env.reset(seed=1)
    steps = [env.step([0.2, 0.2, 0.2])[0] for _ in range(6)]
    assert None in [seen["portfolio"]["positions"] for seen in env.unwrapped.recording.observations]
    assert all(step["positions"].min() > 0 for step in steps)
