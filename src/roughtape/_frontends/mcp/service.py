"""What an MCP server offers, and the protocol's form of each tool and result."""

from collections.abc import Mapping
from typing import Protocol

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import RoughtapeError
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.tools import SERVER_ERROR, Refusal, Tool, Toolbox


class Service(Protocol):
    """Its methods are called one at a time."""

    @property
    def instructions(self) -> str: ...

    @property
    def tools(self) -> Mapping[str, Tool]: ...

    def call(self, name: str, arguments: Json) -> Json:
        """A tool's result. A mistake comes back as `{"error": {"code", "message"}}`."""

    def rest(self) -> None:
        """The client has fallen silent, and may have left."""


class ToolService:
    """A toolbox with no world behind it: nothing is recorded or graded."""

    def __init__(self, toolbox: Toolbox, instructions: str = "") -> None:
        self.instructions = instructions
        self.tools = toolbox.offered
        self._toolbox = toolbox

    def call(self, name: str, arguments: Json) -> Json:
        try:
            return self._toolbox.dispatch(name, to_bounded_json(arguments))
        except RoughtapeError as cause:
            return Refusal(SERVER_ERROR, str(cause)).as_result()

    def rest(self) -> None:
        pass


def list_tools(service: Service) -> list[Json]:
    """The `tools` of the answer to `tools/list`."""
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.schema(),
            "annotations": {"readOnlyHint": tool.read_only},
        }
        for tool in service.tools.values()
    ]


def call_tool(service: Service | Toolbox, name: str, arguments: Json | None = None) -> Json:
    """The whole answer to `tools/call`: `isError`, `structuredContent` and `content`.

    Every transport sends exactly this, so it is also the way to call a server in process.
    """
    if isinstance(service, Toolbox):
        service = ToolService(service)
    given = {key: value for key, value in (arguments or {}).items() if value is not None}
    text = encode(service.call(name, given))
    result = decode(text)
    return {
        "isError": isinstance(result.get("error"), dict),
        "structuredContent": result,
        "content": [{"type": "text", "text": text.decode()}],
    }
