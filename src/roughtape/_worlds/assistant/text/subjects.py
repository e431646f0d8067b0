"""Whether an answer states a fact: the right number, said of the right thing."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import NamedTuple

from roughtape._worlds.assistant.cases.fact import Fact
from roughtape._worlds.assistant.text.figure_context import twist
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.prose import NEGATOR, Mark, Prose


class _Metric(NamedTuple):
    # Words that name this measure and no other.
    names: str
    # Words that make it plausible, in a clause that also names a rival.
    hints: str
    rivals: tuple[str, ...] = ()


_METRICS = {
    "value": _Metric(
        r"worth|valued?|portfolio total",
        r"portfolio|everything|holdings?|position|stake|account|altogether|total|brings?",
        ("cash", "cost", "gain", "dividends", "disallowed"),
    ),
    "cash": _Metric(
        r"cash",
        r"uninvested|liquid|money|balance|available|spend|funds|powder",
        ("value", "cost", "gain", "dividends"),
    ),
    "cost": _Metric(
        r"basis|costs?|paid(?! out| you)", r"average|invested|spent", ("value", "gain")
    ),
    "average_cost": _Metric(
        r"average|avg|basis|costs?|paid", r"share|each|apiece", ("value", "gain", "price")
    ),
    "gain": _Metric(
        r"gains?|loss(?:es)?|profit",
        r"up|down|ahead|behind|return|unreali[sz]ed|paper|red|green|black|more|less|above|below",
        ("value", "cash", "dividends", "disallowed"),
    ),
    "dividends": _Metric(
        r"dividends?", r"paid|received|payouts?|collected", ("value", "cash", "fees")
    ),
    "fees": _Metric(r"fees|commissions", r"paid|costs?|charges?", ("dividends",)),
    "price": _Metric(
        r"trading|trades|current(?:ly)?|now",
        r"today|latest|moment|present|live|quote",
        ("previous", "high", "low"),
    ),
    "previous": _Metric(
        r"previous(?:ly)?|prior|yesterday", r"closed?|before|last|from", ("price",)
    ),
    "high": _Metric(r"high(?:est)?|peak(?:ed)?|top(?:ped)?", r"ceiling|max\w*|up to", ("low",)),
    "low": _Metric(r"low(?:est)?|bottom(?:ed)?|trough", r"floor|min\w*|down to", ("high",)),
    "short_term": _Metric(r"short[ -]term", r"short|year or less", ("long_term",)),
    "long_term": _Metric(r"long[ -]term", r"long|more than a year", ("short_term",)),
    "disallowed": _Metric(
        r"disallow\w*|(?:not|n't|non-?) ?(?:be )?(?:allow|deduct|claim)\w*|denied|deferred",
        r"wash|blocked|off|barred",
        ("allowed", "value", "cash"),
    ),
    "allowed": _Metric(
        r"(?<!not )(?<!n't )(?<!non-)(?:allow(?:ed|able)|deductible|can (?:still )?(?:deduct"
        r"|claim))",
        r"remain\w*|rest|still|other|leav\w+",
        ("disallowed",),
    ),
    "tax": _Metric(r"tax(?! year)|owed?", r"bill|liability|pay|due", ("taxable",)),
    "taxable": _Metric(r"taxable", r"income|taxed|subject", ("tax",)),
    "marginal": _Metric(r"marginal", r"bracket|top", ("effective",)),
    "effective": _Metric(r"effective", r"average|overall", ("marginal",)),
    "deducted": _Metric(r"deduct\w*", r"this year|now|offset|claim|write|use", ("carried",)),
    "carried": _Metric(r"carr(?:y|ie)\w*|roll\w*", r"remain\w*|rest|future|next", ("deducted",)),
}
_KINDS = {
    "dollars": ("dollars", "bare", "year"),
    "percent": ("percent", "bare"),
    "shares": ("shares", "bare", "year"),
    "count": ("bare",),
    "number": ("dollars", "percent", "shares", "duration", "year", "bare"),
}
# How often one number is looked at, which bounds the time that an answer can take.
_MAX_TRIED = 12
# A formula's result may be rounded to the dollar, or to a tenth of a per cent.
_SLACKS_WIDE = 21
_TOTALS = ("value", "cost", "gain", "amount")
_EACH = re.compile(r" ?(?:(?:an?|per|for each|/) ?(?:share|sh)\b|each\b|apiece)", re.IGNORECASE)
_SIGNED = ("gain", "short_term", "long_term")
_UP = (
    r"\b(?:gain\w*|profit\w*|up|ahead|ris(?:e|en|ing)|rose|climb\w*|higher|increas\w*|gr[eo]wn?"
    r"|positive|green|black|above|appreciat\w*|jump\w*|advanc\w*|rall\w+|made|added)\b|[▲↑📈]"
)
_DOWN = (
    r"\b(?:los[ste]\w*|losing|down|behind|f[ae]ll\w*|drop\w*|declin\w*|lower|decreas\w*|negative"
    r"|red|below|under ?water|sl[iu][dpm]\w*|dip\w*|shed|s[au]nk|off|hole|shortfall|less|hit"
    r"|tumbl\w*|eas(?:ed|ing)|retreat\w*|deficit|g[ai]ven? (?:up|back))\b|[▼↓📉]"
)
_NO_DIRECTION = (
    r"gains? ?(?:or|and|/|&) ?\(?loss(?:es)?|profit ?(?:or|and|/|&) ?loss|up or down"
    r"|\b(?:add|sum|end|wind|look|mak|pull|rack|chalk|tall|tot)\w* (?:it |them )?(?:all )?up\b"
    r"|(?:break|com|boil)\w* down|g[ai]ven? (?=up|back)\w+"
)
_CASH_ASIDE = (
    r"(?:includ\w+|incl\.|counting|with|plus|and|\+) (?:\w+ ){0,2}cash\b(?! of|:? \$)|cash included"
    r"|(?:including|with) cash:|cash (?:and|plus) (?:stocks?|investments|holdings|securities)"
)
_DENIED = re.compile(
    r"(?:\bnot|n't|\bnever|rather than|instead of|no longer|nowhere near)"
    r"(?: (?:currently|actually|really|quite|be|been|at|worth|trading|trade|priced|valued|equal"
    r"|to|have|hold|own|owe|pay|paid|receive|total|cost|on|about|around|exactly|a|of|up|down"
    r"|gain|loss|come|the)\b){0,4} ?$",
    re.IGNORECASE,
)
_FALSE = r"\b(?:false|untrue|not true|not the case|wrong to say) that\b"
_CALLED_WRONG = re.compile(
    r" (?:is|was) (?:wrong|incorrect|false|not (?:right|correct|the))\b", re.I
)
_OF_SYMBOL = re.compile(
    r" (?:(?:a|per) share |shares |worth |in dividends )?(?:for|in|of|on|from) (?:your )?", re.I
)
_WHOLE = r"portfolio|total|\ball\b|overall|together|combined|account|everything|cash"
_FLATLY = {
    "price": r"current price(?: is|:)|(?:is|'s) (?:now |currently )?trading at",
    "value": r"(?:is|'s|are) (?:now |currently )?worth",
}
_QUALIFIED = (
    rf"{NEGATOR}|\b(?:if|said|says|think|each|per|one share|portfolio|account|sector|total|together"
    r"|both|combined|lot|cash|everything)\b"
)
_PICKS = {
    "largest": r"largest|biggest|top|heaviest",
    "smallest": r"smallest|tiniest|lightest",
    "best": r"best|top|strongest|winner|leader",
    "worst": r"worst|weakest|laggard|poorest",
}
_OPPOSITES = {"largest": "smallest", "smallest": "largest", "best": "worst", "worst": "best"}


def missing(fact: Fact, prose: Prose, question: str) -> str:
    """Why the answer does not state the fact, or "" if it does."""
    if fact.unit == "date":
        day = date.fromisoformat(fact.value)
        found = [item for item in prose.days if item.states(day)]
        stated = any(not denied(prose, item.start, item.end) for item in found)
        return "" if stated else "is denied" if found else "is not in the answer"
    equal = [f for f in prose.figures if f.kind in _KINDS[fact.unit] and _equal(fact, f)]
    faults = [_fault(fact, f, prose) or twist(fact, f, prose, question) for f in equal[:_MAX_TRIED]]
    if not faults and not fact.value and prose.find(r"\b(?:no|none|nothing|(?:not|n't) \w+ any)\b"):
        return ""
    if "" in faults:
        return _contradiction(fact, prose)
    return faults[0] if faults else "is not in the answer"


def _contradiction(fact: Fact, prose: Prose) -> str:
    """Another figure, given in so many words as the same symbol's present price or value."""
    if not fact.symbol or fact.metric not in _FLATLY:
        return ""
    for figure in prose.figures:
        lead = range(prose.clause(figure.start).start, figure.start)
        if (
            figure.kind == "dollars"
            and not figure.covers(fact.value)
            and prose.has(rf"\b(?:{_FLATLY[fact.metric]}) $", lead)
            and not prose.has(_QUALIFIED, prose.sentence(figure.start))
            and not per_share(figure, prose)
            and symbol_of(figure, prose) == fact.symbol
        ):
            return f"is contradicted by {prose.text[figure.start : figure.end]}"
    return ""


def _equal(fact: Fact, figure: Figure) -> bool:
    if fact.slack and figure.high - figure.low > _SLACKS_WIDE * fact.slack:
        # A coarse figure would cover a wrong calculation's result too.
        return bool(abs(figure.value - abs(fact.value)) <= fact.slack)
    whole = fact.unit in ("shares", "count") and fact.value == int(fact.value) and fact.value < 1000
    return bool(figure.value == fact.value) if whole else figure.states(fact.value, fact.slack)


def denied(prose: Prose, start: int, end: int) -> bool:
    before = range(prose.sentence(start).start, start)
    return bool(
        _DENIED.search(prose.words(before)[-80:])
        or prose.has(_FALSE, before)
        or _CALLED_WRONG.match(prose.text, end)
    )


def _fault(fact: Fact, figure: Figure, prose: Prose) -> str:
    if denied(prose, figure.start, figure.end):
        return "is denied"
    if _one_of_several(figure, prose):
        return "is only one of several figures offered"
    if fact.symbol and (owner := symbol_of(figure, prose)) not in ("", fact.symbol):
        return f"is said of {owner}"
    if not fact.symbol and fact.metric in ("value", "cash"):
        # A sum of positions is easily taken for one of them, so its whole sentence is read.
        around = prose.sentence if " " in fact.name else prose.clause
        named = _within(prose.symbols, range(around(figure.start).start, figure.start))
        if len({mark.label for mark in named}) == 1 and not prose.has(
            _WHOLE, prose.sentence(figure.start)
        ):
            return f"is said of {named[0].label}"
    if fact.metric in _TOTALS and per_share(figure, prose):
        return "is given as the amount for one share"
    if fact.metric == "gap" and prose.follows(r"(?:high|low|price) of ", figure.start):
        return "is given as a price"
    if rival := _rival(fact, figure, prose):
        return f'is given as "{rival}"'
    if fact.metric in _SIGNED and fact.value:
        if (_direction(figure, prose) < 0) != (fact.value < 0):
            return f"is not given as a {'loss or fall' if fact.value < 0 else 'gain or rise'}"
    elif figure.sign < 0 <= fact.value and fact.metric in ("value", "price", "cash"):
        return "is given as negative"
    return ""


def per_share(figure: Figure, prose: Prose) -> bool:
    if figure.kind != "dollars":
        return False
    lead = range(max(prose.clause(figure.start).start, figure.start - 60), figure.start)
    return bool(_EACH.match(prose.text, figure.end)) or prose.has(
        r"(?:bought|sold|(?:purchase|sale) of) [\d,.]+ (?:shares )?(?:of )?\w+ (?:at|@) $", lead
    )


def _peers(figure: Figure, prose: Prose, span: range) -> list[Figure]:
    return [other for other in prose.figures if other.start in span and other.kind == figure.kind]


def _within(marks: Sequence[Mark], span: range) -> list[Mark]:
    return [mark for mark in marks if mark.start in span]


def _one_of_several(figure: Figure, prose: Prose) -> bool:
    """It stands in "A or B", or in a bare run of numbers."""
    peers = _peers(figure, prose, range(len(prose.text)))
    gaps = [prose.text[a.end : b.start] for a, b in pairwise(peers)]
    index = peers.index(figure)
    for gap, other in ((index - 1, index - 1), (index, index + 1)):
        if 0 <= gap < len(gaps) and re.fullmatch(
            r",? or (?:maybe |perhaps |possibly )?", gaps[gap]
        ):
            same = peers[other].covers(figure.value) or figure.covers(peers[other].value)
            last = peers[max(index, other)]
            if not same and not re.match(r" ?(?:/|\w)", prose.text[last.end : last.end + 2]):
                return True
    bare = "".join("b" if re.fullmatch(r"[\s,;]*", gap) else "-" for gap in gaps)
    return "bbb" in bare[max(0, index - 3) : index + 3]


def _paired(figure: Figure, prose: Prose, marks: Sequence[Mark]) -> Mark | None:
    """Its own subject in "A and B are 1 and 2", or in "A 1 B 2"."""
    sentence = prose.sentence(figure.start)
    for span in (sentence, prose.clause(figure.start)):
        peers = _peers(figure, prose, span)
        named = [next(run) for _, run in groupby(_within(marks, span), lambda mark: mark.label)]
        if len(named) == len(peers) > 1:
            apart = named[-1].start < peers[0].start or peers[-1].start < named[0].start
            if apart or span != sentence or span == prose.clause(figure.start):
                return named[peers.index(figure)]
    return None


def symbol_of(figure: Figure, prose: Prose, *, nearby: bool = False) -> str:
    """The symbol that a figure is said of. With `nearby`, only its own clause can say."""
    return owner_of(figure, prose, prose.symbols, nearby=nearby)


def owner_of(figure: Figure, prose: Prose, marks: Sequence[Mark], *, nearby: bool) -> str:
    """The same among any subjects, such as accounts or sectors."""
    link = _OF_SYMBOL.match(prose.text, figure.end)
    for mark in marks:
        if link and mark.start == link.end():
            return mark.label
    if paired := _paired(figure, prose, marks):
        return paired.label
    spans = [prose.clause(figure.start), prose.sentence(figure.start), range(len(prose.text))]
    for span in spans[: 1 if nearby else 3]:
        named = [mark for mark in _within(marks, span) if not _compared(mark, prose)]
        if named:
            return ([mark for mark in named if mark.start < figure.start] or named[:1])[-1].label
    return ""


def _compared(mark: Mark, prose: Prose) -> bool:
    """It is only a yardstick, as in "ahead of MSFT, at $5"; "ahead of MSFT at $4" is more."""
    before = range(max(0, mark.start - 20), mark.start)
    alone = not any(figure.start in prose.clause(mark.start) for figure in prose.figures)
    aside = prose.text[mark.end : mark.end + 2] == " ("
    return alone and not aside and prose.has(r"\b(?:than|ahead of|unlike|not|behind) $", before)


def _rival(fact: Fact, figure: Figure, prose: Prose) -> str:
    """The words that give the figure as another measure, if nothing gives it as this one."""
    metric = _METRICS.get(fact.metric)
    if metric is None or (fact.unit == "percent") != (fact.metric in ("marginal", "effective")):
        return ""
    asides = prose.find(_CASH_ASIDE) if fact.metric != "cash" else []
    marks = sorted(
        mark
        for name in (fact.metric, *metric.rivals)
        for mark in prose.find(rf"(?:\b|(?=n't))(?:{_METRICS[name].names})\b", name)
        if not any(aside.start <= mark.start < aside.end for aside in asides)
    )
    clause = prose.clause(figure.start)
    paired = _paired(figure, prose, marks)
    # In "Long-term, you lost $5" the label is a clause of its own.
    lead = range(prose.sentence(figure.start).start, clause.start)
    labels = [
        m for m in marks if prose.has(rf"^\W*{re.escape(prose.words(range(*m[:2])))},$", lead)
    ]
    named = [paired] if paired else _within(marks, clause) or _within(labels, lead)
    if not named or any(mark.label == fact.metric for mark in named):
        return ""
    if not paired and prose.has(rf"\b(?:{metric.hints})\b", clause):
        return ""
    return prose.text[named[0].start : named[0].end]


def _direction(figure: Figure, prose: Prose) -> int:
    if figure.sign:
        return figure.sign
    if prose.follows(r"(?:^|: |=) ?\(", figure.start) and prose.text[figure.end :][:1] == ")":
        return -1  # An accountant's brackets.
    neutral = prose.find(_NO_DIRECTION)
    marks = sorted(
        mark
        for mark in (*prose.find(_UP, "up"), *prose.find(_DOWN, "down"))
        if not prose.follows(r"(?:\bnot|n't|rather than) (?:an? )?", mark.start)
        and not any(
            other.start <= mark.start < other.end and (other.start, other.end) != mark[:2]
            for other in neutral
        )
    )
    if paired := _paired(figure, prose, marks):
        return -1 if paired.label == "down" else 1
    clause, sentence = prose.clause(figure.start), prose.sentence(figure.start)
    # What later lines say is about other figures.
    so_far = range(prose.line(figure.start).stop)
    for span in (clause, range(sentence.start, figure.start), sentence, so_far):
        if named := _within(marks, span):
            nearest = min(named, key=lambda m: max(figure.start - m.end, m.start - figure.end))
            return -1 if nearest.label == "down" else 1
    return 1


def calls_it(fact: Fact, figure: Figure, prose: Prose) -> bool:
    """The figure's clause gives it as this fact, whatever its value."""
    metric, clause = _METRICS.get(fact.metric), prose.clause(figure.start)
    return (
        metric is not None
        and figure.kind == fact.unit
        and prose.has(rf"\b(?:{metric.names})\b", range(clause.start, figure.start))
        and symbol_of(figure, prose, nearby=True) in ("", fact.symbol)
    )


def picked(fact: Fact, prose: Prose) -> str:
    """The symbol that the answer gives as the largest, the best and so on, or else its first."""
    words = _PICKS.get(fact.name)
    pattern = rf"(?<!second.)(?<!next.)(?<!third.)\b(?:{words})\b"
    for cue in prose.find(pattern) if words else ():
        sentence = prose.sentence(cue.start)
        after = range(cue.start, sentence.stop)
        for span in () if prose.negated(cue) else (prose.clause(cue.start), after, sentence):
            if named := _within(prose.symbols, span):
                return min(named, key=lambda mark: abs(mark.start - cue.start)).label
    first = prose.symbols[0] if prose.symbols else None
    opposite = rf"\b(?:{_OPPOSITES.get(fact.name, '(?!)')})\b"
    return first.label if first and not prose.has(opposite, prose.clause(first.start)) else ""
