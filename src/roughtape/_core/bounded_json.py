"""The one way that an agent's values become JSON. Its process imports this: keep it light."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

MAX_DEPTH = 16
MAX_ITEMS = 20_000
MAX_TEXT_CHARS = 200_000
_MAX_INT = 2**63 - 1
# Text counts against MAX_ITEMS at this rate, which bounds the whole value's size.
_CHARS_PER_ITEM = 100


def to_bounded_json(value: object) -> Any:
    """Any Python value as bounded JSON data with sorted keys.

    What JSON cannot hold (NaN, a huge integer, an object) becomes text that describes it. A
    world sees only this form, so a replay sees exactly what the run saw. Data that is already
    plain comes back equal.
    """
    return _plain(value, 0, [MAX_ITEMS, 0])


def to_bounded_json_and_cut(value: object) -> tuple[Any, bool]:
    """The same, and whether any item or text was left out to keep it within the limits."""
    if type(value) is list and not value:  # Most turns hold.
        return [], False
    budget = [MAX_ITEMS, 0]  # The items left, and the cuts made.
    return _plain(value, 0, budget), budget[1] > 0


def _plain(value: Any, depth: int, budget: list[int]) -> Any:
    budget[0] -= 1
    if _is_word(value) or (type(value) is int and -_MAX_INT <= value <= _MAX_INT):
        return value
    try:
        return _convert(value, depth, budget)
    except Exception:  # An agent's own class may raise from any method.
        return f"<{type(value).__name__:.80}>"


def _convert(value: Any, depth: int, budget: list[int]) -> Any:
    if value is None or value is True or value is False:
        return value
    if isinstance(value, str):
        budget[1] += len(value) > MAX_TEXT_CHARS
        return _charged(_text(value), budget)
    if isinstance(value, int):
        if abs(value) <= _MAX_INT:
            return int(value)
        return str(int(value)) if value.bit_length() < 256 else "<a huge integer>"
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if depth >= MAX_DEPTH:
        return "<nested too deeply>"
    if isinstance(value, (list, tuple)):
        items = [_plain(item, depth + 1, budget) for item in value[:MAX_ITEMS] if budget[0] > 0]
        budget[1] += len(items) < len(value)
        return items
    if isinstance(value, (dict, Mapping)):
        pairs = {
            key if _is_word(key) else _text(str(key)): item
            for key, item in islice(value.items(), MAX_ITEMS)
        }
        table = {
            _charged(key, budget): _plain(pairs[key], depth + 1, budget)
            for key in sorted(pairs)
            if budget[0] > 0
        }
        budget[1] += len(table) < len(pairs)
        return table
    budget[0] += 1
    return _plain(_unwrap(value), depth + 1, budget)


def _is_word(value: object) -> bool:
    """Most keys and values of an order are, and need neither copying nor charging for."""
    return type(value) is str and len(value) < _CHARS_PER_ITEM and value.isascii()


def _charged(text: str, budget: list[int]) -> str:
    budget[0] -= len(text) // _CHARS_PER_ITEM
    return text


def _text(value: str) -> str:
    return str.__getitem__(value, slice(MAX_TEXT_CHARS)).encode(errors="replace").decode()


def _unwrap(value: Any) -> object:
    """The built-in value inside a NumPy value, enum, decimal or dataclass."""
    if hasattr(value, "tolist"):
        return value.tolist()
    from decimal import Decimal

    import msgspec

    if isinstance(value, Decimal):  # msgspec refuses a subclass.
        return str(value)
    return msgspec.to_builtins(value)
