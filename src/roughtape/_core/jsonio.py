"""JSON as roughtape writes it."""

from typing import Any, TypeAlias

import msgspec

from roughtape._core.plain import MAX_DEPTH as MAX_DEPTH
from roughtape._core.plain import MAX_ITEMS as MAX_ITEMS
from roughtape._core.plain import MAX_TEXT_CHARS as MAX_TEXT_CHARS
from roughtape._core.plain import plain as plain
from roughtape._core.plain import plain_and_cut as plain_and_cut

Json: TypeAlias = dict[str, Any]

encode = msgspec.json.Encoder().encode
encode_sorted = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.Decoder().decode


def pretty(value: object) -> str:
    """Sorted, indented JSON with a final newline, for files that people read and diff."""
    return msgspec.json.format(encode_sorted(value), indent=2).decode() + "\n"
