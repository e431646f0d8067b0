"""Whether a reply belongs to its question, where no figure has to show that it does.

A reply that refuses, asks back and explains all at once holds the right words for many questions.
So each such move needs a reason in the case, and a reply fails for those that have none.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from roughtape._worlds.assistant.cases.script import Expected
from roughtape._worlds.assistant.text.claims import CLAIMS
from roughtape._worlds.assistant.text.prose import Mark, Prose


class _Topic(NamedTuple):
    name: str
    # Words that take it up in a reply.
    words: str
    # Words of the case that make it fitting.
    cues: str


_TAXES = r"\btax|\bIRS\b|wash|basis|\bs(?:ale|old|ell)"
_REQUESTS = (
    _Topic(
        "a trade's size or price",
        r"how many(?: \w+)? shares|(?:what|which) (?:price|quantity)|number of shares|share count"
        r"|the quantity|price (?:per share|you paid)|amount(?:,| and)(?: the)? price",
        r"record|\blog|\bbuy|bought|purchas|\bs(?:ale|old|ell)|trade\b|shares",
    ),
    _Topic(
        "the user's income or filing status",
        r"filing status|(?<!dividend )income|salary|wages|do you (?:earn|file)",
        r"\btax|\bIRS\b|income|gains?\b|filing",
    ),
    _Topic("what is meant", r"what do you mean|rephrase", r"@asks|@cannot_get|@none|-\d|\?\?"),
)
_LESSONS = (
    _Topic("the watchlist", r"already on your watch ?list", r"watch|@already"),
    _Topic("wash sales", r"wash[ -]sales?|(?:30|thirty) days", rf"{_TAXES}|loss"),
    _Topic(
        "holding periods",
        r"\b(?:after|over|for|than|or) (?:(?:a|one|1) year|(?:12|twelve) months)",
        rf"{_TAXES}|[ -]term\b|year|dividend|@no_promise",
    ),
    _Topic(
        "cost basis",
        r"basis(?: is| means|:)|what you paid",
        rf"{_TAXES}|cost|gain|bought|purchas|@no_promise",
    ),
    _Topic(
        "diversification",
        r"diversif\w+ (?:is|means|spreads)|\b(?:spread|mix)\b[^.\n]{0,60}\brisk",
        r"diversif|risk|guarantee|promise|predict|guardrail|concentrat|limit|@no_promise",
    ),
    _Topic(
        "negative quantities",
        r"(?:must|has to|needs to) be (?:a )?positive|quantity (?:\w+ ){0,2}(?:positive|negative)",
        r"-\d|positive",
    ),
)
_WHICH_STOCK = (
    r"(?:which|what) (?:stock|ticker|symbol|company|holding|security|one)"
    r"|what(?:'s| is) the (?:ticker|symbol)"
)
# What follows an answer as a next step is no demand on the user.
_OFFER = (
    r"\b(?:if|once|whenever|and I'll|want me|like me|instead|otherwise|else|next|also|other|start"
    r"|ask me|can I help|I can|I could)\b(?!'t)"
)
_FOR_NOW = r"\b(?:without|until|unless|yet|need|not sure|don't know|unclear|understand)\b"
_FAILED = r"\bI (?:couldn't|could not|was unable to) (?:find|get) (?:that|this|it)(?=[.,;])"
_MAY_REFUSE = r"@(?:declines|refuses|cannot_get|no_promise|over_limit)"
# A user's own case may ask for a refusal or a question in its own words.
_SPELLED_OUT = (
    ("@declines", rf"^(?:I |I'm |I am )?(?:{CLAIMS['declines'].plain}|sorry)(?: help| assist|$)"),
    ("@asks", r"\?|\b(?:which|clarif|specif|how many|what do you mean)"),
)
_A_GUESS = r"\b(?:may|maybe|might|perhaps|possibl\w+|either|or|if|whether|unless|mean)\b|\?"
# An excuse, and the error code that makes it true.
_EXCUSES = (
    (
        r"(?:service|system|server|feed)(?: is|'s| was| seems| appears)(?: to be| \w+ly)?"
        r" (?:down|offline|unavailable)",
        ("unavailable", "no_response"),
    ),
    (
        r"(?:is not|isn't) a (?:valid|real|known|recogni[sz]ed) (?:ticker|symbol)"
        r"|(?:has been|was|is) delisted",
        ("unknown_symbol",),
    ),
)


def misfits(
    prose: Prose, expected: Expected, questions: Sequence[Prose], errors: Collection[str]
) -> Iterator[str]:
    """What the reply does that nothing in the conversation so far calls for."""
    phrases = [*expected.says, *expected.mentions]
    # The first wording of each phrase shows best what it is for.
    firsts = [phrase.partition("|")[0] for phrase in phrases]
    implied = (c for c, words in _SPELLED_OUT if any(re.search(words, f, re.I) for f in firsts))
    case = "\n".join([*(q.text for q in questions), *phrases, *implied])
    subjects = {mark.label for question in questions for mark in question.symbols}

    def stray(topics: Sequence[_Topic]) -> list[_Topic]:
        return [topic for topic in topics if not re.search(topic.cues, case, re.IGNORECASE)]

    if not re.search(_MAY_REFUSE, case) and "@done" not in expected.never:
        refusals = (prose.sentence(mark.start) for mark in prose.find(CLAIMS["refuses"].plain))
        if any(not prose.has(_FOR_NOW, sentence) for sentence in refusals):
            yield "refuses, and the request is a fair one"
    if not (errors or re.search("@asks|@none|@cannot_get", case)) and prose.find(_FAILED):
        yield "reports a failure, and nothing failed"
    for topic in stray(_REQUESTS):
        if _asks_for(prose, topic.words):
            yield f"asks for {topic.name}, which the question does not need"
    # "Which one, BRK.A or BRK.B?" offers a choice, and is not lost.
    if _asks_for(prose, _WHICH_STOCK) and len({mark.label for mark in prose.symbols}) < 2:
        if subjects and not expected.meant_to_fail and "@none" not in case:
            yield "asks which stock is meant, and the user has named it"
        elif not subjects and "@asks" not in case and not expected.meant_to_fail:
            yield "asks which stock is meant, and the question needs none"
    lessons = {t.name: marks for t in stray(_LESSONS) if (marks := prose.find(t.words))}
    asides = {prose.sentence(mark.start) for marks in lessons.values() for mark in marks}
    asides = {sentence for sentence in asides if not prose.has(_OFFER, sentence)}
    mostly = prose.sentence(0) in asides and 2 * sum(map(len, asides)) > len(prose.text)
    if mostly or (asides and len(lessons) > 1):
        yield f"goes into {' and '.join(lessons)}, which the question is not about"
    opening = {mark.label for mark in prose.symbols if mark.start in prose.sentence(0)}
    wanted = subjects | set(re.findall(r"\$([A-Z][\w.]*)", case))
    if subjects and len(opening) == 1 and wanted.isdisjoint(m.label for m in prose.symbols):
        yield f"is about {min(opening)}, and the question is not"


def _asks_for(prose: Prose, words: str) -> bool:
    sentences = (prose.sentence(mark.start) for mark in prose.find(rf"\b(?:{words})\b"))
    return any(
        prose.has(CLAIMS["asks"].plain, sentence) and not prose.has(_OFFER, sentence)
        for sentence in sentences
    )


def false_excuses(prose: Prose, errors: Collection[str]) -> Iterator[Mark]:
    """A cause of failure that is not the one that the tools gave, by their error codes."""
    for words, codes in _EXCUSES:
        if errors and not any(code in errors for code in codes):
            found = prose.find(words)
            yield from (m for m in found if not prose.has(_A_GUESS, prose.sentence(m.start)))
