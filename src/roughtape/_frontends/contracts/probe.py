"""How a case states what it saw and what it expected."""

from collections.abc import Callable
from typing import TypeAlias

from roughtape._core.jsonio import Json, decode, encode, encode_sorted
from roughtape._core.tools import Toolbox
from roughtape._frontends.mcp import service


class Probe:
    def __init__(self) -> None:
        self.evidence: Json = {}
        self.mismatches: list[str] = []

    def expect(self, name: str, observed: object, expected: object) -> None:
        """Keep `observed` as evidence. It is compared as JSON, so 1 is neither true nor "1"."""
        self.evidence[name] = decode(encode(observed))
        got, wanted = encode_sorted(observed).decode(), encode_sorted(expected).decode()
        if got != wanted:
            self.mismatches.append(f"{name} is {got}, and should be {wanted}")

    def expect_fields(self, observed: Json, **expected: object) -> None:
        for name, value in expected.items():
            self.expect(name, observed.get(name), value)

    def expect_error(self, answer: Json, code: str, naming: str) -> None:
        """An MCP answer that is an error, whose text gives the client the cause."""
        self.expect("is_error", answer["isError"], True)
        error = decode(answer["content"][0]["text"]).get("error", {})
        self.expect("code", error.get("code"), code)
        self.evidence["message"] = error.get("message")
        self.expect("names_the_cause", naming in error.get("message", ""), True)


Case: TypeAlias = Callable[[Probe], None]


def ask(server: service.Service | Toolbox, tool: str, /, **arguments: object) -> Json:
    """A whole MCP answer, from the dispatcher behind every transport."""
    return service.call_tool(server, tool, arguments)


def result(server: service.Service | Toolbox, tool: str, /, **arguments: object) -> Json:
    """The result of a call that must succeed."""
    answer = ask(server, tool, **arguments)
    if answer["isError"]:
        raise RuntimeError(f"{tool} failed: {answer['content'][0]['text']}")
    data: Json = answer["structuredContent"]
    return data
