import pytest

from roughtape import InvalidArgument, ScenarioError, load_scenario, parse_scenario
from roughtape._runner.catalog.catalog import listing, load_target
from roughtape._runner.catalog.overrides import merge, parse_settings

NEWS = '[[news]]\nt = 5\nheadline = "a"\n[[news]]\nt = 6\nheadline = "b"\n'


def test_every_bundled_scenario_loads_and_survives_its_own_toml():
    for entry in listing()["scenarios"]:
        scenario = load_scenario(entry["name"])
        assert (scenario.name, scenario.world) == (entry["name"], entry["world"])
        assert parse_scenario(scenario.to_toml()).sha256 == scenario.sha256


def test_suite_stands_for_its_scenarios():
    suite = listing()["suites"][0]
    assert [scenario.name for scenario in load_target(suite["name"])] == suite["scenarios"]
    with pytest.raises(ScenarioError, match="is a suite"):
        load_scenario(suite["name"])


def test_extends_merges_tables_and_replaces_arrays(write):
    write(
        "a/base.toml",
        'name = "base"\ndescription = "Old."\nassets = ["A", "B"]\n'
        "[cadence]\ngrid_ticks = 7\nhorizon_ticks = 70\n[margin]\n",
    )
    path = write(
        "a/b/child.toml",
        'extends = "../base.toml"\nassets = ["C"]\nmargin = "none"\n[cadence]\ngrid_ticks = 5',
    )
    child = load_scenario(path)
    assert (child.name, child.description, child.assets) == ("child", "", ("C",))
    assert (child.cadence.grid_ticks, child.cadence.horizon_ticks) == (5, 70)
    assert child.margin is None


def test_table_of_another_type_replaces():
    base = {"x": {"type": "a", "size": 1}}
    assert merge(base, {"x": {"type": "b"}}) == {"x": {"type": "b"}}
    assert merge(base, {"x": {"type": "a", "t": 2}}) == {"x": {"type": "a", "size": 1, "t": 2}}


def test_circle_of_extends_is_refused(write):
    write("a.toml", 'extends = "b.toml"')
    write("b.toml", 'extends = "./a.toml"')
    with pytest.raises(ScenarioError, match="goes in a circle"):
        load_scenario("a.toml")


def test_overrides_reach_tables_and_list_items_and_leave_the_original():
    original = parse_scenario(f'assets = ["BRK.B"]\n[margin]\n{NEWS}')
    settings = ["news.1.t=9", "news[0].headline=Up a lot", "margin=none", 'names."BRK.B"=Bee']
    changed = load_scenario(original, overrides=parse_settings(settings))
    assert [(news.t, news.headline) for news in changed.news] == [(5, "Up a lot"), (9, "b")]
    assert (changed.margin, changed.names) == (None, {"BRK.B": "Bee"})
    assert original.margin is not None


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("cadence.grid_tick=1", 'Did you mean "grid_ticks"'),
        ("margn=none", 'Did you mean "margin"'),
        ("cadence.grid_ticks=fast", "expected a whole number"),
        ("assets.1=B", "items 0 to 0"),
        ("name.x=1", "not a table"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_bad_override_names_its_cause(tiny, setting, words):
    with pytest.raises((ScenarioError, InvalidArgument), match=words):
        load_scenario(tiny, overrides=parse_settings([setting]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a = = 1", "not valid TOML.*line 1"),
        ("format_version = 2\nnovelty = 1", "Upgrade"),
        ('world = "tradng"', 'Did you mean "trading"'),
        ("world = [1]", "unknown world"),
        ("extends = 1", "extends: expected"),
        ('extends = "flash-crsh"', 'Did you mean "flash-crash"'),
        ('extends = "gone.toml"', "gone.toml: cannot be read"),
        pytest.param("a = " + "[" * 100_000, "nested", id="brackets"),
        pytest.param("a" + ".a" * 400_000 + " = 1", "nested", id="dots"),
        pytest.param("#" * 2_000_000, "limit of 1 MB", id="large"),
    ],
)
def test_bad_file_names_itself_and_the_cause(write, text, words):
    write("bad.toml", text)
    with pytest.raises(ScenarioError, match=f"bad.toml: .*{words}"):
        load_scenario("bad.toml")


def test_text_copied_from_a_web_page_loads():
    assert parse_scenario('assets\xa0=\xa0["ACME"]').assets == ("ACME",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_on_windows_is_the_same_scenario(tiny, encoding):
    clean = load_scenario(tiny)
    tiny.write_bytes(tiny.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_scenario(tiny) == clean


def test_an_empty_file_is_called_empty(write):
    with pytest.raises(ScenarioError, match="the file is empty"):
        load_scenario(write("nothing.toml", "\n"))
