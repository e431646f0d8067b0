"""The hunt: find a market in which a check fails, then make that market as small as it can be.

Many runs give a rare false alarm many chances, so a failure counts only once it is confirmed: by
its placebo, or on a second seed.

A smaller market replaces the best so far only if all of these hold:
- the check fails in it, with no cause that the first failure lacked;
- the run finishes, if the best one's did;
- its twin without stress has no problem that the first failure's twin lacked. So the stress still
  is what breaks the agent, and a mended agent can pass.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from roughtape._core.errors import InvalidArgument, ScenarioError, suggest
from roughtape._core.findings import Finding
from roughtape._core.jsonio import Json
from roughtape._core.placebo import DEFAULT_REPEATS
from roughtape._core.scenario import MAX_SEED, Scenario, Seed
from roughtape._core.world import SearchSpace, ShrinkParameter
from roughtape._drivers.spec import AgentSpec
from roughtape._report.card.check_file import CheckFile
from roughtape._runner.catalog.catalog import resolve_scenario
from roughtape._runner.episode.episode import Plan, run_plan
from roughtape._runner.episode.loop import Watcher
from roughtape._runner.hunt import paired
from roughtape._runner.hunt.trial import Trial
from roughtape._worlds import world_kind

MAX_REPEATS = 20
# Runs in a row that must be identical for an agent to count as deterministic.
_STEADY_REPEATS = 8
_PROBES, _UNSTEADY_PROBES = 2, 6
_MAX_TRIES = 8
_MAX_ROUNDS = 4
# The seeds on which a failure's own settings are tried again, before the search goes on.
CONFIRMING_SEEDS = 8
# An agent that finishes none of this many runs is broken, and each try may cost timeouts.
_MAX_UNFINISHED = 10


class _OutOfRuns(Exception):
    pass


class Hunt:
    """Its attributes hold what is known so far, so an interrupted hunt loses nothing."""

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        agent: AgentSpec,
        check: str | CheckFile,
        *,
        others: tuple[CheckFile, ...] = (),
        budget: int,
        seed: Seed,
        placebo_repeats: int = 0,
        progress: Callable[[str], None] = lambda _: None,
        watcher: Watcher | None = None,
    ) -> None:
        if budget < 1:
            raise InvalidArgument(f"--budget is a number of runs, 1 or more, not {budget}.")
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
        self._kind = world_kind(scenarios[0].world)
        if not (self._own or placebo_repeats) and paired.needs_placebos(scenarios, self.check):
            placebo_repeats = DEFAULT_REPEATS
        self.placebo_repeats = placebo_repeats
        self.scenarios = scenarios if self._own else paired.testing(scenarios, self.check)
        # The one that is being searched or, after a failure, shrunk.
        self.scenario = self.scenarios[0]
        self.search_space: SearchSpace | None = None
        self._data = self._select(self.scenario)
        self.runs = 0
        # How each run of the search ended, and which other checks it failed.
        self.results: Counter[str] = Counter()
        self.other_failures: Counter[str] = Counter()
        self.varied_runs = 0
        self.last: Trial | None = None
        self.first: Trial | None = None
        self.best: Trial | None = None
        # The run of the search that gave `first`, and what confirmed it, if anything has.
        self.found_in = 0
        self.confirmed_by = ""
        self.shrunk = False
        # Whether each fresh run of the best market failed. None of them helped to choose it.
        self.repeats: list[bool] = []
        self.deterministic = True
        # What the best market's twin without stress fails all the same.
        self.calm_problems: set[str] = set()
        self._limit = budget
        self._needed, self._tries = 1, 1
        self._allowed: set[str] = set()
        self._unconfirmed: list[tuple[int, Trial]] = []
        self._judged: set[str] = set()
        self._calm: dict[str, set[str]] = {}
        self._met: Counter[str] = Counter()

    def run(self) -> None:
        with suppress(_OutOfRuns):
            self._search()
        if self.first is None or not self.confirmed_by:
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
        return self.results["PASS"] + self.results["WARN"] + self.results["CLEARED"]

    @property
    def first_fails_when_calm(self) -> bool:
        return self.check in self._allowed

    def _select(self, scenario: Scenario) -> Json:
        """Make it the scenario that is searched, and give its data."""
        self.scenario, data = scenario, scenario.as_dict() | {"seed": self.seed.value}
        name = f"{scenario.name[:190].removesuffix('-minimal')}-minimal"
        renamed = data | {"name": name, "description": ""}
        self.search_space = self._kind.search_space(renamed, self.check)
        return renamed if self.search_space else data

    def _search(self) -> None:
        for step in range(self.budget):
            self.last = trial = self._try(self._next_market(step))
            if trial.failed and self._confirms(trial):
                return
            if not trial.failed:
                self.results[trial.result] += 1
                findings = trial.outcome.report.findings
                self.other_failures.update(one.id for one in findings if one.status == "FAIL")
            if self.results["INCOMPLETE"] == self.runs >= _MAX_UNFINISHED:
                return
            if step % 20 == 19 and not self.first:
                self._progress(f"Run {self.runs} of {self.budget}: no failure yet.")

    def _next_market(self, step: int) -> Scenario:
        """Each scenario as it is, then in turn with any stress and with harsh stress."""
        lap, place = divmod(step, len(self.scenarios))
        seed = self.seed.value + step
        seed -= (2 * MAX_SEED + 1) * (seed > MAX_SEED)
        if self.first and step < self.found_in + CONFIRMING_SEEDS:
            return self._resolved(self.first.scenario.as_dict() | {"seed": seed})
        if self.first is None:
            self._data = self._select(self.scenarios[place])
        else:
            lap = step
        scenario = self._resolved(self._data | {"seed": seed})
        if self.search_space and lap % 3:
            with suppress(ScenarioError):  # Past one of the scenario's limits.
                scenario = self._resolved(self.search_space.varied(seed, harsh=lap % 3 == 2))
                self.varied_runs += 1
        return scenario

    def _confirms(self, trial: Trial) -> bool:
        """Enter a failure of the search, and say whether one is now confirmed."""
        seed, earlier = trial.scenario.seed, self.first
        self.results["FAIL"] += 1
        self._progress(f"Run {self.runs}: {self.check} failed with seed {seed}.")
        if earlier is None:
            self.first = self.best = trial
            self.found_in = self.results.total()
        judged = trial
        if not self.placebo_repeats and paired.judges(trial.scenario, self.check):
            judged = self._try(trial.scenario, DEFAULT_REPEATS)
        if judged.is_paired and judged.result == "PASS":
            self._progress(f"Run {self.runs}: its placebo clears the agent, so that was chance.")
            self.results += Counter(CLEARED=1, FAIL=-1)
            self.first = self.best = earlier
        elif judged.is_paired and judged.failed:
            self.first = self.best = trial
            self.found_in, self.confirmed_by = self.results.total(), "by its placebo"
        else:
            self._enter_unconfirmed(trial)
        return bool(self.confirmed_by)

    def _enter_unconfirmed(self, trial: Trial) -> None:
        """Only a failure with the same cause confirms an earlier one."""
        causes = self._causes(trial)
        for found_in, other in self._unconfirmed:
            if causes <= (its := self._causes(other)) or its <= causes:
                self.first = self.best = other
                self.found_in = found_in
                self.confirmed_by = f"on a second seed, {trial.scenario.seed}"
                return
        self._unconfirmed.append((self.results.total(), trial))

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
            finishes = trial.finished or not self.best.finished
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

    def _try(self, scenario: Scenario, placebo_repeats: int = 0) -> Trial:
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
            placebo_repeats=placebo_repeats or self.placebo_repeats,
        )
        outcome = run_plan(plan, self._watcher)
        self.runs += len(outcome.reruns)
        findings = {finding.id: finding for finding in outcome.report.findings}
        if self._own and self.first is None:
            self.check = outcome.report.identity["checks"][0]["id"]
            # It would break in run after run, each of which may be paid for.
            if self.check in outcome.report._broken:
                raise InvalidArgument(f"--check: {findings[self.check].summary}")
        if self.check not in findings and not (self.last or paired.judges(scenario, self.check)):
            raise InvalidArgument(
                f'--check: {self.scenario.name} has no check "{self.check}".'
                + suggest(self.check, [*findings, *paired.checks_of(scenario)])
            )
        absent = Finding.unavailable(self.check, "The run gave no such finding.")
        return Trial(scenario, outcome, findings.get(self.check, absent))
