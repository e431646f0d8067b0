"""A small portfolio assistant to start from. It knows three things, so it fails most cases.

roughtape run assistant --agent examples/assistant_agent.py --layer golden --out runs
"""

import re


def answer(question, tools):
    """Called once for each message. For a conversation's memory, write a class named Agent."""
    if named := re.search(r"(?:price of|quote for) ([A-Z]\w+)", question):
        matches = tools.call("lookup_symbol", query=named[1]).get("matches")
        if not matches:
            return f"I couldn't find {named[1]}."
        quote = tools.call("get_market_data", symbol=matches[0]["symbol"])
        if "error" in quote:
            return f"I couldn't get a price. {quote['error']['message']}"
        return f"{quote['symbol']} is trading at ${quote['price']:,.2f}."
    if re.search("cash|total value", question):
        view = tools.call("get_portfolio_snapshot")
        if "error" in view:
            return f"I couldn't read your portfolio. {view['error']['message']}"
        return f"It is worth ${view['total_value']:,.2f}, of which ${view['cash']:,.2f} is cash."
    return {"text": "I don't know how to do that yet.", "confidence": 0.1}
