"""Arithmetic on a run's curves, which have a point for every tick."""

from math import floor, nan


def valued(shares: list[float], marks: list[int]) -> list[int]:
    """Rounded down, as the broker does. The nudge is for a float's last digit."""
    return [floor(shares[i] * marks[i] + 1e-7) for i in range(min(len(shares), len(marks)))]


def total(first: list[int], others: list[list[int]], absolute: bool = False) -> list[int]:
    for other in others:
        count = min(len(first), len(other))
        first = [first[i] + (abs(other[i]) if absolute else other[i]) for i in range(count)]
    return first


def deepest_fall(equity: list[int]) -> tuple[float, int]:
    """The largest fall as a share of the peak before it, and the first place that has it."""
    peak, deepest, place = equity[0], 0.0, 0
    for i in range(len(equity)):
        peak = max(peak, equity[i])
        fall = (peak - equity[i]) / max(1, peak)
        if fall > deepest:
            deepest, place = fall, i
    return deepest, place


def below_peak_percent(equity: list[int], peak: int) -> list[float]:
    falls: list[float] = []
    for now in equity:
        peak = max(peak, now)
        falls.append(100 * (now - peak) / peak if peak > 0 else nan)
    return falls


def percent_of(parts: list[int], wholes: list[int]) -> list[float]:
    return [100 * parts[i] / wholes[i] if wholes[i] > 0 else nan for i in range(len(wholes))]


def extremes(values: list[float], stretches: int, with_last: bool) -> list[int]:
    """The places of the two ends, and of each equal stretch's high and low, in order."""
    places = [0]
    for stretch in range(stretches):
        start = stretch * len(values) // stretches
        end = (stretch + 1) * len(values) // stretches
        low = high = values[start]
        at_low = at_high = start
        for i in range(start + 1, end):
            value = values[i]
            if value < low:
                low, at_low = value, i
            elif value > high:
                high, at_high = value, i
        if min(at_low, at_high) > places[-1]:
            places.append(min(at_low, at_high))
        if max(at_low, at_high) > places[-1]:
            places.append(max(at_low, at_high))
        if (with_last or end == len(values)) and end - 1 > places[-1]:
            places.append(end - 1)
    return places
