"""Reading a score so that "could not be scored" is never taken for a number."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeGuard

from roughtape._core.errors import InvalidArgument

# A number, or the reason why there is none.
KernelScore = float | str


class KernelScoreUnavailable(InvalidArgument):
    """A score that does not exist. `errors` maps each `*_error` key to its message."""

    def __init__(self, reason: str, errors: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.errors = dict(errors or {})


def unavailable(errors: Mapping[str, str]) -> KernelScoreUnavailable:
    listed = "; ".join(f"{key}: {errors[key]}" for key in sorted(errors))
    return KernelScoreUnavailable(f"unavailable_scoring_kernel_error: {listed}", errors)


def kernel_errors(composite: Mapping[str, Any]) -> dict[str, str]:
    """Each `*_error` key of a `score_run` result that holds a message."""
    return {key: str(text) for key, text in composite.items() if key.endswith("_error") and text}


def kernel_deflated_sharpe(composite: Mapping[str, Any]) -> float:
    """The deflated Sharpe ratio. Raises KernelScoreUnavailable if the result has any error."""
    return _number(composite, "deflated_sharpe")


def kernel_psr(composite: Mapping[str, Any]) -> float:
    """The probabilistic Sharpe ratio. Raises KernelScoreUnavailable if the result has any error."""
    return _number(composite, "psr")


def kernel_score_or_unavailable(
    composite: Mapping[str, Any], key: str = "deflated_sharpe"
) -> KernelScore:
    """A cell for a table: the number under `key`, or the reason why there is none."""
    try:
        return _number(composite, key)
    except KernelScoreUnavailable as error:
        return error.reason


def is_kernel_score_unavailable(value: object) -> TypeGuard[str]:
    """Whether a cell holds a reason."""
    return isinstance(value, str)


def kernel_score_difference(left: KernelScore, right: KernelScore) -> KernelScore:
    """`left - right`, or the reason of the first side that has no number."""
    if isinstance(left, str):
        return left
    return right if isinstance(right, str) else left - right


def _number(composite: Mapping[str, Any], key: str) -> float:
    if errors := kernel_errors(composite):
        raise unavailable(errors)
    value = composite.get(key)
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise KernelScoreUnavailable(
            f"unavailable_scoring_kernel_value: {key} is {value!r}, not a finite number"
        )
    return float(value)
