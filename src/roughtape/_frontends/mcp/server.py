"""A service on the MCP SDK, 1.x or 2.x, over stdio or over streamable HTTP on loopback.

It uses the SDK's low-level server, which leaves arguments unchecked: a call that fails its schema
must reach the dispatcher, to be recorded. Handlers never yield, so calls cannot overlap.
"""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from threading import Thread
from typing import Any

from roughtape._core.errors import MissingExtra
from roughtape._core.jsonio import Json
from roughtape._core.loopback import foreign_request
from roughtape._core.version import VERSION
from roughtape._frontends.mcp.service import Service, call_tool, list_tools

try:
    import anyio
    import uvicorn
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
    from starlette.applications import Starlette
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route
    from starlette.types import Receive, Scope, Send
except ImportError as cause:
    raise MissingExtra.of("The MCP server", "mcp") from cause

HTTP_PATH = "/mcp"
REST_SECONDS = 2.0

_POLL_SECONDS = 0.05


def serve_stdio(service: Service, stopped: Callable[[], bool]) -> None:
    """Serve until the client closes a pipe, or `stopped()` is true."""
    server = _server(service)

    async def serve() -> None:
        async with stdio_server(_Stdin()) as streams:
            await server.run(*streams, server.create_initialization_options())

    try:
        asyncio.run(_until(stopped, serve, asyncio.Task.cancel))
    except* (ConnectionError, anyio.BrokenResourceError, anyio.ClosedResourceError):
        pass


def serve_http(service: Service, listener: socket.socket, stopped: Callable[[], bool]) -> None:
    """Serve until `stopped()` is true. Every connection meets the same service."""
    manager = StreamableHTTPSessionManager(
        _server(service),
        json_response=True,
        # Some clients open a session for each call, so a run cannot belong to one.
        stateless=True,
    )

    class Endpoint:
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            headers = Headers(scope=scope)
            if refusal := foreign_request(headers.get("host"), headers.get("origin")):
                await PlainTextResponse(refusal[1], refusal[0])(scope, receive, send)
            else:
                await manager.handle_request(scope, receive, send)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with manager.run():
            yield

    # There is nothing to push, so a GET for a stream of events gets 405, as the protocol allows.
    app = Starlette(routes=[Route(HTTP_PATH, Endpoint(), methods=["POST"])], lifespan=lifespan)
    web = uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    )

    def stop(_: object) -> None:
        web.should_exit = True

    asyncio.run(_until(stopped, lambda: web.serve([listener]), stop))


async def _until(
    stopped: Callable[[], bool],
    serve: Callable[[], Awaitable[None]],
    stop: Callable[["asyncio.Task[None]"], object],
) -> None:
    task = asyncio.ensure_future(serve())
    while not task.done() and not stopped():
        await asyncio.wait([task], timeout=_POLL_SECONDS)
    stop(task)
    with suppress(asyncio.CancelledError):
        await task


def _server(service: Service) -> Any:
    rest: asyncio.TimerHandle | None = None
    tools = [types.Tool.model_validate(tool) for tool in list_tools(service)]

    async def on_list(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def on_call(name: str, arguments: Json | None) -> types.CallToolResult:
        nonlocal rest
        result = call_tool(service, name, arguments)
        if rest:
            rest.cancel()
        rest = asyncio.get_running_loop().call_later(REST_SECONDS, service.rest)
        return types.CallToolResult.model_validate(result)

    about = {"name": "roughtape", "version": VERSION, "instructions": service.instructions}
    sdk: Any = Server
    if hasattr(sdk, "call_tool"):  # 1.x

        async def on_list_tools() -> list[types.Tool]:
            return tools

        server = sdk(**about)
        server.list_tools()(on_list_tools)
        server.call_tool(validate_input=False)(on_call)
        return server

    async def on_call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await on_call(params.name, params.arguments)

    return sdk(**about, on_list_tools=on_list, on_call_tool=on_call_tool)


class _Stdin(anyio.AsyncFile[str]):
    """The SDK's own reader cannot be cancelled, so a signal would wait for the next line."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0), encoding="utf-8-sig", errors="replace"))
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()

    async def readline(self) -> str:
        return await self._lines.get()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        line = None
        while line != "":
            try:
                line = self.wrapped.readline()
            except OSError:
                line = ""
            try:
                loop.call_soon_threadsafe(self._lines.put_nowait, line)
            except RuntimeError:  # The server has stopped.
                return
