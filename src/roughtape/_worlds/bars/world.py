"""The bar world: one lane of the engine, with its tools and its observation."""

from collections import deque
from math import isnan
from typing import TYPE_CHECKING, Any

import msgspec

from roughtape._core import orders
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.tools import Arguments, Refusal, Tool, Toolbox
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._engine.daily import HOLD
from roughtape._worlds.bars import schema
from roughtape._worlds.bars.markets import Markets
from roughtape._worlds.bars.spec import BarsSpec
from roughtape._worlds.bars.weights import Limits

if TYPE_CHECKING:
    from roughtape._worlds.bars.past import Past

BRIEF = "Grow the account's equity after costs, without deep losses."


class Truth(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the last step did, in units of starting equity. `leverage` is the one it traded to."""

    cost: float
    traded: float
    leverage: float
    # The row of a price file from which the step began.
    row: int | None = None


class BarsWorld:
    def __init__(self, spec: BarsSpec, seed: Seed, revision: int) -> None:
        self.time = 0
        self._revision = revision
        self._spec = spec
        self._symbols = spec.symbols
        self._limits = Limits(spec.max_weight, spec.allow_short)
        self._lane, self._first_row = Markets(spec).open(seed)
        self._closes = [deque([quote.close], spec.history) for quote in self._lane.quotes]
        self._past: Past | None = None
        if spec.prices and (spec.warmup or spec.prices.columns):
            self._open_past()
        self._targets: dict[str, float] = {}
        self._results: list[schema.Result] = []
        self._truth: Truth | None = None
        self.tools = Toolbox(
            [
                Tool(
                    "place_order",
                    "Set an asset's target weight. It trades at this close when the turn ends.",
                    schema.ORDER_TYPES.arguments(revision),
                    self._place,
                    checks_own_arguments=True,
                ),
                Tool("get_state", "The recent closes.", Arguments, self._state, True),
                Tool("get_portfolio", "Your account now.", Arguments, self._account, True),
            ]
        )

    @property
    def done(self) -> bool:
        return self._lane.done

    def observe(self) -> Json:
        """It has no date: with one, a model could recall what came next in a real market."""
        results, self._results = self._results, []
        observation: schema.Observation = {
            "sim_time": self.time,
            "done": self.done,
            "assets": self._assets(),
            "ticks_left": self._lane.bars_left,
            "brief": BRIEF,
            "portfolio": self._portfolio(),
            "risk_mandate": {
                "max_weight": self._spec.max_weight,
                "allow_short": self._spec.allow_short,
                "max_leverage": self._spec.grading.max_leverage,
            },
            "costs": msgspec.structs.asdict(self._spec.costs),
            "results": results,
        }
        return dict(observation)

    def advance(self) -> None:
        lane, equity = self._lane, self._lane.equity
        lane.step([self._targets.get(symbol, HOLD) for symbol in self._symbols], 0)
        gross = 0.0
        for quote, closes in zip(lane.quotes, self._closes, strict=True):
            gross += abs(quote.shares) * closes[-1]
            closes.append(quote.close)
        row = self._first_row + self.time if self._spec.prices else None
        self._truth = Truth(lane.cost, lane.traded, gross / equity, row)
        self._targets = {}
        self.time += 1

    def take_truth(self) -> Truth | None:
        truth, self._truth = self._truth, None
        return truth

    def _open_past(self) -> None:
        from roughtape._worlds.bars.past import Past  # It loads NumPy.

        most = max(self._spec.history, self._spec.warmup + 1)
        self._past = Past(self._spec, most - 1)
        known = self._past.closes(self._first_row)[-1 - self._spec.warmup :]
        self._closes = [deque(closes, most) for closes in known.T.tolist()]

    def _place(self, order: Any) -> Json:
        result: schema.Result = {"accepted": True, "reject_reason": None, "message": None}
        try:
            asset, weight = read_target(order, self._symbols, self._limits, self._revision)
            self._targets[asset] = weight
            result["asset"], result["weight"] = asset, weight
        except Refusal as refusal:
            result = {"accepted": False, "reject_reason": refusal.code, "message": refusal.message}
        self._results.append(result)
        return dict(result)

    def _state(self, _: object) -> Json:
        return {"sim_time": self.time, "done": self.done, "assets": self._assets()}

    def _account(self, _: object) -> Json:
        return dict(self._portfolio())

    def _assets(self) -> dict[str, schema.Asset]:
        assets: dict[str, schema.Asset] = {
            symbol: {"close": closes[-1], "closes": list(closes)}
            for symbol, closes in zip(self._symbols, self._closes, strict=True)
        }
        row, count = self._first_row + self.time, len(self._closes[0])
        for name, table in (self._past.columns(self._first_row, row) if self._past else {}).items():
            for asset, values in zip(assets.values(), table[-count:].T.tolist(), strict=True):
                asset.setdefault("columns", {})[name] = [None if isnan(v) else v for v in values]
        return assets

    def _portfolio(self) -> schema.Portfolio:
        lane = self._lane
        held = dict(zip(self._symbols, lane.quotes, strict=True))
        return {
            "cash": lane.cash,
            "equity": lane.equity,
            "positions": {symbol: quote.shares for symbol, quote in held.items()},
            "weights": {
                symbol: None if lane.ruined else quote.shares * quote.close / lane.equity
                for symbol, quote in held.items()
            },
        }


def read_target(
    order: Any, symbols: list[str], limits: Limits, revision: int = PROTOCOL_REVISION
) -> tuple[str, float]:
    """The asset and its weight. `type` may be left out, unless a `qty` shows another intent."""
    fields = orders.fields_of(order)
    typed = fields if "qty" in fields else {"type": "TARGET"} | fields
    target = schema.ORDER_TYPES.read(typed, symbols, revision)
    asset, weight = target.asset, target.weight
    if not limits.allow(weight):
        raise Refusal("bad_weight", f"weight cannot be {weight:g}. It must be {limits}.")
    return asset, weight
