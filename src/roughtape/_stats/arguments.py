"""Checks on the numeric options of the scoring functions and the RL envs."""

import math
from numbers import Integral, Real

from roughtape._core.errors import InvalidArgument


def whole(name: str, value: object, least: int = 0, most: int = 10**15) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value):
        raise InvalidArgument(f"{name} must be a whole number, {least} or more, not {value!r:.40}.")
    if int(value) > most:
        raise InvalidArgument(f"{name} must be at most {most:,}.")
    return int(value)


def real(name: str, value: object, above: float = -math.inf, below: float = math.inf) -> float:
    """A number strictly between the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        bounds = [f" above {above:g}"] * (above > -math.inf)
        bounds += [f" below {below:g}"] * (below < math.inf)
        raise InvalidArgument(
            f"{name} must be a finite number{' and'.join(bounds)}, not {value!r}."
        )
    return float(value)


def resampling(n_boot: object, resample_seed: object) -> tuple[int, int]:
    return whole("n_boot", n_boot, 1, 10**6), whole("resample_seed", resample_seed, 0, 2**64 - 1)
