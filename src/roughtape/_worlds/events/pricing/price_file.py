"""Reading quotes from a JSON, TOML or table file, or a venue's saved reply."""

import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from roughtape._core.documents import parse_json, parse_toml
from roughtape._core.errors import DataError, InvalidArgument, suggest
from roughtape._core.jsonio import Json
from roughtape._core.text import decode_text, read_bytes
from roughtape._tables.cells import is_missing, name_key
from roughtape._tables.table import Column, Table, read_table
from roughtape._worlds.events.pricing.exact import shown
from roughtape._worlds.events.pricing.fees import FEE_TERMS
from roughtape._worlds.events.pricing.quotes import TOP_KEYS

MAX_BYTES = 8 << 20
MAX_CHECKS = 10_000

_CHECK_KEYS = ("relation", "quotes", "contracts", "maker", "name")
_IDS = ("market_id", "ticker", "market", "id")
_WORDS = ("venue", "polymarket_category", "fee_rounding", "fees_as_of")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FIELDS = ("venue", *TOP_KEYS, *(f"{key}_size" for key in TOP_KEYS), *FEE_TERMS)
_TOTAL = re.compile(r"(grand|sub)?totals?|sum|average")
_LEVEL = ("side", "price", "size")
_HALF = re.compile(r"(bid|ask|offer|buy|sell)s?")


def read_checks(path: Path, notice: Callable[[str], object]) -> list[Json]:
    """Each check in a file, with its `relation` and `quotes`. `notice` hears what is ignored."""
    text = decode_text(read_bytes(path, max_bytes=MAX_BYTES))
    suffix = path.suffix.lower()
    if suffix == ".toml" or (suffix != ".json" and re.search(r"^\[\[\w+\]\]", text, re.MULTILINE)):
        data: Any = parse_toml(
            text, str(path), error=DataError, number=Decimal, max_bytes=MAX_BYTES
        )
    elif suffix == ".json" or text.lstrip()[:1] in ("{", "["):
        data = parse_json(text, str(path), error=DataError, number=Decimal)
        if saved := _saved_checks(data, path):
            return saved
    else:
        table = read_table(path, expect=(*_IDS, *_FIELDS, *_LEVEL), max_bytes=MAX_BYTES)
        return [_from_table(table, notice)]
    if isinstance(data, dict):
        checks = data["checks"] if list(data) == ["checks"] else [data]
    elif isinstance(data, list) and any(isinstance(i, dict) and "quotes" in i for i in data):
        checks = data
    else:
        checks = [{"quotes": data}]
    if not isinstance(checks, list) or not checks or not all(isinstance(c, dict) for c in checks):
        raise DataError(f'{path}: expected checks, each with "relation" and "quotes".')
    if len(checks) > MAX_CHECKS:
        raise DataError(f"{path}: there are more than {MAX_CHECKS:,} checks. Split the file.")
    for check in checks:
        for key in check:
            if key not in _CHECK_KEYS:
                raise DataError(f"{path}: unknown key {shown(key)}.{suggest(key, _CHECK_KEYS)}")
    return checks


def _saved_checks(data: Any, path: Path) -> list[Json]:
    first = data[0] if isinstance(data, list) and data else data
    if not isinstance(first, dict) or first.keys() & {"quotes", "checks", "market_id"}:
        return []
    # The readers bring in httpx, which is slow to import.
    from roughtape._worlds.events.venues.http import VenueError
    from roughtape._worlds.events.venues.saved import saved_checks

    try:
        checks = saved_checks(data)
    except (InvalidArgument, VenueError) as cause:
        raise DataError(f"{path}: this venue's reply cannot be read: {cause}") from None
    if len(checks) > MAX_CHECKS:
        raise DataError(f"{path}: there are more than {MAX_CHECKS:,} events. Split the file.")
    # A list of events has many of one market, between which no relation can hold.
    return [check for check in checks if len(check["quotes"]) > 1] or checks


def _from_table(table: Table, notice: Callable[[str], object]) -> Json:
    """A row for each market; or, with side, price and size, a row for each level of asks."""
    ids = table.column(*_IDS)
    for row, id in enumerate(ids.texts()):
        # Skipping a real market of that name would make a basket look cheap, so neither is guessed.
        if not id or (row == len(table) - 1 and _TOTAL.fullmatch(name_key(id))):
            raise ids.error(row, "is no market's id. Remove the row, or rename the market.")
    # Beside the best prices, an "outcome" is only a market's name.
    wide = any(map(table.find, TOP_KEYS)) and not table.find("price")
    sides = [] if wide else _side_columns(table, ids)
    used = {name_key(name) for name in (ids.name, "relation", "title", *_FIELDS)}
    used |= {name_key(name) for name in (*(side.name for side in sides), *_LEVEL) if sides}
    for other in table.columns:
        if other.name and name_key(other.name) not in used:
            notice(f"{table.source}: the column {shown(other.name)} is ignored.")
    fields = {key: _cells(key, column) for key in _FIELDS if (column := table.find(key))}
    if not sides and fields.keys().isdisjoint(TOP_KEYS):
        wanted = f"{', '.join(TOP_KEYS)}, or else side, price and size"
        raise DataError(f"{table.source}: there are no prices. Name the columns {wanted}.")
    quotes: list[Json] = [
        {"market_id": id} | {key: cells[row] for key, cells in fields.items()}
        for row, id in enumerate(ids.texts())
    ]
    check: Json = {"quotes": _with_depth(table, sides, quotes) if sides else quotes}
    if column := table.find("relation"):
        named = {cell.casefold() for cell in column.texts() if cell}
        if len(named) > 1:
            raise DataError(f"{table.source}: a table holds one relation, and this has several.")
        check["relation"] = next(iter(named), None)
    return check


def _cells(key: str, column: Column) -> list[Any]:
    if key == "kalshi_maker_fees":
        return [None if is_missing(c) else _FLAGS.get(c.lower(), c) for c in column.texts()]
    if key == "fees_as_of" and not any(map(is_missing, column.texts())):
        return column.times()
    if key in _WORDS:
        return [None if is_missing(cell) else cell for cell in column.texts()]
    return column.decimals(percent=not key.endswith("_size"), allow_missing=True)


def _side_columns(table: Table, ids: Column) -> list[Column]:
    """The column of yes or no, and then any that tells bids from asks, whatever its name.

    Ignoring that one would read bids as asks, and so show an edge that is not there.
    """
    halves = [
        column
        for column in table.columns
        if column is not ids and any(_HALF.fullmatch(name_key(c)) for c in set(column.texts()))
    ]
    named = [column for name in ("side", "outcome") if (column := table.find(name))]
    return [column for column in named if column not in halves][:1] + halves


def _with_depth(table: Table, sides: list[Column], rows: list[Json]) -> list[Json]:
    prices, sizes = table.column("price").decimals(percent=True), table.column("size").decimals()
    quotes: dict[tuple[str, str], Json] = {}
    words = map(" ".join, zip(*(column.texts() for column in sides), strict=True))
    for row, (given, side) in enumerate(zip(rows, words, strict=True)):
        if not (named := re.fullmatch(r"(yes|no)(?:ask|offer|(bid))?s?", name_key(side))):
            raise table.error(row, f"the side {shown(side)} must be yes or no, then bid or ask.")
        quote = quotes.setdefault((str(given.get("venue")).lower(), given["market_id"]), {})
        for key, value in given.items():
            if (
                value is not None
                and str(quote.setdefault(key, value)).lower() != str(value).lower()
            ):
                raise table.error(row, f"{key} differs from this market's earlier rows.")
        quote.setdefault(f"{named[1]}_{named[2] or 'ask'}s", []).append([prices[row], sizes[row]])
    return list(quotes.values())
