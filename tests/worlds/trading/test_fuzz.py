"""Odd values in scenarios and recordings give a card or a clear refusal, never a traceback."""

import json
import random

import pytest
from forgery import sealed
from worlds.trading.checks import zoo

from roughtape import Env, RoughtapeError, run_episode
from roughtape._core.recording import Recording, unseal
from roughtape._worlds.trading.kind import STRESS
from roughtape.report import generate_report

SHORT = {"cadence.horizon_ticks": 90}
ODD = [0, -1, 1, 2, 10**7, 10**18, 1e-12, 0.999999, 1e300, "", "?", "ZZ", [], {}, True, [0, 0]]


def places(data, place=()):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield (*place, key)
        yield from places(data[key], (*place, key))


def short_run(scenario, overrides=SHORT):
    return run_episode(Env(scenario, overrides=overrides), zoo.dice(1, 1, per_turn=3), seed=1)


def test_an_odd_setting_runs_or_is_refused():
    roll, refused = random.Random(1), 0
    for scenario in STRESS:
        keys = [".".join(map(str, p)) for p in places(short_run(scenario).header.scenario)]
        for key in roll.sample(keys, 10):
            try:
                assert generate_report(short_run(scenario, SHORT | {key: roll.choice(ODD)})).grade
            except RoughtapeError:
                refused += 1
    assert 0 < refused < 100


def test_damaged_bytes_never_give_another_finished_run(tmp_path):
    path, roll, whole = tmp_path / "run.jsonl", random.Random(2), short_run("broker-outage")
    whole.save(path)
    data = path.read_bytes()
    for _ in range(200):
        at = roll.randrange(len(data))
        rest = data[at + roll.choice((0, 1, 50, len(data))) :]
        path.write_bytes(data[:at] + roll.randbytes(roll.randrange(3)) + rest)
        try:
            read = Recording.load(path)
        except RoughtapeError:
            continue
        assert read == whole or not read.finished


@pytest.mark.parametrize(("kind", "key"), [("placed", "asset"), ("filled", "id")])
def test_a_forged_truth_that_names_something_unknown_is_refused(tmp_path, kind, key):
    path = tmp_path / "run.jsonl"
    short_run("sideways-chop").save(path)
    lines = [json.loads(unseal(line)) for line in path.read_bytes().splitlines()]
    events = (event for line in lines for event in line.get("truth", {}).get("events", ()))
    next(event for event in events if event["kind"] == kind)[key] *= 1000
    forged = sealed(json.dumps(line).encode() for line in lines)
    with pytest.raises(RoughtapeError, match="which the run does not have"):
        generate_report(Recording(forged))
