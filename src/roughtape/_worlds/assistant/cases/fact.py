"""One value that a case may show or ask for."""

from typing import Any, Literal, TypeAlias

import msgspec

Unit: TypeAlias = Literal[
    "dollars", "percent", "shares", "count", "number", "date", "text", "symbols", "flag"
]


class Fact(msgspec.Struct, frozen=True, omit_defaults=True):
    value: Any
    unit: Unit
    # What it measures, and of which symbol: together, its subject.
    metric: str = ""
    symbol: str = ""
    name: str = ""
    # How far an answer may be off, where right ways to work it out round differently.
    slack: float = 0.0
    # The figures on the way to it, which an answer may show.
    workings: tuple["Fact", ...] = ()

    @property
    def is_formula(self) -> bool:
        return " =" in self.name

    def shown(self) -> str:
        if self.unit == "dollars":
            places = 0 if self.value == int(self.value) else 2 if abs(self.value) >= 0.01 else 8
            return f"{'-' * (self.value < 0)}${abs(self.value):,.{places}f}"
        if self.unit == "symbols":
            return ", ".join(self.value)
        if self.unit in ("percent", "shares", "count", "number"):
            return f"{self.value:.8f}".rstrip("0").rstrip(".") + "%" * (self.unit == "percent")
        return str(self.value)


class UnknownFact(Exception):
    """The case names something that no portfolio has."""


class Unsuitable(Exception):
    """This portfolio lacks what the case is about."""
