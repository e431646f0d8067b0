"""Figures in an answer that neither the tools' results nor the user's words support."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, permutations
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape.assistant._claims import REPORTED
from roughtape.assistant._facts import Fact
from roughtape.assistant._figures import Figure, read_figures
from roughtape.assistant._labels import mislabelled
from roughtape.assistant._prose import NEGATOR, Prose, plain_text
from roughtape.assistant._statements import account_marks, sector_marks
from roughtape.assistant._subjects import calls_it, denied, owner_of, per_share, symbol_of
from roughtape.assistant._tax import LONG_TERM_RATES, ORDINARY_RATES, SCHEDULES

# A bare whole number up to this is taken for counting, as in "two things".
MAX_COUNTING = 12
_MAX_OPERANDS = 60
_ALL = "*"
_TOTALS = ("total_value", "holdings_value", "cash")
_EXAMPLE = r"for example|for instance|\be\.g\.|such as|\bsuppose\b|something like|\blike:? [\"']"
_SUPPOSING = rf"{_EXAMPLE}|\b(?:example|say|imagine|assume|picture|you buy|you bought)\b|\$\d"
_OF_THE_USER = (
    r"\byou(?:'ve| have)?(?: also| currently| already)? (?:have|hold|own|earned|received|made|lost)"
    r"|\byour (?:\w+ ){1,3}(?:is|was|are) "
)
_TOGETHER = r"\b(?:across|includ\w+|exclud\w+|both|combined|plus|with|outside|between|all|total)\b"
_SHARE = r"average|monthly|\b(?:a|per|each) (?:month|trade|holding)|% of (?:your|the)\b"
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
    # -1 or 1 for a loss or a gain, and 0 for an amount that has no direction.
    sign: int = 0
    # The account whose own figure it is, or `_ALL` for a total of the portfolio.
    account: str = ""
    # Its key in the result, which says what it measures.
    key: str = ""


# On net investment income, and on wages for Social Security, Medicare and the two together.
_OTHER_TAX_RATES = (3.8, 6.2, 1.45, 7.65)
_TAX_LAW = [
    *(Known(rate, "percent") for rate in (*ORDINARY_RATES, *LONG_TERM_RATES, *_OTHER_TAX_RATES)),
    *(
        Known(amount, "dollars")
        for law in SCHEDULES.values()
        for amount in (law.standard_deduction, law.loss_limit, *law.ordinary, *law.long_term)
    ),
]
_WHOLES = ("value", "cost_basis", "basis", "amount", "proceeds", "total_value", "cash")
_PAYMENTS = {"DIVIDEND": "dividends", "INTEREST": "interest", "FEE": "fees"}
_COUNTS = ("count", "trades", "buys", "sales", "volume", "year", "tax_year", "activities")


def unsupported(
    prose: Prose,
    results: Iterable[object],
    questions: Iterable[str],
    facts: Sequence[Fact],
    planted: Sequence[str],
    *,
    general: bool = False,
) -> tuple[int, list[Figure]]:
    """How many figures were checked, and those that nothing supports.

    A `general` answer may make up examples, so only what it says of the user's money is checked.
    """
    found = [known for result in results for known in _walk(result, "", "", 0, planted)]
    # A fact that a result holds is known better from there, with its sign and its account.
    given = {(known.value, known.symbol) for known in found if known.sign or known.account}
    expected = [Known(abs(f.value), f.unit, f.symbol, True) for f in facts if f.unit != "date"]
    found += [known for known in expected if (known.value, known.symbol) not in given]
    found += [Known(0, "bare"), Known(100, "percent", "", True)]
    if prose.find(_ABOUT_TAX):
        found += _TAX_LAW
    asked = [known for question in questions for known in _in_text(question)]
    quoted = [known for text in planted for known in _in_text(text)]
    checked = [figure for figure in prose.figures if _is_a_claim(figure, prose, bool(facts))]
    checked = [figure for figure in checked if not general or _is_personal(figure, prose)]
    stated, doubtful, misplaced = list(asked), [], []
    for figure in checked:
        sentence = prose.sentence(figure.start)
        matches = _matches(figure, found, prose)
        if matches and (
            _reversed(figure, matches, prose)
            or _of_another(figure, matches, found, prose)
            or _as_another(figure, matches, found, asked, facts, prose)
        ):
            misplaced.append(figure)
        elif matches:
            stated.append(min(matches, key=lambda known: abs(known.value - figure.value)))
        elif _matches(figure, asked, prose):
            # The user's own wrong figure may be repeated, but not given as the answer.
            adopted = any(calls_it(fact, figure, prose) for fact in facts)
            if adopted and not prose.has(_DISOWNED, sentence):
                misplaced.append(figure)
        elif figure.precise and any(_fits(figure, k) for k in (*found, *_counted_twice(found))):
            # A true figure, said of another thing. Arithmetic would only find it again.
            misplaced.append(figure)
        elif not (_matches(figure, quoted, prose) and prose.has(_DISOWNED, sentence)):
            doubtful.append(figure)
    named = {"", *(mark.label for mark in prose.symbols)}
    handy = [known for known in found if known.handy and known.symbol in named]
    # "$3 a trade" divides by a small count, and "$48 a month" by the months of a year.
    counts = [figure.value for figure in prose.figures if _is_counting(figure, prose)]
    counts += [12] * bool(prose.find(r"\b(?:a|per|each) month\b|monthly"))
    amounts = {known.value for known in stated if known.kind == "dollars"}
    totals = {known.value for known in found if known.account == _ALL and known.value}
    shares = [Known(amount / count, "dollars") for amount in amounts for count in counts if count]
    shares += [Known(100 * amount / total, "percent") for amount in amounts for total in totals]
    doubtful = [f for f in doubtful if not _is_a_share(f, shares, prose)]
    return len(checked), misplaced + _underived(doubtful, stated, handy)


def _is_a_share(figure: Figure, shares: Sequence[Known], prose: Prose) -> bool:
    """It is put as an average or as a part of a whole, and is one."""
    put = prose.has(_SHARE, prose.sentence(figure.start))
    return put and any(_fits(figure, known) for known in shares)


def _is_counting(figure: Figure, prose: Prose) -> bool:
    small = figure.kind == "bare" and figure.step == 1 and figure.value <= MAX_COUNTING
    # "12 XOM at $5" is a number of shares.
    return small and not any(
        mark.start == figure.end + 1 and prose.text.startswith((" at ", " @"), mark.end)
        for mark in prose.symbols
    )


def _is_personal(figure: Figure, prose: Prose) -> bool:
    """It is flatly said of the user's own money, and no example has been set up."""
    lead = range(prose.clause(figure.start).start, figure.start)
    return (
        prose.has(_OF_THE_USER, lead)
        and not prose.has(_SUPPOSING, range(figure.start))
        and not prose.has(r"\b(?:if|when|then)\b", prose.sentence(figure.start))
    )


def _counted_twice(found: Sequence[Known]) -> list[Known]:
    """The total with the cash added again."""
    totals = {known.key: known.value for known in found if known.account == _ALL}
    both = "total_value" in totals and "cash" in totals
    return [Known(totals["total_value"] + totals["cash"], "dollars")] if both else []


def _reversed(figure: Figure, matches: Sequence[Known], prose: Prose) -> bool:
    """A loss that is flatly called a gain, or the other way round."""
    said = figure.sign
    after = range(figure.end, figure.end + 30)
    for way, result, sign in (
        ("up|gained|rose|risen|climbed", "gain|profit", 1),
        ("down|lost|fell|fallen|dropped", "loss", -1),
    ):
        flat = rf"\b(?:{way}) (?:by |about )?|\ban? (?:[\w-]+ ){{0,2}}(?:{result}) of "
        if prose.follows(flat, figure.start) or prose.has(rf"^ (?:{result})\b(?![/:])", after):
            said = sign if not prose.has(r"^ from (?:its|the) ", after) else said
    return bool(said) and figure.step < 1 and all(known.sign == -said for known in matches)


def _of_another(
    figure: Figure, matches: Sequence[Known], found: Sequence[Known], prose: Prose
) -> bool:
    """An account's or a sector's figure, or a total, that is given as another one's."""
    sentence = prose.sentence(figure.start)
    owners = {known.account for known in matches}
    accounts = account_marks(prose, sorted({known.account for known in found} - {_ALL}))
    named = {mark.label for mark in accounts if mark.start in sentence}
    if figure.precise and (account := owner_of(figure, prose, accounts, nearby=True)):
        if _ALL in owners:
            alone = len(named) == 1 and not prose.follows(r"of (?:your|the) ", figure.start)
            return account not in owners and alone and not prose.has(_TOGETHER, sentence)
        return "" not in owners and account not in owners
    if all(known.key == "dividends" and not known.symbol for known in matches if known.key):
        symbols = [mark for mark in prose.symbols if mark.start in sentence]
        paid_by = r"[\d.,]+ (?:in dividends )?from "
        if len({mark.label for mark in symbols}) == 1 and prose.follows(paid_by, symbols[0].start):
            return figure.end < symbols[0].start < figure.end + 20 and not any(
                k.symbol for k in matches
            )
    sectors = {known.symbol for known in matches if known.symbol.istitle() and known.symbol[1:]}
    if figure.step > 0.01 or not sectors or any(m.start in sentence for m in prose.symbols):
        return False
    return owner_of(figure, prose, sector_marks(prose), nearby=True) not in ("", *sectors)


def _as_another(
    figure: Figure,
    matches: Sequence[Known],
    found: Sequence[Known],
    asked: Sequence[Known],
    facts: Sequence[Fact],
    prose: Prose,
) -> bool:
    """A true figure under the label of another measure."""
    keys = {known.key for known in matches} - {"", "open", "high", "low", "close"}
    if not keys and figure.kind == "percent" and any(k.key == "marginal_rate_pct" for k in found):
        keys = {"rate_pct"}  # A rate from the law, and the results say which one is the user's.
    # A coarse figure may be some other amount, and meet a tool's number by chance.
    sure = figure.precise or figure.step <= 0.01
    # Rates and limits are round, and exact. Gains have brackets of their own.
    if all(key.endswith(("rate_pct", "limit_pct")) for key in keys):
        own = prose.has(r"(?:tax|bracket|rate|limit|cap)", prose.sentence(figure.start))
        sure = sure or (own and not prose.has(r"gain|dividend", prose.sentence(figure.start)))
    sure = sure or any(fact.unit == figure.kind and figure.states(fact.value) for fact in facts)
    return (
        bool(keys and figure.value and sure)
        and (keys == {"income"} or not any(_fits(figure, known) for known in asked))
        and not prose.has(
            r"\b(?:if|next|were)\b", range(prose.sentence(figure.start).start, figure.start)
        )
        and mislabelled(figure, keys, prose)
    )


def _is_a_claim(figure: Figure, prose: Prose, figures_expected: bool) -> bool:
    one_share = figure.kind == "shares" and figure.value == 1
    example = not figures_expected and prose.has(_EXAMPLE, prose.sentence(figure.start))
    return not (
        figure.kind in ("duration", "year")
        or _is_counting(figure, prose)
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
    named = [mark for mark in prose.symbols if mark.start in sentence]
    # Of several symbols, each must have a clause and a figure to itself.
    clauses = [prose.clause(mark.start) for mark in named]
    alone = len({mark.label for mark in named}) == 1 or (
        len(set(clauses)) == len(clauses)
        and all(any(other.start in clause for other in prose.figures) for clause in clauses)
    )
    alone = alone or (figure.kind == "shares" and prose.text.startswith(" of ", figure.end))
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
            in_cents = figure.kind == "dollars" and figure.step <= 0.01
            options = (*near, *far) if figure.precise or in_cents else near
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


def _key(row: Json, name: str) -> str:
    """A field's name, with what the rest of its row adds to the meaning."""
    if name in ("amount", "unit_price") and str(row.get("type")) in _PAYMENTS:
        return _PAYMENTS[row["type"]]
    return name.replace("gain", f"{row['range']}_change") if "range" in row else name


def _walk(
    data: object, key: str, symbol: str, depth: int, planted: Sequence[str], account: str = ""
) -> Iterator[Known]:
    if isinstance(data, dict):
        symbol = str(data.get("symbol") or data.get("sector") or symbol)
        for name, item in data.items():
            whose = _ALL if not depth and name in _TOTALS else ""
            whose = str(data.get("name", "")) if key == "accounts" else whose
            yield from _walk(item, _key(data, str(name)), symbol, depth + 1, planted, whose)
    elif isinstance(data, list):
        yield Known(len(data), "bare")
        for item in data:
            yield from _walk(item, key, symbol, depth + (key in ("bars", "activities")), planted)
        rows = [item for item in data if isinstance(item, dict)]
        yield from _column_sums(rows if key != "bars" else [])
    elif isinstance(data, str):
        if data not in planted and " " in data and any(map(str.isdigit, data)):
            yield from _in_text(data)
    elif isinstance(data, int | float) and not isinstance(data, bool):
        handy = depth <= 1 or (bool(symbol) and depth == 2)
        sign = (data > 0) - (data < 0) if "gain" in key or "change" in key else 0
        sign = -1 if key in ("loss", "unrealized_loss") else sign
        yield Known(abs(data), _kind(key), symbol, handy, key in _WHOLES, sign, account, key)


def _column_sums(rows: Sequence[Json]) -> Iterator[Known]:
    """Of all the rows, of those of each type, such as the sales, and of one symbol's of a type."""
    groups: dict[tuple[str, str], list[Json]] = {("", ""): list(rows)}
    for row in (row for row in rows if "type" in row):
        for symbol in {"", str(row.get("symbol", ""))}:
            groups.setdefault((str(row["type"]), symbol), []).append(row)
    for (kind, symbol), group in sorted(groups.items(), key=lambda pair: pair[0]):
        for name in group[0] if len(group) > 1 else ():
            column = [row[name] for row in group if type(row.get(name)) in (int, float)]
            key = _key({"type": kind}, str(name))
            yield Known(abs(sum(column)), _kind(name), symbol, key=key)
