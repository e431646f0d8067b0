"""What a bot asked its broker for and did not get. The broker notes it, and the card tells it."""

import re
from typing import Literal, TypeAlias

NOTE = "unserved"

What: TypeAlias = Literal["symbol", "crypto", "options", "this route", "past quotes"]

_OPTION = re.compile(r"[A-Z]{1,6}\d{6}[CP]\d{8}")
_COIN = re.compile(r"\w+/\w+|[A-Z]{3,5}USD[TC]?")


def kind_of_symbol(symbol: str) -> What:
    """Why a symbol that is not listed is not."""
    if _OPTION.fullmatch(symbol):
        return "options"
    return "crypto" if _COIN.fullmatch(symbol) else "symbol"
