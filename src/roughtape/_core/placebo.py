"""What a world's paired checks ask of whoever can run the agent again, and what they answer."""

from collections.abc import Sequence
from typing import Protocol

import msgspec

from roughtape._core.findings import Finding
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording

# Runs of each side, for an agent that varies.
DEFAULT_REPEATS = 3


class Rerun(msgspec.Struct, frozen=True):
    """One more run on the same market. `hide` is the scenario's `placebo`: False hides nothing."""

    hide: bool | tuple[str, ...]
    # Tells apart the reruns that are otherwise alike.
    repeat: int = 0
    # It stops after its first turn at or past this time.
    until: int | None = None
    # A model decides anew from this time, or from the first thing that it is shown differently.
    since: int | None = None


class MissingPlacebo(Exception):
    """A rerun that the checks need was never finished."""


class Placebos(Protocol):
    """A run's reruns. The checks choose each from those before it, so none is made in vain."""

    @property
    def repeats(self) -> int: ...

    def get(self, rerun: Rerun) -> Recording:
        """Play it, or read it back. It may raise MissingPlacebo."""


class UsedPlacebos:
    """Keeps the reruns that the checks ask for."""

    def __init__(self, placebos: Placebos) -> None:
        self._placebos = placebos
        self.reruns: dict[Rerun, Recording] = {}

    @property
    def repeats(self) -> int:
        return self._placebos.repeats

    def get(self, rerun: Rerun) -> Recording:
        self.reruns[rerun] = self._placebos.get(rerun)
        return self.reruns[rerun]


class Paired(msgspec.Struct, frozen=True):
    """What a run's placebos show. A finding takes the place of the single run's with its id."""

    findings: Sequence[Finding] = ()
    metrics: Json = {}
    # The kinds of bait that the run met, but with nothing at stake.
    missed: Sequence[str] = ()
