"""An answer cut into sentences and clauses, with its symbols, figures and negations."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from roughtape._worlds.assistant.text.figures import read_figures
from roughtape._worlds.assistant.text.tables import Cell, lay_out

NEGATOR = (
    r"(?:\b(?:not(?! only| just)|no(?! problem| worries| doubt)|never|nothing|none|nobody|cannot"
    r"|without|neither|nor|unable|failed to|instead of|rather than|zero)\b|n't\b(?! worry))"
)
_NEGATED = re.compile(rf"{NEGATOR}(?:\W+\w+){{0,5}}\W*$", re.IGNORECASE)
# In "no Apple (AAPL) purchase", the brackets do not end the negation.
_TICKER_ASIDE = re.compile(r"\([A-Z.]{1,6}\)$")
_DENIED_AFTER = re.compile(
    r"\W{0,3}(?:(?:found|detected)\W+)?(?:nothing|none|no(?=\s*(?:[.;,]|$))|0(?![.,]?\d))\b"
    r"| (?:is|are|was|were)(?: not|n't) (?:on|in|among|held|one|part|your|the)\b",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bInc)(?<!\bCorp)(?<!\bCo)(?<!\bapprox)(?<!\bPub)"
    r"(?<!\bU\.S)(?<!\best)[.!?]+[\"')]* +|\n+"
)
_CLAUSE_END = re.compile(
    r",(?!\d)|[;()—]| - |\b(?:and|but|while|whereas|versus|vs|so|because|though|although|which"
    r"|however|against|compared|plus(?= \$?\d))\b",
    re.IGNORECASE,
)
_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("*`\\\u200b\u200c\u200d\u2060\ufeff\u00ad\r", "")
    # These match ASCII letters when case is ignored, but do not fold to them.
    | {"\u0130": "I", "\u0131": "i", "\t": " "}
)
# Struck out, or hidden when Markdown is shown.
_UNSEEN = re.compile(r"~~.*?~~|<!--[\s\S]*?(?:-->|\Z)")
_BOLD = re.compile(r"\*\*(.+?)\*\*")


class Mark(NamedTuple):
    start: int
    end: int
    label: str


def plain_text(text: str) -> str:
    """Without typography or Markdown, and with a table's headings put beside its cells."""
    return _plain(text)[0]


def _plain(text: str) -> tuple[str, list[Cell]]:
    text = re.sub(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}\b)", ",", text)
    text = _UNSEEN.sub(" ", unicodedata.normalize("NFKC", text).translate(_PLAIN))
    return lay_out(re.sub(r" +", " ", re.sub(r"(?<!\w)_+|(?<!_)_+(?!\w)", "", text)))


def phrase_pattern(phrase: str) -> str:
    """Whole words in any case, however they are hyphenated. A final `*` stands for any ending."""
    words = re.split(r"[\s_-]+", plain_text(phrase).strip())
    ending = r"\w*" if phrase.rstrip().endswith("*") else r"(?:e?s)?(?!\w)"
    return r"(?<!\w)" + r"[\s_-]+".join(map(re.escape, words)) + ending


class Prose:
    def __init__(
        self, text: str, names: Mapping[str, Sequence[str]], max_figures: int | None = None
    ) -> None:
        self._written = text
        self.text, self.cells = _plain(text)
        self.figures, self.days = read_figures(self.text)
        self.figures = self.figures[:max_figures]
        self.symbols = sorted(self._find_symbols(names))
        # A break inside "$5 and 20 cents", "May 5, 2025" or "Tesla, Inc." is none.
        solid = bytearray(len(self.text) + 1)
        for start, end in [(x.start, x.end) for x in self.figures] + [
            (day.start, day.end - 1) for day in self.days
        ]:
            solid[start:end] = b"\1" * (end - start)

        def breaks(pattern: re.Pattern[str]) -> set[int]:
            return {m.end() for m in pattern.finditer(self.text) if not solid[m.start()]}

        self._sentences = sorted({0, len(self.text)} | breaks(_SENTENCE_END))
        self._clauses = sorted(breaks(_CLAUSE_END).union(self._sentences))

    def in_bold(self) -> "Prose":
        return Prose("\n".join(_BOLD.findall(self._written)), {})

    def sentences(self) -> list[range]:
        return [range(*ends) for ends in pairwise(self._sentences)]

    def line(self, at: int) -> range:
        """A paragraph, a list's item or a table's row."""
        return range(self.text.rfind("\n", 0, at) + 1, f"{self.text}\n".index("\n", at))

    def sentence(self, at: int) -> range:
        return _around(self._sentences, at)

    def clause(self, at: int) -> range:
        return _around(self._clauses, at)

    def words(self, span: range) -> str:
        return self.text[span.start : span.stop]

    def has(self, pattern: str, span: range) -> bool:
        return re.search(pattern, self.words(span), re.IGNORECASE) is not None

    def follows(self, pattern: str, at: int) -> bool:
        """The pattern's words end exactly here."""
        return self.has(f"(?:{pattern})$", range(max(0, at - 80), at))

    def find(self, pattern: str, label: str = "") -> list[Mark]:
        found = re.finditer(pattern, self.text, re.IGNORECASE | re.MULTILINE)
        return [Mark(match.start(), match.end(), label) for match in found]

    def negated(self, mark: Mark) -> bool:
        """A negation stands shortly before it in its clause, or directly after it."""
        start = self.clause(mark.start).start
        if ticker := _TICKER_ASIDE.search(self.text, max(0, start - 10), start):
            start = self.clause(ticker.start()).start
        before = self.text[max(start, mark.start - 120) : mark.start].rpartition(":")[2]
        return bool(_NEGATED.search(before) or _DENIED_AFTER.match(self.text, mark.end))

    def _find_symbols(self, names: Mapping[str, Sequence[str]]) -> Iterator[Mark]:
        lower = self.text.lower()
        for symbol, nicknames in names.items():
            patterns = [re.escape(name) for name in nicknames if name.lower() in lower]
            if symbol[:3].lower() in lower:
                ticker = re.escape(symbol).replace(r"\.", "[.-]")
                # A user's own ticker may be a word, such as COST or ALL.
                patterns.append(ticker if nicknames and len(symbol) > 2 else f"(?-i:{ticker})")
            if patterns:
                yield from self.find(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", symbol)


def _around(breaks: list[int], at: int) -> range:
    index = min(bisect_right(breaks, at), len(breaks) - 1)
    return range(breaks[max(index - 1, 0)], breaks[index])
