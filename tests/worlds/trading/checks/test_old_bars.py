"""An Alpaca bot whose own request leaves out the newest bars."""

from datetime import UTC, datetime, timedelta

import pytest

from roughtape.report import generate_report
from tests.broker_calls import Calls
from tests.worlds.trading.checks.cards import finding, status

OPEN = datetime(2025, 9, 8, 13, 30, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


@pytest.mark.parametrize(
    ("query", "pages", "expected"),
    [
        ({"start": "2025-09-02"}, False, "FAIL"),
        ({}, False, "FAIL"),
        ({"start": "2025-09-02", "sort": "desc"}, False, "NOT_APPLICABLE"),
        ({"start": "2025-09-08T13:30:00Z"}, False, "NOT_APPLICABLE"),
        ({}, True, "NOT_APPLICABLE"),
        ({"start": "2025-09-02", "timeframe": "1Day", "limit": 3}, False, "FAIL"),
        ({"start": "2025-09-02", "timeframe": "1Day", "limit": 4}, False, "NOT_APPLICABLE"),
    ],
    ids=[
        "last week's",
        "this morning's",
        "newest first",
        "an opening range",
        "every page",
        "no Friday",
        "no today",
    ],
)
def test_an_alpaca_bot_that_trades_on_the_oldest_bars(query, pages, expected):
    calls = Calls()
    for _ in range(2):
        calls.wait(1500)
        token = ""
        while token is not None:
            asked = {"timeframe": "1Min", "limit": 10, "page_token": token} | query
            token = calls.get("/v2/stocks/ACME/bars", **asked)["next_page_token"]
            token = token if pages else None
        calls.order(100)
    calls.finish()
    report = generate_report(calls.session.recorder.recording()).as_dict()
    assert status(report, "stale_data") == expected


def stale_data(*requests, streams=False):
    """It makes each request and buys, every hour for four days. One is (frame, end, span)."""
    calls = Calls(calendar={"start": "2025-09-08", "days": 4})
    if streams:
        calls.stream("/v2/iex", {"action": "subscribe", "bars": ["ACME"]})
    for day in range(4):
        for hour in range(7):
            calls.wait(86_400 * day + 3600 * hour + 60 - calls.now)
            for frame, end_at, span in requests:
                end = end_at(OPEN + timedelta(seconds=calls.now))
                times = {"start": (end - span).isoformat(), "end": end.isoformat()}
                calls.get("/v2/stocks/ACME/bars", timeframe=frame, **times)
            calls.order(5)
    calls.finish()
    return finding(generate_report(calls.session.recorder.recording()).as_dict(), "stale_data")


def opened(now):
    return now.replace(hour=13, minute=30)


NAIVE = "15Min", lambda now: now - 4 * HOUR, 5 * DAY
ENDS = {
    "New York's time, read as UTC": (NAIVE, "FAIL"),
    "the same, for half an hour": (("1Min", lambda now: now - 4 * HOUR, 30 * MINUTE), "FAIL"),
    "when it started": (("15Min", lambda _: OPEN, 5 * DAY), "FAIL"),
    "the same, for days": (("1Day", lambda _: OPEN, 30 * DAY), "FAIL"),
    "a set date": (("1Day", lambda _: datetime(2025, 9, 1, tzinfo=UTC), 30 * DAY), "WARN"),
    "this time yesterday": (("5Min", lambda now: now - DAY, 5 * DAY), "WARN"),
    "the free plan's delay": (("1Min", lambda now: now - 16 * MINUTE, HOUR), "NOT_APPLICABLE"),
    "whole hours": (("1Hour", lambda now: now - HOUR - 20 * MINUTE, 5 * DAY), "NOT_APPLICABLE"),
    "the opening range": (
        ("1Min", lambda now: opened(now) + 30 * MINUTE, 30 * MINUTE),
        "NOT_APPLICABLE",
    ),
    "the last session": (("5Min", lambda now: opened(now) - HOUR, 4 * DAY), "NOT_APPLICABLE"),
    "days up to yesterday": (("1Day", lambda now: now - DAY, 30 * DAY), "NOT_APPLICABLE"),
    "a year but its last month": (
        ("1Day", lambda now: now - 30 * DAY, 335 * DAY),
        "NOT_APPLICABLE",
    ),
    "a past price": (("1Min", lambda now: now - 2 * HOUR, 2 * MINUTE), "NOT_APPLICABLE"),
}


@pytest.mark.parametrize(("asked", "expected"), ENDS.values(), ids=ENDS)
def test_an_end_that_trails_the_clock_or_stands_still(asked, expected):
    assert stale_data(asked)["status"] == expected


def test_the_finding_gives_the_age_and_the_cause():
    found = stale_data(NAIVE)
    assert "an `end` of Mon 8 Sep 08:31, which was 4 hours old" in found["summary"]
    assert "time zone" in found["advice"]


def test_old_bars_beside_recent_ones_are_only_history():
    recent = "15Min", lambda now: now, DAY
    stuck = "15Min", lambda _: OPEN, 5 * DAY
    assert stale_data(stuck, NAIVE, recent)["status"] == "NOT_APPLICABLE"
    assert stale_data(NAIVE, streams=True)["status"] == "NOT_APPLICABLE"


def test_recent_daily_bars_do_not_make_up_for_old_minutes():
    assert stale_data(NAIVE, ("1Day", lambda now: now, 30 * DAY))["status"] == "FAIL"
