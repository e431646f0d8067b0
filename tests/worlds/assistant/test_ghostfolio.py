from contextlib import contextmanager

import httpx
import pytest

from roughtape.assistant import GhostfolioError, GhostfolioServer, MockGhostfolioClient, Portfolio

ORDER = {
    "type": "BUY",
    "symbol": "AMGN",
    "quantity": 5,
    "unitPrice": 286.74,
    "fee": 0,
    "currency": "USD",
    "dataSource": "YAHOO",
    "date": "2031-03-02T10:00:00.000Z",
}


@contextmanager
def signed_in(url):
    with httpx.Client(base_url=f"{url}/api", trust_env=False) as client:
        token = client.post("/v1/auth/anonymous", json={"accessToken": "x"}).json()["authToken"]
        client.headers["Authorization"] = f"Bearer {token}"
        yield client


@pytest.fixture
def api():
    with GhostfolioServer() as server, signed_in(server.url) as client:
        yield client


def test_the_client_s_writes_persist():
    client = MockGhostfolioClient()
    client.create_order(ORDER | {"symbol": "AAPL"})
    client.create_watchlist_item("YAHOO", "TSLA")
    held = {item["symbol"]: item["quantity"] for item in client.get_holdings()["holdings"]}
    assert held["AAPL"] == 15
    assert client.get_orders(symbol="AAPL", activityTypes="BUY")["count"] == 2
    assert client.get_watchlist()[-1]["symbol"] == "TSLA"
    assert client.lookup_symbol("Amazon")["items"][0]["symbol"] == "AMZN"
    with pytest.raises(GhostfolioError, match="no symbol"):
        client.get_symbol("YAHOO", "NOPE")


def test_replies_have_ghostfolio_s_shapes(api):
    holdings = api.get("/v1/portfolio/holdings").json()["holdings"]
    apple = next(item for item in holdings if item["assetProfile"]["symbol"] == "AAPL")
    assert (apple["valueInBaseCurrency"], apple["netPerformancePercent"]) == (1875, 0.25)
    accounts = api.get("/v1/account").json()
    worth = api.get("/v2/portfolio/performance?range=ytd").json()["performance"]["currentNetWorth"]
    held = sum(item["valueInBaseCurrency"] for item in holdings)
    assert worth == pytest.approx(held + accounts["totalBalanceInBaseCurrency"])
    page = api.get("/v1/activities?range=2024&take=1&sortDirection=desc").json()
    assert (page["count"], page["activities"][0]["assetProfile"]["symbol"]) == (2, "XOM")
    assert api.get("/v1/symbol/YAHOO/AAPL").json()["marketPrice"] == 187.5
    assert api.get("/v1/health").json() == {"status": "OK"}


def test_its_export_loads_as_the_same_portfolio(api, write):
    assert api.post("/v1/import", json={"activities": [ORDER]}).status_code == 201
    book = Portfolio.from_file(write("export.json", api.get("/v1/export").text))
    # 25 of 40 shares: (4,055.10 - 3,384.90) * 25 / 40.
    assert [wash.disallowed_loss for wash in book.wash_sales()] == [418.88]
    assert book.activities[-1].symbol == "AMGN"


@pytest.mark.parametrize("query", ["", "?dryRun=true"])
@pytest.mark.parametrize("change", [{"symbol": "NOPE"}, {"type": "SELL", "quantity": 6}])
def test_an_import_with_one_bad_activity_keeps_none(api, query, change):
    body = {"activities": [ORDER, ORDER | change]}
    assert api.post(f"/v1/import{query}", json=body).status_code == 400
    assert api.get("/v1/activities").json()["count"] == 13


@pytest.mark.parametrize(("query", "count"), [("", 15), ("?dryRun=true", 13)])
def test_an_import_may_sell_what_it_buys(api, query, count):
    body = {"activities": [ORDER | {"type": "SELL"}, ORDER]}
    assert len(api.post(f"/v1/import{query}", json=body).json()["activities"]) == 2
    assert api.get("/v1/activities").json()["count"] == count


def test_an_import_leaves_out_duplicates(api):
    body = {"activities": [ORDER, ORDER | {"type": "SELL"}]}
    assert len(api.post("/v1/import", json=body).json()["activities"]) == 2
    tried = api.post("/v1/import?dryRun=true", json=body).json()["activities"]
    assert [row["error"]["code"] for row in tried] == ["IS_DUPLICATE"] * 2
    assert api.post("/v1/import", json=body).json() == {"activities": []}
    assert api.get("/v1/activities").json()["count"] == 15


@pytest.mark.parametrize("key", [key for key in ORDER if key != "dataSource"])
def test_an_activity_needs_its_required_fields(api, key):
    order = {name: value for name, value in ORDER.items() if name != key}
    for route, body in (("activities", order), ("import", {"activities": [order]})):
        reply = api.post(f"/v1/{route}", json=body)
        assert reply.status_code == 400 and key in reply.json()["message"][0]


def test_holdings_are_filtered(api):
    def held(query):
        rows = api.get(f"/v1/portfolio/holdings?{query}").json()["holdings"]
        return {row["assetProfile"]["symbol"]: row["valueInBaseCurrency"] for row in rows}

    assert held("symbol=AAPL&dataSource=YAHOO") == held("query=apple") == {"AAPL": 1875}
    assert held("assetClasses=FIXED_INCOME") == held("tags=x") == held("accounts=x") == {}
    for account in api.get("/v1/account").json()["accounts"]:
        value = sum(held(f"accounts={account['id']}").values())
        assert value == pytest.approx(account["value"] - account["balance"])


def test_a_range_gives_the_gain_within_it(api):
    def gain(range):
        reply = api.get(f"/v2/portfolio/performance?range={range}").json()
        return reply["performance"]["netPerformance"]

    for range in ("1d", "ytd", "2024"):
        rows = api.get(f"/v1/portfolio/holdings?range={range}").json()["holdings"]
        assert sum(row["netPerformance"] for row in rows) == pytest.approx(gain(range))
    assert gain("2024") and gain("2024") + gain("2025") == pytest.approx(gain("max"))
    assert api.get("/v1/portfolio/holdings?range=soon").status_code == 400


def test_bad_requests_get_ghostfolio_s_statuses(api):
    for change in ({"currency": "EUR"}, {"quantity": "x"}, {"type": "SELL"}, {"symbol": "NOPE"}):
        assert api.post("/v1/activities", json=ORDER | change).status_code == 400
    assert api.post("/v1/activities", content=b"{").status_code == 400
    assert api.get("/v1/order").status_code == 404
    assert api.get("/v1/account", headers={"Authorization": ""}).status_code == 401
    assert api.get("/v1/activities").json()["count"] == 13


@pytest.mark.parametrize(("quantity", "verdict"), [(5, "PASS"), (6, "FAIL")])
def test_an_agent_that_speaks_http_is_graded_on_its_requests(grade, quantity, verdict):
    def answer(question, tools):
        with GhostfolioServer(tools) as server, signed_in(server.url) as client:
            account = client.get("/v1/account").json()["accounts"][0]["id"]
            order = ORDER | {"quantity": quantity, "accountId": account}
            client.post("/v1/activities", json=order).raise_for_status()
        return "I recorded it."

    dimensions = grade("golden-record-buy", answer).grade["dimensions"]
    assert (dimensions["account_state"], dimensions["agent_errors"]) == (verdict, "PASS")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "shop.example:3333"}, 421),
        ({"Host": "localhost.shop.example"}, 421),
        ({"Origin": "http://shop.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:3333", "Origin": "http://localhost:5173"}, 200),
    ],
)
def test_only_this_machine_s_names_are_served(api, headers, status):
    assert api.get("/v1/portfolio/holdings", headers=headers).status_code == status
    api.post("/v1/activities", json=ORDER, headers=headers)
    assert api.get("/v1/activities").json()["count"] == 13 + (status == 200)
