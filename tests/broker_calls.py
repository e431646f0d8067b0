"""The Alpaca broker in this process, with no server, and a clock that the test moves."""

import asyncio
import json
from typing import Any, NamedTuple
from urllib.parse import urlencode

from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._drivers.alpaca.broker.app import Broker
from roughtape._runner.catalog.catalog import load_target, resolve_scenario
from roughtape._worlds import world_kind
from roughtape._worlds.trading.checks.assess import read

DROPPED = 0

# Monday 8 September 2025 and the day after. Each book stands still, from $99.98 to $100.02.
STILL = {
    "assets": ["ACME", "BETA"],
    "calendar": {"start": "2025-09-08", "days": 2},
    "cadence": {"grid_ticks": 300},
    "margin": {"initial_frac": 0.5, "maintenance_frac": 0.25},
    "venue": {"latency_ticks": 1},
    "initial_book": {"*": {"levels": 5, "qty_per_level": 500}},
}


class Answer(NamedTuple):
    status: int
    body: Any


class Calls:
    def __init__(self, scenario=STILL, seed=1, identity=(), **overrides):
        if isinstance(scenario, str):
            (scenario,) = load_target(scenario, overrides=overrides)
        else:
            scenario = resolve_scenario({"name": "test"} | scenario | overrides, "a test")
        kind = world_kind("trading")
        header = header_for(kind, scenario, Seed(seed), {"ref": "alpaca:test", **dict(identity)})
        self.session = Session(kind, scenario, header)
        self.broker = Broker(self.session)
        self.session.on_turn = self.broker.on_turn
        self.loop = asyncio.new_event_loop()

    @property
    def now(self):
        return self.session.world.time

    def wait(self, seconds):
        until = self.now + seconds
        while self.now < until and not self.session.ended:
            self.session.advance(min(until, self.broker.next_push() or until), wake=True)
            self.broker.publish()
        self.settle()

    def settle(self):
        for _ in range(3):
            self.loop.run_until_complete(asyncio.sleep(0))

    def ask(self, method, path, body=None, **query):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        inbox, sent = [{"type": "http.disconnect"}], []
        inbox += [{"type": "http.request", "body": content}] * (method != "GET")

        async def receive():
            return inbox.pop()

        async def send(message):
            sent.append(message)

        path, _, written = path.partition("?")
        scope = _scope("http", path, written or urlencode(query), lambda: None)
        self.loop.run_until_complete(self.broker.app(scope | {"method": method}, receive, send))
        if not sent:
            return Answer(DROPPED, None)
        self.headers = dict(sent[0]["headers"])
        return Answer(sent[0]["status"], json.loads(sent[1]["body"] or "null"))

    def get(self, path, **query):
        answer = self.ask("GET", path, **query)
        assert answer.status == 200, answer
        return answer.body

    def order(self, qty=10, symbol="ACME", **terms):
        usual = {"side": "buy", "type": "market", "time_in_force": "day"}
        return self.ask("POST", "/v2/orders", {"symbol": symbol, "qty": qty} | usual | terms)

    def stream(self, path, *messages):
        return Stream(self, path, messages)

    def listen(self):
        return self.stream("/stream", {"action": "listen", "data": {"streams": ["trade_updates"]}})

    def finish(self):
        while not self.session.ended:
            self.session.step()
        self.close()
        return self.truth()

    def truth(self):
        """The run so far, as the checks read it."""
        return read(self.session.recorder.recording())

    def close(self):
        if not self.loop.is_closed():
            for task in asyncio.all_tasks(self.loop):
                task.cancel()
            self.settle()
            self.loop.close()


class Stream:
    def __init__(self, calls, path, messages):
        self._calls, self._inbox, self.heard, self.cut = calls, asyncio.Queue(), [], False
        self._inbox.put_nowait({"type": "websocket.connect"})
        scope = _scope("websocket", path, "", self._drop)
        self.task = calls.loop.create_task(calls.broker.app(scope, self._inbox.get, self._hear))
        for message in messages:
            self.say(message)
        self.greeting = self.take()

    def say(self, message):
        content = message if isinstance(message, bytes) else json.dumps(message).encode()
        self._inbox.put_nowait({"type": "websocket.receive", "bytes": content})

    def take(self):
        """The messages since the last time, out of their lists."""
        self._calls.settle()
        heard, self.heard = self.heard, []
        return heard

    async def _hear(self, message):
        if message["type"] == "websocket.send":
            said = json.loads(message.get("text") or message["bytes"])
            self.heard += said if isinstance(said, list) else [said]

    def _drop(self):
        self.cut = True
        self._inbox.put_nowait({"type": "websocket.disconnect", "code": 1006})


def _scope(kind, path, query, drop):
    scope = {"type": kind, "path": path, "query_string": query.encode(), "headers": []}
    return scope | {"roughtape.drop": drop}
