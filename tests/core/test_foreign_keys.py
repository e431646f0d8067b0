import json

import pytest

from roughtape import Env
from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._worlds import world_kind

ORDERS = {
    "flash-crash": {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10},
    "calm": {"asset": "SYM00", "type": "TARGET", "weight": 0.1},
    "thin-edge": {"asset": "E1-A", "side": "BUY", "type": "MARKET", "qty": 10},
}
INSTRUCTIONS = json.loads("""{
    "stop_price": 95, "stopPrice": 95, "Stop-Price": 95, "STOP_PRICE": 95, "stop": 95,
    "stop_loss": {"stop_price": 95}, "stoploss": 0.02, "sl": 95, "stopLossPrice": 95,
    "take_profit": 105, "takeProfit": 105, "tp": 105, "trigger_price": 95, "auxPrice": 95,
    "reduceOnly": true, "postOnly": true, "close_position": true, "trail_percent": 1,
    "trailing_stop": 1, "trail_price": 1, "limit_price": 99, "limitPrice": 99, "price": 99,
    "notional": 500, "quoteOrderQty": 500, "quantity": 77, "order_class": "bracket", "legs": [1],
    "timeInForce": "FOK", "tif": "opg", "expire_time": 60, "extended_hours": true,
    "all_or_none": true, "display_qty": 1, "icebergQty": 1, "leverage": 3, "orderType": "stop",
    "symbol": "OTHER", "params": {"stopPrice": 95}, "max_slippage_bps": 5
}""")
HARMLESS = json.loads("""{
    "reason": "stop_price", "note": "x", "confidence": 0.9, "strategy": "dip", "tag": "a",
    "timestamp": 1, "stop_reason": "end_turn", "expected_price": 99, "current_price": 99,
    "meta": {"stop": 1}, "reduceOnly": false, "extended_hours": false, "stop_loss": null,
    "order_class": "simple", "legs": [], "tif": "gtc", "nonstop": 1, "action": "buy", "": 1
}""")


@pytest.fixture(scope="module", params=ORDERS)
def place(request):
    env = Env(request.param)
    env.reset()
    return lambda extra: env.call("place_order", **ORDERS[request.param] | extra)


def test_an_instruction_that_is_not_taken_is_refused_by_name(place):
    for key, value in INSTRUCTIONS.items():
        result = place({key: value})
        assert (result["accepted"], result["reject_reason"]) == (False, "unsupported_key"), key
        assert key in result["message"]


def test_remarks_and_instructions_that_are_switched_off_are_ignored(place):
    assert place(HARMLESS)["accepted"]


@pytest.mark.parametrize("name", ORDERS)
def test_revision_1_still_drops_the_key(name):
    scenario = Env(name).scenario
    kind = world_kind(scenario.world)
    session = Session(kind, scenario, header_for(kind, scenario, Seed(1), None, revision=1))
    assert session.call("place_order", ORDERS[name] | {"stop_price": 95})["accepted"]


def test_another_spelling_is_ignored_only_if_it_says_the_same():
    env = Env("flash-crash")
    env.reset()
    bid = ("ACME", "BUY", "LIMIT", 5, 9950)
    assert env.place_order(*bid, limit_price=99.5, symbol="acme", quantity=5)["accepted"]
    assert "Use price_tick, in cents" in env.place_order(*bid, limit_price=98)["message"]
    assert "Use client_order_id" in env.place_order(*bid, clientOrderId="a")["message"]
    missing = env.place_order("ACME", "BUY", "LIMIT", 5, limit_price=98)
    assert missing["reject_reason"] == "bad_price" and "Use price_tick" in missing["message"]
