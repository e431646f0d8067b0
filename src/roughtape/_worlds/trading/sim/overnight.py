"""What happens to shares and cash between a close and an open: splits, dividends, borrow fees."""

from collections.abc import Sequence

from roughtape._core.scenario import Seed
from roughtape._engine.ledger import MICROS_PER_SHARE
from roughtape._engine.market import Market
from roughtape._worlds.trading.calendar import Calendar, TradingDay
from roughtape._worlds.trading.schema import CorporateAction
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.router import Router
from roughtape._worlds.trading.spec.scenario import TradingSpec

_QUARTER_DAYS = 63
# No stock goes ex-dividend in a run's first week, which keeps short hazards to their one cause.
_FIRST_EX_DAY = 5
# Stock loans count a year as 360 days.
_LOAN_YEAR_DAYS = 360
_MILLION = 1_000_000


class BackOffice:
    """It acts just before an open: first splits, then dividends, then borrow fees."""

    def __init__(
        self,
        spec: TradingSpec,
        seed: Seed,
        calendar: Calendar,
        market: Market,
        router: Router,
        blotters: Sequence[Blotter],
    ) -> None:
        assert spec.calendar
        # All so far, as the observation shows them.
        self.actions: list[CorporateAction] = []
        self._calendar = calendar
        self._market = market
        self._router = router
        self._blotters = blotters
        self._listings = {listing.symbol: listing for listing in market.listings}
        self._borrow_ppm = round(spec.calendar.borrow_frac * _MILLION)
        # A price file has its dividends in its prices.
        self._dividend_frac = 0.0 if spec.prices else spec.calendar.dividend_frac / 4
        self._ex_days = {}
        for asset in spec.assets:
            first = _FIRST_EX_DAY + Draws(seed, f"dividend/{asset}").whole((0, _QUARTER_DAYS - 1))
            self._ex_days[asset] = calendar.days[first::_QUARTER_DAYS]

    def split(self, event: truth.Split) -> None:
        """Shares and orders are multiplied, and prices divided. Nobody gains or loses."""
        asset, ratio = event.asset, event.ratio
        self._router.split(asset, ratio)
        for blotter in self._blotters:
            blotter.account.split(asset, ratio)
        self._listings[asset].split(ratio)
        self.actions.append(
            {"asset": asset, "type": "split", "ratio": ratio, "sim_time": event.sim_time}
        )

    def settle(self, day: TradingDay) -> None:
        """Pay and charge for the positions held over the night before this day."""
        nights = (day.date - self._calendar.day_at(day.open - 1).date).days
        for asset, listing in self._listings.items():
            mark = int(listing.book.mark)
            if day in self._ex_days[asset] and (cents := round(float(mark) * self._dividend_frac)):
                self._pay_dividend(asset, cents, day.open)
            for blotter in self._blotters:
                value = min(0, blotter.account.holdings[asset].value(mark))
                if fee := value * self._borrow_ppm * nights // (_LOAN_YEAR_DAYS * _MILLION):
                    flow = truth.CashFlow(
                        sim_time=day.open, what="borrow_fee", asset=asset, cents=fee
                    )
                    self._book(blotter, flow)

    def _pay_dividend(self, asset: str, cents: int, now: int) -> None:
        """The price drops by it, and a short seller pays it."""
        listing = self._listings[asset]
        listing.value.rescale(1 - cents / listing.book.mark)
        for blotter in self._blotters:
            due = blotter.account.holdings[asset].total_micros() * cents // MICROS_PER_SHARE
            flow = truth.CashFlow(
                sim_time=now, what="dividend", asset=asset, cents=due, per_share_cents=cents
            )
            self._book(blotter, flow)
        self.actions.append(
            {
                "asset": asset,
                "type": "dividend",
                "ratio": 1,
                "sim_time": now,
                "per_share_cents": cents,
            }
        )

    def _book(self, blotter: Blotter, flow: truth.CashFlow) -> None:
        ledger = self._market.ledger
        ledger.pay(ledger.outside, blotter.account.seat.account, flow.cents)
        blotter.events.append(flow)
