"""Turning user data into typed structs, with errors that name the place, cause and fix."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_origin

import msgspec

from roughtape._core.errors import RoughtapeError, ScenarioError, suggest
from roughtape._core.text import printable, shorten

T = TypeVar("T")
Place = tuple[str | int, ...]

MAX_NESTING = 24


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Base of every table that a user writes."""


class _LaterKey:
    pass


# The type of a key that a table gained after its release: `gap_frac: Later[Fraction] = 0.1`.
# At its default it is left out of a scenario's data and hash, so that default can never change.
Later: TypeAlias = Annotated[T, _LaterKey]


def as_written(value: Any, data: Any) -> Any:
    """`data`, the JSON form of `value`, less nulls and the `Later` keys at their defaults."""
    if isinstance(data, list):
        return list(map(as_written, value, data))
    if not isinstance(data, dict):
        return data
    if isinstance(value, msgspec.Struct):
        items = {key: getattr(value, name) for key, name in _attributes(type(value)).items()}
        unset = {key for key, default in _later_defaults(type(value)) if items[key] == default}
    else:
        items, unset = dict(zip(data, value.values(), strict=True)), set()
    return {
        key: as_written(items.get(key), item)
        for key, item in data.items()
        if item is not None and key not in unset
    }


def _attributes(struct: type[msgspec.Struct]) -> dict[str, str]:
    return dict(zip(struct.__struct_encode_fields__, struct.__struct_fields__, strict=True))


@cache
def _later_defaults(struct: type[msgspec.Struct]) -> list[tuple[str, object]]:
    later = [field for field in msgspec.structs.fields(struct) if _is_later(field.type)]
    assert not any(field.required for field in later), "a Later key needs a default"
    return [
        (f.encode_name, f.default_factory() if f.default is msgspec.NODEFAULT else f.default)
        for f in later
    ]


def _is_later(kind: Any) -> bool:
    return any(part is _LaterKey or _is_later(part) for part in get_args(kind))


def convert(
    data: object, kind: type[T], source: str, *, error: type[RoughtapeError] = ScenarioError
) -> T:
    """`data` as a `kind`, or `error` naming `source` and the key at fault."""
    try:
        _check_values(data, ())
        return msgspec.convert(data, kind)
    except _Fault as fault:
        raise error(printable(f"{source}: {fault}")) from None
    except msgspec.ValidationError as cause:
        raise error(printable(f"{source}: {_explain(data, kind, (), cause)}")) from None


def describe(place: Place) -> str:
    """A place as the user's file shows it: `[[npcs]] #3: ` or `cadence.grid_ticks: `."""
    parts: list[str] = []
    keys: list[str] = []
    for step in place:
        if isinstance(step, int):
            table = ".".join(keys)
            parts.append(f"[[{table}]] #{step + 1}" if table else f"#{step + 1}")
            keys = []
        else:
            keys.append(shorten(step, 40))
    if keys:
        parts.append(".".join(keys))
    return "".join(f"{part}: " for part in parts)


class _Fault(Exception):
    pass


def _check_values(data: object, place: Place) -> None:
    if len(place) > MAX_NESTING:
        raise _Fault(f"{describe(place[:3])}nested more than {MAX_NESTING} levels deep.")
    if isinstance(data, float) and not math.isfinite(data):
        raise _Fault(f"{describe(place)}must be a finite number, not {data}.")
    if isinstance(data, dict):
        for key, item in data.items():
            _check_values(item, (*place, str(key)))
    elif isinstance(data, list):
        for index, item in enumerate(data):
            _check_values(item, (*place, index))


def _explain(data: Any, kind: Any, place: Place, cause: msgspec.ValidationError) -> str:
    """Descend to the innermost value at fault; msgspec's own path hides the keys of tables."""
    struct = _struct_for(data, kind)
    fields = {f.encode_name: f.type for f in msgspec.structs.fields(struct)} if struct else {}
    if struct and struct.__struct_config__.forbid_unknown_fields:
        for key in data:
            if key not in fields and key != struct.__struct_config__.tag_field:
                name = shorten(str(key))
                return f'{describe(place)}unknown key "{name}".{suggest(name, fields)}'
    for step, item, item_kind in _children(data, kind, fields):
        try:
            msgspec.convert(item, item_kind)
        except msgspec.ValidationError as inner:
            return _explain(item, item_kind, (*place, step), inner)
    text = _reword(data, kind, str(cause).split(" - at `")[0])
    if struct is None and text.endswith("is missing.") and place and isinstance(place[-1], str):
        text += " A table that is not inherited under this very name needs one."
    return describe(place) + text


def _options(kind: Any) -> list[Any]:
    """The members of a union, with `Annotated` taken off."""
    if hasattr(kind, "__metadata__"):
        return _options(kind.__origin__)
    if type(kind).__name__ in ("UnionType", "_UnionGenericAlias", "Union"):
        return [option for member in kind.__args__ for option in _options(member)]
    return [kind]


def _structs(kind: Any) -> list[type[msgspec.Struct]]:
    return [o for o in _options(kind) if isinstance(o, type) and issubclass(o, msgspec.Struct)]


def _struct_for(data: object, kind: Any) -> type[msgspec.Struct] | None:
    if isinstance(data, dict):
        for struct in _structs(kind):
            config = struct.__struct_config__
            if config.tag_field is None or data.get(config.tag_field) == config.tag:
                return struct
    return None


def _children(data: Any, kind: Any, fields: dict[str, Any]) -> list[tuple[str | int, Any, Any]]:
    if fields:
        return [(key, item, fields[key]) for key, item in data.items() if key in fields]
    for option in _options(kind):
        origin, args = get_origin(option), get_args(option)
        if origin is dict and isinstance(data, dict):
            return [(str(key), item, args[1]) for key, item in data.items()]
        if isinstance(data, list) and (origin is list or (origin is tuple and args[-1] is ...)):
            return [(index, item, args[0]) for index, item in enumerate(data)]
    return []


def _reword(data: Any, kind: Any, message: str) -> str:
    if missing := re.fullmatch(r"Object missing required field `(.+)`", message):
        return f'the key "{missing[1]}" is missing.'
    if message.startswith("Invalid value") and isinstance(data, dict) and _structs(kind):
        configs = [struct.__struct_config__ for struct in _structs(kind)]
        field = configs[0].tag_field
        given = shorten(str(data.get(field)))
        return f'unknown {field} "{given}".{suggest(given, (str(c.tag) for c in configs))}'
    if message.startswith("Invalid enum value"):
        allowed = [str(v) for option in _options(kind) for v in get_args(option)]
        return f'unknown value "{shorten(str(data))}".{suggest(str(data), allowed)}'
    if not message.startswith("Expected"):
        return message
    words = {"int": "a whole number", "float": "a number", "str": "text", "bool": "true or false"}
    words |= {"object": "a table", "array": "a list", " | null": "", " | ": " or "}
    wanted = message.removeprefix("Expected ").split(", got")[0].replace("`", "")
    wanted = re.sub(r" \| null| \| |\b\w+\b", lambda word: words.get(word[0], word[0]), wanted)
    return f"expected {wanted}, got {shorten(repr(data), 40)}."


def without_refs(schema: Any, parts: Mapping[str, Any]) -> Any:
    """A JSON Schema with each `$ref` replaced by the part that it names."""
    if isinstance(schema, list):
        return [without_refs(item, parts) for item in schema]
    if not isinstance(schema, dict):
        return schema
    whole = parts[schema["$ref"].rpartition("/")[2]] | schema if "$ref" in schema else schema
    return {key: without_refs(value, parts) for key, value in whole.items() if key != "$ref"}
