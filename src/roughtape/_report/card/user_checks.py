"""Running users' checks. One that breaks is UNAVAILABLE, and its run cannot pass."""

import hashlib
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec

from roughtape._core.errors import InvalidArgument
from roughtape._core.findings import MAX_EVIDENCE, Assessment, Finding
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.run_view import Run
from roughtape._core.text import shorten
from roughtape._report.card.check_file import CheckFile, describe, load_checks

Check: TypeAlias = Callable[[Any], object]

_ID = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,59}")
_MAX_TEXT = 2000


class UserFinding(NamedTuple):
    finding: Finding
    # For the card's `identity.checks`.
    identity: Json
    broke: bool


class _Broken(Exception):
    pass


def as_checks(checks: Iterable[Check | str]) -> list[Check]:
    """Functions as they are, and each `path.py:name` loaded."""
    given = [checks] if isinstance(checks, str) or callable(checks) else list(checks)
    for check in given:
        if not isinstance(check, str) and not callable(check):
            raise InvalidArgument(
                f'checks: each is a function or "path.py:name", not {type(check).__name__}.'
            )
    return [load_checks([check])[0] if isinstance(check, str) else check for check in given]


def run_checks(
    checks: Iterable[Check], recording: Recording, assessment: Assessment, taken: Collection[str]
) -> list[UserFinding]:
    """A finding for each check, in order. `taken` holds the ids of the built-in checks."""
    results = []
    used = set(taken)
    for check in checks:
        name, path, identity = _identify(check)
        # A view each, so that no check sees what another did to its copies.
        view = (assessment.view or Run)(recording, assessment.metrics)
        broke = False
        try:
            if recording.entries:
                finding = _sound(_call(check, view, path), used)
            else:
                why = "The run stopped before its first turn."
                finding = Finding.unavailable(_free_id(name, used), why)
        except _Broken as why:
            broke = True
            finding = Finding.unavailable(_free_id(name, used), f"{identity['ref']} {why}")
        used.add(finding.id)
        results.append(UserFinding(finding, {"id": finding.id, **identity}, broke))
    return results


def _identify(check: Check) -> tuple[str, str, Json]:
    """Its name, its file's path, and what the card says of it."""
    if isinstance(check, CheckFile):
        return check.name, check.path, {"ref": check.ref, "sha256": check.sha256}
    name = getattr(check, "__name__", type(check).__name__)
    path = getattr(getattr(check, "__code__", None), "co_filename", "")
    if not Path(path).is_file():  # Typed into a notebook, say.
        return name, path, {"ref": name, "sha256": None}
    sha256 = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return name, path, {"ref": f"{Path(path).name}:{name}", "sha256": sha256}


def _call(check: Check, view: object, path: str) -> object:
    try:
        with redirect_stdout(sys.stderr):
            return check(view)
    except (Exception, SystemExit) as cause:
        hint = ""
        if isinstance(cause, AttributeError) and cause.obj is view and type(view) is Run:
            hint = f" A run of the {view.scenario['world']} world has only what every `Run` has."
        raise _Broken(f"raised an error. {describe(cause, path)}{hint}") from None


def _sound(result: object, used: set[str]) -> Finding:
    """The finding, if every field is what a card can hold."""
    if not isinstance(result, Finding):
        what = "None" if result is None else f"a {type(result).__name__}"
        raise _Broken(f"returned {what}. Return a roughtape.checks.Finding.")
    numbers = [result.value]
    try:
        data = msgspec.json.encode(result, enc_hook=_plain_number)
        finding = msgspec.json.decode(data, type=Finding)
        if result.threshold is not None:
            numbers += result.threshold.warn_above, result.threshold.fail_above
        finite = all(number is None or math.isfinite(number) for number in numbers)
    except Exception as cause:
        raise _Broken(f"returned a faulty Finding: {shorten(str(cause), 200)}.") from None
    if not finite:
        raise _Broken("measured NaN or infinity. Return Finding.unavailable in such a case.")
    if not _ID.fullmatch(finding.id):
        raise _Broken(f'gave the id "{shorten(finding.id)}". Use up to 60 letters, digits and _.')
    if finding.id in used:
        raise _Broken(f'gave the id "{finding.id}", which another check has. Choose another.')
    replace = msgspec.structs.replace
    return replace(
        finding,
        summary=shorten(finding.summary, _MAX_TEXT),
        advice=shorten(finding.advice, _MAX_TEXT),
        unit=shorten(finding.unit, 100),
        evidence=tuple(
            replace(one, text=shorten(one.text, _MAX_TEXT))
            for one in finding.evidence[:MAX_EVIDENCE]
        ),
    )


def _plain_number(value: Any) -> object:
    """A NumPy number as Python's own."""
    if not hasattr(value, "item"):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.item()


def _free_id(name: str, used: set[str]) -> str:
    id = name if _ID.fullmatch(name) else "check"
    while id in used:
        id = f"user_{id}"
    return id
