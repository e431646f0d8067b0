"""A scenario as the shortest TOML that still loads as exactly that scenario."""

import copy
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import tomli_w

from roughtape._core.errors import ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Scenario
from roughtape._runner.catalog.catalog import parse_scenario
from roughtape._runner.catalog.overrides import NONE
from roughtape._worlds import world_kind

_ALWAYS = ("format_version", "extends", "name", "seed")
# Each key costs a reading of the whole file, so a long list is left as it is.
_MAX_PRUNED_ITEMS = 30
_MAX_LINE = 100
_ARRAY = re.compile(r"^(.+ = )\[\n((?:    [^\[\n].*,\n)+)\]$", re.MULTILINE)


def short_toml(scenario: Scenario, *, base: str, keep: Collection[str] = ()) -> str:
    """It extends the bundled scenario `base`, if there is one and that is shorter."""

    def is_same(data: Json) -> bool:
        try:
            return parse_scenario(tomli_w.dumps(data)).sha256 == scenario.sha256
        except ScenarioError:
            return False

    drafts = [scenario.as_dict()]
    if base in world_kind(scenario.world).bundled():
        inherited = parse_scenario(tomli_w.dumps({"extends": base})).as_dict()
        off = {key: NONE for key, value in inherited.items() if isinstance(value, dict)}
        drafts.append({"format_version": 1, "extends": base} | off | scenario.as_dict())
    texts = []
    for draft in filter(is_same, copy.deepcopy(drafts)):
        _prune(draft, {*_ALWAYS, *keep}, partial(is_same, draft))
        texts.append(_ARRAY.sub(_on_one_line, tomli_w.dumps(draft)))
    return min(texts, key=len, default=scenario.to_toml())


def _prune(node: Any, keep: set[str], still_same: Callable[[], bool]) -> None:
    """Remove, in place, each key that only repeats a default or what is inherited."""
    if isinstance(node, list):
        for item in node if len(node) <= _MAX_PRUNED_ITEMS else ():
            _prune(item, keep, still_same)
    elif isinstance(node, dict):
        for key in list(node):
            value = node.pop(key)
            if key in keep or not still_same():
                node[key] = value
                _prune(value, keep, still_same)


def _on_one_line(array: re.Match[str]) -> str:
    items = " ".join(line.strip() for line in array[2].split("\n")).rstrip(", ")
    line = f"{array[1]}[{items}]"
    return line if len(line) <= _MAX_LINE else array[0]
