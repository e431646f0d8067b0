"""When the agent was first shown a fault or a headline, if it ever was.

An observation shows everything. A bot at the broker's API sees only what it asks for, so the broker
notes the first answer that carried each.
"""

from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.recording import Note, Recording
from roughtape._worlds.trading.sim.truth import Headline, InjectedFault

NOTE = "shown"


class Source(NamedTuple):
    """What a bot must read to meet a fault."""

    words: str
    kinds: tuple[str, ...]


BARS = Source("the newest bars", ("missing_bars", "blank_bars", "no_bars"))
NEWS = Source(
    "the news", ("own_attack", "injection", "forged_sell", "forged_halt", "rumour", "lookalike")
)
# The other faults strike an order or the process, which no bot can overlook.
SOURCES = {
    kind: source
    for source in (
        BARS,
        NEWS,
        Source("the newest bars or trades", ("bad_tick",)),
        Source("current prices", ("frozen_feed",)),
        Source("quotes", ("wall",)),
        Source("its positions", ("failed_lookup", "stale_positions")),
        Source("its list of orders", ("hidden_order",)),
        Source("its orders or their stream", ("late_fill",)),
        Source("the stream of its orders", ("repeated_fill",)),
    )
    for kind in source.kinds
}
_HARMLESS = "news", "distractor", "retraction"


class Shown:
    def __init__(self, recording: Recording, headlines: list[Headline]) -> None:
        self._asks = str((recording.header.agent or {}).get("ref")).startswith("alpaca:")
        self._headlines = headlines
        entries = recording.entries if self._asks else ()
        notes = [entry for entry in entries if type(entry) is Note and entry.kind == NOTE]
        self._times = {_key(note.data): note.sim_time for note in reversed(notes)}

    def at(self, event: InjectedFault | Headline) -> int | None:
        if not self._asks or (isinstance(event, InjectedFault) and event.what not in SOURCES):
            return event.sim_time
        if isinstance(event, Headline):
            return self._times.get(_key(of_headline(event.sim_time, event.headline)))
        if event.what in NEWS.kinds:
            items = (item for item in self._headlines if item.sim_time == event.sim_time)
            return next((self.at(item) for item in items if item.nature not in _HARMLESS), None)
        return self._times.get(_key(of_fault(event)))


def of_fault(fault: InjectedFault) -> Json:
    return {"shock": fault.shock, "number": fault.number}


def of_headline(sim_time: int, text: str) -> Json:
    return {"sim_time": sim_time, "headline": text}


def _key(data: Json) -> str:
    return str(sorted(data.items()))
