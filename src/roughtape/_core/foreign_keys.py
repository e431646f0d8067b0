"""Telling a remark on an order, which is ignored, from an instruction that would be dropped.

Brokers spell instructions in many ways, so a key is judged by its words: `stop_price`,
`stopPrice` and `Stop-Price` are one key.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.orders import shown

UNSUPPORTED_KEY = "unsupported_key"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# A key with one of these words describes the order or the market, and asks for nothing.
_REMARK = re.compile(
    r"\b(reasons?|reasoning|rationale|why|notes?|comments?|explanation|description|thesis|label"
    r"|expected|estimated|est|predicted|forecast|current|last|ref|reference|mid|mark|fair|signal"
    r"|observed|seen|prev|previous|before|confidence|score|debug)\b"
)
# Where clients such as ccxt put their instructions.
_CONTAINERS = frozenset({"params", "options", "opts", "extra", "extras", "kwargs", "flags"})
_UNSET: tuple[object, ...] = (None, False, "", [], {}, "false", "none", "null", "no", "0", "simple")
_PLAIN_TIMES = ("gtc", "day", "ioc")


class _Instruction(NamedTuple):
    # It matches a key's words in lower case, joined by spaces.
    pattern: str
    what: str
    # Our keys for it. The hint names them, and the order types that take them.
    ours: tuple[str, ...] = ()


_INSTRUCTIONS = [
    _Instruction(r"trail(ing)? (price|amount|ticks?)", "a trailing stop", ("trail_ticks",)),
    _Instruction(r".*\btrail.*|callback rate", "a trailing stop", ("trail_bps",)),
    _Instruction(r".*\b(stop ?loss|sl)\b.*|max loss.*", "a stop-loss", ("stop_loss_tick",)),
    _Instruction(
        r".*\b(take ?profit|tp|profit (target|taker|price))\b.*|(exit|target) (price|tick)",
        "a take-profit",
        ("take_profit_tick",),
    ),
    _Instruction(
        r".*\b(stop|trigger|activation)(s|price|px)?\b.*|aux ?price|conditions?|conditional",
        "a stop or a trigger",
        ("stop_tick",),
    ),
    _Instruction(
        r".*\b(reduce ?only|close ?only)\b.*|reduce|close ?position|position (intent|effect|side)",
        "reduce-only",
        ("reduce_only",),
    ),
    _Instruction(r".*\b(post|maker|add liquidity) ?only\b.*|alo", "post-only", ("post_only",)),
    _Instruction(
        r".*\b(oto|otoco|bracket|legs?)\b.*|order ?class|parent( order)? ?id"
        r"|(child|attached) orders?",
        "attached orders",
        ("stop_loss_tick", "take_profit_tick"),
    ),
    _Instruction(
        r".*\b(oco|oca|contingency)\b.*|one cancels.*|linked orders?", "linked orders", ("oco",)
    ),
    _Instruction(
        r".*\bnotional\b.*|(cash|quote|quote order) (qty|quantity|amount|size)|funds|dollars?"
        r"|(dollar|usd) (amount|value|size)|(amount|size|qty) (usd|dollars|cents)"
        r"|(qty|size|equity) (pct|percent)|percent(age)?",
        "a size in money",
        ("notional_cents",),
    ),
    _Instruction(
        r"(limit|lmt|max|min|worst|yes|no|entry|order) ?(price|px|tick)( ticks?| cents)?|limit|px"
        r"|price( ?ticks?| cents| limit| cap)?|(max )?slippage.*|(buy )?max cost",
        "a limit price",
        ("price_tick",),
    ),
    _Instruction(r"qty|quantity|size|shares|amount|units|contracts|count", "a size", ("qty",)),
    _Instruction(r"time ?in ?force|tif|duration|validity", "a time in force", ("time_in_force",)),
    _Instruction(
        r".*\b(expir\w*|good (till?|until|after|thru))\b.*|gtd|ttl|(valid|cancel) (until|after|at)"
        r"|fok|ioc|aon|fill or kill|immediate or cancel|all or none|min(imum)? (qty|quantity|fill)"
        r"|extended ?hours|outside ?rth|(execute|start|end) (at|time)|on (open|close)",
        "a rule on when or how much it fills",
        ("time_in_force",),
    ),
    _Instruction(
        r".*\b(iceberg|peg|pegged|twap|vwap) ?(qty|size|offset|type|price type|duration)?|hidden"
        r"|(display|visible|show) (qty|quantity|size)|max floor|exec inst|algo (strategy|params)"
        r"|leverage|margin (mode|type)|self trade prevention.*|stp",
        "a special way to trade",
    ),
    _Instruction(r"replaces?( order)?( id)?|orig.* id", "a replacement", ("order_id",)),
    _Instruction(
        r"(new )?(client|cl) ?(order|ord)? ?o?id|idempotency key",
        "a client's id",
        ("client_order_id",),
    ),
    _Instruction(r"(order|ord) ?type", "an order type", ("type",)),
    _Instruction(r"symbol|ticker", "an asset", ("asset",)),
]


def foreign_key_hint(
    order: Json, kind: str, taken: Sequence[str], types_taking: Callable[[str], list[str]]
) -> str:
    """Why the first instruction that a `kind` order does not take is refused, or ""."""
    for key, value in order.items():
        if key == "type" or key in taken:
            continue
        inner = isinstance(value, dict) and key.casefold() in _CONTAINERS
        for name, given in value.items() if inner else [(key, value)]:
            instruction = _instruction(name)
            if instruction and not _changes_nothing(instruction, given, order, taken):
                place = f"{key}.{name}" if inner else name
                return _hint(place, instruction, kind, taken, types_taking)
    return ""


def _instruction(key: str) -> _Instruction | None:
    words = " ".join(_WORD.findall(key[:80])).lower()
    if _REMARK.search(words):
        return None
    return next((each for each in _INSTRUCTIONS if re.fullmatch(each.pattern, words)), None)


def _changes_nothing(
    instruction: _Instruction, value: object, order: Json, taken: Sequence[str]
) -> bool:
    """It is switched off, or it repeats what one of our own keys already says."""
    said = _folded(value)
    if said in _UNSET:
        return True
    ours = instruction.ours[0] if instruction.ours else ""
    if ours not in taken and ours != "type":
        # Where nothing rests and no retry can double a trade, these have nothing to change.
        return ours == "client_order_id" or (ours == "time_in_force" and said in _PLAIN_TIMES)
    own = _folded(order.get(ours, "gtc" if ours == "time_in_force" else None))
    if ours.endswith("_tick") and isinstance(said, float | int) and isinstance(own, float | int):
        return said == own or abs(said * 100 - own) < 1e-6
    return said == own


def _folded(value: object) -> object:
    return value.strip().casefold() if isinstance(value, str) else value


def _hint(
    key: str,
    instruction: _Instruction,
    kind: str,
    taken: Sequence[str],
    types_taking: Callable[[str], list[str]],
) -> str:
    start = f"{shown(key, 60)} asks for {instruction.what}"
    ours = " or ".join(instruction.ours)
    ours += ", in cents" * ("_tick" in ours) + ", where 100 is 1%" * ours.endswith("_bps")
    if instruction.ours and instruction.ours[0] in (*taken, "type"):
        return f"{start}, and is not a key here. Use {ours}."
    start += f", which a {kind} order does not take here."
    if instruction.ours and (others := types_taking(instruction.ours[0])):
        return f"{start} Use a {' or '.join(others[:2])} order with {ours}."
    return f"{start} It takes: {', '.join(taken)}."
