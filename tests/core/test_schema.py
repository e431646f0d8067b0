from typing import Annotated, Literal

import pytest
from msgspec import Meta

from roughtape._core.errors import ScenarioError
from roughtape._core.schema import Settings, convert


class Maker(Settings, frozen=True, tag_field="kind", tag="maker"):
    wake_ticks: Annotated[int, Meta(ge=1)] = 1


class Taker(Settings, frozen=True, tag_field="kind", tag="taker"):
    side: Literal["buy", "sell"] | None = None


class File(Settings, frozen=True):
    name: str
    npcs: tuple[Maker | Taker, ...] = ()
    fees: dict[str, float] = {}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"nme": "x"}, 'unknown key "nme". Did you mean "name"?'),
        ({"name": 5}, "name: expected text, got 5."),
        ({"fees": {"a": "x"}}, "fees.a: expected a number, got 'x'."),
        ({"fees": {"a": float("inf")}}, "fees.a: must be a finite number, not inf."),
        ({"npcs": [{"kind": "makr"}]}, '[[npcs]] #1: unknown kind "makr". Did you mean "maker"?'),
        ({"npcs": [{}]}, '[[npcs]] #1: the key "kind" is missing.'),
        (
            {"npcs": [{"kind": "taker"}, {"kind": "maker", "wake_ticks": 0}]},
            "[[npcs]] #2: wake_ticks: expected a whole number >= 1, got 0.",
        ),
        (
            {"npcs": [{"kind": "taker", "side": "BUY"}]},
            '[[npcs]] #1: side: unknown value "BUY". Did you mean "buy"?',
        ),
        ({"\x1b[2J": 1}, 'unknown key "\\x1b[2J". Choose from: name, npcs, fees.'),
    ],
)
def test_an_error_names_the_place_the_cause_and_the_fix(data, message):
    with pytest.raises(ScenarioError) as caught:
        convert({"name": "x"} | data, File, "a.toml")
    assert str(caught.value) == f"a.toml: {message}"


def test_data_that_holds_itself_is_refused():
    data = {}
    data["fees"] = data
    with pytest.raises(ScenarioError, match="nested more than"):
        convert(data, File, "a.toml")
