import base64
import json
import socket
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from roughtape import AgentError, RunInterrupted


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.now = self.body["sim_time"]
        self.server.requests.append(self)
        with suppress(OSError):
            self.server.behave(self)

    def send(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """`serve(behave)` starts a server on loopback that gives each request to `behave`."""
    monkeypatch.setattr("roughtape._drivers.http.RETRY_SECONDS", (0.01, 0.01))
    monkeypatch.setattr("roughtape._drivers.http.START_SECONDS", 0.2)
    with ExitStack() as stack:

        def serve(behave):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.behave, server.requests = behave, []
            server.url = f"http://127.0.0.1:{server.server_port}/decide"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield serve


def in_turn_1(misbehave):
    return lambda request: misbehave(request) if request.now == 1 else request.send([request.now])


def trickle(request):
    request.send(b"[")
    for _ in range(100):
        time.sleep(0.1)
        request.wfile.write(b" ")


def endless(request):
    request.send(b"[")
    while True:
        request.wfile.write(b"0," * 65536)


def test_each_observation_is_posted_under_its_runs_id(drive, serve):
    server = serve(lambda request: request.send({"reply": [request.now]}))
    assert drive(ref=server.url).replies == [[0], [1], [2]]
    drive(ref=server.url.replace("http", "HTTP"), timeout_seconds=float("inf"))
    ids = [request.headers["Roughtape-Run"] for request in server.requests]
    assert ids == [ids[0]] * 3 + [ids[3]] * 3
    assert ids[0] != ids[3]


def test_assistant_gets_its_calls_so_far_with_each_request(drive, serve):
    def behave(request):
        calls = request.body.get("calls", [])
        if len(calls) < 2:
            return request.send({"call": "add", "arguments": {"a": len(calls), "name": 10}})
        return request.send([request.body["tools"][0]["name"], [c["result"]["sum"] for c in calls]])

    assert drive(ref=serve(behave).url, style="answer", turns=1).replies == [["add", [10, 11]]]


def test_endless_calls_are_a_flood(drive, serve, monkeypatch):
    monkeypatch.setattr("roughtape._core.session.MAX_CALLS_PER_TURN", 5)
    server = serve(lambda request: request.send({"call": "add", "arguments": {"a": 1}}))
    assert drive(ref=server.url, turns=1).codes == ["flood"]


@pytest.mark.parametrize(
    ("misbehave", "code"),
    [
        (lambda request: request.send(b"KeyError", 500), "exception"),
        (lambda request: request.send([], 404), "exception"),
        (lambda request: request.send({"error": "no feed"}), "exception"),
        (lambda request: request.send(b"", 502), "crashed"),
        (lambda request: request.send(b"", 504), "timeout"),
        (lambda request: request.send(b"<html>"), "unreadable_reply"),
        (lambda request: request.send(b"", 204), "unreadable_reply"),
        (lambda request: None, "crashed"),
        (lambda request: request.send(b"[1]", Content_Length="9"), "crashed"),
        (lambda request: time.sleep(5), "timeout"),
        (trickle, "timeout"),
        (endless, "flood"),
    ],
)
def test_agents_fault_costs_one_turn_and_is_never_sent_again(drive, serve, misbehave, code):
    server = serve(in_turn_1(misbehave))
    run = drive(ref=server.url, timeout_seconds=1 if code == "timeout" else 30)
    assert (run.codes, run.replies) == ([code], [[0], [2]])
    assert [request.now for request in server.requests] == [0, 1, 2]


def test_busy_server_is_asked_again_after_the_pause_that_it_names(drive, serve):
    def behave(request):
        request.at = time.monotonic()
        if len(server.requests) == 1:
            return request.send(b"", 429, Retry_After="1")
        return request.send([request.now])

    server = serve(behave)
    run = drive(ref=server.url, turns=1, timeout_seconds=0.9)
    assert (run.codes, run.replies) == ([], [[0]])
    assert server.requests[1].at - server.requests[0].at >= 1


@pytest.mark.parametrize("status", [503, 401])
def test_outage_stops_the_run_and_it_resumes_to_the_same_card(cli, serve, tiny, status):
    down = True
    server = serve(lambda r: r.send([], status if down and r.now == 30 else 200))
    stopped = cli("run", tiny, "--agent", server.url)
    assert stopped.status == 3
    assert "--resume" in stopped.err
    down = False
    assert cli("run", tiny, "--agent", server.url, "--resume").status == 0
    cli("run", tiny, "--agent", server.url, "--out", "unbroken")
    assert Path("tiny-seed1.json").read_text() == Path("unbroken/tiny-seed1.json").read_text()


def test_server_that_goes_away_interrupts_the_run(drive, serve):
    def behave(request):
        server.shutdown()
        server.socket.close()
        request.send([])

    server = serve(behave)
    with pytest.raises(RunInterrupted, match="cannot be reached"):
        drive(ref=server.url)


def test_wrong_url_is_the_users_error(drive, serve):
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        with pytest.raises(AgentError, match="nothing is listening"):
            drive(ref=f"http://127.0.0.1:{idle.getsockname()[1]}")
    with pytest.raises(AgentError, match="path"):
        drive(ref=serve(lambda request: request.send(b"", 404)).url)


def test_neither_a_redirect_nor_a_proxy_is_followed(drive, serve, monkeypatch):
    other = serve(lambda request: request.send([]))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url.removesuffix("/decide"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(AgentError, match="redirects"):
        drive(ref=serve(lambda request: request.send(b"", 307, Location=other.url)).url)
    assert other.requests == []


def test_credentials_reach_the_agent_and_nothing_else(cli, serve, tiny):
    def echo(request):
        seen = {"a": request.headers["Authorization"][6:], "p": request.path, "w": "hunter@2"}
        request.send(seen, {0: 200, 10: 500}.get(request.now, 503))

    server = serve(echo)
    url = server.url.replace("//", "//ann:hunter%402@") + "?key=sesame-123"
    result = cli("run", tiny, "--agent", url)
    token = base64.b64encode(b"ann:hunter@2").decode()
    assert server.requests[0].headers["Authorization"] == f"Basic {token}"
    assert server.requests[0].path == "/decide?key=sesame-123"
    files = [path.read_text() for path in Path().glob("tiny-seed1.*")]
    assert len(files) == 3
    for text in (*files, result.out + result.err):
        assert server.url in text
        assert not any(secret in text for secret in ("hunter", "sesame", token))
    other = cli("run", tiny, "--agent", url + "&model=b", "--resume")
    assert "another agent" in other.err


@pytest.mark.parametrize(
    "url",
    [
        "http://",
        "http://ann:hunter/2@127.0.0.1",
        "http://127.0.0.1:12/hunter@127.0.0.1",
        "http://127.0.0.1:12#hunter@127.0.0.1",
        "http://127.0.0.1:12?hunter@127.0.0.1",
        "http://ann:hunter@127.0.0.1:99999",
    ],
)
def test_unreadable_url_is_not_repeated(drive, url):
    with pytest.raises(AgentError, match="URL cannot be read") as caught:
        drive(ref=url)
    assert "hunter" not in str(caught.value)


def test_a_hunt_prints_and_writes_no_password(cli, serve, tiny):
    server = serve(lambda request: request.send([{"asset": "NONE"}]))
    url = server.url.replace("//", "//me:hunter2@") + "?key=opensesame"
    result = cli("hunt", tiny, "--agent", url, "--check", "invalid_orders", "--budget", 1)
    assert result.status == 1
    assert f"--agent {server.url} " in result.out
    written = "".join(path.read_text("utf-8") for path in Path().glob("minimal.*"))
    for secret in ("hunter2", "opensesame"):
        assert secret not in result.out + result.err + written


def test_a_run_of_days_is_posted_only_while_the_market_is_open(serve, cli):
    server = serve(lambda request: request.send([]))
    flags = ("--symbols", "ACME", "--every", "1d", "--out", "out")
    assert cli("run", "half-day", "--agent", server.url, *flags).status == 0
    sessions = [request.body["session"] for request in server.requests]
    assert [one["date"] for one in sessions] == ["2025-11-26", "2025-11-28", "2025-12-01"]
    assert all(one["is_open"] for one in sessions)
