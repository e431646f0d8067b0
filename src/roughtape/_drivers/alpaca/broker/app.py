"""The broker: Alpaca's routes and streams, and what the keeper of the clock needs from them."""

import asyncio
from contextlib import suppress
from uuid import UUID

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from roughtape._core.jsonio import Json
from roughtape._core.session import Session
from roughtape._worlds.trading.spec.scenario import TradingSpec


class Broker:
    """Whoever serves `app` moves the session's clock, before each request and for the streams.

    The app runs in one thread and never waits on real time, so the driver can tell when it is idle.
    """

    def __init__(self, session: Session) -> None:
        spec = session.scenario._spec
        assert isinstance(spec, TradingSpec) and spec.calendar
        self._session, self._calendar = session, spec.calendar.build()
        self._orders: dict[int, Json] = {}
        self._unsent: list[Json] = []
        self._listeners: list[asyncio.Queue[Json]] = []
        self.app = Starlette(
            routes=[
                Route("/v2/clock", self._clock),
                Route("/v2/account", self._account),
                Route("/v2/orders", self._place, methods=["POST"]),
                WebSocketRoute("/stream", self._stream),
                WebSocketRoute("/stream/", self._stream),
            ]
        )

    def on_turn(self) -> None:
        """A turn has opened. Each fill and headline is in exactly one turn's observation."""
        for fill in self._session.observation()["fills"]:
            if order := self._orders.get(fill["order_id"]):
                filled = int(order["filled_qty"]) + fill["qty"]
                whole = filled == int(order["qty"])
                order |= {"filled_qty": str(filled)}
                order |= {"status": "filled" if whole else "partially_filled"}
                self._unsent.append(
                    {
                        "event": "fill" if whole else "partial_fill",
                        "timestamp": self._time(fill["sim_time"]),
                        "price": str(fill["price_tick"] / 100),
                        "qty": str(fill["qty"]),
                        "order": order.copy(),
                    }
                )

    def publish(self) -> None:
        """The clock has moved: queue for each stream what is now due. The loop may be stopped."""
        events, self._unsent = self._unsent, []
        for listener in self._listeners:
            for event in events:
                listener.put_nowait({"stream": "trade_updates", "data": event})

    def next_push(self) -> int | None:
        """The next time, after the session's, for which a stream has something such as a bar."""
        return None

    def awaits_events(self) -> bool:
        """Whether a stream must hear at once of what may come in any second, such as a fill.

        The market then keeps up with the bot's every wait, which is slower.
        """
        return bool(self._listeners) and any(o["status"] != "filled" for o in self._orders.values())

    def _time(self, sim_time: int) -> str:
        return self._calendar.local(sim_time).isoformat()

    async def _clock(self, _: Request) -> JSONResponse:
        view = self._calendar.view(now := self._session.world.time)
        return JSONResponse(
            {
                "timestamp": self._time(now),
                "is_open": view["is_open"],
                "next_open": self._time(view["next_open"]),
                "next_close": self._time(view["next_close"]),
            }
        )

    async def _account(self, _: Request) -> JSONResponse:
        portfolio = self._session.call("get_portfolio", {})
        amounts = {key: f"{portfolio[key] / 100:.2f}" for key in ("cash", "equity", "buying_power")}
        identity = {"id": str(UUID(int=1)), "account_number": "PA0000000001", "status": "ACTIVE"}
        return JSONResponse(identity | amounts)

    async def _place(self, request: Request) -> JSONResponse:
        asked = await request.json()
        qty = int(float(asked["qty"]))
        result = self._session.call(
            "place_order",
            {"type": "MARKET", "asset": asked["symbol"], "side": asked["side"].upper(), "qty": qty},
        )
        if result.get("status") == "rejected":
            return JSONResponse({"code": 42210000, "message": str(result)}, 422)
        now, order_id = self._time(self._session.world.time), str(UUID(int=result["id"]))
        self._orders[result["id"]] = order = {
            **{key: asked[key] for key in ("symbol", "side", "type", "time_in_force")},
            **dict.fromkeys(("created_at", "updated_at", "submitted_at"), now),
            "id": order_id,
            "client_order_id": asked.get("client_order_id") or order_id,
            "qty": str(qty),
            "filled_qty": "0",
            "order_class": "simple",
            "status": "new",
            "extended_hours": False,
        }
        return JSONResponse(order)

    async def _stream(self, socket: WebSocket) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            for stream, data in (
                ("authorization", {"action": "authenticate", "status": "authorized"}),
                ("listening", {"streams": ["trade_updates"]}),
            ):
                await socket.receive()
                await socket.send_json({"stream": stream, "data": data}, "binary")
            self._listeners.append(events := asyncio.Queue[Json]())
            sending = asyncio.create_task(_send_all(socket, events))
            try:
                while (await socket.receive())["type"] != "websocket.disconnect":
                    pass
            finally:
                sending.cancel()
                self._listeners.remove(events)


async def _send_all(socket: WebSocket, events: asyncio.Queue[Json]) -> None:
    with suppress(WebSocketDisconnect):
        while True:
            await socket.send_json(await events.get(), "binary")
