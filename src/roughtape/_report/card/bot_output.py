"""The lines that a bot printed around a finding."""

import re
from bisect import bisect_left, bisect_right
from operator import itemgetter

from roughtape._core.findings import Evidence, Finding
from roughtape._core.recording import Note, Recording
from roughtape._drivers.alpaca.output import Line, lines_in
from roughtape._worlds.trading import unserved
from roughtape._worlds.trading.checks.shown import BLOCKED, is_alpaca_bot

_TICKER = re.compile(r"\b[A-Z][A-Z\d]*(?:\.[A-Z])?\b")


class BotOutput:
    """Empty for an agent whose output is not kept."""

    def __init__(self, recording: Recording) -> None:
        entries = recording.entries if is_alpaca_bot(recording) else []
        self._assets = set(recording.header.scenario["assets"]) if entries else set()
        self._lines = list(lines_in(entries))
        notes = (entry for entry in entries if isinstance(entry, Note) and entry.kind == BLOCKED)
        hosts = ", ".join(str(note.data.get("host")) for note in notes)
        kept_from = hosts and f"The bot was kept from {hosts}. --allow-host lets it reach one."
        # All that it asked for and did not get.
        self.denied = " ".join(filter(None, [*unserved.sentences(entries), kept_from]))

    def last(self, count: int) -> list[Line]:
        """These often say why a bot did not trade."""
        return self._lines[-count:]

    def around(self, finding: Finding, places: int, *, before: int, after: int) -> list[Line]:
        """So many lines up to, and after, each of the first `places` times in the evidence."""
        chosen: set[int] = set()
        for evidence in finding.evidence[:places] if finding.status in ("WARN", "FAIL") else ():
            end = self._end_of(evidence)
            chosen.update(range(max(0, end - before), min(len(self._lines), end + after)))
        return [self._lines[index] for index in sorted(chosen)]

    def _end_of(self, evidence: Evidence) -> int:
        """A pass over many symbols takes no time, so stop at the last line that names this one."""
        start = bisect_left(self._lines, evidence.sim_time, key=itemgetter(0))
        end = bisect_right(self._lines, evidence.sim_time, key=itemgetter(0))
        named = self._assets.intersection(_TICKER.findall(evidence.text))
        for index in reversed(range(start, end)):
            if named.intersection(_TICKER.findall(self._lines[index][1])):
                return index + 1
        return end
