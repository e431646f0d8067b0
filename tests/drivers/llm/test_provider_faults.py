import json
import sys
import time
from email.utils import formatdate

import pytest

from roughtape._core.errors import AgentError
from roughtape._drivers.llm.endpoint import Endpoint
from roughtape._drivers.spec import ModelSpec

KEY = "tk-0f9e8d7c6b5a43210f9e8d7c"


def error(message, **more):
    return json.dumps({"error": {"message": message, **more}})


def test_passing_faults_are_retried_and_leave_no_mark_on_the_grade(run, mock, api, waits):
    calm = run(api=api, out="calm").card
    Http = mock.Http
    faults = [Http(429), Http(500), Http(529), Http(408), Http(0), Http(body="<html>")]
    faults += [Http(body=body) for body in ("", "null", "{}", '{"choices": []}', '{"content": 1')]
    faults += [Http(body='{"id":', missing=50), Http(body=error("Upstream failed.", code=502))]
    faults += [Http(body="x", headers={"Content-Encoding": "gzip"}), Http(body="[" * 100_000)]
    mock.script = faults.copy()
    ran = run("--retries", 20, api=api)
    card = ran.card
    assert (ran.status, card.pop("usage")["retries"]) == (0, len(faults))
    assert card == {key: value for key, value in calm.items() if key != "usage"}
    for wait, most in zip(waits, [0.5, 1, 2, 4, 8, 16, 32, 60, 60], strict=False):
        assert 0.75 * most <= wait <= most


def test_silence_and_a_trickle_both_time_out(run, mock, api):
    mock.script = [mock.Say("[]", delay=30), mock.Http(missing=10_000, drip=0.02)]
    ran = run("--timeout", 0.4, api=api)
    assert (ran.status, ran.faults) == (0, [])
    assert ran.err.count("did not answer within 0.4 s") >= 2


def test_retry_after_is_honoured_in_each_form(run, mock, api, waits):
    date = formatdate(time.time() + 100, usegmt=True)
    headers = [{"Retry-After": 7}, {"retry-after-ms": 9500}, {"Retry-After": date}]
    headers += [{"Retry-After": "soon"}, {"Retry-After": "nan"}]
    mock.script = [mock.Http(429, headers=given) for given in headers]
    assert run(api=api).status == 0
    assert waits[:2] == [7, 9.5] and 70 < waits[2] <= 100 and waits[3] <= 4 and waits[4] <= 8


def test_faults_that_persist_stop_with_status_3_and_how_to_resume(run, mock, api):
    mock.script = [mock.Say("[]")] * 3
    mock.policy = lambda body: mock.Http(503, error("Overloaded."))
    ran = run("--retries", 2, api=api)
    assert (ran.status, len(mock.requests), ran.faults) == (3, 3 + 3, [])
    assert "HTTP 503: Overloaded" in ran.err and "--resume" in ran.err
    assert ran.card["grade"]["verdict"] == "INCOMPLETE"


def test_a_long_wait_or_an_empty_account_stops_at_once(run, mock, api, waits):
    for reply, words in [
        (mock.Http(429, headers={"Retry-After": 86400}), "a wait of 86,400 s"),
        (mock.Http(429, error("Pay.", code="insufficient_quota")), "out of credit"),
        (mock.Http(400, error("Your credit balance is too low.")), "out of credit"),
    ]:
        mock.script = [reply]
        ran = run(api=api)
        assert (ran.status, waits) == (3, []) and words in ran.err


@pytest.mark.parametrize(
    ("status", "message", "words"),
    [
        (401, "No.", "refused the API key in"),
        (403, "No.", "refused the API key in"),
        (404, "No such model.", "Check the model's name"),
        (400, "This model does not support tools", "--reply-format json"),
    ],
)
def test_a_refusal_fails_at_once(run, mock, api, monkeypatch, status, message, words):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", KEY)
    mock.script = [mock.Http(status, error(message))]
    ran = run(api=api)
    assert (ran.status, len(mock.requests)) == (2, 1) and words in ran.err


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_missing_key_names_its_variable(name):
    with pytest.raises(AgentError, match=f"Set {name.upper()}_API_KEY"):
        Endpoint(f"{name}:m", ModelSpec())


def test_a_missing_sdk_names_its_extra(cli, tiny, mock, api, monkeypatch):
    monkeypatch.setitem(sys.modules, api, None)
    result = cli("run", tiny, "--agent", f"{api}:m", "--base-url", mock.url)
    assert result.status == 2 and f'pip install ".[{api}]"' in result.err


def test_the_key_and_address_may_come_from_variables(cli, tiny, mock, api, monkeypatch):
    monkeypatch.setenv(f"{api.upper()}_BASE_URL", mock.url)
    monkeypatch.setenv("GATEWAY_KEY", f"{KEY}\n")
    assert cli("run", tiny, "--agent", f"{api}:m", "--api-key-env", "GATEWAY_KEY").status == 0
    assert any(value.endswith(KEY) for value in mock.seen[0][1].values())


def test_no_secret_reaches_a_file_or_a_message(run, mock, api, monkeypatch):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", KEY)
    url = mock.url.replace("//", "//me:pass%40word77@") + "?token=querytoken88"
    echo = f"{KEY} pass@word77 querytoken88"
    mock.script = [
        mock.Say(echo, [("place_order", {"asset": KEY})], reasoning=echo),
        mock.Http(500, error(f"{echo} {url} Basic bWU6cGFzc0B3b3JkNzc=")),
        mock.Http(body="x" * 90 + echo),
        mock.Http(401, error(f"Wrong key {KEY[:14]}... or {KEY[:5]}****{KEY[-4:]}")),
    ]
    ran = run(api=api, url=url)
    assert ran.status == 2 and mock.seen[0][0].endswith("?token=querytoken88")
    written = ran.out + ran.err + "".join(path.read_text() for path in ran.folder.iterdir())
    for secret in (KEY[:5], KEY[-8:], "word77", "querytoken88", "bWU6cGFzc0B3"):
        assert secret not in written


def test_odd_but_usable_bodies_are_used(run, mock):
    function = {"name": "place_order", "arguments": {"asset": "ACME"}}
    messages = [
        {"content": [{"type": "text", "text": "[]"}], "tool_calls": None},
        {"content": "\ud83d\n[]", "tool_calls": []},
        {"tool_calls": [{"function": function}]},
    ]
    bodies = [{"choices": [{"message": m}], "usage": {"prompt_tokens": -5}} for m in messages]
    mock.script = [mock.Http(body=json.dumps(body)) for body in bodies]
    ran = run()
    assert (ran.calls, ran.faults) == ([(2, "place_order", {"asset": "ACME"})], [])
    assert ran.card["usage"]["estimated"] and ran.card["usage"]["retries"] == 0
