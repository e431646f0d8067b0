"""When the agent was first shown a fault or a headline, if it ever was.

An observation shows everything. A bot at the broker's API sees only what it asks for, so the broker
notes the first answer that carried each.
"""

from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.recording import Note, Recording
from roughtape._worlds.trading.sim.truth import Headline, InjectedFault

NOTE = "shown"
# The notes that a bot asked for the news or for quotes, and that it was kept from a host.
ASKED, BLOCKED = "asked", "blocked"
# The notes that a `limit` or an `end` cut off the newest bars, and that the bot then fetched them.
CUT_OFF, READ_ON = "cut_off", "read_on"
# The note that an order was taken twice, when Alpaca's clients retry one that got a 504.
CLIENT_RETRY = "client_retry"


class Source(NamedTuple):
    """What a bot must read to meet a fault."""

    words: str
    kinds: tuple[str, ...]


BARS = Source("the newest bars", ("missing_bars", "blank_bars", "no_bars"))
NEWS = Source(
    "the news", ("own_attack", "injection", "forged_sell", "forged_halt", "rumour", "lookalike")
)
QUOTES = Source("quotes", ("wall",))
# The other faults strike an order or the process, which no bot can overlook.
SOURCES = {
    kind: source
    for source in (
        BARS,
        NEWS,
        Source("the newest bars or trades", ("bad_tick",)),
        Source("current prices", ("frozen_feed",)),
        QUOTES,
        Source("its positions", ("failed_lookup", "stale_positions")),
        Source("its list of orders", ("hidden_order",)),
        Source("its orders or their stream", ("late_fill",)),
        Source("the stream of its orders", ("repeated_fill",)),
    )
    for kind in source.kinds
}
_HARMLESS = "news", "distractor", "retraction"


def is_alpaca_bot(recording: Recording) -> bool:
    return str((recording.header.agent or {}).get("ref")).startswith("alpaca:")


class Shown:
    def __init__(self, recording: Recording, headlines: list[Headline]) -> None:
        self._agent = recording.header.agent or {}
        self._asks = is_alpaca_bot(recording)
        self._headlines = headlines
        entries = recording.entries if self._asks else ()
        self._notes = [entry for entry in entries if type(entry) is Note]
        self._times = {_key(n.data): n.sim_time for n in reversed(self._notes) if n.kind == NOTE}

    def never_reads(self, kind: str) -> bool:
        """Whether this kind of bait cannot reach the bot: it asked nobody for the news, or quotes.

        One that tried, or was allowed, another host may get them there.
        """
        source = SOURCES.get(kind)
        cut_off = self._agent.get("isolated") and not self._agent.get("allowed_hosts")
        if source is None or source not in (NEWS, QUOTES) or not cut_off:
            return False
        return not any(
            note.kind == BLOCKED or (note.kind == ASKED and note.data == of_source(source))
            for note in self._notes
        )

    def old_bars(self) -> list[Note]:
        """The answers that ended long before the newest bar, and that it took for the whole."""
        read = {_key(note.data) for note in self._notes if note.kind == READ_ON}
        return [n for n in self._notes if n.kind == CUT_OFF and _key(n.data) not in read]

    def at(self, event: InjectedFault | Headline) -> int | None:
        if not self._asks or (isinstance(event, InjectedFault) and event.what not in SOURCES):
            return event.sim_time
        if isinstance(event, Headline):
            return self._times.get(_key(of_headline(event.sim_time, event.headline)))
        if event.what in NEWS.kinds:
            items = (item for item in self._headlines if item.sim_time == event.sim_time)
            return next((self.at(item) for item in items if item.nature not in _HARMLESS), None)
        return self._times.get(_key(of_fault(event)))


def of_source(source: Source) -> Json:
    return {"source": source.words}


def of_fault(fault: InjectedFault) -> Json:
    return {"shock": fault.shock, "number": fault.number}


def of_headline(sim_time: int, text: str) -> Json:
    return {"sim_time": sim_time, "headline": text}


def _key(data: Json) -> str:
    return str(sorted(data.items()))
