"""Parsing a user's TOML and JSON within stated limits."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from roughtape._core.errors import RoughtapeError, ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.schema import MAX_NESTING
from roughtape._core.text import shorten

MAX_TOML_BYTES = 1 << 20

# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{2 * MAX_NESTING}}}"""
)


def parse_toml(
    text: str,
    source: str,
    *,
    error: type[RoughtapeError] = ScenarioError,
    number: Callable[[str], Any] = float,
    max_bytes: int = MAX_TOML_BYTES,
) -> Json:
    """`number` reads each fraction, such as `Decimal` for money."""

    def parse(text: str) -> Json:
        if _LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text, parse_float=number)

    if len(text) > max_bytes:
        raise error(f"{source}: larger than the limit of {max_bytes >> 20} MB.")
    data: Json = _parse(parse, "TOML", text, source, error)
    return data


def parse_json(
    text: str,
    source: str,
    *,
    error: type[RoughtapeError] = ScenarioError,
    number: Callable[[str], Any] = float,
) -> Any:
    """A key that stands twice in one object is refused, since one of its values would be lost."""

    def parse(text: str) -> Any:
        data = json.loads(text, parse_float=number, object_pairs_hook=_once_each)
        if re.search(r"\\u[dD][89a-fA-F]", text):  # Half a surrogate pair could not be stored.
            json.dumps(data, default=str, ensure_ascii=False).encode()
        return data

    return _parse(parse, "JSON", text, source, error)


def _parse(
    parse: Callable[[str], Any], language: str, text: str, source: str, error: type[RoughtapeError]
) -> Any:
    try:
        return parse(text)
    except (ValueError, ArithmeticError) as cause:
        if "\xa0" in text:  # Text copied from a web page has no-break spaces.
            return _parse(parse, language, text.replace("\xa0", " "), source, error)
        raise error(f"{source}: not valid {language}: {cause}.") from None
    except RecursionError:
        raise error(f"{source}: nested more than {MAX_NESTING} levels deep.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> Json:
    data: Json = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"an object has a key twice: {shorten(repr(key), 40)}")
        data[key] = value
    return data
