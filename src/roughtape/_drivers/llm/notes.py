"""What the recording keeps of a model's calls. Resume and the card read nothing else."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec

from roughtape._core.errors import RecordingError
from roughtape._core.jsonio import Json
from roughtape._core.recording import Entry, Note, Recording
from roughtape._drivers.spec import MODEL_PREFIXES

SYSTEM_PROMPT = "system_prompt"
MODEL_CALL = "model_call"
REPAIR = "repair"

# "malformed" is a reply that the server itself could not parse, or found to break the schema.
Stop = Literal["end", "length", "refusal", "malformed"]


class ToolCall(msgspec.Struct, frozen=True):
    id: str
    name: str
    # As the model wrote them, which need not be JSON.
    arguments: str


class ModelCall(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One answered request."""

    # What was new in the request: the observation, tool results or a correction.
    prompt: str = ""
    reasoning: str = ""
    reply: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    stop: Stop = "end"
    # The server's words, where it sent an error about the output or the prompt for a reply.
    complaint: str = ""
    # What the provider wants back unchanged in the same turn, such as signed reasoning.
    carry: Any = None
    input_tokens: int = 0
    output_tokens: int = 0
    # The provider gave no counts, so they come from the length of the text.
    estimated: bool = False
    cost_usd: float | None = None
    # Of the attempt that was answered, without the waits before it.
    latency_ms: int = 0
    retries: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def model_call_in(entry: Entry) -> ModelCall | None:
    if not (isinstance(entry, Note) and entry.kind == MODEL_CALL):
        return None
    try:
        return msgspec.convert(entry.data, ModelCall)
    except msgspec.ValidationError as cause:
        raise RecordingError(f"The model's call in turn {entry.turn}: {cause}.") from None


def model_calls(entries: Iterable[Entry]) -> list[ModelCall]:
    return [call for call in map(model_call_in, entries) if call]


class Spent(msgspec.Struct, frozen=True, kw_only=True):
    """What some calls used. The cost is null unless every one had prices."""

    calls: int
    input_tokens: int
    output_tokens: int
    total_tokens: int
    estimated: bool
    cost_usd: float | None

    @classmethod
    def of(cls, parts: Sequence["ModelCall | Spent"]) -> "Spent":
        costs = [part.cost_usd for part in parts if part.cost_usd is not None]
        return cls(
            calls=sum(part.calls if isinstance(part, Spent) else 1 for part in parts),
            input_tokens=sum(part.input_tokens for part in parts),
            output_tokens=sum(part.output_tokens for part in parts),
            total_tokens=sum(part.input_tokens + part.output_tokens for part in parts),
            estimated=any(part.estimated for part in parts),
            cost_usd=round(sum(costs), 8) if costs and len(costs) == len(parts) else None,
        )


def is_model_run(recording: Recording) -> bool:
    return str((recording.header.agent or {}).get("ref")).startswith(MODEL_PREFIXES)


def spent_in(recordings: Sequence[Recording]) -> Spent | None:
    """By a run and its placebos, if a model ran. A call that a placebo took over has no tokens."""
    if not is_model_run(recordings[0]):
        return None
    own, *reruns = (model_calls(recording.entries) for recording in recordings)
    return Spent.of([*own, *(call for calls in reruns for call in calls if call.tokens)])


def usage_in(recording: Recording) -> Json | None:
    """The card's `usage`, if a model ran."""
    if not is_model_run(recording):
        return None
    calls = model_calls(recording.entries)
    return msgspec.structs.asdict(Spent.of(calls)) | {
        "retries": sum(call.retries for call in calls),
        "latency_ms": sum(call.latency_ms for call in calls),
        "max_latency_ms": max((call.latency_ms for call in calls), default=0),
    }
