"""JSON as models write it. Only slips with one possible meaning are repaired, and each is named.

Nothing is ever completed or dropped: a value that is cut off, a number such as 98,000 and a key
with two values are errors.
"""

import json
import re
from typing import Any

from roughtape._core.bounded_json import MAX_DEPTH
from roughtape._core.jsonio import Json
from roughtape._core.text import shorten

# Full-width punctuation, which models trained on Chinese and Japanese text slip into.
NARROW = str.maketrans("\uff3b\uff3d\uff5b\uff5d\uff1a\uff0c\u3001\u3010\u3011", "[]{}:,,[]")

_DOUBLE, _SINGLE = '"\u201c\u201d\u201e\uff02', "'\u2018\u2019"
QUOTES = _DOUBLE + _SINGLE
_STRINGS = {
    quote: re.compile(rf"((?:[^{closers}\\]|\\.)*+)[{closers}]", re.DOTALL)
    for family in (_DOUBLE, _SINGLE)
    for quote in family
    # A plain quote is closed only by its like, so that curly ones may stand inside the text.
    for closers in [quote if quote.isascii() else family]
}
_SPACE = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]*")
_COMMENT = re.compile(r"(?://|#)[^\n]*|/\*.*?\*/", re.DOTALL)
_NUMBER = re.compile(r"[-+\u2212]?(?:0|[1-9][0-9]{0,29})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LITERALS = {"true": True, "false": False, "null": None}
_PYTHON_LITERALS = {"True": True, "False": False, "None": None}


class NotJson(ValueError):
    """Its text is a clause that says what is wrong."""


def read_value(text: str, start: int = 0) -> tuple[Any, int, list[str]]:
    """The value that starts at `start`, where it ends, and the repairs that it took."""
    reader = _Reader(text, start)
    return reader.value(0), reader.at, list(reader.repairs)


def read_whole(text: str) -> tuple[Any, list[str]]:
    """The one value that `text` is, and the repairs that it took."""
    reader = _Reader(text, 0)
    value = reader.value(0)
    if reader.peek():
        raise reader.unexpected()
    return value, list(reader.repairs)


class _Reader:
    def __init__(self, text: str, at: int) -> None:
        self.text = text
        self.at = at
        self.repairs: dict[str, None] = {}

    def value(self, depth: int) -> Any:
        char = self.peek()
        if not char:
            raise self.unexpected()
        if char in "[{":
            if depth >= MAX_DEPTH:
                raise NotJson("it is nested too deeply")
            self._take(char)
            return self._list(depth + 1) if char == "[" else self._object(depth + 1)
        if char in QUOTES:
            return self._string()
        if number := self._match(_NUMBER):
            if number[0] in "+\u2212":
                self._repaired("a number's sign")
            return json.loads(number.replace("\u2212", "-").removeprefix("+"))
        word = self._word()
        if word in _LITERALS:
            return _LITERALS[word]
        self._repaired("Python's literals" if word in _PYTHON_LITERALS else "missing quotes")
        return _PYTHON_LITERALS.get(word, word)

    def peek(self) -> str:
        """The next character that counts, or none at the end."""
        while True:
            if self._match(_SPACE).strip(" \t\r\n"):
                self._repaired("unusual spaces")
            if not self._match(_COMMENT):
                return self.text[self.at : self.at + 1].translate(NARROW)
            self._repaired("comments")

    def unexpected(self) -> NotJson:
        if self.at >= len(self.text):
            return NotJson("it stops before its end")
        near = self.text[max(0, self.at - 24) : self.at + 16]
        return NotJson(f"it goes wrong near `{' '.join(near.split())}`")

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while not self._take("]"):
            items.append(self.value(depth))
            if isinstance(items[-1], dict) and self.peek() == "{":
                self._repaired("a missing comma")
            else:
                self._separator("]")
        return items

    def _object(self, depth: int) -> Json:
        pairs: Json = {}
        while not self._take("}"):
            if self.peek() in _STRINGS:
                key = self._string()
            else:
                key = self._word()
                self._repaired("missing quotes")
            if not self._take(":"):
                raise self.unexpected()
            value = self.value(depth)
            if key in pairs and pairs[key] != value:
                raise NotJson(f'it gives "{shorten(key, 40)}" two values')
            pairs[key] = value
            self._separator("}")
        return pairs

    def _separator(self, closer: str) -> None:
        if self._take(","):
            if self.peek() == closer:
                self._repaired("a trailing comma")
        elif self.peek() != closer:
            raise self.unexpected()

    def _string(self) -> str:
        quote = self.text[self.at]
        found = _STRINGS[quote].match(self.text, self.at + 1)
        if not found:
            raise NotJson("a quotation is never closed")
        body = found[1]
        if quote != '"' or "\\'" in body:
            self._repaired("other quotation marks")
            body = re.sub(r"""\\.|\"""", lambda m: {"\\'": "'", '"': '\\"'}.get(m[0], m[0]), body)
        try:
            string: str = json.loads(f'"{body}"', strict=False)
        except ValueError:
            raise self.unexpected() from None
        self.at = found.end()
        return string

    def _word(self) -> str:
        if word := self._match(_WORD):
            return word
        raise self.unexpected()

    def _take(self, char: str) -> bool:
        if self.peek() != char:
            return False
        if self.text[self.at] != char:
            self._repaired("full-width punctuation")
        self.at += 1
        return True

    def _match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        if not found:
            return ""
        self.at = found.end()
        return found[0]

    def _repaired(self, what: str) -> None:
        self.repairs[what] = None
