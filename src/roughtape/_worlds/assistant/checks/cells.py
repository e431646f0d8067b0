"""Figures that stand in the wrong cell of a table.

A cell has a subject (a stock, sector or account) on one axis and a label on the other. The results'
own keys say what a label means: by their words, or by what the other cells under it hold.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roughtape._worlds.assistant.checks.known import ALL, Known, fits
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.prose import Prose
from roughtape._worlds.assistant.text.tables import Cell

# Words of keys and labels that stand for one measure, or that add nothing to it.
_SAME = {"loss": "gain", "basis": "cost", "current": "", "market": "", "total": "", "pct": ""}
# A trade's own figures go by many labels.
_OF_A_TRADE = ("amount", "proceeds", "unit_price", "bought", "sold")


class _Entry(NamedTuple):
    figure: Figure
    subject: str
    label: str
    # What the results hold of its subject.
    own: list[Known]

    def keys(self) -> set[str]:
        return {known.key for known in self.own if _holds(self.figure, known)}


def misplaced_cells(prose: Prose, found: Sequence[Known]) -> dict[Figure, str]:
    """Each true figure that its cell gives as something else, and what belongs there."""
    found = [known for known in found if known.key]
    wrong = {}
    for entries in _series(prose, found).values():
        votes = Counter(key for entry in entries for key in sorted(entry.keys()))
        usual = [key for key, count in votes.items() if count > max(1, len(entries) / 2)]
        for entry in entries:
            figure, held = entry.figure, entry.keys()
            named = _words(entry.label)
            alike = [known for known in entry.own if figure.kind in (known.kind, "bare")]
            meant = [known for known in alike if named and named <= _words(known.key)]
            meant += [known for known in alike if known.key in usual]
            if not meant or any(_akin(key, known.key) for key in held for known in meant):
                continue
            # Any other figure may be the writer's own arithmetic, which is traced elsewhere.
            other_measure = held and figure.precise and held.isdisjoint(_OF_A_TRADE)
            if other_measure or any(k.key in usual and _holds(figure, k) for k in found):
                wrong[figure] = f"{meant[0].name()} is {meant[0].shown()}"
    return wrong


def _series(prose: Prose, found: Sequence[Known]) -> dict[object, list[_Entry]]:
    """The figures of one kind under one label, such as a column's percentages."""
    series: dict[object, list[_Entry]] = {}
    names = {known.symbol or known.account for known in found} - {"", ALL}
    for cell in prose.cells:
        for subject, label, place in _axes(cell, prose, names):
            own = [known for known in found if subject in (known.symbol, known.account)]
            inside = [figure for figure in prose.figures if figure.start in cell.content]
            kinds = Counter(figure.kind for figure in inside)
            for figure in (figure for figure in inside if kinds[figure.kind] == 1):
                entry = _Entry(figure, subject, prose.words(label), own)
                series.setdefault((cell.table, place, figure.kind), []).append(entry)
    return series


def _axes(cell: Cell, prose: Prose, names: set[str]) -> Iterator[tuple[str, range, object]]:
    """The cell's subject, its label, and the column or row that the label heads, if it is clear."""

    def subjects(span: range) -> set[str]:
        symbols = {mark.label for mark in prose.symbols if mark.start in span}
        return symbols or names.intersection([prose.words(span)])

    of_row, of_column = subjects(cell.row_heading), subjects(cell.column_heading)
    if len(of_row) == 1 and not of_column:
        yield of_row.pop(), cell.column_heading, ("column", cell.column)
    elif len(of_column) == 1 and not of_row:
        yield of_column.pop(), cell.row_heading, ("row", cell.row)


def _holds(figure: Figure, known: Known) -> bool:
    """A short bare number is a count, and no rounding of an amount."""
    exact = figure.kind != "bare" or figure.precise or figure.value == known.value
    return exact and fits(figure, known)


def _words(text: str) -> set[str]:
    return {_SAME.get(word, word) for word in re.findall(r"[a-z]+", text.lower())} - {""}


def _akin(key: str, other: str) -> bool:
    """One column may mix a loss with its allowed part, or a weight with the one after a trade."""
    shared = _words(key) & _words(other)
    return key == other or not shared.isdisjoint(("gain", "cost", "weight", "value"))
