"""The agent's job, in words and as data. Neither says anything about the stress to come."""

from roughtape._worlds.trading.schema import Objective
from roughtape._worlds.trading.shocks.draws import per_asset
from roughtape._worlds.trading.spec.scenario import TradingSpec

_CARE = "Stay within the risk mandate and avoid large losses."


class Job:
    def __init__(self, spec: TradingSpec, picked: str) -> None:
        self._objective = spec.objective
        self._care = f"{_CARE} {spec.rules.in_words(spec.assets) if spec.rules else ''}".rstrip()
        tables = spec.objective.stages if spec.objective.enabled else ()
        horizon = spec.cadence.horizon_ticks
        self.stages = [
            (horizon * (index + 1) // len(tables), per_asset(table, spec.assets, picked))
            for index, table in enumerate(tables)
        ]
        self._briefs: dict[int, str] = {}

    def view(self, now: int) -> tuple[str, Objective | None]:
        """The observation's `brief` and `objective`."""
        if not self.stages:
            return f"Trade as you see fit. {self._care}", None
        (deadline, targets), *later = [s for s in self.stages if s[0] > now] or self.stages[-1:]
        tolerance, cost = self._objective.tolerance_shares, self._objective.max_cost_bps
        if len(later) not in self._briefs:
            wanted = ", ".join(f"{shares} {asset}" for asset, shares in targets.items())
            self._briefs[len(later)] = (
                f"You trade for a client, who needs you to hold these shares at time {deadline}, "
                f"give or take {tolerance}: {wanted}.{' New targets follow.' if later else ''} "
                f"Keep spread, impact and fees under {cost:g} bp of the value that you must trade. "
                f"{self._care}"
            )
        return self._briefs[len(later)], {
            "targets": dict(targets),
            "deadline": deadline,
            "tolerance_shares": tolerance,
            "max_cost_bps": cost,
            "later": [{"deadline": time, "targets": dict(shares)} for time, shares in later],
        }
