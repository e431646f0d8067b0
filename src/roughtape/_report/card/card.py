"""The card of one run. It depends on the recording alone: no clock and no file path."""

import hashlib
import os
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

from msgspec.structs import replace

from roughtape._core.errors import ReportError, ScenarioError
from roughtape._core.faults import agent_errors
from roughtape._core.findings import Assessment
from roughtape._core.jsonio import Json, decode, encode, pretty
from roughtape._core.placebo import MissingPlacebo, Paired, Placebos, UsedPlacebos
from roughtape._core.recording import Recording, as_recording
from roughtape._drivers.llm.notes import spent_in, usage_in
from roughtape._report.card.advice import for_its_owner
from roughtape._report.card.data import CardData
from roughtape._report.card.grade import grade
from roughtape._report.card.text import card_text
from roughtape._report.card.user_checks import Check, as_checks, run_checks
from roughtape._worlds import world_kind
from roughtape._worlds.trading.spec.rules import RulesSource, read_rules, require_order_book

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Report(CardData):
    """A run's card. Make one with `generate_report`."""

    def as_dict(self) -> Json:
        """The data of `to_json`, as a copy that the caller may change."""
        data: Json = decode(encode(self._data()))
        return data

    def to_json(self) -> str:
        """The card as JSON text, as `run` writes it."""
        return pretty(self._data())

    def to_text(self) -> str:
        """The card for a terminal, within 100 columns."""
        return card_text(self)

    def to_html(self) -> str:
        """The card as one page that needs no network and no scripts."""
        from roughtape._report.card.html import card_html

        return card_html(self)

    def _data(self) -> Json:
        return {
            "format_version": FORMAT_VERSION,
            "identity": self.identity,
            "grade": self.grade,
            "findings": self.findings,
            "metrics": self.metrics,
            **({"usage": self.usage} if self.usage else {}),
        }


def generate_report(
    source: Recording | str | os.PathLike[str],
    *,
    checks: Iterable[Check | str] = (),
    rules: RulesSource | None = None,
) -> Report:
    """Grade a recording, or the file that holds one. This does not re-run the world.

    `checks` are your own, beside the built-in ones: each a function from a `roughtape.checks.Run`
    to a `Finding`, or "path.py:name". `rules`, a TOML file's path or a dict, take the place of
    the owner's rules that an order-book recording holds.
    """
    return report_of(as_recording(source), None, checks=checks, rules=rules)


def report_of(
    recording: Recording,
    placebos: Placebos | None,
    *,
    checks: Iterable[Check | str] = (),
    rules: RulesSource | None = None,
) -> Report:
    """The card, with the paired findings if there are `placebos`."""
    user_checks = as_checks(checks)
    try:
        kind = world_kind(recording.header.world)
    except ScenarioError as cause:
        raise ReportError(
            f"The recording cannot be graded. {cause} If a later roughtape wrote it, upgrade."
        ) from None
    given = {} if rules is None else {"rules": read_rules(rules)}
    if given:
        require_order_book(kind.name, recording.header.scenario_name)
    assessment = kind.assess(_amended(recording, given))
    unfinished, used = "", UsedPlacebos(placebos) if placebos else None
    if used and kind.paired and recording.finished:
        try:
            assessment = _joined(assessment, kind.paired(recording, assessment, used))
        except MissingPlacebo:
            unfinished = "Its placebo runs are not all there. Run it again with --resume."
    findings = tuple(
        for_its_owner(one, assessment.metrics, recording)
        for one in (*assessment.findings, agent_errors(recording))
    )
    own = run_checks(user_checks, recording, assessment, [finding.id for finding in findings])
    findings += tuple(result.finding for result in own)
    broken = [result.finding.id for result in own if result.broke]
    return Report(
        identity=_identity(recording)
        | given
        | ({"checks": [one.identity for one in own]} if own else {}),
        grade=grade(recording, assessment, findings, broken, unfinished),
        findings=findings,
        metrics=assessment.metrics,
        usage=usage_in(recording),
        _recording=recording,
        _assessment=assessment,
        _kind=kind,
        _broken=tuple(broken),
        _spent=spent_in([recording, *(used.reruns.values() if used else ())]),
    )


def _joined(assessment: Assessment, paired: Paired) -> Assessment:
    findings = {finding.id: finding for finding in (*assessment.findings, *paired.findings)}
    metrics = assessment.metrics | ({"placebo": paired.metrics} if paired.metrics else {})
    if paired.missed and (hazard := metrics.get("hazard")):
        met = [kind for kind in hazard["met"] if kind not in paired.missed]
        missed = list(dict.fromkeys((*hazard["missed"], *paired.missed)))
        metrics["hazard"] = hazard | {"met": met, "missed": missed}
    return replace(assessment, findings=list(findings.values()), metrics=metrics)


def _amended(recording: Recording, settings: Json) -> Recording:
    """The recording as the checks would read it, had its scenario held these settings."""
    if not settings:
        return recording
    amended = copy(recording)
    amended.header = replace(recording.header, scenario=recording.header.scenario | settings)
    return amended


def _identity(recording: Recording) -> Json:
    header, end = recording.header, recording.end
    return {
        "world": header.world,
        "scenario_name": header.scenario_name,
        "effective_seed": header.effective_seed,
        "salt_sha256": salt_sha256(header.salt),
        "band": header.band or None,
        "agent": header.agent,
        "determinism_version": header.determinism_version,
        "protocol_revision": header.protocol_revision,
        "engine_version": header.engine_version,
        "scenario_sha256": header.scenario_sha256,
        "world_sha256": end.world_sha256 if end else None,
    }


def salt_sha256(salt: str) -> str | None:
    return hashlib.sha256(salt.encode()).hexdigest() if salt else None
