"""A bot, its broker and the market on one clock, which moves only when the bot is still."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from roughtape._core.session import Session
from roughtape._drivers.alpaca.broker.app import Broker
from roughtape._drivers.alpaca.broker.dropping import drop
from roughtape._drivers.alpaca.hook import shared
from roughtape._drivers.alpaca.hook.shared import SECOND_NS
from roughtape._drivers.alpaca.launch import HOOK_AT, Process
from roughtape._drivers.alpaca.output import Output
from roughtape._drivers.alpaca.polling import Polling
from roughtape._drivers.alpaca.relay import MAX_REPLY_SECONDS, Relay
from roughtape._drivers.alpaca.server import Server
from roughtape._drivers.alpaca.timekeeper import Timekeeper
from roughtape._drivers.alpaca.workspace import Workspace
from roughtape._worlds.trading.calendar import Calendar

# How soon to look again at a bot that is busy. A thread that has said it will wait is nearly done.
_FIRST_LOOK_SECONDS, _LATER_LOOK_SECONDS, _LAST_LOOK_SECONDS = 0.000_03, 0.005, 0.02
# Where the system does not show which threads sleep, so long a silence stands for that.
_SILENCE_SECONDS = 0.1
# An order takes this long, so that ids made from the time in milliseconds differ.
_WRITE_NS = 1_000_000
_MAX_BLOCKED_SHOWN = 20
_RAISED = {
    shared.RAISED: "A thread of the bot died",
    shared.ESCAPED: "A handler, job or task of the bot was cut short",
}


class Stage:
    def __init__(self, session: Session, calendar: Calendar, space: Workspace) -> None:
        self._session, self._calendar, self._space = session, calendar, space
        # Made one at a time, when the bot is still. Together they would race to its handlers.
        self._pushes: deque[Callable[[], None]] = deque()
        self.broker = Broker(session, self._pushes.append)
        self._server = Server(self._answer)
        start_ns = int(calendar.local(0).timestamp()) * SECOND_NS
        self.clock = Timekeeper(space.hook, start_ns, self._server.loop, self._heard)
        aliases = {str(space.copy): str(space.folder), str(space.hook): str(HOOK_AT)}
        self.output = Output(space.hook / shared.OUTPUT_FILE, shared.TIME_MARK, start_ns, aliases)
        self._relay = Relay(self._say)
        self._polling = Polling()
        self.bot: Process | None = None
        # Whether a Python with the hook has been heard from, and whether anything else came first.
        self.hooked = self.unhooked_request = False
        # What became of each exception that the bot's process outlived, and its traceback.
        self.raised: list[tuple[str, str]] = []
        self.hung = False
        # Hosts that the bot was kept from.
        self.blocked: set[str] = set()
        self._streams = 0
        self._until = 0
        self._look_seconds = _FIRST_LOOK_SECONDS
        self._heard_at = self._progress_at = self._moved_at = 0.0
        self._moved_to_ns = 0
        self._failure: BaseException | None = None

    def enter(self, bot: Process) -> None:
        self.bot, self.hung = bot, False
        self.output.last_lines.clear()
        secure, plain, *others = bot.listeners
        self._server.serve(secure, self._space.tls)
        self._server.serve(plain, None)
        for host, listener in zip(self._space.allowed, others, strict=True):
            tls = self._space.tls if host.tls else None
            self._server.serve_streams(partial(self._relay.carry, host), listener, tls)

    def run(self, until: int, patience_seconds: float, stop: Callable[[], object]) -> None:
        """Until nothing is left to do before `until`, the bot ends or hangs, or `stop` is true."""
        self._until = until
        self._heard_at = self._progress_at = time.monotonic()
        self.clock.move_to(self.clock.ns_of(self._session.world.time))
        self.broker.publish()
        self._server.run(partial(self._idle, patience_seconds, stop))
        if self._failure:
            raise self._failure
        if self.bot:
            self._note_if_blocked(self.bot)

    def catch_up(self) -> None:
        """Bring the market to the bot's clock. It lags while nothing depends on it."""
        if (now := min(self.clock.sim_time, self._until - 1)) > self._session.world.time:
            self._session.advance(now)
            self.broker.publish()

    def leave(self) -> None:
        """End the bot at once, as a power cut would."""
        bot, self.bot = self.bot, None
        if bot:
            bot.kill()
            self._note_if_blocked(bot)
            self.output.collect(self.clock.sim_time, ended=True)
            self.clock.hang_up()
            self._server.hang_up()

    def close(self) -> None:
        self.leave()
        self.clock.close()
        self._server.close()
        self.output.close()

    def _note_if_blocked(self, bot: Process) -> None:
        if bot.tried_to_leave():
            self.blocked.add("a host that C code or another program asked for")

    def _idle(self, patience_seconds: float, stop: Callable[[], object]) -> float:
        assert self.bot
        now = time.monotonic()
        if self.clock.now_ns != self._moved_to_ns:
            self._progress_at = self._moved_at = now
            self._moved_to_ns = self.clock.now_ns
        elif self._relay.busy and now - self._moved_at < MAX_REPLY_SECONDS:
            self._heard_at = self._progress_at = now
        if self._failure or stop() or self.bot.status() is not None:
            self._server.loop.stop()
            return 0
        if self._is_still(self.bot, now) and self._pass_time():
            self._heard_at = self._progress_at = now
            self._look_seconds = _LATER_LOOK_SECONDS
            return 0
        if now - self._progress_at > patience_seconds:
            self.hung = True
            self._server.loop.stop()
            return 0
        if self._look_seconds == _LAST_LOOK_SECONDS and self.output.overflows:
            self.output.collect(self.clock.sim_time)
        seconds = self._look_seconds
        self._look_seconds = min(2 * seconds, _LAST_LOOK_SECONDS)
        return seconds

    def _is_still(self, bot: Process, now: float) -> bool:
        if not self.clock.processes or self._relay.busy:
            return False
        if bot.activity:
            still = bot.activity.still()
        else:
            still = self.clock.all_known_to_wait or now - self._heard_at > _SILENCE_SECONDS
        # What it sent just before it slept may not have been read yet.
        return still and not self._server.has_events

    def _pass_time(self) -> bool:
        """Go on to the next thing that is due. False if nothing can ever wake the bot."""
        clock, session, broker = self.clock, self._session, self.broker
        if self._pushes:
            clock.move_to(clock.now_ns)  # This ends any lease.
            self._pushes.popleft()()
            return True
        self.output.collect(clock.sim_time)
        deadline_ns = clock.next_deadline_ns
        release_ns = self._polling.next_release_ns(deadline_ns)
        if min(deadline_ns, release_ns) == math.inf and not self._streams:
            return False
        push = broker.next_push()
        outside = self._until if push is None else min(push, self._until)
        outside_ns = clock.ns_of(outside)
        target_ns = int(min(deadline_ns, release_ns, outside_ns))
        if broker.awaits_events():
            target = min((target_ns - clock.start_ns) // SECOND_NS, self._until - 1)
            if session.world.time < target:
                session.advance(target, wake=True)
                clock.move_to(clock.ns_of(session.world.time))
                broker.publish()
                return True
            outside_ns = min(outside_ns, clock.ns_of(target + 1))
        if target_ns >= clock.ns_of(self._until):
            self._server.loop.stop()
        elif target_ns == clock.ns_of(outside):
            clock.move_to(target_ns)
            self.catch_up()
        elif release_ns < deadline_ns:
            clock.move_to(release_ns)
            self._polling.release_next(deadline_ns)
        else:
            clock.wake_next(min(outside_ns, release_ns))
        return True

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        clock, is_stream = self.clock, scope["type"] == "websocket"
        if not self.hooked:
            self.unhooked_request = True
            return await self.broker.app(scope, receive, send)

        async def receive_in_time() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive":
                self.catch_up()
            return message

        self._streams += is_stream
        try:
            now, method = clock.sim_time, scope.get("method", "GET")
            closed = 0 if self._calendar.is_open(now) else self._calendar.next_day(now).open - now
            await self._polling.admit(
                method, scope["path"], scope["query_string"], clock.now_ns, closed * SECOND_NS
            )
            clock.move_to(clock.now_ns + _WRITE_NS * (method != "GET"))
            self.catch_up()
            await self.broker.app(scope, receive_in_time, send)
        except (asyncio.CancelledError, ClientDisconnect, WebSocketDisconnect):
            pass  # The bot has gone.
        except BaseException as cause:
            # Ours, such as a full disk, or Ctrl-C. uvicorn would log it and go on.
            self._failure = self._failure or cause
            drop(scope)
        finally:
            self._streams -= is_stream
            self._heard_at = self._progress_at = time.monotonic()
            self._look_seconds = _LATER_LOOK_SECONDS

    def _heard(self, kind: bytes, text: str) -> None:
        self._heard_at = time.monotonic()
        waits = kind in (shared.WAITS, shared.WAITS_ALONE)
        self._look_seconds = _FIRST_LOOK_SECONDS if waits else _LATER_LOOK_SECONDS
        if kind == shared.HELLO:
            self.hooked = True
        elif kind in _RAISED:
            self.raised.append((_RAISED[kind], self.output.cleaned(text)))
        elif kind == shared.BLOCKED and len(self.blocked) < _MAX_BLOCKED_SHOWN:
            self.blocked.add(text)

    def _say(self, text: str) -> None:
        self.output.add(self.clock.sim_time, f"[roughtape: {text}]")
