"""What a weight may be."""

from collections.abc import Iterable

from roughtape._core.errors import InvalidArgument

# A float32 action at its bound can lie just outside it.
_ROUNDING = 1 + 1e-6


class InvalidAction(InvalidArgument):
    """An action or decision that cannot be used. Nothing was traded, and no time has passed."""

    def __init__(self, message: str, code: str = "bad_weight") -> None:
        super().__init__(message)
        self.code = code


class Limits:
    def __init__(self, max_weight: float, allow_short: bool) -> None:
        self.low = -max_weight if allow_short else 0.0
        self.high = max_weight
        self.lowest, self.highest = self.low * _ROUNDING, self.high * _ROUNDING

    def allow(self, weight: float) -> bool:
        return self.lowest <= weight <= self.highest

    def clip(self, weights: Iterable[float]) -> list[float]:
        return [min(self.high, max(self.low, weight)) for weight in weights]

    def __str__(self) -> str:
        return f"from {self.low:g} to {self.high:g}"
