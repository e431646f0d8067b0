"""Observations and orders, from each world's own types."""

import msgspec

from roughtape._core.jsonio import Json
from roughtape._core.order_types import CancelOrder
from roughtape._core.schema import without_refs
from roughtape._core.session import MAX_CALLS_PER_TURN
from roughtape._runner.schemas.parts import WHOLE, any_of, by_world, choice, list_of, ref
from roughtape._worlds.assistant import schema as assistant
from roughtape._worlds.bars import schema as bars
from roughtape._worlds.events import schema as events
from roughtape._worlds.trading import order_types
from roughtape._worlds.trading import schema as trading

_OBSERVATIONS = {
    "trading": trading.Observation,
    "bars": bars.Observation,
    "events": events.Observation,
    "assistant": assistant.Observation,
}


def observation() -> Json:
    """What an agent is shown each turn, in each world."""
    worlds = {name: _inline(kind) for name, kind in _OBSERVATIONS.items()}
    for world in worlds.values():
        world["required"].append("errors")
    return by_world(worlds)


def orders() -> Json:
    """What `decide` returns, in its plain spelling. The worlds also take "5" for 5, in any case."""
    kinds = {_tag(kind): _inline(kind) for kind in order_types.ORDER_TYPES.types}
    kinds |= {f"events.{_tag(kind)}": _inline(kind) for kind in events.ORDER_TYPES.types}
    cancel = _tagged("CANCEL", CancelOrder)
    names = {"order_id": WHOLE, "client_order_id": {"type": "string"}}
    either = ({"properties": {key: kind}, "required": [key]} for key, kind in names.items())
    kinds |= {
        "cancel": cancel | any_of(*either),
        "report": _tagged("REPORT", events.ReportExposure),
    }
    return list_of(any_of(*map(ref, kinds))) | {"maxItems": MAX_CALLS_PER_TURN, "$defs": kinds}


def _tag(kind: type[msgspec.Struct]) -> str:
    return str(kind.__struct_config__.tag).lower()


def _tagged(word: str, arguments: type[msgspec.Struct]) -> Json:
    """A tool's arguments as an item of the list. There, unknown keys are ignored."""
    schema = _inline(arguments)
    del schema["additionalProperties"]
    properties = {"type": choice(word)} | schema["properties"]
    return schema | {"properties": properties, "required": ["type", *schema["required"]]}


def _inline(kind: type) -> Json:
    """A type's schema with no references, since two worlds may each have a part of one name."""
    (top,), parts = msgspec.json.schema_components([kind], ref_template="{name}")
    schema: Json = without_refs(top, parts)
    return schema
