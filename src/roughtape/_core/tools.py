"""Typed tools, and the one dispatcher that every driver goes through."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from roughtape._core.errors import suggest
from roughtape._core.jsonio import Json
from roughtape._core.text import shorten

UNKNOWN_TOOL = "unknown_tool"
BAD_ARGUMENTS = "bad_arguments"
SERVER_ERROR = "server_error"


class Refusal(Exception):
    """Raised by a tool to answer with a coded error. The agent is told, and the run goes on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def as_result(self) -> Json:
        return {"error": {"code": self.code, "message": self.message}}


class Arguments(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Base of every tool's arguments. By itself, it is no arguments."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    handler: Callable[[Any], Json]
    read_only: bool = False
    # The handler takes the raw dict and gives each mistake its own code, as a venue does.
    checks_own_arguments: bool = False
    # Only the harness may call it: it is recorded and replayed, but no agent is offered it.
    operator_only: bool = False
    # Of a large result, which replay can give again, a recording keeps only the hash.
    bulky: bool = False
    # The job cannot be done without it, so even a model that replies in text is told of it.
    essential: bool = False

    def schema(self) -> Json:
        """The arguments' JSON Schema, with the top-level object inline."""
        (top,), definitions = msgspec.json.schema_components([self.arguments])
        schema = definitions.pop(top["$ref"].rpartition("/")[2])
        schema = {k: v for k, v in schema.items() if k not in ("title", "description")}
        typed: Json = _with_enum_types(schema | {"$defs": definitions} if definitions else schema)
        return typed


def _with_enum_types(node: Any) -> Any:
    """Give each enum its `type`, without which some providers refuse the tool."""
    if isinstance(node, list):
        return [_with_enum_types(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _with_enum_types(value) for key, value in node.items()}
    if isinstance(options := node.get("enum"), list):
        return {"type": "string" if isinstance(options[0], str) else "integer"} | schema
    return schema


class Toolbox:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._all = {tool.name: tool for tool in tools}
        self.offered = {name: t for name, t in self._all.items() if not t.operator_only}

    def __contains__(self, name: str) -> bool:
        """Whether the world has this tool, even if only for the operator."""
        return name in self._all

    def dispatch(self, name: str, arguments: Any, *, operator: bool = False) -> Json:
        """Run a tool on plain JSON arguments. A mistake comes back as `{"error": {...}}`."""
        try:
            tool = (self._all if operator else self.offered).get(name)
            if tool is None:
                message = f'There is no tool "{shorten(name)}".{suggest(name, self.offered)}'
                raise Refusal(UNKNOWN_TOOL, message)
            return tool.handler(_read_arguments(tool, arguments))
        except Refusal as refusal:
            return refusal.as_result()


def _read_arguments(tool: Tool, arguments: Any) -> object:
    if tool.checks_own_arguments:
        return arguments
    try:
        return msgspec.convert(arguments, tool.arguments, strict=False)
    except msgspec.ValidationError as cause:
        takes = ", ".join(tool.arguments.__struct_encode_fields__) or "no arguments"
        message = f"{shorten(str(cause), 300)}. {tool.name} takes: {takes}."
        raise Refusal(BAD_ARGUMENTS, message) from None
