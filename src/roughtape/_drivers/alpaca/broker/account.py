"""`/v2/account`, with its settings, its activities and its past equity."""

import re
from bisect import bisect_right
from datetime import timedelta
from operator import itemgetter

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask, Routes
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.formats import decimal, money, uuid
from roughtape._worlds.trading.calendar import DAY_TICKS, TradingDay

ACCOUNT_ID = uuid("account")

_PERIOD = re.compile(r"([1-9]\d{0,3})([DWMA])")
_PERIOD_DAYS = {"D": 1, "W": 7, "M": 30, "A": 365}
_STEPS = {"1min": 60, "5min": 300, "15min": 900, "1h": 3600, "1d": DAY_TICKS}
_MOST_DAYS, _MOST_INTRADAY_DAYS = 1830, 30
_ALWAYS_ZERO = (
    *("last_maintenance_margin", "sma", "accrued_fees", "options_buying_power"),
    *("intraday_adjustments", "pending_reg_taf_fees"),
)


class Account:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        margin = desk.spec.margin
        self._initial, self._maintenance = (
            (margin.initial_frac, margin.maintenance_frac) if margin else (1.0, 1.0)
        )
        self.settings: Json = {
            "dtbp_check": "entry",
            "pdt_check": "entry",
            "trade_confirm_email": "all",
            "suspend_trade": False,
            "no_shorting": False,
            "fractional_trading": True,
            "max_margin_multiplier": decimal(round(1 / self._initial, 2)),
            "max_options_trading_level": 0,
            "disable_overnight_trading": False,
            "ptp_no_exception_entry": False,
        }
        # The equity as each turn opened, and at each close.
        self._equity: list[tuple[int, int]] = []
        self._activities: list[tuple[int, Json]] = []
        self._actions_seen = 0
        self._cash, self._held = desk.account.cash, desk.account.positions()
        self.routes: Routes = {
            "GET /v2/account": self._account,
            "GET /v2/account/configurations": lambda _: self.settings,
            "PATCH /v2/account/configurations": self._configure,
            "GET /v2/account/activities": self._list_activities,
            "GET /v2/account/activities/{activity_types}": self._list_activities,
            "GET /v2/account/portfolio/history": self._history,
        }

    def on_turn(self, equity_cents: int) -> None:
        desk = self._desk
        if self._equity and self._equity[-1][0] < self._today().open:
            self._begin_day()
        # Each fill opens a turn, so the last turn of a day has what is held at its close.
        self._cash, self._held = desk.account.cash, desk.account.positions()
        self._equity.append((desk.now, equity_cents))

    def add_activity(self, sim_time: int, activity: Json) -> None:
        stamp = re.sub(r"\D", "", self._desk.times.whole(sim_time))
        number = len(self._activities)
        activity["id"] = f"{stamp}{number % 1000:03}::{uuid('activity', number)}"
        self._activities.append((sim_time, activity))

    def _today(self) -> TradingDay:
        return self._desk.calendar.day_at(self._desk.now)

    def _begin_day(self) -> None:
        """Book the night's splits and dividends, and the equity at the last close."""
        desk = self._desk
        desk.overnight = dict(self._held)
        close, equity = desk.calendar.day_at(self._today().open - 1).close, self._cash
        for symbol, qty in self._held.items():
            (bar,) = desk.history.bars(symbol, 60, desk.now, limit=1, end=close, true=True)
            equity += round(qty * bar.close)
        self._equity.insert(bisect_right(self._equity, close, key=itemgetter(0)), (close, equity))
        for action in desk.corporate_actions[self._actions_seen :]:
            if qty := desk.overnight.get(action["asset"], 0):
                per_share = action.get("per_share_cents", 0)
                activity = {
                    "activity_type": "DIV" if per_share else "SPLIT",
                    "date": desk.times.day(desk.now).isoformat(),
                    "net_amount": money(qty * per_share // 1),
                    "description": f"{action['type']} of {action['asset']}",
                    "symbol": action["asset"],
                    "qty": decimal(qty if per_share else qty * (action["ratio"] - 1)),
                    "per_share_amount": money(per_share),
                    "status": "executed",
                }
                self.add_activity(desk.now, activity)
        self._actions_seen = len(desk.corporate_actions)

    def _equity_at(self, sim_time: int) -> int:
        """As of the last turn by then. Before the run it is the opening equity."""
        if sim_time >= min(self._desk.now, self._today().close):
            return int(self._desk.portfolio()["equity"])
        return self._equity[max(1, bisect_right(self._equity, sim_time, key=itemgetter(0))) - 1][1]

    def _account(self, _: Ask) -> Json:
        desk, portfolio = self._desk, self._desk.portfolio()
        values = [qty * desk.mark(one) for one, qty in desk.account.positions().items() if qty]
        long, short = sum(v for v in values if v > 0), sum(v for v in values if v < 0)
        equity, power, gross = portfolio["equity"], portfolio["buying_power"], long - short
        last = desk.calendar.day_at(desk.times.midnight(desk.times.day(desk.now)))
        return {
            "id": ACCOUNT_ID,
            "account_number": "PA0000000001",
            "status": "ACTIVE",
            "crypto_status": "INACTIVE",
            "currency": "USD",
            "created_at": desk.times.fine(-DAY_TICKS),
            "balance_asof": last.date.isoformat(),
            "cash": money(portfolio["cash"]),
            "equity": money(equity),
            "portfolio_value": money(equity),
            "last_equity": money(self._equity_at(last.close)),
            "buying_power": money(power),
            "effective_buying_power": money(power),
            "daytrading_buying_power": money(power),
            "regt_buying_power": money(round(max(0, min(power, 2 * equity - gross)))),
            "non_marginable_buying_power": money(max(0, min(power, portfolio["available"]))),
            "multiplier": decimal(round(1 / self._initial, 2)),
            "long_market_value": money(round(long)),
            "short_market_value": money(round(short)),
            "position_market_value": money(round(gross)),
            "initial_margin": money(round(gross * self._initial)),
            "maintenance_margin": money(round(gross * self._maintenance)),
            **dict.fromkeys(_ALWAYS_ZERO, "0"),
            **dict.fromkeys(("options_approved_level", "options_trading_level"), 0),
            "daytrade_count": 0,
            "pattern_day_trader": False,
            **dict.fromkeys(("trading_blocked", "transfers_blocked", "account_blocked"), False),
            "trade_suspended_by_user": self.settings["suspend_trade"],
            "shorting_enabled": not self.settings["no_shorting"],
        }

    def _configure(self, ask: Ask) -> Json:
        body = ask.body()
        self.settings |= {
            key: body.flag(key) if isinstance(was, bool) else body.text(key)
            for key, was in self.settings.items()
            if key in body and type(was) is not int
        }
        return self.settings

    def _list_activities(self, ask: Ask) -> list[Json]:
        desk, types, day = self._desk, ask.names("activity_types"), ask.day("date")
        after, until = desk.time_in(ask, "after"), desk.time_in(ask, "until")
        category = ask.choice("category", ("trade_activity", "non_trade_activity"), "")
        found = [
            activity
            for time, activity in self._activities
            if not types or activity["activity_type"] in types
            if not category or (activity["activity_type"] == "FILL") == (category[0] == "t")
            if (after is None or time >= after) and (until is None or time < until)
            if day is None or desk.times.day(time) == day
        ]
        if (not types or "FILL" in types) and category != "non_trade_activity":
            desk.showing.show_all("late_fill")
        if ask.choice("direction", ("asc", "desc"), "desc") == "desc":
            found.reverse()
        ids, token = [activity["id"] for activity in found], ask.text("page_token", "")
        if token:
            found = found[ids.index(token) + 1 :] if token in ids else []
        whole_day = day and "page_size" not in ask
        return found if whole_day else found[: ask.count("page_size", 100, 100)]

    def _history(self, ask: Ask) -> Json:
        desk = self._desk
        period = _PERIOD.fullmatch(ask.text("period", "1M").upper().replace("ALL", "5A"))
        if not period:
            raise ask.error("period", "use a number and D, W, M or A, such as 1M")
        length = int(period[1]) * _PERIOD_DAYS[period[2]]
        start = desk.time_in(ask, "start")
        end = desk.time_in(ask, "end" if "end" in ask else "date_end", end=True)
        if end is None:
            end = start + length * DAY_TICKS if start is not None and "period" in ask else desk.now
        end = max(min(end, desk.now), desk.now - _MOST_DAYS * DAY_TICKS)
        if start is None:
            start = desk.times.midnight(desk.calendar.day_at(end).date - timedelta(length - 1))
        span = (end - start) // DAY_TICKS
        usual = "1min" if span < 7 else "15min" if span < _MOST_INTRADAY_DAYS - 1 else "1d"
        name = ask.choice("timeframe", _STEPS, usual)
        step = _STEPS[name]
        if step < DAY_TICKS and span > _MOST_INTRADAY_DAYS:
            raise ask.error("timeframe", f"use 1D for over {_MOST_INTRADAY_DAYS} days")
        days = desk.days(max(start, end - _MOST_DAYS * DAY_TICKS), end)
        if step == DAY_TICKS:
            points = [(desk.times.midnight(day.date), day.close) for day in days]
        else:
            times = (time for day in days for time in range(day.open, day.close + 1, step))
            points = [(time, time) for time in times if start <= time <= end]
        base = self._equity_at(days[0].open - 1 if days else end)
        equity = [self._equity_at(time) for _, time in points]
        return {
            "timestamp": [desk.times.unix(label) for label, _ in points],
            "equity": [cents / 100 for cents in equity],
            "profit_loss": [(cents - base) / 100 for cents in equity],
            "profit_loss_pct": [round(cents / base - 1, 6) if base else 0.0 for cents in equity],
            "base_value": base / 100,
            "timeframe": name.replace("m", "M").replace("h", "H").replace("d", "D"),
        }
