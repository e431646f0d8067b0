"""One open stream: what it hears, and a queue of what to send it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from roughtape._core.jsonio import Json, encode
from roughtape._drivers.alpaca.broker.asking import json_object
from roughtape._drivers.alpaca.broker.dropping import drop

# It is given a delivery to a stream, to make at once or later, in order.
Post: TypeAlias = Callable[[Callable[[], None]], None]


class Stream:
    def __init__(self, socket: WebSocket, post: Post) -> None:
        self._post = post
        self.is_msgpack = "msgpack" in socket.headers.get("content-type", "")
        self._socket = socket
        # None cuts the connection.
        self._queue: asyncio.Queue[bytes | str | None] = asyncio.Queue()

    def send(self, message: Any, *, binary: bool = False) -> None:
        """It may be called while the loop is stopped."""
        if self.is_msgpack:
            self._queue.put_nowait(msgspec.msgpack.encode(message))
        else:
            self._queue.put_nowait(encode(message) if binary else encode(message).decode())

    def push(self, message: Any, *, binary: bool = False) -> None:
        """Send what answers nothing that the client said."""
        self._post(partial(self.send, message, binary=binary))

    def cut(self) -> None:
        self._post(partial(self._queue.put_nowait, None))

    async def serve(self, hear: Callable[[Json], None]) -> None:
        """Until the client leaves. What cannot be read is heard as an empty object."""
        await self._socket.accept()
        sending = asyncio.create_task(self._send_all())
        try:
            async for message in self._messages():
                hear(message)
        finally:
            sending.cancel()

    async def _messages(self) -> AsyncIterator[Json]:
        while (frame := await self._socket.receive())["type"] != "websocket.disconnect":
            content = frame.get("bytes") or (frame.get("text") or "").encode()
            found: object = json_object(content)
            if found is None:
                with suppress(ValueError, RecursionError):
                    found = msgspec.msgpack.decode(content, type=dict[str, Any])
            yield found if isinstance(found, dict) else {}

    async def _send_all(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # The client has left.
            while (frame := await self._queue.get()) is not None:
                key = "bytes" if isinstance(frame, bytes) else "text"
                await self._socket.send({"type": "websocket.send", key: frame})
            drop(self._socket.scope)
