"""Cutting a connection with no answer, for which ASGI has no message."""

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.server import ServerState

_KEY = "roughtape.drop"


def droppable(app: ASGIApp, state: ServerState) -> ASGIApp:
    """The app, as uvicorn with this state should be given it for `drop` to work."""

    async def with_drop(scope: Scope, receive: Receive, send: Send) -> None:
        def abort() -> None:
            for one in list(state.connections):
                ends = [one.transport.get_extra_info(end) for end in ("peername", "sockname")]
                if [end and end[:2] for end in ends] == [scope["client"], scope["server"]]:
                    one.transport.abort()

        await app({**scope, _KEY: abort}, receive, send)

    return with_drop


def drop(scope: Scope) -> None:
    """Cut the connection of this request or stream. What is sent afterwards goes nowhere."""
    scope[_KEY]()
