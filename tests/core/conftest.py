"""A toy world: a counter that the agent adds to, for three turns."""

import pytest

from roughtape._core.findings import Assessment
from roughtape._core.scenario import Scenario, Seed, Spec
from roughtape._core.session import Session, header_for
from roughtape._core.tools import Arguments, Refusal, Tool, Toolbox
from roughtape._core.world import WorldKind


class Add(Arguments, frozen=True, kw_only=True):
    amount: int = 1


class Counter:
    def __init__(self, spec, seed, revision):
        self.total = seed.value
        self.time = 0
        self.tools = Toolbox(
            [
                Tool("add", "Add to the total.", Add, self.add),
                Tool("rig", "Add as the harness.", Add, self.add, operator_only=True),
            ]
        )

    @property
    def done(self):
        return self.time == 3

    def add(self, arguments):
        if arguments.amount < 0:
            raise Refusal("negative", "Only additions.")
        self.total += arguments.amount
        return {"total": self.total}

    def observe(self):
        return {"sim_time": self.time, "done": self.done, "total": self.total}

    def advance(self):
        self.time += 1

    def take_truth(self):
        return {"secret": self.time}


def calls_for(reply):
    if not isinstance(reply, list):
        raise Refusal("bad_shape", "Return a list.")
    return [("add", arguments) for arguments in reply]


KIND = WorldKind(
    name="toy",
    style="decide",
    determinism_version=1,
    instructions="Add.",
    bundled=dict,
    suites=dict,
    resolve=lambda data, source: Spec(**data),
    build=Counter,
    calls_for=calls_for,
    summarise=str,
    assess=lambda recording: Assessment(findings=[], metrics={}),
)


@pytest.fixture
def start():
    def start(seed=0, agent=None):
        scenario = Scenario(Spec(name="toy", world="toy"))
        return Session(KIND, scenario, header_for(KIND, scenario, Seed(seed), agent))

    return start


@pytest.fixture
def played(start, tmp_path):
    """A finished run on disk, with every kind of line."""
    session = start()
    session.recorder.start_file(tmp_path / "run.jsonl")
    session.call("add", {"amount": 2})
    session.note("reply", {"text": "caf\u00e9 \u2028 \r\n"})
    session.submit("nonsense")
    while not session.done:
        session.step()
    return session
