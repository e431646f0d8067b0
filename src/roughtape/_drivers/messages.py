"""What roughtape and an agent outside its process say to each other, over a pipe or HTTP.

Each turn the agent gets the observation; in an `answer` world it also lists `tools`. It then sends
any number of `{"call": NAME, "arguments": {...}}`, getting a result for each, and ends the turn
with `{"reply": VALUE}`, a bare VALUE, or `{"error": {"message": ...}}`.
"""

import codecs
from typing import Any

from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._drivers.python.in_process import record_failure

UNREADABLE = object()


def prompt(session: Session) -> bytes:
    if session.kind.style == "decide":
        return session.observation_json
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
        for tool in session.world.tools.offered.values()
    ]
    return encode(session.observation() | {"tools": tools})


def parse(data: bytes) -> Any:
    try:
        return decode(data.removeprefix(codecs.BOM_UTF8))
    except (ValueError, RecursionError):
        return UNREADABLE


def excerpt(data: bytes) -> str:
    return shorten(" ".join(data[:2000].decode(errors="replace").split()), 200) or "(nothing)"


def is_call(message: object) -> bool:
    return isinstance(message, dict) and message.get("call") is not None


def error_in(message: object) -> Json | None:
    if not isinstance(message, dict) or message.get("error") is None:
        return None
    error = message["error"]
    return error if isinstance(error, dict) else {"message": error}


def make_call(session: Session, message: Json) -> Json:
    if message.get("cut"):
        session.cut_short()
    return session.call(str(message["call"]), message.get("arguments"))


def end_turn(session: Session, message: Any) -> None:
    """Carry out the message that ends a turn."""
    if (error := error_in(message)) is not None:
        record_failure(session, error)
        return
    if isinstance(message, dict):
        if message.get("cut"):
            session.cut_short()
        message = message.get("reply", message.get("orders", message))
    session.submit(message)
