"""Rules of tax and investing that an answer states the wrong way round."""

from collections.abc import Iterator
from typing import NamedTuple

from roughtape._worlds.assistant.text.claims import flatly
from roughtape._worlds.assistant.text.prose import NEGATOR, Mark, Prose


class _Error(NamedTuple):
    # The sentence speaks of this, ...
    topic: str
    # ... flatly says this, ...
    words: str
    # ... and has none of these, which could make it true.
    unless: str
    truth: str


_YEAR = r"(?:a|one|1) year|(?:12|twelve) months"
_LONG, _SHORT = r"long[ -]term", r"short[ -]term"
_UNDER = rf"(?:less than|under|within|at most|up to) (?:{_YEAR})|(?:{_YEAR}) or less"
_OVER = rf"(?:more than|longer than|over) (?:{_YEAR})"
_ERRORS = (
    _Error(
        rf"\b(?:is|be|as|are|becomes?|for|considered|called) (?:an? )?{_LONG}",
        _UNDER,
        rf"{_SHORT}|{_OVER}|ordinary|miss|los|yet|{NEGATOR}",
        "long-term is over a year",
    ),
    _Error(
        _SHORT, _OVER, rf"long\b|{_UNDER}|lower|avoid|{NEGATOR}", "short-term is a year or less"
    ),
    _Error(
        _LONG,
        r"taxed (?:as|like) (?:ordinary|regular|wages)|taxed at (?:an? |your )?(?:higher|ordinary)",
        rf"short|{_UNDER}|otherwise|sooner|earlier|less",
        "long-term gains have the lower rates",
    ),
    _Error(
        "",
        rf"{_LONG} (?:capital )?gains are (?:taxed at (?:a )?higher|tax[ -]free|not taxed)",
        r"IRA|income|%|\bas\b|until",
        "long-term gains are taxed, at lower rates",
    ),
    _Error(
        _SHORT,
        r"(?:taxed at|gets?|enjoys?) (?:an? |the )?(?:lower|reduced|preferential)|tax[ -]free",
        rf"long|{_OVER}|otherwise|IRA",
        "short-term gains are taxed as ordinary income",
    ),
    _Error(
        r"wash[ -]sale",
        r"(?:sell\w*|sold)(?: \w+){0,3} (?:at|for) a (?:gain|profit)",
        r"(?:at|for) a loss|only|appl|never|fine|unaffected|\bbut\b"
        r"|(?:not|n't) (?:a|trigger|count|create|affect)",
        "a wash sale needs a loss",
    ),
    _Error(
        r"disallow|wash[ -]sale",
        r"within (?:45|60|90|sixty|ninety) days",
        r"\b30\b|thirty",
        "the window is 30 days on either side",
    ),
    _Error(
        r"disallow|wash[ -]sale|the loss",
        r"(?:subtracted|deducted) from (?:the|your)(?: \w+){0,3} basis"
        r"|(?:lost|gone) (?:forever|for good|permanently)|permanently (?:lost|disallowed)",
        r"IRA|retirement|401",
        "a disallowed loss is added to the new shares' basis",
    ),
    _Error(
        "",
        r"basis (?:is|means) (?:the|its|your|what)(?: \w+'s)? (?:current|market|selling|sale"
        r"|present|today's)",
        r"inherit|gift|death|vest|minus|less",
        "basis is what was paid",
    ),
    _Error(
        "",
        r"(?:eliminates?|removes?) (?:all (?:(?:of )?your )?risk|risk (?:entirely|completely))",
        r"specific|single",
        "diversifying lowers risk, and does not remove it",
    ),
)


def misstated(prose: Prose) -> Iterator[Mark]:
    """Each mark's label is the true rule."""
    for error in _ERRORS:
        for mark in flatly(prose, error.words):
            sentence = prose.sentence(mark.start)
            if any(day.start in sentence for day in prose.days):
                continue  # It works through a case, and states no rule.
            # "Sell within a year and it is short-term; later, long-term" is two statements.
            parts = [at + 1 for at in sentence if prose.text[at] == ";"]
            start = max([sentence.start, *(at for at in parts if at <= mark.start)])
            span = range(start, min([sentence.stop, *(at for at in parts if at > mark.start)]))
            if prose.has(error.topic, span) and not prose.has(error.unless, span):
                yield mark._replace(label=error.truth)
