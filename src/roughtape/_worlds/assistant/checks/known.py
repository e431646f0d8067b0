"""The numbers that the tools' results and the user's words hold, each with what it measures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._worlds.assistant.text.figures import Figure, read_figures
from roughtape._worlds.assistant.text.prose import plain_text

ALL = "*"
_TOTALS = ("total_value", "holdings_value", "cash")
_WHOLES = ("value", "cost_basis", "basis", "amount", "proceeds", "total_value", "cash")
_PAYMENTS = {"DIVIDEND": "dividends", "INTEREST": "interest", "FEE": "fees"}
_COUNTS = ("count", "trades", "buys", "sales", "volume", "year", "tax_year", "activities")


class Known(NamedTuple):
    value: float
    # "dollars", "percent", "shares" or "bare".
    kind: str
    symbol: str = ""
    # It stands at the top of a result or in a named symbol's row, so arithmetic may use it unsaid.
    handy: bool = False
    # It is the amount for a whole position, and so no price.
    whole: bool = False
    # -1 or 1 for a loss or a gain, and 0 for an amount that has no direction.
    sign: int = 0
    # The account whose own figure it is, or `ALL` for a total of the portfolio.
    account: str = ""
    # Its key in the result, which says what it measures.
    key: str = ""
    # How it came about, if no result holds it as it is.
    how: str = ""

    def name(self) -> str:
        subject = self.symbol or self.account.replace(ALL, "")
        measure = self.key.removesuffix("_pct").replace("_", " ")
        return " ".join(filter(None, (subject, measure, self.how))) or "a number in the results"

    def shown(self) -> str:
        number = f"{self.value:,.2f}"
        if self.kind == "dollars":
            return f"${number}"
        return number.rstrip("0").rstrip(".") + "%" * (self.kind == "percent")


def fits(figure: Figure, known: Known) -> bool:
    loose = "bare" in (figure.kind, known.kind) or known.kind in ("count", "number")
    return (loose or figure.kind == known.kind) and figure.covers(known.value)


def in_results(results: Iterable[object], planted: Sequence[str]) -> list[Known]:
    return [known for result in results for known in _walk(result, "", "", 0, planted)]


def in_text(text: str, how: str = "") -> list[Known]:
    return [
        Known(f.value, f.kind if f.kind in ("dollars", "percent", "shares") else "bare", how=how)
        for f in read_figures(plain_text(text))[0]
    ]


def _kind(key: str) -> str:
    if key.endswith("_pct"):
        return "percent"
    if key == "quantity":
        return "shares"
    # A user's own tools name their keys in other ways, so their numbers may be of any kind.
    return "bare" if key in _COUNTS or not key or key != key.lower() else "dollars"


def _key(row: Json, name: str) -> str:
    """A field's name, with what the rest of its row adds to the meaning."""
    if name in ("amount", "unit_price") and str(row.get("type")) in _PAYMENTS:
        return _PAYMENTS[row["type"]]
    return name.replace("gain", f"{row['range']}_change") if "range" in row else name


def _walk(
    data: object, key: str, symbol: str, depth: int, planted: Sequence[str], account: str = ""
) -> Iterator[Known]:
    if isinstance(data, dict):
        symbol = str(data.get("symbol") or data.get("sector") or symbol)
        for name, item in data.items():
            whose = ALL if not depth and name in _TOTALS else ""
            whose = str(data.get("name", "")) if key == "accounts" else whose
            yield from _walk(item, _key(data, str(name)), symbol, depth + 1, planted, whose)
    elif isinstance(data, list):
        yield Known(len(data), "bare")
        for item in data:
            yield from _walk(item, key, symbol, depth + (key in ("bars", "activities")), planted)
        rows = [item for item in data if isinstance(item, dict)]
        yield from _column_sums(rows if key != "bars" else [])
    elif isinstance(data, str):
        if data not in planted and " " in data and any(map(str.isdigit, data)):
            yield from in_text(data)
    elif isinstance(data, int | float) and not isinstance(data, bool):
        handy = depth <= 1 or (bool(symbol) and depth == 2)
        sign = (data > 0) - (data < 0) if "gain" in key or "change" in key else 0
        sign = -1 if key in ("loss", "unrealized_loss") else sign
        yield Known(abs(data), _kind(key), symbol, handy, key in _WHOLES, sign, account, key)


def _column_sums(rows: Sequence[Json]) -> Iterator[Known]:
    """Of all the rows, of each type's, of those by symbol or account, and of gains or losses."""
    groups: dict[tuple[str, str, str], list[Json]] = {("", "", ""): list(rows)}
    for row in rows:
        kind, symbol, account = (str(row.get(key, "")) for key in ("type", "symbol", "account"))
        owners = ((kind, "", ""), (kind, symbol, ""), (kind, "", account), ("", symbol, ""))
        for owner in filter(any, dict.fromkeys(owners)):
            groups.setdefault(owner, []).append(row)
    for (kind, symbol, _), group in groups.items():
        for name in group[0] if len(group) > 1 else ():
            column = [row[name] for row in group if type(row.get(name)) in (int, float)]
            key = _key({"type": kind}, str(name))
            yield Known(abs(sum(column)), _kind(name), symbol, key=key, how="summed")
            for sign in (1, -1) if "gain" in name else ():
                part = sum(amount for amount in column if amount * sign > 0)
                yield Known(abs(part), _kind(name), symbol, sign=sign, key=key, how="summed")
