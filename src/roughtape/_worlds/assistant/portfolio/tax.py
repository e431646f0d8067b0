"""US federal income tax for 2025, on wages and capital gains alone."""

from fractions import Fraction
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._worlds.assistant.portfolio.records import exact, percent, rounded

TAX_YEAR = 2025
ORDINARY_RATES = (10, 12, 22, 24, 32, 35, 37)
LONG_TERM_RATES = (0, 15, 20)


class Schedule(NamedTuple):
    words: str
    standard_deduction: int
    loss_limit: int
    # The top of every bracket but the last.
    ordinary: tuple[int, ...]
    long_term: tuple[int, ...]


_LOWER = (11_925, 48_475, 103_350, 197_300, 250_525)
# Brackets from Rev. Proc. 2024-40; standard deductions as Public Law 119-21 raised them.
SCHEDULES = {
    "single": Schedule("single", 15_750, 3000, (*_LOWER, 626_350), (48_350, 533_400)),
    "married_joint": Schedule(
        "married filing jointly",
        31_500,
        3000,
        (23_850, 96_950, 206_700, 394_600, 501_050, 751_600),
        (96_700, 600_050),
    ),
    "married_separate": Schedule(
        "married filing separately", 15_750, 1500, (*_LOWER, 375_800), (48_350, 300_000)
    ),
    "head_of_household": Schedule(
        "head of household",
        23_625,
        3000,
        (17_000, 64_850, 103_350, 197_300, 250_500, 626_350),
        (64_750, 566_700),
    ),
}


def estimate_tax(
    income: float,
    filing_status: str,
    *,
    deductions: float | None = None,
    short_term_gain: float = 0,
    long_term_gain: float = 0,
) -> Json:
    """By the rate schedules, with no credits, AMT, net investment income tax or state tax."""
    schedule = SCHEDULES[filing_status]
    deducted = exact(schedule.standard_deduction if deductions is None else deductions)
    net = exact(short_term_gain) + exact(long_term_gain)
    counted = max(net, Fraction(-schedule.loss_limit))
    before_gains = exact(income) - deducted
    taxable = max(before_gains + counted, Fraction())
    # A loss that only pushes taxable income below zero is not used up.
    used = min(max(-counted, Fraction()), max(before_gains, Fraction()))
    preferred = min(max(min(exact(long_term_gain), net), Fraction()), taxable)
    ordinary = taxable - preferred
    brackets = _slices(Fraction(), ordinary, schedule.ordinary, ORDINARY_RATES)
    gains = _slices(ordinary, taxable, schedule.long_term, LONG_TERM_RATES)
    on_gains = _tax_on(gains)
    tax = rounded(min(_tax_on(brackets) + on_gains, _plain_tax(taxable, schedule)))
    return {
        "tax_year": TAX_YEAR,
        "filing_status": filing_status,
        "income": income,
        "deductions": rounded(deducted),
        "net_capital_gain": rounded(net),
        "capital_loss_limit": schedule.loss_limit,
        "capital_loss_deducted": rounded(max(-counted, Fraction())),
        "capital_loss_carried_over": rounded(max(-net, Fraction()) - used),
        "taxable_income": rounded(taxable),
        "tax": tax,
        "tax_on_ordinary_income": rounded(_tax_on(brackets)),
        "tax_on_long_term_gains": rounded(on_gains),
        "marginal_rate_pct": brackets[-1][0] if brackets else ORDINARY_RATES[0],
        "effective_rate_pct": percent(tax, rounded(exact(income) + max(net, Fraction()))),
        "brackets": _rows(brackets),
        "long_term_brackets": _rows(gains),
    }


_Slices = list[tuple[int, Fraction]]


def _slices(
    low: Fraction, high: Fraction, tops: tuple[int, ...], rates: tuple[int, ...]
) -> _Slices:
    edges = [low, *(min(max(Fraction(top), low), high) for top in tops), high]
    cuts = zip(rates, edges, edges[1:], strict=False)
    return [(rate, top - bottom) for rate, bottom, top in cuts if top > bottom]


def _tax_on(slices: _Slices) -> Fraction:
    return sum((amount * rate / 100 for rate, amount in slices), Fraction())


def _plain_tax(taxable: Fraction, schedule: Schedule) -> Fraction:
    return _tax_on(_slices(Fraction(), taxable, schedule.ordinary, ORDINARY_RATES))


def _rows(slices: _Slices) -> list[Json]:
    return [
        {"rate_pct": rate, "amount": rounded(amount), "tax": rounded(amount * rate / 100)}
        for rate, amount in slices
    ]
