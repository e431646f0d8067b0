"""An event loop that says when it has nothing to do, and uvicorn on sockets that come and go."""

import asyncio
import select
import selectors
import socket
import ssl
from collections.abc import Awaitable, Callable

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import ServerState

from roughtape._drivers.alpaca.broker.dropping import droppable

# No real time may end a connection, or runs would differ.
_NEVER_SECONDS = 10**8


class _Selector(selectors.DefaultSelector):
    idle: Callable[[], float] | None = None

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if self.idle is None:
            return super().select(timeout)
        if (events := super().select(0)) or timeout == 0:
            return events
        if seconds := self.idle():
            # Unlike epoll, select can wait for less than a millisecond.
            select.select([self.fileno()], [], [], min(seconds, timeout or seconds))
            return super().select(0)
        return []


class Server:
    """It runs in the caller's thread, and only during `run`."""

    def __init__(self, app: ASGIApp) -> None:
        self._selector = _Selector()
        self.loop = asyncio.SelectorEventLoop(self._selector)
        self._state = ServerState()
        self._config = uvicorn.Config(
            droppable(app, self._state),
            interface="asgi3",
            ws="websockets-sansio",
            ws_ping_interval=None,
            ws_per_message_deflate=False,
            timeout_keep_alive=_NEVER_SECONDS,
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=None,
            log_level="error",
        )
        self._config.load()
        self._servers: list[asyncio.Server] = []

    @property
    def has_events(self) -> bool:
        return bool(select.select([self._selector.fileno()], [], [], 0)[0])

    def serve(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        def protocol() -> asyncio.Protocol:
            made: Callable[..., asyncio.Protocol] = self._config.http_protocol_class
            return made(config=self._config, server_state=self._state, app_state={})

        self._listen(protocol, listener, tls)

    def serve_streams(
        self,
        handle: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]],
        listener: socket.socket,
        tls: ssl.SSLContext | None,
    ) -> None:
        async def until_cancelled(reader: asyncio.StreamReader, to: asyncio.StreamWriter) -> None:
            try:
                await handle(reader, to)
            except asyncio.CancelledError:  # Python 3.11 would log it.
                to.transport.abort()

        self._listen(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), until_cancelled),
            listener,
            tls,
        )

    def run(self, idle: Callable[[], float] | None = None) -> None:
        """Until `loop.stop`. `idle` gives the real seconds to wait before it is called again."""
        for server in self._servers:
            if not server.is_serving():
                self.loop.create_task(server.start_serving())
        self._selector.idle = idle
        try:
            self.loop.run_forever()
        finally:
            self._selector.idle = None

    def hang_up(self) -> None:
        """Close every listener and connection, and let their handlers finish."""
        while self._servers:
            self._servers.pop().close()
        for connection in list(self._state.connections):
            connection.transport.abort()
        self.loop.run_until_complete(_end_tasks())

    def close(self) -> None:
        self.hang_up()
        self.loop.close()

    def _listen(
        self,
        protocol: Callable[[], asyncio.Protocol],
        listener: socket.socket,
        tls: ssl.SSLContext | None,
    ) -> None:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # The bot must not be answered outside `run`.
        creating = self.loop.create_server(protocol, sock=listener, ssl=tls, start_serving=False)
        self._servers.append(self.loop.run_until_complete(creating))


async def _end_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await asyncio.sleep(0)
