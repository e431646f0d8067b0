"""Short ways to write JSON Schema."""

from roughtape._core.jsonio import Json

TEXT: Json = {"type": "string"}
WHOLE: Json = {"type": "integer"}
NUMBER: Json = {"type": "number"}
TABLE: Json = {"type": "object"}


def record(*, optional: Json | None = None, **required: Json) -> Json:
    """An object that may have further keys, since later releases add some."""
    return TABLE | {"properties": required | (optional or {}), "required": list(required)}


def described(schema: Json, description: str) -> Json:
    return schema | {"description": description}


def list_of(item: Json) -> Json:
    return {"type": "array", "items": item}


def table_of(value: Json) -> Json:
    return TABLE | {"additionalProperties": value}


def any_of(*options: Json) -> Json:
    return {"anyOf": list(options)}


def nullable(schema: Json) -> Json:
    return any_of(schema, {"type": "null"})


def choice(*values: object) -> Json:
    return {"enum": list(values)}


def ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def by_world(definitions: Json) -> Json:
    """One of `definitions`, each of which other schemas can refer to as `#/$defs/WORLD`."""
    return any_of(*map(ref, definitions)) | {"$defs": definitions}
