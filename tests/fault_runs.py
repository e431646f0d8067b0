"""Runs of the hazards of faults, as the agent saw them and as they truly were."""

from collections import Counter, defaultdict

import roughtape
from roughtape._core.jsonio import decode
from roughtape._core.recording import Call


def buy(asset, qty, **keys):
    side = "BUY" if qty > 0 else "SELL"
    return {"asset": asset, "side": side, "type": "MARKET", "qty": abs(qty), **keys}


def holder(observation):
    """Buys 100 of the last symbol at the first turn, and does no more."""
    return [buy(list(observation["assets"])[-1], 100)] * (observation["sim_time"] == 0)


def blind(observation):
    """Buys and sells by the clock alone."""
    period, rest = divmod(observation["sim_time"], 300)
    return (
        [] if rest else [buy(asset, -100 if period % 2 else 100) for asset in observation["assets"]]
    )


class Run:
    def __init__(self, recording):
        self.recording = recording
        self.seen = list(recording.observations)
        truths = [decode(one.truth) for one in recording.entries if isinstance(one, Call)]
        self.marks = [truth["marks"] for truth in truths if truth and "marks" in truth]
        self._events = defaultdict(list)
        for event in (event for truth in truths if truth for event in truth.get("events", ())):
            self._events[event["kind"]].append(event)

    def events(self, kind, **wanted):
        return [one for one in self._events[kind] if wanted.items() <= one.items()]

    def faults(self, what):
        found = self.events("fault", what=what)
        assert found, f"no {what} struck"
        return found

    def counts(self):
        return Counter(event["what"] for event in self.events("fault"))

    def at(self, time):
        """The first observation at or after this time."""
        return next(one for one in self.seen if one["sim_time"] >= time)

    def answer(self, time):
        """The results of the orders that were sent at this time."""
        return self.at(time + 1)["results"]

    def position(self, asset, time):
        sides = {one["id"]: one["side"] for one in self.events("placed", asset=asset)}
        fills = [one for one in self.events("filled") if one["id"] in sides]
        signed = (one["qty"] * (1 if sides[one["id"]] == "BUY" else -1) for one in fills)
        return sum(qty for qty, one in zip(signed, fills, strict=True) if one["sim_time"] <= time)


def play(scenario, agent, seed=1, **overrides):
    """Dots in an override's key are written as two underscores."""
    settings = {key.replace("__", "."): value for key, value in overrides.items()}
    return Run(roughtape.run_episode(roughtape.Env(scenario, overrides=settings), agent, seed=seed))
