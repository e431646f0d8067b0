from collections import UserDict
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roughtape._core.bounded_json import MAX_DEPTH, MAX_ITEMS, to_bounded_json
from roughtape._core.jsonio import decode, encode

keys = st.text(st.characters(codec=None), max_size=3) | st.integers()
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.binary(max_size=3) | st.decimals() | keys,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


def assert_plain(value):
    once = to_bounded_json(value)
    assert encode(to_bounded_json(once)) == encode(once)
    assert decode(encode(once)) == once
    assert len(encode(once)) < 5_000_000


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(values)
def test_plain_data_is_a_fixed_point_that_json_holds(value):
    assert_plain(value)


def refuse(*_):
    raise RuntimeError


def cycle():
    value = []
    value += [value] * 50
    return value


def nested(value, depth):
    return nested([value], depth - 1) if depth else value


HOSTILE = {
    "cycle": cycle,
    "deep": lambda: nested(np.array([[1.5]]), MAX_DEPTH - 1),
    "long": lambda: [0] * (MAX_ITEMS * 2),
    "much text": lambda: ["x" * 10**6] * 200,
    "long keys": lambda: {f"{n}" + "x" * 10**5: 0 for n in range(200)},
    "huge integer": lambda: [10**5000, {10**5000: 1}],
    "key without text": lambda: {type("Key", (), {"__str__": refuse})(): 1},
    "broken mapping": lambda: type("Map", (UserDict,), {"items": refuse})(),
    "broken list": lambda: type("List", (list,), {"__getitem__": refuse})([1]),
    "broken integer": lambda: type("Int", (int,), {"__abs__": refuse})(1),
    "broken attributes": lambda: type("Thing", (), {"__getattribute__": refuse})(),
    "endless unwrapping": lambda: type("Thing", (), {"tolist": lambda self: self})(),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_values_become_bounded_data(name):
    assert_plain(HOSTILE[name]())


def test_numbers_keep_their_value_or_become_text():
    given = [np.int64(3), np.array([0.5]), Decimal("1.10"), float("nan"), 2**63, True]
    assert to_bounded_json(given) == [3, [0.5], "1.10", "nan", "9223372036854775808", True]
