import copy
import pickle
from decimal import Decimal

import pytest

from roughtape._worlds.events.tools import event_toolbox
from roughtape.events import KalshiReader, check_constraint, trading_fee

TOP = [{"market_id": "A", "yes_bid": 0.60}, {"market_id": "B", "yes_ask": 0.55}]
DEEP = [{"market_id": id, "yes_asks": [[0.4, 10], [0.7, 2000]]} for id in "AB"]


def test_amounts_are_exact_and_mix_with_floats():
    fee = trading_fee("kalshi", 0.10, 100, False)["fee"]
    assert fee == 0.63 and fee <= 0.63 <= fee
    assert (fee != 0.63, fee > 0.63, fee < 0.63) == (False, False, False)
    assert fee == pytest.approx(0.6300001)
    total = abs(-(1.0 - round(fee, 2) * 0.1)) + 0.2
    assert isinstance(total, Decimal)
    assert (str(total), total / 0.5) == ("1.137", 2.274)
    assert fee < float("inf") and fee != "0.63"
    assert hash(fee) == hash(Decimal("0.63"))
    assert pickle.loads(pickle.dumps(fee)) == copy.deepcopy(fee) == 0.63


def test_a_check_and_a_quote_compare_with_plain_floats(venues):
    check = check_constraint("implication", TOP, 100, False)
    assert check["best"] is check["baskets"][0]
    assert (check["best"]["net_edge"], check["best"]["legs"][1]["fills"]) == (1.5875, [[0.55, 100]])
    reader = KalshiReader(base_url="http://kalshi.invalid", **venues.options)
    assert reader.quote("K")["yes_ask"] - 0.38 == 0.02
    assert reader.orderbook("K")["yes"]["bids"][0] == [0.38, 10.5]


def test_without_depth_the_default_size_is_one_contract():
    default, one = check_constraint("implication", TOP), check_constraint("implication", TOP, 1)
    assert default == one


@pytest.mark.parametrize(("given", "size"), [({}, "1"), ({"contracts": None}, "10")])
def test_the_tool_keeps_oracle3s_default_of_one_contract(venues, given, size):
    tools = event_toolbox(ledger=":memory:", environ=venues.hosts, **venues.options)
    best = tools.dispatch("check_constraint", {"relation": "event_sum", "quotes": DEEP} | given)
    assert (best["best"]["contracts"], best["best"]["whole_book"]["contracts"]) == (size, "10")
