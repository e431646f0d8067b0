import copy
import random

import pytest
from msgspec import Raw

from roughtape import Env, Recording, replay
from roughtape._core import vlq
from roughtape._core.deltas import Observations, Packer
from roughtape._core.errors import RecordingError
from roughtape._core.jsonio import encode

SHORT = {"cadence.horizon_ticks": 3000, "cadence.bars": 4}


def test_numbers_are_spelled_as_in_source_maps():
    assert vlq.encode([0, 1, -1, 16, 123, 123456789]) == "ACDgB2HqxmvrH"
    numbers = [random.Random(n).randrange(-(10**n), 10**n) for n in range(1, 18)]
    assert vlq.decode(vlq.encode(numbers)) == numbers


@pytest.fixture(scope="module")
def shown():
    env = Env("ordinary-week", overrides=SHORT)
    seen = [env.reset(1)]
    while not seen[-1]["done"]:
        env.place_order("ACME", "BUY" if len(seen) % 3 else "SELL", "MARKET", 7)
        env.place_order("BETA", "BUY", "LIMIT", 1, seen[-1]["assets"]["BETA"]["mark_tick"] - 90)
        seen.append(env.step())
    return seen, env.recording


def test_a_recording_of_days_gives_back_what_was_shown_in_any_order(shown, tmp_path):
    seen, recording = shown
    recording.save(tmp_path / "run.jsonl")
    loaded = Recording.load(tmp_path / "run.jsonl")
    assert [loaded.observations[turn] for turn in (4, -1, 0)] == [seen[4], seen[-1], seen[0]]
    loaded.observations[4]["assets"]["ACME"]["bars"][0].clear()
    assert list(loaded.observations) == seen
    assert sum(b'"bars"' in line for line in loaded._lines[1:]) == 1
    replay(loaded)


def spoilt(observation, draw):
    """As a split or a faulty feed or broker might leave it."""
    observation = copy.deepcopy(observation)
    asset = observation["assets"][draw.choice(["ACME", "GAMMA"])]
    changes = [
        lambda: asset.update(bars=asset["bars"][::2]),
        lambda: asset.update(bars=asset["bars"][:-1]),
        lambda: asset.update(bars=[]),
        lambda: [bar.update(open=None, close=None) for bar in asset["bars"][1:2]],
        lambda: asset.update(bars=[bar | {"low": 1} for bar in asset["bars"]]),
        lambda: [bar.update(volume=bar["volume"] * 10 + 1) for bar in asset["bars"][-1:]],
        lambda: asset.update(bids=[], last_trade=None, status="paused", as_of=-5, extra=1),
        lambda: observation["portfolio"].update(positions=None, extra={"ACME": 0.5}),
        lambda: observation.update(corporate_actions=[{"asset": "ACME"}]),
    ]
    for change in draw.sample(changes, draw.randrange(3)):
        change()
    return observation


def test_a_rewritten_past_and_keys_that_come_and_go_are_kept(shown):
    for seed in range(40):
        draw = random.Random(seed)
        first, *rest = (spoilt(observation, draw) for observation in shown[0])
        lines = [encode(first), *map(Packer(first).pack, rest)]
        assert list(Observations(list(map(Raw, lines)))) == [first, *rest]


def test_a_delta_that_roughtape_did_not_write_is_named(shown):
    lines = [encode(shown[0][0]), b'{"changed":{},"feed":["?"]}']
    with pytest.raises(RecordingError, match="did not write"):
        Observations(list(map(Raw, lines)))[1]
