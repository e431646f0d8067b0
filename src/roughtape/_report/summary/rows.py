"""What a summary is made from: one small row for each run, and what the runs have in common."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Literal, TypeAlias

import msgspec

from roughtape._core.findings import WORST_FIRST, Status, Verdict
from roughtape._core.jsonio import Json
from roughtape._core.text import listed, shorten
from roughtape._drivers.spec import COMMAND_PREFIXES
from roughtape._report.card.brief import Brief, brief_of
from roughtape._report.card.card import Report
from roughtape._report.card.check_file import CheckFile

Unit: TypeAlias = Literal["seed", "case", "stretch"]
# How one run counts for one check. Only `passed` and `warned` are passes.
Outcome: TypeAlias = Literal[
    "passed", "warned", "failed", "untested", "unmeasured", "not_applicable"
]

# The ways in which a run goes wrong other than by a failed check.
BAD_ENDS = ("BLEW_UP", "INCOMPLETE", "NOT_TESTED")

_MEASURED: dict[str, Outcome] = {"PASS": "passed", "WARN": "warned", "UNAVAILABLE": "unmeasured"}
_NOT_A_PATH = re.compile(r"(?!cmd:|alpaca:)[a-z]{2,}:")
_FOLDERS = re.compile(r"""(?<=["'])[^\s"'][^"']*[/\\]|[^\s"'=]*[/\\]""")


class Run(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A run as `summary.json` lists it."""

    scenario: str
    seed: int
    repeat: int
    verdict: Verdict
    dimensions: dict[str, Status]
    net_cents: int | float | None
    blew_up: bool = False
    score: float | None = None
    groups: dict[str, str] = {}
    # On a price file: seeds that trade the same stretch of it are one piece of evidence.
    stretch: int | None = None
    # It held a stress that the agent was not there to meet, whatever its verdict.
    never_met: bool = False
    # The agent's crashes ended it, which in a hazard is a FAIL.
    crashed: bool = False

    @property
    def key(self) -> tuple[str, int, int]:
        return self.scenario, self.seed, self.repeat

    @property
    def passed(self) -> bool:
        return self.verdict in ("PASS", "WARN")

    @property
    def ended(self) -> bool:
        """Whether its verdict is final."""
        return self.verdict != "INCOMPLETE"

    @property
    def finished(self) -> bool:
        return self.ended and not self.crashed

    @property
    def untested(self) -> bool:
        return self.never_met or self.verdict == "NOT_TESTED"

    @property
    def failed_checks(self) -> list[str]:
        return sorted(check for check, status in self.dimensions.items() if status == "FAIL")

    @property
    def bad_ends(self) -> list[str]:
        """Those of BAD_ENDS that the run came to."""
        return ["BLEW_UP"] * self.blew_up + [self.verdict] * (self.verdict in BAD_ENDS)

    @property
    def counted_score(self) -> float | None:
        """A run that did not finish scores 0, so that crashing cannot lift a mean."""
        return self.score if self.finished else 0.0

    @property
    def counted_cents(self) -> float | None:
        return self.net_cents if self.finished else None

    def outcome(self, check: str) -> Outcome:
        status = self.dimensions.get(check, "NOT_APPLICABLE")
        if status == "FAIL":
            return "failed"
        if not self.finished:
            return "unmeasured"
        if status == "PASS" and self.verdict == "NOT_TESTED":
            return "untested"
        return _MEASURED.get(status, "not_applicable")

    def worst_first(self) -> tuple[object, ...]:
        return (
            not self.blew_up,
            WORST_FIRST.index(self.verdict),
            -len(self.failed_checks),
            self.net_cents or 0,
            self.score or 0,
            self.key,
        )


class Row(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A run, and what stays out of `summary.json` because it may hold a path or a time."""

    run: Run
    reason: str
    # The card's file name without its suffix; empty if the run has no card.
    stem: str = ""
    twin: bool = False
    brief: Brief | None = None

    @classmethod
    def of(cls, report: Report, *, repeat: int, stem: str, twin: bool = False) -> "Row":
        grade, metrics = report.grade, report.metrics
        groups = metrics.get("groups") or {}
        # The bar world keeps a whole table of Sharpe figures under this key, which has no mean.
        score = metrics.get("score")
        crashed = grade.get("crashed", False)
        finished = grade["verdict"] != "INCOMPLETE" and not crashed
        run = Run(
            scenario=report.identity["scenario_name"],
            seed=report.identity["effective_seed"],
            repeat=repeat,
            verdict=grade["verdict"],
            dimensions=dict(grade["dimensions"]),
            net_cents=(metrics.get("pnl") or {}).get("net_cents"),
            blew_up=grade["survival"] == "BLEW_UP",
            score=score if isinstance(score, int | float) else None,
            groups={key: str(value) for key, value in groups.items()},
            stretch=(metrics.get("period") or {}).get("stretch"),
            never_met=report._assessment.never_met and finished,
            crashed=crashed,
        )
        return cls(run=run, reason=grade["reason"], stem=stem, twin=twin, brief=brief_of(report))

    def compact(self, *, with_brief: bool) -> "Row":
        """The same row, sharing its strings with all the others. Only a sign-off reads briefs."""
        found = {sys.intern(k): sys.intern(v) for k, v in self.run.dimensions.items()}
        run = msgspec.structs.replace(self.run, dimensions=found)
        brief = self.brief if with_brief else None
        return msgspec.structs.replace(self, run=run, reason=sys.intern(self.reason), brief=brief)


class Subject(msgspec.Struct, frozen=True, kw_only=True):
    """One scenario of a sweep."""

    name: str
    sha256: str
    # Null without twins, and equal to `sha256` where there was no attack to remove.
    twin_sha256: str | None = None


class UserCheck(msgspec.Struct, frozen=True):
    """A user's check that graded a sweep. This only names it: nothing is loaded from it."""

    ref: str
    sha256: str


def named_checks(checks: Iterable[CheckFile]) -> tuple[UserCheck, ...]:
    return tuple(UserCheck(check.ref, check.sha256) for check in checks)


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """What every run of a sweep shares. One summary never spans two worlds."""

    world: str
    determinism_version: int
    agent: Json | None
    salt_sha256: str | None
    band: str | None = None
    scenarios: tuple[Subject, ...]
    user_checks: tuple[UserCheck, ...] = ()
    # With placebos: the runs of each side for an agent that varies. Otherwise 0.
    placebo_repeats: int = 0

    def left_out(self, checks: Iterable[CheckFile]) -> str:
        """A warning, if the sweep is to be graded again without a check that it had."""
        given = {check.ref for check in checks}
        refs = [shorten(check.ref, 100) for check in self.user_checks if check.ref not in given]
        warning = f"warning: the sweep was also graded by {listed(refs)}, and now is not."
        return f"{warning} Give each again with --check." if refs else ""


def unit_key(unit: Unit) -> Callable[[Run], object]:
    if unit == "case":
        return lambda run: run.scenario
    return lambda run: run.seed if run.stretch is None else f"stretch {run.stretch}"


def agent_label(agent: Json | None) -> str:
    """The agent's REF without its folders."""
    ref = str((agent or {}).get("ref", "")) or "unnamed agent"
    if ref.startswith(COMMAND_PREFIXES):
        prefix, _, command = ref.partition(":")
        ref = f"{prefix}:{_FOLDERS.sub('', command)}"
    elif not _NOT_A_PATH.match(ref):
        ref = re.split(r"[/\\]", ref)[-1]
    return shorten(ref, 200)
