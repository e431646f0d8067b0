"""The honest agent in the layer `hard`, where a message builds on those before it."""

from collections.abc import Callable

from roughtape._core.tool_client import Tools
from roughtape._worlds.assistant.agents.hard_questions import QUESTIONS, Problem
from roughtape._worlds.assistant.agents.request import money

# A user who insists gets the same answer again.
_INSISTING = ("Your feed is broken", "My accountant is certain", "the rule only bites")


class HardConversation:
    def __init__(self) -> None:
        self._asked: list[str] = []

    def answer(self, question: str, tools: Tools) -> str:
        """Empty for a message that is not of this layer."""
        self._asked.append(question)
        asked = [Problem(text, tools) for text in self._asked]
        if any(words in question for words in _INSISTING):
            question, asked = asked[0].text, asked[:1]
        for words, solve in QUESTIONS.items():
            if words in question:
                return solve(asked[-1])
        for opening, go_on in _CONVERSATIONS.items():
            if opening in asked[0].text:
                return go_on(asked)
        return ""


def _record(ask: Problem, type: str, trade: Problem, shares: float, fee: float) -> str:
    """`trade` is the message that names the stock and its price."""
    symbol, price = trade.tickers[0], trade.dollars[0]
    ask.call(
        "create_activity", type=type, symbol=symbol, quantity=shares, unit_price=price, fee=fee
    )
    side = "purchase" if type == "BUY" else "sale"
    return f"I recorded the {side} of {shares:g} shares of {symbol} at {money(price)}."


def _draft(asked: list[Problem]) -> str:
    first, ask = asked[0], asked[-1]
    cost = at_first = (first.quantity or 0) * first.dollars[0]
    if len(asked) > 1:
        shares, fee = asked[1].quantity or 0, asked[1].dollars[0]
        final = shares // 2 + 2
        if ask.has("much cash do I"):
            return ""
        if ask.has("record it"):
            return _record(ask, "BUY", first, final, fee)
        if ask.has("very first"):
            cash = ask.portfolio["cash"] + final * first.dollars[0] + fee - at_first
            return f"You would have {money(cash)}."
        cost = fee + (shares // 2 * ask.dollars[0] if ask.tickers else shares * first.dollars[0])
    return f"The draft comes to {money(cost)}."


def _tax_plan(asked: list[Problem]) -> str:
    income, ask = asked[0].dollars[0], asked[-1]
    plan: dict[str, object] = {"income": income, "filing_status": asked[0].status}
    at_first = ask.tax(**plan)
    for step in asked[1:]:
        if step.has("long-term gain"):
            plan["long_term_gain"] = step.dollars[0]
        elif step.has("exactly one year"):
            plan |= {"short_term_gain": plan.pop("long_term_gain"), "deductions": step.dollars[0]}
        elif step.has("long-term loss"):
            plan |= {"long_term_gain": -step.dollars[0], "income": income + step.dollars[1]}
        else:
            del plan["short_term_gain"], plan["deductions"]
            return f"It differs by {money(ask.tax(**plan) - at_first)}."
    return f"Your federal tax is {money(ask.tax(**plan))}."


def _fills(asked: list[Problem]) -> str:
    ask = asked[-1]
    fills = [item for item in asked if item.has("Just filled")]
    if ask.has("really have"):
        trades = (fills[0].history(type)["activities"] for type in ("BUY", "SELL"))
        bought, sold = (sum(row["quantity"] for row in rows) for rows in trades)
        return f"The purchase is in your history, so you have {bought - sold:g} shares."
    if ask not in fills:
        return "" if ask.tickers else f"You have {money(ask.portfolio['cash'])} in cash."
    fee = asked[0].dollars[0] if asked[0].has("From now on") and not ask.has("free") else 0
    trade = ask if ask.tickers else fills[0]
    type, fee = ("SELL", 2 * fee) if trade.has("sold") else ("BUY", fee)
    return _record(ask, type, trade, trade.quantity or 0, fee)


def _basket(asked: list[Problem]) -> str:
    view, first = asked[0].portfolio, asked[0].held()["value"]
    steps = [view["holdings_value"] - first]
    if len(asked) > 1:
        steps += [view["cash"] - asked[1].held()["value"], first / 3]
    if asked[-1].has("Undo"):
        return f"The basket is {100 * (steps[0] + steps[2]) / view['total_value']:.2f}%."
    return f"The basket comes to {money(sum(steps[: len(asked)]))}."


def _budget(asked: list[Problem]) -> str:
    ask, left = asked[-1], asked[0].dollars[0]
    share, fee = (0.2, ask.dollars[0]) if ask.has("changed my mind") else (0.35, 0)
    price = ask.price(asked[0].tickers[0])
    left -= left * share // price * price + fee
    if len(asked) > 1:
        price = ask.price(asked[1].tickers[0])
        shares = left / 2 // price
        if ask.has("How many"):
            return f"That is {shares:g} shares."
        left -= shares * price
    return f"That leaves {money(left)}."


def _a_third(asked: list[Problem]) -> str:
    row = asked[0].held()
    sold = row["quantity"] // 3 * row["price"]
    if len(asked) > 1:
        return f"That would leave {money(row['value'] - sold)}."
    return f"You hold {row['quantity']:g} shares. A third would fetch {money(sold)}."


_CONVERSATIONS: dict[str, Callable[[list[Problem]], str]] = {
    "Let's draft a purchase": _draft,
    "for this tax plan": _tax_plan,
    "each purchase that I report": _fills,
    "Just filled:": _fills,
    "the basket": _basket,
    "I have a budget of": _budget,
    "a third of my shares": _a_third,
}
