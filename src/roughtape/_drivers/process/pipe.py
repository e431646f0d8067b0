"""An agent in another process, spoken to in JSON Lines over its stdin and stdout."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from roughtape._core import faults
from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json, encode
from roughtape._core.session import Session
from roughtape._drivers.messages import (
    UNREADABLE,
    end_turn,
    error_in,
    excerpt,
    is_call,
    make_call,
    parse,
    prompt,
)
from roughtape._drivers.process.child import MAX_LINE_BYTES, Child
from roughtape._drivers.process.workspace import Workspace

# Loading a model may take far longer than one of its turns.
MIN_START_SECONDS = 60.0
# A program that does not say when it is ready gets this much more for its first turn.
START_GRACE_SECONDS = 2.0

_ONLY_REPLIES = "Stdout takes one reply a turn, so write logs to stderr. The agent was restarted."
_NEVER_ANSWERED = "It has not answered once. End each reply with a newline, and flush stdout."


class PipeDriver:
    """Starts `argv`, and again after a hang or crash.

    With `greets`, the program first writes `{"ready": true}`, or an `error` if it cannot start.
    It is then sent a line with the tools' names. In a run of days it works in a private copy of
    the working directory, unless `launch` houses it. `script` is its source, as `argv` names it.
    """

    def __init__(
        self,
        argv: Sequence[str],
        identity: Json,
        *,
        timeout_seconds: float,
        greets: bool = False,
        launch: Callable[[Sequence[str]], Child] | None = None,
        script: str = "",
        child_class: type[Child] = Child,
    ) -> None:
        self._argv = argv
        self._identity = identity
        self._timeout_seconds = timeout_seconds
        self._greets = greets
        self._launch = launch
        self._script = script
        self._child_class = child_class
        self._workspace: Workspace | None = None
        self._child: Child | None = None
        self._tool_names: list[str] = []
        # Whether the running process is known to have finished loading.
        self._warm = False
        self.training: Json | None = None

    def identity(self) -> Json:
        return self._identity

    def start(self, session: Session) -> None:
        self._tool_names = list(session.world.tools.offered)
        if self._launch is None and session.kind.lasts_days(session.scenario._spec):
            self._move_in(restarts=session.kind.has_restarts(session.scenario._spec))
        self._spawn()

    def restart(self, session: Session) -> None:
        self._stop(at_once=True)

    def take_turn(self, session: Session) -> None:
        # A line too many would be taken for this turn's reply, and every later one be a turn late.
        if self._child and self._warm and not self._greets and (extra := self._child.unread()):
            self._stop(at_once=True)
            text = f"More came after the last reply: {excerpt(extra)}. {_ONLY_REPLIES}"
            session.fault(faults.UNREADABLE_REPLY, text)
        try:
            child = self._child or self._spawn()
        except AgentError as cause:
            session.fault(faults.CRASHED, "The agent could not be started again.", str(cause))
            return
        child.start_clock(self._timeout_seconds + (0 if self._warm else START_GRACE_SECONDS))
        child.send(prompt(session))
        while True:
            line = self._receive(child)
            message: Any = parse(line) if len(line) <= MAX_LINE_BYTES else UNREADABLE
            if child.overdue or not is_call(message):
                break
            child.send(encode(make_call(session, message)))
        child.stop_clock()
        self._end_turn(session, child, line, message)

    def close(self) -> None:
        try:
            self._stop()
        finally:
            if self._workspace:
                self._workspace.close()

    def _move_in(self, *, restarts: bool) -> None:
        """Where saved files are what is tested, those beside the script are private too."""
        given = Path(self._script)
        script = given.parent.resolve() / given.name
        folders = [Path.cwd(), *([script.parent] if restarts and self._script else [])]
        try:
            self._workspace = Workspace(folders)
        except OSError as cause:
            raise AgentError(f"The agent's private folder cannot be made: {cause}.") from None
        if restarts and self._workspace.inside(script).exists():
            script = self._workspace.inside(script)
        self._argv = [
            str(script) + word.removeprefix(self._script)
            if self._script and self._script in (word, word.rpartition(":")[0])
            else word
            for word in self._argv
        ]

    def _receive(self, child: Child) -> bytes:
        """A traceback names the user's files, not their copies."""
        line = child.receive()
        if self._workspace and line.startswith(b'{"error"'):
            return line.replace(os.fsencode(self._workspace.root), b"")
        return line

    def _end_turn(self, session: Session, child: Child, line: bytes, message: Any) -> None:
        if child.overdue:
            self._stop(at_once=True)
            text = f"No answer within {self._timeout_seconds:g} s. The agent was restarted."
            detail = (error_in(message) or {}).get("detail", "" if self._warm else _NEVER_ANSWERED)
            session.fault(faults.TIMEOUT, text, str(detail))
        elif len(line) > MAX_LINE_BYTES:
            self._stop(at_once=True)
            text = f"The reply is over {MAX_LINE_BYTES >> 20} MB. The agent was restarted."
            session.fault(faults.FLOOD, text)
        elif message is UNREADABLE and not line.endswith(b"\n"):
            status = self._stop()
            text = f"The agent's process {child.ending(status)}. It was restarted."
            session.fault(faults.CRASHED if status else faults.EXITED, text)
        elif message is UNREADABLE:
            self._stop(at_once=True)
            text = f"This line is not JSON: {excerpt(line)}. {_ONLY_REPLIES}"
            session.fault(faults.UNREADABLE_REPLY, text)
        else:
            self._warm = True
            end_turn(session, message)
            labelled = isinstance(message, dict) and "reply" in message
            if not labelled and any(one.code == faults.BAD_SHAPE for one in session.turn_faults):
                self._stop(at_once=True)  # It may be a log line, with the reply still to come.

    def _spawn(self) -> Child:
        cwd = self._workspace.inside(Path.cwd()) if self._workspace else None
        try:
            child = self._child = (self._launch or partial(self._child_class, cwd=cwd))(self._argv)
        except OSError as cause:
            ref = self._identity["ref"]
            raise AgentError(f"{ref}: cannot be started: {cause.strerror}.") from None
        self._warm = self._greets
        if self._greets:
            self._await_greeting(child)
            child.send(encode(self._tool_names))
        return child

    def _await_greeting(self, child: Child) -> None:
        seconds = max(self._timeout_seconds, MIN_START_SECONDS)
        child.start_clock(seconds)
        message: Any = None
        # Other lines are what the interpreter's own start-up printed.
        while not _is_greeting(message) and not error_in(message):
            if not (line := self._receive(child)):
                break
            message = parse(line)
        child.stop_clock()
        if _is_greeting(message) and not child.overdue:
            self.training = message.get("training")
            return
        ref, error, status = self._identity["ref"], error_in(message) or {}, self._stop()
        if child.overdue:
            raise AgentError(
                f"{ref}: the agent was still loading after {seconds:g} s. If it needs longer, "
                f"raise --timeout.\n{error.get('detail', '')}".rstrip()
            )
        raise AgentError(
            error.get("message") or f"{ref}: the agent {child.ending(status)} while loading."
        )

    def _stop(self, *, at_once: bool = False) -> int:
        child, self._child = self._child, None
        return child.stop(at_once=at_once) if child else 0


def _is_greeting(message: object) -> bool:
    return isinstance(message, dict) and message.get("ready") is True
