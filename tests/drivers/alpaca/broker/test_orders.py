"""Statuses, codes and types are those of Alpaca's OpenAPI files and its users' reports."""

from uuid import UUID

import pytest

BRACKET = {"take_profit": {"limit_price": 110}, "stop_loss": {"stop_price": 90}}
OCO = {"order_class": "oco", "type": "limit", "side": "sell", **BRACKET}
NIGHT = 7 * 3600


def status(api, order):
    return api.get(f"/v2/orders/{order['id']}")["status"]


def rest(api, price=99, **terms):
    return api.order(type="limit", limit_price=price, **terms).body


def hold(api, qty=100, symbol="ACME"):
    api.order(qty, symbol)
    api.wait(2)


def test_a_market_order_fills_and_every_amount_is_text(api):
    sent = api.order("100", client_order_id="mine").body
    assert (sent["status"], sent["filled_qty"], sent["filled_at"]) == ("pending_new", "0", None)
    assert UUID(sent["id"]).version == 4
    assert sent["expires_at"] == "2025-09-08T20:00:00Z"
    api.wait(2)
    order = api.get("/v2/orders:by_client_order_id", client_order_id="mine")
    assert (order["id"], order["status"]) == (sent["id"], "filled")
    assert (order["filled_qty"], order["filled_avg_price"]) == ("100", "100.02")
    assert order["filled_at"] == "2025-09-08T13:30:01.000000Z"
    (position,) = api.get("/v2/positions")
    assert position == api.get("/v2/positions/ACME")
    wanted = {"qty": "100", "side": "long", "cost_basis": "10002", "unrealized_pl": "-2"}
    assert wanted.items() <= position.items()
    account = api.get("/v2/account")
    assert float(account["equity"]) - float(account["cash"]) == pytest.approx(10_000)
    (fill,) = api.get("/v2/account/activities/FILL")
    assert (fill["order_id"], fill["qty"], fill["price"]) == (sent["id"], "100", "100.02")


@pytest.mark.parametrize(
    ("terms", "then"),
    [
        ({"type": "limit", "limit_price": "99.00"}, "new"),
        ({"type": "limit", "limit_price": 99, "time_in_force": "ioc"}, "canceled"),
        ({"type": "limit", "limit_price": 99, "time_in_force": "fok"}, "canceled"),
        ({"type": "stop", "stop_price": 101}, "new"),
        ({"type": "stop_limit", "stop_price": 101, "limit_price": 102}, "new"),
        ({"type": "trailing_stop", "trail_percent": 2}, "new"),
        ({"type": "trailing_stop", "trail_price": "1.5"}, "new"),
        ({"time_in_force": "cls"}, "accepted"),
        ({"qty": 0.5}, "filled"),
        ({"qty": None, "notional": 250}, "filled"),
    ],
)
def test_each_type_of_order_is_taken(api, terms, then):
    answer = api.order(**terms)
    assert answer.status == 200, answer
    api.wait(2)
    order = api.get(f"/v2/orders/{answer.body['id']}")
    assert order["status"] == then
    for key in terms.keys() & {"limit_price", "stop_price", "trail_percent", "trail_price"}:
        assert float(order[key]) == float(terms[key])


@pytest.mark.parametrize(
    ("terms", "http", "code", "words"),
    [
        ({"qty": 0}, 422, 40010001, "qty must be > 0"),
        ({"qty": None}, 422, 40010001, "qty or notional is required"),
        ({"qty": "NaN"}, 422, 40010001, "must be a number"),
        ({"side": "long"}, 422, 40010001, "invalid side"),
        ({"type": "limit"}, 422, 40010001, "limit_price is required"),
        ({"type": "limit", "limit_price": 99.001}, 422, 42210000, "sub-penny"),
        ({"qty": 0.5, "time_in_force": "gtc"}, 422, 42210000, "must be DAY orders"),
        ({"qty": 0.5, "side": "sell"}, 422, 42210000, "cannot be sold short"),
        ({"symbol": "TSLA"}, 422, 42210000, "--symbols ACME,BETA,TSLA"),
        ({"symbol": "BTC/USD"}, 422, 42210000, "does not serve crypto"),
        ({"symbol": "ACME251219C00100000"}, 422, 42210000, "does not serve options"),
        (
            OCO,
            422,
            42210000,
            "must be exit orders",
        ),
        ({"qty": 900_000}, 403, 40310000, "insufficient buying power"),
    ],
)
def test_a_refusal_has_alpacas_status_and_code_and_is_on_the_record(api, terms, http, code, words):
    answer = api.order(**terms)
    assert (answer.status, answer.body["code"]) == (http, code)
    assert words in answer.body["message"]
    assert api.get("/v2/orders", status="all") == []
    assert len(api.finish().rejections) == 1


def test_a_client_id_cannot_be_used_twice(api):
    api.order(client_order_id="once")
    for qty in (10, 20):
        answer = api.order(qty, client_order_id="once")
        assert answer == (422, {"code": 40010001, "message": "client_order_id must be unique"})
    assert len(api.get("/v2/orders", status="all")) == 1


def test_shares_that_an_order_holds_cannot_be_sold_again(api):
    hold(api)
    api.order(60, side="sell", type="stop", stop_price=90)
    answer = api.order(50, side="sell")
    assert (answer.status, answer.body["available"]) == (403, "40")
    assert api.ask("DELETE", "/v2/positions/ACME").status == 403
    assert api.get("/v2/positions/ACME")["qty_available"] == "40"


def test_a_stop_behind_an_unfilled_entry_is_a_possible_wash_trade(api):
    rest(api)
    answer = api.order(side="sell", type="stop", stop_price=90)
    assert (answer.status, answer.body["code"]) == (403, 40310000)
    assert "wash trade" in answer.body["message"]


def test_a_brackets_legs_are_held_and_go_together(api):
    order = api.order(order_class="bracket", **BRACKET).body
    assert [leg["status"] for leg in order["legs"]] == ["held", "held"]
    api.wait(3)
    legs = {leg["type"]: leg for leg in api.get(f"/v2/orders/{order['id']}")["legs"]}
    assert (legs["limit"]["status"], legs["stop"]["status"]) == ("new", "held")
    assert len(api.get("/v2/orders", status="all")) == 3
    assert len(api.get("/v2/orders", status="all", nested="True")) == 1
    assert api.ask("DELETE", f"/v2/orders/{legs['limit']['id']}") == (204, None)
    api.wait(2)
    assert [status(api, leg) for leg in legs.values()] == ["canceled", "canceled"]


def test_one_half_of_an_oco_cancels_the_other(api):
    hold(api)
    exits = {"take_profit": {"limit_price": 99.98}, "stop_loss": {"stop_price": 90}}
    order = api.order(100, side="sell", type="limit", order_class="oco", **exits).body
    api.wait(3)
    assert [status(api, one) for one in (order, *order["legs"])] == ["filled", "canceled"]
    assert api.get("/v2/positions") == []


def test_a_replacement_has_a_new_id(api):
    old = rest(api)
    api.wait(2)
    new = api.ask("PATCH", f"/v2/orders/{old['id']}", {"qty": "5", "limit_price": "98.5"}).body
    assert (new["replaces"], new["qty"], new["limit_price"]) == (old["id"], "5", "98.5")
    assert api.ask("PATCH", f"/v2/orders/{old['id']}", {"qty": 6}).status == 422
    api.wait(2)
    assert api.get(f"/v2/orders/{old['id']}")["replaced_by"] == new["id"]
    assert [status(api, one) for one in (old, new)] == ["replaced", "new"]


def test_a_cancel_is_pending_at_first_and_cannot_be_made_twice(api):
    order = rest(api)
    api.wait(2)
    assert api.ask("DELETE", f"/v2/orders/{order['id']}").status == 204
    assert status(api, order) == "pending_cancel"
    api.wait(2)
    again = api.ask("DELETE", f"/v2/orders/{order['id']}")
    assert (again.status, again.body["message"]) == (422, 'order is already in "canceled" state')
    assert api.ask("DELETE", f"/v2/orders/{UUID(int=7)}").body["code"] == 40410000
    assert api.ask("DELETE", "/v2/orders/7").status == 422


def test_day_orders_expire_and_those_of_the_night_wait_for_the_open(api):
    day, lasting = rest(api), rest(api, time_in_force="gtc")
    api.wait(NIGHT)
    assert api.get("/v2/clock")["next_open"] == "2025-09-09T09:30:00-04:00"
    late = api.order(symbol="BETA").body
    assert [status(api, one) for one in (day, lasting, late)] == ["expired", "new", "accepted"]
    assert late["expires_at"] == "2025-09-09T20:00:00Z"
    refused = api.ask("PATCH", f"/v2/orders/{late['id']}", {"qty": 5})
    assert refused.body["message"] == "cannot replace order in accepted status"
    api.wait(18 * 3600)
    assert status(api, late) == "filled"


def test_closing_everything_answers_for_each_position(api):
    hold(api)
    hold(api, 50, "BETA")
    api.order(100, side="sell", type="stop", stop_price=90)
    assert api.ask("DELETE", "/v2/positions/BETA", percentage=50).body["qty"] == "25"
    api.wait(2)
    answer = api.ask("DELETE", "/v2/positions", cancel_orders="true")
    assert answer.status == 207
    assert [(one["status"], one["body"]["qty"]) for one in answer.body] == [
        (200, "100"),
        (200, "25"),
    ]
    api.wait(2)
    assert api.ask("GET", "/v2/positions/ACME") == (
        404,
        {"code": 40410000, "message": "position does not exist"},
    )


def test_the_stream_tells_each_change_of_an_order(api):
    stream = api.listen()
    hold(api, 600)
    order = rest(api)
    api.wait(2)
    api.ask("DELETE", f"/v2/orders/{order['id']}")
    api.wait(2)
    told = [message["data"] for message in stream.take()]
    assert [one["event"] for one in told] == ["new", "partial_fill", "fill", "new", "canceled"]
    assert [(one["qty"], one["position_qty"]) for one in told[1:3]] == [
        ("500", "500"),
        ("100", "600"),
    ]
