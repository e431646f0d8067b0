"""JSON Schemas of what crosses into other languages. `schemas/` in the repository holds copies."""

from roughtape._core.jsonio import Json
from roughtape._runner.schemas.files import card, scenario
from roughtape._runner.schemas.observation import observation
from roughtape._runner.schemas.orders import orders

_MAKERS = {"observation": observation, "orders": orders, "scenario": scenario, "card": card}


def json_schema(name: str) -> Json:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": f"roughtape {name}"} | _MAKERS[name]()
