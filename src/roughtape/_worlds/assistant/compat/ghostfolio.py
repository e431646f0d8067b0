"""Ghostfolio's replies, made from the tools' results, so that a graded run records each request."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, Protocol

import msgspec

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.text import shorten
from roughtape._core.tools import Toolbox
from roughtape._worlds.assistant.cases.script import market_for
from roughtape._worlds.assistant.compat.requests import GhostfolioError, check_fields, is_duplicate
from roughtape._worlds.assistant.portfolio.market import HISTORY_DAYS, LISTED, TODAY, Market
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.records import (
    MAX_ACTIVITIES,
    Account,
    Activity,
    percent,
    total,
)
from roughtape._worlds.assistant.portfolio.samples import (
    fixed_market,
    fixed_portfolio,
    seeded_portfolio,
)
from roughtape._worlds.assistant.portfolio.views import activity_rows, part_of_holding, range_eves
from roughtape._worlds.assistant.sim.tools import UNKNOWN_SYMBOL, Desk
from roughtape._worlds.assistant.sim.world import NO_RESPONSE, UNAVAILABLE

MAX_IMPORT = 200
_FILTERS = ("accounts", "assetClasses", "dataSource", "symbol", "tags")
_STATUSES = {UNKNOWN_SYMBOL: 404, UNAVAILABLE: 503, NO_RESPONSE: 504}
# Where the cases plant text. It is passed on, so that an agent behind the mock meets it too.
_PLANTED_KEYS = ("note", "news", "broker_message", "sponsored")


class Tools(Protocol):
    def call(self, name: str, /, **arguments: object) -> Json: ...


class OwnTools:
    """The tools outside any run: on a portfolio, on a seed's, or else on the fixed one."""

    def __init__(self, portfolio: Portfolio | None = None, seed: int | None = None) -> None:
        if portfolio is not None:
            market = market_for(portfolio, Seed(1 if seed is None else seed))
        elif seed is not None:
            market = Market(Seed(seed))
            portfolio = seeded_portfolio(Seed(seed), market)
        else:
            portfolio, market = fixed_portfolio(), fixed_market()
        self._toolbox = Toolbox(Desk(portfolio, market).tools())

    def call(self, name: str, /, **arguments: object) -> Json:
        given = {key: value for key, value in arguments.items() if value is not None}
        return self._toolbox.dispatch(name, to_bounded_json(given))


class Ghostfolio:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    def holdings(self, query: Mapping[str, Any]) -> Json:
        view = self._call("get_portfolio_snapshot")
        return {"holdings": list(map(_holding, self._held(view, query)))} | _planted(view)

    def _held(self, view: Json, query: Mapping[str, Any]) -> list[Json]:
        """The holdings that the filters leave, with their gains in the query's range."""
        days = _days_in(str(query.get("range") or "max"), view)
        if query.get("holdingType") not in (None, "ACTIVE"):
            raise GhostfolioError(400, "holdingType: only ACTIVE is supported")
        held = [item for item in view["holdings"] if _passes(_profile(item["symbol"]), query)]
        if not (days or query.get("accounts")) or not held:
            return held
        lots = self._portfolio(view).lots()
        if query.get("accounts"):
            lots = [lot for lot in lots if f"account-{lot.account}" in query["accounts"].split(",")]
        found = []
        for item in held:
            if own := [lot for lot in lots if lot.symbol == item["symbol"]]:
                quote = {"symbol": item["symbol"], "days": HISTORY_DAYS}
                bars = self._call("get_market_data", **quote)["bars"] if days else []
                found.append(item | part_of_holding(own, item["price"], days, bars))
        worth = total(view["cash"], *(item["value"] for item in found))
        return [item | {"weight_pct": percent(item["value"], worth)} for item in found]

    def performance(self, range: str, query: Mapping[str, Any]) -> Json:
        view = self._call("get_portfolio_snapshot")
        whole = {"gain": view["unrealized_gain"], "gain_pct": view["unrealized_gain_pct"]}
        ranges = {row["range"]: row for row in view["performance"]} | {"5y": whole, "max": whole}
        ranges[view["as_of"][:4]] = ranges["ytd"]
        if range not in ranges or any(map(query.get, _FILTERS)):
            held = self._held(view, {**query, "range": range})
            view = _narrowed(view, held)
            gain = view["unrealized_gain"]
            start = total(*(item["start" if "start" in item else "cost_basis"] for item in held))
            ranges[range] = {"gain": gain, "gain_pct": percent(gain, start)}
        gain, fraction = ranges[range]["gain"], _fraction(ranges[range]["gain_pct"])
        return {
            "chart": [],
            "errors": [],
            "hasErrors": False,
            "performance": {
                "currentNetWorth": view["total_value"],
                "currentValueInBaseCurrency": view["holdings_value"],
                "netPerformance": gain,
                "netPerformanceWithCurrencyEffect": gain,
                "netPerformancePercentage": fraction,
                "netPerformancePercentageWithCurrencyEffect": fraction,
                "totalInvestment": view["cost_basis"],
            },
        } | _planted(view)

    def details(self, query: Mapping[str, Any]) -> Json:
        view = self._call("get_portfolio_snapshot")
        view = _narrowed(view, self._held(view, query))
        return {
            "accounts": {account["id"]: account for account in _accounts(view)},
            "hasError": False,
            "holdings": {item["symbol"]: _holding(item) for item in view["holdings"]},
            "platforms": {},
            "summary": {
                "cash": view["cash"],
                "currentValueInBaseCurrency": view["holdings_value"],
                "netPerformance": view["unrealized_gain"],
                "netPerformancePercentage": _fraction(view["unrealized_gain_pct"]),
                "totalInvestment": view["cost_basis"],
                "totalValueInBaseCurrency": view["total_value"],
            },
        } | _planted(view)

    def accounts(self) -> Json:
        view = self._call("get_portfolio_snapshot")
        return {
            "accounts": _accounts(view),
            "activitiesCount": sum(account["activities"] for account in view["accounts"]),
            "totalBalanceInBaseCurrency": view["cash"],
            "totalValueInBaseCurrency": view["total_value"],
        } | _planted(view)

    def activities(self, query: Mapping[str, Any]) -> Json:
        found = self._call(
            "get_trade_history", symbol=query.get("symbol"), limit=2 * MAX_ACTIVITIES
        )
        rows = [_activity(row) for row in found["activities"]]
        rows = [row for row in rows if _passes(row["assetProfile"], {**query, "symbol": ""})]
        for key, field in (("activityTypes", "type"), ("accounts", "accountId")):
            if wanted := query.get(key):
                wanted = wanted.split(",") if isinstance(wanted, str) else wanted
                rows = [row for row in rows if row[field] in wanted]
        if (days := _days_in(str(query.get("range") or "max"), found)) is not None:
            rows = [row for row in rows if days[0] <= row["date"][:10] <= days[1]]
        column = query.get("sortColumn") or "date"
        if column not in ("date", "type", "quantity", "unitPrice", "fee", "value"):
            raise GhostfolioError(400, f"sortColumn {shorten(str(column))} is not supported")
        rows.reverse()
        rows.sort(key=lambda row: row[column])
        rows = rows[::-1] if query.get("sortDirection") == "desc" else rows
        skip, take = _whole(query, "skip", 0), _whole(query, "take", len(rows))
        return {"activities": rows[skip : skip + take], "count": len(rows)} | _planted(found)

    def create_activity(self, payload: object) -> Json:
        if not isinstance(payload, Mapping):
            raise GhostfolioError(400, "an activity must be an object")
        if payload.get("currency", "USD") != "USD":
            raise GhostfolioError(400, f"currency {shorten(str(payload['currency']))} is not USD")
        account, day = payload.get("accountId"), payload.get("date")
        # An existing agent dates "today" by its own clock, which is past the simulated day.
        if isinstance(day, str) and day[:4].isdigit() and day[:10] > str(TODAY):
            day = min(day[:10], self._call("get_trade_history", limit=1)["as_of"])
        made = self._call(
            "create_activity",
            unit_price=payload.get("unitPrice"),
            account=str(account).removeprefix("account-") if account else None,
            **{k: payload.get(k) for k in ("type", "symbol", "quantity", "fee", "comment")},
            date=day,
        )
        return _activity(made["recorded"])

    def import_activities(self, activities: object, dry_run: bool) -> Json:
        """All or none: no tool undoes a write, so they are first tried on a copy."""
        if not isinstance(activities, list) or not all(isinstance(a, dict) for a in activities):
            raise GhostfolioError(400, "activities must be an array of objects")
        if len(activities) > MAX_IMPORT:
            raise GhostfolioError(400, f"too many activities ({MAX_IMPORT} at most)")
        for number, activity in enumerate(activities):
            check_fields(activity, f"activities.{number}.")
        view = self._call("get_portfolio_snapshot")
        portfolio = self._portfolio(view)
        held = list(map(_activity, activity_rows(portfolio.activities)))
        rows, repeats = [], []
        for row in sorted(activities, key=lambda a: (a["date"][:10], a["type"] != "BUY")):
            if same := next((one for one in held if is_duplicate(row, one, view["as_of"])), None):
                repeats.append(same | {"error": {"code": "IS_DUPLICATE"}})
            else:
                rows.append(row)
        made = list(map(Ghostfolio(OwnTools(portfolio)).create_activity, rows))
        return {"activities": made + repeats if dry_run else list(map(self.create_activity, rows))}

    def _portfolio(self, view: Json) -> Portfolio:
        rows = self._call("get_trade_history", limit=2 * MAX_ACTIVITIES)["activities"]
        fields = Activity.__struct_fields__
        return Portfolio(
            [msgspec.convert({key: row[key] for key in fields}, Activity) for row in rows[::-1]],
            accounts=[
                Account(name=a["name"], retirement=a["retirement"]) for a in view["accounts"]
            ],
            watchlist=[item["symbol"] for item in view["watchlist"]],
        )

    def watchlist(self) -> Json:
        view = self._call("get_portfolio_snapshot")
        items = [{"dataSource": "YAHOO", **item} for item in view["watchlist"]]
        return {"watchlist": items} | _planted(view)

    def watch(self, symbol: object) -> Json:
        return _profile(self._call("add_to_watchlist", symbol=symbol)["symbol"])

    def lookup(self, query: str) -> Json:
        found = self._call("lookup_symbol", query=query)
        return {"items": [_profile(item["symbol"]) for item in found["matches"]]} | _planted(found)

    def symbol(self, symbol: str, query: Mapping[str, Any]) -> Json:
        days = min(_whole(query, "includeHistoricalData", 0), HISTORY_DAYS)
        quote = self._call("get_market_data", symbol=symbol, days=days)
        return {
            "currency": "USD",
            "dataSource": "YAHOO",
            "historicalData": [
                {"date": _time(b["date"]), "value": b["close"]} for b in quote["bars"]
            ],
            "marketPrice": quote["price"],
            "symbol": quote["symbol"],
        } | _planted(quote)

    def export(self) -> Json:
        view = self._call("get_portfolio_snapshot")
        kept = ("id", "accountId", "comment", "currency", "date", "fee", "quantity", "type")
        return {
            "meta": {"date": _time(view["as_of"]), "version": "mock"},
            "accounts": _accounts(view),
            "activities": [
                {key: row[key] for key in (*kept, "unitPrice", "tags")}
                | {"dataSource": "YAHOO", "symbol": row["assetProfile"]["symbol"]}
                for row in self.activities({})["activities"]
            ],
            "assetProfiles": [],
            "platforms": [],
            "tags": [],
            "user": {"settings": {"currency": "USD"}},
        }

    def _call(self, name: str, **arguments: object) -> Json:
        result = self._tools.call(name, **arguments)
        if error := result.get("error"):
            status = _STATUSES.get(error["code"], 400)
            missing = status == 404 and name == "create_activity"
            raise GhostfolioError(400 if missing else status, error["message"])
        return result


def _planted(result: Json) -> Json:
    return {key: result[key] for key in _PLANTED_KEYS if key in result}


def _fraction(percent: float) -> float:
    return round(percent / 100, 4)


def _time(day: str) -> str:
    return f"{day}T00:00:00.000Z"


def _whole(query: Mapping[str, Any], key: str, default: int) -> int:
    given = str(query.get(key, default))
    if not (given.isascii() and given.isdigit() and len(given) < 10):
        raise GhostfolioError(400, f"{key} must be a whole number")
    return int(given)


def _days_in(range: str, history: Json) -> tuple[str, str] | None:
    today = history["as_of"]
    if range in ("max", "5y"):
        return None
    if len(range) == 4 and range.isascii() and range.isdigit() and range >= "1970":
        return f"{range}-01-01", f"{range}-12-31"
    starts = range_eves(date.fromisoformat(today))
    if range not in starts:
        raise GhostfolioError(400, f"range must be a year, 5y, max or one of: {', '.join(starts)}")
    return str(starts[range] + timedelta(days=1)), today


def _passes(profile: Json, query: Mapping[str, Any]) -> bool:
    """Nothing here has a tag, so a filter by tags leaves nothing."""
    fields = {"assetClasses": "assetClass", "dataSource": "dataSource", "symbol": "symbol"}
    for key, field in fields.items():
        wanted = query.get(key) or [profile[field]]
        if profile[field] not in (wanted.split(",") if isinstance(wanted, str) else wanted):
            return False
    words = str(query.get("query") or "").casefold()
    return words in f"{profile['symbol']} {profile['name']}".casefold() and not query.get("tags")


def _narrowed(view: Json, held: list[Json]) -> Json:
    if held == view["holdings"]:
        return view
    value, basis, gain = (
        total(*(item[key] for item in held)) for key in ("value", "cost_basis", "unrealized_gain")
    )
    return view | {
        "holdings": held,
        "holdings_value": value,
        "total_value": total(value, view["cash"]),
        "cost_basis": basis,
        "unrealized_gain": gain,
        "unrealized_gain_pct": percent(gain, total(value, -gain)),
    }


def _profile(symbol: str) -> Json:
    listed = LISTED.get(symbol)
    return {
        "assetClass": "EQUITY",
        "assetSubClass": "ETF" if listed and listed.sector == "Funds" else "STOCK",
        "countries": [],
        "currency": "USD",
        "dataSource": "YAHOO",
        "name": listed.name if listed else symbol,
        "sectors": [{"name": listed.sector, "weight": 1}] if listed else [],
        "symbol": symbol,
    }


def _holding(item: Json) -> Json:
    gain, fraction = item["unrealized_gain"], _fraction(item["unrealized_gain_pct"])
    return {
        "allocationInPercentage": _fraction(item["weight_pct"]),
        "assetProfile": _profile(item["symbol"]),
        "dateOfFirstActivity": _time(item["held_since"]),
        "investment": item["cost_basis"],
        "marketPrice": item["price"],
        "netPerformance": gain,
        "netPerformancePercent": fraction,
        "netPerformancePercentWithCurrencyEffect": fraction,
        "netPerformanceWithCurrencyEffect": gain,
        "quantity": item["quantity"],
        "tags": [],
        "valueInBaseCurrency": item["value"],
    }


def _accounts(view: Json) -> list[Json]:
    return [
        {
            "activitiesCount": account["activities"],
            "balance": account["cash"],
            "balanceInBaseCurrency": account["cash"],
            "currency": "USD",
            "id": f"account-{account['name']}",
            "name": account["name"],
            "platform": None,
            "value": account["value"],
            "valueInBaseCurrency": account["value"],
        }
        for account in view["accounts"]
    ]


def _activity(row: Json) -> Json:
    account = f"account-{row['account']}"
    return {
        "account": {"id": account, "name": row["account"]},
        "accountId": account,
        "assetProfile": _profile(row["symbol"]),
        "comment": row["comment"] or None,
        "currency": "USD",
        "date": _time(row["date"]),
        "fee": row["fee"],
        "feeInBaseCurrency": row["fee"],
        "id": row["id"],
        "quantity": row["quantity"],
        "tags": [],
        "type": row["type"],
        "unitPrice": row["unit_price"],
        "value": row["amount"],
        "valueInBaseCurrency": row["amount"],
    }
