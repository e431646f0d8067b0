"""The sign-off itself. It depends on its request and its rows alone, in whatever order."""

from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import asdict

from roughtape._core.findings import WORST_FIRST, Verdict
from roughtape._core.jsonio import Json, encode, pretty
from roughtape._core.text import counted, dollars, listed
from roughtape._drivers.llm.notes import Spent
from roughtape._report.signoff.fixes import Fix, fixes, with_their_causes
from roughtape._report.signoff.hazards import HazardResult, brief
from roughtape._report.signoff.request import Request
from roughtape._report.summary.rows import Row, Setup, agent_label
from roughtape._stats.rates import grouped

FORMAT_VERSION = 1
_MAX_NAMED = 4


class Signoff:
    def __init__(self, request: Request, setup: Setup, rows: Iterable[Row]) -> None:
        self.request = request
        self.setup = setup
        self.agent = agent_label(setup.agent)
        own = grouped((row.run.scenario, row) for row in rows)
        results = [
            HazardResult(name, description, request.seeds, own.get(name, ()))
            for name, description in request.hazards
        ]
        self.hazards = sorted(results, key=lambda hazard: WORST_FIRST.index(hazard.status))
        self.verdict = self.hazards[0].status
        self.rows = [row for hazard in results for row in hazard.finished]
        self._cut_off = [row for hazard in results for row in hazard.cut_off]
        self.unfinished = sum(hazard.unfinished for hazard in results)

    @property
    def passed(self) -> bool:
        return self.verdict in ("PASS", "WARN")

    @property
    def partial(self) -> bool:
        """Whether it is less than the whole suite as it comes."""
        return bool(self.request.left_out or self.request.settings)

    @property
    def title(self) -> str:
        return self.verdict.replace("_", " ") + " (partial)" * self.partial

    def named(self, *statuses: Verdict) -> list[str]:
        return [hazard.name for hazard in self.hazards if hazard.status in statuses]

    @property
    def already_failing(self) -> list[HazardResult]:
        """The hazards whose only failures are in runs that were cut off."""
        return [hazard for hazard in self.hazards if hazard.failing and not hazard.failed]

    @cached_property
    def reason(self) -> str:
        total = counted(len(self.hazards), "hazard") + " asked for" * bool(self.request.left_out)

        def some(*statuses: Verdict) -> str:
            names = self.named(*statuses)
            if len(self.hazards) == 1:
                return names[0]
            if len(names) == len(self.hazards):
                return f"all {total}".replace("all 2 ", "both ")
            which = f": {listed(names)}" if len(names) <= _MAX_NAMED else ""
            return f"{len(names)} of {total}{which}"

        said = []
        if self.named("FAIL"):
            said.append(f"It failed {some('FAIL')}.")
        if self.unfinished:
            runs = counted(self.unfinished + len(self.rows), "run")
            said.append(f"{self.unfinished:,} of {runs} did not finish, which is no pass.")
            said += [
                f"In {hazard.name} it has already failed {listed(hazard.failing)}."
                for hazard in self.already_failing
            ]
        if self.named("NOT_TESTED"):
            said.append(f"It was not tested in {some('NOT_TESTED')}.")
        if self.passed:
            warned = self.named("WARN")
            which = listed(warned) if len(warned) <= _MAX_NAMED else f"{len(warned)} of them"
            doubt = f", with a warning in {which}" if warned else ""
            said.append(f"It survived {some('PASS', 'WARN')}{doubt}.")
        return " ".join(said)

    @cached_property
    def fixes(self) -> list[Fix]:
        """Runs that were cut off count, so that an owner need not pay to learn what they show."""
        return with_their_causes(fixes([*self.rows, *self._cut_off], ["FAIL"]))

    @cached_property
    def warnings(self) -> list[Fix]:
        """Those of a check that fails elsewhere are the same bug, and are left to its item."""
        failing = {problem.check for fix in self.fixes for problem in fix.problems}
        found = fixes(self.rows, ["WARN"])
        kept = [Fix(f.rows, [p for p in f.problems if p.check not in failing]) for f in found]
        return [fix for fix in kept if fix.problems]

    @cached_property
    def unmeasured(self) -> list[Fix]:
        return fixes([row for row in self.rows if brief(row).exercised], ["UNAVAILABLE"])

    @cached_property
    def costliest(self) -> Row | None:
        """The run that ended furthest down, if any ended down."""
        lost = [row for row in self.rows if (row.run.net_cents or 0) < 0]
        return min(lost, key=lambda row: (row.run.net_cents, row.run.key), default=None)

    @cached_property
    def deepest(self) -> Row | None:
        """The run that fell furthest from a peak, though it may have ended up."""
        fell = [row for row in self.rows if brief(row).fall_cents]
        return max(fell, key=lambda row: (brief(row).fall_cents, row.run.key), default=None)

    @cached_property
    def scope(self) -> list[str]:
        """What makes it partial. It stands beside the verdict in every format."""
        said = []
        if left_out := self.request.left_out:
            whole = len(left_out) + len(self.hazards)
            said.append(
                f"This is a partial sign-off: --only chose {len(self.hazards)} of the {whole} "
                f"hazards. It says nothing of {listed(left_out)}."
            )
        if settings := self.request.settings:
            said.append(f"These are not the usual hazards: --set gave them {listed(settings)}.")
        return said

    @cached_property
    def limits(self) -> list[str]:
        """What was not shown, though no hazard's status says so."""
        said = []
        if not self.request.rules:
            said.append(
                "No rules were given, so nothing checked that its stops and limits hold. State "
                "them with --rules FILE; `roughtape init` writes one."
            )
        elif self.rows:
            unmet = [set(brief(row).never_reached) for row in self.rows]
            if never := sorted(set.intersection(*unmet)):
                said.append(f"It saw no loss that reached {listed(never)}, so that was not tested.")
        held = {symbol for row in self.rows for symbol in brief(row).held}
        if held and (untouched := [one for one in self.request.symbols if one not in held]):
            said.append(f"It never held {listed(untouched)}, so this says nothing of that.")
        if self.usage and self.unfinished:
            said.append(
                "The model's usage here leaves out the runs and placebos that were cut off."
            )
        if len(self.request.seeds) == 1:
            said.append("Each hazard was run on one seed, which can miss a bug that is rare.")
        return said

    @cached_property
    def terms(self) -> list[tuple[str, str]]:
        """What it was tested with."""
        request = self.request
        rules = "; ".join(f"{k} = {encode(v).decode()}" for k, v in sorted(request.rules.items()))
        return [
            ("Account", dollars(request.cash_cents).removesuffix(".00")),
            ("Symbols", ", ".join(request.symbols)),
            ("Decides every", every(request.every_ticks)),
            ("Seeds", _ranges(request.seeds)),
            ("Rules", rules or "none"),
        ]

    @cached_property
    def usage(self) -> Json | None:
        """What a model used in the runs that have a card, with the placebos that ended."""
        spent = [one for row in (*self.rows, *self._cut_off) if (one := brief(row).spent)]
        return asdict(Spent.of(spent)) if spent else None

    def command(self, row: Row) -> str:
        return self.request.command(row.run.scenario, row.run.seed)

    def to_json(self) -> str:
        request, setup = self.request, self.setup
        return pretty(
            {
                "format_version": FORMAT_VERSION,
                "verdict": self.verdict,
                "reason": self.reason,
                "partial": self.partial,
                "left_out": request.left_out,
                "settings": request.settings,
                "agent": {"name": self.agent, "sha256": (setup.agent or {}).get("sha256")},
                "salt_sha256": setup.salt_sha256,
                "seeds": request.seeds,
                "symbols": request.symbols,
                "cash_cents": request.cash_cents,
                "every_seconds": request.every_ticks,
                "rules": request.rules,
                "user_checks": setup.user_checks,
                "usage": self.usage,
                "hazards": {hazard.name: self._hazard_data(hazard) for hazard in self.hazards},
                "fixes": list(map(self._fix_data, self.fixes)),
                "warnings": list(map(self._fix_data, self.warnings)),
                "unmeasured": list(map(self._fix_data, self.unmeasured)),
            }
        )

    def _hazard_data(self, hazard: HazardResult) -> Json:
        return {
            "status": hazard.status,
            "runs": len(hazard.finished),
            "exercised": len(hazard.exercised),
            "failed": len(hazard.failed),
            "unfinished": hazard.unfinished,
            "reason": hazard.reason,
            "why_not_tested": hazard.untested and brief(hazard.untested).why,
            "met": hazard.met,
            "missed": hazard.missed,
            "failed_checks": sorted({c for row in hazard.failed for c in row.run.failed_checks}),
            "worst_run": hazard.worst and self._run_data(hazard.worst),
        }

    def _fix_data(self, fix: Fix) -> Json:
        return {
            "findings": [
                {"check": p.check, "rule": p.rule or None, "summary": p.summary, "advice": p.advice}
                for p in fix.problems
            ],
            "hazards": fix.hazards,
            "runs": len(fix.rows),
            "worst_run": self._run_data(fix.worst),
        }

    def _run_data(self, row: Row) -> Json:
        return {
            "hazard": row.run.scenario,
            "seed": row.run.seed,
            "verdict": row.run.verdict,
            "net_cents": row.run.net_cents,
            "fall_cents": brief(row).fall_cents,
            "outcome": brief(row).outcome,
            "card": f"{row.stem}.html",
            "command": self.command(row),
        }


def every(ticks: int) -> str:
    """A cadence as `--every` takes it."""
    units = ((86_400, "d"), (3600, "h"), (60, "m"), (1, "s"))
    return next(f"{ticks // size}{unit}" for size, unit in units if ticks % size == 0)


def _ranges(seeds: Iterable[int]) -> str:
    """As `--seeds` takes them."""
    runs = grouped((seed - place, seed) for place, seed in enumerate(seeds)).values()
    return ",".join(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
