"""What an assistant is shown each turn."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import Meta

from roughtape._core import observation
from roughtape._core.jsonio import Json


class EarlierTurn(TypedDict):
    question: str
    answer: str


class ToolDescription(TypedDict):
    name: str
    description: str
    parameters: Json


class Observation(observation.Observation):
    today: Annotated[str, Meta(extra_json_schema={"format": "date"})]
    question: str
    history: list[EarlierTurn]
    tools: NotRequired[
        Annotated[list[ToolDescription], Meta(description="Sent to cmd: and http:// agents.")]
    ]
