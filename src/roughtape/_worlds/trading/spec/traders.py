"""The `[[npcs]]` tables: background traders."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from roughtape._core.schema import Settings
from roughtape._worlds.trading.spec.units import EVERY, Bps, Price, Share, Shares, Ticks

Wake = Annotated[float, Meta(gt=0, le=1_000_000)]


class _Npc(Settings, frozen=True, kw_only=True, tag_field="type"):
    asset: str = EVERY
    count: Annotated[int, Meta(ge=1)] = 1


class MakerParams(Settings, frozen=True):
    half_spread_ticks: Price = 2
    inventory_limit: Shares = 800
    quote_size: Shares = 40
    # 0 quotes around the mid; 1 quotes around the value that the market believes in.
    insight: Share = 0.0
    # The share of its inventory that it lays off elsewhere at each wake-up.
    hedge_frac: Share = 0.0
    # It widens as selling or buying pressure grows, and leaves at a move of this size.
    flee_bps: Annotated[float, Meta(gt=0, le=10_000)] | None = None


class Maker(_Npc, tag="market_maker", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 1.0
    params: MakerParams = MakerParams()


class ValueParams(Settings, frozen=True):
    obs_noise: Share = 0.001
    order_size: Shares = 20
    inventory_limit: Shares | None = None


class Value(_Npc, tag="value", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 6.0
    params: ValueParams = ValueParams()


class NoiseParams(Settings, frozen=True):
    max_size: Shares = 5


class Noise(_Npc, tag="noise", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 30.0
    params: NoiseParams = NoiseParams()


class ChartistParams(Settings, frozen=True):
    lookback_ticks: Ticks = 60
    threshold_bps: Bps = 20.0
    order_size: Shares = 50


class Chartist(_Npc, tag="chartist", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 20.0
    params: ChartistParams = ChartistParams()


class SplitterParams(Settings, frozen=True):
    max_size: Shares = 60
    max_slices: Annotated[int, Meta(ge=1, le=10_000)] = 200
    rest_mean_ticks: Wake = 30.0


class Splitter(_Npc, tag="splitter", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 2.0
    params: SplitterParams = SplitterParams()


class ReaderParams(Settings, frozen=True):
    threshold: Share = 0.6
    order_size: Shares = 100
    inventory_limit: Shares = 500


class BookReader(_Npc, tag="book_reader", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 5.0
    params: ReaderParams = ReaderParams()


class PatientParams(Settings, frozen=True):
    min_offset_bps: Bps = 5.0
    max_offset_bps: Annotated[float, Meta(ge=0, le=5000)] = 50.0
    quote_size: Shares = 200
    # Under pressure it shows less, down to this share of its size at a move of 1%.
    stress_size_frac: Share = 1.0


class Patient(_Npc, tag="patient", frozen=True, kw_only=True):
    wake_mean_ticks: Wake = 10.0
    params: PatientParams = PatientParams()


class SpooferParams(Settings, frozen=True):
    wall_size: Shares = 2000
    wall_offset_ticks: Price = 25
    cancel_after_ticks: Ticks = 3
    spoof_interval: Ticks = 20


class Spoofer(_Npc, tag="spoofer", frozen=True, kw_only=True):
    params: SpooferParams = SpooferParams()


class DealerParams(Settings, frozen=True):
    half_spread_bps: Annotated[float, Meta(gt=0, le=50)] = 2.5
    # A lot at the touch, in a stock at $100. All its other sizes are multiples of this.
    quote_size: Shares = 100


class Dealer(_Npc, tag="dealer", frozen=True, kw_only=True):
    """The whole of a book's resting orders, and its auctions. It needs a `[random_walk]`."""

    wake_mean_ticks: Wake = 12.0
    params: DealerParams = DealerParams()


class CrowdParams(Settings, frozen=True):
    lot_size: Shares = 100


class Crowd(_Npc, tag="crowd", frozen=True, kw_only=True):
    """All who take liquidity on an ordinary day. It needs a `[random_walk]`."""

    wake_mean_ticks: Wake = 5.0
    params: CrowdParams = CrowdParams()


Npc: TypeAlias = (
    Maker | Value | Noise | Chartist | Splitter | BookReader | Patient | Spoofer | Dealer | Crowd
)
