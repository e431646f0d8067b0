"""Money that is paid into an account or taken out, which is neither profit nor loss."""

import re

import numpy as np

from roughtape._stats.columns import SAYS_MONEY, Numbers, words
from roughtape._stats.series import Floats
from roughtape._tables.table import Column

# MetaTrader's "deposit load" is the margin in use.
_SAYS_FLOW = re.compile(
    r"deposit(?! load)|withdraw|contribut|flows?\b|transfer|top ?up|funding|added"
)
_SAYS_PAID_IN = re.compile(r"invest|principal|paid in|basis|\bcapital\b")
_SAYS_TRADING = re.compile(
    r"position|trade|signal|count|step|fee|commission|volume|bench|price|close"
)
# In robust standard deviations: a normal day is this far out once in 15,000.
_JUMP = 4


def listed_flows(numbers: Numbers, equity: Column) -> Column | None:
    """A column whose name says that it holds deposits, or their running total, and has some."""
    for column in numbers.beside(equity):
        name, values = words(column), numbers.values(column)
        known = values[np.isfinite(values)]
        steady = len(known) == len(values) and not np.diff(known).any()
        if _SAYS_FLOW.search(name) and np.nan_to_num(values[1:]).any():
            if not (steady and re.search(r"total|cum|\bnet\b", name)):
                return column
        elif _SAYS_PAID_IN.search(name) and np.diff(known).any():
            return None if numbers.is_part(column, equity) else column
    return None


def proven_flows(numbers: Numbers, equity: Column) -> Column | None:
    """A column, of any name, by whose occasional amounts the equity jumps."""
    changes = np.nan_to_num(np.diff(numbers.values(equity)))
    for column in numbers.beside(equity):
        for flows in _readings(numbers.values(column)):
            paid = flows != 0
            # Profits explain equity too, but then it stands still without them.
            if not paid.any() or not changes[~paid].any() or SAYS_MONEY.search(words(column)):
                continue
            stands_out = np.median(abs(flows[paid])) > 2 * np.median(abs(changes[~paid]))
            left = min(((changes - sign * flows)[paid] ** 2).sum() for sign in (1, -1))
            if stands_out and left < 0.25 * (changes[paid] ** 2).sum():
                return column
    return None


def suspect_flows(numbers: Numbers, equity: Column) -> Column | None:
    """A column that suggests the equity's gain was paid in, though it does not prove it."""
    levels = numbers.values(equity)
    levels = levels[np.isfinite(levels)]
    gain = levels[-1] - levels[0]
    for column in numbers.beside(equity):
        name, values = words(column), numbers.values(column)
        amounts, steps = _readings(values)
        if SAYS_MONEY.search(name):
            if (
                max(amounts.sum(), steps.sum()) < 0.5 * gain
                and "%" not in name
                and "pct" not in name
            ):
                return column
        elif re.search(r"shares|units", name):
            if steps.min() >= 0 and (steps > 0).sum() > 1:
                return column
        elif _SAYS_TRADING.search(name):
            continue
        elif any(one.min() >= 0 and 0.5 * gain < one.sum() < 3 * gain for one in (amounts, steps)):
            return column
    texts = (one for one in numbers.table.columns if one not in numbers.columns)
    return next((c for c in texts if _SAYS_FLOW.search(" ".join(set(c.texts())).lower())), None)


def paid_in(cells: Floats, levels: Floats) -> tuple[Floats, bool]:
    """Each period's deposit, and whether `cells` are a running total: the reading that fits."""
    amounts, steps = _readings(cells)
    changes = np.diff(levels)
    summed = ((changes - steps) ** 2).sum() < ((changes - amounts) ** 2).sum()
    return (steps if summed else amounts), bool(summed)


def jumps(returns: Floats) -> np.ndarray:
    """Which periods moved far more than the others do."""
    moving = abs(returns[returns != 0])
    return abs(returns) > (_JUMP * 1.4826 * np.median(moving) if len(moving) else 0)


def _readings(cells: Floats) -> tuple[Floats, Floats]:
    """As an amount for each period, and as a running total, whose blanks repeat it."""
    last_known = np.maximum.accumulate(np.where(np.isfinite(cells), np.arange(len(cells)), 0))
    return np.nan_to_num(cells[1:]), np.nan_to_num(np.diff(cells[last_known]))
