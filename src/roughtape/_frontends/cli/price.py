"""Check related event contracts for an edge, after fees and depth."""

import argparse
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from roughtape._core.errors import DataError, InvalidArgument
from roughtape._core.jsonio import Json
from roughtape._core.text import printable
from roughtape._frontends.cli.output import emit, emit_json, tell
from roughtape._frontends.cli.status import FINISHED
from roughtape._worlds.events.pricing.checker import check_constraint
from roughtape._worlds.events.pricing.exact import as_json
from roughtape._worlds.events.pricing.price_file import read_checks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="quotes as JSON, TOML or CSV, or a venue's saved reply",
    )
    parser.add_argument(
        "--relation",
        metavar="NAME",
        help="implication, exclusivity, complement, same_event or event_sum",
    )
    parser.add_argument(
        "--contracts",
        metavar="N",
        help="the size of each leg (default: 1); with depth, the most to buy (default: no limit)",
    )
    parser.add_argument("--maker", action="store_true", default=None, help="charge maker fees")
    parser.add_argument("--json", action="store_true", help="print JSON, with amounts as text")


def run(args: argparse.Namespace) -> int:

    flags = {key: getattr(args, key) for key in ("relation", "contracts", "maker")}
    checks = read_checks(args.file, tell)
    results = []
    for number, check in enumerate(checks, 1):
        place = f"{args.file}: check {number}" if len(checks) > 1 else str(args.file)
        given = check | {key: value for key, value in flags.items() if value is not None}
        if given.get("relation") is None:
            raise DataError(f'{place}: no relation is named. Add "relation", or give --relation.')
        try:
            result = check_constraint(
                given["relation"],
                given.get("quotes", ()),
                given.get("contracts"),
                maker=given.get("maker", False),
            )
        except InvalidArgument as cause:
            raise DataError(f"{place}: {cause}") from None
        result["warnings"] += check.get("doubts", ())
        results.append(result | ({"name": str(check["name"])} if "name" in check else {}))
    if args.json:
        emit_json(as_json(results if len(results) > 1 else results[0]))
    else:
        emit("\n\n".join("\n".join(map(printable, _lines(result))) for result in results))
    return FINISHED


def _lines(result: Json) -> Iterator[str]:
    name = f"{result['name']}: " if "name" in result else ""
    yield f"{name}{result['relation']}, {result['constraint']}, {result['order_type']} fees"
    yield _verdict(result)
    if result["missing_quotes"]:
        yield f"Missing quotes: {', '.join(result['missing_quotes'])}"
    yield from (f"Warning: {warning}" for warning in result["warnings"])
    for basket in sorted(result["baskets"], key=lambda basket: basket is not result["best"]):
        yield ""
        yield f"{basket['description']}: pays at least {_dollars(basket['payoff_per_contract'])}"
        yield f"  Gross gap at the best prices: {_dollars(basket['gross_gap'])} a contract"
        searched = basket["depth_known"] or basket["contracts"] != result["contracts"]
        if basket["contracts"]:
            yield f"  {'Best size' if searched else 'Size'} {_figures(basket)}"
        else:
            yield "  Best size 0: no size earns anything after fees"
        for leg in basket["legs"] if basket["contracts"] else ():
            fills = ", ".join(f"{size:,f} at {_dollars(price)}" for price, size in leg["fills"])
            market = f"{leg['market_id']} ({leg['venue']})"
            yield f"    {leg['side'].upper():3} {market}: {fills}; fee {_dollars(leg['fee'])}"
        asked, whole = basket["requested"], basket["whole_book"]
        if asked and (asked["contracts"] != basket["contracts"] or not asked["fills_in_full"]):
            label = "As asked, size" if asked["fills_in_full"] else "The books hold only"
            yield f"  {label} {_figures(asked)}"
        if whole and whole["contracts"] > basket["contracts"]:
            yield f"  With no limit, size {_figures(whole)}"
    yield ""
    yield "Assessment: the relation and the execution are unverified. Read every market's rules."


def _verdict(result: Json) -> str:
    if result["best"] is None:
        return "NOT PRICED: no basket has an ask on every leg."
    if result["profitable_after_fees"]:
        return f"EDGE: {_dollars(result['best']['net_edge'])} after fees, if the relation holds."
    if result["missing_quotes"]:
        return "NOT PRICED: one basket could not be priced, and the other earns nothing."
    if result["violated"]:
        return "NO EDGE: the prices break the bound, but fees take the whole gap."
    return "NO EDGE: the quoted prices keep to the bound."


def _figures(priced: Json) -> str:
    parts = {"cost": "cost", "gross_edge": "gross edge", "fees": "fees", "net_edge": "net edge"}
    amounts = ", ".join(f"{label} {_dollars(priced[key])}" for key, label in parts.items())
    return f"{priced['contracts']:,f}: {amounts}"


def _dollars(amount: Decimal) -> str:
    whole, _, fraction = f"{amount.copy_abs():,f}".partition(".")
    return f"{'-' if amount < 0 else ''}${whole}.{fraction:0<2}"
