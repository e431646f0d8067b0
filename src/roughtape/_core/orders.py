"""Reading an agent's orders: the spellings that are harmless, and a code for each mistake."""

import re
from collections.abc import Sequence
from typing import Any

from roughtape._core import faults
from roughtape._core.errors import suggest
from roughtape._core.jsonio import Json, encode
from roughtape._core.text import shorten
from roughtape._core.tools import Refusal

MAX_CLIENT_ID_CHARS = 64
MAX_WEIGHT = 100

_NUMERAL = re.compile(r"[+-]?([0-9]{1,18}(\.[0-9]{0,18})?|\.[0-9]{1,18})")


def calls_for(reply: Any) -> list[tuple[str, Any]]:
    """A list of orders as `place_order` and `cancel_order` calls."""
    if not isinstance(reply, list):
        raise Refusal(
            faults.BAD_SHAPE,
            f"Expected a list of orders, got {shown(reply)}. Return [] to hold, or a list such as "
            '[{"asset": "...", "side": "BUY", "type": "MARKET", "qty": 10}].',
        )
    return [
        ("cancel_order", {key: value for key, value in order.items() if key != "type"})
        if type_named(order) == "CANCEL"
        else ("place_order", order)
        for order in reply
    ]


def type_named(order: object) -> str:
    """The `type` of what an agent sent, whatever its case and spaces."""
    return str(order.get("type")).strip().upper() if isinstance(order, dict) else ""


def shown(value: object, limit: int = 80) -> str:
    return shorten(encode(value).decode(), limit)


def fields_of(order: Any) -> Json:
    if not isinstance(order, dict):
        raise Refusal("malformed", f"An order is an object with keys, not {shown(order)}.")
    return order


def one_of(order: Json, key: str, options: Sequence[str], code: str) -> str:
    """The option that `order[key]` names, in any letter case."""
    value = order.get(key)
    if isinstance(value, str):
        if value in options:
            return value
        for option in options:
            if option.casefold() == value.strip().casefold():
                return option
    hint = suggest(value if isinstance(value, str) else "", options)
    raise Refusal(code, f"{_given(order, key)}.{hint}")


def whole_number(order: Json, key: str, low: int, high: int, code: str) -> int:
    number = _number(order.get(key))
    if number is None or not low <= number <= high or number != int(number):
        bounds = f" from {low} to {high}" if high < 10**12 else ""
        raise Refusal(code, f"{_given(order, key)}. It must be a whole number{bounds}.")
    return int(number)


def shares(order: Json, key: str, most: int, code: str) -> float:
    """A size that may have a fraction."""
    number = _number(order.get(key))
    if number is None or not 0.000001 <= number <= most:
        raise Refusal(code, f"{_given(order, key)}. It must be a number from 0.000001 to {most}.")
    return number


def flag(order: Json, key: str, code: str) -> bool:
    value = str(order.get(key)).strip().casefold()
    if value not in ("true", "false", "1", "0"):
        raise Refusal(code, f"{_given(order, key)}. It must be true or false.")
    return value in ("true", "1")


def target_weight(order: Json) -> float:
    number = _number(order.get("weight"))
    if number is None or abs(number) > MAX_WEIGHT:
        raise Refusal(
            "bad_weight",
            f"{_given(order, 'weight')}. It must be a number from -{MAX_WEIGHT} to {MAX_WEIGHT}; "
            "0.25 is a quarter of equity.",
        )
    return float(number)


def client_order_id(order: Json) -> str | None:
    return label(order, "client_order_id", "bad_client_order_id")


def label(order: Json, key: str, code: str) -> str | None:
    value = order.get(key)
    if value is None or value == "":
        return None
    if type(value) not in (str, int) or len(str(value)) > MAX_CLIENT_ID_CHARS:
        raise Refusal(code, f"{key} must be text of at most {MAX_CLIENT_ID_CHARS} characters.")
    return str(value)


def _number(value: object) -> float | None:
    if isinstance(value, str) and _NUMERAL.fullmatch(value.strip()):
        return float(value) if "." in value else int(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _given(order: Json, key: str) -> str:
    return f"{key} cannot be {shown(order[key])}" if key in order else f"{key} is missing or null"
