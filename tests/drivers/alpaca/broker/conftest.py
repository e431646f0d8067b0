import pytest
from broker_calls import STILL, Calls


@pytest.fixture
def start():
    """`start(scenario)` opens a broker, and `start(fault=KIND)` one with that fault due."""
    opened = []

    def start(scenario=STILL, fault=None, count=1, at=0.0, **overrides):
        if fault:
            shock = {"type": "fault", "fault": fault, "count": count}
            overrides["shocks"] = {"it": shock | {"start_frac": [at, at]}}
        opened.append(Calls(scenario, **overrides))
        return opened[-1]

    yield start
    for calls in opened:
        calls.close()


@pytest.fixture
def api(start):
    return start()
