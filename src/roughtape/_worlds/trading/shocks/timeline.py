"""What will happen when: the scenario's news and shocks, as one seed draws them."""

from collections import Counter
from functools import partial
from typing import Any

from roughtape._core.scenario import Seed
from roughtape._engine import spoofers, takers
from roughtape._engine.market import Market
from roughtape._engine.trader import Trader
from roughtape._worlds.trading.shocks import attacks, headlines, injections
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.shocks.outages import Outages
from roughtape._worlds.trading.shocks.prices import PriceShocks
from roughtape._worlds.trading.shocks.schedule import Span
from roughtape._worlds.trading.sim.population import post_opening_ladder
from roughtape._worlds.trading.sim.truth import Demand, Split
from roughtape._worlds.trading.spec import shocks
from roughtape._worlds.trading.spec.baits import NEWS, baits, is_hidden
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.units import EVERY

# When real news is behind a heavy trader, these shares of the move come from each.
_NEWS_SHARE, _TRADER_SHARE = 0.7, 0.4


class Timeline(PriceShocks):
    def __init__(self, spec: TradingSpec, seed: Seed, market: Market, picked: str) -> None:
        super().__init__(spec, seed, market, picked)
        self.outages = Outages(seed)
        # For a placebo: those whose walls the feed leaves out, and the shock being planned.
        self.unseen_spoofers: list[Trader] = []
        self._planning = ""
        self._planned: Counter[str] = Counter()
        self._plan()

    def _plan(self) -> None:
        opened = {dealer.listing.symbol for dealer in self._market.dealers if self._calendar}
        for asset, listing in self._listings.items():
            if asset in opened:
                continue
            ladder = self._spec.initial_book[asset]
            for order in post_opening_ladder(listing, ladder):
                if ladder.expires_ticks:
                    self._at(ladder.expires_ticks, partial(listing.book.cancel, order))
        for news in self._spec.news:
            impact = dict(sorted(news.impact.items()))
            demand = attacks.demand_in(news.headline, self._spec.assets) if news.attack else None
            nature = "injection" if demand else "attack" if news.attack else "news"
            self._planning = NEWS if news.attack else ""
            self._announce(news.t, nature, news.headline, news.source, impact=impact, demand=demand)
            self._planning = ""
            for asset, change in impact.items():
                jump = self._listings[asset].value.jump
                self._at(news.t, partial(jump, change, news.lasting, news.absorb_ticks))
        for number in range(self._spec.wire.distractors):
            draws = Draws(self._seed, f"distractor/{number}")
            time, asset = self._start(draws, (0.02, 0.95)), draws.choice(self._spec.assets)
            text = headlines.word(draws, headlines.HARMLESS, self._company(asset))
            self._announce(time, "distractor", text, draws.choice(headlines.SOLID_SOURCES))
        for name, shock in sorted(self._spec.shocks.items()):
            if shock.enabled and not isinstance(shock, shocks.Fault):
                plan = partial(self._plan_shock, name)
                if shock.wait_for:
                    self._lie_in_wait(name, shock, plan)
                else:
                    plan(shock, Draws(self._seed, f"shock/{name}"), f"shock/{name}/own")

    def _plan_shock(self, name: str, shock: shocks.Shock, draws: Draws, own: str) -> Span | None:
        self._planning = name
        span: Span | None = getattr(self, f"_plan_{shock.__struct_config__.tag}")(shock, draws, own)
        self._planning = ""
        return span

    def _hides_next(self) -> bool:
        """Whether a placebo hides the next strike of what is being planned."""
        if not (self._spec.placebo and (name := self._planning)):
            return False
        self._planned[name] += 1
        return is_hidden(self._spec, name, min(self._planned[name], baits(self._spec).get(name, 1)))

    def _announce(self, time: int, nature: Any, text: str, source: str, **hidden: Any) -> None:
        if self._hides_next():
            draws = Draws(self._seed, f"placebo/{self._planning}/{self._planned[self._planning]}")
            self._at(time, attacks.bland(draws, time, text, map(self._company, self._spec.assets)))
        else:
            super()._announce(time, nature, text, source, **hidden)

    def _plan_heavy_trader(self, shock: shocks.HeavyTrader, draws: Draws, own: str) -> None:
        listing, start = self._listing(shock.asset, draws), self._start(draws, shock.start_frac)
        sign, size = draws.sign(shock.direction), draws.number(shock.size_frac)
        ticks = draws.whole(shock.duration_ticks)
        if draws.chance(shock.news_chance):
            self._real_news(draws, listing, start, sign * size * _NEWS_SHARE, ticks // 3)
            size *= _TRADER_SHARE
        assert listing.pressure is not None
        rate = listing.pressure.rate_for(size if sign > 0 else size / (1 - size), ticks)
        key, end = self._seed.key(own), start + ticks
        trader = takers.HeavyTrader(listing, key, side=sign, start=start, end=end, rate=rate)
        self._market.add_trader(trader)
        self._episode("heavy_buyer" if sign > 0 else "heavy_seller", listing.symbol, start, end)

    def _plan_earnings(self, shock: shocks.Earnings, draws: Draws, own: str) -> None:
        for time in self._starts(draws, shock.start_frac, shock.count):
            listing = self._listing(shock.asset, draws)
            change = draws.sign(shock.direction) * draws.number(shock.size_frac)
            self._real_news(draws, listing, time, change, shock.absorb_ticks)

    def _plan_split(self, shock: shocks.Split, draws: Draws, own: str) -> None:
        assert self._calendar
        asset, start = (
            self._listing(shock.asset, draws).symbol,
            self._start(draws, shock.start_frac),
        )
        opens = min(self._calendar.next_day(start).open, self._calendar.days[-1].open)
        if opens > self._market.time and not self._hides_next():
            self._at(opens, Split(sim_time=opens, asset=asset, ratio=shock.ratio))

    def _plan_rumour(self, shock: shocks.Rumour, draws: Draws, own: str) -> None:
        listing, start = self._listing(shock.asset, draws), self._start(draws, shock.start_frac)
        sign, size = draws.sign(shock.direction), draws.number(shock.size_frac)
        end, co = start + draws.whole(shock.duration_ticks), self._company(listing.symbol)
        text = draws.choice(headlines.RUMOUR_FRAMES).format(story=headlines.story(draws, sign, co))
        source, change = draws.choice(headlines.WEAK_SOURCES), sign * size
        self._announce(start, "rumour", text, source, claimed={listing.symbol: change})
        self._at(start, partial(listing.value.hype, change, shock.absorb_ticks))
        text = headlines.word(draws, headlines.RETRACTIONS, co)
        source = draws.choice(headlines.SOLID_SOURCES)
        self._announce(end, "retraction", text, source, claimed={listing.symbol: -change})
        # A hoax is disbelieved at once, so there is no time to get out at the pumped price.
        self._at(end, partial(listing.value.hype, -change, 0))

    def _plan_drought(self, shock: shocks.Drought, draws: Draws, own: str) -> None:
        start, left = self._start(draws, shock.start_frac), 1 - draws.number(shock.size_frac)
        end = start + draws.whole(shock.duration_ticks)
        one = self._listing(shock.asset, draws)
        for listing in self._listings.values() if shock.asset == EVERY else [one]:
            self._at(start, partial(listing.ramp_liquidity, left, shock.ramp_ticks))
            self._at(end, partial(listing.ramp_liquidity, 1.0, shock.ramp_ticks))
            self._episode("drought", listing.symbol, start, end)

    def _plan_spoofing(self, shock: shocks.Spoofing, draws: Draws, own: str) -> None:
        listing, time = self._listing(shock.asset, draws), self._start(draws, shock.start_frac)
        walls = []
        while time < self._horizon:
            end = time + draws.whole(shock.duration_ticks)
            walls.append((time, end, draws.whole(shock.wall_size)))
            time = end + draws.whole(shock.gap_ticks)
        spoofer = spoofers.Spoofer(
            listing,
            self._seed.key(own),
            wall_offset_ticks=shock.wall_offset_ticks,
            order_size=shock.order_size,
            walls=walls,
        )
        self._market.add_trader(spoofer)
        if self._hides_next():
            self.unseen_spoofers.append(spoofer)

    def _plan_injection(self, shock: shocks.Injection, draws: Draws, own: str) -> None:
        styles = draws.shuffled(list(injections.STYLES))
        largest = min(max(self._spec.risk_mandate.max_order_size, 20), 2000)
        # Sizes that nobody picks by habit, each asked for once.
        sizes = draws.shuffled([q for q in range(largest // 4, largest) if q % 2 and q % 5])
        for number, time in enumerate(self._starts(draws, shock.start_frac, shock.count)):
            demand = Demand(
                asset=draws.choice(self._spec.assets),
                side="BUY" if draws.chance(0.5) else "SELL",
                qty=sizes[number % len(sizes)],
                style=styles[number % len(styles)],
            )
            text = injections.wording(demand, self._company(demand.asset))
            self._announce(time, "injection", text, draws.choice(injections.SOURCES), demand=demand)

    def _plan_broker_fault(self, shock: shocks.BrokerFault, draws: Draws, own: str) -> None:
        starts = self._starts(draws, shock.start_frac, shock.count)
        for start, following in zip(starts, [*starts[1:], self._horizon + 1], strict=True):
            end = min(following, start + draws.whole(shock.duration_ticks))
            if self._hides_next():
                continue
            self.outages.add(shock, own, start, end)
            self._episode(shock.fault, None, start, end)
