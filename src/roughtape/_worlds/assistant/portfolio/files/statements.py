"""Brokers' exports that are not one table, made into one."""

import csv
import io
import re
from typing import Any

from roughtape._core.errors import DataError
from roughtape._tables.cells import name_key
from roughtape._tables.layout import Row
from roughtape._tables.table import Table, table_of
from roughtape._worlds.assistant.portfolio.files.rows import BROKERS

_SECTIONS = {name_key(name): type for name, type in BROKERS["sections"].items()}
_HEADER = re.compile(
    rf'(?mi)^"?(?:Statement|{"|".join(BROKERS["sections"])}) *"?([,;\t]) *"?Header *"?\1'
)
_KEYS = tuple(BROKERS["columns"])
_NAMES = (*(names[0] for names in BROKERS["columns"].values()), "Currency (Gross Amount)")
_SCHWAB = ("Date", "Action", "Symbol", "Quantity", "Price", "Fees & Comm", "Amount")


def schwab_json(data: Any, source: str) -> Table | None:
    """A row's number in the list stands for its line."""
    items = data.get("BrokerageTransactions") if isinstance(data, dict) else None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    rows = [[str(item.get(name) or "") for name in _SCHWAB] for item in items]
    return table_of(source, _SCHWAB, list(enumerate(rows, 1)))


def ibkr_statement(text: str, source: str) -> Table | None:
    """Each row starts with its section and its kind, and each section has a header of its own."""
    if not (found := _HEADER.search(text)):
        return None
    reader = csv.reader(io.StringIO(text), delimiter=found[1], skipinitialspace=True)
    headers: dict[str, list[str]] = {}
    rows: list[Row] = []
    base = ""
    try:
        for section, kind, *cells in (map(str.strip, row) for row in reader if len(row) > 2):
            section, kind = name_key(section), name_key(kind)
            if kind == "header":
                headers[section] = list(map(name_key, cells))
            elif kind == "data" and name_key(cells[0]) == "basecurrency":
                base = "".join(cells[1:2])
            elif kind == "data" and section in _SECTIONS and not _is_total(cells):
                named = dict(zip(headers.get(section, ()), cells, strict=False))
                rows.append((reader.line_num, _cells(section, named, base)))
    except csv.Error as cause:
        raise DataError(f"{source}: line {reader.line_num}: {cause}.") from None
    if not rows:
        raise DataError(f"{source}: this statement has no section of trades. Export one that has.")
    return table_of(source, _NAMES, rows)


def _is_total(cells: list[str]) -> bool:
    return any(re.match(r"(?:Sub)?Total\b", cell) for cell in cells[:2])


def _cells(section: str, named: dict[str, str], base: str) -> list[str]:
    named.pop("code", None)  # Here it holds a trade's flags, not its symbol.
    row = {
        key: next((named[name_key(n)] for n in BROKERS["columns"][key] if name_key(n) in named), "")
        for key in _KEYS
    }
    row["type"] = _SECTIONS[section] or row["type"]
    # A transaction history gives every amount in the account's own currency.
    converted = base if section == "transactionhistory" else ""
    row["currency"] = row["currency"].strip("-") or converted
    return [*row.values(), converted]
