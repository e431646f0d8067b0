"""Carrying a bot's connections to an allowed host, and knowing while a reply is awaited."""

import asyncio
import math
import re
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import h11
import httpx

from roughtape._drivers.alpaca.hosts import AllowedHost, is_broker

MAX_REPLY_SECONDS = 1800.0
# In a protocol other than HTTP, whatever the bot sends is taken to ask for a reply. That is awaited
# so long, and is complete after so long a silence.
_OTHER_REPLY_SECONDS, _OTHER_SILENCE_SECONDS = 30.0, 0.02
# Some servers speak first.
_GREETING_SECONDS = 1.0
_WEBSOCKET_PONG = b"\x8a"
# SOCKS and TLS name their host within so many messages.
_OPENING_SENDS = 3
_CHUNK_BYTES = 1 << 16
_HOST_NAME = re.compile(rb"[\w.-]+")


class Relay:
    """`report` is given a sentence for the bot's output when a connection fails."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._open: set[_Conversation] = set()

    @property
    def busy(self) -> bool:
        return any(time.monotonic() < one.awaited_until for one in self._open)

    async def carry(
        self, host: AllowedHost, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._open.add(conversation := _Conversation())
        writers = [writer]
        try:
            far_reader, far_writer = await asyncio.open_connection(
                host.name, host.port, ssl=self._trust if host.tls else None
            )
            writers.append(far_writer)
            conversation.await_reply(_GREETING_SECONDS)
            async with asyncio.TaskGroup() as both:
                asking = both.create_task(_copy(reader, far_writer, conversation.sent))
                await _copy(far_reader, writer, conversation.received)
                asking.cancel()
        except* OSError as failures:
            self._report(f"{host.name}:{host.port} cannot be reached: {failures.exceptions[0]}")
        finally:
            self._open.remove(conversation)
            for one in writers:
                one.close()

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


async def _copy(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, look: Callable[[bytes], None]
) -> None:
    with suppress(ConnectionError):
        while data := await reader.read(_CHUNK_BYTES):
            look(data)
            writer.write(data)
            await writer.drain()
    with suppress(OSError):
        writer.write_eof() if writer.can_write_eof() else writer.close()


def _refuse_brokers(data: bytes) -> None:
    """An allowed host may be a proxy, or share its address with a broker."""
    for name in _HOST_NAME.findall(data):
        if is_broker(name.decode()):
            raise PermissionError(f"the request is for {name.decode()}, a broker")


class _Conversation:
    """It reads along as HTTP for as long as that makes sense of the bytes."""

    def __init__(self) -> None:
        self.awaited_until = math.inf
        self._requests: h11.Connection | None = h11.Connection(h11.SERVER)
        self._replies: h11.Connection | None = None
        self._method = b""
        self._sends = 0

    def await_reply(self, seconds: float) -> None:
        self.awaited_until = time.monotonic() + seconds

    def sent(self, data: bytes) -> None:
        if self._requests and self._requests.their_state is h11.IDLE and not self._replies:
            started = self._requests.trailing_data[0] + data
            if not re.match(rb"[A-Z]{3,7} \S+( HTTP/1|$)|[A-Z]{1,7} ?$", started):
                self._requests = None
        try:
            self._read_requests(data)
        except h11.ProtocolError:
            self._requests = self._replies = None
        self._sends += 1
        if not self._requests and self._sends <= _OPENING_SENDS:
            _refuse_brokers(data)
        if not self._requests and not data.startswith(_WEBSOCKET_PONG):
            self.await_reply(_OTHER_REPLY_SECONDS)

    def received(self, data: bytes) -> None:
        try:
            if self._replies:
                return self._read_reply(self._replies, data)
        except h11.ProtocolError:
            self._requests = self._replies = None
        return self.await_reply(_OTHER_SILENCE_SECONDS)

    def _read_requests(self, data: bytes) -> None:
        while self._requests:
            if data:
                self._requests.receive_data(data)
            event, data = self._requests.next_event(), b""
            if isinstance(event, h11.Request):
                self._begin(event)
            elif isinstance(event, h11.EndOfMessage):
                data, self._requests = self._requests.trailing_data[0], h11.Connection(h11.SERVER)
            elif not isinstance(event, h11.Data):
                return

    def _begin(self, request: h11.Request) -> None:
        headers = dict(request.headers)
        _refuse_brokers(b"" if request.target.startswith(b"/") else request.target)
        _refuse_brokers(headers.get(b"host", b""))
        self._method, self._replies = request.method, h11.Connection(h11.CLIENT)
        kept = [(name, headers.get(name, b"-")) for name in (b"host", b"upgrade")]
        self._replies.send(h11.Request(method=request.method, target="/", headers=kept))
        self._replies.send(h11.EndOfMessage())
        self.await_reply(MAX_REPLY_SECONDS)

    def _read_reply(self, replies: h11.Connection, data: bytes) -> None:
        replies.receive_data(data)
        self.await_reply(MAX_REPLY_SECONDS)
        while (event := replies.next_event()) is not h11.NEED_DATA:
            if event is h11.PAUSED:  # They have switched to another protocol.
                self._requests = None
            # A feed of events never ends, unlike a model's reply that comes in pieces.
            is_feed = (
                isinstance(event, h11.Response)
                and self._method == b"GET"
                and b"event-stream" in dict(event.headers).get(b"content-type", b"")
            )
            if is_feed or event is h11.PAUSED or isinstance(event, h11.EndOfMessage):
                self._replies = None
                self.await_reply(0)
                return
