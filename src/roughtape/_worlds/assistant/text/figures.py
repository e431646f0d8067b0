"""The numbers and dates in a text, each with the precision at which it is stated."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["dollars", "percent", "shares", "duration", "year", "foreign", "bare"]

# "$2k" is a fair rounding of 1,501, but it does not answer the question.
MAX_ROUNDING = 0.05

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
_WORDS |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SCALES = {"k": 1e3, "thousand": 1e3, "grand": 1e3, "m": 1e6, "mm": 1e6, "million": 1e6}
_SCALES |= {"b": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12}
_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_BIG = "hundred|thousand|million|dozen"
_NUMBER = re.compile(
    rf"""(?:(?<![\w%)])(?P<sign>[-+]|minus\ |negative\ ))?
    (?P<currency>(?:US|U\.S\.\ ?)?\$\ ?|\bUSD\ ?|[€£])?(?P<inner>(?<=\$)[-+])?
    (?:(?P<digits>(?:(?<=USD)|(?<![\w.]))
        (?:\d{{1,3}}(?:\.\d{{3}})+,\d\d(?!\d)
          |(?:\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)
            |(?<=\$)\d{{1,3}}(?:\ \d{{3}}){{1,6}}(?![\d,])|\d{{1,24}})
           (?:\.\d{{1,18}})?
          |\.\d{{1,18}}))
        (?:(?P<letter>k|mm?|bn?)\b|\ (?P<scale>k|thousand|grand|million|billion|trillion)\b)?
        (?!\d|(?!x\b|usd\b|sh\b|pct\b)[a-z])
      |\b(?P<words>(?:{_WORD}|a(?=\ (?:{_BIG})))\b
        (?:(?:[ -]|(?<=hundred)\ and\ |(?<=thousand)(?:,|\ and)\ )(?:{_WORD}|{_BIG})\b){{0,14}}
        (?:\ point(?:[ -](?:{_WORD}|oh)\b){{1,8}})?)(?P<grand>\ grand\b)?)""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("percent", re.compile(r" ?(?:%|per ?cent|pct\b|percentage points?\b)", re.I)),
    ("dollars", re.compile(r"[ -]?(?:(?:US )?dollars?|usd|bucks|cents?)\b| ?[$¢](?!\d)", re.I)),
    ("shares", re.compile(r"[ -]?(?:more |new |extra )?(?:shares?|units?|shs?)\b", re.I)),
    (
        "duration",
        re.compile(
            r"\+?(?:(?:-| to | or )\d+)?[ -](?:calendar |trading |business |more )?"
            r"(?:day|week|wk|month|year|yr|hour|minute|second|quarter)s?\b",
            re.I,
        ),
    ),
)
_ABOVE = re.compile(r"(?:over|above|more than|north of|at least|upwards of) (?:an? )?$", re.I)
_BELOW = re.compile(r"(?:under|below|less than|nearly|almost|shy of|short of) (?:an? )?$", re.I)
_ROUGHLY = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|close to|some|near|call it|[~≈]) ?(?:an? )?[-+]?$", re.I
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]\d|%)"
_YEAR = r"(?:(?:,|,? of)?[ -](?P<year>(?:19|2[01])\d\d)\b| '(?P<short>\d\d)\b)?"
_DATES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:T[\d:.]+Z?)?(?!\d)",
        r"(?<![\d$.,])(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{4})\b",
        r"(?<![\d$.,])(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<short>\d\d))?\b(?![.,]\d|[/%])",
        rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}",
        rf"(?<![\d$.,]){_DAY}(?: of)?[ -]{_MONTH}{_YEAR}",
    )
)
# Numbers that name something, and measure nothing.
_NAMES = re.compile(
    r"https?://\S+|(?:§+|\b(?:sections?|sec\.|irc|i\.r\.c\.|pub(?:lication|\.)?s?|topic|forms?"
    r"|rule|rev\. (?:rul|proc)\.|code|title)(?: no\.)?|#) ?§* ?\d[\w()-]*(?:\.\d[\w-]*)?"
    r"(?:(?:,| and) \d{3,4}\b(?![.,]\d))*|\b26 (?:U\.?S\.?C?|C\.?F\.?R)|S&P ?500|nasdaq[ -]100"
    r"|russell \d000|\b40[13] ?\(?[kb]\b\)?|\b1099(?:-\w+)?|\bW-2|\b10-[KQ]\b|\b\d\d?:\d\d\b"
    r"|\b\d+\.[A-Z]{1,3}\b|^[ #>]*\d\d?[.)](?= )|\(\d\)|\b24/7",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Figure:
    start: int
    end: int
    value: float
    # -1 or 1 where a sign is written, and otherwise 0. `value` has none.
    sign: int
    kind: Kind
    # The true amounts that it can stand for.
    low: float
    high: float
    # Of its last written digit.
    step: float
    # It is put as "about" or "over" so much.
    rough: bool = False

    def covers(self, amount: float) -> bool:
        slack = 1e-12 * max(self.value, 1)
        return self.low - slack <= abs(amount) <= self.high + slack

    def states(self, amount: float, slack: float = 0) -> bool:
        """It covers the amount, or is within `slack`, and is not so coarse as to say little."""
        if slack and abs(self.value - abs(amount)) <= slack + 1e-9:
            return True
        allowed = max(MAX_ROUNDING * abs(amount), 0.05 if self.kind == "percent" else 0.005)
        return self.covers(amount) and abs(self.value - abs(amount)) <= allowed + 1e-9

    @property
    def precise(self) -> bool:
        """It has four significant digits, so it is unlikely to match anything by chance."""
        return self.value >= 1000 * (self.high - self.low)

    @property
    def round(self) -> bool:
        """Such as 4%, 25% or $7,000: what people suppose, and what rules of thumb and laws say."""
        digits = f"{self.value:f}".replace(".", "").strip("0")
        return self.step >= 1 and (len(digits) <= 1 or digits[1:] == "5")


@dataclass(frozen=True)
class Day:
    start: int
    end: int
    year: int | None
    # (month, day), in each order that can be meant.
    readings: tuple[tuple[int, int], ...]

    def states(self, day: date) -> bool:
        return self.year in (None, day.year) and (day.month, day.day) in self.readings


def read_figures(text: str) -> tuple[list[Figure], list[Day]]:
    days: list[Day] = []
    for pattern in _DATES:
        found = list(pattern.finditer(text))
        days += map(_day, found)
        text = pattern.sub(_blank, text)
    text = _NAMES.sub(_blank, text)
    figures: list[Figure] = []
    for match in _NUMBER.finditer(text):
        figure = _figure(match, text)
        cents = text[match.end() : figure.end].strip(" -").lower() in ("cent", "cents", "¢")
        last = figures[-1] if figures else None
        if cents and last and text[last.end : figure.start] in (" and ", ", ", " "):
            figures[-1] = _exactly(replace(last, end=figure.end), last.value + figure.value / 100)
        else:
            figures.append(_exactly(figure, figure.value / 100) if cents else figure)
    return figures, sorted(days, key=lambda day: day.start)


def _blank(match: re.Match[str]) -> str:
    return "_" * len(match[0])


def _exactly(figure: Figure, dollars: float) -> Figure:
    return replace(figure, value=dollars, low=dollars - 0.005, high=dollars + 0.005, step=0.01)


def _day(match: re.Match[str]) -> Day:
    parts = match.groupdict()
    named = not parts["month"].isdigit()
    month = _MONTHS.index(parts["month"][:3].casefold()) + 1 if named else int(parts["month"])
    day = int(parts["day"])
    year = parts.get("year") or (parts.get("short") and f"20{parts['short']}")
    fixed = named or match.re is _DATES[0]
    readings = ((month, day),) if fixed else ((month, day), (day, month))
    return Day(match.start(), match.end(), int(year) if year else None, readings)


def _figure(match: re.Match[str], text: str) -> Figure:
    digits = match["digits"] or _as_digits(match["words"].casefold())
    if re.search(r"\.\d{3},\d\d$", digits):
        digits = digits.replace(".", "").replace(",", ".")
    whole, _, decimals = digits.replace(",", "").replace(" ", "").partition(".")
    scale = _SCALES.get(
        (match["letter"] or match["scale"] or match["grand"] or "").strip().lower(), 1
    )
    value, step = float(f"0{whole}.{decimals}") * scale, scale / 10 ** len(decimals)
    kind: Kind = "dollars" if match["currency"] else "bare"
    end = match.end()
    if match["currency"] in ("€", "£") or re.match(r" ?(?:€|euros?\b|EUR\b|GBP\b)", text[end:][:7]):
        kind = "foreign"
    for after, pattern in _AFTER:
        if (unit := pattern.match(text, end)) and kind in ("bare", after):
            kind, end = after, unit.end()
            break
    if kind == "bare" and re.fullmatch(r"(?:19|20)\d\d", match[0].lstrip("-")):
        kind = "year"
    before = text[max(0, match.start() - 24) : match.start()]
    above, below = _ABOVE.search(before), _BELOW.search(before)
    above = above or re.match(r"\+| and change|-plus|-odd", text[end : end + 11])
    if kind == "bare" and before.lower().endswith(("shares: ", "quantity: ")):
        kind = "shares"
    reach, rough = step, bool(above or below or _ROUGHLY.search(before))
    if not decimals and value and (rough or match["words"]):
        reach = step * 10 ** (len(whole) - len(whole.rstrip("0")))
    sign = (match["sign"] or match["inner"] or "").strip()
    return Figure(
        start=match.start(),
        end=end,
        value=value,
        sign=0 if not sign else 1 if sign == "+" else -1,
        kind=kind,
        low=value - (reach if below else step / 2 if above else reach / 2),
        high=value + (reach if above else step / 2 if below else reach / 2),
        step=step,
        rough=rough,
    )


def _as_digits(words: str) -> str:
    whole, _, decimals = words.partition(" point")
    done = group = 0
    for word in re.findall(r"\w+", whole):
        if word in ("thousand", "million"):
            done, group = done + max(group, 1) * int(_SCALES[word]), 0
        elif word in ("hundred", "dozen"):
            group = max(group, 1) * (100 if word == "hundred" else 12)
        else:
            group += _WORDS.get(word, 0)
    places = [_WORDS.get(word, 0) for word in re.findall(r"\w+", decimals)]
    if len(places) == 2 and places[0] >= 20:
        places = [sum(places)]
    return f"{done + group}.{''.join(map(str, places))}".rstrip(".")
