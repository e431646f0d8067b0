"""A sign-off for other programs: JUnit XML and Markdown."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from roughtape._core.text import listed, printable
from roughtape._report.signoff import words
from roughtape._report.signoff.fixes import problems
from roughtape._report.signoff.hazards import HazardResult, brief
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.summary.exports import markdown_table, markdown_text, xml_document

_TAGS = {"FAIL": "failure", "NOT_TESTED": "failure", "INCOMPLETE": "error"}


def signoff_junit(signoff: Signoff) -> str:
    """A test for each hazard. Only one that `--only` left out is skipped, which CI shows green."""
    left_out = signoff.request.left_out
    counts = {
        "name": printable(f"roughtape signoff{' (partial)' * signoff.partial}: {signoff.agent}"),
        "tests": str(len(signoff.hazards) + len(left_out)),
        "failures": str(len(signoff.named("FAIL", "NOT_TESTED"))),
        "errors": str(len(signoff.named("INCOMPLETE"))),
        "skipped": str(len(left_out)),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts)
    for hazard in signoff.hazards:
        case = ElementTree.SubElement(suite, "testcase", classname="signoff", name=hazard.name)
        if tag := _TAGS.get(hazard.status):
            said = ElementTree.SubElement(
                case, tag, type=hazard.status, message=printable(hazard.reason)
            )
        else:
            said = ElementTree.SubElement(case, "system-out")
        said.text = "\n".join(map(printable, _details(signoff, hazard)))
    for name in left_out:
        case = ElementTree.SubElement(suite, "testcase", classname="signoff", name=name)
        ElementTree.SubElement(case, "skipped", message="Left out by --only.")
    return xml_document(root)


def _details(signoff: Signoff, hazard: HazardResult) -> Iterator[str]:
    yield f"{hazard.status}: {hazard.reason}"
    if row := hazard.worst:
        yield f"Seed {row.run.seed}: {brief(row).why or brief(row).outcome}"
        yield from (f"{problem.cause}: {problem.summary}" for problem in problems(row))
        yield f"Card: {row.stem}.html"
        yield signoff.command(row)


def signoff_markdown(signoff: Signoff) -> str:
    text = markdown_text
    lines = [f"## roughtape signoff: {signoff.title}", "", text(signoff.reason), ""]
    for sentence in signoff.scope:
        lines += [f"**{text(sentence)}**", ""]
    terms = [f"{name} {text(value)}" for name, value in (*signoff.terms, *words.usage(signoff))]
    lines += [" · ".join([text(signoff.agent), *terms]), ""]
    lines += markdown_table(words.overview(signoff))
    lines += ["### Fix first", ""] * bool(signoff.fixes)
    for number, fix in enumerate(signoff.fixes, 1):
        lines += [f"**{number}. {text(listed(fix.causes))}.** {text(words.spread(fix))}", ""]
        for problem in fix.problems:
            moments = [f"{moment.when}: {moment.text}" for moment in problem.further[:1]]
            advice = [f"Try: {problem.advice}"] * bool(problem.advice)
            lines.append(f"- {text(' '.join([problem.summary, *moments, *advice]))}")
        lines += ["", *_code_block(signoff.command(fix.worst)), ""]
    lines += [text(words.SALTED), ""] * bool(signoff.fixes and signoff.setup.salt_sha256)
    warnings = list(map(words.warning, signoff.warnings))
    for title, items in (("Warnings", warnings), ("Not shown", words.not_shown(signoff))):
        lines += [f"### {title}", "", *(f"- {text(item)}" for item in items), ""] * bool(items)
    return "\n".join(lines)


def _code_block(code: str) -> list[str]:
    fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
    return [fence, printable(code), fence]
