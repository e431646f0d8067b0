"""The decimals that callers get. They mix with floats, which a plain `Decimal` refuses to do."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Amount(Decimal):
    """An exact decimal. A float that meets it stands for the decimal that the float prints as.

    So `fee == 0.63` and `cost * 1.1` mean what they say, and the results are exact too.
    """

    __slots__ = ()


def _accepting_floats(method: Callable[..., Any]) -> Callable[..., Any]:
    def operator(*operands: object) -> Any:
        exact = (Decimal(float.__repr__(x)) if isinstance(x, float) else x for x in operands)
        return amounts(method(*exact))

    return operator


_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow")
_OTHERS = ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "round")
for _name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS):
    setattr(Amount, f"__{_name}__", _accepting_floats(getattr(Decimal, f"__{_name}__")))


def amounts(value: T) -> T:
    """Data with each decimal made an `Amount`. Dicts and lists are changed in place."""
    if isinstance(value, Decimal):
        return cast(T, Amount(value))
    if isinstance(value, dict):
        value.update({key: amounts(item) for key, item in value.items()})
    elif isinstance(value, list):
        value[:] = map(amounts, value)
    return value
