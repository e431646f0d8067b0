"""Finding the table in a text: its separator, its header, and which rows are data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import TypeAlias

from roughtape._core.errors import DataError
from roughtape._core.text import printable, shorten
from roughtape._tables.cells import MAX_VALUE_CHARS, is_missing, is_number, name_key
from roughtape._tables.dates import is_time

Row: TypeAlias = tuple[int, list[str]]

MAX_COLUMNS = 20_000
MAX_LINE_CHARS = 1 << 20
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 40
_ONE_COLUMN = "\x1f"
_ALIGNED = "  "
# In order of preference, where two explain the text equally well.
_SEPARATORS = ("\t", ";", "|", ",", _ONE_COLUMN, _ALIGNED, " ")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_COMMENT = re.compile(r"//|#(?!\d|N/?A|NV|[A-Z/0]+[!?]|#{3,}$)")
_TOTAL = re.compile(r"(grand |sub)?(sum|average|mean)\b|([a-z]+ |sub)?totals?\b", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"[-+($.]*\d(?!.*[^\W\d]{2})|[-+]?inf(inity)?$|#[A-Z/0]+[!?]")
_FENCE = re.compile(r"(?m)^ {0,3}(?:```|~~~)[`~]*[\w ]*$")
# Yahoo's history page puts these between its prices.
_EVENT = re.compile(r"[\d.,:/]+ (?:dividend|stock splits?|capital gains?)", re.IGNORECASE)
_LEVEL_NAMES = frozenset({"", "price", "ticker", "attributes", "symbols"})


def quoted(text: str) -> str:
    return f'"{printable(shorten(text, 40))}"'


def is_value(cell: str) -> bool:
    return len(cell) <= MAX_VALUE_CHARS and _is_value(cell)


@lru_cache(maxsize=4096)
def _is_value(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and (is_number(cell) or is_time(cell))


def _may_be_data(cell: str) -> bool:
    """True also of a damaged value, which must reach the caller as an error."""
    return is_value(cell) or bool(_STARTS_AS_NUMBER.match(cell[:MAX_VALUE_CHARS]))


def _is_comment(cells: list[str]) -> bool:
    """A first cell such as `#A1` with values beside it is an id."""
    is_id = cells[0][1:2].isalpha() and any(map(is_value, cells[1:]))
    return bool(_COMMENT.match(cells[0])) and not is_id


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip().lstrip("\ufeff") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_filler(cells: list[str]) -> bool:
    """An empty row, or a ruler such as `-----`."""
    return not any(cell.strip("-=+:| ") for cell in cells) and (
        not cells or len("".join(cells)) > 3
    )


def _lines(text: str, source: str) -> Iterator[str]:
    """The lines of a text, without holding a second copy of it all."""
    start = 0
    while start < len(text):
        stop = len(text)
        if stop - start > MAX_LINE_CHARS:
            stop = text.rfind("\n", start, start + MAX_LINE_CHARS) + 1
        if not stop:
            line = text.count("\n", 0, start) + 1
            raise DataError(f"{source}: line {line} is longer than the limit of 1 MB.")
        yield from io.StringIO(text[start:stop])
        start = stop


def _rows(lines: Iterator[str], separator: str, source: str, *, strict: bool) -> Iterator[Row]:
    if separator == _ALIGNED:
        lines = (re.sub(r"\s{2,}", _ONE_COLUMN, line.strip()) for line in lines)
        separator = _ONE_COLUMN
    elif separator == " ":
        lines = map(str.strip, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise DataError(
                f"{source}: line {line}: a quotation mark is out of place, or a cell is longer "
                'than 128 KB. Close the quotation, and write a " inside it as "".'
            ) from None


def _find_separator(text: str, source: str) -> str:
    """The separator that turns most of the text into numbers and dates."""
    head = text[:MAX_LINE_CHARS].lstrip("\n").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    lines = [line for line in map(str.strip, head) if line and not _is_comment([line])]
    # A line that is cut inside a quotation would swallow the next.
    lines = [
        line[:1000] + '"' * (len(line) > 1000 and line.count('"', 0, 1000) % 2) for line in lines
    ]

    def score(separator: str) -> tuple[int, int]:
        rows = [cells for _, cells in _rows(iter(lines), separator, source, strict=False)]
        cells = [cell.strip() for row in rows for cell in row[:_SAMPLE_CELLS]]
        if separator == " ":  # In "90, 91", the comma is no decimal mark.
            cells = [cell for cell in cells if not cell.endswith(",")]
        split = 0 if separator.startswith(" ") else sum(len(row) > 1 for row in rows)
        return sum(len(cell) + 1 for cell in cells if is_value(cell)), split

    numbers = [line for line in lines if is_number(line)]
    others = [line for line in lines if not is_number(line)]
    if numbers and not any(_may_be_data(line) or is_time(line[:10]) for line in others):
        # Each row could be one number, so a comma may be no separator.
        above = lines[: lines.index(numbers[0])]
        if above and re.search(r",(?! )|^\w+, \w+$", above[-1]) and all("," in n for n in numbers):
            return ","
        firsts = [line.partition(",")[0] for line in numbers if "," in line]
        if len(firsts) == len(numbers) and all(len(f) >= 8 and is_time(f) for f in firsts):
            return ","
        start = int(firsts[0]) if firsts and firsts[0].isdecimal() else 0
        counts_up = firsts == [str(start + n) for n in range(len(numbers))]
        if not above and len(numbers) > 1 and counts_up:
            raise DataError(
                f"{source}: {quoted(numbers[0])} could be one number or two. "
                "Add a header row that names the columns."
            )
        return _ONE_COLUMN
    return max(_SEPARATORS, key=score)


@dataclass
class Layout:
    source: str
    separator: str
    # Empty where the file has no header.
    names: list[str]
    # The second level of a header that has two.
    labels: list[str]
    width: int
    # The columns that mostly hold numbers or dates.
    valued: list[int]
    # Title rows, and once `data` has run, comment and footer rows.
    skipped: list[Row]
    _above: list[list[str]]
    _body: Iterator[Row]

    def data(self) -> Iterator[Row]:
        """The data rows, each `width` cells wide."""
        key, width = min(self.valued, default=0), self.width
        footer: list[Row] = []
        for row in self._body:
            cells = row[1]
            usual = len(cells) == width and cells[key][:1].isdigit()
            if usual and not footer and cells[0][:1] != "#":
                yield row
                continue
            cells = _trimmed(cells)
            if _is_filler(cells) or [name_key(cell) or cell for cell in cells] in self._above:
                continue
            if _is_comment(cells):
                self.skipped.append((row[0], cells))
            elif self._is_footer(cells):
                footer.append(row)
            else:  # Text with data below it is no footer.
                yield from map(self._fit, [*footer, row])
                footer.clear()
        self.skipped += [(line, _trimmed(cells)) for line, cells in footer]

    def _is_footer(self, cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        if not self.valued or is_missing(filled[0]):
            return False
        if 0 not in self.valued and len(filled) > 1:  # Names come first, and one may be "SUM".
            gap = cells[1 : 2 if " " in filled[0] else self.valued[0] + 1]
            return bool(_TOTAL.fullmatch(filled[0])) and not "".join(gap)
        if _TOTAL.match(filled[0]):
            return not any(is_time(cell) and not is_number(cell) for cell in filled)
        return not any(map(_may_be_data, filled)) and (" " in filled[0] or len(filled) < self.width)

    def _fit(self, row: Row) -> Row:
        line, cells = row
        count = max(len(_trimmed(cells)), min(len(cells), self.width))
        # Only text may be left off the end: a lost number may have shifted the others.
        is_event = count == 2 and _EVENT.fullmatch(cells[1].strip())
        if count > self.width or (count <= max(self.valued, default=-1) and not is_event):
            fix = "Put quotation marks around a cell that holds the separator."
            raise DataError(
                f"{self.source}: line {line} has {count} cell{'s' * (count != 1)} where the table "
                f"has {self.width}: {quoted(self.separator.strip(_ONE_COLUMN).join(cells))}. "
                + (fix if count > self.width else "Complete the row or remove it.")
            )
        return line, (cells + [""] * self.width)[: self.width]


def find_layout(text: str, source: str, expected: frozenset[str]) -> Layout:
    """`expected` holds the `name_key` of each column name that the caller knows."""
    if '="' in text:  # Excel's way to keep a cell as text.
        text = re.sub(r'(?m)(?<![^\n,;\t|])(?:=("[^"\n]*")|"="("[^"\n]*")"")', r"\1\2", text)
    if "```" in text or "~~~" in text:
        text = _FENCE.sub("", text)
    if declared := _SEP_LINE.match(text):
        text = text[declared.end() - 1 :]
    separator = declared[1] if declared and declared[1] != '"' else _find_separator(text, source)
    if '" ' in text and separator in ",;|\t":
        text = re.sub(rf'(?m)(?<!")" +(?=[{separator}](?: *"|[^"\n]*$)|$)', '"', text)
    rows = _rows(_lines(text, source), separator, source, strict=True)
    sample = list(islice((row for row in rows if not _is_filler(_trimmed(row[1]))), _SAMPLE_ROWS))
    if not sample:
        raise DataError(f"{source}: the file is empty.")
    top = [_trimmed(cells) for _, cells in sample]
    if max(map(len, top)) > MAX_COLUMNS:
        raise DataError(f"{source}: more columns than the limit of {MAX_COLUMNS:,}.")

    valued, width, start = _find_data(top)
    at, names, labels = _find_header(top[:start], width, expected)
    if at is None and 0 in valued and name_key(top[start][0]) in expected - {""}:
        at, names = start, top[start]  # Its other names are numbers, as Tokyo's tickers are.
    if at is None:
        # With no header to end the titles, whatever holds a value is data.
        stray = (i for i in range(start) if not _is_title(top[i]))
        first = next(stray, start)
    else:
        first = at + 1
        width = max(len(names), min(len(sample[at][1]), width))
        names += [""] * (width - len(names))
    titles = range(first - (2 + bool(names[0]) if labels else bool(names)))
    skipped = [(sample[i][0], top[i]) for i in titles]
    if names and 0 in valued and first < start and _is_units(top[first]):
        skipped.append((sample[first][0], top[first]))  # A row of units.
        first += 1
    return Layout(
        source=source,
        separator=separator,
        names=names,
        labels=(labels + [""] * width)[:width],
        width=width,
        valued=[index for index in valued if index < width],
        skipped=skipped,
        _above=[[name_key(cell) or cell for cell in cells] for cells in top[:first]],
        _body=chain(sample[first:], rows),
    )


def _is_title(cells: list[str]) -> bool:
    return _is_comment(cells) or not (any(map(_may_be_data, cells)) or all(map(is_missing, cells)))


def _is_units(cells: list[str]) -> bool:
    """Nothing under the first name, and words or dashes under the others."""
    if len(cells) < 2 or cells[0] not in ("", "-"):
        return False
    return _is_title(cells) or not "".join(cells).strip("-\u2013\u2014")


def _find_data(top: list[list[str]]) -> tuple[list[int], int, int]:
    """The columns that hold values, the usual width, and the first row that looks like data."""
    values = [
        set()
        if _is_comment(cells)
        else {i for i, cell in enumerate(cells[:_SAMPLE_CELLS]) if _may_be_data(cell)}
        for cells in top
    ]
    rows = [index for index, found in enumerate(values) if found]
    if not rows:
        return [], max(map(len, top)), 1
    counts = Counter(column for found in values for column in found)
    valued = sorted(c for c, count in counts.items() if 2 * count > max(counts.values()))
    widths = Counter(len(top[index]) for index in rows)
    width = max(widths, key=lambda w: (widths[w], w))
    for index in rows:
        found = values[index].intersection(valued)
        if 2 * len(found) > len(valued) or (valued[0] in found and len(top[index]) > 1):
            return valued, width, index
    return valued, width, rows[0]


def _is_grid(upper: list[str], lower: list[str]) -> bool:
    """Whether names repeat in one row, and the row below tells them apart."""
    pairs = set(zip(upper, lower, strict=False))
    return all(lower) and len(set(upper)) < len(upper) == len(pairs)


def _find_header(
    above: list[list[str]], width: int, expected: frozenset[str]
) -> tuple[int | None, list[str], list[str]]:
    """The header's last row, its names, and its labels."""

    def known(cells: list[str]) -> int:
        return sum(name_key(cell) in expected for cell in cells)

    # pandas writes a row for each level of the columns, then the index's name if it has one.
    index_name = above[-1][0] if width > 1 and above and len(above[-1]) == 1 else ""
    stop = len(above) - bool(index_name)
    levels = above[max(0, stop - 2) : stop]
    if len(levels) == 2 and all(
        len(cells) >= width > 1 and name_key(cells[0]) in _LEVEL_NAMES for cells in levels
    ):
        levels.sort(key=lambda cells: (-known(cells[1:]), name_key(cells[0]) == "ticker"))
        return len(above) - 1, [index_name, *levels[0][1:]], ["", *levels[1][1:]]
    # After `reset_index()`, the dates' name stands beside the fields, and above an empty cell.
    if len(above) > 1 and len(above[-2]) >= width > 2 and len(above[-1]) >= width:
        fields, tickers = above[-2:]
        if not tickers[0] and known(fields[:1]) and _is_grid(fields[1:], tickers[1:]):
            upper, lower = sorted((fields[1:], tickers[1:]), key=lambda cells: -known(cells))
            return len(above) - 1, [fields[0], *upper], ["", *lower]

    candidates = []
    for index, cells in enumerate(above):
        filled = sum(not is_missing(cell) for cell in cells)
        comment = _is_comment(cells)
        if comment:  # NumPy writes its header as a comment.
            fits = len(cells) == width and (width > 1 or known(cells) > 0)
        else:
            fits = 2 * filled >= width + (len(cells) < width) or known(cells) > 1
        if fits:
            is_text = not any(map(is_value, cells))
            rank = (known(cells), is_text, not comment, min(filled, width))
            candidates.append((rank, index))
    if not candidates:
        return None, [], []
    at = max(candidates)[1]
    return at, [above[at][0].removeprefix("# "), *above[at][1:]], []
