"""The broker on real time, sped up, for a bot that its owner starts."""

import asyncio
import socket
import time
from collections.abc import Callable

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from roughtape._core import faults
from roughtape._core.jsonio import Json
from roughtape._core.loopback import foreign_request
from roughtape._core.session import Session
from roughtape._drivers.alpaca.broker.app import Broker
from roughtape._drivers.alpaca.broker.dropping import drop
from roughtape._drivers.alpaca.broker.errors import ApiError
from roughtape._drivers.alpaca.server import Server
from roughtape._worlds.trading.calendar import next_decision
from roughtape._worlds.trading.spec.scenario import TradingSpec

NIGHT_SECONDS = 5
_TICK_SECONDS = 0.01
_SILENT_TICKS = 1800


class ByHand:
    """The clock starts at the first request, so that the bot misses nothing."""

    def __init__(self, listener: socket.socket, speed: float, stopped: Callable[[], bool]) -> None:
        self._speed, self._stopped = speed, stopped
        self._server = Server(self._answer)
        self._listener = listener
        self._was_called = False
        self._now = self._ticked_at = 0.0
        self._until = 0
        # Open streams and requests, and times in seconds of trading.
        self._connected = self._heard_ticks = self._longest_rest_ticks = 0
        self._failure: Exception | None = None

    def identity(self) -> Json:
        return {"ref": "alpaca:(started by hand)"}

    def start(self, session: Session) -> None:
        spec = session.scenario._spec
        assert isinstance(spec, TradingSpec) and spec.calendar
        self._session, self._cadence, self._calendar = session, spec.cadence, spec.calendar.build()
        self._broker = Broker(session)
        session.on_turn = self._broker.on_turn
        self._server.serve(self._listener, None)

    def await_call(self) -> bool:
        """False if it was stopped first."""
        self._serve(lambda: self._was_called)
        return self._was_called

    def take_turn(self, session: Session) -> None:
        self._broker.publish()
        self._serve(lambda: self._now >= self._until)
        if self._stopped():
            session.abandon("The broker was stopped before the scenario's end.")
        elif self._until == self._cadence.horizon_ticks and not self._connected:
            self._grade_silence()

    def close(self) -> None:
        self._server.close()

    def _grade_silence(self) -> None:
        """Its process is out of sight, so a bot that died is known only by a long last silence."""
        ticks = self._calendar.trading_ticks(self._until) - self._heard_ticks
        if ticks > max(_SILENT_TICKS, 2 * self._cadence.grid_ticks, 2 * self._longest_rest_ticks):
            since = self._calendar.local(self._calendar.time_of(self._heard_ticks))
            message = (
                f"The bot did not call the broker after {since:%a} {since.day} {since:%b %H:%M}, "
                "so it seems to have stopped. If it only waits, give its period as --every."
            )
            self._session.fault(faults.EXITED, message)

    def _hear(self) -> None:
        ticks = self._calendar.trading_ticks(int(self._now))
        if not self._connected:
            self._longest_rest_ticks = max(self._longest_rest_ticks, ticks - self._heard_ticks)
        self._heard_ticks = ticks

    def _serve(self, done: Callable[[], bool]) -> None:
        on_grid = next_decision(self._calendar, self._session.world.time, self._cadence.grid_ticks)
        self._until = min(on_grid, self._cadence.horizon_ticks)
        self._server.loop.call_later(_TICK_SECONDS, self._tick, done)
        self._server.run()
        if self._failure:
            raise self._failure

    def _tick(self, done: Callable[[], bool]) -> None:
        try:
            self._read_clock()
            push = self._broker.next_push()
            if self._broker.awaits_events() or (push is not None and push <= self._now):
                self._catch_up()
        except Exception as cause:  # Ours, such as a full disk. asyncio would log it and go on.
            self._failure = cause
        if self._failure or self._stopped() or done():
            self._server.loop.stop()
        else:
            self._server.loop.call_later(_TICK_SECONDS, self._tick, done)

    def _read_clock(self) -> None:
        """It never passes the turn's end, so on a slow machine it falls behind and skips none."""
        before, self._ticked_at = self._ticked_at, time.monotonic()
        calendar, now, speed = self._calendar, int(self._now), self._speed * self._was_called
        if calendar.is_open(now):
            stop = calendar.day_at(now).close
        else:
            stop = calendar.next_day(now).open
            speed = max(speed, (stop - calendar.day_at(now).close) / NIGHT_SECONDS)
        self._now = min(self._now + speed * (self._ticked_at - before), stop, self._until)

    def _catch_up(self) -> None:
        """The market lags while nothing depends on it, which keeps the recording small."""
        session, now = self._session, min(int(self._now), self._until - 1)
        while session.world.time < now:
            session.advance(min(now, self._broker.next_push() or now))
            self._broker.publish()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = HTTPConnection(scope).headers
        if foreign := foreign_request(headers.get("host"), headers.get("origin")):
            return await JSONResponse(ApiError(*foreign).body, foreign[0])(scope, receive, send)

        async def receive_in_time() -> Message:
            message = await receive()
            self._catch_up()
            return message

        self._read_clock()
        self._hear()
        self._was_called = True
        self._connected += 1
        try:
            self._catch_up()
            await self._broker.app(scope, receive_in_time, send)
        except (asyncio.CancelledError, ClientDisconnect, WebSocketDisconnect):
            pass  # The bot has gone.
        except Exception as cause:
            self._failure = self._failure or cause
            drop(scope)
        finally:
            self._hear()
            self._connected -= 1
