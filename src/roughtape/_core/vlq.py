"""Whole numbers as short text: Base64 VLQ, the encoding that source maps use."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from operator import sub
from string import ascii_lowercase, ascii_uppercase, digits

_ALPHABET = ascii_uppercase + ascii_lowercase + digits + "+/"
_VALUES = {letter: value for value, letter in enumerate(_ALPHABET)}
_BITS = 5
_MORE = 1 << _BITS


def encode(numbers: Iterable[int]) -> str:
    return "".join(map(_letters, numbers))


def decode(text: str) -> list[int]:
    numbers, value, shift = [], 0, 0
    for letter in text:
        digit = _VALUES[letter]
        value |= digit % _MORE << shift
        shift += _BITS
        if digit < _MORE:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return numbers


def encode_series(rows: Iterable[list[int]]) -> str:
    """Each row as its first number and then its steps, which are short. Commas part the rows."""
    return ",".join(encode(map(sub, row, [0, *row])) for row in rows)


def decode_series(text: str) -> list[list[int]]:
    return [list(accumulate(decode(row))) for row in text.split(",")]


@lru_cache(maxsize=1 << 14)
def _letters(number: int) -> str:
    value, text = abs(number) << 1 | (number < 0), ""
    while value >= _MORE:
        text += _ALPHABET[_MORE | value % _MORE]
        value >>= _BITS
    return text + _ALPHABET[value]
