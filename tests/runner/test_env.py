import asyncio
import pickle

import numpy as np
import pytest

import roughtape
from roughtape import (
    AgentError,
    Env,
    Recording,
    RoughtapeError,
    RunComplete,
    load_scenario,
    run_episode,
)
from roughtape._core.scenario import Seed
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.episode.episode import Plan, run_plan
from roughtape.report import generate_report

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 5}


def test_every_top_level_name_loads():
    assert all(getattr(roughtape, name) for name in roughtape.__all__)
    assert not hasattr(roughtape, "Envy")


def test_life_cycle(tiny):
    env = Env(tiny)
    with pytest.raises(RuntimeError, match="reset"):
        env.step()
    assert env.reset(np.int64(3))["sim_time"] == 0
    assert env.place_order("ACME", "BUY", "MARKET", 5)["fills"][0]["price_tick"] == 10002
    resting = env.place_order("ACME", "BUY", "LIMIT", 5, 9000)
    assert env.cancel_order(resting["id"])["accepted"]
    while not env.step()["done"]:
        pass
    recording = env.recording
    assert env.get_portfolio()["cash"] == 10_000_000 - 5 * 10002
    assert env.get_state()["done"]
    assert env.recording == recording
    assert recording.header.effective_seed == 3
    with pytest.raises(RunComplete):
        env.place_order("ACME", "BUY", "MARKET", 5)


def test_same_actions_give_the_same_world_however_they_are_sent(tiny, write):
    env = Env(tiny)
    observation = env.reset(4)
    while not observation["done"]:
        env.place_order(**BUY)
        observation = env.step()
    by_hand = env.recording
    assert run_episode(env, lambda _: [BUY], seed=4, record_to="a.jsonl") == by_hand
    assert Recording.load("a.jsonl") == by_hand
    write("bot.py", f"def decide(o): return [{BUY}]")
    plan = Plan(scenario=load_scenario(tiny), seed=Seed(4), agent=AgentSpec("bot.py"))
    outcome = run_plan(pickle.loads(pickle.dumps(plan)))
    assert outcome.recording.end.world_sha256 == by_hand.end.world_sha256
    assert outcome.files == ()


def test_salt_changes_the_market():
    env = Env("flash-crash")
    books = []
    for salt in ("", "", "secret"):
        env.reset(1, salt=salt)
        books.append(env.step()["assets"])
    assert books[0] == books[1] != books[2]


def test_agent_that_always_raises_gives_an_incomplete_card(tiny, capsys):
    recording = run_episode(Env(tiny), lambda _: 1 / 0)
    assert generate_report(recording).grade["verdict"] == "INCOMPLETE"
    assert capsys.readouterr().err.count("Traceback") == 1


def test_async_class_runs_inside_a_running_loop(tiny):
    class Trader:
        async def decide(self, observation):
            return [BUY]

    async def notebook():
        run_episode(env, Trader)

    env = Env(tiny)
    asyncio.run(notebook())
    assert env.get_portfolio()["positions"] == {"ACME": 50}


def test_what_is_no_agent_is_refused(tiny):
    with pytest.raises(AgentError):
        run_episode(Env(tiny), "bot.py")


def test_run_episode_says_that_a_name_needs_an_env():
    with pytest.raises(RoughtapeError, match=r"Pass Env\('flash-crash'\)"):
        run_episode("flash-crash", lambda observation: [])
