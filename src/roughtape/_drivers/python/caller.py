"""Calling a Python agent for one turn, the same way in this process and in its own."""

from __future__ import annotations

import os
import traceback
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from roughtape._core.bounded_json import to_bounded_json, to_bounded_json_and_cut
from roughtape._core.tool_client import Tools
from roughtape._drivers.python.hard_exit import HardExit

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from roughtape._core.jsonio import Json

_OWN_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ", "<string>")
MAX_FRAMES = 30


class Caller:
    def __init__(self, agent: Any, style: str) -> None:
        self._method: Callable[..., Any] = getattr(agent, style, agent)
        self.takes_tools = style == "answer" or _has_tools_parameter(self._method)
        # Only what `as_agent` made has one.
        training = getattr(getattr(self._method, "__self__", None), "_roughtape_training", None)
        self.training = training if isinstance(training, dict) else None
        self._loop: AbstractEventLoop | None = None
        # Whether the last reply was too large to be kept whole.
        self.cut = False

    def decide(self, observation: Json, tools: Tools | None = None) -> Any:
        if tools is None:
            return self._settle(self._method(observation))
        try:
            return self._settle(self._method(observation, tools=tools))
        finally:
            tools._close()

    def answer(self, question: str, tools: Tools) -> Any:
        try:
            return self._settle(self._method(question, tools))
        finally:
            tools._close()

    def close(self) -> None:
        if self._loop is not None:
            self._loop.close()
            self._loop = None

    def _settle(self, reply: Any) -> Any:
        reply = self._wait_for(reply) if hasattr(reply, "__await__") else reply
        data, self.cut = to_bounded_json_and_cut(reply)
        return data

    def _wait_for(self, reply: Awaitable[object]) -> object:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        # One loop serves the whole run, since clients bind their connections to it.
        self._loop = self._loop or asyncio.new_event_loop()
        if asyncio._get_running_loop() is None:
            return self._loop.run_until_complete(reply)
        with ThreadPoolExecutor(1) as pool:  # A notebook already runs a loop in this thread.
            return pool.submit(self._loop.run_until_complete, reply).result()


def _has_tools_parameter(method: Any) -> bool:
    # Importing inspect slows a host's start, and most agents are plain functions.
    code = getattr(method, "__code__", None)
    if code and not hasattr(method, "__wrapped__"):
        return "tools" in code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    import inspect

    try:
        return "tools" in list(inspect.signature(method).parameters)[1:]
    except (TypeError, ValueError):
        return False


def failure_of(cause: BaseException) -> Json:
    """An agent's exception as the line protocol's `error`: `message`, `detail` and `exited`."""
    report = traceback.TracebackException.from_exception(cause, limit=-MAX_FRAMES)
    report.stack[:] = agent_frames(report.stack)
    exited = isinstance(cause, SystemExit)
    if isinstance(cause, SystemExit):
        function = "os._exit" if isinstance(cause, HardExit) else "sys.exit"
        message = f"The agent called {function}({cause.code!r})."
    else:
        message = f"{type(cause).__name__}: {report}".removesuffix(": ")
    failure: Json = to_bounded_json(
        {"message": message, "detail": "".join(report.format()), "exited": exited}
    )
    return failure


def agent_frames(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if not frame.filename.startswith(_OWN_FILES)]
