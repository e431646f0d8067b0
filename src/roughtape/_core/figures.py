"""Charts and tables as data. A world describes them; `report` gives them all one look."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import msgspec

Tone: TypeAlias = Literal["main", "second", "muted", "good", "bad", "warn"]


class Series(msgspec.Struct, frozen=True):
    """A line. Long ones are thinned for drawing, keeping their extremes."""

    label: str
    xs: Sequence[float]
    ys: Sequence[float]
    tone: Tone = "main"
    shape: Literal["line", "dashed", "steps", "area", "dots"] = "line"


class Marker(msgspec.Struct, frozen=True):
    """A point such as a trade, or with no `y` a moment such as a headline. `text` is its tip."""

    label: str
    x: float
    y: float | None
    text: str
    tone: Tone = "main"
    shape: Literal["up", "down", "dot", "cross"] = "dot"
    turn: int | None = None


class Span(msgspec.Struct, frozen=True):
    """A shaded stretch of the x axis, such as a pause."""

    label: str
    start: float
    end: float
    tone: Tone = "warn"


class Level(msgspec.Struct, frozen=True):
    """A horizontal line, such as a limit. It spans the chart, or only the x in `during`."""

    label: str
    y: float
    tone: Tone = "bad"
    during: tuple[float, float] | None = None


class Chart(msgspec.Struct, frozen=True):
    title: str
    series: Sequence[Series]
    y_unit: Literal["dollars", "percent", "number"] = "number"
    x_label: str = "seconds"
    markers: Sequence[Marker] = ()
    spans: Sequence[Span] = ()
    levels: Sequence[Level] = ()
    caption: str = ""
    # Places on the x axis with their labels, such as dates, where round numbers will not do.
    x_ticks: Sequence[tuple[float, str]] = ()


class Table(msgspec.Struct, frozen=True):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


Figure: TypeAlias = Chart | Table
