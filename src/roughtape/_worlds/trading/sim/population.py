"""Building the engine's market, with its listings and background traders, from a scenario."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import asdict

from roughtape._core.scenario import Seed
from roughtape._engine import dealers, providers, spoofers, takers
from roughtape._engine.bands import Bands
from roughtape._engine.book import BUY, PROVIDER, SELL, Book, Order
from roughtape._engine.ledger import Ledger
from roughtape._engine.listing import Listing
from roughtape._engine.market import Market
from roughtape._engine.random_walk import RandomWalk, SessionActivity
from roughtape._engine.trader import Trader
from roughtape._engine.value import Activity, HiddenValue, Pressure
from roughtape._worlds.trading.spec import traders as npcs
from roughtape._worlds.trading.spec.scenario import Ladder, TradingSpec
from roughtape._worlds.trading.spec.sizes import size_scale
from roughtape._worlds.trading.spec.units import EVERY, PICKED

# In steps of ten seconds.
_BURST_MEMORY = 20

_TRADERS: dict[type, Callable[..., Trader]] = {
    npcs.Maker: providers.Maker,
    npcs.Patient: providers.Patient,
    npcs.Value: takers.ValueTrader,
    npcs.Noise: takers.NoiseTrader,
    npcs.Splitter: takers.Splitter,
    npcs.Chartist: takers.Chartist,
    npcs.BookReader: takers.BookReader,
    npcs.Spoofer: spoofers.ClockSpoofer,
    npcs.Dealer: dealers.Dealer,
    npcs.Crowd: dealers.Crowd,
}


def build_market(
    spec: TradingSpec, seed: Seed, picked: str, spoofing: list[Trader] | None = None
) -> Market:
    """`spoofing` gains the traders who post walls."""
    market = Market(Ledger(), seed.key("factor"), spec.cadence.bar_ticks, spec.cadence.bars)
    if spec.activity:
        activity = spec.activity
        market.activity = Activity(seed.key("activity"), activity.strength, activity.memory_ticks)
    if walk := spec.random_walk:
        market.activity = SessionActivity(seed.key("activity"), seed.key("gaps"), walk.clustering)
    listings = {asset: _listing(spec, seed, asset, market) for asset in spec.assets}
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
                trader = make(listings[asset], key, *pace, **params)
                market.add_trader(trader)
                if isinstance(npc, npcs.Spoofer) and spoofing is not None:
                    spoofing.append(trader)
                if isinstance(npc, npcs.Dealer):
                    market.dealers.append(trader)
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


def _value(spec: TradingSpec, seed: Seed, asset: str, activity: Activity | None) -> HiddenValue:
    process, beta = spec.fundamental[asset], spec.correlation.factor_beta
    assert process.mu and process.sigma, "the scenario was not resolved"
    key, walk = seed.key(f"value/{asset}"), spec.random_walk
    if walk is None:
        return HiddenValue(key, process.mu, process.theta, process.sigma, beta)
    assert isinstance(activity, SessionActivity)
    bursts = Activity(seed.key(f"bursts/{asset}"), walk.clustering, _BURST_MEMORY)
    return RandomWalk(
        key,
        process.mu,
        process.sigma,
        beta,
        session=activity,
        bursts=bursts,
        gap_variance=walk.gap_variance,
    )


def _listing(spec: TradingSpec, seed: Seed, asset: str, market: Market) -> Listing:
    mid, book = (
        spec.initial_book[asset].mid_tick,
        Book(market.ledger, spec.venue.self_trade_prevention),
    )
    assert mid, "the scenario was not resolved"
    listing = Listing(asset, book, _value(spec, seed, asset, market.activity), mid)
    if spec.random_walk:
        listing.size_scale = size_scale(spec, asset)
    if p := spec.pressure:
        shares, capacity = (
            max(1, round(size * listing.size_scale)) for size in (p.shares, p.capacity_shares)
        )
        listing.pressure = Pressure(shares, p.move_bps, capacity, p.memory_ticks)
    if b := spec.pauses:
        listing.bands = Bands(b.band_frac, b.window_ticks, b.limit_ticks, b.pause_ticks)
    return listing
