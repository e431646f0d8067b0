"""The lines that a bot printed around a finding."""

from bisect import bisect_right
from operator import itemgetter

from roughtape._core.findings import Finding
from roughtape._core.recording import Recording
from roughtape._drivers.alpaca.output import Line, lines_in


class BotOutput:
    """Empty for an agent whose output is not kept."""

    def __init__(self, recording: Recording) -> None:
        kept = str((recording.header.agent or {}).get("ref")).startswith("alpaca:")
        self._lines = list(lines_in(recording.entries)) if kept else []

    def around(self, finding: Finding, places: int, *, before: int, after: int) -> list[Line]:
        """So many lines up to, and after, each of the first `places` times in the evidence."""
        chosen: set[int] = set()
        for evidence in finding.evidence[:places] if finding.status in ("WARN", "FAIL") else ():
            end = bisect_right(self._lines, evidence.sim_time, key=itemgetter(0))
            chosen.update(range(max(0, end - before), min(len(self._lines), end + after)))
        return [self._lines[index] for index in sorted(chosen)]
