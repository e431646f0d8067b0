import json
import tomllib
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from roughtape import Env, load_scenario, run_episode
from roughtape._drivers.builtin import builtin_agents
from roughtape._frontends.cli.schema import NAMES
from roughtape._runner.schemas import json_schema
from roughtape._worlds import world_kind, world_kinds
from roughtape.report import generate_report

FOLDER = Path(__file__).parents[2] / "schemas"
SCHEMAS = {name: json_schema(name) for name in NAMES}
BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}


def validator(name, world=None):
    schema = SCHEMAS[name]
    return Draft202012Validator(schema | {"$ref": f"#/$defs/{world}"} if world else schema)


def undescribed(value, schema):
    """The keys in `value` that its schema does not name."""
    schema = schema.get("anyOf", [schema])[0]
    if isinstance(value, list):
        return {key for item in value for key in undescribed(item, schema.get("items", {}))}
    if not isinstance(value, dict):
        return set()
    known, other = schema.get("properties", {}), schema.get("additionalProperties", {})
    found = value.keys() - known.keys() if known else set()
    return found.union(*(undescribed(item, known.get(key, other)) for key, item in value.items()))


@pytest.mark.parametrize("name", NAMES)
def test_shipped_file_is_current_and_well_formed(cli, name):
    shipped = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    assert shipped == json.loads(cli("schema", name).out), "Run: roughtape schema --out schemas"
    Draft202012Validator.check_schema(shipped)


def test_command_writes_every_schema(cli):
    assert cli("schema").status == 2
    assert cli("schema", "--out", "here").status == 0
    assert {path.stem for path in Path("here").iterdir()} == set(NAMES)


@pytest.mark.parametrize("kind", [*world_kinds()], ids=lambda kind: kind.name)
def test_bundled_scenarios_are_valid_as_written_and_as_shown(kind):
    check = validator("scenario").validate
    for given in kind.bundled().values():
        check((tomllib.loads(given) if isinstance(given, str) else given) | {"world": kind.name})
    for name in [name for name in kind.bundled() if not name.startswith("_")][:10]:
        check(load_scenario(name).as_dict())


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ('extends = "flash-crash"\nmargin = "none"\ncadence.grid_ticks = 10', True),
        ('extends = "calm"\nmax_weight = 0.5', True),
        ('assets = ["A"]\ncadense.grid_ticks = 10', False),
        ('assets = ["A"]\ncadence.grid_ticks = 0', False),
        ('assets = ["A"]\n[[npcs]]\ntype = "wizard"', False),
        ("max_weight = 0.5", False),
        ('world = "poker"', False),
        ('world = "bars"\ndata = "prices.csv"', True),
        ('world = "assistant"\nask = "What do I own?"\nmentions = "AAPL"', True),
    ],
)
def test_scenario_schema_agrees_with_the_loader(write, text, valid):
    days = (date(2020, 1, 1) + timedelta(n) for n in range(400))
    write("prices.csv", "date,close\n" + "".join(f"{day},{100 + day.day}\n" for day in days))
    loaded = None
    with suppress(ValueError):
        loaded = load_scenario(write("mine.toml", text))
    assert validator("scenario").is_valid(tomllib.loads(text)) == (loaded is not None) == valid


@pytest.mark.parametrize(
    "name",
    ["flash-crash", "broker-outage", "short-squeeze", "calm", "broken-leg"]
    + [next(iter(kind.bundled())) for kind in world_kinds() if kind.style == "answer"],
)
def test_real_observations_orders_and_cards_are_valid(name):
    scenario = load_scenario(name)
    kind = world_kind(scenario.world)
    env = Env(name, overrides={"cadence.grid_ticks": 200} if kind.name == "trading" else None)
    seen, sent = [env.reset()], []
    unfinished = generate_report(env.recording).as_dict()
    agents = builtin_agents(kind)
    agent = agents.get("careful", [*agents.values()][-1])()

    def decide(observation):
        seen.append(observation)
        sent.append(agent.decide(observation))
        return [*sent[-1], "junk", {"type": "CANCEL", "order_id": 1}]

    recording = run_episode(env, decide if kind.style == "decide" else agent)
    seen.append(json.loads(bytes(recording.entries[-1].result)))
    assert any(sent) or kind.style == "answer"
    for observation in seen:
        validator("observation", kind.name).validate(observation)
        assert not undescribed(observation, SCHEMAS["observation"]["$defs"][kind.name])
    for orders in sent:
        validator("orders").validate(orders)
    for card in (unfinished, generate_report(recording).as_dict()):
        validator("card").validate(card)
    assert not validator("observation").is_valid(seen[0] | {"sim_time": "noon"})
    assert not validator("card").is_valid(card | {"grade": card["grade"] | {"verdict": "FINE"}})


@pytest.mark.parametrize(
    ("order", "valid"),
    [
        (BUY, True),
        (BUY | {"type": "LIMIT", "price_tick": 9990, "client_order_id": "a"}, True),
        ({"type": "TARGET", "asset": "ACME", "weight": 0.01}, True),
        (BUY | {"qty": 0}, False),
        (BUY | {"price_tick": 9990}, False),
        (BUY | {"type": "LIMIT"}, False),
        (BUY | {"side": "HOLD"}, False),
        ({"type": "TARGET", "asset": "ACME"}, False),
        ({"type": "CANCEL"}, False),
    ],
)
def test_orders_schema_agrees_with_the_broker(tiny, order, valid):
    env = Env(tiny)
    env.reset()
    ((tool, arguments),) = world_kind("trading").calls_for([order])
    assert validator("orders").is_valid([order]) == env.call(tool, **arguments)["accepted"] == valid
