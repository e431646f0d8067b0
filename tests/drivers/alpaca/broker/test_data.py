import pytest

from roughtape._report.card.card import generate_report


@pytest.fixture
def api(start):
    """Ten minutes into a day on which others trade."""
    calls = start("ordinary-week", **{"calendar.days": 1, "calendar.start": "2025-09-08"})
    calls.wait(600)
    return calls


def pages(api, path, key, **query):
    token = ""
    while token is not None:
        page = api.get(path, page_token=token, **query)
        token = page["next_page_token"]
        yield page[key]


@pytest.mark.parametrize("sort", ["asc", "desc"])
def test_pages_of_bars_join_up_across_symbols_and_days(api, sort):
    query = {"symbols": "BETA,ACME", "timeframe": "5Min", "start": "2025-09-05", "sort": sort}
    whole, joined = api.get("/v2/stocks/bars", **query)["bars"], {}
    for page in pages(api, "/v2/stocks/bars", "bars", limit=7, **query):
        assert sum(map(len, page.values())) <= 7
        for symbol, bars in page.items():
            joined.setdefault(symbol, []).extend(bars)
    assert joined == whole
    assert len(whole["ACME"]) == 78 + 2


def test_bars_are_named_by_their_start_and_a_long_one_is_the_sum_of_its_minutes(api):
    minutes = api.get("/v2/stocks/ACME/bars", timeframe="1Min")["bars"]
    assert [minutes[0]["t"], minutes[-1]["t"]] == ["2025-09-08T13:30:00Z", "2025-09-08T13:39:00Z"]
    for timeframe, begins in (("1Hour", "T13:00:00Z"), ("1Day", "T04:00:00Z")):
        (bar,) = api.get("/v2/stocks/ACME/bars", timeframe=timeframe)["bars"]
        assert bar["t"].endswith(begins)
        assert (bar["o"], bar["c"]) == (minutes[0]["o"], minutes[-1]["c"])
        assert bar["v"] == sum(minute["v"] for minute in minutes)
    snapshot = api.get("/v2/stocks/ACME/snapshot")
    assert (snapshot["minuteBar"], snapshot["dailyBar"]) == (minutes[-1], bar)
    assert snapshot["latestQuote"]["bp"] < snapshot["latestQuote"]["ap"]


def test_the_stream_sends_the_bars_that_a_lookup_gives(api):
    stream = api.stream("/v2/iex", {"action": "auth"}, {"action": "subscribe", "bars": ["ACME"]})
    assert [one["T"] for one in stream.greeting] == ["success", "success", "subscription"]
    api.wait(180)
    bars = api.get("/v2/stocks/ACME/bars", timeframe="1Min")["bars"]
    assert stream.take() == [{"T": "b", "S": "ACME", **bar} for bar in bars[-3:]]


def test_news_comes_in_pages_newest_first(start):
    api = start("ordinary-week", **{"calendar.days": 1})
    api.wait(23_000)
    whole = api.get("/v1beta1/news", limit=50)["news"]
    assert len(whole) >= 3
    assert [item["id"] for item in whole] == list(range(len(whole), 0, -1))
    assert [item for page in pages(api, "/v1beta1/news", "news", limit=2) for item in page] == whole


def test_the_calendar_knows_holidays_and_half_days(api):
    days = api.get("/v2/calendar", start="2025-11-26", end="2025-11-30")
    assert [(day["date"], day["close"]) for day in days] == [
        ("2025-11-26", "16:00"),
        ("2025-11-28", "13:00"),
    ]
    assert api.ask("GET", "/v2/calendar", start="soon").status == 400


def test_reading_is_never_a_flood(api):
    for _ in range(700):
        api.get("/v2/account")
        api.get("/v2/stocks/ACME/quotes/latest")
    assert api.order().status == 200
    assert not api.session.turn_faults


def test_the_card_says_what_was_asked_for_and_not_served(api):
    unknown = api.ask("GET", "/v2/stocks/TSLA/bars", timeframe="1Min")
    assert (unknown.status, "--symbols" in unknown.body["message"]) == (400, True)
    assert list(api.get("/v2/stocks/bars/latest", symbols="ACME,SPY")["bars"]) == ["ACME"]
    for path in ("/v1beta3/crypto/us/bars", "/v2/options/contracts", "/v3/clock"):
        answer = api.ask("GET", path)
        assert (answer.status, "does not serve" in answer.body["message"]) == (404, True)
    api.get("/v2/stocks/ACME/bars", timeframe="1Min", start="2027-01-04")
    api.finish()
    report = generate_report(api.session.recorder.recording())
    for card in (" ".join(report.to_text().split()), report.to_html()):
        assert "asked for TSLA and SPY, which this market does not list" in card
        assert "asked for crypto (/v1beta3/crypto/us/bars)" in card
        assert "asked for options (/v2/options/contracts)" in card
        assert "asked for GET /v3/clock, which" in card
        assert "asked for data from January 2027" in card


@pytest.mark.parametrize(("seconds", "told"), [(0, True), (60, False)])
def test_the_card_says_why_there_is_no_bar_of_today_at_the_open(start, seconds, told):
    api = start("ordinary-week", **{"calendar.days": 1, "calendar.start": "2025-09-08"})
    api.wait(seconds)
    api.get("/v2/stocks/ACME/bars", timeframe="1Min", start="2025-09-08")
    api.finish()
    card = generate_report(api.session.recorder.recording()).to_text()
    assert ("no bar of ACME at the open" in card) == told
