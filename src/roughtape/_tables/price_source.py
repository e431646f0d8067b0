"""The scenario keys that name a user's price files. Importing this loads no reader."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from roughtape._core.jsonio import Json
from roughtape._core.schema import Settings


class Source(Settings, frozen=True):
    """The keys that say which prices to read. Reading replaces them with `prices`."""

    data: str | list[str] | dict[str, str]
    symbols: Annotated[list[str], Meta(min_length=1)] | None = None
    start: str | None = None
    end: str | None = None
    day_first: bool | None = None
    decimal: Literal["point", "comma"] | None = None


def part_source(data: Json) -> tuple[Json, Json]:
    """A scenario's data without the keys of `Source`, and those keys."""
    keys = Source.__struct_fields__
    reading = {key: _spelled(data[key]) for key in keys if data.get(key) is not None}
    return {key: value for key, value in data.items() if key not in keys}, reading


def looks_like_split(before: float, after: float) -> bool:
    """Two for one or more, either way, or three for two, on a day when the price also moves."""
    return not 1 / 1.9 < after / before < 1.9 or abs(1.5 * after / before - 1) < 0.02


def _spelled(value: Any) -> object:
    """Paths and dates as text."""
    if isinstance(value, list | tuple):
        return [_spelled(item) for item in value]
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if hasattr(value, "__fspath__"):
        return value.__fspath__()
    return value.isoformat() if hasattr(value, "isoformat") else value
