"""Resume, budgets and the dry run."""

import dataclasses
import json
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from roughtape import load_scenario
from roughtape._core.errors import InvalidArgument, RunInterrupted
from roughtape._core.scenario import Seed
from roughtape._drivers.budget import Budget, Spend
from roughtape._drivers.spec import AgentSpec, Behaviour, ModelSpec
from roughtape._runner.episode.episode import Plan, count_earlier_spending, run_plan
from roughtape._runner.episode.estimate import dry_run_text

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}


@pytest.fixture
def plan(tiny, mock, waits):
    pytest.importorskip("openai")

    def plan(api="openai", *, out="out", seed=1, ticks=100, **model):
        return Plan(
            scenario=load_scenario(tiny, overrides={"cadence.horizon_ticks": ticks}),
            seed=Seed(seed),
            agent=AgentSpec(f"{api}:m", model=ModelSpec(base_url=mock.url, **model)),
            out=Path(out),
            html=False,
            resume=True,
        )

    return plan


def card_of(plan):
    return {k: v for k, v in run_plan(plan).report.as_dict().items() if k != "usage"}


def busy_model(mock):
    """Looks, then orders twice, or errs. Its orders depend on all that it was sent."""

    def policy(body):
        last = body["messages"][-1]["content"]
        order = BUY | {"qty": 1 + len(json.dumps(body)) % 17}
        if str(last).startswith("Time 10,"):
            return mock.Say("<think>buy because")
        if str(last).startswith("Time "):
            return mock.Say(calls=[("get_portfolio", {}), ("get_state", {})], reasoning="Look.")
        return mock.Say(f"```json\n{json.dumps([order, order | {'side': 'SELL'}])}\n```")

    return policy


def test_a_cut_after_any_line_repeats_no_recorded_call(plan, mock, api):
    mock.policy = busy_model(mock)
    plan = plan(api, ticks=40, behaviour=Behaviour(memory_turns=2))
    card, requests = card_of(plan), mock.requests.copy()
    lines = plan.recording_path.read_bytes().splitlines(keepends=True)
    assert len(requests) == 7
    for kept in range(1, len(lines)):
        start = b"".join(lines[:kept])
        plan.recording_path.write_bytes(start + lines[kept][:25])
        mock.requests.clear()
        assert card_of(plan) == card
        assert mock.requests == requests[start.count(b'"kind":"model_call"') :]
        assert len(plan.recording_path.read_bytes().splitlines()) == len(lines)


def test_recorded_thinking_time_is_not_spent_again(plan, mock):
    mock.script = [mock.Say(calls=[("place_order", BUY)], delay=0.02)]
    plan = plan(behaviour=Behaviour(thinking_time=100))
    run_plan(plan)
    lines = plan.recording_path.read_bytes().splitlines(keepends=True)
    assert b'"elapse"' in lines[4] and b'"place_order"' in lines[5]
    for kept in (4, 5):
        plan.recording_path.write_bytes(b"".join(lines[:kept]))
        run_plan(plan)
        assert plan.recording_path.read_bytes().splitlines(keepends=True)[:7] == lines[:7]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("signal", "status"), [(9, -9), (2, 3)])
def test_a_signal_costs_only_the_call_in_flight(plan, mock, signal, status):
    mock.policy = answer = busy_model(mock)
    card, calls = card_of(plan(out="unbroken")), len(mock.requests)
    mock.requests.clear()
    in_flight = threading.Event()

    def hang_on_the_fifth(body):
        if len(mock.requests) != 5:
            return answer(body)
        in_flight.set()
        return mock.Http(0, delay=60)

    mock.policy = hang_on_the_fifth
    argv = [sys.executable, "-m", "roughtape", "run", "tiny.toml", "--out", "out"]
    with subprocess.Popen([*argv, "--agent", "openai:m", "--base-url", mock.url]) as process:
        assert in_flight.wait(60)
        process.send_signal(signal)
    assert process.returncode == status
    assert card_of(plan()) == card
    assert len(mock.requests) == calls + 1


def test_other_behaviour_is_refused_but_other_limits_are_not(plan, mock):
    mock.script = [mock.Say("[]"), mock.Http(500)]
    with pytest.raises(RunInterrupted):
        run_plan(plan(retries=0))
    for change in ({"temperature": 0.0}, {"system_prompt": "Be bold."}, {"memory_turns": 1}):
        with pytest.raises(InvalidArgument, match=f"another agent .{next(iter(change))}"):
            run_plan(plan(behaviour=Behaviour(**change)))
    assert run_plan(plan(retries=9, budget=Budget(10**6, None))).recording.finished


def test_a_cap_on_tokens_stops_cleanly_and_a_higher_one_goes_on(run, plan, mock):
    ran = run("--max-tokens", 5000)
    assert (ran.status, len(mock.requests)) == (3, 5)
    assert "raise --max-tokens" in ran.err and "--resume" in ran.err
    assert (ran.card["grade"]["verdict"], ran.card["usage"]["total_tokens"]) == ("INCOMPLETE", 5000)
    with pytest.raises(RunInterrupted):
        run_plan(plan(budget=Budget(5999, None)))
    assert len(mock.requests) == 5
    resumed = card_of(plan(budget=Budget(10_000, None)))
    assert len(mock.requests) == 10
    assert resumed == card_of(plan(out="unbroken"))


def test_a_cap_on_cost_uses_the_given_prices(run, mock, api):
    # 900 tokens at $10 and 100 at $30 a million are $0.012 a call.
    ran = run("--max-cost", 0.036, "--input-price", 10, "--output-price", 30, api=api)
    assert (ran.status, len(mock.requests), ran.card["usage"]["cost_usd"]) == (3, 3, 0.036)


def test_a_cap_holds_for_a_server_that_reports_no_usage(run, mock):
    mock.policy = lambda body: mock.Say("[]", usage=None)
    ran = run("--max-tokens", 3000)
    assert ran.status == 3 and ran.card["usage"]["estimated"]


def test_one_budget_serves_all_runs_and_counts_those_to_be_resumed(plan, mock):
    run_plan(plan(seed=2))
    first = plan(budget=Budget(13_000, None))
    plans = [first, dataclasses.replace(first, seed=Seed(2))]
    count_earlier_spending(plans)
    with pytest.raises(RunInterrupted):
        run_plan(pickle.loads(pickle.dumps(first)))
    assert len(mock.requests) == 13


def test_calls_in_flight_elsewhere_count_against_the_budget():
    budget = Budget(300, None)
    budget.enter("done", Spend(100))
    copies = [pickle.loads(pickle.dumps(budget)) for _ in range(3)]
    copies[0].reserve("a")
    copies[1].reserve("b")
    with pytest.raises(RunInterrupted):
        copies[2].reserve("c")
    copies[1].enter("b", Spend())
    copies[2].reserve("d")


def test_a_dry_run_counts_decisions_and_tokens_and_calls_nothing(plan, mock):
    plans = [plan(seed=seed, input_price=1e3, output_price=1e3) for seed in (1, 2)]
    text = dry_run_text(plans)
    assert "2 runs, 20 decisions" in text and "20 model calls" in text
    assert mock.requests == [] and not Path("out").exists()
    tokens = int(re.search(r"([\d,]+) tokens", text)[1].replace(",", ""))
    assert f"${tokens / 1000:,.2f}" in text
    run_plan(plans[0])
    # Tokenizers give between 2.5 and 5 characters a token for such text.
    assert 2.5 < 2 * len(json.dumps(mock.requests)) / (tokens - 2000) < 5
    assert "1 run, 10 decisions. Already finished: 1 run." in dry_run_text(plans)


def test_a_parallel_sweep_keeps_to_one_cap_and_resumes_without_paying_twice(run, mock):
    sweep = ("--seeds", "1..3", "--jobs", 2)
    assert "30 model calls" in run(*sweep, "--dry-run").out
    assert run(*sweep, "--max-tokens", 14_000).status == 3
    assert 13 <= len(mock.requests) <= 14
    assert run(*sweep, "--max-tokens", 30_000, "--resume").status == 0
    assert len(mock.requests) == 30
