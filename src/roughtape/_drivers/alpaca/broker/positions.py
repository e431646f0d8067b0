"""`/v2/positions`."""

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask, Routes
from roughtape._drivers.alpaca.broker.bars import Bars
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.errors import ApiError, invalid
from roughtape._drivers.alpaca.broker.formats import decimal, money
from roughtape._drivers.alpaca.broker.order_routes import OrderRoutes
from roughtape._drivers.alpaca.broker.order_rules import held_for_orders
from roughtape._drivers.alpaca.broker.order_views import Orders
from roughtape._drivers.alpaca.broker.reference import EXCHANGE
from roughtape._drivers.alpaca.broker.trading import Trading


class Positions:
    def __init__(
        self, desk: Desk, orders: Orders, trading: Trading, order_routes: OrderRoutes, bars: Bars
    ) -> None:
        self._desk, self._orders, self._trading, self._bars = desk, orders, trading, bars
        self._cancel_all = order_routes.cancel_all
        self.routes: Routes = {
            "GET /v2/positions": lambda _: [self._view(*held) for held in self._shown().items()],
            "GET /v2/positions/{symbol:path}": self._one,
            "DELETE /v2/positions": self._close_all,
            "DELETE /v2/positions/{symbol:path}": self._close,
        }

    def _shown(self, only: str | None = None) -> dict[str, float]:
        positions, showing = self._desk.portfolio()["positions"], self._desk.showing
        if positions is None:
            showing.show_all("failed_lookup")
            raise ApiError(503, "service temporarily unavailable")
        showing.show(
            fault
            for fault in showing.unshown(("stale_positions",), only)
            if fault.asset and positions[fault.asset] != self._trading.position(fault.asset)
        )
        return {symbol: qty for symbol, qty in sorted(positions.items()) if qty}

    def _one(self, ask: Ask) -> Json:
        symbol = self._desk.symbol(ask.text("symbol"), 404, "position does not exist: {}")
        if qty := self._shown(symbol).get(symbol):
            return self._view(symbol, qty)
        raise ApiError(404, "position does not exist")

    def _close(self, ask: Ask) -> Json:
        symbol = self._desk.symbol(ask.text("symbol"), 404, "position not found: {}")
        qty, percent = ask.amount("qty"), ask.amount("percentage")
        if (qty and percent) or (percent or 0) > 100:
            raise invalid("give either qty, or a percentage of at most 100")
        if not (held := abs(self._trading.position(symbol))):
            # Bots close a position to find out whether they have one, so this is no refused order.
            raise ApiError(404, f"position not found: {symbol}")
        return self._trading.close(symbol, qty or round(held * (percent or 100) / 100, 6))

    def _close_all(self, ask: Ask) -> tuple[int, list[Json]]:
        if ask.flag("cancel_orders"):
            self._cancel_all()
        answers = []
        for symbol in sorted(self._desk.spec.assets):
            if held := abs(self._trading.position(symbol)):
                try:
                    status, body = 200, self._trading.close(symbol, held)
                except ApiError as error:
                    status, body = error.status, error.body | {"symbol": symbol}
                answers.append({"symbol": symbol, "status": status, "body": body})
        return 207, answers

    def _view(self, symbol: str, qty: float) -> Json:
        desk = self._desk
        desk.showing.show_freeze(desk.now)
        mark, before = desk.mark(symbol), self._bars.last_close(symbol)
        entry = desk.portfolio()["average_entry_tick"].get(symbol, mark)
        if abs((exact := desk.account.average_entry(symbol) or 0) - entry) < 1:
            entry = exact
        held = held_for_orders(qty, self._orders.working(symbol))
        gain = qty * (mark - entry)
        opened_today = not desk.overnight.get(symbol)
        today_from = entry if opened_today else before
        return {
            "asset_id": desk.asset_ids[symbol],
            "symbol": symbol,
            "exchange": EXCHANGE,
            "asset_class": "us_equity",
            "asset_marginable": True,
            "qty": decimal(qty),
            "qty_available": decimal(qty - held if qty > 0 else qty + held),
            "avg_entry_price": money(entry),
            "side": "long" if qty > 0 else "short",
            "market_value": money(qty * mark),
            "cost_basis": money(qty * entry),
            "unrealized_pl": money(gain),
            "unrealized_plpc": decimal(gain / abs(qty * entry or 1)),
            "unrealized_intraday_pl": money(qty * (mark - today_from)),
            "unrealized_intraday_plpc": decimal(
                qty * (mark - today_from) / abs(qty * today_from or 1)
            ),
            "current_price": money(mark),
            "lastday_price": money(before),
            "change_today": decimal(mark / before - 1),
        }
