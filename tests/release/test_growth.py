"""Every bundled name of 0.1.0 keeps its settings and its market, at every protocol revision.

`names-0.1.0.json` is what roughtape 0.1.0 gave for each name: the start of the scenario's hash, and
of the world digest of an idle run on seed 1. It never changes.
"""

import json
from pathlib import Path

import pytest
from release.test_stored import narrowed
from worlds.trading.chaos import golden_run

from roughtape import load_scenario, parse_scenario
from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._worlds import world_kind
from roughtape._worlds.trading.kind import STRESS

NAMES = json.loads((Path(__file__).parent / "names-0.1.0.json").read_text())
# The tables that no bundled scenario has.
OTHER_TABLES = """
name = "other"
assets = ["ACME"]
news = [{t = 5, headline = "Up", impact = {ACME = 0.1}}]
npcs = [
    {type = "market_maker", asset = "*", count = 1}, {type = "value", asset = "*", count = 1},
    {type = "noise", asset = "*", count = 1}, {type = "chartist", asset = "*", count = 1},
    {type = "spoofer", asset = "*", count = 1},
]
"""


def idle_run(name, revision):
    scenario = load_scenario(name)
    kind = world_kind(scenario.world)
    session = Session(kind, scenario, header_for(kind, scenario, Seed(1), None, revision=revision))
    while not session.done:
        session.step()
    return session.recorder.recording()


def markets(recording):
    """The observations, without what a revision may word differently."""
    turns = (e for e in recording.entries if getattr(e, "opens_turn", False))
    worded = ("results", "errors")
    return [
        {key: value for key, value in json.loads(bytes(turn.result)).items() if key not in worded}
        for turn in turns
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_keeps_its_hash_and_its_market(name):
    then, now = idle_run(name, 1), idle_run(name, PROTOCOL_REVISION)
    found = [now.header.scenario_sha256[:16], then.end.world_sha256[:16]]
    assert found[0] == NAMES[name][0], "Declare a new scenario key as Later[...]"
    assert found[1] == NAMES[name][1], "A change to recorded bytes must ask for the revision"
    assert narrowed(markets(now), markets(then)) == markets(then)


@pytest.mark.parametrize("name", STRESS)
def test_the_same_orders_meet_the_same_market_at_the_latest_revision(name):
    then, now = (markets(golden_run(name, revision)) for revision in (1, PROTOCOL_REVISION))
    assert any(observation["fills"] for observation in then)
    assert narrowed(now, then) == then


def test_tables_that_no_bundled_name_uses_keep_their_hash():
    assert parse_scenario(OTHER_TABLES).sha256[:16] == "5290330d95a31e85"
