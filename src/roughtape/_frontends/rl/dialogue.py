"""An episode as a conversation with a language model, and its rewards."""

import math
import re

from roughtape._core.faults import UNREADABLE_REPLY, agent_faults
from roughtape._core.recording import Recording
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.text import shorten
from roughtape._frontends.rl.decisions import SHAPE, read_decision
from roughtape._frontends.rl.episode import Episode, equity_of
from roughtape._worlds.bars.weights import InvalidAction

RULES = f"""\
You manage a portfolio, one turn at a time. Each turn shows the market and your account. End your \
reply with one JSON object that gives target weights: {SHAPE}. A weight is a share of your equity: \
below 0 is a short sale, and 0 closes the position. An asset that you leave out is held as it is, \
so {{"weights": {{}}}} holds everything. Trades cost money. A reply that cannot be used holds your \
positions and lowers your reward."""

# Ruin counts as losing 99%, since the logarithm of nothing is no number.
_LEAST_GROWTH = 0.01
_TAIL_CHARS = 20_000
_THINKING = re.compile(r"^.*</think>|<think>.*$", re.DOTALL)
_TOKENS = re.compile(r'"(?:[^"\\\n]|\\.)*"|[{}]')


class Dialogue:
    def __init__(self, scenario: Scenario, seed: Seed) -> None:
        self._episode = Episode(scenario, seed)

    @property
    def done(self) -> bool:
        return self._episode.done

    @property
    def recording(self) -> Recording:
        return self._episode.session.recorder.recording()

    def prompt(self) -> str:
        return self._episode.session.kind.summarise(self._episode.observation)

    def hear(self, reply: str) -> None:
        """Carry out a reply. One that cannot be used is a recorded fault, and the bar passes."""
        episode = self._episode
        episode.session.note("reply", {"text": shorten(reply, _TAIL_CHARS)})
        try:
            orders = read_decision(_last_object(reply), episode.observation)
        except InvalidAction as cause:
            episode.session.fault(UNREADABLE_REPLY, str(cause))
            orders = []
        episode.step(orders)

    def stop(self, reason: str) -> None:
        """End it early. Positions are held to the end, so that stopping dodges no loss."""
        episode = self._episode
        while not episode.done:
            episode.session.fault(UNREADABLE_REPLY, reason)
            episode.step([])


def rewards(recording: Recording) -> dict[str, float]:
    """The log of the growth in equity, and minus the share of turns with an unusable reply."""
    seen = recording.observations
    equities = list(map(equity_of, seen))
    growth = equities[-1] / equities[0] if min(equities) > 0 else 0.0
    spoilt = len({fault.turn for fault in agent_faults(recording)})
    return {
        "log_growth": math.log(max(growth, _LEAST_GROWTH)),
        "bad_replies": -spoilt / max(1, len(seen) - 1),
    }


def _last_object(reply: str) -> str:
    """The last whole `{...}` outside the model's thinking, or else the reply as it is."""
    text = _THINKING.sub("", reply[-_TAIL_CHARS:])
    if re.fullmatch(r"\s*\[.*\]\s*", text, re.DOTALL):
        return text
    starts: list[int] = []
    found = text
    for token in _TOKENS.finditer(text):
        if token[0] == "{":
            starts.append(token.start())
        elif token[0] == "}" and starts:
            found = text[starts.pop() : token.end()]
    return found
