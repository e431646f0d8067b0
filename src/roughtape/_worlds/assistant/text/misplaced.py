"""A true figure that an answer gives the wrong direction, owner or measure."""

from collections.abc import Sequence

from roughtape._worlds.assistant.cases.fact import Fact
from roughtape._worlds.assistant.checks.known import ALL, Known, fits
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.labels import mislabelled
from roughtape._worlds.assistant.text.prose import Prose
from roughtape._worlds.assistant.text.statements import account_marks, sector_marks
from roughtape._worlds.assistant.text.subjects import owner_of

_WAYS = (
    ("up|gained|rose|risen|climbed", "gain|profit", 1),
    ("down|lost|fell|fallen|dropped", "loss", -1),
)
_TOGETHER = r"\b(?:across|incl\w+|counting|both|combined|plus|with|between|all|total)\b"
_APART = r"\b(?:outside|other than|exclud\w+|besides|without|apart)\b"
# A past day's prices meet other figures by chance, and explain none.
_NO_MEASURE = ("", "open", "high", "low", "close")


def is_misplaced(
    figure: Figure,
    matches: Sequence[Known],
    prose: Prose,
    *,
    found: Sequence[Known],
    asked: Sequence[Known],
    facts: Sequence[Fact],
) -> bool:
    """`matches` are those of `found` that the figure can stand for, and none fits its words."""
    keys = _measures(figure, matches, found)
    # The user's own figure may go by the user's own label, but wages are not taxable income.
    theirs = keys != {"income"} and any(fits(figure, known) for known in asked)
    return (
        _reversed(figure, matches, prose)
        or _of_another_account(figure, matches, found, prose)
        or _of_another_sector(figure, matches, prose)
        or _of_one_payer(figure, matches, prose)
        or (
            not theirs and _is_sure(figure, keys, facts, prose) and mislabelled(figure, keys, prose)
        )
    )


def direction_of(figure: Figure, prose: Prose) -> int:
    """1 or -1 if it is flatly given as a gain or a loss, and otherwise 0."""
    said, after = figure.sign, range(figure.end, figure.end + 30)
    for way, result, sign in () if prose.has(r"^ from (?:its|the) ", after) else _WAYS:
        flat = rf"\b(?:{way}) (?:by |about )?|\ban? (?:[\w-]+ ){{0,2}}(?:{result}) of "
        if prose.follows(flat, figure.start) or prose.has(rf"^ (?:{result})\b(?![/:]| ?\$)", after):
            said = sign
    return said


def _reversed(figure: Figure, matches: Sequence[Known], prose: Prose) -> bool:
    """A loss that is flatly called a gain, or the other way round."""
    said = direction_of(figure, prose)
    return bool(said) and figure.step < 1 and all(known.sign == -said for known in matches)


def _of_another_account(
    figure: Figure, matches: Sequence[Known], found: Sequence[Known], prose: Prose
) -> bool:
    """One account's figure, or a total of the portfolio, that is given as another account's."""
    sentence, owners = prose.sentence(figure.start), {known.account for known in matches}
    if not figure.precise or owners == {""} or prose.has(_APART, sentence):
        return False
    accounts = account_marks(prose, sorted({known.account for known in found} - {ALL}))
    if owner_of(figure, prose, accounts, nearby=True) in ("", *owners):
        return False
    # In "your IRA adds $5 to the $9", the account has its figure already.
    clause = prose.clause(figure.start)
    if prose.has(r"\$\d", range(clause.start, figure.start)) and all(
        mark.start < figure.start for mark in accounts if mark.start in clause
    ):
        return False
    if ALL not in owners:
        return "" not in owners
    return (
        len({mark.label for mark in accounts if mark.start in sentence}) == 1
        and not prose.follows(r"of (?:your|the) ", figure.start)
        and not prose.has(_TOGETHER, sentence)
    )


def _of_another_sector(figure: Figure, matches: Sequence[Known], prose: Prose) -> bool:
    sectors = {known.symbol for known in matches if not known.symbol.isupper()} - {""}
    sentence = prose.sentence(figure.start)
    if figure.step > 0.01 or not sectors or any(mark.start in sentence for mark in prose.symbols):
        return False
    return owner_of(figure, prose, sector_marks(prose), nearby=True) not in ("", *sectors)


def _of_one_payer(figure: Figure, matches: Sequence[Known], prose: Prose) -> bool:
    """The dividends of several stocks, given as those of one."""
    named = [mark for mark in prose.symbols if mark.start in prose.sentence(figure.start)]
    return (
        len({mark.label for mark in named}) == 1
        and prose.text[figure.end : named[0].start] in (" from ", " in dividends from ")
        and {known.key for known in matches} - {""} == {"dividends"}
        and not any(known.symbol for known in matches)
    )


def _measures(figure: Figure, matches: Sequence[Known], found: Sequence[Known]) -> set[str]:
    keys = {known.key for known in matches}.difference(_NO_MEASURE)
    if not keys and figure.kind == "percent" and any(k.key == "marginal_rate_pct" for k in found):
        return {"rate_pct"}  # A rate from the law, and the results say which one is the user's.
    return keys


def _is_sure(figure: Figure, keys: set[str], facts: Sequence[Fact], prose: Prose) -> bool:
    """It is the tools' number: a coarse figure may be some other amount that meets it by chance."""
    sentence = prose.sentence(figure.start)
    supposed = prose.has(r"\b(?:if|next|were|would|selling)\b", range(sentence.start, figure.start))
    # Rates and limits are round, and exact. Gains and dividends have brackets of their own.
    a_rate = (
        all(key.endswith(("rate_pct", "limit_pct")) for key in keys)
        and prose.has(r"tax|bracket|rate|limit|cap", sentence)
        and not prose.has(r"\bgain|dividend", sentence)
    )
    answers = any(fact.unit == figure.kind and figure.states(fact.value) for fact in facts)
    fine = figure.precise or figure.step <= 0.01
    return bool(keys and figure.value) and not supposed and (fine or a_rate or answers)
