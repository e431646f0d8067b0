"""The broker: Alpaca's routes and streams, and what the keeper of the clock needs from them."""

import operator
import re
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from roughtape._core.jsonio import encode
from roughtape._core.session import Session
from roughtape._drivers.alpaca.broker.account import Account
from roughtape._drivers.alpaca.broker.asking import Ask, Handler
from roughtape._drivers.alpaca.broker.bars import Bars
from roughtape._drivers.alpaca.broker.data_stream import DataStream
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.dropping import drop
from roughtape._drivers.alpaca.broker.errors import ApiError, Dropped
from roughtape._drivers.alpaca.broker.news import News
from roughtape._drivers.alpaca.broker.order_routes import OrderRoutes
from roughtape._drivers.alpaca.broker.order_views import Orders
from roughtape._drivers.alpaca.broker.positions import Positions
from roughtape._drivers.alpaca.broker.reference import Reference
from roughtape._drivers.alpaca.broker.sockets import Post
from roughtape._drivers.alpaca.broker.stocks import Stocks
from roughtape._drivers.alpaca.broker.trade_updates import TradeUpdates
from roughtape._drivers.alpaca.broker.trading import Trading
from roughtape._drivers.alpaca.broker.watchlists import Watchlists
from roughtape._worlds.trading.schema import Headline

_MAX_BODY_BYTES = 100_000
# Bad input is a 400 for market data and the calendar, and a 422 elsewhere.
_DATA_PATHS = "/v2/stocks", "/v1", "/v2/calendar"


class _Fill(msgspec.Struct):
    fill_id: int


class _Equity(msgspec.Struct):
    equity: int


class _Turn(msgspec.Struct):
    """What the broker needs of an observation."""

    fills: list[_Fill]
    wire: list[Headline]
    portfolio: _Equity


_read_turn = msgspec.json.Decoder(_Turn).decode


class Broker:
    """Whoever serves `app` moves the session's clock, before each request and for the streams.

    The app runs in one thread and never waits on real time, so the driver can tell when it is idle.
    """

    def __init__(self, session: Session, post: Post = operator.call) -> None:
        self._desk = desk = Desk(session)
        orders, bars, reference = Orders(desk), Bars(desk), Reference(desk)
        self._account, self._news, stocks = Account(desk), News(desk), Stocks(desk, bars)
        trading = Trading(desk, orders, self._account.settings)
        order_routes = OrderRoutes(desk, orders, trading)
        self._updates = TradeUpdates(desk, orders, self._account, post)
        self._data = DataStream(desk, bars, stocks, self._news, post)
        self.routes = {
            **stocks.routes,
            **Positions(desk, orders, trading, order_routes, bars).routes,
            **order_routes.routes,
            **self._account.routes,
            **reference.routes,
            **self._news.routes,
            **Watchlists(desk, reference).routes,
        }
        self._patterns: list[tuple[re.Pattern[str], Handler]] = [
            (compile_path(f"/{route}")[0], handler)
            for route, handler in self.routes.items()
            if "{" in route
        ]
        self.on_turn()

    def on_turn(self) -> None:
        """A turn has opened. Each fill and headline is in exactly one turn's observation."""
        turn = _read_turn(self._desk.session.observation_json)
        for item in turn.wire:
            self._news.add(item)
        self._account.on_turn(turn.portfolio.equity)
        self._updates.on_turn([fill.fill_id for fill in turn.fills])
        self._data.on_turn()

    def publish(self) -> None:
        """The clock has moved: queue for each stream what is now due. The loop may be stopped."""
        if not self._desk.session.ended:
            self._updates.publish()
            self._data.publish()

    def next_push(self) -> int | None:
        """The next time, after the session's, for which a stream has something such as a bar."""
        return self._data.next_push()

    def awaits_events(self) -> bool:
        """Whether a stream must hear at once of what may come in any second, such as a fill.

        The market then keeps up with the bot's every wait, which is slower.
        """
        return self._updates.awaited or self._data.wants("news", "statuses")

    async def app(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The ASGI application."""
        if scope["type"] == "websocket":
            is_orders = scope["path"].rstrip("/").endswith("/stream")
            await (self._updates if is_orders else self._data).serve(
                WebSocket(scope, receive, send)
            )
            return
        try:
            content = b"" if scope["method"] == "GET" else await _body(Request(scope, receive))
            answer = self._answer(scope, content)
        except ApiError as error:
            answer = error.status, error.body
        except (Dropped, ClientDisconnect):
            drop(scope)
            while (await receive())["type"] != "http.disconnect":
                pass
            return
        finally:
            self._updates.publish()
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        content = b"" if status == 204 else encode(body)
        headers = self._rate_limit() if status == 429 else None
        await Response(content, status, headers, "application/json")(scope, receive, send)

    def _rate_limit(self) -> dict[str, str]:
        next_minute = self._desk.times.unix(self._desk.now // 60 * 60 + 60)
        limits = {"Limit": 200, "Remaining": 0, "Reset": next_minute}
        return {f"X-RateLimit-{key}": str(value) for key, value in limits.items()}

    def _answer(self, scope: Scope, content: bytes) -> object:
        if self._desk.session.ended:
            raise ApiError(503, "the simulated run is over")
        path = "/" + scope["path"].strip("/")
        handler, named = self._find(scope["method"], path)
        query: dict[str, str] = {}
        for key, value in parse_qsl(scope["query_string"].decode("latin-1")):
            query[key] = f"{query[key]},{value}" if key in query else value
        if path.startswith("/v2/stocks"):
            query.pop("symbol", None)
        return handler(Ask(query | named, 400 if path.startswith(_DATA_PATHS) else 422, content))

    def _find(self, method: str, path: str) -> tuple[Handler, dict[str, str]]:
        route = f"{method} {path}"
        if "{" not in route and (handler := self.routes.get(route)):
            return handler, {}
        for pattern, handler in self._patterns:
            if match := pattern.match(f"/{route}"):
                return handler, match.groupdict()
        if "option" in path:
            raise self._desk.not_served("options", path)
        if "crypto" in path or "wallets" in path:
            raise self._desk.not_served("crypto", path)
        raise self._desk.not_served("this route", route)


async def _body(request: Request) -> bytes:
    content = b""
    async for chunk in request.stream():
        content += chunk
        if len(content) > _MAX_BODY_BYTES:
            raise ApiError(413, f"a request's body has at most {_MAX_BODY_BYTES:,} bytes")
    return content
