"""A chart as inline SVG.

Text and markers are placed in percentages, and only the lines are stretched, so one drawing is
legible at any width. Colours come from the page's style sheet.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from math import floor

from markupsafe import Markup, escape

from roughtape._core.figures import Chart, Marker, Series
from roughtape._core.text import printable, shorten
from roughtape._report.html.scale import Axis, spread, thin

MAX_MARKS_PER_LABEL = 80

# Lines are drawn in whole units of a square this wide.
_GRID = 2000
_GLYPHS = {
    "up": '<path d="M0-5 5 4H-5z"/>',
    "down": '<path d="M0 5 5-4H-5z"/>',
    "dot": '<circle r="4"/>',
    "cross": '<path d="M-6-4-4-6 0-2 4-6 6-4 2 0 6 4 4 6 0 2-4 6-6 4-2 0z"/>',
    "moment": '<path d="M0-5 5 0 0 5-5 0z"/>',
}
_SWATCHES = {
    "area": '<rect class="span" x="-9" y="-5" width="18" height="10"/>',
    "span": '<rect class="span" x="-9" y="-5" width="18" height="10"/>',
    "dots": '<circle class="mark" r="3"/>',
    **{shape: f'<path class="{shape}" d="M-9 0H9"/>' for shape in ("line", "steps", "dashed")},
    "level": '<path class="level" d="M-9 0H9"/>',
    **{shape: f'<g class="mark">{glyph}</g>' for shape, glyph in _GLYPHS.items()},
}


def chart_html(chart: Chart, turns: Container[int] = ()) -> Markup:
    """The legend and the plot. A marker links to its turn if that is among `turns`."""
    lines = [
        (s, points) for s in chart.series if (points := thin(s.xs, s.ys, held=s.shape == "steps"))
    ]
    xs = [x for _, points in lines for x, _ in points] + [marker.x for marker in chart.markers]
    ys = [y for _, points in lines for _, y in points]
    ys += [marker.y for marker in chart.markers if marker.y is not None]
    if not ys:
        return Markup('<p class="quiet">Nothing to draw.</p>')
    ys += [level.y for level in chart.levels]
    ys += [0 for series, _ in lines if series.shape == "area"]
    x_axis, y_axis = Axis.over(xs), Axis.over(ys, margin=0.07)
    y_ticks = y_axis.ticks(chart.y_unit)
    markers, note = _bounded(chart.markers)
    plot = "".join(
        [
            *_frame(chart, x_axis, y_axis, y_ticks),
            f'<svg viewBox="0 0 {_GRID} {_GRID}" preserveAspectRatio="none">',
            # The first series matters most, so it is drawn on top.
            *(_path(series, points, x_axis, y_axis) for series, points in reversed(lines)),
            "</svg>",
            *(_marker(marker, x_axis, y_axis, turns) for marker in markers),
        ]
    )
    gutter = max(58, 10 + 6 * max(len(text) for _, text in y_ticks))
    return Markup(
        f'<ul class="legend">{"".join(_legend(chart))}</ul>'
        f'<div class="plot" style="padding-left:{gutter}px">'
        f'<svg role="group" aria-label="{as_text(chart.title)}">{plot}</svg></div>'
        f'<p class="axis">{as_text(note)}<span>{as_text(chart.x_label)}</span></p>'
    )


def as_text(text: str) -> str:
    """HTML that shows this text, whatever it holds."""
    return str(escape(printable(text)))


def _across(axis: Axis, x: float) -> str:
    return f"{100 * axis.share(x):.2f}%"


def _down(axis: Axis, y: float) -> str:
    return f"{100 - 100 * axis.share(y):.2f}%"


def _frame(
    chart: Chart, x_axis: Axis, y_axis: Axis, y_ticks: list[tuple[float, str]]
) -> Iterator[str]:
    for span in chart.spans:
        start, end = max(0, x_axis.share(span.start)), min(1, x_axis.share(span.end))
        if start <= end:
            yield (
                f'<rect class="span {span.tone}" x="{start:.2%}" height="100%" '
                f'width="{max(end - start, 0.002):.2%}"><title>{as_text(span.label)}</title></rect>'
            )
    for value, text in y_ticks:
        y = _down(y_axis, value)
        yield f'<line class="grid" x2="100%" y1="{y}" y2="{y}"/>'
        yield f'<text class="y" x="-7" y="{y}" dy="4">{text}</text>'
    yield '<line class="base" x2="100%" y1="100%" y2="100%"/>'
    x_ticks = chart.x_ticks or x_axis.ticks()
    for value, _ in chart.x_ticks:
        x = _across(x_axis, value)
        yield f'<line class="grid" x1="{x}" x2="{x}" y2="100%"/>'
    crowded = sum(len(text) + 1 for _, text in x_ticks) > 38
    for value, text in x_ticks[:: 1 + crowded]:
        yield f'<text class="x" x="{_across(x_axis, value)}" y="100%" dy="16">{text}</text>'
    for level in chart.levels:
        y = _down(y_axis, level.y)
        x1, x2 = (_across(x_axis, x) for x in level.during) if level.during else ("0", "100%")
        yield f'<line class="level {level.tone}" x1="{x1}" x2="{x2}" y1="{y}" y2="{y}"/>'


def _path(series: Series, points: list[tuple[float, float]], x_axis: Axis, y_axis: Axis) -> str:
    left, x_scale = x_axis.low, _GRID / (x_axis.high - x_axis.low)
    top, y_scale = y_axis.high, _GRID / (y_axis.high - y_axis.low)
    at = [(floor((x - left) * x_scale + 0.5), floor((top - y) * y_scale + 0.5)) for x, y in points]
    shape = series.shape if len(at) > 1 else "dots"
    if shape == "dots":
        data = "".join([f"M{x} {y}h.01" for x, y in at])
    elif shape == "steps":
        moves = [f"H{x}V{y}" for (_, before), (x, y) in pairwise(at) if y != before]
        data = f"M{at[0][0]} {at[0][1]}{''.join(moves)}H{at[-1][0]}"
    else:
        data = "M" + " ".join([f"{x} {y}" for x, y in at])
    if shape == "area":
        data += f"V{round(top * y_scale)}H{at[0][0]}z"
    return f'<path class="{shape} {series.tone}" d="{data}"/>'


def _marker(marker: Marker, x_axis: Axis, y_axis: Axis, turns: Container[int]) -> str:
    x = _across(x_axis, marker.x)
    if marker.y is None:
        drawing = (
            f'<line class="moment" x1="{x}" x2="{x}" y2="100%"/>'
            f'<svg class="mark" x="{x}">{_GLYPHS["moment"]}</svg>'
        )
    else:
        y = _down(y_axis, marker.y)
        drawing = f'<svg class="mark" x="{x}" y="{y}">{_GLYPHS[marker.shape]}</svg>'
    body = f"<title>{as_text(shorten(marker.text, 300))}</title>{drawing}"
    if marker.turn is not None and marker.turn in turns:
        return f'<a class="{marker.tone}" href="#turn-{marker.turn}" tabindex="-1">{body}</a>'
    return f'<g class="{marker.tone}">{body}</g>'


def _bounded(markers: Sequence[Marker]) -> tuple[list[Marker], str]:
    """A sample of each label's markers with its highest and lowest, and a note if any are cut."""
    groups: dict[str, list[Marker]] = {}
    for marker in markers:
        groups.setdefault(marker.label, []).append(marker)
    kept: list[Marker] = []
    for group in groups.values():
        if len(group) > MAX_MARKS_PER_LABEL:
            heights = [marker.y or 0 for marker in group]
            chosen = {heights.index(min(heights)), heights.index(max(heights))}
            chosen.update(spread(range(len(group)), MAX_MARKS_PER_LABEL - 2))
            group = [group[i] for i in sorted(chosen)]
        kept += group
    cut = len(kept) < len(markers)
    return kept, f"{len(kept):,} of {len(markers):,} markers drawn" if cut else ""


def _legend(chart: Chart) -> Iterator[str]:
    keys: list[tuple[str, str, str]] = [(s.label, s.tone, s.shape) for s in chart.series]
    keys += [(m.label, m.tone, "moment" if m.y is None else m.shape) for m in chart.markers]
    keys += [(level.label, level.tone, "level") for level in chart.levels]
    keys += [(span.label, span.tone, "span") for span in chart.spans]
    for label, tone, shape in dict.fromkeys(keys):
        yield (
            f'<li><svg class="{tone}" viewBox="-9 -6 18 12" aria-hidden="true">'
            f"{_SWATCHES[shape]}</svg>{as_text(label)}</li>"
        )
