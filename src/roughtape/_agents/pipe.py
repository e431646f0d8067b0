"""An agent in another process, spoken to in JSON Lines over its stdin and stdout.

Each turn the agent reads one line, the observation; in an `answer` world it also lists `tools`.
It then writes any number of `{"call": NAME, "arguments": {...}}`, reading one line of result for
each, and ends the turn with `{"reply": VALUE}`, a bare VALUE, or `{"error": {"message": ...}}`.
"""

from collections.abc import Sequence
from typing import Any

from roughtape._agents.child import MAX_LINE_BYTES, Child, describe_exit
from roughtape._agents.in_process import record_failure
from roughtape._core import faults
from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.session import Session
from roughtape._core.text import shorten

# Loading a model may take far longer than one of its turns.
MIN_START_SECONDS = 60.0

_UNREADABLE = object()


class PipeDriver:
    """Starts `argv`, and again after a hang or crash.

    With `greets`, the program first writes `{"ready": true}`, or an `error` if it cannot start.
    """

    def __init__(
        self, argv: Sequence[str], identity: Json, *, timeout_seconds: float, greets: bool = False
    ) -> None:
        self._argv = argv
        self._identity = identity
        self._timeout_seconds = timeout_seconds
        self._greets = greets
        self._child: Child | None = None

    def identity(self) -> Json:
        return self._identity

    def start(self, session: Session) -> None:
        self._spawn()

    def take_turn(self, session: Session) -> None:
        try:
            child = self._child or self._spawn()
        except AgentError as cause:
            session.fault(faults.CRASHED, "The agent could not be started again.", str(cause))
            return
        child.start_clock(self._timeout_seconds)
        child.send(_prompt(session))
        while True:
            line = child.receive()
            message = _parse(line)
            if child.overdue or not (isinstance(message, dict) and "call" in message):
                break
            child.send(encode(session.call(str(message["call"]), message.get("arguments", {}))))
        child.stop_clock()
        self._end_turn(session, child, line, message)

    def close(self) -> None:
        self._stop()

    def _end_turn(self, session: Session, child: Child, line: bytes, message: Any) -> None:
        error = _error_in(message)
        if child.overdue:
            self._stop(at_once=True)
            text = f"No answer within {self._timeout_seconds:g} s. The agent was restarted."
            session.fault(faults.TIMEOUT, text, str((error or {}).get("detail", "")))
        elif len(line) > MAX_LINE_BYTES:
            self._stop(at_once=True)
            text = f"The reply is over {MAX_LINE_BYTES >> 20} MB. The agent was restarted."
            session.fault(faults.FLOOD, text)
        elif message is _UNREADABLE and not line.endswith(b"\n"):
            status = self._stop()
            text = f"The agent's process {describe_exit(status)}. It was restarted."
            session.fault(faults.CRASHED if status else faults.EXITED, text)
        elif message is _UNREADABLE:
            text = shorten(line.decode(errors="replace").strip(), 200)
            session.fault(faults.UNREADABLE_REPLY, f"This line is not JSON: {text}")
        elif error is not None:
            record_failure(session, error)
        else:
            session.submit(message.get("reply", message) if isinstance(message, dict) else message)

    def _spawn(self) -> Child:
        try:
            child = self._child = Child(self._argv)
        except OSError as cause:
            ref = self._identity["ref"]
            raise AgentError(f"{ref}: cannot be started: {cause.strerror}.") from None
        if self._greets:
            self._await_greeting(child)
        return child

    def _await_greeting(self, child: Child) -> None:
        seconds = max(self._timeout_seconds, MIN_START_SECONDS)
        child.start_clock(seconds)
        message = None
        # Other lines are what the interpreter's own start-up printed.
        while message != {"ready": True} and not _error_in(message) and (line := child.receive()):
            message = _parse(line)
        child.stop_clock()
        if message == {"ready": True} and not child.overdue:
            return
        ref, error, status = self._identity["ref"], _error_in(message) or {}, self._stop()
        if child.overdue:
            raise AgentError(
                f"{ref}: the agent was still loading after {seconds:g} s. If it needs longer, "
                f"raise --timeout.\n{error.get('detail', '')}".rstrip()
            )
        raise AgentError(
            error.get("message") or f"{ref}: the agent {describe_exit(status)} while loading."
        )

    def _stop(self, *, at_once: bool = False) -> int:
        child, self._child = self._child, None
        return child.stop(at_once=at_once) if child else 0


def _prompt(session: Session) -> bytes:
    if session.kind.style == "decide":
        return session.observation_json
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
        for tool in session.world.tools.offered.values()
    ]
    return encode(session.observation() | {"tools": tools})


def _parse(line: bytes) -> Any:
    try:
        return decode(line) if len(line) <= MAX_LINE_BYTES else _UNREADABLE
    except (ValueError, RecursionError):
        return _UNREADABLE


def _error_in(message: object) -> Json | None:
    if not isinstance(message, dict) or message.get("error") is None:
        return None
    error = message["error"]
    return error if isinstance(error, dict) else {"message": error}
