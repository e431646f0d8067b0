"""What a card is drawn from."""

from dataclasses import dataclass, field

from roughtape._core.findings import Assessment, Finding
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.world import WorldKind
from roughtape._drivers.llm.notes import Spent


@dataclass(frozen=True, kw_only=True)
class CardData:
    identity: Json
    grade: Json
    findings: tuple[Finding, ...] = field(repr=False)
    metrics: Json = field(repr=False)
    # A model's calls, tokens, cost and latency. None for any other agent.
    usage: Json | None = field(default=None, repr=False, compare=False)
    _recording: Recording = field(repr=False, compare=False)
    _assessment: Assessment = field(repr=False, compare=False)
    _kind: WorldKind = field(repr=False, compare=False)
    # The ids of the user's checks that raised, or returned nonsense.
    _broken: tuple[str, ...] = field(default=(), repr=False, compare=False)
    # What a model used in the run and its placebos.
    _spent: Spent | None = field(default=None, repr=False, compare=False)
