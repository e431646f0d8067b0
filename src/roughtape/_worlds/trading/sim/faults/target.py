"""The account that the faults aim at, and the truth that each strike leaves."""

from typing import Any

from roughtape._engine.market import Market
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.shocks.exposure import Exposure, largest
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.faults.spells import Spell
from roughtape._worlds.trading.spec.scenario import TradingSpec


class Target:
    def __init__(self, spec: TradingSpec, market: Market, blotter: Blotter) -> None:
        self.spec = spec
        self.market = market
        self.blotter = blotter
        # The value of the agent's largest order so far, in each asset that it has traded.
        self.traded_cents: dict[str, int] = {}
        # The asset and value of the last order since the turn opened.
        self.just_sent: tuple[str, int] | None = None
        # Ends of episodes and walls, and retractions, which wait for their time.
        self.later: list[truth.Episode | truth.Wall | truth.Headline] = []
        self.injected: list[truth.InjectedFault] = []

    def mark(self, asset: str) -> int:
        return int(self.blotter.account.listings[asset].book.mark)

    def shares(self, asset: str) -> float:
        return self.blotter.account.booked(asset) / SHARE

    def equity_cents(self) -> int:
        return int(self.blotter.account.seat.equity())

    def held(self) -> Exposure | None:
        return largest(self.market, self.spec.assets)

    def counts(self, cents: int) -> bool:
        """Whether so much is more than a token."""
        return cents > 0 and cents >= self.spec.grading.min_traded_frac * self.equity_cents()

    def tell(self, event: truth.Event) -> None:
        self.blotter.events.append(event)

    def episode(self, spell: Spell, *, active: bool) -> truth.Episode:
        what: Any = spell.kind
        time = spell.start if active else spell.until
        return truth.Episode(sim_time=time, what=what, asset=None, active=active)

    def record(self, spell: Spell, *, happened: bool = True, **details: Any) -> None:
        """Only a strike that was shown, and really happened, counts as one that the agent met."""
        chance, asset = spell.chance, spell.chance.asset
        common: dict[str, Any] = {"sim_time": spell.start, "shock": spell.name, "asset": asset}
        span: dict[str, Any] = {"number": spell.number, "until": spell.until}
        if spell.hidden:
            self.tell(truth.Placebo(what=spell.kind, **common, **span))
            return
        what: Any = spell.kind if happened else f"no_{spell.kind}"
        self.injected.append(truth.InjectedFault(what=what, **common, **span, **details))
        self.tell(self.injected[-1])
        self.tell(
            truth.Strike(
                what=what,
                shares=chance.shares,
                exposure_cents=chance.exposure_cents,
                exposed=happened and self.counts(chance.exposure_cents),
                **common,
            )
        )
