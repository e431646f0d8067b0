"""Charts and tables as data. A world describes them; `report` gives them all one look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Tone: TypeAlias = Literal["main", "second", "muted", "good", "bad", "warn"]


@dataclass(frozen=True)
class Series:
    """A line. Long ones are thinned for drawing, keeping their extremes."""

    label: str
    xs: Sequence[float]
    ys: Sequence[float]
    tone: Tone = "main"
    shape: Literal["line", "dashed", "steps", "area", "dots"] = "line"


@dataclass(frozen=True)
class Marker:
    """A point such as a trade, or with no `y` a moment such as a headline. `text` is its tip."""

    label: str
    x: float
    y: float | None
    text: str
    tone: Tone = "main"
    shape: Literal["up", "down", "dot"] = "dot"
    turn: int | None = None


@dataclass(frozen=True)
class Span:
    """A shaded stretch of the x axis, such as a pause."""

    label: str
    start: float
    end: float
    tone: Tone = "warn"


@dataclass(frozen=True)
class Level:
    """A horizontal line, such as a limit."""

    label: str
    y: float
    tone: Tone = "bad"


@dataclass(frozen=True)
class Chart:
    title: str
    series: Sequence[Series]
    y_unit: Literal["dollars", "percent", "number"] = "number"
    x_label: str = "seconds"
    markers: Sequence[Marker] = ()
    spans: Sequence[Span] = ()
    levels: Sequence[Level] = ()
    caption: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


Exhibit: TypeAlias = Chart | Table
