"""The kinds of world, each loaded only when it is used."""

from collections.abc import Iterator
from importlib import import_module

from roughtape._core.errors import ScenarioError, suggest
from roughtape._core.world import WorldKind

# Each of these modules defines `KIND`.
_MODULES = {
    "trading": "trading.kind",
    "bars": "bars.kind",
    "events": "events.kind",
    "assistant": "assistant.kind",
}
NAMES = tuple(_MODULES)


def world_kind(name: str) -> WorldKind:
    if name not in NAMES:
        raise ScenarioError(f'Unknown world "{name}".{suggest(name, NAMES)}')
    kind: WorldKind = import_module(f"{__name__}.{_MODULES[name]}").KIND
    return kind


def world_kinds() -> Iterator[WorldKind]:
    return map(world_kind, NAMES)
