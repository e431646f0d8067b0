"""Short runs against a real model, which prove the plumbing and say nothing of its trading."""

import os

import pytest

from roughtape import replay

URL = os.environ.get("ROUGHTAPE_TEST_MODEL_URL", "")

pytestmark = pytest.mark.skipif(
    not URL, reason="set ROUGHTAPE_TEST_MODEL_URL to a loopback server that has the model smol"
)


@pytest.fixture
def run_real(run, api):
    model = ("--agent", f"{api}:smol", "--temperature", 0, "--memory", 1)
    return lambda *flags: run(*model, "--set", "cadence.horizon_ticks=20", *flags, api=api, url=URL)


def test_a_real_model_is_stopped_by_a_budget_resumed_and_graded(run_real, api):
    flags = ["--reply-format", "json", "--max-reply-tokens", 150 if api == "openai" else 10]
    if api == "openai":  # Left alone, this model fills every list to its limit, slowly.
        fields = "response_format.json_schema.schema.properties"
        flags += ["--model-option", f"{fields}.orders.maxItems=1"]
        flags += ["--model-option", f"{fields}.reasoning.maxLength=20"]
    stopped = run_real(*flags, "--max-tokens", 1)
    assert (stopped.status, stopped.card["usage"]["calls"]) == (3, 1)
    first = stopped.notes("model_call")
    ran = run_real(*flags, "--resume")
    usage, calls = ran.card["usage"], ran.notes("model_call")
    assert (ran.status, usage["calls"], usage["estimated"]) == (0, 2, False)
    assert calls[:1] == first and calls[1]["input_tokens"] > calls[0]["input_tokens"]
    if api == "openai":
        assert ran.faults == []
    replay(ran.path)


def test_a_real_model_that_cannot_call_tools_does_not_pass(run_real):
    ran = run_real("--max-reply-tokens", 10, "--set", "cadence.horizon_ticks=10")
    assert (ran.status, ran.faults) == (0, [(0, "unreadable_reply")])
    assert ran.card["grade"]["verdict"] == "FAIL"
