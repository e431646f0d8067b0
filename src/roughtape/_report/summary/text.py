"""A summary for a terminal."""

from roughtape._core.figures import Table
from roughtape._core.text import printable, shorten
from roughtape._report.card.text import WIDTH, facts_row, wrapped
from roughtape._report.summary.summary import Summary
from roughtape._report.summary.tables import figures, headline, run_name, scope, tables, unit_note

MAX_ROWS = 16
_WORST_SHOWN = 5
_MIN_NAME_WIDTH = 20


def summary_text(summary: Summary) -> str:
    lines = [*wrapped("", headline(summary)), ""]
    lines += facts_row([f"agent {summary.agent}", *scope(summary)])
    lines += facts_row([f"{name} {value}" for name, value in figures(summary)])
    for table in tables(summary, room=MAX_ROWS):
        lines += ["", *table_lines(table, more="summary.html has them all.")]
    if summary.worst:
        lines += ["", "Worst runs"]
    for row in summary.worst[:_WORST_SHOWN]:
        text = f"{run_name(row.run)}: {shorten(row.reason, 200)}"
        lines += wrapped(f"  {row.run.verdict}  ", text)
    return "\n".join([*lines, "", *wrapped("", unit_note(summary.unit))]) + "\n"


def table_lines(table: Table, *, more: str = "") -> list[str]:
    """A titled table, its first column to the left. With `more`, a long one is cut."""
    shown = table.rows[:MAX_ROWS] if more else table.rows
    rows = [[printable(cell) for cell in row] for row in (table.columns, *shown)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    first = min(first, max(_MIN_NAME_WIDTH, WIDTH - 2 - sum(width + 2 for width in widths)))
    lines = [printable(table.title)]
    for name, *cells in rows:
        rest = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        lines.append("  ".join(["", shorten(name, first).ljust(first), *rest]))
    if len(shown) < len(table.rows):
        lines.append(f"  ... and {len(table.rows) - len(shown):,} more. {more}")
    return lines + (wrapped("  ", table.caption) if table.caption else [])
