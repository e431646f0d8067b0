import json

import pytest
from forgery import sealed

from roughtape import Env, Recording, ReplayDivergence, ReplayError, replay, run_episode
from roughtape._core.recording import unseal


def decide(observation):
    """Every kind of line: fills, rejections, exceptions, a wrong shape and a flood."""
    order = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 5}
    replies = [[order], [order | {"qty": float("nan")}], "sell", [{}] * 501, [None, 1e300]]
    return replies[observation["sim_time"] // 10 % 6]


@pytest.fixture
def recording(tiny):
    return run_episode(Env(tiny, overrides={"cadence.horizon_ticks": 70}), decide)


def forge(recording, change):
    """The recording after `change(lines)`, with a hash chain that holds."""
    lines = [json.loads(unseal(line)) for line in recording._lines]
    change(lines)
    texts = (json.dumps(line, separators=(",", ":"), ensure_ascii=False) for line in lines)
    return Recording(sealed(text.replace("1e+300", "1e300").encode() for text in texts))


def test_honest_recording_replays_whichever_release_wrote_it(recording):
    assert replay(recording) is None
    assert replay(forge(recording, lambda lines: lines[0].update(engine_version="0.0.1"))) is None


def test_cut_recording_replays_as_far_as_it_goes(recording, tmp_path):
    path = tmp_path / "run.jsonl"
    recording.save(path)
    data = path.read_bytes()
    for size in (data.index(b"\n") + 1, len(data) // 2, len(data) - 20):
        path.write_bytes(data[:size])
        assert not Recording.load(path).finished
        assert replay(path) is None


def test_abandoned_recording_replays(tiny):
    recording = run_episode(Env(tiny), lambda _: 1 / 0)
    assert recording.end.status == "abandoned"
    assert replay(recording) is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda lines: lines[3]["return"]["portfolio"].update(cash=1),
            "line 4: at time 10, return.portfolio.cash is 1, but the engine gives 9949990",
        ),
        (lambda lines: lines.pop(2), "line 3: at time 10"),
        (lambda lines: lines.pop(1), "line 2"),
        (lambda lines: lines.insert(2, lines[1]), "line 3: the engine gives no such line"),
        (lambda lines: lines.insert(-1, lines[2]), "already over"),
        (lambda lines: lines.pop(-2), "no such line"),
        (lambda lines: lines[-1].update(status="abandoned"), "status"),
        (lambda lines: lines[0].update(scenario_name="harder"), "line 1"),
        (lambda lines: lines[0]["scenario"]["agent"].update(cash=5), "line 1"),
    ],
)
def test_forgery_with_a_valid_chain_is_named(recording, change, words):
    with pytest.raises(ReplayDivergence, match=words):
        replay(forge(recording, change))


def test_other_determinism_version_is_refused_unless_allowed(recording):
    def age(lines):
        lines[0]["determinism_version"] = 0
        lines.pop()

    with pytest.raises(ReplayError, match="determinism version 0"):
        replay(forge(recording, age))
    assert replay(forge(recording, age), allow_determinism_mismatch=True) is None
