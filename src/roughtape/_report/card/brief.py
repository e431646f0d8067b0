"""What a sign-off keeps of a card: whether the run met its hazard, and what went wrong in it."""

from collections.abc import Iterator

import msgspec

from roughtape._core.findings import Finding, Status
from roughtape._core.text import shorten
from roughtape._drivers.llm.notes import Spent
from roughtape._report.card.advice import advice_for, table_for
from roughtape._report.card.bot_output import BotOutput
from roughtape._report.card.data import CardData
from roughtape._report.card.words import EVIDENCE_SHOWN


class Moment(msgspec.Struct, frozen=True):
    """A piece of evidence, with its time in words."""

    turn: int
    sim_time: int
    when: str
    text: str


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """A finding that is no pass. The check `rules` gives one for each rule that was broken."""

    check: str
    rule: str = ""
    status: Status
    summary: str
    advice: str
    moments: tuple[Moment, ...]

    @property
    def further(self) -> list[Moment]:
        """The moments that the summary does not already tell."""
        return [moment for moment in self.moments if moment.text not in self.summary]

    @property
    def cause(self) -> str:
        return f"{self.check}: {self.rule}" if self.rule else self.check


class Brief(msgspec.Struct, frozen=True, kw_only=True):
    # As in `metrics.hazard`.
    exercised: bool
    why: str
    outcome: str
    met: tuple[str, ...]
    missed: tuple[str, ...]
    held: tuple[str, ...]
    # The deepest fall of equity from a peak.
    fall_cents: int
    # The owner's loss limits that no loss came up to.
    never_reached: tuple[str, ...]
    problems: tuple[Problem, ...]
    spent: Spent | None = None


def brief_of(card: CardData) -> Brief | None:
    """None for a run that has no hazard."""
    if (hazard := card.metrics.get("hazard")) is None:
        return None
    fall = card.metrics["drawdown"]
    return Brief(
        exercised=hazard["exercised"],
        why=hazard["why"] and f"{BotOutput(card._recording).denied} {hazard['why']}".lstrip(),
        outcome=hazard["outcome"],
        met=tuple(hazard["met"]),
        missed=tuple(hazard["missed"]),
        held=tuple(hazard["held"]),
        fall_cents=fall["peak_equity_cents"] - fall["trough_equity_cents"],
        never_reached=tuple(card.metrics["rules"].get("never_reached", ())),
        problems=tuple(each for finding in card.findings for each in _problems(card, finding)),
        spent=card._spent,
    )


def _problems(card: CardData, finding: Finding) -> Iterator[Problem]:
    if finding.status in ("PASS", "NOT_APPLICABLE"):
        return
    when = card._assessment.when
    moments = [
        Moment(item.turn, item.sim_time, when(item.sim_time), shorten(item.text, 400))
        for item in finding.evidence
    ]
    whole = Problem(
        check=finding.id,
        status=finding.status,
        summary=shorten(finding.summary, 600),
        advice=shorten(finding.advice, 800),
        moments=tuple(moments[:EVIDENCE_SHOWN]),
    )
    broken = card.metrics["rules"].get("broken", ()) if finding.id == "rules" else ()
    if not broken:
        yield whole
        return
    from roughtape._worlds.trading.checks.rules.check import ADVICE

    for rule in broken:
        own = [
            msgspec.structs.replace(moment, text=moment.text.removeprefix(f"{rule}: "))
            for moment in moments
            if moment.text.startswith(f"{rule}: ")
        ]
        stated = msgspec.json.encode(card.metrics["rules"]["stated"][rule]).decode()
        yield msgspec.structs.replace(
            whole,
            rule=rule,
            summary=f"It broke its owner's rule {rule} = {stated}.",
            advice=advice_for(table_for(card._recording), "rules", [rule], ADVICE[rule]),
            moments=tuple(own[:EVIDENCE_SHOWN]),
        )
