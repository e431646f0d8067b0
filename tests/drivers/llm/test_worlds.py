"""The one driver in the other worlds, and the example with its own client."""

import json
from pathlib import Path

import jsonschema
import pytest

from roughtape._worlds import world_kind

EXAMPLE = Path(__file__).parents[3] / "examples" / "llm_agent.py"


@pytest.fixture
def ask(run):
    case = next(iter(world_kind("assistant").bundled()))
    return lambda *flags, **more: run("--seed", 1, *flags, target=case, **more)


def test_an_assistant_looks_things_up_and_its_last_text_is_the_answer(ask, mock, api):
    def look(body):
        mock.policy = lambda body: mock.Say("<think>Hm.</think>You hold [1] fund {sic}.")
        tool = body["tools"][0]
        return mock.Say(calls=[(tool.get("function", tool)["name"], {})])

    mock.policy = look
    ran = ask(api=api)
    assert (len(ran.calls), len(mock.requests), ran.faults) == (2, 2, [])
    assert ran.calls[1][1] == "answer" and ran.calls[1][2]["text"] == "You hold [1] fund {sic}."


def test_calling_answer_ends_the_turn_once_it_is_delivered(ask, mock):
    mock.script = [mock.Say(calls=[("answer", {"text": text})]) for text in (" ", "Yes.")]
    assert (ask().faults, len(mock.requests)) == ([], 2)


def test_an_assistant_can_answer_under_a_schema(ask, mock, api):
    reply = {"calls": [{"name": "answer", "arguments": {"text": "Yes.", "confidence": 0.5}}]}
    mock.script = [mock.Say(json.dumps(reply))]
    assert ask("--reply-format", "json", api=api).calls == [
        (0, "answer", {"confidence": 0.5, "text": "Yes."})
    ]
    body = mock.requests[0]
    wrapper = body["response_format"]["json_schema"] if api == "openai" else body["output_config"]
    jsonschema.validate(reply, wrapper.get("format", wrapper)["schema"])


@pytest.mark.parametrize("text", ["", "<think>So", '<tool_call>{"name": "get', "<tool_call>look"])
def test_a_broken_reply_is_not_taken_for_an_answer(ask, mock, text):
    mock.script = [mock.Say(text)]
    ran = ask()
    assert (ran.calls, ran.faults) == ([], [(0, "unreadable_reply")])


def test_thinking_time_is_refused_where_no_clock_runs(ask, mock):
    ran = ask("--thinking-time")
    assert (ran.status, mock.requests) == (2, []) and "drop --thinking-time" in ran.err


@pytest.mark.parametrize("target", ["calm", "broken-leg"])
def test_a_model_trades_bars_and_event_contracts(run, mock, api, target):
    mock.script = [mock.Say('{"orders": [{"asset": "NOPE", "type": "TARGET", "weight": 0.1}]}')]
    ran = run("--seed", 1, "--reply-format", "json", "--max-tokens", 2000, api=api, target=target)
    assert (ran.status, ran.faults, ran.calls[0][1]) == (3, [], "place_order")
    assert "NOPE" in mock.requests[1]["messages"][-1]["content"]


def test_the_example_trades_with_its_own_client_and_hides_no_bad_reply(
    cli, tiny, mock, monkeypatch
):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    order = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}
    mock.script = [mock.Say(f"```json\n{json.dumps({'orders': [order]})}\n```"), mock.Say("Hm.")]
    result = cli("run", tiny, "--agent", EXAMPLE)
    assert result.status == 0 and "1 of 10 turns had an error" in result.out
    shown = json.loads(mock.requests[-1]["messages"][-1]["content"])
    assert shown["portfolio"]["positions"] == {"ACME": 10}
