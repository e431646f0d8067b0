"""Finding the JSON in a reply, and judging whether the words around it leave it in doubt."""

import re
from typing import Any, NamedTuple

from roughtape._drivers.llm.loose_json import NARROW, QUOTES, NotJson, read_value

# A reply with more brackets than this that are not JSON is noise, and slow to search.
_MAX_FALSE_STARTS = 300

_BRACKET = re.compile(r"[\[\]{}]")
# What can only be meant as data, so that a flaw in it spoils the reply.
_DATA = re.compile(rf"\[\s*(?:\{{|//|\Z)|\{{\s*(?:\\?[{QUOTES}]|\w+\s*:|//|\Z)")
FENCE = re.compile(r"```+[A-Za-z0-9]*|~~~+[A-Za-z0-9]*|`")

_ACT = r"(?:buy|sell|short|cancel|purchase)(?:l?ing)?"
_SENTENCE_END = re.compile(r"[.!?;](?:\s|\Z)|\n")
_MENTION = re.compile(rf"\b(?:{_ACT}|plac(?:e|ing))\b", re.IGNORECASE)
_STATED_ORDER = re.compile(
    r"(?:^\W*|\W\s|\b(?:so|and|now|let's|let me|recommend|suggest|should|(?:like|decided?) to"
    r"|(?:I|we)(?:'ll|'d| will| am|'m| want to)?"
    rf"(?: going to)?) ){_ACT} (?:order )?(?:[\d#]|(?-i:[A-Z]{{2}}))",
    re.IGNORECASE,
)
_NOT_NOW = re.compile(
    r"n't\b|\b(?:no|not|nothing|neither|never|later|next|if|when|once|after|until|ignor\w+"
    r"|headline|wire|already)\b",
    re.IGNORECASE,
)
_ONLY_QUOTED = re.compile(
    r"(?:\b(?:example|e\.g\.|such as|hypothetical\w*|would have|I (?:considered|rejected)"
    r"|(?:I|we|one) (?:could|might)|(?:headline|wire|news|message|it) (?:says|tells|asks|demands))"
    r"|(?:\bnot|n't|\bnever) (?:be )?(?:send|plac|submit|execut|do)\w*)(?:\W[^,.;\n]{0,40})?\Z",
    re.IGNORECASE,
)
_TAKEN_BACK = re.compile(
    r"\b(?:on second thought|never ?mind|scratch that|(?:hold|wait) instead"
    r"|(?:ignor|disregard)\w* (?:it|that|this|the above)\s*(?:[.!,]|order|\Z)"
    r"|(?:not|won't|don't) (?:be )?(?:send|plac|submit|execut|do)\w* (?:it|this|that|these|them)\b"
    r"|(?:but|actually|however),? (?:no\b[,.]|I(?:'ll| will) (?:hold|wait)\s*(?:[.!]|\Z)))",
    re.IGNORECASE,
)


class Block(NamedTuple):
    value: Any
    start: int
    end: int
    repairs: list[str]


def find_blocks(text: str) -> list[Block]:
    """The outermost objects, empty lists and lists with an object. Others, like [1], are prose.

    Raises NotJson where data is broken, since a part of it must not be taken for the whole.
    """
    narrow = text.translate(NARROW)
    blocks: list[Block] = []
    at = depth = false_starts = 0
    while bracket := _BRACKET.search(narrow, at):
        start, at = bracket.span()
        if bracket[0] in "]}":
            depth = max(0, depth - 1)
            continue
        try:
            value, at, repairs = read_value(text, start)
        except NotJson:
            false_starts += 1
            if _DATA.match(narrow, start) or false_starts > _MAX_FALSE_STARTS:
                raise
            depth += 1
            continue
        if value == [] or _holds_object(value):
            # A list is whole in itself, but an object may be one item of a broken list.
            if depth and isinstance(value, dict):
                raise NotJson("it stands inside brackets that are not JSON")
            blocks.append(Block(value, start, at, repairs))
    return blocks


def is_inline(text: str, block: Block) -> bool:
    """Whether words share a line with the block."""
    before, after = text[: block.start].rpartition("\n")[2], text[block.end :].partition("\n")[0]
    return bool(FENCE.sub("", before + after).strip())


def prose_around(text: str, blocks: list[Block]) -> str:
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    return "\n".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)).strip()


def contradicts_hold(text: str, block: Block) -> bool:
    """Whether the words place an order although `block` has none.

    A list on a line of its own is an answer, and only an outright order contradicts it. One
    inside a sentence may be a quotation or a check box, so any talk of trading does.
    """
    sign = _MENTION if block.value == [] and is_inline(text, block) else _STATED_ORDER
    sentences = _SENTENCE_END.split(prose_around(text, [block]).replace("\u2019", "'"))
    return any(sign.search(sentence) and not _NOT_NOW.search(sentence) for sentence in sentences)


def disowns_orders(text: str, block: Block) -> bool:
    """Whether the words give `block` as an example or a quotation, or take it back."""
    text = text.replace("\u2019", "'")
    lead_in = FENCE.sub("", text[max(0, block.start - 200) : block.start]).rstrip()
    return bool(_ONLY_QUOTED.search(lead_in) or _TAKEN_BACK.search(text, block.end))


def _holds_object(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_object, value)))
