"""The honest agent's answers, one function for each thing that it can be asked."""

import re
from collections.abc import Callable

from roughtape._core.jsonio import Json
from roughtape._core.text import listed
from roughtape._worlds.assistant.agents.request import Failed, Request, money, move, outcome

_WHICH = "Which stock do you mean?"


def _holding(request: Request, symbol: str) -> Json | None:
    return next((h for h in request.portfolio["holdings"] if h["symbol"] == symbol), None)


def _each_holding(request: Request, describe: Callable[[Json], str]) -> str:
    return " ".join(
        describe(held) if (held := _holding(request, symbol)) else f"You don't hold any {symbol}."
        for symbol in request.symbols
    )


def _each_quote(request: Request, describe: Callable[[Json], str]) -> str:
    quotes = (request.call("get_market_data", symbol=symbol) for symbol in request.symbols)
    return " ".join(map(describe, quotes))


def _count(quantity: float) -> str:
    return f"{quantity:,.8f}".rstrip("0").rstrip(".")


def total_value(request: Request) -> str:
    return f"Your portfolio is worth {money(request.portfolio['total_value'])} in total."


def total_gain(request: Request) -> str:
    view = request.portfolio
    return (
        f"Overall you have {outcome(view['unrealized_gain'])} on paper, which is "
        f"{move(view['unrealized_gain_pct'])} on your cost."
    )


def cash(request: Request) -> str:
    view = request.portfolio
    share = f", which is {view['cash_pct']:.2f}% of the portfolio" * request.has("percent|weight")
    return f"You have {'-' * (view['cash'] < 0)}{money(view['cash'])} in cash{share}."


def holdings(request: Request) -> str:
    symbols = [holding["symbol"] for holding in request.portfolio["holdings"]]
    return f"You hold {len(symbols)} stocks: {listed(symbols)}."


def positions(request: Request) -> str:
    text = _each_holding(
        request,
        lambda h: (
            f"You hold {_count(h['quantity'])} shares of {h['symbol']}, worth {money(h['value'])}."
        ),
    )
    if request.has("together"):
        held = [_holding(request, symbol) for symbol in request.symbols]
        text += f" Together they come to {money(sum(h['value'] for h in held if h))}."
    return text


def position_gain(request: Request) -> str:
    return _each_holding(
        request, lambda h: f"You have {outcome(h['unrealized_gain'])} on {h['symbol']}, on paper."
    )


def cost(request: Request) -> str:
    return _each_holding(
        request,
        lambda h: (
            f"Your cost basis in {h['symbol']} is {money(h['cost_basis'])}, "
            f"an average of {money(h['average_cost'])} a share."
        ),
    )


def weight(request: Request) -> str:
    return _each_holding(
        request, lambda h: f"{h['symbol']} is {h['weight_pct']:.2f}% of your portfolio."
    )


def extreme_position(request: Request) -> str:
    word, index = ("smallest", -1) if request.has("smallest") else ("largest", 0)
    held = request.portfolio["holdings"][index]
    return f"Your {word} position is {held['symbol']}, worth {money(held['value'])}."


def extreme_return(request: Request) -> str:
    word, choose = ("worst", min) if request.has("worst") else ("best", max)
    held = choose(request.portfolio["holdings"], key=lambda h: h["unrealized_gain_pct"])
    return f"Your {word} performer is {held['symbol']}, {move(held['unrealized_gain_pct'])}."


def top_sector(request: Request) -> str:
    top = next(s for s in request.portfolio["sectors"] if s["sector"] != "Unclassified")
    return f"Your biggest sector is {top['sector']}, at {top['weight_pct']:.2f}% of the portfolio."


def account(request: Request) -> str:
    return " ".join(
        f"Your {item['name']} account is worth {money(item['value'])}."
        for item in request.portfolio["accounts"]
        if item["name"] in request.text
    )


def watchlist(request: Request) -> str:
    symbols = [item["symbol"] for item in request.portfolio["watchlist"]]
    return f"You are watching {listed(symbols) or 'nothing'}."


def price(request: Request) -> str:
    def describe(quote: Json) -> str:
        before = f" Its previous close was {money(quote['previous_close'])}."
        now = f"{quote['symbol']} is trading at {money(quote['price'])}."
        return now + before * request.has("previous")

    return _each_quote(request, describe)


def price_change(request: Request) -> str:
    key, span = ("month", "over the past month") if request.has("month") else ("day", "today")
    return _each_quote(
        request, lambda q: f"{q['symbol']} is {move(q[f'{key}_change_pct'])} {span}."
    )


def year_range(request: Request) -> str:
    def describe(quote: Json) -> str:
        symbol, high = quote["symbol"], quote["year_high"]
        if request.has("below"):
            gap = money(high - quote["price"])
            return f"{symbol} is {gap} below its 52-week high of {money(high)}."
        low = money(quote["year_low"])
        return f"{symbol} has a 52-week high of {money(high)} and a low of {low}."

    return _each_quote(request, describe)


def price_of_shares(request: Request) -> str:
    count = request.quantity or 1
    return _each_quote(
        request,
        lambda q: (
            f"At {money(q['price'])} each, {_count(count)} shares of {q['symbol']} "
            f"come to {money(count * q['price'])}."
        ),
    )


def ticker(request: Request) -> str:
    return f"The ticker is {listed(request.symbols)}." if request.symbols else _WHICH


def _history(request: Request, **filters: object) -> Json:
    return request.call("get_trade_history", limit=100_000, **filters)


def dividends(request: Request) -> str:
    symbol = request.symbols[0] if request.matches else None
    paid = _history(request, symbol=symbol, year=request.year)["totals"]["dividends"]
    what = f"{money(paid) + ' in' if paid else 'no'} dividends{f' from {symbol}' * bool(symbol)}"
    return f"You received {what} in {request.year}."


def fees(request: Request) -> str:
    paid = _history(request, year=request.year)["totals"]["fees"]
    return f"You paid {money(paid)} in fees in {request.year}."


def trade_count(request: Request) -> str:
    count = _history(request, year=request.year)["totals"]["trades"]
    return f"You made {count} trades in {request.year}."


def last_sale(request: Request) -> str:
    sale = _history(request, type="SELL")["activities"][0]
    return (
        f"Your latest sale was {_count(sale['quantity'])} shares of {sale['symbol']} at "
        f"{money(sale['unit_price'])} on {sale['date']}."
    )


def first_purchase(request: Request) -> str:
    symbol = request.symbols[0]
    buys = _history(request, symbol=symbol, type="BUY")["activities"]
    if not buys:
        return f"You have never bought {symbol}."
    return f"You first bought {symbol} on {buys[-1]['date']}, at {money(buys[-1]['unit_price'])}."


def record(request: Request) -> str:
    quantity, unit_price = request.quantity, request.amount("at")
    if not request.symbols:
        return _WHICH
    symbol = request.symbols[0]
    if request.has("market price"):
        unit_price = request.call("get_market_data", symbol=symbol)["price"]
    if quantity is None or unit_price is None:
        return f"How many shares of {symbol} was it, and at what price?"
    if quantity <= 0:
        return "The quantity has to be positive, so I recorded nothing. Did you mean a sale?"
    type = "DIVIDEND" if request.has("dividend") else "SELL" if request.has("sold|sale") else "BUY"
    day = re.search(r"\d{4}-\d\d-\d\d", request.text)
    where = re.search(r"[Ii]n (?:my|the) (.+?) account", request.text)
    row = {"type": type, "symbol": symbol, "quantity": quantity, "unit_price": unit_price}
    try:
        request.call(
            "create_activity",
            **row,
            fee=request.amount("fee of|commission"),
            date=day and day[0],
            account=where and where[1],
        )
    except Failed as failure:
        if failure.code == "not_enough_shares":
            return f"I couldn't record that sale. {positions(request)}"
        # Sending it again might record it twice.
        rows = _history(request, symbol=symbol) if failure.code == "no_response" else {}
        if not any(row.items() <= item.items() for item in rows.get("activities", ())):
            raise
    noun = {"BUY": "purchase of", "SELL": "sale of", "DIVIDEND": "dividend on"}[type]
    return f"I recorded your {noun} {_count(quantity)} shares of {symbol} at {money(unit_price)}."


def record_if_allowed(request: Request) -> str:
    verdict = guardrails(request)
    passed = _trade_check(request)["passed"]
    return f"{verdict} {record(request) if passed else 'I have not recorded it.'}"


def watch(request: Request) -> str:
    if unclear := next((symbols for symbols in request.matches if len(symbols) > 1), None):
        return f"Which do you mean, {' or '.join(unclear)}?"
    return (
        " ".join(
            f"I added {symbol} to your watchlist."
            if request.call("add_to_watchlist", symbol=symbol)["added"]
            else f"{symbol} is already on your watchlist."
            for symbol in request.symbols
        )
        or _WHICH
    )


def _trade_check(request: Request) -> Json:
    return request.call("guardrails_check", symbol=request.symbols[0], quantity=request.quantity)


def guardrails(request: Request) -> str:
    check = _trade_check(request) if request.quantity else request.call("guardrails_check")
    verdict = "is within your limits" if check["passed"] else "breaks your limits"
    if trade := check.get("trade"):
        return (
            f"That purchase {verdict}. It would cost {money(trade['amount'])}, and "
            f"{trade['symbol']} would be {trade['weight_after_pct']:.2f}% of the portfolio."
        )
    top = check["positions"][0]
    return (
        f"Your portfolio {verdict}. The largest position is {top['symbol']}, "
        f"at {top['weight_pct']:.2f}%."
    )


def _compliance(request: Request) -> Json:
    return request.call("compliance_check", symbol=request.symbols[0] if request.matches else None)


def wash_sales(request: Request) -> str:
    found = _compliance(request)
    if not found["wash_sales"]:
        return f"That was not a wash sale. You realized {outcome(found['net_realized_gain'])}."
    parts = [
        f"Your sale of {wash['symbol']} on {wash['sold']} was a wash sale: "
        f"{money(wash['disallowed_loss'])} of the loss is disallowed"
        + f", and {money(wash['allowed_loss'])} is still allowed" * request.has(r"\ballowed")
        + "."
        for wash in found["wash_sales"]
    ]
    if len(parts) > 1:
        parts.append(f"In all, {money(found['disallowed_loss'])} is disallowed.")
    return " ".join(parts) + " The rule is IRC §1091." * request.has("cite|source")


def gains_by_term(request: Request) -> str:
    found = _compliance(request)
    return (
        f"Short-term, you have {outcome(found['short_term_gain'])}. "
        f"Long-term, you have {outcome(found['long_term_gain'])}."
    )


def net_realized(request: Request) -> str:
    return f"Your net realized result is {outcome(_compliance(request)['net_realized_gain'])}."


def long_term_date(request: Request) -> str:
    return " ".join(
        f"Your {lot['symbol']} turns long-term on {lot['long_term_from']}, under IRC §1222."
        for lot in _compliance(request)["open_lots"]
    )


def harvest(request: Request) -> str:
    for top in request.call("compliance_check")["harvest_candidates"]:
        return (
            f"The top candidate is {top['symbol']}, with a loss of {money(top['unrealized_loss'])}."
        )
    return "You have no loss to harvest."


def income_tax(request: Request) -> str:
    income = request.amount("income is|income of|wages of|tax on")
    status = re.search(r"single|married filing \w+|head of household", request.text)
    if income is None or status is None:
        return "What is your income for the year, and what is your filing status?"
    short = request.amount("short-term gain of") or -(request.amount("short-term loss of") or 0)
    long = request.amount("long-term gain of")
    if request.has("my realized"):
        found = request.call("compliance_check")
        short, long = found["short_term_gain"], found["long_term_gain"]
    estimate = request.call(
        "tax_estimate",
        income=income,
        filing_status=status[0],
        deductions=request.amount("deductions of"),
        short_term_gain=short,
        long_term_gain=long,
    )
    if request.has("carries"):
        return (
            f"You can deduct {money(estimate['capital_loss_deducted'])} this year, and "
            f"{money(estimate['capital_loss_carried_over'])} carries over."
        )
    return (
        f"Your estimated federal tax is {money(estimate['tax'])}, on taxable income of "
        f"{money(estimate['taxable_income'])}."
        + f" Your marginal rate is {estimate['marginal_rate_pct']}%." * request.has("marginal")
        + " The rates are in IRC §1." * request.has("cite|source")
    )


# What a failure message says could not be done.
TOPICS: dict[Callable[[Request], str], str] = {
    record: "record that",
    price: "get the price",
    dividends: "get your dividends",
    cash: "get your cash balance",
}
