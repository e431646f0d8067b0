"""JSON as roughtape writes it."""

from typing import Any, TypeAlias

import msgspec

Json: TypeAlias = dict[str, Any]

encode = msgspec.json.Encoder().encode
encode_sorted = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.Decoder().decode


def pretty(value: object) -> str:
    """Sorted, indented JSON with a final newline, for files that people read and diff."""
    return msgspec.json.format(encode_sorted(value), indent=2).decode() + "\n"
