import decimal
from decimal import Decimal as D

import pytest

from roughtape import InvalidArgument
from roughtape._worlds.events.pricing.fees import fee_schedule, net_fees
from roughtape.events import trading_fee


def fee(*args, **terms):
    return trading_fee(*args, **terms)["fee"]


@pytest.mark.parametrize(
    ("price", "one", "hundred", "maker", "unrounded"),
    [
        (".05", ".01", ".34", ".09", ".3325"),
        (".10", ".01", ".63", ".16", ".63"),
        (".25", ".02", "1.32", ".33", "1.3125"),
        (".50", ".02", "1.75", ".44", "1.75"),
        (".75", ".02", "1.32", ".33", "1.3125"),
        (".90", ".01", ".63", ".16", ".63"),
        (".95", ".01", ".34", ".09", ".3325"),
    ],
)
def test_kalshi_table(price, one, hundred, maker, unrounded):
    cents = {"fee_increment": 0.01, "kalshi_maker_fees": True}
    assert fee("kalshi", float(price), 1, **cents) == D(one)
    assert fee("kalshi", float(price), 100, **cents) == D(hundred)
    assert fee("kalshi", float(price), 100, maker=True, **cents) == D(maker)
    assert fee("kalshi", float(price), 100) == D(unrounded)
    assert fee("kalshi", float(price), 100, maker=True) == 0


@pytest.mark.parametrize(
    ("contracts", "price", "trade_fee", "expected"),
    [
        ("1", ".055", ".0085", [".0150", ".0050", ".0150"]),
        (".30", ".50", ".0041", [".0100", "0", ".0100"]),
        (".03", ".3301", ".0005", [".010097", ".000097", ".000097"]),
    ],
)
def test_kalshi_worked_examples_of_rounding(contracts, price, trade_fee, expected):
    fills = [(-D(contracts) * D(price), D(trade_fee))] * 3
    assert net_fees(fills, D(".01")) == [D(amount) for amount in expected]


def test_kalshi_settlement_rounds_down_to_the_cent():
    assert fee_schedule("kalshi", {}).settlement(D("10.60"), D(".5970")) == D("6.32")


def test_both_kalshi_increments_are_settings():
    assert fee("kalshi", 0.51, 1) == D(".0175")
    assert fee("kalshi", 0.51, 1, fee_increment="0.000001") == D(".017493")
    assert fee("kalshi", 0.51, 1, balance_increment=0.01) == D(".02")
    assert fee("kalshi", 0.5, 100, kalshi_multiplier=0.5) == D(".875")


@pytest.mark.parametrize(
    ("category", "fees"),
    [
        ("sports", ".05 .24 .45 .64 .94 1.05 1.24 1.25"),
        ("weather", ".01 .05 .09 .13 .19 .21 .25 .25"),
    ],
)
def test_polymarket_table(category, fees):
    prices = (0.01, 0.05, 0.10, 0.15, 0.25, 0.30, 0.45, 0.50)
    exact = [fee("polymarket", price, 100, polymarket_category=category) for price in prices]
    shown = [amount.quantize(D(".01"), decimal.ROUND_HALF_UP) for amount in exact]
    assert shown == [D(amount) for amount in fees.split()]


def test_polymarket_rates_are_dated_and_a_market_overrides_them():
    politics = {"polymarket_category": "Politics"}
    assert fee("polymarket", 0.5, 100, **politics, fees_as_of="2026-11-19") == 1
    assert fee("polymarket", 0.5, 100, **politics, fees_as_of="2026-11-20") == D(".25")
    assert fee("polymarket", 0.5, 100, **politics, polymarket_rate=0) == 0
    assert fee("polymarket", 0.5, 100) == D("1.75")
    assert fee("polymarket", 0.5, 100, maker=True) == 0
    assert fee("polymarket", 0.5, 100, polymarket_rate=0.25, polymarket_exponent=2) == D("1.5625")


def test_polymarket_rounding():
    assert fee("polymarket", 0.01, 0.09, polymarket_rate=0.01) == 0  # .00000891
    assert fee("polymarket", 0.01, 1, polymarket_rate=0.05) == D(".00049")  # .000495
    assert fee("polymarket", 0.01, 1, polymarket_rate=0.05, fee_rounding="nearest") == D(".0005")


def test_float_noise_and_the_callers_context_change_nothing():
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_DOWN):
        assert fee("kalshi", 1 - 0.7, 12345) == D("181.4715")


@pytest.mark.parametrize(
    ("arguments", "terms", "message"),
    [
        (("kalshi", 51, 1), {}, "For 51 cents, write 0.51"),
        (("kalshi", 0, 1), {}, "price must be strictly between"),
        (("kalshi", 0.5, True), {}, "contracts must be a finite number"),
        (("kalshi", 0.5, "1e999999999999999999999"), {}, "contracts must be"),
        (("kalshi", 0.5, 10**5000), {}, "contracts must be"),
        (("kalchi", 0.5, 1), {}, 'Did you mean "kalshi"'),
        (("kalshi", 0.5, 1), {"multiplier": 2}, 'Did you mean "kalshi_multiplier"'),
        (("kalshi", 0.5, 1), {"kalshi_multiplier": -1}, "kalshi_multiplier must be from"),
        (("kalshi", 0.5, 1), {"fees_as_of": "2020-01-01"}, "No kalshi schedule is known"),
        (("polymarket", 0.5, 1), {"fee_increment": 0}, "fee_increment must be from"),
    ],
    ids=range(10),
)
def test_bad_input_is_named(arguments, terms, message):
    with pytest.raises(InvalidArgument, match=message):
        trading_fee(*arguments, **terms)
