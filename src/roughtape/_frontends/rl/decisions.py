"""Reading a decision: target weights as JSON. All of it is checked before any is carried out."""

from typing import Any

import msgspec

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import suggest
from roughtape._core.jsonio import Json, decode
from roughtape._core.orders import MAX_WEIGHT, shown
from roughtape._core.tools import Refusal
from roughtape._worlds.bars.weights import InvalidAction, Limits
from roughtape._worlds.bars.world import read_target

MAX_CHARS = 1_000_000
SHAPE = '{"weights": {"XYZ": 0.25}}'

_KEYS = ("weights", "orders", "reasoning")
# SharpeArena's names for the same fields.
_SPELLINGS = {"symbol": "asset", "target_weight": "weight"}


def read_decision(text: str | bytes, observation: Json) -> list[Json]:
    """The TARGET orders that a decision stands for."""
    if not isinstance(text, str | bytes) or len(text) > MAX_CHARS:
        message = f"A decision is JSON text of at most {MAX_CHARS:,} characters, such as {SHAPE}."
        raise InvalidAction(message, "invalid_json")
    try:
        decision = to_bounded_json(decode(text))
    except (msgspec.MsgspecError, ValueError, RecursionError) as cause:
        raise InvalidAction(f"The decision is not JSON: {cause}.", "invalid_json") from None
    symbols, mandate = list(observation["assets"]), observation["risk_mandate"]
    limits = Limits(mandate.get("max_weight", MAX_WEIGHT), mandate.get("allow_short", True))
    targets: dict[str, float] = {}
    for order in _orders(decision, symbols):
        try:
            asset, weight = read_target(order, symbols, limits)
        except Refusal as refusal:
            raise InvalidAction(f"{shown(order)}: {refusal.message}", refusal.code) from None
        if targets.setdefault(asset, weight) != weight:
            raise InvalidAction(f"{asset} is given two different weights.")
    return [{"type": "TARGET", "asset": name, "weight": value} for name, value in targets.items()]


def _orders(decision: Any, symbols: list[str]) -> list[Any]:
    if isinstance(decision, list):
        is_orders = not decision or isinstance(decision[0], dict)
        decision = {"orders" if is_orders else "weights": decision}
    if isinstance(decision, dict):
        for key in sorted(decision.keys() - _KEYS):
            raise InvalidAction(f"Unknown key {shown(key)}.{suggest(key, _KEYS)}", "bad_shape")
        weights, orders = decision.get("weights"), decision.get("orders")
        if isinstance(orders, list) and weights is None:
            return [_respelled(order) for order in orders]
        if isinstance(weights, list) and len(weights) == len(symbols):
            weights = dict(zip(symbols, weights, strict=True))
        if isinstance(weights, dict) and orders is None:
            return [{"asset": asset, "weight": weight} for asset, weight in weights.items()]
    raise InvalidAction(
        f'Expected {SHAPE}, {len(symbols)} weights in a list, or {{"orders": [...]}}; '
        f"got {shown(decision)}.",
        "bad_shape",
    )


def _respelled(order: Any) -> Any:
    if not isinstance(order, dict):
        return order
    return {_SPELLINGS.get(key, key): value for key, value in order.items()}
