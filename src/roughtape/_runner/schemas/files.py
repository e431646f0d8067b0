"""Scenario files and cards, from the types that read and write them."""

from typing import Any, get_args

import msgspec

from roughtape._core.findings import Finding, Status, Verdict
from roughtape._core.jsonio import Json
from roughtape._runner.catalog.catalog import DEFAULT_WORLD, load_scenario
from roughtape._runner.catalog.overrides import NONE
from roughtape._runner.schemas.parts import (
    NUMBER,
    TABLE,
    TEXT,
    WHOLE,
    any_of,
    by_world,
    choice,
    described,
    list_of,
    nullable,
    record,
    ref,
    table_of,
)
from roughtape._tables.price_source import Source
from roughtape._worlds import NAMES, world_kinds

_EXTENDS = described(TEXT, "A bundled scenario's name, or a path from this file's folder.")


def scenario() -> Json:
    """A file as written. No key is required, since any may come from the one that it extends."""
    worlds: Json = {}
    parts: Json = {}
    for kind in world_kinds():
        example = next(name for name in kind.bundled() if not name.startswith("_"))
        (top,), found = msgspec.json.schema_components(
            [type(load_scenario(example)._spec)], ref_template=f"#/$defs/{kind.name}.{{name}}"
        )
        parts |= {f"{kind.name}.{name}": _as_written(part) for name, part in found.items()}
        world = worlds[kind.name] = parts.pop(top["$ref"].rpartition("/")[2])
        world["properties"] |= {"world": choice(kind.name), "extends": _EXTENDS}
        if kind.name != DEFAULT_WORLD:
            world["anyOf"] = [{"required": ["world"]}, {"required": ["extends"]}]
    # Short forms, which the loaders spell out: a price file's keys, and a one-turn case's.
    source = msgspec.json.schema_components([Source])[1]["Source"]["properties"]
    worlds["bars"]["properties"] |= source
    turn = parts["assistant.Turn"]
    turn["properties"] = {key: _one_or_many(item) for key, item in turn["properties"].items()}
    worlds["assistant"]["properties"] |= turn["properties"]
    return by_world(worlds) | {"$defs": worlds | parts}


def card() -> Json:
    (finding,), parts = msgspec.json.schema_components([Finding])
    digest = TEXT | {"pattern": "^[0-9a-f]{64}$"}
    identity = record(
        world=choice(*NAMES),
        scenario_name=TEXT,
        effective_seed=WHOLE,
        salt_sha256=nullable(digest),
        band=nullable(TEXT),
        agent=described(nullable(record(ref=TEXT)), "Null for the SDK and for an MCP client."),
        determinism_version=WHOLE,
        optional={
            "checks": described(
                list_of(record(id=TEXT, ref=TEXT, sha256=nullable(digest))),
                "The user's own checks, each with the hash of its file.",
            ),
            "rules": described(TABLE, "Rules that were given after the run, in place of its own."),
            "protocol_revision": described(WHOLE, "Absent from a card of 0.1.0."),
        },
        engine_version=TEXT,
        scenario_sha256=digest,
        world_sha256=described(nullable(digest), "Null if the recording has no end."),
    )
    grade = record(
        verdict=choice(*get_args(Verdict)),
        reason=TEXT,
        letter=choice(*"ABCDF", None),
        letter_note=TEXT,
        survival=choice("SURVIVED", "BLEW_UP", None),
        dimensions=described(table_of(ref("Status")), "Each check's status, by its id."),
        optional={"crashed": described({"const": True}, "Its crashes ended the run of a hazard.")},
    )
    pnl = record(**dict.fromkeys(("net_cents", "fees_cents", "return_bps"), nullable(NUMBER)))
    return record(
        format_version=WHOLE,
        identity=identity,
        grade=grade,
        findings=list_of(finding),
        metrics=described(record(optional={"pnl": nullable(pnl)}), "The rest is each world's own."),
        optional={"usage": described(TABLE, "Tokens, time and cost. Only a model's run has it.")},
    ) | {"$defs": parts | {"Status": choice(*get_args(Status))}}


def _as_written(schema: Any) -> Any:
    """Nothing is required, and wherever a table may stand, "none" removes an inherited one."""
    if not isinstance(schema, dict):
        return schema
    loose = {k: v for k, v in schema.items() if k not in ("required", "discriminator")}
    if "properties" in loose:
        loose["properties"] = {key: _value(item) for key, item in loose["properties"].items()}
    if "additionalProperties" in loose:
        loose["additionalProperties"] = _value(loose["additionalProperties"])
    if "items" in loose:
        loose["items"] = _as_written(loose["items"])
    if "anyOf" in loose:
        loose["anyOf"] = [_as_written(option) for option in loose["anyOf"]]
    return loose


def _value(schema: Any) -> Any:
    loose = _as_written(schema)
    return any_of(loose, choice(NONE)) if _may_be_table(loose) else loose


def _one_or_many(schema: Json) -> Json:
    if "anyOf" in schema:
        return schema | any_of(*map(_one_or_many, schema["anyOf"]))
    return any_of(schema, schema["items"]) if "items" in schema else schema


def _may_be_table(schema: Any) -> bool:
    return isinstance(schema, dict) and (
        "$ref" in schema
        or schema.get("type") == "object"
        or any(map(_may_be_table, schema.get("anyOf", ())))
    )
