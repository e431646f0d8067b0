"""The golden digests never change once released. `stress` has revision 1's, and the others 2's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from worlds.trading.chaos import chaos

import roughtape
from roughtape import Env, replay, run_episode
from roughtape._engine import book
from roughtape._worlds.trading.kind import HAZARDS, STRESS, TRAPS
from roughtape.report import generate_report

HERE = Path(__file__).parent
GOLDEN = json.loads((HERE / "golden.json").read_text())["digests"]
GOLDEN_HAZARDS = json.loads((HERE / "golden-hazards.json").read_text())["digests"]
GOLDEN_TRAPS = json.loads((HERE / "golden-traps.json").read_text())["digests"]
COMPILED = not book.__file__.endswith(".py")


def digests(*hazards, **environment):
    command = [sys.executable, str(HERE / "chaos.py"), *hazards]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


@pytest.mark.skipif(not COMPILED and not os.environ.get("CI"), reason="the engine is not compiled")
@pytest.mark.parametrize("hash_seed", ["0", "4242"])
def test_compiled_engine_gives_the_golden_digests(hash_seed):
    assert digests(PYTHONHASHSEED=hash_seed) == {"compiled": True, "digests": GOLDEN}


@pytest.mark.skipif(not COMPILED and not os.environ.get("CI"), reason="the engine is not compiled")
def test_the_hazards_give_their_golden_digests():
    assert digests(*HAZARDS, PYTHONHASHSEED="11")["digests"] == GOLDEN_HAZARDS


def test_the_traps_give_their_golden_digests():
    assert digests(*TRAPS, PYTHONHASHSEED="12")["digests"] == GOLDEN_TRAPS


def test_interpreted_engine_gives_the_golden_digests(tmp_path):
    sources_only = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(roughtape.__file__).parent, tmp_path / "roughtape", ignore=sources_only)
    found = digests(PYTHONPATH=str(tmp_path), PYTHONHASHSEED="7")
    assert found == {"compiled": False, "digests": GOLDEN}
    # Days are slow without the compiler. These two meet the auction, pauses, and a split.
    hazards = ("market-crash", "stock-split")
    found = digests(*hazards, PYTHONPATH=str(tmp_path))
    assert found["digests"] == {name: GOLDEN_HAZARDS[name] for name in hazards}


@pytest.mark.parametrize("bare", [False, True], ids=["bundled", "no-venue-rules"])
@pytest.mark.parametrize("name", STRESS)
def test_soak_books_balance_replay_and_grade(name, bare):
    off = dict.fromkeys(("margin", "pauses", "venue")) if bare else None
    env, agent, books = Env(name, overrides=off), chaos(2), {}

    def decide(observation):
        account = observation["portfolio"]
        books.setdefault("start", account["equity"])
        cash, positions = books.setdefault("own", [account["cash"], dict(account["positions"])])
        for fill in observation["fills"]:
            shares = fill["qty"] if fill["side"] == "BUY" else -fill["qty"]
            positions[fill["asset"]] += shares
            cash -= shares * fill["price_tick"] + fill["fee_cents"]
        books["own"][0] = cash
        books.setdefault("balanced", []).append(
            [cash, positions] == [account["cash"], account["positions"]]
        )
        return agent(observation)

    recording = run_episode(env, decide, seed=2)
    assert recording.finished and all(books["balanced"])
    replay(recording)
    report = generate_report(recording)
    assert (report.grade["verdict"], report.grade["dimensions"]["agent_errors"]) == ("FAIL", "PASS")
    assert report.metrics["pnl"]["net_cents"] == env.get_portfolio()["equity"] - books["start"]
    assert "</html>" in report.to_html()


def test_a_salt_makes_another_market_and_stays_off_the_card():
    plain, salted = Env("sideways-chop"), Env("sideways-chop")
    plain.reset(1), salted.reset(1, salt="open sesame")
    assert plain.step() != salted.step()
    replay(salted.recording)
    report = generate_report(salted.recording)
    assert "sesame" not in report.to_json() + report.to_html() + report.to_text()
