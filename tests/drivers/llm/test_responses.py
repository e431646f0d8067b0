"""OpenAI's Responses API, and the choice between it and Chat Completions."""

import json

import pytest

from roughtape._drivers.llm.endpoint import Endpoint
from roughtape._drivers.llm.openai_api import api_for
from roughtape._drivers.spec import AgentSpec, Behaviour, ModelSpec

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}
RESPONSES = ("--api", "responses")


def refusal(mock, status, message):
    return mock.Http(status, json.dumps({"error": {"message": message}}))


@pytest.fixture
def at_openai(monkeypatch):
    """The loopback server is taken for OpenAI's own."""
    monkeypatch.setattr(Endpoint, "is_own", True)


@pytest.mark.parametrize(("name", "path"), [("chat", "chat/completions"), ("responses",) * 2])
def test_flash_crash_gives_a_card_through_each_api(run, mock, name, path):
    mock.script = [mock.Say(calls=[("place_order", BUY)])]
    ran = run("--api", name, "--seed", 1, "--set", "cadence.grid_ticks=600", target="flash-crash")
    assert (ran.calls, ran.faults) == ([(0, "place_order", BUY)], [])
    assert {seen[0] for seen in mock.seen} == {f"/v1/{path}"}
    assert ran.card["usage"]["total_tokens"] == 1000 * len(mock.requests)
    assert ran.card["grade"]["verdict"] == "FAIL"  # It did not do the job.


@pytest.mark.parametrize(
    ("url", "options", "expected"),
    [
        ("", {}, "responses"),
        ("https://eu.api.openai.com/v1", {"reasoning_effort": "low"}, "responses"),
        ("", {"seed": 7}, "chat"),
        ("http://localhost:11434/v1", {}, "chat"),
        ("https://api.openai.com.example/v1", {}, "chat"),
    ],
)
def test_the_default_follows_the_address(monkeypatch, url, options, expected):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    model = ModelSpec(base_url=url, behaviour=Behaviour(options=options))
    assert api_for(AgentSpec("openai:m", model=model)) == expected


def test_reasoning_goes_back_with_the_calls_output_even_after_a_resume(run, mock):
    mock.script = [mock.Say("Looking.", [("get_state", "")], reasoning="Hm.")]
    assert run(*RESPONSES, "--max-tokens", 1000).status == 3
    ran = run(*RESPONSES, "--resume")
    thought, said, call, output = mock.requests[1]["input"][-4:]
    assert (thought["id"], thought["encrypted_content"]) == ("rs_1", "x")
    assert (said["type"], call["id"], call["arguments"]) == ("message", "fc_0", "{}")
    assert (output["type"], output["call_id"]) == ("function_call_output", call["call_id"])
    assert (ran.status, ran.notes("model_call")[0]["reasoning"]) == (0, "Hm.")
    assert mock.requests[0]["store"] is False


@pytest.mark.parametrize(("first", "then"), [("chat", "responses"), ("responses", "chat")])
def test_a_turn_can_be_resumed_through_the_other_api(run, mock, first, then):
    mock.script = [mock.Say(calls=[("get_state", {})], reasoning="Hm.")]
    assert run("--api", first, "--max-tokens", 1000).status == 3
    assert run("--api", then, "--resume").status == 0
    sent = json.dumps(mock.requests[1])
    assert sent.count('"c0"') == 2 and "Hm." not in sent


def test_settings_take_this_apis_names(run, mock):
    flags = ["--model-option", "reasoning_effort=low", "--model-option", "reasoning.summary=auto"]
    run(*RESPONSES, *flags, "--max-reply-tokens", 77, "--reply-format", "json")
    body = mock.requests[0]
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert (body["max_output_tokens"], body["text"]["format"]["type"]) == (77, "json_schema")


def test_a_cut_reply_is_graded_and_a_failed_one_is_retried(run, mock):
    failed = {"status": "failed", "output": [], "error": {"code": "server_error", "message": "Oh"}}
    mock.script = [mock.Http(body=json.dumps(failed)), mock.Say("", [("place_order", BUY)], cut=1)]
    ran = run(*RESPONSES)
    assert (ran.calls, ran.faults) == ([], [(0, "unreadable_reply")])
    assert ran.card["usage"]["retries"] == 1


@pytest.mark.parametrize(
    ("used", "status", "message", "advice"),
    [
        ("chat", 400, "To use function tools, use /v1/responses.", "--api responses"),
        ("chat", 404, "This model is only supported in v1/responses.", "--api responses"),
        ("responses", 404, "404 page not found", "--api chat"),
        ("responses", 400, "This model works only in /v1/chat/completions.", "--api chat"),
        ("responses", 404, "The model m does not exist.", "Check the model's name"),
    ],
)
def test_a_refusal_that_asks_for_the_other_api_names_the_flag(
    run, mock, used, status, message, advice
):
    mock.script = [refusal(mock, status, message)]
    ran = run("--api", used)
    assert ran.status == 2 and advice in ran.err and "--reply-format" not in ran.err


def test_the_flag_is_refused_for_another_provider(run):
    ran = run(*RESPONSES, api="anthropic")
    assert ran.status == 2 and "needs openai:MODEL" in ran.err


@pytest.mark.parametrize(("name", "key"), [("chat", "messages"), ("responses", "input")])
def test_the_fixed_part_is_marked_for_the_cache_until_a_model_refuses(
    run, mock, at_openai, name, key
):
    mock.script = [mock.Say("[]"), refusal(mock, 400, "prompt_cache_breakpoint is not supported")]
    assert run("--api", name).status == 0
    assert mock.requests[0][key][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert mock.requests[-1][key][0]["content"].startswith("You trade")
    assert len({body["prompt_cache_key"] for body in mock.requests}) == 1


def test_anthropic_caches_the_system_prompt(run, mock):
    run(api="anthropic")
    assert mock.requests[0]["system"][-1]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize("target", ["flash-crash", "calm", "broken-leg"])
def test_a_strict_schema_has_no_open_map_or_untyped_enum(run, mock, at_openai, target):
    run("--seed", 1, "--reply-format", "json", "--max-tokens", 1, target=target)

    def check(node):
        if isinstance(node, dict):
            assert "enum" not in node or "type" in node
            if node.get("type") == "object":
                assert node["additionalProperties"] is False
                assert node["required"] == list(node["properties"])
        for child in node.values() if isinstance(node, dict) else node:
            if isinstance(child, dict | list):
                check(child)

    check(mock.requests[0]["text"]["format"]["schema"])
