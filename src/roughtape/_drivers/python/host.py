"""The process in which a Python agent runs. It speaks the line protocol of `pipe.py`.

Starting it is much of the cost of a short run, so it imports as little as it can.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading
import time
import traceback
from types import FrameType
from typing import TYPE_CHECKING, Any

from roughtape._core.bounded_json import to_bounded_json, to_bounded_json_and_cut
from roughtape._core.errors import AgentError
from roughtape._core.tool_client import Tools
from roughtape._drivers.python.caller import MAX_FRAMES, Caller, agent_frames, failure_of
from roughtape._drivers.python.loader import load_agent, split_ref

if TYPE_CHECKING:
    from roughtape._core.jsonio import Json

_PR_SET_PDEATHSIG = 1
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class _Channel:
    """Takes over stdin and stdout, and leaves the agent an empty stdin and stderr to print to."""

    def __init__(self) -> None:
        self.lines = os.fdopen(os.dup(0), "rb")
        self._out = os.fdopen(os.dup(1), "wb")
        self._null = os.open(os.devnull, os.O_RDWR)
        os.dup2(self._null, 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._disconnect)

    def send(self, message: Json) -> None:
        self._out.write(_encode(message).encode() + b"\n")
        self._out.flush()

    def call(self, name: str, arguments: Json) -> Json:
        data, cut = to_bounded_json_and_cut(arguments)
        self.send({"call": to_bounded_json(name), "arguments": data, "cut": cut})
        result: Json = json.loads(self.lines.readline())
        return result

    def say_where_and_exit(self, number: int, frame: FrameType | None) -> None:
        """Asked to stop after a timeout: tell the user where the agent was stuck."""
        try:
            stack = traceback.format_list(agent_frames(traceback.extract_stack(frame, MAX_FRAMES)))
            detail = "".join(["Traceback (most recent call last):\n", *stack])
            self.send({"error": {"detail": to_bounded_json(detail)}})
        finally:
            os._exit(1)

    def _disconnect(self) -> None:
        # A fork that kept the pipes open could answer twice, or hide this process's death.
        os.dup2(self._null, self.lines.fileno())
        os.dup2(self._null, self._out.fileno())


def main(ref: str, style: str) -> None:
    gc.freeze()  # Spares every later collection, and the exit, a walk over our own modules.
    channel = _Channel()
    _die_with_parent()
    signal.signal(signal.SIGTERM, channel.say_where_and_exit)
    sys.argv = [split_ref(ref)[0]]
    try:
        caller = Caller(load_agent(ref, style), style)
    except AgentError as cause:
        channel.send({"error": {"message": to_bounded_json(str(cause))}})
        return
    channel.send({"ready": True} | ({"training": caller.training} if caller.training else {}))
    names = json.loads(channel.lines.readline() or "[]")
    for line in channel.lines:
        observation = json.loads(line)
        try:
            tools = Tools(names, channel.call) if caller.takes_tools else None
            message = {"reply": _reply(caller, style, observation, tools), "cut": caller.cut}
        except BaseException as cause:
            message = {"error": failure_of(cause)}
        channel.send(message)
    caller.close()


def _reply(caller: Caller, style: str, observation: Json, tools: Tools | None) -> Any:
    if style == "decide":
        return caller.decide(observation, tools)
    assert tools is not None
    return caller.answer(observation["question"], tools)


def _die_with_parent() -> None:
    """A waiting host ends when its pipe closes. This ends one whose agent is stuck."""
    if sys.platform == "linux":
        # The kernel's signal also stops native code that never lets another thread run.
        try:
            import ctypes

            if ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) == 0:
                return
        except (ImportError, OSError, AttributeError):
            pass
    threading.Thread(target=_watch_parent, args=(os.getppid(),), daemon=True).start()


def _watch_parent(parent: int) -> None:
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(0.2)
    os._exit(1)
