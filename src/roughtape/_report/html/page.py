"""The one look of every page: a template extends `base.html`, and `render` fills it."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from roughtape._core.figures import Chart, Figure, Table
from roughtape._core.text import printable
from roughtape._core.version import VERSION
from roughtape._report.card.words import label
from roughtape._report.html.chart import as_text, chart_html

MAX_TABLE_ROWS = 300

_TEMPLATES = Path(__file__).parent / "templates"
_FIGURE = re.compile(r"[-+]?\$?[\d,.]+ ?[%a-z]{0,3}|-?")


def render(template: str, *, title: str, **values: object) -> str:
    """A whole page. Every value is escaped, and its control characters are spelled out."""
    return _environment().get_template(template).render(title=title, **values)


def figures_page(title: str, figures: Sequence[Figure], *, intro: str = "") -> str:
    """A titled page of charts and tables."""
    return render("figures.html", title=title, intro=intro, figures=figures)


def figure_html(figure: Figure, turns: Container[int] = ()) -> Markup:
    """One chart or table. Templates have it as the filter `figure`."""
    body = chart_html(figure, turns) if isinstance(figure, Chart) else _table_html(figure)
    caption = _tag("p", figure.caption, "caption") if figure.caption else ""
    return Markup(f"<figure>{_tag('h3', figure.title)}{body}{caption}</figure>\n")


def _table_html(table: Table) -> str:
    rows = table.rows[:MAX_TABLE_ROWS]
    styles = [
        "figure" if all(_FIGURE.fullmatch(row[i]) for row in rows) else ""
        for i in range(len(table.columns))
    ]

    head = "".join(_tag("th", *column) for column in zip(table.columns, styles, strict=True))
    starts = [
        f'<td class="{style}" data-column="{as_text(column)}">'
        for column, style in zip(table.columns, styles, strict=True)
    ]
    body = "".join(
        "<tr>"
        + "".join(f"{start}{as_text(cell)}</td>" for start, cell in zip(starts, row, strict=True))
        + "</tr>"
        for row in rows
    )
    # On a phone, a row with a sentence in it reads better as a list than as narrow columns.
    wordy = len(styles) > 2 and any(len(cell) > 40 for row in rows for cell in row)
    more = f"The first {len(rows):,} of {len(table.rows):,} rows."
    return (
        f'<div class="scroll{" wordy" * wordy}"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
        f"{_tag('p', more, 'caption') if len(rows) < len(table.rows) else ''}"
    )


def _tag(name: str, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{as_text(text)}</{name}>"


def _harmless(value: object) -> object:
    if type(value) is str and not value.replace("\n", "").isprintable():
        return printable(value, keep="\n\t")
    return value


class _CompiledTemplates(FileSystemBytecodeCache):
    """In Jinja's private temporary folder. Compiling costs more than rendering one card does."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled_templates() -> _CompiledTemplates | None:
    try:
        return _CompiledTemplates(pattern=f"roughtape-{VERSION}-%s.cache")
    except (OSError, RuntimeError):
        return None


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_harmless,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_compiled_templates(),
        # Folding constants costs more than a page that is rendered once can save.
        optimized=False,
    )
    environment.globals["css"] = Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8"))
    environment.filters.update(figure=figure_html, label=label)
    return environment
