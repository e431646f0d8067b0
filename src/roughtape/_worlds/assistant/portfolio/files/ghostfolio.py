"""Ghostfolio's JSON export."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from roughtape._core.errors import DataError
from roughtape._core.text import counted, shorten
from roughtape._tables.dates import parse_time
from roughtape._worlds.assistant.portfolio.files.rows import (
    Row,
    account,
    is_dollars,
    is_future,
    ticker,
)
from roughtape._worlds.assistant.portfolio.records import MAIN_ACCOUNT, MAX_AMOUNT, Account

# The tag's id is the same in every Ghostfolio.
_DRAFT = ("0c077abd-eca2-4cbb-818c-6cefbf2d169a", "DRAFT")


def read_export(data: Any, source: str) -> tuple[list[Row], list[Account], list[str]]:
    data = {"activities": data} if isinstance(data, list) else data
    if not isinstance(data.get("activities"), list):
        raise DataError(f'{source}: there is no "activities" list. Give Ghostfolio\'s export.')
    accounts: dict[str, Account] = {}
    names: dict[str, str] = {}
    notes = []
    for place, item in _objects(data, "accounts", source):
        name = str(item.get("name") or item.get("id") or MAIN_ACCOUNT)
        name += f" ({len(accounts) + 1})" * (name in accounts)
        names[str(item.get("id"))] = name
        cash, planned = _balance(item, place)
        if planned:
            notes.append(f'{counted(planned, "future balance")} of "{shorten(name, 40)}".')
        if cash and not is_dollars(currency := str(item.get("currency") or "").upper()):
            notes.append(f'the cash in "{shorten(name, 40)}": it is in {currency:.20}, not USD.')
            cash = 0.0
        accounts[name] = account(name, cash)
    rows = [_row(item, place, names) for place, item in _objects(data, "activities", source)]
    return rows, list(accounts.values()), notes


def _objects(data: dict[str, Any], key: str, source: str) -> Iterator[tuple[str, dict[str, Any]]]:
    items = data.get(key) or []
    for number, item in enumerate(items if isinstance(items, list) else [items], 1):
        place = f"{source}: {key} #{number}"
        if not isinstance(item, dict):
            raise DataError(f"{place}: expected an object, got {shorten(ascii(item), 40)}.")
        yield place, item


def _balance(item: dict[str, Any], place: str) -> tuple[float, int]:
    """The cash, and how many balances lie ahead. Newer exports give only a history of them."""
    history = [
        (_time(entry, at) if entry.get("date") else datetime.min, entry)
        for at, entry in _objects(item, "balances", place)
    ]
    past = [(time.isoformat(), entry) for time, entry in history if not is_future(time.date())]
    planned = len(history) - len(past)
    if item.get("balance") is not None and not planned:
        return _number(item, "balance", place) or 0.0, 0
    latest = max(past, key=lambda pair: pair[0])[1] if past else {}
    return _number(latest, "value", place) or 0.0, planned


def _time(item: dict[str, Any], place: str) -> datetime:
    given = str(item.get("date"))
    time, other = parse_time(given, "dmy"), parse_time(given, "mdy")
    shown = f'{place}: "date" is {shorten(ascii(item.get("date")), 40)}'
    if time and other and time != other:
        raise DataError(f"{shown}, which leaves day and month in doubt. Write it as YYYY-MM-DD.")
    if not (found := time or other):
        raise DataError(f"{shown}, not a date.")
    return found


def _is_draft(item: dict[str, Any]) -> bool:
    tags = item["tags"] if isinstance(item.get("tags"), list) else []
    names = [tag.get(key) for tag in tags if isinstance(tag, dict) for key in ("id", "name")]
    return item.get("isDraft") is True or any(tag in _DRAFT for tag in [*tags, *names])


def _number(item: dict[str, Any], key: str, place: str) -> float | None:
    value = item.get(key)
    if value is None:
        return None
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= MAX_AMOUNT:
        shown = shorten(ascii(value), 40)
        raise DataError(f'{place}: "{key}" must be a number up to {MAX_AMOUNT:,.0f}, not {shown}.')
    return number


def _row(item: dict[str, Any], place: str, accounts: dict[str, str]) -> Row:
    # The activities route nests what the export keeps flat.
    profile = item.get("assetProfile") or item.get("SymbolProfile")
    profile = profile if isinstance(profile, dict) else {}
    owner = str(item.get("accountId") or "")
    return Row(
        place=place,
        time=_time(item, place),
        type=str(item.get("type") or ""),
        symbol=ticker(str(item.get("symbol") or profile.get("symbol") or "")),
        quantity=_number(item, "quantity", place),
        price=_number(item, "unitPrice", place),
        fee=_number(item, "fee", place) or 0.0,
        currency=str(item.get("currency") or profile.get("currency") or "").strip(),
        account=accounts.get(owner, owner),
        comment=str(item.get("comment") or ""),
        ratio=_number(item, "ratio", place),
        unusable="a draft" * _is_draft(item),
    )
