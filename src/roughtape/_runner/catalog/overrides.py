"""Changing a scenario's data: by dotted keys, and by laying one file over another."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from roughtape._core.documents import parse_toml
from roughtape._core.errors import InvalidArgument, ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.schema import MAX_NESTING
from roughtape._core.text import shorten

# TOML has no null, so this word switches off what a scenario has.
NONE = "none"

_STEP = re.compile(r'"([^"]+)"|([^.\[\]"]+)')


def parse_settings(settings: Iterable[str]) -> dict[str, object]:
    """`KEY=VALUE` texts as overrides. A value is TOML if it can be, and otherwise text."""
    overrides: dict[str, object] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise InvalidArgument(
                f'--set "{shorten(setting)}": expected KEY=VALUE, such as cadence.grid_ticks=10.'
            )
        overrides.pop(key, None)  # Overrides apply in order, and the last word counts.
        overrides[key] = _value(text)
    return overrides


def _value(text: str) -> object:
    if text.lower() == NONE:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return parse_toml(f"value = {text}", "--set")["value"]
    except ScenarioError:
        return text


def apply_overrides(data: Json, overrides: Mapping[str, object], source: str) -> Json:
    """A changed copy. List items go by number, from 0, and None removes a key or an item."""
    for key, value in overrides.items():
        where = f'{source}: cannot set "{shorten(str(key))}"'
        steps = [quoted or bare.strip() for quoted, bare in _STEP.findall(str(key))]
        if not 0 < len(steps) <= MAX_NESTING:
            raise ScenarioError(f"{where}: expected a dotted key, such as cadence.grid_ticks.")
        data = _set(data, steps, value.tolist() if hasattr(value, "tolist") else value, where)
    return data


def _set(node: Any, steps: list[str], value: object, where: str) -> Any:
    step: Any = steps[0]
    if isinstance(node, list | tuple):
        node = list(node)
        if step not in map(str, range(len(node))):
            has = f"items 0 to {len(node) - 1}" if node else "no items"
            raise ScenarioError(f'{where}: the list has {has}, and no item "{shorten(step)}".')
        step = int(step)
    elif isinstance(node, dict):
        node = dict(node)
    else:
        raise ScenarioError(f'{where}: what stands before "{shorten(step)}" is not a table.')
    present = isinstance(node, list) or step in node
    if len(steps) > 1:
        node[step] = _set(node[step] if present else {}, steps[1:], value, where)
    elif value is None and present:
        del node[step]
    else:
        # None for an absent key is kept, so that the schema catches a mistyped name.
        node[step] = value
    return node


def merge(base: Json, changes: Json) -> Json:
    """Tables merge, unless their `type` differs. Everything else, arrays included, replaces."""
    merged = dict(base)
    for key, new in changes.items():
        old = merged.get(key)
        if isinstance(old, dict) and new == NONE:
            del merged[key]
        elif isinstance(old, dict) and isinstance(new, dict) and _same_type(old, new):
            merged[key] = merge(old, new)
        else:
            merged[key] = new
    return merged


def _same_type(old: Json, new: Json) -> bool:
    return "type" not in new or bool(new["type"] == old.get("type"))
