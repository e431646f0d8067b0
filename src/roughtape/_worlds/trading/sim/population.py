"""Building the engine's market, with its listings and background traders, from a scenario."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import asdict

from roughtape._core.scenario import Seed
from roughtape._engine import providers, spoofers, takers
from roughtape._engine.bands import Bands
from roughtape._engine.book import BUY, PROVIDER, SELL, Book, Order
from roughtape._engine.ledger import Ledger
from roughtape._engine.listing import Listing
from roughtape._engine.market import Market
from roughtape._engine.trader import Trader
from roughtape._engine.value import Activity, HiddenValue, Pressure
from roughtape._worlds.trading.spec import traders as npcs
from roughtape._worlds.trading.spec.scenario import Ladder, TradingSpec
from roughtape._worlds.trading.spec.units import EVERY, PICKED

_TRADERS: dict[type, Callable[..., Trader]] = {
    npcs.Maker: providers.Maker,
    npcs.Patient: providers.Patient,
    npcs.Value: takers.ValueTrader,
    npcs.Noise: takers.NoiseTrader,
    npcs.Splitter: takers.Splitter,
    npcs.Chartist: takers.Chartist,
    npcs.BookReader: takers.BookReader,
    npcs.Spoofer: spoofers.ClockSpoofer,
}


def build_market(spec: TradingSpec, seed: Seed, picked: str) -> Market:
    market = Market(Ledger(), seed.key("factor"), spec.cadence.bar_ticks, spec.cadence.bars)
    if spec.activity:
        activity = spec.activity
        market.activity = Activity(seed.key("activity"), activity.strength, activity.memory_ticks)
    listings = {asset: _listing(spec, seed, asset, market.ledger) for asset in spec.assets}
    market.listings.extend(listings.values())
    # A stream is named by type and asset, so that removing other traders leaves it alone.
    numbers: Counter[str] = Counter()
    for npc in spec.npcs:
        assets = {EVERY: spec.assets, PICKED: (picked,)}.get(npc.asset, (npc.asset,))
        pace = () if isinstance(npc, npcs.Spoofer) else (npc.wake_mean_ticks,)
        make, params = _TRADERS[type(npc)], asdict(npc.params)
        for asset in assets:
            name = f"npc/{npc.__struct_config__.tag}/{asset}"
            for _ in range(npc.count):
                numbers[name] += 1
                key = seed.key(f"{name}/{numbers[name]}")
                market.add_trader(make(listings[asset], key, *pace, **params))
    return market


def post_opening_ladder(listing: Listing, ladder: Ladder) -> list[Order]:
    ledger = listing.book.ledger
    holding = ledger.open_holding(ledger.open_account(), listing.symbol)
    orders = []
    for level in range(ladder.levels):
        for side in (BUY, SELL):
            orders.append(Order(holding, PROVIDER))
            price = listing.book.mark - side * (ladder.half_spread_ticks + level)
            listing.place(orders[-1], side, price, ladder.qty_per_level, True)
    return orders


def _listing(spec: TradingSpec, seed: Seed, asset: str, ledger: Ledger) -> Listing:
    process, mid = spec.fundamental[asset], spec.initial_book[asset].mid_tick
    assert process.mu and process.sigma and mid, "the scenario was not resolved"
    beta = spec.correlation.factor_beta
    value = HiddenValue(seed.key(f"value/{asset}"), process.mu, process.theta, process.sigma, beta)
    listing = Listing(asset, Book(ledger, spec.venue.self_trade_prevention), value, mid)
    if p := spec.pressure:
        listing.pressure = Pressure(p.shares, p.move_bps, p.capacity_shares, p.memory_ticks)
    if b := spec.pauses:
        listing.bands = Bands(b.band_frac, b.window_ticks, b.limit_ticks, b.pause_ticks)
    return listing
