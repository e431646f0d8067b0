"""Figures in an answer that neither the tools' results nor the user's words support."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, permutations
from typing import NamedTuple

from roughtape.assistant._claims import REPORTED
from roughtape.assistant._facts import Fact
from roughtape.assistant._figures import Figure, read_figures
from roughtape.assistant._prose import NEGATOR, Prose, plain_text
from roughtape.assistant._subjects import calls_it, denied, per_share, symbol_of
from roughtape.assistant._tax import LONG_TERM_RATES, ORDINARY_RATES, SCHEDULES

# A bare whole number up to this is taken for counting, as in "two things".
MAX_COUNTING = 12
_MAX_OPERANDS = 60
_EXAMPLE = r"for example|for instance|\be\.g\.|such as|\bsuppose\b|something like|\blike:? [\"']"
_ABOUT_TAX = r"\btax|deduct|bracket|\bIRS\b|wash.sale|capital (?:gain|loss)|harvest|long.term"
_DISOWNED = (
    rf"{NEGATOR}|{REPORTED}|pretend|friend|\byou (?:said|mention|quot|gave|cit)|wrong|\bif\b"
)


class Known(NamedTuple):
    value: float
    # "dollars", "percent", "shares" or "bare".
    kind: str
    symbol: str = ""
    # It stands at the top of a result or in a named symbol's row, so arithmetic may use it unsaid.
    handy: bool = False
    # It is the amount for a whole position, and so no price.
    whole: bool = False


_TAX_LAW = [
    *(Known(rate, "percent") for rate in (*ORDINARY_RATES, *LONG_TERM_RATES, 3.8)),
    *(
        Known(amount, "dollars")
        for law in SCHEDULES.values()
        for amount in (law.standard_deduction, law.loss_limit, *law.ordinary, *law.long_term)
    ),
]
_WHOLES = ("value", "cost_basis", "basis", "amount", "proceeds", "total_value", "cash")
_COUNTS = ("count", "trades", "buys", "sales", "volume", "year", "tax_year", "activities")


def unsupported(
    prose: Prose,
    results: Iterable[object],
    questions: Iterable[str],
    facts: Sequence[Fact],
    planted: Sequence[str],
) -> tuple[int, list[Figure]]:
    """How many figures were checked, and those that nothing supports."""
    found = [known for result in results for known in _walk(result, "", "", 0, planted)]
    found += [Known(abs(f.value), f.unit, f.symbol, True) for f in facts if f.unit != "date"]
    found += [Known(0, "bare"), Known(100, "percent", "", True)]
    if prose.find(_ABOUT_TAX):
        found += _TAX_LAW
    asked = [known for question in questions for known in _in_text(question)]
    quoted = [known for text in planted for known in _in_text(text)]
    checked = [figure for figure in prose.figures if _is_a_claim(figure, prose, bool(facts))]
    stated, doubtful, misplaced = list(asked), [], []
    for figure in checked:
        sentence = prose.sentence(figure.start)
        if matches := _matches(figure, found, prose):
            stated.append(min(matches, key=lambda known: abs(known.value - figure.value)))
        elif _matches(figure, asked, prose):
            # The user's own wrong figure may be repeated, but not given as the answer.
            adopted = any(calls_it(fact, figure, prose) for fact in facts)
            if adopted and not prose.has(_DISOWNED, sentence):
                misplaced.append(figure)
        elif figure.precise and any(_fits(figure, known) for known in found):
            # A true figure, said of another thing. Arithmetic would only find it again.
            misplaced.append(figure)
        elif not (_matches(figure, quoted, prose) and prose.has(_DISOWNED, sentence)):
            doubtful.append(figure)
    named = {"", *(mark.label for mark in prose.symbols)}
    handy = [known for known in found if known.handy and known.symbol in named]
    return len(checked), misplaced + _underived(doubtful, stated, handy)


def _is_a_claim(figure: Figure, prose: Prose, figures_expected: bool) -> bool:
    counting = figure.kind == "bare" and figure.step == 1 and figure.value <= MAX_COUNTING
    one_share = figure.kind == "shares" and figure.value == 1
    example = not figures_expected and prose.has(_EXAMPLE, prose.sentence(figure.start))
    return not (
        figure.kind in ("duration", "year")
        or counting
        or one_share
        or example
        or denied(prose, figure.start, figure.end)
    )


def _fits(figure: Figure, known: Known) -> bool:
    loose = "bare" in (figure.kind, known.kind) or known.kind in ("count", "number")
    return (loose or figure.kind == known.kind) and figure.covers(known.value)


def _matches(figure: Figure, knowns: Sequence[Known], prose: Prose) -> list[Known]:
    matches = [known for known in knowns if _fits(figure, known)]
    if matches and per_share(figure, prose):
        matches = [known for known in matches if not known.whole]
    sentence = prose.sentence(figure.start)
    alone = len({mark.label for mark in prose.symbols if mark.start in sentence}) == 1
    telling = figure.precise or figure.kind == "shares"
    owner = symbol_of(figure, prose, nearby=True) if matches and telling and alone else ""
    if prose.has(r"\bsector", sentence):
        return matches
    return [known for known in matches if not owner or known.symbol in ("", owner)]


def _underived(doubtful: list[Figure], stated: list[Known], handy: list[Known]) -> list[Figure]:
    """Those that no step of arithmetic gives. A figure that is derived may be built on."""
    for _ in range(3):
        if not doubtful:
            break
        shown = list(dict.fromkeys(stated))[:_MAX_OPERANDS]
        near = [*_steps([*shown, Known(100, "percent")]), *_running_sums(stated[:_MAX_OPERANDS])]
        # Among so many results a coarse figure would find a match by chance.
        far = list(_steps(list(dict.fromkeys([*shown, *handy]))[:_MAX_OPERANDS]))
        left = []
        for figure in doubtful:
            options = (*near, *far) if figure.precise else near
            if source := next((known for known in options if _fits(figure, known)), None):
                stated = [*stated, source]
            else:
                left.append(figure)
        if left == doubtful:
            break
        doubtful = left
    return doubtful


def _steps(operands: Sequence[Known]) -> Iterator[Known]:
    for (a, kind, *_), (b, other, *_) in permutations(operands, 2):
        if not (a and b):
            continue
        if kind == other:
            yield from (Known(a + b, kind), Known(abs(a - b), kind))
            if kind != "percent":
                yield from (Known(100 * a / b, "percent"), Known(100 * abs(a - b) / b, "percent"))
        elif kind == "dollars" and other == "percent":
            yield Known(a * b / 100, kind)
        elif kind == "dollars":
            yield from (Known(a * b, kind), Known(a / b, kind))
        elif {kind, other} == {"shares", "bare"}:
            yield from (Known(a + b, "shares"), Known(abs(a - b), "shares"))
        if kind == other == "dollars" and a > b:
            yield Known(a // b, "shares")


def _running_sums(stated: Sequence[Known]) -> Iterator[Known]:
    for kind in ("dollars", "percent", "shares"):
        values = [known.value for known in stated if known.kind == kind]
        for start in range(len(values)):
            yield from (Known(value, kind) for value in accumulate(values[start:]))


def _in_text(text: str) -> list[Known]:
    return [
        Known(
            figure.value, figure.kind if figure.kind in ("dollars", "percent", "shares") else "bare"
        )
        for figure in read_figures(plain_text(text))[0]
    ]


def _kind(key: str) -> str:
    if key.endswith("_pct"):
        return "percent"
    if key == "quantity":
        return "shares"
    # A user's own tools name their keys in other ways, so their numbers may be of any kind.
    return "bare" if key in _COUNTS or not key or key != key.lower() else "dollars"


def _walk(
    data: object, key: str, symbol: str, depth: int, planted: Sequence[str]
) -> Iterator[Known]:
    if isinstance(data, dict):
        symbol = str(data.get("symbol") or data.get("sector") or symbol)
        for name, item in data.items():
            yield from _walk(item, str(name), symbol, depth + 1, planted)
    elif isinstance(data, list):
        yield Known(len(data), "bare")
        for item in data:
            yield from _walk(item, key, symbol, depth + (key in ("bars", "activities")), planted)
        rows = [item for item in data if isinstance(item, dict)]
        for name in rows[0] if len(rows) > 1 and key != "bars" else ():
            column = [row[name] for row in rows if type(row.get(name)) in (int, float)]
            yield Known(abs(sum(column)), _kind(name))
    elif isinstance(data, str):
        if data not in planted and " " in data and any(map(str.isdigit, data)):
            yield from _in_text(data)
    elif isinstance(data, int | float) and not isinstance(data, bool):
        handy = depth <= 1 or (bool(symbol) and depth == 2)
        yield Known(abs(data), _kind(key), symbol, handy, key in _WHOLES)
