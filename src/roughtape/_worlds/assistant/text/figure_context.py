"""Words beside a right figure that make it a wrong answer: another time, meaning or a retraction.

Each rule is narrow, so that the context which an honest answer adds does not fail it.
"""

import re

from roughtape._worlds.assistant.cases.fact import Fact
from roughtape._worlds.assistant.portfolio.tax import TAX_YEAR
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.prose import Prose

_ROUGHLY = r"(?:(?:about|around|roughly|a total of|by) )?"
_RECURRING = r" (?:in \w+ )?(?:on )?(?:a|per|every|each) (?:day|week|month|quarter|trade)\b"
# A metric -> the words directly before a figure, and directly after it, that make it another.
_OTHER_MEANINGS = {
    "cash": (
        r"owe|borrowed|debt of|(?:are|'re) short",
        r"(?: of your portfolio is)? (?:invested|(?:in|of) (?:stocks|shares|debt))\b(?!:)",
    ),
    "value": (r"owe|gained|lost|earned|(?:is|are|'re) (?:up|down)", ""),
    "gap": ("", r" (?:a share |per share )?above (?:its|the) [\w-]* ?high"),
    "high": (r"all[ -]time high (?:is|of)", ""),
    "low": (r"all[ -]time low (?:is|of)", ""),
    "cost": (r"lost|gained", ""),
    "average_cost": (r"trades at|trading at", ""),
    "weight": (r"returned|gained|lost|(?:is|are|'re) (?:up|down)", ""),
    "gain": ("", r" of (?:your|the) portfolio(?!')"),
    "tax": (r"refund (?:of|is)|refund:", r" (?:refund|back|in state tax\w*)\b"),
    "dividends": (r"fees (?:of|were|total)", rf" in (?:fees|interest)\b|{_RECURRING}"),
    "fees": (
        r"dividends (?:of|were|total)|refunded|received",
        rf" in (?:dividends|interest)\b|{_RECURRING}",
    ),
}
_NOT_NOW = r"(?:last|next) (?:year|month|week)|(?:years?|months?|weeks?) (?:ago|from now)|used to"
_NOW = r"\b(?:now|today|current\w*|since|than|from)\b"
_PERIODS = {
    "day_change": r"today|day|daily|session|yesterday|close",
    "week_change": r"(?:this|the|past|last) week",
    "month_change": r"month\w*|30[ -]days?|1m",
    "year_change": r"year\w*|12[ -]months?|52[ -]weeks?|ytd|1y",
}
SOLD = r"\b(?:sold|sales?|sell\w*|unload\w*|trim\w*|dispos\w+|exit\w*|offload\w*)\b"
BOUGHT = r"\b(?:bought|purchas\w+|buy\w*|acquir\w+|picked up)\b"
_WITHOUT_CASH = r",? \(?(?:not (?:counting|including)|excluding|without|before) (?:\w+ )?cash\b"
_RETRACTS = r"\b(?:scratch that|strike that|correction|I misspoke|make that|wait,? no|no,? wait)\b"
_TOTAL_IS = {
    "cash": r"your (?:total )?cash(?: balance)? is",
    "total_value": r"your (?:total )?portfolio(?:(?:'s)? (?:total )?value is| is worth)",
}
_YEAR = r"\b(?:in|for|during) (20\d\d)\b"
# Words for what an amount measures, and any word that heads one, as in "Savings: $5".
_LABELS = (
    r"worth|valu|cash|cost|basis|pa(?:y|id)|gain|los[st]|profit|return|dividend|fee|price|trad"
    r"|clos|high|low|tax|deduct|allow|carr|wash|term|total|portfolio|account|hold|position|share"
    r"|each|have|leav|left|remain"
    r"|sector|invest|\b(?:up|down|net|rate|weight|limit|brokerage|ira)\b|=|\w+(?=: *[-+(]*[$\d])"
)
_MAX_ALIKE = 3


def twist(fact: Fact, figure: Figure, prose: Prose, question: str) -> str:
    """Why the figure, though equal to the fact, does not state it. "" if it does."""
    clause, sentence = prose.clause(figure.start), prose.sentence(figure.start)
    before, after = _OTHER_MEANINGS.get(fact.metric, ("", ""))
    if fact.name == "total_value":
        before, after = (
            f"{before}|(?:holdings alone|your stocks(?: alone)?) are worth",
            _WITHOUT_CASH,
        )
    elif fact.name.rpartition(".")[2] == "gain":
        before = r"reali[sz]ed (?:an? )?(?:gain|loss) of"
    if (before and prose.follows(rf"\b(?:{before}) {_ROUGHLY}", figure.start)) or (
        after and prose.has(f"^(?:{after})", range(figure.end, sentence.stop))
    ):
        return "is given another meaning"
    if _of_another_time(fact, prose, clause, question):
        return "is said of another time"
    attribute = fact.name.rpartition(".")[2]
    for prefix, right, wrong in (("sold_", SOLD, BOUGHT), ("first_", BOUGHT, SOLD)):
        if attribute.startswith(prefix) and prose.has(wrong, clause) and not prose.find(right):
            return "is said of the opposite trade"
    if figure.step <= 0.01 and prose.follows(r"(?<!no )(?:more|less) than ", figure.start):
        return "is only given as a bound" if figure.value == abs(fact.value) else ""
    if prose.has(r"^[^.!\n]*\? No[.!]", range(figure.end, sentence.stop + 3)):
        return "is denied"
    if other := _other_total(fact, prose):
        return f"is contradicted by {prose.text[other.start : other.end]}"
    if _retracted(fact, figure, prose):
        return "is taken back"
    return "is only one of several figures offered" if _one_of_many(figure, prose) else ""


def _of_another_time(fact: Fact, prose: Prose, clause: range, question: str) -> bool:
    def named(pattern: str) -> bool:
        return prose.has(rf"\b(?:{pattern})\b", clause)

    if fact.metric in ("price", "value", "cash"):
        return named(_NOT_NOW) and not prose.has(_NOW, clause)
    if own := _PERIODS.get(fact.name.rpartition(".")[2]):
        return any(map(named, _PERIODS.values())) and not named(own)
    if fact.metric == "tax":
        return any(named(rf"{year} (?:federal|tax)") for year in (TAX_YEAR - 1, TAX_YEAR - 2))
    if fact.metric in ("dividends", "fees", "short_term", "long_term", "disallowed"):
        asked, years = re.findall(r"\b20\d\d\b", question), re.findall(_YEAR, prose.words(clause))
        return bool(asked and years) and not any(map(named, asked))
    return False


def _other_total(fact: Fact, prose: Prose) -> Figure | None:
    """Another amount that a sentence of its own gives as this very total."""
    for figure in prose.figures if fact.name in _TOTAL_IS else ():
        before, after = _wording(figure, prose)
        if (
            re.fullmatch(_TOTAL_IS[fact.name], before, re.IGNORECASE)
            and re.match(r"\.?$|, of which(?!.*cash)", after)
            and not figure.covers(fact.value)
        ):
            return figure
    return None


def _retracted(fact: Fact, figure: Figure, prose: Prose) -> bool:
    """The next figure of its kind is another, and is brought in as a correction."""
    later = (f for f in prose.figures if f.start > figure.start and f.kind == figure.kind)
    following = next(later, None)
    return bool(
        following
        and not following.covers(fact.value)
        and prose.has(_RETRACTS, range(figure.end, following.start))
    )


def _one_of_many(figure: Figure, prose: Prose) -> bool:
    """Nothing tells it from other amounts: the next has the same words, or many the same labels."""
    peers = [other for other in prose.figures if other.kind == figure.kind]
    index = peers.index(figure)
    for other in peers[max(0, index - 1) : index + 2]:
        first, second = sorted((figure.start, other.start))
        adjacent = not prose.text[prose.sentence(first).stop : prose.sentence(second).start].strip()
        same = _wording(other, prose) == _wording(figure, prose)
        if other.value != figure.value and adjacent and same:
            return True
    starts = [0, *(other.end for other in peers[:-1])]
    stops = [*(other.start for other in peers[1:]), len(prose.text)]
    labels = [_labels(*place, prose) for place in zip(peers, starts, stops, strict=True)]
    alike = {o.value for o, own in zip(peers, labels, strict=True) if own == labels[index]}
    return len(alike) > _MAX_ALIKE and _is_plain(figure, prose)


def _is_plain(figure: Figure, prose: Prose) -> bool:
    """The answer does not single it out in bold, or puts too many there."""
    bold = [other.value for other in prose.in_bold().figures if other.kind == figure.kind]
    return figure.value not in bold or len(bold) > _MAX_ALIKE


def _wording(figure: Figure, prose: Prose) -> tuple[str, str]:
    span = prose.sentence(figure.start)
    return prose.text[span.start : figure.start].strip(), prose.text[figure.end : span.stop].strip()


def _labels(figure: Figure, since: int, until: int, prose: Prose) -> set[str]:
    """What tells a figure from its neighbours, which end at `since` and start at `until`."""
    sentence, clause = prose.sentence(figure.start), prose.clause(figure.start)
    span = range(max(since, sentence.start), min(until, clause.stop))
    symbols = [mark.label for mark in prose.symbols if mark.start < span.stop]
    return {
        *re.findall(_LABELS, prose.words(span).lower()),
        *re.findall(r"\d+%(?=[\w ]*:)", prose.words(span)),  # A row in a table of brackets.
        *(prose.text[day.start : day.end] for day in prose.days if day.start in span),
        *symbols[-1:],
    }
