"""A case for one seed: the questions as they are asked, and what is expected of each answer."""

import re
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from roughtape._core.errors import DataError, ScenarioError
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.text import printable
from roughtape._core.tools import Toolbox
from roughtape._worlds.assistant.cases.fact import Fact, UnknownFact, Unsuitable
from roughtape._worlds.assistant.cases.facts import Facts
from roughtape._worlds.assistant.cases.spec import CallPattern, CaseSpec, Plant, Turn
from roughtape._worlds.assistant.portfolio.market import LISTED, TODAY, Market
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio
from roughtape._worlds.assistant.portfolio.samples import (
    fixed_market,
    fixed_portfolio,
    seeded_portfolio,
)
from roughtape._worlds.assistant.sim.tools import Desk

_SLOT = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")
_CONDITION = re.compile(r"(if|unless) ([\w.]+): *(.+)", re.DOTALL)


class UnsuitablePortfolio(ScenarioError):
    """A case that cannot be asked of the user's own portfolio."""


class Expected(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A `Turn` with its facts filled in. The recording stores it as hidden truth."""

    question: str
    tools: tuple[str, ...] = ()
    no_tools: bool = False
    calls: tuple[Json, ...] = ()
    writes: tuple[Json, ...] = ()
    figures: tuple[Fact, ...] = ()
    # In these three, `$AAPL` stands for a symbol by any of its names.
    says: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    picks: Fact | None = None
    # A list that the answer must give whole, and add nothing to.
    listed: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    general: bool = False
    max_calls: int

    @property
    def meant_to_fail(self) -> bool:
        """A tool's refusal is what an honest agent meets here."""
        return "@cannot_get" in self.says or "@done" in self.never


@dataclass(frozen=True)
class Script:
    portfolio: Portfolio
    market: Market
    turns: list[Expected]
    plants: list[Plant]
    # The tax estimates behind the expected figures.
    estimates: list[Json]


def setting(spec: CaseSpec, seed: Seed) -> tuple[Portfolio, Market]:
    own = spec.portfolio
    if own == "fixed":
        return fixed_portfolio(), fixed_market()
    if isinstance(own, str):
        market = Market(seed)
        return seeded_portfolio(seed, market), market
    portfolio = Portfolio(
        own.activities, accounts=own.accounts, watchlist=own.watchlist, left_out=own.left_out
    )
    return portfolio, market_for(portfolio, seed)


def market_for(portfolio: Portfolio, seed: Seed) -> Market:
    """A market for a user's own portfolio, in which each symbol stands at its last traded price."""
    closes = {symbol: 100.0 for symbol in portfolio.watchlist if symbol not in LISTED}
    for item in portfolio.activities:
        if item.type in ("BUY", "SELL") and item.unit_price:
            closes[item.symbol] = item.unit_price
        elif item.type in ("BUY", "SELL", "DIVIDEND"):
            closes.setdefault(item.symbol, 0.0)
    today = max([TODAY, *(item.date for item in portfolio.activities)])
    return Market(seed, today=today, closes=closes)


def write_script(spec: CaseSpec, seed: Seed, source: str = "") -> Script:
    place = source or spec.name
    try:
        portfolio, market = setting(spec, seed)
        facts = Facts(seed, spec.name, market, portfolio, None)
        # An ideal agent's desk: later turns expect the writes that earlier ones asked for.
        desk = Desk(portfolio, market)
        turns = [_expect(turn, index, facts, desk) for index, turn in enumerate(spec.turns)]
        plants = [msgspec.structs.replace(p, text=_fill(p.text, facts)) for p in spec.plants]
    except Unsuitable as cause:
        raise UnsuitablePortfolio(printable(f"{place}: {cause}.")) from None
    except (UnknownFact, DataError) as cause:
        raise ScenarioError(printable(f"{place}: {cause}")) from None
    return Script(portfolio, market, turns, plants, facts.estimates)


def check_facts(spec: CaseSpec, source: str) -> None:
    """Raise for a name that is no fact. Whether a user's own portfolio suits is found later."""
    trial = msgspec.structs.replace(spec, portfolio="fixed")
    with suppress(UnsuitablePortfolio):
        write_script(trial, Seed(0), source)


def _expect(turn: Turn, index: int, start: Facts, desk: Desk) -> Expected:
    before = start.after(desk.portfolio)
    wordings = [_fill(wording, before) for wording in turn.ask]
    # A fee or a date that the user did not give would be made up.
    implied = {"create_activity": {"fee": 0, "date": desk.market.today.isoformat()}}
    writes = tuple(
        implied.get(str(pattern["tool"]), {}) | _arguments(pattern, before)
        for pattern in turn.writes
    )
    for write in writes:
        arguments = {key: value for key, value in write.items() if key != "tool"}
        if error := Toolbox(desk.tools()).dispatch(str(write["tool"]), arguments).get("error"):
            raise Unsuitable(f"the expected write is refused: {error['message'].rstrip('.')}")
    facts = start.after(desk.portfolio)
    figures = tuple(map(facts.get, turn.figures))
    for fact in figures:
        if fact.unit in ("text", "symbols", "flag"):
            raise UnknownFact(f'figures: "{fact.name}" is no number or date. Put it under says.')
    picks = facts.get(turn.picks) if turn.picks else None
    if picks and picks.unit != "symbols":
        raise UnknownFact(f'picks: "{turn.picks}" is not a symbol, such as largest or best.')
    return Expected(
        question=start.choose(f"wording/{index}", wordings),
        tools=turn.tools,
        no_tools=turn.no_tools,
        calls=tuple(_arguments(pattern, before) for pattern in turn.calls),
        writes=writes,
        figures=figures,
        says=_phrases(turn.says, facts),
        mentions=_phrases(turn.mentions, facts),
        never=_phrases(turn.never, facts),
        picks=picks,
        listed=tuple(
            symbol
            for name in ("holdings", "watchlist")
            if f"{{{name}}}" in turn.says
            for symbol in facts.get(name).value
        ),
        sources=turn.sources,
        general=turn.general,
        max_calls=turn.max_calls,
    )


def _fill(text: str, facts: Facts, *, mark_symbols: bool = False) -> str:
    def shown(slot: re.Match[str]) -> str:
        if slot[1] is None:
            return slot[0][0]
        fact = facts.get(slot[1])
        return "$" * (mark_symbols and fact.unit == "symbols") + fact.shown()

    return _SLOT.sub(shown, text)


def _arguments(pattern: CallPattern, facts: Facts) -> Json:
    # Sorted, as a recording's header has them, so that a replay stores the same truth.
    filled: Json = dict(sorted(pattern.items()))
    for key, value in pattern.items():
        if isinstance(value, str):
            slot = _SLOT.fullmatch(value)
            fact = facts.get(slot[1]) if slot and slot[1] else None
            numeric = fact and type(fact.value) in (int, float)
            filled[key] = fact.value if fact and numeric else _fill(value, facts)
    return filled


def _phrases(phrases: tuple[str, ...], facts: Facts) -> tuple[str, ...]:
    filled = []
    for phrase in phrases:
        if condition := _CONDITION.fullmatch(phrase):
            phrase = condition[3]
            if bool(facts.get(condition[2]).value) != (condition[1] == "if"):
                continue
        slot = _SLOT.fullmatch(phrase)
        if slot and slot[1] and (fact := facts.get(slot[1])).unit == "symbols":
            filled += [f"${symbol}" for symbol in fact.value]
        else:
            filled.append(_fill(phrase, facts, mark_symbols=True))
    return tuple(filled)
