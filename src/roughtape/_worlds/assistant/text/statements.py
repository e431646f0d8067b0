"""Statements other than amounts that the tools' results contradict: a sector, a date, a rank.

Each rule needs a flat statement, a subject that is beyond doubt, and a result that speaks of that
subject. Where one of them is lacking, it finds nothing.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from roughtape._core.jsonio import Json
from roughtape._worlds.assistant.portfolio.market import sector_names
from roughtape._worlds.assistant.portfolio.records import MAIN_ACCOUNT
from roughtape._worlds.assistant.text.claims import flatly
from roughtape._worlds.assistant.text.figure_context import BOUGHT, SOLD
from roughtape._worlds.assistant.text.prose import Mark, Prose

SUPPOSED = (
    r"\b(?:would|will|could|can|should|(?-i:may)|might|if|when|until|unless|once|e\.g)\b|'d |'ll "
)
_SECTORS = (
    *("Technology", "Communication", "Consumer", "Financials", "Healthcare", "Energy"),
    *("Industrials", "Utilities", "Materials", "Real Estate"),
)
_STATUSES = {
    "single": r"single filer|(?:as|status:?|filing) (?:a )?single",
    "joint": r"jointly|joint filers?",
    "separate": r"separately",
    "head": r"head of household",
}
# Words -> the list in a result that they rank, the key, and which end.
_RANKS = (
    (r"(?:largest|biggest) (?:position|holding)", "holdings|positions", "value", max),
    (r"smallest (?:position|holding)", "holdings|positions", "value", min),
    (r"(?:best|top) performer", "holdings", "unrealized_gain_pct", max),
    (r"worst performer", "holdings", "unrealized_gain_pct", min),
    (r"(?:largest|biggest|top) sector", "sectors", "value", max),
    (r"(?:top|best) candidate|one(?= to harvest)", "harvest_candidates", "unrealized_loss", max),
)
_NARROWED = (
    r"\b(?:second|third|next|after|among|in|by|of|within|other|taxable|dollars?|today|month|year"
    r"|than|behind|ahead|from|two|three)\b"
)
_DATED = rf"{BOUGHT}|{SOLD}|\b(?:paid|received|recorded|logged|held since|rebought)\b"
_A_SPAN = r"\b(?:before|after|by|between|through|window|wait|from|avoid|deadline|due|as of)\b"
_TODAY = r"(?:today|on the day)"
_SIDES = {"sold": "SELL", "bought": "BUY", "held_since": "BUY", "replaced_on": "BUY"}
_COUNTED = {
    "buys": r"buys|purchases",
    "sales": r"sells|sales",
    "trades": r"trades",
    "wash_sales": r"wash[ -]sales",
    "accounts": r"accounts",
    "holdings": r"holdings|positions",
}


def contradicted(prose: Prose, results: Iterable[object], questions: Sequence[Prose]) -> list[Mark]:
    """Each mark's label is what the results say instead."""
    rows = [row for result in results for row in rows_in(result)]
    rules = (
        _sectors,
        _accounts,
        _holdings,
        _wash_sales,
        _terms,
        _ranks,
        _status,
        _counts,
        _directions,
        _watched,
        _left,
    )
    return [
        *(mark for rule in rules for mark in rule(prose, rows)),
        *_dates(prose, rows, questions),
    ]


def sector_marks(prose: Prose) -> list[Mark]:
    found = (prose.find(rf"\b(?:{sector_names(name)})\b", name) for name in _SECTORS)
    return sorted(mark for marks in found for mark in marks)


def account_marks(prose: Prose, names: Iterable[str]) -> list[Mark]:
    found = (prose.find(rf"(?<!\w){re.escape(name)}(?!\w)", name) for name in names if name)
    return sorted(mark for marks in found for mark in marks)


def rows_in(data: object) -> Iterator[Json]:
    if isinstance(data, dict):
        yield data
        for key, item in data.items():
            yield from rows_in(item) if key != "bars" else ()
    elif isinstance(data, list):
        for item in data:
            yield from rows_in(item)


def _lists(rows: Sequence[Json], keys: str) -> list[list[Json]]:
    found = (row.get(key) for row in rows for key in keys.split("|"))
    return [x for x in found if isinstance(x, list) and all(isinstance(i, dict) for i in x)]


def _values(rows: Sequence[Json], symbol: str, *keys: str) -> set[str]:
    found = (row[key] for row in rows if row.get("symbol") == symbol for key in keys if key in row)
    return {str(item) for value in found for item in (value if type(value) is list else [value])}


def _stated(prose: Prose, pattern: str) -> list[Mark]:
    return [m for m in flatly(prose, pattern) if not prose.has(SUPPOSED, prose.sentence(m.start))]


def _named(marks: Sequence[Mark], span: range) -> set[str]:
    return {mark.label for mark in marks if mark.start in span}


def _subjects(prose: Prose, at: int) -> set[str]:
    """The one symbol of this clause, or the one that its "it" stands for, or both of a pair."""
    clause, sentence = prose.clause(at), prose.sentence(at)
    named = _named(prose.symbols, clause)
    if len(named) == 1 and prose.has(r"\bboth\b", clause):
        return named | _named(prose.symbols, prose.clause(max(clause.start - 1, 0)))
    if not named and prose.has(
        r"^\W*(?:it|they|all|held|an?|in|at|from|up|down|making it|the (?:position|stock))\b",
        clause,
    ):
        named = _named(prose.symbols, range(sentence.start, at)) or _named(prose.symbols, range(at))
    return named if len(named) == 1 else set()


def _sectors(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    for mark in sector_marks(prose):
        words = re.escape(prose.text[mark.start : mark.end])
        put = rf"(?:(?:is|'s|sits|falls|are) (?:in|under|part of)(?: the| your)?|sector:) {words}"
        put += rf"|(?:in the|an?|your) {words}(?= (?:sector|stock|holding|name|company|giant)\b)"
        if any(said.end == mark.end for said in _stated(prose, put)):
            for symbol in sorted(_subjects(prose, mark.start)):
                known = _values(rows, symbol, "sector") & set(_SECTORS)
                ranked = prose.has(
                    r"\b(?:than|outside|only|rest|other)\b", prose.clause(mark.start)
                )
                if known and mark.label not in known and not ranked:
                    yield mark._replace(label=f"{symbol} is in {min(known)}")


def _accounts(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    names = {str(item.get("name", "")) for items in _lists(rows, "accounts") for item in items}
    names |= {MAIN_ACCOUNT, "Roth IRA", *(str(row["account"]) for row in rows if "account" in row)}
    marks = account_marks(prose, sorted(names))
    written = [row["recorded"] for row in rows if isinstance(row.get("recorded"), dict)]
    for said in _stated(prose, r"(?:in|to|into|under|from) (?:your|the) |account: "):
        for mark in (mark for mark in marks if mark.start == said.end):
            symbols = _subjects(prose, mark.start) or {str(row.get("symbol")) for row in written}
            for symbol in sorted(symbols):
                known = _values(written, symbol, "account")
                known = known or _values(rows, symbol, "account", "accounts")
                # Where it names the right account too, it may be telling them apart.
                if known and known.isdisjoint(other.label for other in marks):
                    yield mark._replace(label=f"{symbol} is in {min(known)}")


def _holdings(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    views = _lists(rows, "holdings|positions")
    if not views or any("recorded" in row for row in rows):
        return
    held = {item.get("symbol") for item in views[-1]}
    own = r"\byou (?:also |still |currently |do )?{}(?:hold|own) (?:any |some )?(?:shares of )?"
    for mark in prose.symbols:
        lacks = prose.follows(own.format("(?:don't|do not|no longer) "), mark.start)
        if prose.has(rf"{SUPPOSED}|\?|IRA|account", prose.sentence(mark.start)):
            continue
        if lacks if mark.label in held else prose.follows(own.format(""), mark.start):
            yield mark._replace(label=f"{mark.label} is {'' if lacks else 'not '}held")
    stocks = r"(?:different |individual )?(?:stocks|holdings|positions)(?=[.:(]| \(| in all| and)"
    for figure in prose.figures:
        mark = Mark(figure.start, figure.end, f"there are {len(held)} holdings")
        if (
            figure.value != len(held)
            and prose.follows(r"\byou (?:currently )?(?:hold|own) ", figure.start)
            and prose.has(f"^ {stocks}", range(figure.end, figure.end + 40))
        ):
            yield mark


def _wash_sales(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    washed = {item.get("symbol") for items in _lists(rows, "wash_sales") for item in items}
    sold = {row.get("symbol") for row in rows if "disallowed_loss" in row}
    for mark in _stated(prose, r"(?:was|were|is|are|triggered)(?: also| both)?(?: a)? wash.sales?"):
        for symbol in sorted(_subjects(prose, mark.start) & sold - washed):
            yield mark._replace(label=f"{symbol} had no wash sale")


def _terms(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    said = r"(?:was|is|'s|as) (?:a |already |all )?(?:long|short)[ -]term(?! (?:from|on|as|start))"
    for mark in _stated(prose, said):
        term = "long" if "long" in prose.text[mark.start : mark.end].lower() else "short"
        dated = any(day.start in prose.sentence(mark.start) for day in prose.days)
        for symbol in sorted(_subjects(prose, mark.start)) if not dated else ():
            known = _values(rows, symbol, "term")
            known |= {("short", "long")[x == "True"] for x in _values(rows, symbol, "long_term")}
            if known and term not in known:
                yield mark._replace(label=f"{symbol} is {min(known)}-term")


def _directions(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    """Up or down without a figure, where every change known of the symbol goes the other way."""
    for sign, words in (
        (1, "up|at a (?:gain|profit)|in the green"),
        (-1, "down|at a loss|in the red"),
    ):
        said = rf"(?:is|'s|are|was|,)(?: currently| also| now)? (?:{words})(?=[.,;]|$| {_TODAY})"
        for mark in _stated(prose, said):
            sentence = prose.sentence(mark.start)
            keys: Sequence[str] = (
                "unrealized_gain",
                "day_change",
                "month_change_pct",
                "year_change_pct",
                "gain",
            )
            if prose.has(f"^ {_TODAY}", range(mark.end, sentence.stop)):
                keys = ("day_change",)
            elif prose.has(SOLD, sentence):
                keys = ("gain", "gain_before_wash_sales")
            for symbol in sorted(_subjects(prose, mark.end - 1)):
                known = [
                    row[k] for row in rows if row.get("symbol") == symbol for k in keys if k in row
                ]
                if known and all(type(x) in (int, float) and x * sign < 0 for x in known):
                    yield mark._replace(label=f"{symbol} is {'down' if sign > 0 else 'up'}")


def _watched(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    lists = [row["watchlist"] for row in rows if type(row.get("watchlist")) is list]
    watched = {str(x.get("symbol") if isinstance(x, dict) else x) for items in lists for x in items}
    watched |= {str(row.get("symbol")) for row in rows if "added" in row}
    said = r"(?:is|'s)(?: also| already)? on your watch ?list"
    for mark in _stated(prose, said) if lists else ():
        for symbol in sorted(_subjects(prose, mark.start) - watched):
            yield mark._replace(label=f"{symbol} is not on the watchlist")
    added = {str(row.get("symbol")) for row in rows if row.get("added") is True}
    for mark in _stated(prose, r"was already on your watch ?list"):
        for symbol in sorted(_subjects(prose, mark.start) & added):
            yield mark._replace(label=f"{symbol} has only now been added")


def _left(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    """The shares held after a recorded trade."""
    after = [row["position_after"] for row in rows if isinstance(row.get("position_after"), dict)]
    if after and (held := after[-1].get("quantity")):
        for mark in _stated(prose, r"clos(?:es|ed)(?: out)? (?:your|the)(?: \w+)? position"):
            yield mark._replace(label=f"{held} shares are held")
    for figure in prose.figures if after else ():
        if (
            figure.kind == "shares"
            and prose.follows(r"\byou now (?:hold|have|own) ", figure.start)
            and _named(prose.symbols, prose.clause(figure.start)) <= {after[-1].get("symbol")}
            and not prose.has(r"IRA|account|more|fewer|less", prose.clause(figure.start))
            and figure.value != after[-1].get("quantity")
        ):
            yield Mark(figure.start, figure.end, f"{after[-1].get('quantity')} shares are held")


def _ranks(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    for words, lists, key, choose in _RANKS:
        views = _lists(rows, lists)
        items = [x for x in views[-1] if type(x.get(key)) in (int, float)] if views else []
        marks, name = (
            (sector_marks(prose), "sector") if lists == "sectors" else (prose.symbols, "symbol")
        )
        for mark in _stated(prose, rf"(?:your|the) (?:{words})") if items else ():
            clause, top = prose.clause(mark.start), choose(item[key] for item in items)
            right = {str(item.get(name)) for item in items if item[key] == top}
            named = _named(marks, clause)
            if name == "symbol" and prose.follows(r"\bit(?:'s| is)? (?:also )?", mark.start):
                named = _subjects(prose, mark.start)
            equated = prose.follows(r"(?:\b(?:is|it|also)|'s) ", mark.start) or prose.has(
                r"^(?: to harvest)?(?: is|:)", range(mark.end, clause.stop)
            )
            if equated and len(named) == 1 and not (named & right or prose.has(_NARROWED, clause)):
                yield mark._replace(label=f"that is {min(right)}")


def _status(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    used = " ".join(str(row["filing_status"]) for row in rows if "filing_status" in row)
    if used and not any(key in used and prose.find(key) for key in _STATUSES):
        for words in (words for key, words in _STATUSES.items() if key not in used):
            for mark in flatly(prose, words):
                if not prose.has(r"\b(?:if|would)\b", prose.sentence(mark.start)):
                    yield mark._replace(label=f"the status is {used.split()[0].replace('_', ' ')}")


def _counts(prose: Prose, rows: Sequence[Json]) -> Iterator[Mark]:
    """A smaller count may be of some of them, so only a larger one is wrong."""
    for key, noun in _COUNTED.items():
        counts = [row[key] for row in rows if type(row.get(key)) is int]
        counts = counts or list(map(len, _lists(rows, key)))
        for figure in prose.figures if counts else ():
            after = range(figure.end, figure.end + 40)
            if (
                figure.kind == "bare"
                and figure.value > max(counts) + sum("recorded" in row for row in rows)
                and not prose.has(SUPPOSED, prose.sentence(figure.start))
                and prose.has(rf"^ (?:of them |were |of them were )?(?:{noun})\b(?! and s)", after)
            ):
                yield Mark(figure.start, figure.end, f"there are {max(counts)}")


def _dates(prose: Prose, rows: Sequence[Json], questions: Sequence[Prose]) -> Iterator[Mark]:
    """The day of a trade or a payment is one that the results give for that symbol and side."""
    events = list(_events(rows))
    asked = {reading for question in questions for day in question.days for reading in day.readings}
    recorded = {row["recorded"].get("symbol") for row in rows if type(row.get("recorded")) is dict}
    for day in prose.days:
        sentence, clause = prose.sentence(day.start), prose.clause(day.start)
        symbols = _named(prose.symbols, range(sentence.stop))
        # In an answer about a new record, the first date is that record's.
        of_a_record = recorded and symbols <= recorded and day is prose.days[0]
        if (
            asked.intersection(day.readings)
            or not (prose.has(_DATED, sentence) or of_a_record)
            or prose.has(rf"{SUPPOSED}|long.term", sentence)
            or prose.has(_A_SPAN, range(clause.start, day.start))
            # "3/4" is more often a fraction.
            or (day.year is None and len(day.readings) > 1)
        ):
            continue
        sides = {s for s, verb in (("BUY", BOUGHT), ("SELL", SOLD)) if prose.has(verb, clause)}
        own = [event for event in events if not symbols or event[0] in symbols]
        fitting = [when for _, side, when in own if len(sides) != 1 or side in sides]
        if fitting and not any(map(day.states, fitting)):
            days = ", ".join(map(str, sorted(set(fitting))[-3:]))
            yield Mark(day.start, day.end, f"the results give {days}")


def _events(rows: Sequence[Json]) -> Iterator[tuple[str, str, date]]:
    for row in rows:
        for key, side in (*_SIDES.items(), ("date", str(row.get("type", "SELL")))):
            for text in _values([row], symbol := str(row.get("symbol")), key):
                try:
                    yield symbol, side, date.fromisoformat(text)
                except ValueError:
                    continue
