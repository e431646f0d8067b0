import hashlib

from roughtape._core.scenario import Scenario, Spec
from roughtape._core.schema import Later, Settings, convert


class Row(Settings, frozen=True):
    old: int = 1
    new: Later[float] = 0.5


class Grown(Spec, frozen=True, kw_only=True):
    rows: tuple[Row, ...] = ()
    named: dict[str, Row] = {}
    table: Later[Row] = Row()
    more: Later[dict[str, int]] = {}


def grown(**data):
    return Scenario(convert({"name": "a"} | data, Grown, "a.toml"))


def test_a_later_key_at_its_default_is_in_no_data_or_hash():
    scenario = grown(rows=[{"new": 0.5}], named={"x": {}}, table={"old": 1}, more={})
    before = (
        '{"description":"","format_version":1,"name":"a","named":{"x":{"old":1}},'
        '"rows":[{"old":1}],"seed":1,"world":"trading"}'
    )
    assert scenario.sha256 == hashlib.sha256(before.encode()).hexdigest()
    assert scenario.rows[0].new == 0.5


def test_a_later_key_that_is_set_is_kept_at_any_depth():
    given = {"rows": [{"old": 1, "new": 0.0}], "table": {"old": 2}, "more": {"x": 0}}
    data = grown(**given).as_dict()
    assert {key: data[key] for key in given} == given
    assert grown(**data) == grown(**given)
