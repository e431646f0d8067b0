"""Reading TOML within stated limits."""

import re
import tomllib

from roughtape._core.errors import ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.schema import MAX_NESTING

MAX_BYTES = 1 << 20

# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{2 * MAX_NESTING}}}"""
)


def parse_toml(text: str, source: str) -> Json:
    if len(text) > MAX_BYTES:
        raise ScenarioError(f"{source}: larger than the limit of {MAX_BYTES >> 20} MB.")
    try:
        if not _LONG_KEY.search(text):
            return tomllib.loads(text)
    except ValueError as cause:
        if "\xa0" in text:  # Text copied from a web page has no-break spaces.
            return parse_toml(text.replace("\xa0", " "), source)
        raise ScenarioError(f"{source}: not valid TOML: {cause}.") from None
    except RecursionError:
        pass
    raise ScenarioError(f"{source}: nested more than {MAX_NESTING} levels deep.")
