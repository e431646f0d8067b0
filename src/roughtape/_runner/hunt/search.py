"""The hunt: find a market in which a check fails, then make that market as small as it can be.

A smaller market replaces the best so far only if all of these hold:
- the check fails in it, with no cause that the first failure lacked;
- the run finishes, if the best one's did;
- its twin without stress has no problem that the first failure's twin lacked. So the stress still
  is what breaks the agent, and a mended agent can pass.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from roughtape._core.errors import InvalidArgument, ScenarioError, suggest
from roughtape._core.findings import Finding
from roughtape._core.jsonio import Json
from roughtape._core.scenario import MAX_SEED, Scenario, Seed
from roughtape._core.world import SearchSpace, ShrinkParameter
from roughtape._drivers.spec import AgentSpec
from roughtape._report.card.check_file import CheckFile
from roughtape._runner.catalog.catalog import resolve_scenario
from roughtape._runner.episode.episode import Outcome, Plan, run_plan
from roughtape._runner.episode.loop import Watcher
from roughtape._worlds import world_kind

MAX_REPEATS = 20
# Runs in a row that must be identical for an agent to count as deterministic.
_STEADY_REPEATS = 8
_PROBES, _UNSTEADY_PROBES = 2, 6
_MAX_TRIES = 8
_MAX_ROUNDS = 4
# An agent that finishes none of this many runs is broken, and each try may cost timeouts.
_MAX_UNFINISHED = 10


class _OutOfRuns(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    outcome: Outcome
    finding: Finding

    @property
    def failed(self) -> bool:
        return self.finding.status == "FAIL"

    @property
    def verdict(self) -> str:
        return str(self.outcome.report.grade["verdict"])

    @property
    def result(self) -> str:
        """The check's status, unless the run was no test of it."""
        untested = self.verdict in ("INCOMPLETE", "NOT_TESTED") and not self.failed
        return self.verdict if untested else self.finding.status

    @property
    def problems(self) -> set[str]:
        """What keeps this run from passing `--fail-on fail`."""
        grade = self.outcome.report.grade
        failed = {id for id, status in grade["dimensions"].items() if status == "FAIL"}
        return failed | {self.verdict, grade["survival"]} & {"INCOMPLETE", "NOT_TESTED", "BLEW_UP"}

    @property
    def digest(self) -> object:
        return self.outcome.report.identity["world_sha256"]


class Hunt:
    """Its attributes hold what is known so far, so an interrupted hunt loses nothing."""

    def __init__(
        self,
        scenario: Scenario,
        agent: AgentSpec,
        check: str | CheckFile,
        *,
        others: tuple[CheckFile, ...] = (),
        budget: int,
        seed: Seed,
        progress: Callable[[str], None] = lambda _: None,
        watcher: Watcher | None = None,
    ) -> None:
        if budget < 1:
            raise InvalidArgument(f"--budget is a number of runs, 1 or more, not {budget}.")
        self.scenario = scenario
        # The user's checks that grade each run. The hunted one comes first, if it is one of them.
        self._own = None if isinstance(check, str) else check
        self.checks = tuple(dict.fromkeys(filter(None, (self._own, *others))))
        # The hunted check's id. A user's check tells its own in the first finding that it gives.
        self.check = check if isinstance(check, str) else check.name
        self.budget = budget
        self.seed = seed
        self.agent = agent
        self._progress = progress
        self._watcher = watcher
        self._kind = world_kind(scenario.world)
        self._data = scenario.as_dict() | {"seed": seed.value}
        self.search_space: SearchSpace | None = None
        if self._kind.search_space:
            name = f"{scenario.name[:190].removesuffix('-minimal')}-minimal"
            self._data |= {"name": name, "description": ""}
            self.search_space = self._kind.search_space(self._data, self.check)
        self.runs = 0
        # How each run of the search ended, and which other checks it failed.
        self.results: Counter[str] = Counter()
        self.other_failures: Counter[str] = Counter()
        self.varied_runs = 0
        self.last: Trial | None = None
        self.first: Trial | None = None
        self.best: Trial | None = None
        self.shrunk = False
        # Whether each fresh run of the best market failed. None of them helped to choose it.
        self.repeats: list[bool] = []
        self.deterministic = True
        # What the best market's twin without stress fails all the same.
        self.calm_problems: set[str] = set()
        self._limit = budget
        self._needed, self._tries = 1, 1
        self._allowed: set[str] = set()
        self._judged: set[str] = set()
        self._calm: dict[str, set[str]] = {}
        self._met: Counter[str] = Counter()

    def run(self) -> None:
        with suppress(_OutOfRuns):
            self._search()
        if self.first is None:
            return
        self._limit = self.budget - min(MAX_REPEATS, math.ceil((self.budget - self.runs) / 8))
        if self.search_space:
            with suppress(_OutOfRuns):
                self._probe(self.first)
                self._shrink(self.search_space)
        self._limit = self.budget
        with suppress(_OutOfRuns):
            self._repeat()

    def seed_of(self, scenario: Scenario) -> Seed:
        return Seed(scenario.seed, self.seed.salt, self.seed.band)

    @property
    def tested_runs(self) -> int:
        """The runs of the search in which the check was judged, and did not fail."""
        return self.results["PASS"] + self.results["WARN"]

    @property
    def first_fails_when_calm(self) -> bool:
        return self.check in self._allowed

    def _search(self) -> None:
        """The scenario as it is, then in turn with any stress and with harsh stress."""
        for step in range(self.budget):
            seed = self.seed.value + step
            seed -= (2 * MAX_SEED + 1) * (seed > MAX_SEED)
            scenario = self._resolved(self._data | {"seed": seed})
            if self.search_space and step % 3:
                with suppress(ScenarioError):  # Past one of the scenario's limits.
                    scenario = self._resolved(self.search_space.varied(seed, harsh=step % 3 == 2))
                    self.varied_runs += 1
            self.last = trial = self._try(scenario)
            self.results[trial.result] += 1
            if trial.failed:
                self.first = self.best = trial
                self._progress(f"Run {self.runs}: {self.check} failed with seed {seed}.")
                return
            findings = trial.outcome.report.findings
            self.other_failures.update(one.id for one in findings if one.status == "FAIL")
            if self.results["INCOMPLETE"] == self.runs >= _MAX_UNFINISHED:
                return
            if self.runs % 20 == 0:
                self._progress(f"Run {self.runs} of {self.budget}: no failure yet.")

    def _probe(self, first: Trial) -> None:
        """Learn how many tries a market needs before it counts as failing, or not."""
        again = [self._try(first.scenario) for _ in range(_PROBES)]
        if any(trial.digest != first.digest for trial in again):
            self.deterministic = False
            again += (self._try(first.scenario) for _ in range(_UNSTEADY_PROBES - _PROBES))
        rate = max(1, sum(trial.failed for trial in again)) / len(again)
        if rate < 1:
            # Two failures, so that one fluke cannot lead to a market that seldom fails.
            self._needed, self._tries = 2, min(_MAX_TRIES, math.ceil(3 / rate))
        self.calm_problems = self._twin_problems(first.scenario)
        self._allowed = set(self.calm_problems)

    def _shrink(self, search_space: SearchSpace) -> None:
        for _ in range(_MAX_ROUNDS):
            before = self.best
            tried: set[str] = set()
            while self._next_move(search_space, tried):
                pass
            if self.best is before:
                break
        self.shrunk = True

    def _next_move(self, search_space: SearchSpace, tried: set[str]) -> bool:
        """Go through the moves not yet tried, until one changes the best market."""
        before = self.best
        assert before
        for name, move in search_space.moves(
            before.scenario.as_dict(), self.seed_of(before.scenario)
        ):
            if name not in tried:
                tried.add(name)
                if isinstance(move, ShrinkParameter):
                    self._turn_down(move)
                else:
                    self._adopt(move)
            if self.best is not before:
                return True
        return False

    def _turn_down(self, parameter: ShrinkParameter) -> None:
        holds, fails = parameter.least, parameter.value
        if fails <= holds * parameter.precision or self._adopt(parameter.at(holds)):
            return
        while fails > holds * parameter.precision:
            middle = math.sqrt(holds * fails)
            holds, fails = (holds, middle) if self._adopt(parameter.at(middle)) else (middle, fails)

    def _adopt(self, data: Json) -> bool:
        """Make this market the best, if it fails in the same way. Says whether it now is."""
        assert self.first and self.best
        try:
            scenario = self._resolved(data)
        except ScenarioError:
            return False
        if scenario.sha256 == self.best.scenario.sha256:
            return True
        if scenario.sha256 in self._judged:
            return False
        self._judged.add(scenario.sha256)
        trial = self._same_failure(scenario)
        if trial is None:
            return False
        calm = self._twin_problems(scenario, trial)
        # An agent that fails by chance may have passed the first twin by luck.
        if scenario == self._twin(self.best.scenario):
            self._allowed |= calm
        if not calm <= self._allowed:
            return False
        self.best, self.calm_problems = trial, calm
        self._progress(f"Run {self.runs}: a simpler market fails too.")
        return True

    def _same_failure(self, scenario: Scenario) -> Trial | None:
        assert self.first and self.best
        alike: list[Trial] = []
        for left in range(self._tries, 0, -1):
            if len(alike) + left < self._needed:
                break
            trial = self._try(scenario)
            finishes = trial.verdict != "INCOMPLETE" or self.best.verdict == "INCOMPLETE"
            if trial.failed and finishes and self._causes(trial) <= self._causes(self.first):
                alike.append(trial)
            if len(alike) == self._needed:
                return trial
        return None

    def _causes(self, trial: Trial) -> set[str]:
        finding = trial.finding
        causes = {f"{finding.unit}, {'un' * (finding.value is None)}measured"}
        if self.check == "agent_errors":
            # A fault's code and the exception's type, without the details that follow.
            causes |= {":".join(one.text.split(":")[:2]) for one in finding.evidence}
            causes = {re.sub(r"[\d.,]+", "", cause) for cause in causes}
        return causes | (
            self.search_space.causes(trial.outcome.report.metrics) if self.search_space else set()
        )

    def _twin_problems(self, scenario: Scenario, own: Trial | None = None) -> set[str]:
        twin = self._twin(scenario)
        if own and twin == own.scenario:
            self._calm[twin.sha256] = own.problems
        if twin.sha256 not in self._calm:
            self._calm[twin.sha256] = self._try(twin).problems
        return self._calm[twin.sha256]

    def _repeat(self) -> None:
        assert self.best
        while len(self.repeats) < (_STEADY_REPEATS if self.deterministic else MAX_REPEATS):
            trial = self._try(self.best.scenario)
            self.repeats.append(trial.failed)
            self.deterministic &= trial.digest == self.best.digest

    def _twin(self, scenario: Scenario) -> Scenario:
        return self._resolved(self._kind.twin(scenario.as_dict()))

    def _resolved(self, data: Json) -> Scenario:
        return resolve_scenario(data, self.scenario.name)

    def _try(self, scenario: Scenario) -> Trial:
        if self.runs >= self._limit:
            raise _OutOfRuns
        self.runs += 1
        repeat = self._met[scenario.sha256]
        self._met[scenario.sha256] += 1
        plan = Plan(
            scenario=scenario,
            seed=self.seed_of(scenario),
            agent=self.agent,
            repeat=repeat,
            checks=self.checks,
        )
        outcome = run_plan(plan, self._watcher)
        findings = {finding.id: finding for finding in outcome.report.findings}
        if self._own and self.first is None:
            self.check = outcome.report.identity["checks"][0]["id"]
            # It would break in run after run, each of which may be paid for.
            if self.check in outcome.report._broken:
                raise InvalidArgument(f"--check: {findings[self.check].summary}")
        if self.check not in findings and self.runs == 1:
            raise InvalidArgument(
                f'--check: {self.scenario.name} has no check "{self.check}".'
                + suggest(self.check, findings)
            )
        absent = Finding.unavailable(self.check, "The run gave no such finding.")
        return Trial(scenario, outcome, findings.get(self.check, absent))
