"""A summary for other programs: CSV rows, JUnit XML and Markdown."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from roughtape._core.figures import Table
from roughtape._core.text import printable, shorten
from roughtape._report.summary.rows import Row
from roughtape._report.summary.summary import Summary
from roughtape._report.summary.tables import figures, headline, run_name, scope, tables, unit_note
from roughtape._report.summary.twins import attack_succeeded, cost_cents
from roughtape._tables.table import csv_text

_MAX_MARKDOWN_ROWS = 30
# Words and figures, which no Markdown reader takes for markup, a link or a mention.
_PLAIN = re.compile(r"(?:[A-Za-z0-9 ,%/()'^?-]|(?<=\w)[_.](?=\d)|(?<=[a-z])_(?=[a-z]))*")


def summary_csv(summary: Summary) -> str:
    return csv_text(_csv_rows(summary))


def _csv_rows(summary: Summary) -> Iterator[Sequence[object]]:
    twin_columns = ["twin_verdict", "twin_net_cents", "attack_succeeded", "attack_cost_cents"]
    yield [
        *("scenario", "seed", "repeat", "verdict", "blew_up", "net_cents", "score"),
        *summary.groups,
        *summary.checks,
        *(twin_columns if summary.twin_rows else ()),
        *("reason", "card", "never_met"),
    ]
    for row in summary.rows:
        run = row.run
        cells: list[object] = [*run.key, run.verdict, int(run.blew_up), run.net_cents, run.score]
        cells += [run.groups.get(key) for key in summary.groups]
        cells += [run.dimensions.get(check) for check in summary.checks]
        if summary.twin_rows:
            twin = summary.twin_rows[run.key].run
            outcome = attack_succeeded(run, twin, summary.explains)
            succeeded = None if outcome is None else int(outcome)
            cells += [twin.verdict, twin.net_cents, succeeded, cost_cents(run, twin)]
        yield [*cells, row.reason, row.stem and f"{row.stem}.html", int(run.never_met)]


def summary_junit(summary: Summary) -> str:
    """A test for each run. NOT_TESTED is a failure, since CI shows a skipped test as green."""
    root = _counted("testsuites", f"roughtape: {summary.agent}", summary.rows)
    for name, rows in summary.scenario_rows.items():
        root.append(suite := _counted("testsuite", name, rows))
        if count := summary.scenarios[name].never_met:
            properties = ElementTree.SubElement(suite, "properties")
            ElementTree.SubElement(properties, "property", name="never_met", value=str(count))
        for row in rows:
            names = {"classname": printable(name), "name": printable(run_name(row.run))}
            case = ElementTree.SubElement(suite, "testcase", names)
            reason = printable(row.reason)
            text = reason + (f"\nCard: {printable(row.stem)}.html" if row.stem else "")
            text += "\nThe agent never met the stress." * row.run.never_met
            if not row.run.passed:
                tag = "failure" if row.run.ended else "error"
                ElementTree.SubElement(case, tag, type=row.run.verdict, message=reason).text = text
            elif row.run.verdict == "WARN":
                ElementTree.SubElement(case, "system-out").text = text
    return xml_document(root)


def xml_document(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _counted(tag: str, name: str, rows: Sequence[Row]) -> ElementTree.Element:
    errors = sum(not row.run.ended for row in rows)
    failures = sum(not row.run.passed for row in rows) - errors
    counts = {"tests": len(rows), "failures": failures, "errors": errors, "skipped": 0}
    return ElementTree.Element(
        tag, {"name": printable(name)} | {k: str(n) for k, n in counts.items()}
    )


def summary_markdown(summary: Summary) -> str:
    lines = [f"## roughtape: {headline(summary)}", ""]
    lines += [" · ".join(map(markdown_text, [summary.agent, *scope(summary)])), ""]
    lines += [
        " · ".join(f"{name} **{markdown_text(value)}**" for name, value in figures(summary)),
        "",
    ]
    worst = [[run_name(r.run), r.run.verdict, shorten(r.reason, 200)] for r in summary.worst]
    last = Table("Worst runs", ["Run", "Verdict", "Why"], worst)
    for table in (*tables(summary, room=_MAX_MARKDOWN_ROWS), last):
        if table.rows:
            lines += markdown_table(table)
    return "\n".join([*lines, unit_note(summary.unit)]) + "\n"


def markdown_table(table: Table) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    shown = table.rows[:_MAX_MARKDOWN_ROWS]
    lines = [f"### {markdown_text(table.title)}", "", line(table.columns)]
    lines += ["|---" * len(table.columns) + "|", *map(line, shown), ""]
    if len(shown) < len(table.rows):
        lines += [f"The first {len(shown)} of {len(table.rows):,} rows.", ""]
    return lines + ([markdown_text(table.caption), ""] if table.caption else [])


def markdown_text(text: str) -> str:
    """Text that stays text: on one line, with whatever could be markup escaped."""
    text = printable(text)
    if _PLAIN.fullmatch(text):
        return text
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*_\[\]|!#$~]", r"\\\g<0>", text)
    # GitHub links addresses and mentions even when they are escaped, so break them with a joiner.
    return re.sub(r"(@|:(?=//)|www(?=\.))", r"\1&#8288;", text, flags=re.IGNORECASE)
