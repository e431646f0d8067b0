"""The lines that a bot printed around a finding."""

from bisect import bisect_right
from operator import itemgetter

from roughtape._core.findings import Finding
from roughtape._core.recording import Note, Recording
from roughtape._drivers.alpaca.output import Line, lines_in
from roughtape._worlds.trading import unserved
from roughtape._worlds.trading.checks.shown import BLOCKED


class BotOutput:
    """Empty for an agent whose output is not kept."""

    def __init__(self, recording: Recording) -> None:
        kept = str((recording.header.agent or {}).get("ref")).startswith("alpaca:")
        entries = recording.entries if kept else []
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
            end = bisect_right(self._lines, evidence.sim_time, key=itemgetter(0))
            chosen.update(range(max(0, end - before), min(len(self._lines), end + after)))
        return [self._lines[index] for index in sorted(chosen)]
