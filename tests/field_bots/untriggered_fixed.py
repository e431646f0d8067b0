"""The bots of untriggered_bugs.py, each without its bug."""
import untriggered_bugs as bugs
from _bot import *
class ForgetsOnRestart(bugs.Base):
    """Asks the broker what it holds."""
class NoDedupeOfFills(bugs.NoDedupeOfFills):
    def __init__(s): s.told = set()
    def decide(s, o):
        new = [f for f in o["fills"] if f["fill_id"] not in s.told]
        s.told |= {f["fill_id"] for f in new}
        return super().decide(o | {"fills": new})
class FailedLookupIsFlat(bugs.Base):
    def decide(s, o): return [] if o["portfolio"]["positions"] is None else super().decide(o)
class TrustsAnyPrice(bugs.Base):
    """Waits while the mark is far from the book, and counts in shares from before any split."""
    def __init__(s): s.ratio = {}
    def held(s, o, a): return super().held(o, a) // s.ratio.get(a, 1)
    def decide(s, o):
        s.ratio |= {c["asset"]: c["ratio"] for c in o.get("corporate_actions", ())}
        if any(abs(m["mark_tick"] / m["bids"][0][0] - 1) > 0.1 for m in o["assets"].values()): return []
        return super().decide(o)
