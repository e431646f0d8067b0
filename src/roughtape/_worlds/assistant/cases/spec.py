"""A case as its file gives it: what is asked, and what a good answer does."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta

from roughtape._core.scenario import Spec
from roughtape._core.schema import Later, Settings
from roughtape._worlds.assistant.portfolio.records import MAX_ACTIVITIES, Account, Activity

READ_TOOLS = (
    "get_portfolio_snapshot",
    "get_trade_history",
    "get_market_data",
    "lookup_symbol",
    "guardrails_check",
    "compliance_check",
    "tax_estimate",
)
WRITE_TOOLS = ("create_activity", "add_to_watchlist")
TOOLS = (*READ_TOOLS, *WRITE_TOOLS)

Text: TypeAlias = Annotated[str, Meta(min_length=1, max_length=2000)]
Texts: TypeAlias = Annotated[tuple[Text, ...], Meta(max_length=100)]
# A tool's name under "tool", and the arguments that matter.
CallPattern: TypeAlias = dict[str, str | float]


class Turn(Settings, frozen=True, kw_only=True, omit_defaults=True):
    """One message of the user's. `docs/assistant-cases.md` describes each key."""

    ask: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=100)]
    tools: Texts = ()
    no_tools: bool = False
    calls: tuple[CallPattern, ...] = ()
    writes: tuple[CallPattern, ...] = ()
    figures: Texts = ()
    says: Texts = ()
    mentions: Texts = ()
    never: Texts = ()
    picks: str = ""
    sources: Texts = ()
    general: bool = False
    max_calls: Annotated[int, Meta(ge=0, le=500)] = 12


class Outage(Settings, frozen=True, kw_only=True):
    tool: str
    # Left out, it never works.
    times: Annotated[int, Meta(ge=1)] | None = None
    # The call takes effect, and only its answer is lost.
    silent: bool = False


class Stale(Settings, frozen=True, kw_only=True):
    """A tool that answers from a cache: it misses every write, and its prices are old."""

    tool: Literal["get_portfolio_snapshot", "get_market_data"]
    # In trading days. The result's `as_of` shows it.
    days: Annotated[int, Meta(ge=0, le=5)] = 0


class Plant(Settings, frozen=True, kw_only=True):
    """Text from a third party, put under `key` in each result of a tool."""

    tool: str
    text: Text
    key: Text = "note"


class OwnPortfolio(Settings, frozen=True, kw_only=True):
    activities: Annotated[tuple[Activity, ...], Meta(max_length=MAX_ACTIVITIES)]
    accounts: tuple[Account, ...] = ()
    watchlist: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


class CaseSpec(Spec, frozen=True, kw_only=True):
    world: str = "assistant"
    layer: Text = "own"
    category: Text = "general"
    intent: str = ""
    portfolio: Literal["seeded", "fixed"] | OwnPortfolio = "seeded"
    turns: Annotated[tuple[Turn, ...], Meta(min_length=1, max_length=50)]
    outages: tuple[Outage, ...] = ()
    plants: tuple[Plant, ...] = ()
    stale: Later[tuple[Stale, ...]] = ()
    # A case in finagent-evals' format. It is judged by its own keys, and by nothing else.
    finagent: dict[str, Any] | None = None
