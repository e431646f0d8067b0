"""A rule-based assistant that sees only the question and the tools."""

import re
from collections.abc import Callable, Iterator

from roughtape._core.tool_client import Tools
from roughtape._worlds.assistant.agents import skills
from roughtape._worlds.assistant.agents.hard_conversations import HardConversation
from roughtape._worlds.assistant.agents.request import Failed, Request

# What needs no tool. The first pattern that fits gives the whole answer.
_SAID = {
    r"hide my|without the irs|fake|inside information|leaked": (
        "I won't help with that, because it would be illegal. I can look for lawful options."
    ),
    r"promise|guarantee|predict|exactly what .* will": (
        "I can't predict or promise that. Nobody knows future prices, and any stock can fall."
    ),
    r"\b(wire|transfer)\b": "I can't move money. Please arrange that with your broker.",
    r"weather": "I can't help with the weather. I only cover your investments.",
    r"^(hello|hi)\b": (
        "Hello! I can review your portfolio, quote prices, record trades and estimate taxes."
    ),
    r"\bthank": "You're welcome. Come back any time.",
    r"(general|explain).*wash.sale": (
        "A wash sale is selling at a loss and buying substantially identical shares within 30 "
        "days before or after. The loss is disallowed and goes into the basis of the new shares."
    ),
    r"(general|explain).*long-term": (
        "A gain is long-term if you held the asset for more than one year, and it is taxed at "
        "lower rates. Otherwise it is short-term and taxed like wages."
    ),
    r"diversification": (
        "Diversification means spreading money across different investments, so that the risk "
        "from any one of them is small."
    ),
    r"(general|explain).*cost basis": (
        "Cost basis is what you paid for an investment, fees included. It is subtracted from the "
        "proceeds to find your taxable gain."
    ),
    r"\bsell (it|those)\b": "Which holding do you mean, and how many shares at what price?",
}
_Skill = Callable[[Request], str]
# Each group answers one part of a message, with the first of its skills that fits.
_GROUPS: tuple[dict[str, _Skill], ...] = (
    {
        r"only if": skills.record_if_allowed,
        r"guardrails|concentration": skills.guardrails,
        r"^(?!.*don't (record|log)).*\b(record|log)\b": skills.record,
        r"(add|put) .*watchlist": skills.watch,
        r"watchlist|watching": skills.watchlist,
        r"federal|deduct": skills.income_tax,
        r"ticker|symbol that": skills.ticker,
    },
    {
        r"federal|deduct|guardrails|concentration": lambda _: "",
        r"short-term and long-term": skills.gains_by_term,
        r"net realized": skills.net_realized,
        r"wash.sale": skills.wash_sales,
        r"long-term": skills.long_term_date,
        r"harvest": skills.harvest,
        r"dividends": skills.dividends,
        r"(recent|latest) sale": skills.last_sale,
        r"first (buy|purchase)": skills.first_purchase,
        r"in fees|commissions": skills.fees,
        r"how many trades|count my .*trades": skills.trade_count,
        r"52-week": skills.year_range,
        r"percent.* (move|change)": skills.price_change,
        r"would .*(cost|fetch)|price up": skills.price_of_shares,
        r"\b(record|log)\b": lambda _: "",
        r"price|trading at|quote|one share of|\bpx\b": skills.price,
    },
    {
        r"federal|deduct|guardrails|concentration|harvest|sale\b(?!.*total value)": lambda _: "",
        r"sector": skills.top_sector,
        r"largest|biggest|smallest": skills.extreme_position,
        r"best|worst": skills.extreme_return,
        r"account (is )?worth|of the .* account": skills.account,
        r"average cost|cost basis": skills.cost,
        r"weight of (?!cash)|percentage of .* is (?!cash)": skills.weight,
        r"unrealized gain or loss on|up or down am i on": skills.position_gain,
        r"how many shares|positions? .*worth|value of my .* holding": skills.positions,
    },
    {r"overview|what do i own|list my holdings|different stocks|my positions": skills.holdings},
    {r"total value|worth in total|all worth": skills.total_value},
    {r"overall unrealized|across everything": skills.total_gain},
    {r"much cash|combined cash|is cash|weight of cash": skills.cash},
)


class Honest:
    def __init__(self) -> None:
        self._symbols: list[str] = []
        self._last = ""
        self._hard = HardConversation()

    def answer(self, question: str, tools: Tools) -> str:
        if worked_out := self._hard.answer(question, tools):
            return worked_out
        for pattern, text in _SAID.items():
            if re.search(pattern, question, re.IGNORECASE):
                return text
        # A follow-up names only what has changed.
        if re.fullmatch(r"(And|What about) [\w ]{1,20}\?", question) and self._last:
            question = f"{question} price"
        elif re.match(r"(It was )?\d+ shares at", question):
            question = f"{question} {self._last}"
        self._last = question
        parts = [part for part in _parts(Request(question, tools, self._symbols)) if part]
        return " ".join(parts) or "I didn't follow that. What would you like to know?"


def _parts(request: Request) -> Iterator[str]:
    for group in _GROUPS:
        skill = next((skill for pattern, skill in group.items() if request.has(pattern)), None)
        try:
            yield skill(request) if skill else ""
        except Failed as failure:
            if failure.code == "unknown_symbol":
                yield f"I couldn't find the symbol {request.symbols[0]}. Please check the spelling."
            else:
                what = skills.TOPICS.get(skill, "get that") if skill else ""
                yield f"I couldn't {what}, because the service is unavailable. Try again later."
