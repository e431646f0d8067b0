from decimal import Decimal as D

import httpx
import pytest

from roughtape import InvalidArgument
from roughtape.events import KalshiReader, PolymarketReader, VenueError, check_constraint

BOOK = "/markets/K/orderbook"


@pytest.fixture
def kalshi(venues):
    with KalshiReader(base_url="http://kalshi.invalid/", **venues.options) as reader:
        yield reader


@pytest.fixture
def polymarket(venues):
    hosts = {"gamma_url": "http://gamma.invalid", "clob_url": "http://clob.invalid"}
    with PolymarketReader(**hosts, **venues.options) as reader:
        yield reader


def rows(*levels):
    return [[D(price), D(size)] for price, size in levels]


def test_kalshi_asks_are_the_other_sides_bids_best_first(kalshi):
    assert kalshi.orderbook("K")["yes"] == {
        "bids": rows((".38", "10.5"), (".30", 20)),
        "asks": rows((".40", 5), (".50", 100)),
    }
    assert kalshi.orderbook("K", depth=1)["no"]["asks"] == rows((".62", "10.5"))


def test_kalshi_older_form_is_in_cents(kalshi, venues):
    venues.replies[BOOK] = {"orderbook": {"yes": [[1, 3], [42, 13]], "no": None}}
    assert kalshi.orderbook("K")["yes"] == {"bids": rows((".42", 13), (".01", 3)), "asks": []}
    venues.kalshi.update(yes_bid=1, yes_ask=100, no_bid=9, no_bid_dollars="0.0950")
    market = kalshi.market("K")
    assert [market[k] for k in ("yes_bid", "yes_ask", "no_bid")] == [D(".01"), None, D(".095")]


def test_polymarket_books_are_sorted_and_v2_ids_are_read(polymarket, venues):
    venues.gamma.update(version="v2", positionIds=["11", "22"], clobTokenIds='["8", "9"]')
    assert polymarket.orderbook("7")["yes"] == {
        "bids": rows((".55", 30), (".50", 9)),
        "asks": rows((".57", 40), (".70", 8)),
    }
    assert venues.requests[0].headers["user-agent"].startswith("roughtape/")


def test_quotes_carry_depth_and_fees_into_the_checker(kalshi, polymarket):
    best = check_constraint("same_event", [kalshi.quote("K"), polymarket.quote("7")])["best"]
    # 5 at .40 and 25 at .50 on Kalshi; 30 at .45 on Polymarket, at a rate of .05.
    assert (best["contracts"], best["cost"]) == (30, 28)
    assert [leg["fee"] for leg in best["legs"]] == [D(".5215"), D(".37125")]


@pytest.mark.parametrize(
    "reply",
    [
        httpx.Response(404),
        httpx.Response(500),
        httpx.Response(302, headers={"location": "http://elsewhere.invalid"}),
        httpx.Response(200, text="<html>"),
        httpx.ReadTimeout("slow"),
        {},
        [],
        {"error": "busy"},
        {"orderbook": None},
        {"orderbook_fp": {"bids": []}},
        {"orderbook_fp": {"yes_dollars": [["42", "1"]]}},
        {"orderbook_fp": {"yes_dollars": [["NaN", "1"]]}},
        {"orderbook_fp": {"yes_dollars": {}}},
        {"orderbook": {"yes": [[0.42, 1]]}},
        {"bids": []},
        {"bids": [], "asks": [{"price": "0.4", "size": "-1"}]},
        {"bids": [], "asks": [], "asset_id": "another"},
        {"bids": [], "asks": [], "timestamp": "noon"},
    ],
)
def test_a_fault_is_never_an_empty_book(kalshi, polymarket, venues, reply):
    venues.replies[BOOK] = venues.replies["1"] = reply
    for reader, market in ((kalshi, "K"), (polymarket, "7")):
        with pytest.raises(VenueError):
            reader.orderbook(market)


def test_429_backs_off_and_heeds_retry_after(kalshi, venues):
    busy, later = httpx.Response(429), httpx.Response(429, headers={"Retry-After": "7"})
    venues.replies[BOOK] = (busy, busy, later, venues.replies[BOOK])
    assert kalshi.orderbook("K")["yes"]["bids"]
    assert venues.waits == [0.5, 1, 7]


def test_endless_429_is_an_error(kalshi, venues):
    venues.replies[BOOK] = httpx.Response(429)
    with pytest.raises(VenueError, match="HTTP 429 after 5 tries") as caught:
        kalshi.orderbook("K")
    assert caught.value.status == 429


def test_a_cached_book_is_stale_and_a_quiet_one_is_not(kalshi, polymarket, venues):
    venues.now += 400
    assert not polymarket.quote("7")["stale"]
    venues.replies["2"] = httpx.Response(200, json=venues.replies["2"], headers={"Age": "61"})
    assert polymarket.quote("7")["stale"]
    assert not kalshi.quote("K")["stale"]
    venues.replies[BOOK] = httpx.Response(200, json=venues.replies[BOOK], headers={"Age": "300"})
    assert kalshi.orderbook("K")["age_seconds"] == 300


def test_kalshi_search_follows_the_cursor(kalshi, venues):
    def page(title, cursor, status="active"):
        markets = [{"ticker": title.upper(), "status": status}]
        return {"events": [{"title": title, "markets": markets}], "cursor": cursor}

    venues.replies["/events"] = page("snow", "a"), page("old rain", "b", "closed"), page("rain", "")
    assert [market["market_id"] for market in kalshi.search("Rain")] == ["RAIN"]
    assert [request.url.params.get("cursor") for request in venues.requests] == [None, "a", "b"]


def test_a_search_keeps_what_it_found_in_a_list_that_is_too_long(kalshi, venues):
    event = {"title": "rain", "markets": [venues.kalshi]}
    venues.replies["/events"] = tuple({"events": [event], "cursor": f"c{n}"} for n in range(60))
    with pytest.warns(UserWarning, match="incomplete"):
        found = kalshi.search("rain")
    assert (len(found), found.incomplete) == (1, True)


def test_generated_combinations_are_listed_only_by_their_series(kalshi, venues):
    venues.replies["/markets"] = {"markets": []}
    assert not kalshi.search().incomplete and not kalshi.search(series_ticker="KXMVENFL")
    assert [r.url.params.get("mve_filter") for r in venues.requests] == ["exclude", None]


def test_a_quote_tells_opposing_markets_apart(kalshi, polymarket, venues):
    venues.kalshi.update(yes_sub_title="Oslo", rules_primary="If it rains in Oslo.")
    quote = kalshi.quote("K")
    assert (quote["yes_sub_title"], quote["rules"]) == ("Oslo", "If it rains in Oslo.")
    assert polymarket.quote("7")["yes_sub_title"] == "Wet"


def test_a_market_that_settled_long_ago_is_found(kalshi, venues):
    venues.kalshi.update(status="finalized", result="yes")
    venues.replies["/historical/markets/K"] = venues.replies.pop("/markets/K")
    assert kalshi.market("K")["settlement_value"] == 1


@pytest.mark.parametrize(
    ("state", "yes", "pays"),
    [
        ({"resolutionStatus": "resolved"}, "0.5", D(".5")),
        ({"umaResolutionStatus": "settled"}, "0.5", D(".5")),
        ({"resolutionStatus": "active"}, "1", None),
        ({"resolutionStatus": "inactive", "umaResolutionStatus": "resolved"}, "1", None),
        ({"umaResolutionStatus": "disputed"}, "1", None),
        ({"version": "v2"}, "1", None),
        ({}, "0.5", None),
    ],
)
def test_polymarket_pays_only_once_resolved(polymarket, venues, state, yes, pays):
    venues.gamma.update(state, closed=True, outcomePrices=f'["{yes}", "{1 - D(yes)}"]')
    assert polymarket.market("7")["settlement_value"] == pays


def test_a_cursor_that_starts_again_is_an_error(kalshi, venues):
    venues.replies["/markets"] = {"markets": [venues.kalshi], "cursor": "same"}
    with pytest.raises(VenueError, match="cursor repeats"):
        kalshi.search(series_ticker="S")


def test_polymarket_pages_by_keyset_and_falls_back_to_the_bare_list(polymarket, venues):
    venues.replies["/markets"] = [{"id": "1"}]
    assert [market["market_id"] for market in polymarket.search()] == ["1"]
    venues.replies["/markets/keyset"] = (
        {"markets": [{"id": "2"}, {"id": "3", "closed": True}], "next_cursor": "n"},
        {"markets": [{"id": "4"}]},
    )
    assert [market["market_id"] for market in polymarket.search()] == ["2", "4"]
    assert venues.requests[-1].url.params["after_cursor"] == "n"


def test_polymarket_search_pages(polymarket, venues):
    venues.replies["/public-search"] = (
        {"events": [{"title": "T", "markets": [{"id": "2"}]}], "pagination": {"hasMore": True}},
        {"pagination": {"hasMore": False}},
    )
    assert [market["event_title"] for market in polymarket.search("rain")] == ["T"]
    assert venues.requests[-1].url.params["page"] == "2"


def test_fees_come_from_the_market_and_an_unknown_formula_is_an_error(kalshi, polymarket, venues):
    series = venues.replies["/series/S"]["series"]
    series.update(fee_type="quadratic_with_maker_fees", fee_multiplier=2)
    assert kalshi.quote("K")["fee_schedule"]["maker_rate"] == D(".035")
    venues.gamma["feesEnabled"] = False
    assert polymarket.quote("7")["fee_schedule"]["taker_rate"] == 0
    series.update(fee_type="quadratic_with_combo_maker_fees", fee_multiplier=1)
    quote = kalshi.quote("K")
    assert [quote["fee_schedule"][f"{who}_rate"] for who in ("taker", "maker")] == [
        D(".07"),
        D(".035"),
    ]
    both = check_constraint("complement", [quote, quote | {"market_id": "L"}], 5, maker=True)
    assert both["best"]["legs"][0]["fee"] == D(".042")  # .035 x 5 x .4 x .6
    series["fee_type"] = "flat"
    with pytest.raises(VenueError, match="'flat' has no known formula"):
        kalshi.quote("K")


def test_an_id_cannot_reach_another_endpoint(kalshi, venues):
    with pytest.raises(VenueError):
        kalshi.market("../portfolio?x=1")
    assert venues.requests[0].url.raw_path == b"/markets/..%2Fportfolio%3Fx%3D1"
    for read in (kalshi.market, kalshi.orderbook):
        with pytest.raises(InvalidArgument):
            read("..")
