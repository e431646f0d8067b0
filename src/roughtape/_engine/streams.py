"""Named random streams. Every distribution takes exactly one 32-bit draw."""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import ln

_MASK: Final = 0xFFFFFFFF
_TAIL: Final = 0.02425


@final
class Stream:
    """Doty-Humphrey's sfc32 generator, started from a `Seed.key`. It never overflows an i64."""

    def __init__(self, key: bytes) -> None:
        self._a, self._b = _word(key, 0), _word(key, 4)
        self._c, self._count = _word(key, 8), _word(key, 12)

    def bits(self) -> i64:
        b, c = self._b, self._c
        result = (self._a + b + self._count) & _MASK
        self._count = (self._count + 1) & _MASK
        self._a = b ^ (b >> 9)
        self._b = (c + (c << 3)) & _MASK
        self._c = (((c << 21) | (c >> 11)) + result) & _MASK
        return result

    def uniform(self) -> float:
        """Strictly between 0 and 1."""
        return (float(self.bits()) + 0.5) * (1.0 / 4294967296.0)

    def below(self, limit: i64) -> i64:
        """A whole number from 0 to `limit` - 1, for a limit under 2**31."""
        return (self.bits() * limit) >> 32

    def sign(self) -> i64:
        return 2 * (self.bits() >> 31) - 1

    def exponential(self) -> float:
        return -ln(self.uniform())

    def normal(self) -> float:
        """By Acklam's rational approximation of the inverse CDF, good to about 1e-9."""
        p = self.uniform()
        if p < _TAIL:
            return _lower_tail(p)
        if p > 1.0 - _TAIL:
            return -_lower_tail(1.0 - p)
        q = p - 0.5
        r = q * q
        top = (-39.69683028665376 * r + 220.9460984245205) * r - 275.9285104469687
        top = ((top * r + 138.3577518672690) * r - 30.66479806614716) * r + 2.506628277459239
        low = (-54.47609879822406 * r + 161.5858368580409) * r - 155.6989798598866
        low = ((low * r + 66.80131188771972) * r - 13.28068155288572) * r + 1.0
        return q * top / low


def _word(key: bytes, at: i64) -> i64:
    """Four bytes, little-endian. Compiled, this is far quicker than `int.from_bytes`."""
    word: i64 = key[at] | key[at + 1] << 8 | key[at + 2] << 16 | key[at + 3] << 24
    return word


def _lower_tail(p: float) -> float:
    q = sqrt(-2.0 * ln(p))
    top = (-0.007784894002430293 * q - 0.3223964580411365) * q - 2.400758277161838
    top = ((top * q - 2.549732539343734) * q + 4.374664141464968) * q + 2.938163982698783
    low = (0.007784695709041462 * q + 0.3224671290700398) * q + 2.445134137142996
    return top / ((low * q + 3.754408661907416) * q + 1.0)
