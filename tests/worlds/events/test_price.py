import json
import random
from pathlib import Path

import pytest

QUOTES = [{"market_id": "A", "yes_bid": 0.6}, {"market_id": "B", "yes_ask": 0.55}]
KALSHI = [
    {"ticker": "A", "status": "active", "yes_bid_dollars": "0.6000", "yes_ask_dollars": "1.0000"},
    {"ticker": "B", "status": "active", "yes_ask_dollars": "0.5500", "yes_ask_size_fp": "500.00"},
]
REPORTED = Path(__file__).parents[2] / "field_files"
FILES = {
    "bare.json": json.dumps(QUOTES),
    "whole.txt": json.dumps({"relation": "event_sum", "quotes": QUOTES}),
    "kalshi.json": json.dumps({"markets": KALSHI, "cursor": ""}),
    "cents.json": json.dumps(
        [{"market": {"ticker": "A", "yes_bid": 60}}, {"market": {"ticker": "B", "yes_ask": 55}}]
    ),
    "event.json": json.dumps({"event": {"event_ticker": "E"}, "markets": KALSHI}),
    "events.json": json.dumps({"events": [{"event_ticker": "E", "markets": KALSHI}]}),
    "books.json": json.dumps(
        [{"orderbook_fp": {"yes_dollars": [["0.6", "100"]]}}, {"orderbook": {"no": [[45, 100]]}}]
    ),
    "quotes.toml": '[[quotes]]\nmarket_id="A"\nyes_bid=0.6\n'
    '[[quotes]]\nmarket_id="B"\nyes_ask=0.55',
    "wide.csv": "Ticker;Yes Bid;Yes Ask\r\nA;0,60;\r\nB;;0,55\r\n",
    "depth.csv": "market,side,price,size\nA,yes_bid,$0.60,100\nB,YES,0.55,100\nB,yes,0.9,5\n",
    "halves.csv": "id,side,type,price,size\nA,yes,Bid,.60,100\nB,yes,bid,.1,9\nB,yes,ask,.55,100\n",
    "export.csv": "id,outcome,side,price,size\nA,Yes,bids,0.60,100\nB,Yes,offer,0.55,100\n",
    "named.csv": "id,outcome,yes_bid,yes_ask,fees_as_of\nA,Rain,0.6,,21 Nov 2026\n"
    "B,Cloud,,0.55,21 Nov 2026\n",
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_published_edge(cli, tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name].encode(encoding))
    done = cli("price", name, "--relation", "implication", "--contracts", 100, "--json")
    assert (done.status, json.loads(done.out)["best"]["net_edge"]) == (0, "1.5875")


def test_the_text_tells_the_best_size_from_the_size_asked_for(cli, write):
    quotes = [{"market_id": f"{id}\x1b[2J\n", "yes_asks": [[0.4, 1], [0.7, 2000]]} for id in "AB"]
    checks = [
        {"relation": "event_sum", "contracts": 1000, "quotes": quotes},
        {"relation": "implication", "quotes": [{**QUOTES[0], "yes_bid": 0.56}, QUOTES[1]]},
    ]
    out = cli("price", write("q.json", json.dumps(checks))).out
    for text in ("EDGE: $0.1664", "net edge -$428.8042", "fees take the whole gap", "unverified"):
        assert text in out
    assert "\x1b" not in out


def test_a_basket_that_could_not_be_priced_is_not_called_no_edge(cli):
    out = cli("price", REPORTED / "price_missing_ask.csv", "--relation", "event_sum").out
    assert out.splitlines()[1].startswith("NOT PRICED") and "NO EDGE" not in out
    assert "FED-A:yes_ask" in out.splitlines()[2]


def test_saved_replies_are_priced(cli, write):
    def priced(path):
        return json.loads(cli("price", path, "--relation", "event_sum", "--json").out)

    assert priced(REPORTED / "price_kalshi_markets.json")["best"]["gross_gap"] == "0.06"
    markets = [
        {
            "id": id,
            "question": "?",
            "bestAsk": 0.3,
            "bestBid": 0.2,
            "feesEnabled": False,
            "events": [{"id": "9"}],
        }
        for id in "123"
    ]
    for reply in (markets, [{"slug": "e", "markets": markets}], {"markets": markets}):
        assert priced(write("gamma.json", json.dumps(reply)))["best"]["net_edge"] == "0.1"
    books = [
        {"asset_id": id, "market": "0x1", "bids": [], "asks": [{"price": "0.4", "size": "5"}]}
        for id in "12"
    ]
    assert priced(write("clob.json", json.dumps(books)))["best"]["gross_edge"] == "1"
    markets[0]["closed"] = True
    found = priced(write("gamma.json", json.dumps({"markets": markets, "next_cursor": "n"})))
    assert found["best"] is None
    assert all(words in " ".join(found["warnings"]) for words in ("1 is closed", "one page"))


def test_an_ignored_column_is_named(cli, write):
    path = write("q.csv", "market_id,yes_ask,fee\nA,0.4,1\nB,0.4,1\n")
    assert "'fee' is ignored" in cli("price", path, "--relation", "event_sum").err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.json", "{", "not valid JSON"),
        ("q.json", "[" * 100_000, "nested more than 24 levels deep"),
        ("q.json", '{"quotes": [], "quotes": []}', "a key twice"),
        ("q.json", json.dumps(QUOTES), "no relation is named"),
        ("q.json", '{"relation": "event_sum", "qoutes": []}', 'Did you mean "quotes"'),
        (
            "q.json",
            '{"relation": "event_sum", "quotes": [{"market_id": "A", "no_ask": NaN}]}',
            "quote 1",
        ),
        ("q.csv", "market_id,volume\nA,4\nB,5\n", "there are no prices"),
        ("q.csv", "market_id,side,price,size\nA,buy,0.4,1\n", "line 2"),
        ("q.csv", "id,side,action,price,size\nA,yes,buy,0.4,1\n", "then bid or ask"),
        ("q.json", json.dumps([{"quotes": []}] * 10_001), "more than 10,000 checks"),
        ("q.csv", "id,venue,yes_ask\nA,kalshi,.4\nB,kalshi,.3\nTotal,kalshi,.7\n", "line 4"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named(cli, write, name, text, message):
    done = cli("price", write(name, text))
    assert done.status == 2
    assert name in done.err and message in done.err


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_priced_or_refused(cli, write, name):
    rng = random.Random(name)
    junk = [*'[]{}",;:=\n-.0 ', "", "null", "true", "1e999", "NaN", "\\ud800", "\x1b", "9" * 50]
    for _ in range(25):
        at = rng.randrange(len(FILES[name]))
        text = FILES[name][:at] + rng.choice(junk) + FILES[name][at + rng.randrange(4) :]
        done = cli("price", write(name, text), "--relation", "implication")
        assert done.status in (0, 2)
        assert "\x1b" not in done.out + done.err
