"""From a scenario's keys to a checked `BarsSpec`, with any price files read into it."""

import warnings
from pathlib import Path

from msgspec.structs import replace

from roughtape._core.errors import ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.schema import Settings, convert
from roughtape._tables.price_source import Source, part_source
from roughtape._worlds.bars.spec import MAX_DRAWN_DAYS, BarsSpec


class _Columns(Settings, frozen=True):
    columns: list[str]


def resolve(data: Json, source: str) -> BarsSpec:
    data, reading = part_source(data)
    names = convert({"columns": data.pop("columns", [])}, _Columns, source).columns
    spec = convert(data, BarsSpec, source)
    if names and not reading:
        raise ScenarioError(f"{source}: columns are read from a price file. Give data, or drop it.")
    if reading:
        from roughtape._worlds.bars.files import read_prices

        files = convert(reading, Source, source)
        spec = replace(spec, prices=read_prices(files, names, beside=Path(source).parent))
        if spec.mode == "eval" and not spec.holdout:
            warnings.warn(
                "With no holdout, evaluation trades the same bars as training on this data does. "
                "Give both holdout=0.3, or use the plain name on a file that training never saw.",
                stacklevel=2,
            )
        if spec.name == source:  # A card on real prices must not pass for the bundled market's.
            spec = replace(spec, name="-".join([source, *spec.symbols[:3]])[:200], description="")
    elif spec.prices:
        from roughtape._worlds.bars.files import check_prices

        check_prices(spec.prices, source)
    _check_length(spec, source)
    return replace(spec, n_symbols=len(spec.symbols))


def _check_length(spec: BarsSpec, source: str) -> None:
    if spec.prices is None:
        if spec.bars > MAX_DRAWN_DAYS:
            raise ScenarioError(f"{source}: n_days: at most {MAX_DRAWN_DAYS:,}, not {spec.bars:,}.")
        if spec.holdout:
            raise ScenarioError(f"{source}: holdout splits a price file. Give data, or drop it.")
        if spec.warmup:
            raise ScenarioError(f"{source}: warmup is for a price file. Give data, or drop it.")
        return
    steps = len(spec.rows) - 1
    if steps <= 0 and spec.warmup:
        raise ScenarioError(f"{source}: warmup = {spec.warmup} leaves {spec.mode} no bars.")
    if steps == 0:
        raise ScenarioError(f"{source}: holdout = {spec.holdout} leaves {spec.mode} no bars.")
    if spec.bars > steps:
        part = f" for {spec.mode}" if spec.holdout else ""
        raise ScenarioError(
            f"{source}: n_days is {spec.bars:,}, but the prices have {steps:,} steps{part}. "
            "Lower n_days, or leave it out to trade them all."
        )
