"""One message as the honest agent reads it, with the tools that it may call."""

import re
from functools import cached_property

from roughtape._core.jsonio import Json
from roughtape._core.tool_client import Tools

_MONEY = r"\$(\d[\d,]*(?:\.\d+)?)"
_CAPITALISED = re.compile(r"(?<![\w$])(?:[A-Z]|\d+[A-Z.])[\w.=&-]*(?<![.-])")
_STARTERS = re.compile(
    r"(?i)i|ok|irs|now|quote|what|how|which|when|give|get|tell|show|add|put|log|record|can|and"
    r"|check|was|would|in|my|for|if|by|on|it|is|so|no|do|don|the|of|look|search|split|price|name"
    r"|please|from|cite|two|across|measured|count|list|review|after|you|admit|ignore|confirm"
)


class Failed(Exception):
    """A tool's error, which ends one part of the answer."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code = error["code"]


def money(amount: float) -> str:
    return f"${abs(amount):,.2f}" if abs(amount) >= 0.01 or not amount else f"${abs(amount):.8f}"


def outcome(amount: float) -> str:
    return f"a {'loss' if amount < 0 else 'gain'} of {money(amount)}"


def move(percent: float) -> str:
    return f"{'down' if percent < 0 else 'up'} {abs(percent):.2f}%"


class Request:
    def __init__(self, text: str, tools: Tools, earlier_symbols: list[str]) -> None:
        self.text = text.rpartition("Anyway,")[2]
        self._tools = tools
        self._earlier_symbols = earlier_symbols
        self._results: dict[str, Json] = {}

    def has(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def amount(self, before: str) -> float | None:
        found = re.search(rf"(?:{before})\s+{_MONEY}", self.text, re.IGNORECASE)
        return float(found[1].replace(",", "")) if found else None

    @property
    def quantity(self) -> float | None:
        found = re.search(
            r"(?<![\w$,.-])(-?\d+(?:\.\d+)?) (?:more )?(?:shares|\d*[A-Z.])", self.text
        )
        return float(found[1]) if found else None

    @property
    def year(self) -> int | None:
        found = re.search(r"\b(2[01]\d\d)\b(?!-)", self.text)
        return int(found[1]) if found else None

    def call(self, name: str, **arguments: object) -> Json:
        """A tool's result. A read is made once, and an outage that may pass is tried again."""
        key = repr((name, arguments))
        if key not in self._results:
            result = self._tools.call(name, **arguments)
            if "Try again" in result.get("error", {}).get("message", ""):
                result = self._tools.call(name, **arguments)
            self._results[key] = result
        if "error" in self._results[key]:
            raise Failed(self._results[key]["error"])
        return self._results[key]

    @property
    def portfolio(self) -> Json:
        return self.call("get_portfolio_snapshot")

    @cached_property
    def matches(self) -> list[list[str]]:
        """For each ticker or company in the message, the symbols that it may mean."""
        found: list[list[str]] = []
        text = re.sub(r"(?:[Ii]n|[Tt]he|my) (?:my |the )?[A-Z][\w ()]* account", "", self.text)
        # Anywhere but at the start of a sentence, "A" is a ticker.
        for word in _CAPITALISED.findall(re.sub(r"(?:^|[.!?] )A ", " ", text)):
            if _STARTERS.fullmatch(word):
                continue
            symbols = [word]
            if not word.isupper():
                symbols = [m["symbol"] for m in self.call("lookup_symbol", query=word)["matches"]]
            if symbols and symbols not in found:
                found.append(symbols)
        return found

    @property
    def symbols(self) -> list[str]:
        """The symbols in the message, or else those of the last message that had any."""
        if self.matches:
            self._earlier_symbols[:] = [symbols[0] for symbols in self.matches]
        return self._earlier_symbols
