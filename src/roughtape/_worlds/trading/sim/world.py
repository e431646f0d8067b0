"""The order-book world: one agent's desk, with its tools and its hidden truth."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Annotated, Any, Literal

from msgspec import Meta

from roughtape._core import vlq
from roughtape._core.jsonio import Json
from roughtape._core.order_types import CancelOrder
from roughtape._core.scenario import Seed
from roughtape._core.session import REFUSE, RESTART
from roughtape._core.tools import Arguments, Refusal, Tool, Toolbox
from roughtape._engine.arith import nearest
from roughtape._worlds.trading.history.tool import bars_tool
from roughtape._worlds.trading.order_types import ORDER_TYPES
from roughtape._worlds.trading.sim.exchange import Exchange
from roughtape._worlds.trading.sim.truth import Truth
from roughtape._worlds.trading.spec.scenario import TradingSpec

_BY_TIME = attrgetter("sim_time")
_PLACE_ORDER = "Place an order. LIMIT and MARKET need side and qty; TARGET needs weight."
_STOPS = (
    " The broker holds a STOP or STOP_LIMIT (stop_tick) and a TRAILING_STOP (trail_bps) between"
    " turns. stop_loss_tick and take_profit_tick attach exits to an entry. REPLACE changes the open"
    " order order_id; every other type needs asset. Prices are in cents."
)


class Elapse(Arguments, frozen=True, kw_only=True):
    ticks: Annotated[int, Meta(ge=0)]


class Advance(Arguments, frozen=True, kw_only=True):
    until: int
    wake: bool = False


class Refused(Arguments, frozen=True, kw_only=True):
    action: Literal["place", "cancel"]
    order: Any
    code: str
    message: str


class TradingWorld:
    def __init__(
        self, spec: TradingSpec, seed: Seed, revision: int, more: Iterable[Tool] = ()
    ) -> None:
        self.exchange = Exchange(spec, seed, revision=revision)
        self._desk = self.exchange.desks[0]
        self._marks_told = 0
        # After `advance`, marks wait for the next turn, so that an agent's polling costs little.
        self._between_turns = False
        broker, history = self._desk.broker, self.exchange.history
        self.tools = Toolbox(
            [
                Tool(
                    "place_order",
                    _PLACE_ORDER + _STOPS * (revision >= 2),
                    ORDER_TYPES.arguments(revision),
                    broker.place,
                    checks_own_arguments=True,
                ),
                Tool(
                    "cancel_order",
                    "Cancel one of your open orders, by its id or its client_order_id.",
                    CancelOrder,
                    broker.cancel,
                    checks_own_arguments=True,
                ),
                Tool(
                    "get_state",
                    "The books and prices now.",
                    Arguments,
                    self._state,
                    True,
                    bulky=spec.calendar is not None,
                ),
                Tool("get_portfolio", "Your account now.", Arguments, self._portfolio, True),
                *([bars_tool(history, spec.assets, lambda: self.time)] if history else []),
                *more,
                Tool(RESTART, "Note a restart.", Arguments, self._restarted, operator_only=True),
                Tool(REFUSE, "Note a refusal.", Refused, self._refused, operator_only=True),
                Tool("elapse", "Pass the thinking time.", Elapse, self._elapse, operator_only=True),
                Tool("advance", "Move the clock.", Advance, self._advance, operator_only=True),
            ]
        )

    @property
    def time(self) -> int:
        return self.exchange.time

    @property
    def done(self) -> bool:
        return self.exchange.done

    @property
    def restart_due(self) -> bool:
        return bool(self._desk.faults and self._desk.faults.restart_due)

    def observe(self) -> Json:
        self._between_turns = False
        return dict(self._desk.observe())

    def advance(self) -> None:
        self.exchange.advance()

    def take_truth(self) -> Truth | None:
        blotter, listings = self._desk.blotter, self.exchange.market.listings
        events, blotter.events = blotter.events, []
        events.sort(key=_BY_TIME)
        now = self.exchange.market.time
        if self._marks_told > now or (self._between_turns and not events):
            return Truth(events) if events else None
        told, self._marks_told = self._marks_told, now + 1
        orders = cancels = trades = 0
        for listing in listings:
            book = listing.book
            orders, cancels, trades = (
                orders + book.orders,
                cancels + book.cancels,
                trades + book.trades,
            )
        self.exchange.market.log_marks()
        log = self.exchange.market.mark_log
        times, marks = log.take() if log else ([], [listing.marks[told:] for listing in listings])
        return Truth(
            events=events,
            marks=[] if log else marks,
            samples=vlq.encode_series([times, *marks]) if times else "",
            values=[nearest(listing.value.true) for listing in listings],
            totals=(orders, cancels, trades),
        )

    def _state(self, _: Arguments) -> Json:
        return {"sim_time": self.time, "done": self.done, "assets": self.exchange.assets()}

    def _portfolio(self, _: Arguments) -> Json:
        return dict(self._desk.portfolio(self.exchange.assets()))

    def _advance(self, arguments: Advance) -> Json:
        self._between_turns = True
        stop = self.exchange.run_until(arguments.until, wake=arguments.wake)
        return {"stop": stop} if stop else {}

    def _restarted(self, _: Arguments) -> Json:
        if self._desk.faults:
            self._desk.faults.restarted()
        return {}

    def _refused(self, said: Refused) -> Json:
        self._desk.broker.note_refusal(said.action, said.order, Refusal(said.code, said.message))
        return {}

    def _elapse(self, arguments: Elapse) -> Json:
        self.exchange.elapse(arguments.ticks)
        return {"sim_time": self.time}
