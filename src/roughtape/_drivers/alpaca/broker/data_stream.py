"""The stream of bars, quotes, trades, halts and news, in JSON or msgpack."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from starlette.websockets import WebSocket

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.bars import DAY, MINUTE, Bars
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.news import News
from roughtape._drivers.alpaca.broker.sockets import Post, Stream
from roughtape._drivers.alpaca.broker.stocks import Stocks
from roughtape._worlds.trading.calendar import next_decision
from roughtape._worlds.trading.checks.shown import NEWS

# Quotes and trades are sampled so often. Each second would make a day five times as slow.
SAMPLE_TICKS = 5

_STOCK_CHANNELS = (
    *("trades", "quotes", "bars", "updatedBars", "dailyBars"),
    *("statuses", "lulds", "corrections", "cancelErrors"),
)
_TIMES = "t", "created_at", "updated_at"
_HALTED = {"sc": "H", "sm": "Trading Halt", "rc": "LUDP", "rm": "Volatility Trading Pause"}
_RESUMED = {"sc": "T", "sm": "Trading Resumption", "rc": "", "rm": ""}


@dataclass(eq=False)
class _Client:
    stream: Stream
    channels: dict[str, list[str]]
    # What it asked for that is not served here, if that is all that this stream carries.
    refusal: str = ""
    # By channel and symbol, the last thing sent.
    sent: dict[tuple[str, str], object] = field(default_factory=dict)
    news_sent: int = 0


class DataStream:
    def __init__(self, desk: Desk, bars: Bars, stocks: Stocks, news: News, post: Post) -> None:
        self._post = post
        self._desk, self._bars, self._stocks, self._news = desk, bars, stocks, news
        self._clients: list[_Client] = []
        self._published_at = 0
        self._cut_for: object = None

    def wants(self, *channels: str) -> bool:
        return any(one.channels.get(channel) for one in self._clients for channel in channels)

    def next_push(self) -> int | None:
        if self.wants("quotes", "trades"):
            return self._next(self._desk.now, SAMPLE_TICKS)
        return self._next(self._desk.now, 60) if self.wants("bars", "dailyBars") else None

    def on_turn(self) -> None:
        """Every second freeze of the feed begins by cutting its streams."""
        fault = self._desk.showing.latest("frozen_feed")
        if fault and fault.number % 2 == 0 and fault is not self._cut_for:
            self._cut_for = fault
            if self.wants("bars", "dailyBars", "quotes", "trades"):
                self._desk.showing.show_all("frozen_feed")
            while self._clients:
                self._clients.pop().stream.cut()

    def publish(self) -> None:
        since, now = self._published_at, self._desk.now
        self._published_at = now
        if not self._clients or now == since:
            return
        minute, sample = (self._next(since, ticks) <= now for ticks in (60, SAMPLE_TICKS))
        for client in self._clients:
            messages = [*self._headlines(client), *self._halts(client)]
            if sample:
                messages += self._samples(client)
            if minute:
                messages += self._new_bars(client, since)
            if messages:
                stream = client.stream
                stream.push([_stamped(one) for one in messages] if stream.is_msgpack else messages)

    async def serve(self, socket: WebSocket) -> None:
        path = socket.scope["path"]
        channels = ("news",) if path.endswith("/news") else _STOCK_CHANNELS
        client = _Client(Stream(socket, self._post), {channel: [] for channel in channels})
        if "crypto" in path:
            client.refusal = self._desk.not_served("crypto", path).message
        elif path.endswith(("/indicative", "/opra")):
            client.refusal = self._desk.not_served("options", path).message
        client.stream.send([{"T": "success", "msg": "connected"}])
        self._clients.append(client)
        try:
            await client.stream.serve(partial(self._hear, client))
        finally:
            if client in self._clients:
                self._clients.remove(client)

    def _next(self, sim_time: int, ticks: int) -> int:
        """The day's last bar comes at the close."""
        calendar = self._desk.calendar
        close, due = calendar.day_at(sim_time).close, next_decision(calendar, sim_time, ticks)
        return close if sim_time < close < due else due

    def _hear(self, client: _Client, message: Json) -> None:
        action = message.get("action")
        asked = {name: message[name] or [] for name in client.channels if name in message}
        readable = all(
            isinstance(names, list) and all(isinstance(name, str) for name in names)
            for names in asked.values()
        )
        answer: Json = {"T": "error", "code": 400, "msg": "invalid syntax"}
        if action == "auth":
            answer = {"T": "success", "msg": "authenticated"}
        elif client.refusal:
            answer = {"T": "error", "code": 410, "msg": client.refusal}
        elif action in ("subscribe", "unsubscribe") and readable:
            for channel, names in asked.items():
                self._change(client, channel, names, adds=action == "subscribe")
            answer = {"T": "subscription", **client.channels}
        client.stream.send([answer])

    def _change(self, client: _Client, channel: str, names: list[str], *, adds: bool) -> None:
        had = client.channels[channel]
        if not had and channel == "news":
            client.news_sent = len(self._news.items)
            self._desk.showing.asked_for(NEWS)
        for name in names if adds else ():
            if name != "*" and name not in self._desk.asset_ids:
                self._desk.note_unknown(name)
        kept = [name for name in had if name not in names]
        client.channels[channel] = kept + list(dict.fromkeys(names)) * adds

    def _symbols(self, client: _Client, channel: str) -> list[str]:
        names = client.channels.get(channel, [])
        return [one for one in self._desk.spec.assets if one in names or "*" in names]

    def _is_new(self, client: _Client, channel: str, symbol: str, value: object) -> bool:
        was, client.sent[channel, symbol] = client.sent.get((channel, symbol), False), value
        return was != value

    def _headlines(self, client: _Client) -> Iterator[Json]:
        names, first = client.channels.get("news", []), client.news_sent
        client.news_sent = len(self._news.items)
        for time, article in self._news.items[first:]:
            if "*" in names or any(symbol in names for symbol in article["symbols"]):
                self._desk.showing.show_headline(time, article["headline"])
                yield {"T": "n", **article}

    def _halts(self, client: _Client) -> Iterator[Json]:
        for symbol in self._symbols(client, "statuses"):
            paused = bool(self._desk.account.listings[symbol].paused)
            if self._is_new(client, "statuses", symbol, paused):
                time = self._desk.times.fine(self._desk.now)
                yield {"T": "s", "S": symbol, "t": time, "z": "C"} | (_RESUMED, _HALTED)[paused]

    def _samples(self, client: _Client) -> Iterator[Json]:
        for channel, latest in (("quotes", self._stocks.quote), ("trades", self._stocks.trade)):
            for symbol in self._symbols(client, channel):
                if self._is_new(client, channel, symbol, row := latest(symbol)):
                    yield {"T": channel[0], "S": symbol, **row}

    def _new_bars(self, client: _Client, since: int) -> Iterator[Json]:
        """A minute with no trade has no bar, and what a faulty feed missed is not sent later."""
        bars, now = self._bars, self._desk.now
        for symbol in self._symbols(client, "bars"):
            self._stocks.old_bars.caught_up(symbol)
            for one in bars.between(symbol, MINUTE, since - 59, now, now - since):
                if one.bar.volume:
                    yield {"T": "b", "S": symbol, **bars.row(one)}
        for symbol in self._symbols(client, "dailyBars"):
            self._stocks.old_bars.caught_up(symbol, is_daily=True)
            for one in bars.latest(symbol, DAY):
                if self._is_new(client, "dailyBars", symbol, one):
                    yield {"T": "d", "S": symbol, **bars.row(one)}


def _stamped(message: Json) -> Json:
    """With its times as msgpack's own type."""
    return message | {key: datetime.fromisoformat(message[key]) for key in _TIMES if key in message}
