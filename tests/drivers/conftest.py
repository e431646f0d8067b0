"""A world that only echoes, so that these tests are about the drivers alone."""

import sys
from contextlib import closing

import pytest

from roughtape._core.faults import agent_faults
from roughtape._core.recording import Call
from roughtape._core.scenario import Scenario, Seed, Spec
from roughtape._core.session import Session, header_for
from roughtape._core.tools import Arguments, Tool, Toolbox
from roughtape._core.world import WorldKind
from roughtape._drivers.drivers import make_driver
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.episode.loop import play


class Addends(Arguments, frozen=True):
    a: int
    name: int = 0


class Echo:
    def __init__(self, turns):
        self.time, self.turns = 0, turns
        add = Tool("add", "Add.", Addends, lambda args: {"sum": args.a + args.name})
        reply = Tool("reply", "Reply.", Arguments, lambda args: {}, checks_own_arguments=True)
        self.tools = Toolbox([add, reply])

    @property
    def done(self):
        return self.time >= self.turns

    def observe(self):
        return {"sim_time": self.time, "done": self.done, "question": "Why?"}

    def advance(self):
        self.time += 1

    def take_truth(self):
        return None


class Run:
    def __init__(self, recording):
        self.recording = recording
        self.faults = agent_faults(recording)
        self.codes = [fault.code for fault in self.faults]
        calls = [entry for entry in recording.entries if isinstance(entry, Call)]
        self.replies = [call.args["value"][0] for call in calls if call.call == "reply"]


@pytest.fixture
def drive(write, monkeypatch):
    """`drive(source)` runs the agent in that source, or with `ref`, or with a ready `driver`."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def drive(source=None, *, ref="bot.py", turns=3, style="decide", driver=None, **options):
        if source is not None:
            write("bot.py", source)
        kind = WorldKind(
            name="echo",
            style=style,
            determinism_version=1,
            instructions="",
            bundled=dict,
            suites=dict,
            resolve=None,
            build=lambda spec, seed, revision: Echo(turns),
            calls_for=lambda reply: [("reply", {"value": [reply]})],
            summarise=str,
            assess=None,
        )
        scenario = Scenario(Spec(name="echo"))
        with closing(driver or make_driver(AgentSpec(ref, **options), kind)) as driver:
            header = header_for(kind, scenario, Seed(987654321, "pepper"), driver.identity())
            session = Session(kind, scenario, header)
            driver.start(session)
            play(session, driver)
        return Run(session.recorder.recording())

    return drive
