"""Whatever a bot sends, it gets an answer in Alpaca's form, and the run still replays."""

import json
import random

import pytest

from roughtape._report.card.card import generate_report
from roughtape._runner.episode.replay import replay

ODD = [
    *(None, True, 0, -1, 0.5, 1e-9, 1e11, 1e300, 10**30, [], ["ACME"], [1], {}, {"limit_price": 1}),
    *("", " ", "NaN", "inf", "1e400", "٣", "²", "\0", "\ud800", "é" * 200, "%", "a/b", "*", "0Min"),
    *("0001-01-01", "9999-12-31T23:59:59-23:00", "2025-02-30", "9999A", "AA==", "fC0x", "9" * 5000),
]
TIMES = ["2025-09-05", "2025-09-08T13:31:00Z", "2025-09-08T09:31:00-04:00", "2030-01-01"]
QUERY = {
    **dict.fromkeys(("start", "end", "after", "until", "date", "since"), TIMES),
    **dict.fromkeys(("limit", "page_size", "top", "qty", "percentage"), (1, 50)),
    **dict.fromkeys(("sort", "direction"), ("asc", "desc")),
    **dict.fromkeys(("nested", "cancel_orders", "page_token", "name", "client_order_id"), ("1",)),
    "status": ["open", "closed", "all"],
    "adjustment": ["all", "split"],
    "period": ["1D", "1W"],
}
ORDER = {
    "symbol": ["ACME", "BETA"],
    "qty": [1, 10, "300", 0.25],
    "side": ["buy", "sell"],
    "time_in_force": ["day", "day", "gtc", "gtc", "ioc", "fok", "opg", "cls"],
    "client_order_id": [None, None, None, "a", "b" * 100],
}
EXITS = {"take_profit": {"limit_price": 130}, "stop_loss": {"stop_price": 60, "limit_price": 59}}
KINDS = [
    {"type": "market"},
    {"type": "market", "qty": None, "notional": 99.5},
    {"type": "limit", "limit_price": 70},
    {"type": "stop", "stop_price": 70},
    {"type": "stop_limit", "stop_price": 130, "limit_price": 131},
    {"type": "trailing_stop", "trail_percent": 0.1},
    {"type": "market", "order_class": "bracket", **EXITS},
    {"type": "market", "order_class": "oto", "stop_loss": {"stop_price": 60}},
    {"type": "limit", "order_class": "oco", **EXITS},
]
CHANGES = [{"qty": 5}, {"limit_price": 71}, {"stop_price": 69}, {"trail": 1}, {"name": "1"}]


def spoiled(draw, values):
    if draw.random() < 0.4:
        return values | {draw.choice([*values, "trail_price", "symbols"]): draw.choice(ODD)}
    return values


@pytest.mark.parametrize(("scenario", "seed"), [("flaky-broker", 1), ("bad-data", 2)])
def test_any_request_gets_an_answer(start, scenario, seed):
    api, draw = start(scenario, **{"calendar.min_turns": 100}), random.Random(seed)
    routes = [*api.broker.routes, *["POST /v2/orders"] * 25, *["PATCH /v2/orders/{id}"] * 5]
    streams, ids, taken = [api.listen(), api.stream("/v2/iex")], ["none"], 0
    for _ in range(1000):
        method, path = draw.choice(routes).split()
        named = {"id": draw.choice(ids[-6:]), "symbol": "ACME", "activity_types": "FILL"}
        named = {key: json.dumps(one).strip('"') for key, one in spoiled(draw, named).items()}
        query = {key: draw.choice(QUERY[key]) for key in draw.sample(sorted(QUERY), 3)}
        query |= {"symbols": "ACME,BETA", "timeframe": draw.choice(["1Min", "1H", "1D", "3M"])}
        query = {key: json.dumps(one).strip('"') for key, one in spoiled(draw, query).items()}
        body = {key: draw.choice(options) for key, options in ORDER.items()} | draw.choice(KINDS)
        body = spoiled(draw, body if path == "/v2/orders" else draw.choice(CHANGES))
        body = draw.choice([*ODD, b"\xff{", b"[" * 9999]) if draw.random() < 0.03 else body
        status, said = api.ask(method, path.replace(":path", "").format(**named), body, **query)
        assert status in (0, 200, 204, 207, 400, 403, 404, 422, 429, 503, 504)
        if status >= 400:
            assert (type(said["code"]), type(said["message"])) == (int, str)
        elif status == 200 and method != "GET" and "id" in said:
            ids.append(said["id"])
            taken += 1
        if draw.random() < 0.2:
            message = {"action": draw.choice(["subscribe", "listen"]), "bars": ["ACME"], "data": {}}
            draw.choice(streams).say(spoiled(draw, message) if draw.random() < 0.9 else b"\xc1")
            api.wait(draw.choice([1, 1, 30, 300, 600]))
    assert taken > 20
    assert not any(one.task.done() and one.task.exception() for one in streams)
    api.finish()
    recording = api.session.recorder.recording()
    assert generate_report(recording).to_html()
    replay(recording)


def test_a_bots_symbols_ids_and_paths_stay_text_on_the_card(api):
    hostile = "<img src=x>\x1b[31m"
    api.order(300, client_order_id=hostile)
    for _ in range(20):
        api.order(symbol=hostile)
        api.order(type=hostile)
    api.ask("GET", f"/{hostile}")
    api.finish()
    report = generate_report(api.session.recorder.recording())
    page = report.to_html().lower()
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert "<img src=x>" in report.to_text()
    assert "\x1b" not in report.to_text()
