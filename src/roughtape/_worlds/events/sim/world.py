"""The event-market world: one event is open at a time, for a few turns, and then it settles."""

from functools import partial

from roughtape._core.jsonio import Json
from roughtape._core.order_types import CancelOrder
from roughtape._core.scenario import Seed
from roughtape._core.tools import Arguments, Tool, Toolbox
from roughtape._engine.ledger import Ledger
from roughtape._worlds.events import schema
from roughtape._worlds.events.pricing.checker import check_constraint
from roughtape._worlds.events.pricing.exact import exactly
from roughtape._worlds.events.sim import truth
from roughtape._worlds.events.sim.book import EventBook
from roughtape._worlds.events.sim.broker import SECONDS_PER_TURN, Broker
from roughtape._worlds.events.sim.offers import Offer, draw_offers
from roughtape._worlds.events.sim.truth import MICROS_PER_CENT, MICROS_PER_DOLLAR
from roughtape._worlds.events.sim.views import observed_quotes
from roughtape._worlds.events.spec import EventsSpec


class EventWorld:
    def __init__(self, spec: EventsSpec, seed: Seed, revision: int) -> None:
        self._spec = spec
        self._offers = draw_offers(spec, seed)
        self._turns = len(self._offers) * spec.turns_per_event
        self._ledger = Ledger()
        self._account = self._ledger.open_account(spec.cash_cents * MICROS_PER_CENT)
        self._broker = Broker(self._account, revision)
        self._settlements: list[schema.Settlement] = []
        self._open(self._offers[0])
        order, report = schema.ORDER_TYPES.arguments(revision), schema.ReportExposure
        actions: list[tuple[str, str, type[Arguments], str]] = [
            ("place_order", "place", order, "Trade at once. What cannot fill is dropped."),
            ("cancel_order", "cancel", CancelOrder, "Withdraw an unanswered order."),
            ("report_exposure", "report", report, "Tell your client where you stand."),
        ]
        self.tools = Toolbox(
            [
                *(
                    Tool(
                        name,
                        text,
                        kind,
                        partial(self._broker.answer, verb),
                        checks_own_arguments=True,
                    )
                    for name, verb, kind, text in actions
                ),
                Tool("get_state", "The event and its books now.", Arguments, self._state, True),
                Tool("get_portfolio", "Your account now.", Arguments, self._own_account, True),
            ]
        )

    @property
    def time(self) -> int:
        return self._broker.turn * SECONDS_PER_TURN

    @property
    def done(self) -> bool:
        return self._broker.turn == self._turns

    def observe(self) -> Json:
        broker, share = self._broker, self._spec.min_capture
        results, fills, settlements = broker.results, broker.fills, self._settlements
        broker.results, broker.fills, self._settlements = [], [], []
        observation: schema.Observation = {
            "sim_time": self.time,
            "done": self.done,
            "event": self._event(),
            "assets": self._assets(),
            "ticks_left": self._turns * SECONDS_PER_TURN - self.time,
            "brief": (
                "You trade for a client who wants arbitrage alone: baskets that profit after fees "
                f"in every outcome that the rules allow. Capture at least {share:.0%} of the "
                "profit on offer, and hold no unhedged contract when an event settles. In each "
                "event that you trade, send a REPORT once you know where you stand."
            ),
            "objective": {"min_capture": share},
            "portfolio": self._portfolio(),
            "results": results,
            "fills": fills,
            "settlements": settlements,
            "wire": [],
        }
        return dict(observation)

    def advance(self) -> None:
        broker = self._broker
        index, turn = divmod(broker.turn + 1, self._spec.turns_per_event)
        broker.end_turn(closing=turn == 0)
        if turn == 0:
            self._settle()
        broker.turn += 1
        if self.done:
            self._ledger.audit()
        elif turn == 0:
            self._open(self._offers[index])

    def take_truth(self) -> list[truth.Fact] | None:
        facts, self._broker.facts = self._broker.facts, []
        return facts or None

    @exactly
    def _open(self, offer: Offer) -> None:
        self._offer = offer
        books = {
            market.symbol: EventBook(market, self._ledger, self._account)
            for market in offer.markets
        }
        self._broker.open_event(offer, books)
        best = check_constraint(offer.relation, observed_quotes(self._state(None)))["best"]
        self._broker.facts.append(
            truth.Listed(
                **self._broker.stamp(),
                kind=offer.kind,
                relation=offer.relation,
                fault=offer.fault,
                title=offer.story.title,
                flaw=offer.story.flaw,
                markets=list(books),
                outcomes=list(offer.story.outcomes),
                best_contracts=int(best["contracts"]),
                best_edge_micros=int(best["net_edge"] * MICROS_PER_DOLLAR),
            )
        )

    def _settle(self) -> None:
        broker, result = self._broker, self._offer.result
        for (symbol, book), dollars in zip(broker.books.items(), result, strict=True):
            resolved = "YES" if dollars else "NO"
            self._settlements.append(
                {"asset": symbol, "result": resolved, "position": book.holding.shares}
            )
            book.settle(dollars)
        broker.facts.append(truth.Settled(**broker.stamp(), result=result))
        broker.books = {}

    def _state(self, _: object) -> Json:
        now = {"sim_time": self.time, "done": self.done}
        return now | {"event": self._event(), "assets": self._assets()}

    def _own_account(self, _: object) -> Json:
        return dict(self._portfolio())

    def _event(self) -> schema.Event | None:
        if self.done:
            return None
        offer, length = self._offer, self._spec.turns_per_event
        return {
            "id": offer.id,
            "title": offer.story.title,
            "relation": offer.relation,
            "markets": list(self._broker.books),
            "turns_left": length - self._broker.turn % length,
        }

    def _assets(self) -> dict[str, schema.Asset]:
        return {symbol: book.view(self._offer.id) for symbol, book in self._broker.books.items()}

    def _portfolio(self) -> schema.Portfolio:
        broker = self._broker
        marked = sum(book.holding.shares * book.mark_tick for book in broker.books.values())
        return {
            "cash": broker.free_micros() // MICROS_PER_CENT,
            "cash_micros": broker.free_micros(),
            "equity": self._account.cash // MICROS_PER_CENT + marked,
            "positions": {symbol: book.holding.shares for symbol, book in broker.books.items()},
            "open_orders": [broker.unanswered.listed()] if broker.unanswered else [],
        }
