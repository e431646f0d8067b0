"""A user's file of several assistant cases: TOML with `[[cases]]`, JSON, or JSON Lines."""

import re
from pathlib import Path
from typing import Any

from roughtape._core.documents import parse_json, parse_toml
from roughtape._core.errors import ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.text import file_stem, printable, read_text, shorten

MAX_BYTES = 16 << 20
MAX_CASES = 10_000
_JSON = (".json", ".jsonl")


def holds_cases(path: Path) -> bool:
    if path.suffix.lower() in _JSON:
        return True
    text = read_text(path, max_bytes=MAX_BYTES, error=ScenarioError) if path.is_file() else ""
    return bool(re.search(r"^[ \t]*(?:\[\[ *cases *\]\]|cases *=)", text, re.MULTILINE))


def read_cases(path: Path) -> list[tuple[str, Json]]:
    """Each case's place, for errors, and its data. Keys beside `cases` apply to all of them."""
    text = read_text(path, max_bytes=MAX_BYTES, error=ScenarioError)
    data = _json(text, path) if path.suffix.lower() in _JSON else parse_toml(text, str(path))
    shared: Json = {}
    if isinstance(data, dict):
        shared, data = (data, data.pop("cases")) if "cases" in data else ({}, [data])
    if not (isinstance(data, list) and data and all(isinstance(case, dict) for case in data)):
        raise ScenarioError(f"{path}: expected a list of one or more cases, each a table.")
    if len(data) > MAX_CASES:
        raise ScenarioError(f"{path}: more cases than the limit of {MAX_CASES:,}. Split the file.")
    cases = []
    stems: dict[str, int] = {}
    for number, case in enumerate(data, 1):
        name = str(case.get("name") or case.get("id") or f"{path.stem}-{number}")
        place = printable(f'{path}: case #{number} ("{shorten(name, 40)}")')
        # Two cases of one name would write to the same files.
        if (first := stems.setdefault(file_stem(name).casefold(), number)) != number:
            raise ScenarioError(f"{place}: case #{first} has this name too. Rename one.")
        cases.append((place, {"world": "assistant"} | shared | case | {"name": name}))
    return cases


def _json(text: str, path: Path) -> Any:
    lines = path.suffix.lower() == ".jsonl"
    parsed = []
    for number, part in enumerate(text.split("\n") if lines else [text], 1):
        if part.strip() or not lines:
            parsed.append(parse_json(part, f"{path}: line {number}" if lines else str(path)))
    if lines and parsed and isinstance(parsed[0], dict) and "chain" in parsed[0]:
        raise ScenarioError(f"{path}: this is a recording. Grade it with `roughtape report`.")
    return parsed if lines else parsed[0]
