"""A loopback server that speaks both providers' APIs, as a test scripts it."""

import json
import os
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from roughtape import Recording
from roughtape._core.recording import Call, Fault, Note
from roughtape._drivers.llm import provider


@dataclass
class Say:
    """A model's reply. `calls` are pairs of a name and arguments."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    cut: bool = False
    usage: tuple | None = (900, 100)
    delay: float = 0

    def openai(self):
        message = {"role": "assistant", "content": self.text or None}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.calls:
            message["tool_calls"] = [
                {
                    "id": f"c{number}",
                    "type": "function",
                    "function": {
                        "name": name,
                        "arguments": given if isinstance(given, str) else json.dumps(given),
                    },
                }
                for number, (name, given) in enumerate(self.calls)
            ]
        stop = "length" if self.cut else "tool_calls" if self.calls else "stop"
        usage = self.usage and {"prompt_tokens": self.usage[0], "completion_tokens": self.usage[1]}
        return {"choices": [{"message": message, "finish_reason": stop}], "usage": usage}

    def responses(self):
        summary = [{"type": "summary_text", "text": self.reasoning}]
        thought = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "x"}
        text = [{"type": "output_text", "text": self.text, "annotations": []}]
        output = [thought] * bool(self.reasoning)
        output += [{"type": "message", "role": "assistant", "content": text}] * bool(self.text)
        output += [
            {"type": "function_call", "id": f"fc_{n}", "call_id": call["id"], **call["function"]}
            for n, call in enumerate(self.openai()["choices"][0]["message"].get("tool_calls", ()))
        ]
        return {
            "status": "incomplete" if self.cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if self.cut else None,
            "error": None,
            "output": output,
            "usage": self.anthropic()["usage"],
        }

    def anthropic(self):
        thinking = {"type": "thinking", "thinking": self.reasoning, "signature": "signed"}
        content = [thinking] * bool(self.reasoning)
        content += [{"type": "text", "text": self.text}] * bool(self.text)
        content += [
            {"type": "tool_use", "id": f"c{number}", "name": name, "input": given}
            for number, (name, given) in enumerate(self.calls)
        ]
        stop = "max_tokens" if self.cut else "tool_use" if self.calls else "end_turn"
        usage = self.usage and {"input_tokens": self.usage[0], "output_tokens": self.usage[1]}
        return {"type": "message", "content": content, "stop_reason": stop, "usage": usage}


@dataclass
class Http:
    """A raw response. `missing` bytes are promised and not sent; status 0 hangs up."""

    status: int = 200
    body: str = ""
    headers: dict = field(default_factory=dict)
    missing: int = 0
    delay: float = 0
    drip: float = 0


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.requests.append(body)
        mock.seen.append((self.path, dict(self.headers)))
        reply = mock.script.pop(0) if mock.script else mock.policy(body)
        if isinstance(reply, Say):
            routes = {"messages": reply.anthropic, "responses": reply.responses}
            data = routes.get(self.path.partition("?")[0].rpartition("/")[2], reply.openai)()
            reply = Http(body=json.dumps(data), delay=reply.delay)
        mock.closing.wait(reply.delay)
        if not reply.status:
            return
        data = reply.body.encode()
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data) + reply.missing}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        while reply.drip and not mock.closing.wait(reply.drip):
            self.wfile.write(b" ")
        self.wfile.write(data)

    def log_message(self, *words):
        pass


class Mock(ThreadingHTTPServer):
    """Answers from `script` while it lasts, and then from `policy(body)`."""

    Say, Http = Say, Http

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.seen = [], [], []
        self.policy = lambda body: Say("[]")
        self.closing = threading.Event()

    def handle_error(self, request, address):
        pass  # A client that timed out has hung up.


class Ran:
    """A command's result, with the card and recording that it left."""

    def __init__(self, result, out):
        self.status, self.out, self.err = result
        self.folder = Path(out)

    @property
    def card(self):
        return json.loads(next(self.folder.glob("*-seed1.json")).read_text())

    @property
    def path(self):
        return next(self.folder.glob("*-seed1.jsonl"))

    def _entries(self, kind):
        return [entry for entry in Recording.load(self.path).entries if isinstance(entry, kind)]

    @property
    def calls(self):
        return [(c.turn, c.call, c.args) for c in self._entries(Call) if not c.opens_turn]

    @property
    def faults(self):
        return [(fault.turn, fault.code) for fault in self._entries(Fault)]

    def notes(self, kind):
        return [note.data for note in self._entries(Note) if note.kind == kind]


@pytest.fixture(autouse=True)
def _no_provider_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture
def mock():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(params=["openai", "anthropic"])
def api(request):
    pytest.importorskip(request.param)
    return request.param


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, which are listed and not slept."""
    waits = []
    monkeypatch.setattr(provider, "sleep", waits.append)
    return waits


@pytest.fixture
def run(cli, tiny, mock, waits):
    """`run(*flags)` runs a model on the mock, through ten decisions."""

    def run(*flags, api="openai", target=tiny, out="out", url=mock.url):
        pytest.importorskip(api)
        agent = ("--agent", f"{api}:m", "--base-url", url)
        return Ran(cli("run", target, *agent, "--out", out, *flags), out)

    return run
