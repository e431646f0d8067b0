"""One cell of a table: whether it is missing, and the number that it spells."""

import re
from typing import Literal, NamedTuple, TypeAlias

Mark: TypeAlias = Literal["point", "comma"]

MAX_VALUE_CHARS = 80

_MISSING = frozenset(
    {"", "-", "--", "---", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "nat"}
    | {"null", "none", "nil", "\\n", "#n/a", "#n/a n/a", "#na", "#nv"}
)
_CODES = "USD[TC]?|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|KRW"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|[€£¥₹₩₽₺₪₿]|{_CODES}|kr\.?|zł)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]))*)(?:[eE](?P<power>[-+]?[0-9]{1,3}))?"
    rf" ?(?P<scale>[%kKMBT])? ?(?P<after>{_CURRENCY})?(?P<trailing>-)?"
)
_BRACKETS = re.compile(rf"({_CURRENCY}?) ?\((.+)\)(%?)")
_POWERS = {None: 0, "%": -2, "k": 3, "K": 3, "M": 6, "B": 9, "T": 12}
_ASCII = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\u2009", "--'   ")
_ASCII |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    western = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"(\d*|{western}|{indian})(?:[{mark}](\d*))?")


_DIGITS = {"point": _digits_pattern(".", ","), "comma": _digits_pattern(",", ".")}
_NO_GROUPS = str.maketrans("", "", ".,' ")


class Number(NamedTuple):
    """A number as written, before its decimal mark is known."""

    negative: bool
    digits: str
    power: int
    percent: bool
    currency: str

    def literal(self, mark: Mark) -> str | None:
        """Text that `float` and `Decimal` read exactly, or None if `mark` does not fit."""
        if not (parts := _DIGITS[mark].fullmatch(self.digits)):
            return None
        whole = "-" * self.negative + parts[1].translate(_NO_GROUPS)
        return f"{whole}.{parts[2] or ''}e{self.power}"

    def proven_mark(self) -> Mark | None:
        """The decimal mark, if this number can be read in only one way."""
        point, comma = self.literal("point"), self.literal("comma")
        if point and comma:
            return "point" if point != comma and self.currency in ("$", "£") else None
        return "point" if point else "comma" if comma else None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def split_number(cell: str) -> Number | None:
    """The parts of a number such as `($1,234.50)`, `-1,5 %` or `1.2M`; None for anything else."""
    if len(cell) > MAX_VALUE_CHARS:
        return None
    cell = " ".join(cell.translate(_ASCII).removeprefix("'").split())
    if brackets := _BRACKETS.fullmatch(cell):
        cell = "-" + "".join(brackets.groups())
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    signs = "".join(filter(None, match.group("sign", "inner", "trailing")))
    if len(signs) > 1:
        return None
    return Number(
        negative=signs == "-",
        digits=match["digits"],
        power=int(match["power"] or 0) + _POWERS[match["scale"]],
        percent=match["scale"] == "%",
        currency=match["before"] or match["after"] or "",
    )


def is_number(cell: str) -> bool:
    number = split_number(cell)
    return number is not None and bool(number.literal("point") or number.literal("comma"))


def name_key(name: str) -> str:
    """A column's name without case, spaces or punctuation. `%` stays: it changes the meaning."""
    return "".join(char for char in name.casefold() if char.isalnum() or char == "%")
