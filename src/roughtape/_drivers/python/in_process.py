"""An agent that runs in this process: built-in agents, the SDK's, and one under a debugger."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

from roughtape._core import faults
from roughtape._core.errors import AgentError, RunInterrupted
from roughtape._core.jsonio import Json
from roughtape._core.session import Session
from roughtape._core.tool_client import Tools
from roughtape._drivers.process.tree import end_descendants_on_exit
from roughtape._drivers.python import hard_exit
from roughtape._drivers.python.caller import Caller, failure_of


class InProcessDriver:
    """Nothing here can stop a hang or survive a hard crash."""

    def __init__(
        self, build: Callable[[], object], identity: Json, *, owns_process: bool = False
    ) -> None:
        """`owns_process` keeps the agent off this process's stdout and exit status."""
        self._build = build
        self._identity = identity
        self._owns_process = owns_process
        self._cleanup = ExitStack()
        self.training: Json | None = None

    def identity(self) -> Json:
        return self._identity

    def start(self, session: Session) -> None:
        if self._owns_process:
            self._cleanup.enter_context(_stdout_to_stderr())
            hard_exit.guard()
            end_descendants_on_exit()
        try:
            with hard_exit.raised():
                self._caller = Caller(self._build(), session.kind.style)
        except hard_exit.HardExit as cause:
            raise AgentError(f"The agent called os._exit({cause.code}) while loading.") from None
        self._cleanup.callback(self._caller.close)
        self.training = self._caller.training

    def take_turn(self, session: Session) -> None:
        observation = session.observation()
        # What goes wrong inside a tool is not the agent's fault, and not the agent's to catch.
        broken: list[Exception] = []

        def call(name: str, arguments: Json) -> Json:
            try:
                return session.call(name, arguments)
            except Exception as cause:
                broken.append(cause)
                raise

        failure = None
        try:
            with hard_exit.raised():
                offered = session.world.tools.offered
                if session.kind.style == "decide":
                    wanted = Tools(offered, call) if self._caller.takes_tools else None
                    reply = self._caller.decide(observation, wanted)
                else:
                    tools = Tools(offered, call)
                    reply = self._caller.answer(observation["question"], tools)
        except (KeyboardInterrupt, RunInterrupted):
            raise
        except BaseException as cause:
            failure = failure_of(cause)
        if broken:
            raise broken[0]
        if failure is None:
            if self._caller.cut:
                session.cut_short()
            session.submit(reply)
        else:
            record_failure(session, failure)

    def close(self) -> None:
        self._cleanup.close()


def record_failure(session: Session, failure: Json) -> None:
    code = faults.EXITED if failure.get("exited") else faults.EXCEPTION
    session.fault(code, str(failure.get("message", "")), str(failure.get("detail", "")))


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    stdout = sys.stdout
    stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
