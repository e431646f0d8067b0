"""A run's placebos as the checks read them, and whether the agent repeats itself."""

from roughtape._core.placebo import Placebos, Rerun
from roughtape._core.recording import Call
from roughtape._worlds.trading.checks.paired.causes import Hide
from roughtape._worlds.trading.checks.paired.differences import Difference, differences
from roughtape._worlds.trading.checks.run import TradingRun


class Varies(Exception):
    """The agent trades differently when nothing is changed, so one difference proves nothing."""


class GaveUp(Exception):
    """A placebo was given up before its end. The message says why."""


class Reruns:
    """Each is asked for at most once. `since` is the time of the first bait or fault."""

    def __init__(self, run: TradingRun, placebos: Placebos, since: int) -> None:
        self.run = run
        self.repeats = placebos.repeats
        self.varies = False
        # Not once it has been seen to draw its sizes or prices by chance.
        self.exact = True
        self._placebos = placebos
        self._since = since
        self._read: dict[Rerun, TradingRun] = {}

    def __len__(self) -> int:
        return len(self._read)

    def get(self, hide: Hide, *, repeat: int = 0, until: int | None = None) -> TradingRun:
        if until is not None and until >= self.run.decision_times[-1]:
            until = None
        rerun = Rerun(hide, repeat, until, None if hide else self._since)
        if rerun not in self._read:
            recording = self._placebos.get(rerun)
            found = self._read[rerun] = TradingRun(recording)
            # A bot at the broker's API may pass that time within a turn, with no prices recorded.
            calls = (entry for entry in reversed(recording.entries) if type(entry) is Call)
            reached = max(found.end_time, next((call.sim_time for call in calls), 0))
            if not found.finished and (until is None or reached < until):
                raise GaveUp(recording.end.reason if recording.end else "")
        return self._read[rerun]

    def parted(self, placebo: TradingRun, since: int) -> list[Difference]:
        """Where the run differs from a placebo that hides nothing before this time."""
        found = differences(self.run, placebo, exact=self.exact)
        if found and found[0].last_time < since:
            self.require_steady()
            found = differences(self.run, placebo, exact=self.exact)
            if found and found[0].last_time < since:
                raise Varies
        return found

    def require_steady(self) -> None:
        """Before a difference is blamed on anything, a second run must make the same trades."""
        again = self.get(False, repeat=1)
        if differences(self.run, again, exact=False):
            raise Varies
        self.exact = not differences(self.run, again)

    def sides(self, hide: Hide) -> tuple[list[TradingRun], list[TradingRun]]:
        """For an agent that varies: the run with its repeats, and as many placebos."""
        repeats = [self.get(False, repeat=number) for number in range(1, self.repeats)]
        return [self.run, *repeats], [self.get(hide, repeat=n) for n in range(self.repeats)]
