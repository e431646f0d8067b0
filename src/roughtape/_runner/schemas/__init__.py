"""JSON Schemas of what crosses into other languages. `schemas/` in the repository holds copies."""

from roughtape._core.jsonio import Json
from roughtape._runner.schemas.contract import observation, orders
from roughtape._runner.schemas.files import card, scenario
from roughtape._runner.schemas.signoff import signoff

_MAKERS = {
    "observation": observation,
    "orders": orders,
    "scenario": scenario,
    "card": card,
    "signoff": signoff,
}


def json_schema(name: str) -> Json:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": f"roughtape {name}"} | _MAKERS[name]()
