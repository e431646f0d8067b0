import json
from pathlib import Path

import jsonschema
import pytest

from roughtape import Env, load_scenario, replay, run_episode
from roughtape._drivers.llm.schemas import strict

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}


def test_tool_calls_give_the_same_world_as_a_python_agent(run, mock, api, tiny):
    mock.policy = lambda body: mock.Say(calls=[("place_order", BUY | {"price_tick": None})])
    ran = run(api=api)
    assert (ran.status, len(mock.requests), ran.faults) == (0, 10, [])
    python = run_episode(Env(tiny), lambda observation: [BUY])
    assert ran.card["identity"]["world_sha256"] == python.end.world_sha256
    usage = ran.card["usage"]
    assert (usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (10, 9000, 1000)
    assert "Tokens 9,000 in, 1,000 out" in ran.out
    assert mock.seen[0][0] == {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}[api]
    assert not mock.requests[0].get("stream")
    replay(ran.path)


def test_a_model_can_attach_a_stop_and_is_shown_it(run, mock, api):
    mock.script = [mock.Say(calls=[("place_order", BUY | {"qty": 2.5, "stop_loss_tick": 9000})])]
    assert run(api=api).faults == []
    assert "stop_loss_tick" in json.dumps(mock.requests[0]["tools"])
    assert "stop 9000 then marketx2.5" in json.dumps(mock.requests[-1])


def test_only_a_models_card_has_usage(cli, tiny):
    cli("run", tiny, "--agent", "builtin:idle")
    assert "usage" not in json.loads(Path("tiny-seed1.json").read_text())


def test_the_hold_tool_is_no_call_and_no_error(run, mock, api):
    mock.policy = lambda body: mock.Say("Nothing to do.", [("hold", {})])
    ran = run(api=api)
    assert (ran.calls, ran.faults, len(mock.requests)) == ([], [], 10)


def test_a_lookup_gets_its_result_with_the_reasoning_sent_back(run, mock, api):
    mock.script = [mock.Say(calls=[("get_portfolio", {})], reasoning="Look first.")]
    assert run(api=api).calls == [(0, "get_portfolio", {})]
    *_, reply, result = mock.requests[1]["messages"]
    if api == "openai":
        assert (reply["reasoning_content"], result["tool_call_id"]) == ("Look first.", "c0")
    else:
        (result,) = result["content"]
        assert (reply["content"][0]["signature"], result["tool_use_id"]) == ("signed", "c0")
    assert json.loads(result["content"])["positions"] == {"ACME": 0}


def test_a_model_that_looks_for_ever_is_capped_and_time_goes_on(run, mock, api):
    mock.policy = lambda body: mock.Say(calls=[("get_state", {})])
    ran = run("--max-calls", 3, api=api)
    assert len(mock.requests) == 30
    assert ran.faults == [(turn, "call_limit") for turn in range(10)]
    assert ran.card["grade"]["verdict"] == "FAIL"


def test_a_flood_of_calls_ends_the_turn(run, mock):
    mock.script = [
        mock.Say(calls=[("get_state", {})] * 61),
        mock.Say(calls=[("place_order", BUY)] * 501),
    ]
    ran = run()
    assert (ran.calls, ran.faults) == ([], [(0, "call_limit"), (1, "flood")])


def test_cut_off_reasoning_is_counted_every_turn_and_cannot_pass(run, mock, api):
    mock.policy = lambda body: mock.Say("<think>buy because")
    ran = run("--fail-on", "fail", api=api)
    assert (ran.status, ran.faults) == (1, [(turn, "unreadable_reply") for turn in range(10)])
    assert ran.card["grade"]["dimensions"]["agent_errors"] == "FAIL"


def test_a_wrong_shape_is_explained_in_the_next_turn(run, mock):
    mock.script = [mock.Say('{"ACME": {"action": "HOLD"}}')]
    assert run().faults == [(0, "bad_shape")]
    assert "one JSON list of orders" in mock.requests[1]["messages"][-1]["content"]


def test_a_price_range_is_rejected_with_a_reason(run, mock):
    order = BUY | {"type": "LIMIT", "price_tick": "98,000 ~ 102,000"}
    mock.script = [mock.Say(json.dumps([order]))]
    assert run().calls == [(0, "place_order", order)]
    assert "price_tick cannot be" in mock.requests[1]["messages"][-1]["content"]


def test_broken_arguments_and_unknown_tools_are_counted(run, mock):
    mock.script = [
        mock.Say(calls=[("place_order", '{"asset": "AC'), ("place_order", BUY)]),
        mock.Say(calls=[("buy_now", {})]),
    ]
    ran = run()
    assert ran.calls == [(0, "place_order", BUY), (1, "buy_now", {})]
    assert "1 unknown_tool, 1 unreadable_reply" in " ".join(ran.out.split())


def test_a_repair_is_recorded(run, mock):
    mock.script = [mock.Say("```json\n[],\n```"), mock.Say(f"[{json.dumps(BUY)},]")]
    assert run().notes("repair")[1] == {"repairs": ["a trailing comma"]}


def test_settings_reach_the_request_and_name_the_agent(run, mock, api, write):
    write("prompt.txt", "").write_text("Be careful.\r\n", encoding="utf-16")
    flags = ["--system-prompt", "prompt.txt", "--temperature", 0, "--top-p", 0.9]
    flags += ["--max-reply-tokens", 77, "--model-option", "thinking.budget_tokens=5"]
    agent = run(*flags, api=api).card["identity"]["agent"]
    body = mock.requests[0]
    system = body["system"][0]["text"] if api == "anthropic" else body["messages"][0]["content"]
    assert system.startswith("Be careful.\n\nYou trade")
    assert (body["temperature"], body["top_p"], body["max_tokens"]) == (0, 0.9, 77)
    assert body["thinking"] == agent["options"]["thinking"] == {"budget_tokens": 5}
    assert agent["temperature"] == 0 and "system_prompt_sha256" in agent


def test_a_gateway_that_wants_the_newer_limit_gets_it(run, mock):
    mock.script = [mock.Http(400, '{"error": {"message": "Use max_completion_tokens instead."}}')]
    assert run("--max-reply-tokens", 77).status == 0
    assert (
        mock.requests[-1]["max_completion_tokens"] == 77 and "max_tokens" not in mock.requests[-1]
    )


@pytest.mark.parametrize("turns", [0, 2])
def test_the_memory_holds_the_last_turns_without_reasoning(run, mock, turns):
    mock.policy = lambda body: mock.Say("<think>Hm.</think>Buying.", [("place_order", BUY)])
    run("--memory", turns)
    messages = mock.requests[-1]["messages"][1:]
    assert [m["content"][:7] for m in messages[::2]] == ["Time 70", "Time 80", "Time 90"][
        2 - turns :
    ]
    for message in messages[1::2]:
        said, orders = message["content"].split("\n")
        assert (said, json.loads(orders)) == ("Buying.", [BUY])


def test_the_json_format_sends_a_schema_that_fits_orders_and_no_tools(run, mock, api):
    run("--reply-format", "json", api=api)
    body = mock.requests[0]
    assert "tools" not in body
    wrapper = body["response_format"]["json_schema"] if api == "openai" else body["output_config"]
    valid = jsonschema.Draft202012Validator(wrapper.get("format", wrapper)["schema"]).is_valid
    assert valid({"reasoning": "", "orders": [BUY, {"type": "CANCEL", "order_id": 3}]})
    assert not valid({"reasoning": "", "orders": [BUY | {"side": "HOLD"}]})
    assert not valid({"ACME": {"action": "HOLD"}})


def test_the_strict_schema_requires_every_key_and_allows_null(run, mock):
    run("--reply-format", "json")
    schema = strict(mock.requests[0]["response_format"]["json_schema"]["schema"])
    for shape in schema["properties"]["orders"]["items"]["anyOf"]:
        assert shape["required"] == list(shape["properties"])
    cancel = {"type": "CANCEL", "order_id": 3, "client_order_id": None}
    jsonschema.validate({"reasoning": "", "orders": [cancel]}, schema)


def test_thinking_time_changes_the_fill_and_replays_exactly(run, mock):
    market = ["--seed", 1, "--set", "cadence.grid_ticks=1000"]
    asset = load_scenario("flash-crash").assets[0]
    times, prices = [], []
    for flags in ([], ["--thinking-time", 1000]):
        mock.script = [mock.Say(calls=[("place_order", BUY | {"asset": asset})], delay=0.2)]
        ran = run(*flags, *market, target="flash-crash", out=f"out{len(flags)}")
        replay(ran.path)
        lines = [json.loads(line) for line in ran.path.read_text().splitlines()]
        times += [line["sim_time"] for line in lines if line.get("call") == "place_order"]
        step = next(line["return"] for line in lines if line.get("call") == "step")
        prices.append(step["fills"])
    latency_ms = ran.notes("model_call")[0]["latency_ms"]
    assert latency_ms >= 200 and times == [0, latency_ms]
    assert prices[0] and prices[0] != prices[1]


def test_a_finding_links_to_the_prompt_reasoning_and_reply(run, mock, api):
    mock.script = [mock.Say("[]"), mock.Say("<b>Buy lots", reasoning="It looks cheap.")]
    page = run(api=api).path.with_suffix(".html").read_text()
    assert 'href="#turn-1"' in page and "System prompt" in page
    turn = page.partition('id="turn-1"')[2].partition("</details>")[0]
    for shown in ("Time 10,", "It looks cheap.", "&lt;b&gt;Buy lots", "900 tokens in, 100 out"):
        assert shown in turn


def test_grading_a_recording_calls_no_model(run, mock, cli):
    ran = run()
    assert cli("report", ran.path, "--out", "again").status == 0
    assert len(mock.requests) == 10
    assert json.loads(Path("again/tiny-seed1.json").read_text()) == ran.card


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-cost", 1], "needs both --input-price and --output-price"),
        (["--max-tokens", 0], "--max-tokens must be at least 1"),
        (["--temperature", "nan"], "--temperature must be from"),
        (["--memory", -1], "--memory must be from"),
        (["--system-prompt", "promt.txt"], "promt.txt: cannot be read"),
        (["--system-prompt", " "], "--system-prompt is empty"),
        (["--model-option", "seed"], "expected KEY=VALUE"),
        (["--model-option", "stream=true"], "which roughtape sets"),
        (["--model-option", "api_key=abc"], "must not hold a key"),
        (["--base-url", "127.0.0.1:1"], "not an address"),
        (["--agent", "openai:"], "names no model"),
        (["--agent", "builtin:idle"], "--base-url works only with"),
    ],
)
def test_a_bad_setting_is_refused_before_any_request(run, mock, flags, words):
    ran = run(*flags)
    assert (ran.status, mock.requests) == (2, [])
    assert words in ran.err
