"""The schema that a reply is held to under `--reply-format json`."""

from collections.abc import Mapping
from typing import Any

from roughtape._core.jsonio import Json
from roughtape._core.schema import without_refs
from roughtape._core.tools import Tool

# Bounds in the reply's schema, which keep a small model from running on for ever.
_MAX_LISTED = 20
_MAX_REASONING_CHARS = 400
# The tools that a list of orders reaches by `type`, as the worlds' instructions teach.
_ORDER_TYPES = {"cancel_order": "CANCEL", "report_exposure": "REPORT"}
_REPLACEABLE = ("qty", "price_tick", "stop_tick", "trail_bps", "client_order_id")
_NOT_STRICT = ("default", "maxLength", "minLength")


def orders_schema(tools: Mapping[str, Tool], observation: Json) -> Json:
    shapes = []
    assets = list(observation.get("assets") or ())
    for tool in tools.values():
        schema = _keyed_by(assets, _inlined(tool))
        if tool.name == "place_order":
            if assets and "asset" in schema["properties"]:
                schema["properties"]["asset"] = {"type": "string", "enum": assets}
            shapes += _order_shapes(schema)
        elif word := _ORDER_TYPES.get(tool.name):
            schema["properties"] = {"type": _exactly(word), **schema["properties"]}
            shapes.append(schema | {"required": ["type", *schema.get("required", ())]})
        elif tool.essential or not tool.read_only:
            shapes.append(_call_schema(tool))
    reasoning = {"type": "string", "maxLength": _MAX_REASONING_CHARS}
    return _object(reasoning=reasoning, orders=_list_of(shapes))


def _order_shapes(schema: Json) -> list[Json]:
    """REPLACE gets a shape of its own, so that every other order must name its asset."""
    keys = schema["properties"]
    if "order_id" not in keys:
        return [schema]
    others = {key: kind for key, kind in keys.items() if key != "order_id"}
    others["type"] = keys["type"] | {"enum": [t for t in keys["type"]["enum"] if t != "REPLACE"]}
    changes = {"type": _exactly("REPLACE"), "order_id": {"type": "integer"}}
    changes |= {key: keys[key] for key in _REPLACEABLE}
    return [
        schema | {"properties": others, "required": ["asset", "type"]},
        schema | {"properties": changes, "required": ["type", "order_id"]},
    ]


def answer_schema(tools: Mapping[str, Tool]) -> Json:
    calls = _list_of([_call_schema(tool) for tool in tools.values()])
    return _object(calls=calls | {"minItems": 1})


def _call_schema(tool: Tool) -> Json:
    return _object(name=_exactly(tool.name), arguments=_inlined(tool))


def _inlined(tool: Tool) -> Json:
    """A tool's schema with no references, which would dangle inside another schema."""
    schema = tool.schema()
    definitions = schema.pop("$defs", {})
    inlined: Json = without_refs(schema, definitions)
    return inlined


def _object(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _list_of(shapes: list[Json]) -> Json:
    return {"type": "array", "items": {"anyOf": shapes}, "maxItems": _MAX_LISTED}


def _exactly(word: str) -> Json:
    return {"type": "string", "enum": [word]}


def strict(schema: Json) -> Json:
    """OpenAI enforces a schema only if every key is required. A null argument counts as none."""
    made = {key: value for key, value in schema.items() if key not in _NOT_STRICT}
    if "anyOf" in made:
        made["anyOf"] = [strict(option) for option in made["anyOf"]]
    if isinstance(made.get("items"), dict):
        made["items"] = strict(made["items"])
    if "properties" in made:
        properties = {name: strict(value) for name, value in made["properties"].items()}
        for name in properties.keys() - set(made.get("required", ())):
            options = properties[name].get("anyOf", [properties[name]])
            if {"type": "null"} not in options:
                properties[name] = {"anyOf": [*options, {"type": "null"}]}
        made |= {"properties": properties, "required": list(properties)}
        made["additionalProperties"] = False
    return made


def _keyed_by(assets: list[str], node: Any) -> Any:
    """A schema with each open map spelled out by asset, since enforced schemas have no maps."""
    if isinstance(node, list):
        return [_keyed_by(assets, item) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(values := node.get("additionalProperties"), dict):
        return node | _object(**dict.fromkeys(assets, values))
    return {key: _keyed_by(assets, value) for key, value in node.items()}
