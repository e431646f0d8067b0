"""Functions built from + - * / alone, because libm's results differ from system to system."""

from typing import Final

from mypy_extensions import i64

_LN2: Final = 0.6931471805599453
_SQRT_HALF: Final = 0.7071067811865476


def ln(x: float) -> float:
    """The natural logarithm of a positive, finite number, to about 1e-12."""
    assert 0.0 < x < 1e308
    halvings = 0.0
    while x < _SQRT_HALF:
        x *= 2.0
        halvings -= 1.0
    while x > 2.0 * _SQRT_HALF:
        x *= 0.5
        halvings += 1.0
    z = (x - 1.0) / (x + 1.0)
    w = z * z
    series = 1.0 / 7.0 + w * (1.0 / 9.0 + w * (1.0 / 11.0 + w * (1.0 / 13.0)))
    return halvings * _LN2 + 2.0 * z * (1.0 + w * (1.0 / 3.0 + w * (0.2 + w * series)))


def exp(x: float) -> float:
    """e to the power of a finite x, to a relative error of about 1e-12."""
    squarings: i64 = 0
    while x > 0.125 or x < -0.125:
        x *= 0.5
        squarings += 1
    tail = 1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0 + x * (1.0 / 40320.0)))
    result = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * tail))))
    while squarings > 0:
        result *= result
        squarings -= 1
    return result


def nearest(x: float) -> i64:
    """The nearest whole number, with halves away from zero."""
    return int(x + 0.5) if x >= 0.0 else -int(0.5 - x)
