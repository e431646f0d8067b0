import json
import math

import pytest

from roughtape import RunComplete, RunNotStarted, replay, rl
from roughtape._core.scenario import Seed
from roughtape._frontends.rl.dialogue import Dialogue, rewards
from roughtape._runner.catalog.catalog import load_scenario

HALF = '{"weights": {"SYM01": 0.5}}'


def bar_reward():
    env = rl.BarsEnv()
    env.reset(seed=3)
    return env.step([0, 0.5, 0, 0])[1]


@pytest.mark.parametrize(
    "decision",
    [
        HALF,
        HALF.encode(),
        "[0, 0.5, 0, 0]",
        '{"reasoning": "why not", "weights": [0, 0.5, 0, 0]}',
        '[{"type": "TARGET", "asset": "sym01", "weight": 0.5}]',
        '{"orders": [{"symbol": "SYM01", "action": "buy", "target_weight": 0.5}]}',
    ],
)
def test_each_spelling_earns_what_the_gymnasium_env_pays(decision):
    env = rl.JsonEnv()
    assert json.loads(env.reset(3))["assets"]["SYM01"]["close"] == 100
    observation, reward, done, info = env.step(decision)
    assert (reward, done) == (bar_reward(), False)
    assert json.loads(info)["nav"] == json.loads(observation)["portfolio"]["equity"]


@pytest.mark.parametrize(
    ("decision", "code"),
    [
        ("buy!", "invalid_json"),
        ("[" * 100_000, "invalid_json"),
        ('{"weights": {"SYM00": NaN}}', "invalid_json"),
        ({"weights": {}}, "invalid_json"),
        ('{"weight": {}}', "bad_shape"),
        ("{}", "bad_shape"),
        ("[0.1, 0.2]", "bad_shape"),
        ('{"weights": {"SYM00": 1, "AAPL": 0.1}}', "unknown_asset"),
        ('{"weights": {"SYM00": 1, "SYM02": 2}}', "bad_weight"),
        ('{"weights": {"SYM00": 1, "sym00": 0}}', "bad_weight"),
        ('{"orders": [7]}', "malformed"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_decision_has_a_code_and_changes_nothing(decision, code):
    env = rl.JsonEnv()
    env.reset(3)
    with pytest.raises(rl.InvalidAction) as caught:
        env.step(decision)
    assert caught.value.code == code
    assert env.step(HALF)[1] == bar_reward()


def test_it_runs_on_the_book_from_reset_to_the_end():
    env = rl.JsonEnv("sideways-chop", overrides={"cadence.horizon_ticks": 60, "wire": None})
    with pytest.raises(RunNotStarted):
        env.step("[]")
    env.reset()
    assert json.loads(env.step('{"weights": {"ACME": 0.1}}')[0])["fills"]
    assert env.step("[]")[2]
    with pytest.raises(RunComplete):
        env.step("[]")
    replay(env.recording)


def dialogue(n_days):
    return Dialogue(load_scenario("calm", overrides={"n_days": n_days}), Seed(3))


@pytest.mark.parametrize(
    "reply",
    [
        f'It is 5" of {{maybe}} rain.\n```json\n{HALF}\n```',
        f'<think>{{"weights": {{"SYM00": 1}}}}</think><action>{HALF}</action>',
        '{"reasoning": "a } in text", "weights": {"SYM01": 0.5}}',
    ],
)
def test_a_models_decision_is_found_among_its_words(reply):
    talk = dialogue(1)
    talk.hear(reply)
    assert rewards(talk.recording) == {
        "log_growth": pytest.approx(math.log1p(bar_reward())),
        "bad_replies": 0,
    }


def test_one_bad_reply_costs_reward_and_the_episode_goes_on():
    talk = dialogue(4)
    talk.hear("I would rather not. \ud83d")
    assert not talk.done and "Error: The decision is not JSON" in talk.prompt()
    for _ in range(3):
        talk.hear('{"weights": {}}')
    assert talk.done and rewards(talk.recording) == {"log_growth": 0, "bad_replies": -0.25}
    replay(talk.recording)


def test_stopping_early_dodges_no_loss():
    talk = dialogue(4)
    talk.hear(HALF)
    talk.stop("out of tokens")
    assert talk.recording.finished and rewards(talk.recording)["bad_replies"] == -0.75
