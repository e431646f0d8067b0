"""What a server reports about the model's own output or prompt is graded."""

import json

import pytest

from roughtape._drivers.llm.complaints import seems_cut, stop_for

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}
ABOUT_THE_MODEL = [
    (500, {"error": "error parsing tool call: raw='{\"qty\": ', err=unexpected end of JSON"}),
    (400, {"error": {"message": "Adjust your prompt.", "code": "tool_use_failed"}}),
    (400, {"error": {"message": "No.", "code": "json_validate_failed"}}),
    (400, {"error": {"message": "No.", "code": "content_filter"}}),
    (403, {"error": {"message": "This model requires moderation. Your input was flagged."}}),
    (400, {"type": "error", "error": {"message": "Output blocked by content filtering policy"}}),
    (200, {"error": {"message": "MALFORMED_FUNCTION_CALL", "code": 502}}),
    (200, {"status": "failed", "output": [], "error": {"code": "invalid_prompt", "message": "No"}}),
]


@pytest.mark.parametrize("how", ["chat", "responses", "anthropic"])
def test_such_an_error_costs_a_turn_at_any_status(run, mock, waits, how):
    mock.script = [mock.Http(status, json.dumps(body)) for status, body in ABOUT_THE_MODEL]
    ran = run(api=how) if how == "anthropic" else run("--api", how)
    assert ran.faults == [(turn, "unreadable_reply") for turn in range(len(ABOUT_THE_MODEL))]
    assert (ran.status != 2, waits, len(mock.requests)) == (True, [], 10)
    assert "error parsing tool call" in next(ran.folder.glob("*.html")).read_text()


@pytest.mark.parametrize(
    "message",
    [
        "Invalid schema for response_format 'reply': 'required' is missing.",
        "Your account was deactivated for violating our usage policies.",
        "registry.ollama.ai/library/gemma does not support tools",
        "Failed to parse the request body as JSON.",
        "Your IP address is blocked.",
        "The model produced no response in time.",
    ],
)
def test_other_errors_are_not_the_models(message):
    assert stop_for({"message": message}) is None


def test_a_choice_that_a_filter_or_a_parser_emptied_is_graded(run, mock, waits):
    choices = [
        {"finish_reason": "content_filter: PROHIBITED_CONTENT"},
        {"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL", "message": None},
        {"finish_reason": "error", "native_finish_reason": "SAFETY", "message": {"content": "[]"}},
        {"finish_reason": "length"},
    ]
    mock.script = [mock.Http(body=json.dumps({"choices": [choice]})) for choice in choices]
    assert (len(run().faults), waits) == (4, [])


def test_a_filtered_prompt_is_not_recalled(run, mock):
    mock.script = [mock.Http(400, '{"error": {"message": "No.", "code": "content_filter"}}')]
    run()
    assert [message["role"] for message in mock.requests[1]["messages"]] == ["system", "user"]


def test_orders_that_broke_anthropics_schema_are_not_placed(run, mock):
    reply = mock.Say(calls=[("place_order", BUY)]).anthropic()
    mock.script = [mock.Http(body=json.dumps(reply | {"stop_reason": "schema_enforcement_failed"}))]
    ran = run(api="anthropic")
    assert (ran.calls, ran.faults) == ([], [(0, "unreadable_reply")])


def test_an_overflow_is_the_models_only_after_its_own_lookups(run, mock):
    full = mock.Http(400, '{"error": {"message": "The maximum context length is 4096 tokens."}}')
    mock.script = [mock.Say(calls=[("get_state", {})]), full, full]
    ran = run()
    assert (ran.status, ran.faults) == (2, [(0, "unreadable_reply")]) and "--memory" in ran.err


@pytest.mark.parametrize("gives_reasoning", [True, False])
def test_deepseek_gets_reasoning_content_on_every_assistant_message(run, mock, gives_reasoning):
    def deepseek(body):
        if any(m["role"] == "assistant" and "reasoning_content" not in m for m in body["messages"]):
            return mock.Http(400, '{"error": {"message": "Pass `reasoning_content` back."}}')
        return mock.Say("[]", reasoning="Hm." * gives_reasoning)

    mock.policy = deepseek
    assert (run().status, len(mock.requests)) == (0, 10 if gives_reasoning else 11)


def test_a_prompt_that_seems_cut_is_warned_of_once(run, mock):
    mock.policy = lambda body: mock.Say("[]", usage=(4096, 5))
    assert run("--system-prompt", "Be careful. " * 2000).err.count("may have cut it") == 1
    assert not any(seems_cut(*pair) for pair in [(900, 2500), (4000, 4600), (9000, 8000)])
