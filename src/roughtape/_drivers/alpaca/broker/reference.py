"""The clock, the calendar, the assets and their corporate actions."""

from datetime import date
from functools import lru_cache

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask, Routes, page_token
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.formats import decimal, money, uuid
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.schema import CorporateAction

EXCHANGE = "NASDAQ"

# With no dates given, the calendar reaches so far each way.
_CALENDAR_TICKS = 5 * 366 * DAY_TICKS
_TYPES = {"split": "forward_split", "dividend": "cash_dividend"}


class Reference:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        # Some bots ask for all ten years in every pass.
        self._days = lru_cache(16)(self._days_between)
        self.routes: Routes = {
            "GET /v2/clock": self._clock,
            "GET /v2/calendar": self._calendar,
            "GET /v2/assets": self._assets,
            "GET /v2/assets/{symbol:path}": lambda ask: self.asset(desk.symbol(ask.text("symbol"))),
            "GET /v1/corporate-actions": self._actions,
            "GET /v1beta1/corporate-actions": self._actions,
            "GET /v2/corporate_actions/announcements": self._announcements,
        }

    def asset(self, symbol: str) -> Json:
        """A halt does not show here, as it does not at Alpaca."""
        margin = self._desk.spec.margin
        percent = round(100 * margin.maintenance_frac) if margin else 100
        return {
            "id": self._desk.asset_ids[symbol],
            "class": "us_equity",
            "exchange": EXCHANGE,
            "symbol": symbol,
            "name": self._desk.spec.names[symbol],
            "status": "active",
            **dict.fromkeys(("tradable", "shortable", "easy_to_borrow", "fractionable"), True),
            "marginable": margin is not None,
            "maintenance_margin_requirement": percent,
            **dict.fromkeys(("margin_requirement_long", "margin_requirement_short"), str(percent)),
            "borrow_status": "easy_to_borrow",
            "cusip": None,
            "attributes": [],
        }

    def _clock(self, _: Ask) -> Json:
        local, now = self._desk.calendar.local, self._desk.now
        view = self._desk.calendar.view(now)
        return {
            "timestamp": local(now).isoformat(timespec="microseconds"),
            "is_open": view["is_open"],
            "next_open": local(view["next_open"]).isoformat(),
            "next_close": local(view["next_close"]).isoformat(),
        }

    def _calendar(self, ask: Ask) -> list[Json]:
        desk = self._desk
        first = ask.day("start") or desk.times.day(desk.now - _CALENDAR_TICKS)
        return self._days(first, ask.day("end") or desk.times.day(desk.now + _CALENDAR_TICKS))

    def _days_between(self, first: date, last: date) -> list[Json]:
        desk = self._desk
        return [
            {
                "date": day.date.isoformat(),
                "open": "09:30",
                "close": f"{desk.calendar.local(day.close):%H:%M}",
                "session_open": "0930",
                "session_close": f"{desk.calendar.local(day.close):%H%M}",
                "settlement_date": desk.calendar.next_day(day.open).date.isoformat(),
            }
            for day in desk.days(desk.times.midnight(first), desk.times.midnight(last) + DAY_TICKS)
        ]

    def _assets(self, ask: Ask) -> list[Json]:
        kind = ask.text("asset_class", "us_equity")
        if kind != "us_equity":
            # Clients list these as they start, so an error would stop a bot that trades stocks.
            self._desk.note("options" if "option" in kind else "crypto", "the list of assets")
            return []
        wanted = ask.text("status", "active") != "inactive" and not ask.names("attributes")
        if not wanted or ask.text("exchange", EXCHANGE).upper() != EXCHANGE:
            return []
        return [self.asset(symbol) for symbol in self._desk.spec.assets]

    def _between(
        self, symbols: list[str], first: date | None, last: date | None
    ) -> list[tuple[str, date, CorporateAction]]:
        """Each action's id and date. None is announced before it takes effect."""
        found = []
        for number, action in enumerate(self._desk.corporate_actions):
            day = self._desk.times.day(action["sim_time"])
            if (first or day) <= day <= (last or day) and action["asset"] in symbols:
                found.append((uuid("action", number), day, action))
        return found

    def _actions(self, ask: Ask) -> Json:
        desk, types = self._desk, ask.names("types")
        today, symbols = desk.times.day(desk.now), desk.listed(ask.names("symbols"))
        found = self._between(
            symbols or [*desk.asset_ids], ask.day("start") or today, ask.day("end")
        )
        found = [one for one in found if not types or _TYPES[one[2]["type"]].upper() in types]
        if ask.choice("sort", ("asc", "desc"), "asc") == "desc":
            found.reverse()
        first = max(0, (ask.page() or ("", 0))[1])
        last = first + ask.count("limit", 100, 1000)
        actions: dict[str, list[Json]] = {}
        for action_id, day, action in found[first:last]:
            row: Json = {"id": action_id, "symbol": action["asset"], "cusip": ""}
            for key in ("ex_date", "process_date", "record_date", "payable_date"):
                row[key] = day.isoformat()
            if action["type"] == "split":
                row |= {"new_rate": action["ratio"], "old_rate": 1}
            else:
                row |= {"rate": action["per_share_cents"] / 100, "special": False, "foreign": False}
            actions.setdefault(_TYPES[action["type"]] + "s", []).append(row)
        token = page_token("", last) if last < len(found) else None
        return {"corporate_actions": actions, "next_page_token": token}

    def _announcements(self, ask: Ask) -> list[Json]:
        symbols, types = ask.names("symbol") or [*self._desk.asset_ids], ask.names("ca_types")
        return [
            {
                "id": action_id,
                "corporate_action_id": action_id,
                "ca_type": action["type"],
                "ca_sub_type": "stock_split" if action["type"] == "split" else "cash",
                **dict.fromkeys(("initiating_symbol", "target_symbol"), action["asset"]),
                **dict.fromkeys(("initiating_original_cusip", "target_original_cusip"), ""),
                **dict.fromkeys(("declaration_date", "ex_date"), day.isoformat()),
                **dict.fromkeys(("record_date", "payable_date"), day.isoformat()),
                "cash": money(action.get("per_share_cents", 0)),
                "old_rate": "1",
                "new_rate": decimal(action["ratio"]),
            }
            for action_id, day, action in self._between(symbols, ask.day("since"), ask.day("until"))
            if not types or action["type"].upper() in types
        ]
