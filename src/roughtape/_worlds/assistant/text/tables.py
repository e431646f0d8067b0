"""Markdown tables, read by row and column, and laid out as text with each cell's headings."""

import re
from typing import NamedTuple

_RULER = re.compile(r"(?=.*-)[\s|:-]+")
_MAX_HEADING = 60


class Cell(NamedTuple):
    """`table` is the line of its headings. The spans are places in the laid-out text."""

    table: int
    row: int
    column: int
    row_heading: range
    column_heading: range
    content: range


def lay_out(text: str) -> tuple[str, list[Cell]]:
    """Each row becomes one line, such as "AAPL Shares: 10; AAPL Value: $1,875"."""
    lines = text.split("\n")
    cells: list[Cell] = []
    heads: list[str] = []
    table = start = 0
    for index in range(len(lines)):
        line = lines[index]
        parts = [p.strip() for p in line.strip().removeprefix("|").removesuffix("|").split("|")]
        if "|" not in line:
            heads = []
        elif index + 1 < len(lines) and _RULER.fullmatch(lines[index + 1]):
            heads, table, lines[index], lines[index + 1] = parts, index, "", "|"
        elif heads:
            # A heading such as "Value" over a column of labelled rows says nothing.
            pairs = zip(heads[1:] if len(heads) > 2 else [""], parts[1:], strict=False)
            line = ""
            for column, (head, content) in enumerate(pairs):
                spans = []
                for link, words in (
                    ("; " * bool(line), parts[0][:_MAX_HEADING]),
                    (" ", head[:_MAX_HEADING]),
                    (": ", content),
                ):
                    line += link + words
                    spans.append(range(start + len(line) - len(words), start + len(line)))
                cells.append(Cell(table, index, column, *spans))
            lines[index] = line
        start += len(lines[index]) + 1
    return "\n".join(lines), cells
