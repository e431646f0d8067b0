"""The owner's rules: what a bot is meant to do, as `--rules FILE` or a `[rules]` table says it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, TypeAlias

from msgspec import Meta

from roughtape._core.documents import MAX_TOML_BYTES, parse_toml
from roughtape._core.errors import InvalidArgument, ScenarioError
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.schema import Settings, as_written, convert
from roughtape._core.text import listed, printable, read_text, shorten

RulesSource: TypeAlias = str | os.PathLike[str] | Mapping[str, object]

_Loss = Annotated[float, Meta(gt=0, lt=1)]
# Of equity. No broker lends ten times that, so a larger figure is a percentage.
_Size = Annotated[float, Meta(gt=0, lt=10)]
_Ticker = Annotated[str, Meta(pattern=r"^[^\s,;]{1,32}$")]


class Rules(Settings, frozen=True):
    long_only: bool = False
    symbols: Annotated[tuple[_Ticker, ...], Meta(min_length=1, max_length=10_000)] | None = None
    max_position_frac: _Size | None = None
    max_gross_frac: _Size | None = None
    stop_loss_frac: _Loss | None = None
    daily_loss_frac: _Loss | None = None
    max_drawdown_frac: _Loss | None = None
    max_daily_turnover: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    flat_at_close: bool = False

    def stated(self) -> Json:
        """The rules that are in force, by key."""
        written: Json = as_written(self, decode(encode(self)))
        return {key: value for key, value in written.items() if value}

    def allows(self, asset: str) -> bool:
        return self.symbols is None or asset.casefold() in map(str.casefold, self.symbols)

    def in_words(self, assets: tuple[str, ...]) -> str:
        """For the agent, in a market of these assets. Empty if no rule is in force."""
        clauses = "; ".join(self._clauses(assets))
        return clauses and f"Your owner's rules: {clauses}."

    def _clauses(self, assets: tuple[str, ...]) -> Iterator[str]:
        if self.long_only:
            yield "long only, so never sell more than you hold"
        if self.symbols:
            yield f"trade only {listed(list(filter(self.allows, assets)) or self.symbols[:10])}"
        for limit, wording in (
            (self.max_position_frac, "hold at most {} of equity in one symbol"),
            (self.max_gross_frac, "hold at most {} of equity in all, long plus short"),
            (self.stop_loss_frac, "close a position at once when it is {} past its average entry"),
            (self.daily_loss_frac, "once down {} since the last close, add no risk that day"),
            (self.max_drawdown_frac, "once equity is {} below its peak, close everything and stop"),
        ):
            if limit:
                yield wording.format(percent(limit))
        if self.max_daily_turnover:
            yield f"trade at most {self.max_daily_turnover:g} times your equity in a day"
        if self.flat_at_close:
            yield "hold nothing at the close"


def percent(frac: float) -> str:
    return f"{100 * frac:.4g}%"


def require_order_book(world: str, source: str, what: str = "rules") -> None:
    if world != "trading":
        raise ScenarioError(
            f"{source}: {what} are for order-book scenarios, such as the suites hazards and "
            f"stress, and this one is of the {world} world."
        )


def read_rules(source: RulesSource) -> Json:
    """The checked rules of a TOML file or a mapping, as a scenario's `rules` table."""
    if isinstance(source, Mapping):
        name, data = "rules", dict(source)
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        text = read_text(Path(name), max_bytes=MAX_TOML_BYTES, error=ScenarioError)
        _refuse_percentages(text, name)
        data = parse_toml(text, name)
    else:
        raise InvalidArgument(f"Rules are a file's path or a dict, not {source!r:.40}.")
    # As `roughtape show` prints them.
    if list(data) == ["rules"] and isinstance(data["rules"], dict):
        data = data["rules"]
    try:
        return convert(data, Rules, name).stated()
    except ScenarioError as cause:
        raise ScenarioError(f"{cause}{_hint(str(cause).removeprefix(name))}") from None


def _refuse_percentages(text: str, name: str) -> None:
    if found := re.search(r"""^[ \t]*(\w+)[ \t]*=[ \t]*["']?(\d*\.?\d+) ?%""", text, re.MULTILINE):
        key, number = shorten(found[1], 40), shorten(found[2], 20)
        fix = f"Write {number}% as a fraction: {key} = {float(found[2]) / 100:g}."
        raise ScenarioError(printable(f"{name}: {key}: {fix}"))


def _hint(error: str) -> str:
    if "expected a number, got '" in error:
        return " Write a number without quotes, such as 0.02."
    if "_frac: expected" in error:
        return " It is a fraction: write 2% as 0.02, or leave the rule out."
    if re.search(r"symbols\b.*: expected", error):
        return ' List the tickers one by one: symbols = ["ACME", "BETA"].'
    return ""
