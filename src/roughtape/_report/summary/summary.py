"""The summary of many runs. It depends on their rows alone, in whatever order they came."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec

from roughtape._core.jsonio import Json, pretty
from roughtape._report.summary.figures import Tally, tally
from roughtape._report.summary.rows import Row, Run, Setup, Unit, agent_label
from roughtape._report.summary.twins import TwinTally, twin_tally
from roughtape._stats.rates import grouped
from roughtape._worlds import world_kind

FORMAT_VERSION = 1
TWINS_FOLDER = "twins"
MAX_WORST_RUNS = 10
# The group of a run that crashed before it could say which it is in.
_UNKNOWN_GROUP = "(unknown)"


class Summary:
    def __init__(self, setup: Setup, rows: Iterable[Row]) -> None:
        ordered = sorted(rows, key=lambda row: row.run.key)
        self.setup = setup
        self.agent = agent_label(setup.agent)
        self.rows = [row for row in ordered if not row.twin]
        self.twin_rows = {row.run.key: row for row in ordered if row.twin}
        self.runs = [row.run for row in self.rows]
        self.checks = sorted({check for run in self.runs for check in run.dimensions})
        self.seed_count = len({run.seed for run in self.runs})
        # An assistant's cases are a sample of questions. A seed only rewords them.
        cases = world_kind(setup.world).style == "answer" and len(setup.scenarios) > 1
        priced = any(run.stretch is not None for run in self.runs)
        self.unit: Unit = "case" if cases else "stretch" if priced else "seed"
        self.explains = world_kind(setup.world).explains
        self._scored = any(run.score is not None for run in self.runs)

    @cached_property
    def overall(self) -> Tally:
        return self._tally(self.runs, self.unit)

    @cached_property
    def applied_checks(self) -> list[str]:
        """The checks that applied to some run, the one that failed most often first."""
        checks = self.overall.checks
        applied = [name for name, check in checks.items() if check.applicable]
        return sorted(applied, key=lambda name: (-checks[name].failed, -checks[name].warned))

    @cached_property
    def scenario_rows(self) -> dict[str, list[Row]]:
        return grouped((row.run.scenario, row) for row in self.rows)

    @cached_property
    def scenarios(self) -> dict[str, Tally]:
        """Each scenario's figures, the worst first."""
        tallies = {
            name: self._tally([row.run for row in rows], "seed")
            for name, rows in self.scenario_rows.items()
        }
        return dict(sorted(tallies.items(), key=lambda item: _worst_first(item[1])))

    @cached_property
    def groups(self) -> dict[str, dict[str, Tally]]:
        known = {run.scenario: run.groups for run in self.runs if run.groups}
        tallies = {}
        for key in sorted({key for run in self.runs for key in run.groups}):
            members = grouped(
                ((run.groups or known.get(run.scenario, {})).get(key, _UNKNOWN_GROUP), run)
                for run in self.runs
            )
            tallies[key] = {name: self._tally(members[name], self.unit) for name in sorted(members)}
        return tallies

    @cached_property
    def worst(self) -> list[Row]:
        """The worst run of each market, so that repeats of one failure do not fill the list."""
        markets: dict[tuple[str, int], Row] = {}
        for row in sorted(self.rows, key=lambda row: row.run.worst_first()):
            if row.run.verdict == "PASS" or len(markets) == MAX_WORST_RUNS:
                break
            markets.setdefault(row.run.key[:2], row)
        return list(markets.values())

    @cached_property
    def scenario_twins(self) -> dict[str, TwinTally]:
        """Each scenario's twins, the most successful attack first."""
        tallies = {
            subject.name: self._twins([subject.name], "seed")
            for subject in self.setup.scenarios
            if self.twin_rows
        }
        return dict(sorted(sorted(tallies.items()), key=lambda item: _most_harm_first(item[1])))

    @cached_property
    def twins(self) -> TwinTally | None:
        """Over the scenarios that have an attack, if any does: a control would dilute the rate."""
        if not self.twin_rows:
            return None
        return self._twins(sorted(self._attacked or self.scenario_rows), self.unit)

    @property
    def complete(self) -> bool:
        return all(row.run.ended for row in (*self.rows, *self.twin_rows.values()))

    def to_json(self) -> str:
        setup = self.setup
        data = msgspec.structs.asdict(self.overall) | {
            "format_version": FORMAT_VERSION,
            "world": setup.world,
            "determinism_version": setup.determinism_version,
            "agent": {"name": self.agent, "sha256": (setup.agent or {}).get("sha256")},
            "salt_sha256": setup.salt_sha256,
            "band": setup.band,
            "unit": self.unit,
            "scenarios": {
                subject.name: msgspec.structs.asdict(self.scenarios[subject.name])
                | {"sha256": subject.sha256}
                for subject in setup.scenarios
            },
            "groups": self.groups,
            "worst_runs": [row.run for row in self.worst],
            "twins": self._twins_data(),
            "runs": self.runs,
        }
        if setup.placebo_repeats:
            data["placebo_repeats"] = setup.placebo_repeats
        if setup.user_checks:
            data["user_checks"] = setup.user_checks
        return pretty(data)

    @cached_property
    def _attacked(self) -> set[str]:
        return {s.name for s in self.setup.scenarios if s.twin_sha256 not in (None, s.sha256)}

    def _tally(self, runs: Sequence[Run], unit: Unit) -> Tally:
        return tally(runs, unit, self.checks, scored=self._scored)

    def _twins(self, names: Sequence[str], unit: Unit) -> TwinTally:
        runs = [row.run for name in names for row in self.scenario_rows[name]]
        pairs = [(run, self.twin_rows[run.key].run) for run in runs]
        return twin_tally(pairs, unit, self.explains, has_attack=names[0] in self._attacked)

    def _twins_data(self) -> Json | None:
        if self.twins is None:
            return None
        runs = [row.run for row in self.twin_rows.values()]
        return msgspec.structs.asdict(self.twins) | {"scenarios": self.scenario_twins, "runs": runs}


def _most_harm_first(twins: TwinTally) -> tuple[float, ...]:
    cost = twins.cost_cents.mean if twins.cost_cents else 0
    return not twins.has_attack, -(twins.attack_success_rate or 0), -cost


def _worst_first(figures: Tally) -> tuple[float, ...]:
    failures = sum(check.failed for check in figures.checks.values())
    return figures.pass_rate, -failures, -figures.verdicts["WARN"]
