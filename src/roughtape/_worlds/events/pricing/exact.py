"""Exact decimal amounts: reading them, computing with them, and writing them as JSON."""

import decimal
import functools
import numbers
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, ParamSpec, TypeAlias, TypeVar

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.text import printable, shorten

P = ParamSpec("P")
T = TypeVar("T")

Number: TypeAlias = Decimal | int | float | str

ZERO = Decimal(0)
ONE = Decimal(1)
MAX_AMOUNT = Decimal(10**12)

# Twelve places hold any venue's units, and drop the noise of a float such as 1 - 0.7.
_FINEST = Decimal("1e-12")
# Wide enough that no product of bounded inputs is ever rounded.
_CONTEXT = decimal.Context(
    prec=200,
    rounding=decimal.ROUND_HALF_EVEN,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)


def exactly(function: Callable[P, T]) -> Callable[P, T]:
    """Run under our own decimal context, whatever the caller has set."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        with decimal.localcontext(_CONTEXT):
            return function(*args, **kwargs)

    return wrapper


def tidy(value: Decimal) -> Decimal:
    """The same number with no trailing zeros, no positive exponent and no minus on zero."""
    whole = value.to_integral_value()
    return Decimal(int(whole)) if value == whole else value.normalize(_CONTEXT)


def per(total: Decimal, count: Decimal) -> Decimal:
    """A quotient for display, to twelve places."""
    return tidy(_CONTEXT.divide(total, count).quantize(_FINEST, context=_CONTEXT))


def shown(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge number"
    return printable(shorten(str(value) if isinstance(value, Decimal) else repr(value), 40))


def read_number(value: object, name: str) -> Decimal:
    """A finite number. A float stands for the decimal that it prints as."""
    number = None
    if isinstance(value, str | Decimal | numbers.Real) and not isinstance(value, bool):
        try:
            number = Decimal(str(value).strip(), _CONTEXT)
        except (ArithmeticError, ValueError):
            number = None
    if number is None or not number.is_finite():
        raise InvalidArgument(f"{name} must be a finite number, not {shown(value)}.")
    if number.copy_abs() > MAX_AMOUNT:
        raise InvalidArgument(f"{name} must be at most {MAX_AMOUNT:,}, not {shown(value)}.")
    return tidy(number.quantize(_FINEST, context=_CONTEXT))


def read_within(value: object, name: str, low: Decimal | int, high: Decimal | int) -> Decimal:
    number = read_number(value, name)
    if not low <= number <= high:
        raise InvalidArgument(f"{name} must be from {low} to {high:,}, not {shown(value)}.")
    return number


def read_quantity(value: object, name: str) -> Decimal:
    number = read_number(value, name)
    if number <= 0:
        raise InvalidArgument(f"{name} must be a positive quantity, not {shown(value)}.")
    return number


def read_price(value: object, name: str, *, ends: bool = False) -> Decimal:
    """Dollars a contract. With `ends`, 0 and 1 are allowed too."""
    number = read_number(value, name)
    if 0 < number < 1 or (ends and number in (0, 1)):
        return number
    hint = f" For {number} cents, write {per(number, Decimal(100))}." if 1 < number < 100 else ""
    span = "from 0 to 1" if ends else "strictly between 0 and 1"
    raise InvalidArgument(f"{name} must be {span}, in dollars, not {shown(value)}.{hint}")


def read_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidArgument(f"{name} must be true or false, not {shown(value)}.")
    return value


def read_id(value: object, name: str) -> str:
    """Text that is not blank. A whole number counts, because Polymarket's ids are digits."""
    if (
        isinstance(value, numbers.Integral)
        and not isinstance(value, bool)
        and 0 <= int(value) < 10**99
    ):
        value = str(value)
    if not isinstance(value, str) or not value.strip() or len(value) > 500:
        raise InvalidArgument(
            f"{name} must be text that is not blank, of at most 500 characters, not {shown(value)}."
        )
    return value.strip()


def read_choice(value: object, name: str, options: Mapping[str, Any] | tuple[str, ...]) -> str:
    """One of `options`, in any letter case, with spaces or hyphens for underscores."""
    word = (
        value.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else ""
    )
    if word not in options:
        raise InvalidArgument(f"Unknown {name} {shown(value)}.{suggest(word, options)}")
    return word


def as_json(value: Any) -> Any:
    """Data with each decimal as text, so that no reader turns money into a float."""
    if isinstance(value, Decimal):
        return f"{tidy(value):f}"
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else value
