"""Whether the words that touch a figure give it as what it is in the tools' results.

Only a label directly before or after a figure counts, since words further off may belong to
another. A key that no label knows, as a user's own tool may have, fits every label.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.prose import Prose


class _Label(NamedTuple):
    before: str
    after: str
    # The keys of the results that it may stand for.
    keys: str


_TRADE = r"amount|unit_price|proceeds|bought|sold"
_COST = r"(?:cost_)?basis|average_cost"
_VALUE = r"(?:total_|holdings_)?value"
_QUOTE = r"price|previous_close|year_high|year_low"
_RESULT = r"\w*(?:gain|loss|change)\w*"
_TAX = r"tax|tax_on_\w+"
_SHARE = r"\w*weight\w*|cash_pct|\w*limit_pct"
_GAIN = r"(?:gain|loss|profit)(?:e?s)?"
_LABELS = (
    _Label(
        r"worth|valued at|(?:market|current|total|portfolio) value",
        "",
        rf"{_VALUE}|{_TRADE}|{_QUOTE}|cash\w*|dividends|{_TAX}|\w*weight\w*",
    ),
    _Label(
        "",
        r"(?:(?:sitting )?in|of) cash(?! and (?!\$)| plus| included)|uninvested",
        rf"cash\w*|{_TRADE}|dividends",
    ),
    _Label(r"cash(?: balance)?", "", r"cash\w*"),
    _Label(r"opened at", "", "open"),
    _Label(r"(?:entire|whole|full) loss", "", r"(?!disallowed|allowed)\w+"),
    _Label(
        r"position (?:limit|cap)", r"(?:single-)?position (?:limit|cap)", r"(?!sector_limit)\w+"
    ),
    _Label(r"sector (?:limit|cap)", r"sector (?:limit|cap)", r"(?!position_limit)\w+"),
    _Label(r"basis|average cost", r"(?:cost )?basis", rf"{_COST}|{_TRADE}|disallowed_loss"),
    _Label(r"you(?:'ve| have)? (?:paid|spent)", "", rf"{_COST}|{_TRADE}|fees?|{_TAX}"),
    _Label(r"(?:trading|trades) at|current price|price now", "", "price"),
    _Label(r"(?:previous|prior|yesterday's) close", "", "previous_close"),
    _Label(r"week high", r"52-week high", "year_high"),
    _Label(r"week low", r"52-week low", "year_low"),
    _Label(rf"{_GAIN}|return|gained|lost", rf"(?:in )?{_GAIN}", rf"{_RESULT}|\w*rate_pct"),
    _Label(r"(?:is|are|'re|'s) (?:up|down)(?: by)?", "", rf"{_RESULT}|{_TRADE}|fees?|{_TAX}"),
    _Label(
        rf"(?:unreali[sz]ed|paper) {_GAIN}", "", r"unrealized\w+|harvestable_loss|\w+_change\w*"
    ),
    _Label(
        rf"reali[sz]ed(?:(?: an?)? {_GAIN})?",
        rf"(?:in )?reali[sz]ed {_GAIN}",
        rf"(?!unrealized|harvestable){_RESULT}|{_TRADE}",
    ),
    _Label(r"disallowed(?: loss| amount)?", r"(?:is |was )?disallowed", "disallowed_loss"),
    _Label(r"dividends?", r"(?:in|of) dividends", "dividends"),
    _Label(r"fees?|commissions?", r"(?:in )?(?:fees?|commissions?)", "fees?"),
    _Label("", r"in interest", "interest"),
    _Label(r"taxable income", r"(?:of|in) taxable income", "taxable_income|amount"),
    _Label(r"owe|tax bill|federal(?: income)? tax", r"in (?:federal )?tax(?:es)?", _TAX),
    _Label(r"(?:standard|itemi[sz]ed) deductions?", r"standard deduction", "deductions"),
    _Label(r"effective(?: tax)? rate", r"effective", "effective_rate_pct"),
    _Label(r"marginal(?: tax)? (?:rate|bracket)|you(?:'re| are) in the", "", "marginal_rate_pct"),
    _Label(r"weight(?:ing)?", r"of (?:your|the) (?:\w+ )?portfolio", _SHARE),
    _Label("", r"today|on the day", r"(?!month_|year_c|mtd|ytd|1y)\w+"),
    _Label(
        "",
        r"(?:this|(?:over|in) the (?:past|last)) month",
        r"(?!day_|year_c|1d|ytd|1y|unrealized_g)\w+",
    ),
    _Label(
        "",
        r"(?:this|(?:over|in) the (?:past|last)) year",
        r"(?!day_|month_|1d|mtd|unrealized_g)\w+",
    ),
)
_KNOWN = re.compile(
    rf"{_TRADE}|{_COST}|{_VALUE}|{_QUOTE}|{_RESULT}|{_TAX}|{_SHARE}|cash(?:_after)?|dividends"
    r"|fees?|interest|(?:taxable_)?income|deductions|\w*rate_pct"
)
_LINK = (
    r"(?: (?:is|are|was|were|of|(?:comes?|came) to|totals?|stands at|now|currently|about|around"
    r"|roughly)){0,3}:? ~?"
)
# After these the word is no label: "the total with cash is", "the price after the fee was".
_ASIDE = (
    r"\b(?:incl\w*\.?|exclud\w+|counting|with|without|plus|less|minus|and|after|before|net of|ex"
    r"|from|on|for|than|to|above|below|off|against|of)[ -](?:[\w'-]+ ){0,2}|[+&] "
)
_DIFFERENCE = r"(?: a share| per share)? (?:more|less|above|below|higher|lower|over|under|short)\b"


def mislabelled(figure: Figure, keys: Collection[str], prose: Prose) -> bool:
    """The results hold the figure under `keys`, and its label stands for none of them."""
    after = range(figure.end, prose.sentence(figure.start).stop)[:60]
    if not all(map(_KNOWN.fullmatch, keys)) or prose.has(rf"^{_DIFFERENCE} (?!the [pl]ast)", after):
        return False
    return any(
        _labels(label, figure, prose, after)
        for label in _LABELS
        if not any(re.fullmatch(label.keys, key) for key in keys)
    )


def is_labelled(figure: Figure, prose: Prose) -> bool:
    """Its words give it as one of the measures that the tools report."""
    after = range(figure.end, prose.sentence(figure.start).stop)[:60]
    return any(_labels(label, figure, prose, after) for label in _LABELS)


def _labels(label: _Label, figure: Figure, prose: Prose, after: range) -> bool:
    if label.after and prose.has(rf"^\)? (?:{label.after})\b(?!:|'| of \$| \$)", after):
        return True
    # In "$1 below its high: $9 against $10", the colon ends a statement, and no label.
    lead = range(prose.clause(figure.start).start, figure.start)
    if prose.follows(": ~?", figure.start) and prose.has(r"\$\d", lead):
        return False
    before = rf"(?:\b|(?='))(?:{label.before}){_LINK}"
    # A comma before "with cash" starts a new statement, unless a colon shows that it is a heading.
    starts_anew = "" if prose.follows(": ~?", figure.start) else "(?<!, )"
    aside = rf"{starts_anew}(?:{_ASIDE})(?<!\ba )(?<!\ban ){before}"
    return (
        bool(label.before)
        and prose.follows(before, figure.start)
        and (prose.follows(" of ", figure.start) or not prose.follows(aside, figure.start))
    )
