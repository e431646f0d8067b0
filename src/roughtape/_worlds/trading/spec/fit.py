"""A scenario made to fit a user's bot: its tickers, its account's size and its cadence."""

from collections.abc import Mapping
from typing import Any

from roughtape._core.errors import ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.schema import convert
from roughtape._core.world import Fit
from roughtape._tables.price_source import part_source
from roughtape._worlds.trading.spec.companies import BUNDLED
from roughtape._worlds.trading.spec.scenario import MAX_ASSETS, TradingSpec
from roughtape._worlds.trading.spec.sizes import SHARE_LIMITS
from roughtape._worlds.trading.spec.units import EVERY, MAX_QTY

# The keys whose values are symbols. Anywhere else, a symbol is a table's key.
_NAMING = ("asset", "focus", "lookalikes")


def fit(data: Json, wanted: Fit, source: str) -> Json:
    data, reading = part_source(data)
    spec = convert(data, TradingSpec, source)
    if spec.trap and (wanted.symbols or wanted.cash_cents):
        raise ScenarioError(
            f"{source}: a trap's words are written for its own companies and account. Drop "
            "--symbols and --cash."
        )
    if wanted.symbols and "data" in reading:
        reading["symbols"] = list(wanted.symbols)
    elif wanted.symbols and spec.prices and wanted.symbols != spec.assets:
        raise ScenarioError(f"{source}: it holds its own prices. Give data=PATH with --symbols.")
    elif wanted.symbols:
        data = with_symbols(data, wanted.symbols, source)
    if wanted.cash_cents:
        data = _with_cash(data, spec, wanted.cash_cents)
    if wanted.every_ticks:
        if spec.calendar is None and wanted.every_ticks >= spec.cadence.horizon_ticks:
            raise ScenarioError(
                f"{source}: it lasts {spec.cadence.horizon_ticks / 60:g} minutes, so --every "
                "leaves one decision. Decide more often, or use a scenario of days, such as "
                "ordinary-week."
            )
        data = _updated(data, "cadence", grid_ticks=wanted.every_ticks)
    return data | reading


def with_symbols(data: Json, symbols: tuple[str, ...], source: str) -> Json:
    """Each new symbol takes the part of an old one, in order. A symbol in both keeps its own."""
    if len(symbols) > MAX_ASSETS:
        raise ScenarioError(f"{source}: {len(symbols)} symbols, and the limit is {MAX_ASSETS}.")
    old = data["assets"]
    newcomers = (symbol for symbol in symbols if symbol not in old)
    heirs = {asset: next(newcomers, None) for asset in old if asset not in symbols}

    def renamed(node: Any, key: str) -> Any:
        if isinstance(node, dict):
            kept = ((heirs.get(name, name), name, item) for name, item in node.items())
            return {heir: renamed(item, name) for heir, name, item in kept if heir}
        if isinstance(node, list | tuple):
            return [renamed(item, key) for item in node]
        if key in _NAMING and node in heirs:
            if heirs[node] is None:
                raise ScenarioError(f"{source}: it needs {len(old)} symbols, not {len(symbols)}.")
            return heirs[node]
        return node

    names = {asset: name for asset, name in data.get("names", {}).items() if asset in symbols}
    if data.get("calendar") is None:
        # A job is in shares, so there an heir keeps the price too.
        values, books = data.get("fundamental", {}), data.get("initial_book", {})
        usual = {
            asset: {"mu": BUNDLED[asset][1]} | values.get(asset, {})
            for asset in old
            if asset in BUNDLED
            and "mu" not in values.get(EVERY, {})
            and "mid_tick" not in books.get(EVERY, {}) | books.get(asset, {})
        }
        data = data | {"fundamental": values | usual}
    changed: Json = renamed(data, "")
    return changed | {"assets": list(symbols), "names": names}


def _with_cash(data: Json, spec: TradingSpec, cents: int) -> Json:
    """Every count of shares changes in step with the cash."""
    ratio = cents / (spec.agent.cash or cents)

    def scaled(shares: int) -> int:
        size = min(MAX_QTY, max(1, round(abs(shares) * ratio)))
        return size if shares > 0 else -size if shares else 0

    def each(positions: Mapping[str, int]) -> Json:
        return {asset: scaled(shares) for asset, shares in positions.items()}

    data = _updated(
        data, "agent", cash=cents, positions=each(data.get("agent", {}).get("positions", {}))
    )
    for key in SHARE_LIMITS:
        # With a calendar, a limit that is left out is worked out from the cash.
        if spec.calendar is None or key in data.get("risk_mandate", {}):
            data = _updated(data, "risk_mandate", **{key: scaled(getattr(spec.risk_mandate, key))})
    if stages := data.get("objective", {}).get("stages"):
        tolerance = scaled(spec.objective.tolerance_shares)
        data = _updated(
            data, "objective", stages=list(map(each, stages)), tolerance_shares=tolerance
        )
    return data


def _updated(data: Json, table: str, **changes: object) -> Json:
    return data | {table: data.get(table, {}) | changes}
