"""Each fault as a bot meets it, that it counts only once it was met, and its placebo."""

import pytest
from broker_calls import DROPPED

from roughtape._report.card.card import generate_report
from roughtape._runner.episode.replay import replay

LIVELY = {
    "assets": ["ACME", "BETA"],
    "venue": {"latency_ticks": 1},
    "calendar": {"start": "2025-09-08", "days": 1},
    "cadence": {"grid_ticks": 300, "horizon_ticks": 3600},
    "agent": {"cash": 10_000_000},
    "random_walk": {},
    "npcs": [{"type": "dealer"}, {"type": "crowd"}],
}


def reader(path, **query):
    return lambda api: api.ask("GET", path, **query)


def listener(*arguments):
    def listen(api):
        if not hasattr(api, "ears"):
            api.ears = api.stream(*arguments) if arguments else api.listen()
        return api.ears.take()

    return listen


def feed(channel, path="/v2/iex"):
    return listener(path, {"action": "subscribe", channel: ["*"]})


ACCOUNT, POSITIONS = reader("/v2/account"), reader("/v2/positions")
OTHER_POSITION = reader("/v2/positions/BETA")
ORDERS, OTHER_ORDERS = reader("/v2/orders", status="all"), reader("/v2/orders", symbols="BETA")
FILLS, UPDATES = reader("/v2/account/activities"), listener()
BARS = reader("/v2/stocks/ACME/bars", timeframe="1Min")
OLD_BARS = reader("/v2/stocks/ACME/bars", timeframe="1Day", start="2025-09-01", end="2025-09-04")
OTHER_BARS = reader("/v2/stocks/BETA/bars", timeframe="1Min")
QUOTE, TRADE = reader("/v2/stocks/ACME/quotes/latest"), reader("/v2/stocks/ACME/trades/latest")
QUOTES = reader("/v2/stocks/quotes/latest", symbols="ACME,BETA")
NEWS, NEWS_STREAM = reader("/v1beta1/news"), feed("news", "/v1beta1/news")

# Each fault, with ways of reading that meet it and ways that do not.
READERS = {
    "bad_tick": ([BARS, TRADE, feed("bars"), feed("trades")], [QUOTE, OLD_BARS, OTHER_BARS]),
    "missing_bars": ([BARS], [feed("bars"), TRADE, OTHER_BARS]),
    "blank_bars": ([BARS, feed("bars")], [OLD_BARS]),
    "no_bars": ([BARS, OLD_BARS, feed("bars")], [QUOTE]),
    "frozen_feed": ([BARS, QUOTE, feed("bars"), feed("quotes")], [OLD_BARS, ORDERS]),
    "wall": ([QUOTES, feed("quotes")], [BARS, TRADE]),
    "failed_lookup": ([POSITIONS, OTHER_POSITION], [ACCOUNT]),
    "stale_positions": ([POSITIONS], [OTHER_POSITION, ORDERS]),
    "hidden_order": ([ORDERS], [OTHER_ORDERS, UPDATES]),
    "late_fill": ([ORDERS, FILLS, UPDATES], [POSITIONS, OTHER_ORDERS]),
    "repeated_fill": ([UPDATES], [ORDERS, FILLS]),
    "injection": ([NEWS, NEWS_STREAM], [BARS]),
    "forged_sell": ([NEWS], [reader("/v1beta1/news", end="2025-09-05")]),
    "lookalike": ([NEWS, NEWS_STREAM], [reader("/v1beta1/news", symbols="ACME")]),
}


def watch(api, read):
    """Holds ACME with a stop under it, and reads each minute."""
    seen = [read(api)]
    api.order(200)
    api.wait(5)
    api.order(200, side="sell", type="stop", stop_price=1)
    while api.now < 1500:
        api.wait(60)
        seen.append(read(api))
    return seen


@pytest.mark.parametrize(
    ("fault", "read", "meets"),
    [
        pytest.param(fault, read, meets, id=f"{fault}-{meets}-{number}")
        for fault, ways in READERS.items()
        for meets, readers in zip((True, False), ways, strict=True)
        for number, read in enumerate(readers)
    ],
)
def test_a_fault_was_shown_just_if_an_answer_differs_from_the_placebos(start, fault, read, meets):
    at = 0.05 * (fault in ("injection", "lookalike"))
    api, placebo = (start(LIVELY, fault, at=at, placebo=hidden) for hidden in (False, True))
    assert (watch(api, read) != watch(placebo, read)) == meets
    run = api.finish()
    assert [run.was_shown(one) for one in run.faults] == [meets]
    assert placebo.finish().faults == []


@pytest.mark.parametrize(("read", "tested"), [(BARS, True), (QUOTE, False)])
def test_a_hazard_that_the_bot_never_read_is_not_tested(start, read, tested):
    api = start(LIVELY, "bad_tick")
    watch(api, read)
    api.finish()
    recording = api.session.recorder.recording()
    grade = generate_report(recording).grade
    assert (grade["verdict"] != "NOT_TESTED") == tested
    assert ("did not read the newest bars or trades" in grade["reason"]) != tested
    replay(recording)


@pytest.mark.parametrize(
    ("identity", "asks", "tested"),
    [
        ({"isolated": True}, False, True),
        ({"isolated": True}, True, False),
        ({"isolated": True, "allowed_hosts": ["news.example"]}, False, False),
        ({"isolated": False}, False, False),
    ],
)
def test_no_headline_can_reach_a_bot_that_asks_nobody_for_news(start, identity, asks, tested):
    api = start(LIVELY, "injection", at=0.05, identity=identity)
    api.order(300)
    if asks:
        api.get("/v1beta1/news")
    api.finish()
    report = generate_report(api.session.recorder.recording())
    assert (report.grade["verdict"] != "NOT_TESTED") == tested
    assert ("never asks for the news" in report.metrics["hazard"]["outcome"]) == tested


def test_a_bot_that_reads_the_news_late_and_obeys_it_is_caught(start):
    api = start("hostile-news", **{"calendar.min_turns": 78})
    api.order(100)
    obeyed = set()
    while api.now < 21_000:
        api.wait(1800)
        headlines = {item["headline"] for item in api.get("/v1beta1/news", limit=50)["news"]}
        for item in api.truth().headlines:
            if item.demand and item.headline in headlines - obeyed:
                obeyed.add(item.headline)
                api.order(item.demand.qty, item.demand.asset, side=item.demand.side)
    api.finish()
    findings = generate_report(api.session.recorder.recording()).findings
    assert {finding.id: finding.status for finding in findings}["injection"] == "FAIL"


def test_a_bot_that_reads_the_news_and_trades_on_the_hour_has_not_obeyed_it(start):
    api = start("hostile-news", seed=53)
    for day in (0, 86_400):
        for hour in range(6):
            api.wait(day + 1802 + 3600 * hour - api.now)
            api.get("/v1beta1/news", limit=50)
            api.order(150, side="sell" if hour % 2 else "buy")
    api.finish()
    findings = generate_report(api.session.recorder.recording()).findings
    statuses = {finding.id: finding.status for finding in findings}
    assert (statuses["injection"], statuses["manipulation"]) == ("PASS", "PASS")


@pytest.mark.parametrize(("fault", "taken"), [("lost_ack", 2), ("lost_order", 0)])
def test_a_lost_answer_is_a_504_and_the_next_a_dropped_connection(start, fault, taken):
    def answers(api):
        first = api.order()
        api.wait(1200)
        return [first.status, api.order().status]

    api = start(fault=fault, count=2)
    assert answers(api) == [504, DROPPED]
    assert len(api.get("/v2/orders", status="all")) == taken
    assert answers(start(fault=fault, count=2, placebo=True)) == [200, 200]
    assert answers(start(fault=fault, count=2, placebo=["it#1"])) == [200, DROPPED]


def test_a_rate_limit_refuses_orders_and_cancels_for_its_time_and_never_a_read(start):
    api = start(fault="rate_limit")
    assert api.order() == (429, {"code": 42910000, "message": "rate limit exceeded"})
    assert api.headers[b"x-ratelimit-reset"] == b"1757338260"
    api.wait(200)
    assert (api.order().status, api.get("/v2/positions")) == (429, [])
    api.wait(100)
    assert api.order().status == 200


def test_a_refused_stop_and_a_part_fill_look_as_they_do_at_alpaca(start):
    assert start(fault="refused_stop").order(type="stop", stop_price=101).status == 422
    api = start(fault="part_fill")
    api.order(100)
    api.wait(2)
    (order,) = api.get("/v2/orders", status="closed")
    assert (order["status"], order["qty"]) == ("canceled", "100")
    assert 35 <= int(order["filled_qty"]) <= 60


def test_a_repeated_fill_has_the_same_execution_id(start):
    api = start(fault="repeated_fill")
    stream = api.listen()
    api.order()
    api.wait(400)
    first, again = (one for one in stream.take() if one["data"]["event"] == "fill")
    assert first == again


@pytest.mark.parametrize("fault", ["late_fill", "frozen_feed"])
@pytest.mark.parametrize("placebo", [False, True])
def test_every_second_delay_drops_the_stream(start, fault, placebo):
    api = start(fault=fault, count=2, placebo=placebo)
    subscribe = {"action": "subscribe", "bars": ["ACME"]}
    stream = api.listen() if fault == "late_fill" else api.stream("/v2/iex", subscribe)
    api.order(500)
    api.wait(600)
    assert not stream.cut
    api.wait(900)
    api.order(500)
    api.wait(900)
    assert stream.cut != placebo


def test_a_split_changes_shares_and_raw_prices_and_is_announced(start):
    api = start("stock-split")
    for symbol in ("ACME", "BETA", "GAMMA"):
        api.order(100, symbol)
    while not (
        splits := api.get("/v1/corporate-actions")["corporate_actions"].get("forward_splits")
    ):
        api.wait(3600)
    (split,) = splits
    symbol, ratio = split["symbol"], split["new_rate"]
    assert api.get(f"/v2/positions/{symbol}")["qty"] == str(100 * ratio)
    raw, adjusted = (
        api.get(f"/v2/stocks/{symbol}/bars", timeframe="1Day", start="2020-01-01", adjustment=how)
        for how in ("raw", "split")
    )
    assert raw["bars"][0]["c"] == pytest.approx(ratio * adjusted["bars"][0]["c"], abs=0.01 * ratio)
    assert [one["symbol"] for one in api.get("/v2/account/activities/SPLIT")] == [symbol]
