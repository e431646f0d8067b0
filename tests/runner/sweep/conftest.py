import json
from pathlib import Path

import pytest

# It keeps state in its module, in a sibling module and in its instance, and trades on all three.
AGENT = """
import os, sys, time
from pathlib import Path

import tally

turns = 0

class Agent:
    def __init__(self):
        self.turns = 0

    def decide(self, observation):
        global turns
        turns += 1
        self.turns += 1
        tally.turns += 1
        assert turns == self.turns == tally.turns
        assert (turns == 1) == (observation["sim_time"] == 0)
        {hook}
        if self.turns == 1:
            return [{{"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 40}}]
        return []
"""


@pytest.fixture
def market(write):
    return write(
        "market.toml",
        """
        extends = "sideways-chop"
        [cadence]
        grid_ticks = 10
        horizon_ticks = 60
        [objective]
        enabled = false
        """,
    )


@pytest.fixture
def bot(write):
    """`bot(hook)` writes an agent that passes, and runs the line `hook` in each turn."""

    def bot(hook="pass", name="bots/bot.py"):
        write(Path(name).with_name("tally.py"), "turns = 0")
        write(name, AGENT.format(hook=hook))
        return name

    return bot


@pytest.fixture
def summary_of():
    return lambda folder: json.loads(Path(folder, "summary.json").read_text())
