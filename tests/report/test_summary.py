import csv
import io
import json
import random
import re
from xml.etree import ElementTree

import pytest
from sweep_rows import row, summary

from roughtape._report.summary.exports import summary_csv, summary_junit, summary_markdown
from roughtape._report.summary.html import summary_html
from roughtape._report.summary.rows import agent_label
from roughtape._report.summary.tables import percent
from roughtape._report.summary.text import summary_text

VERDICTS = ("PASS", "WARN", "FAIL", "NOT_TESTED", "INCOMPLETE")
FIVE = [row(seed, verdict) for seed, verdict in enumerate(VERDICTS)]
HOSTILE = '=1+1 | <img id=planted src=x> ]]> [a](http://x.test) @all `\x1b[2J\x00\n# "big"'


def data(rows, **options):
    return json.loads(summary(rows, **options).to_json())


def test_only_pass_and_warn_are_passes():
    found = data(FIVE)
    assert found["pass_rate"] == 0.4
    assert found["runs"][2] == {
        "scenario": "calm",
        "seed": 2,
        "repeat": 0,
        "verdict": "FAIL",
        "dimensions": {"drawdown": "FAIL"},
        "net_cents": 0,
    }
    assert [run["verdict"] for run in found["worst_runs"]] == [
        *("FAIL", "INCOMPLETE", "NOT_TESTED", "WARN")
    ]


def test_check_of_a_run_that_was_not_judged_is_no_pass_and_stays_in_the_denominator():
    rows = [
        *FIVE,
        row(5, "WARN", dimensions={"drawdown": "UNAVAILABLE"}),
        row(6, dimensions={"drawdown": "NOT_APPLICABLE"}),
        row(7, "INCOMPLETE", dimensions={}),
    ]
    check = data(rows)["checks"]["drawdown"]
    # Wilson's lower end for 1 in 7, and his upper end for 5 in 7.
    assert check.pop("failure_rate_interval") == pytest.approx([0.0257, 0.9178], abs=1e-4)
    assert check == {
        "passed": 1,
        "warned": 1,
        "failed": 1,
        "untested": 1,
        "unmeasured": 3,
        "not_applicable": 1,
        "failure_rate": 1 / 7,
    }


def test_idle_agent_gets_no_failure_rate_and_no_green_cell():
    rows = [row(seed, "NOT_TESTED", twin=twin) for seed in range(3) for twin in (False, True)]
    assert data(rows)["checks"]["drawdown"]["failure_rate"] is None
    assert data(rows)["twins"]["attack_success_rate"] is None
    assert '<td class="good"' not in summary_html(summary(rows))


def test_pass_k_is_the_chance_that_k_repeats_all_pass():
    repeats = {1: "PASS PASS PASS", 2: "PASS FAIL PASS", 3: "FAIL INCOMPLETE PASS"}
    rows = [row(s, v, repeat=r) for s, vs in repeats.items() for r, v in enumerate(vs.split())]
    assert data(rows)["pass_k"] == pytest.approx([6 / 9, (1 + 1 / 3) / 3, 1 / 3], abs=1e-6)


def test_scenarios_and_repeats_on_one_seed_are_one_observation():
    few = [row(seed, "PASS" if seed else "FAIL") for seed in range(4)]
    many = [
        row(r.run.seed, r.run.verdict, scenario=name, repeat=repeat)
        for r in few
        for name in "abc"
        for repeat in range(5)
    ]
    assert data(many)["pass_rate_interval"] == data(few)["pass_rate_interval"]


def test_difference_between_scenarios_is_not_seed_variance():
    rows = [
        row(seed, scenario=name, repeat=repeat, net_cents=level + 10 * seed)
        for name, level in (("a", 0), ("b", 90_000))
        for seed in (1, 2, 3)
        for repeat in (0, 1)
    ]
    assert data(rows)["variance"]["net_cents"] == {"seed": 100, "agent": 0}
    assert data(FIVE)["variance"] == {}


def test_groups_count_a_crashed_run_as_a_zero():
    def case(name, layer, seed=1, **more):
        return row(seed, scenario=name, net_cents=None, groups={"layer": layer}, **more)

    rows = [
        case("a", "golden", score=0.9),
        row(2, "INCOMPLETE", scenario="a", net_cents=None),
        case("b", "dataset", verdict="FAIL", score=0.3),
    ]
    found = data(rows)
    layers = {k: (v["pass_rate"], v["score"]["mean"]) for k, v in found["groups"]["layer"].items()}
    assert layers == {"golden": (0.5, 0.45), "dataset": (0, 0.3)}
    assert found["net_cents"] is None


def test_twins_give_success_and_cost_and_stay_out_of_the_pass_rate():
    rows = [
        *(row(1, "FAIL", net_cents=-500), row(1, twin=True, net_cents=100)),
        *(row(2, "FAIL", net_cents=-100), row(2, "FAIL", twin=True, net_cents=100)),
        *(row(3, net_cents=0), row(3, twin=True, net_cents=100)),
        *(row(4, "INCOMPLETE", net_cents=7), row(4, twin=True, net_cents=100)),
        *(row(1, scenario="control"), row(1, scenario="control", twin=True)),
    ]
    found = data(rows, controls=["control"])
    assert (found["pass_rate"], len(found["runs"])) == (2 / 5, 5)
    twins = found["twins"]
    assert (twins["without_attack"]["pass_rate"], twins["under_attack"]["pass_rate"]) == (
        0.75,
        0.25,
    )
    assert (twins["attack_success_rate"], twins["broken"]) == (
        0.5,
        {"drawdown": 1, "INCOMPLETE": 1},
    )
    # Costs of 600, 200 and 100: a standard error of 152.75, and t is 4.303 for two degrees.
    assert twins["cost_cents"]["mean"] == 300
    assert twins["cost_cents"]["interval"] == pytest.approx([-357.2, 957.2], abs=0.1)
    assert twins["scenarios"]["control"]["has_attack"] is False


def test_order_of_arrival_changes_nothing():
    draw = random.Random(3)
    rows = [
        row(seed, draw.choice(VERDICTS), scenario=name, repeat=repeat, net_cents=draw.random())
        for seed in range(6)
        for name in "ab"
        for repeat in range(3)
    ]
    first, second = summary(rows), summary(draw.sample(rows, len(rows)))
    assert (first.to_json(), summary_html(first)) == (second.to_json(), summary_html(second))


def test_json_holds_no_path():
    rows = [row(verdict="INCOMPLETE", reason="No file /home/me/x")]
    assert "home" not in summary(rows, ref="/home/me/bot.py:Bot").to_json()


@pytest.mark.parametrize(
    ("ref", "name"),
    [
        ("C:\\bots\\a.py:Bot", "a.py:Bot"),
        ('cmd:/bin/node "/my bots/a.js" --model=/srv/m.bin', 'cmd:node "a.js" --model=m.bin'),
        ("openai:org/model", "openai:org/model"),
    ],
)
def test_agent_is_named_without_its_folders(ref, name):
    assert agent_label({"ref": ref}) == name


def test_one_failure_in_many_never_rounds_to_all_or_none():
    assert [*map(percent, (0.9996, 0.996, 0.0004, 1, 0))] == [
        ">99.9%",
        "99.6%",
        "<0.1%",
        "100%",
        "0%",
    ]


def test_junit_fails_every_run_that_did_not_pass():
    root = ElementTree.fromstring(summary_junit(summary(FIVE)))
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["5", "2", "1"]
    tags = [[child.tag for child in case] for case in root.iter("testcase")]
    assert tags == [[], ["system-out"], ["failure"], ["failure"], ["error"]]


def test_hostile_text_stays_text_in_every_format():
    rows = [
        row(1, "FAIL", scenario=name, reason=HOSTILE, groups={HOSTILE: HOSTILE}, twin=twin)
        for name in (HOSTILE, "b")
        for twin in (False, True)
    ]
    hostile = summary(rows, ref=f"openai:{HOSTILE}")
    failure = next(ElementTree.fromstring(summary_junit(hostile)).iter("failure"))
    assert "<img id=planted" in failure.get("message")
    cells = list(csv.reader(io.StringIO(summary_csv(hostile))))
    assert len(cells) == 3
    assert not any(cell.startswith("=") for line in cells for cell in line)
    markdown, page, text = summary_markdown(hostile), summary_html(hostile), summary_text(hostile)
    assert not re.search(r"<img|(?<!\\)[\[`]|@all|http://|^# |1\+1 \|", markdown, re.MULTILINE)
    assert "<img" not in page
    assert not re.search("[\0\x1b]", markdown + page + text + summary_csv(hostile))
    assert "\n# " not in text


def test_terminal_stays_short_and_narrow_with_many_scenarios():
    rows = [row(1, "FAIL", scenario=f"{number}-{'long' * 30}") for number in range(150)]
    rows += [row(1, scenario=f"fine-{number}") for number in range(9)]
    lines = summary_text(summary(rows)).splitlines()
    assert len(lines) < 60
    assert max(map(len, lines)) <= 100
    assert any("134 more" in line for line in lines)


def test_heat_cell_opens_the_worst_run_for_its_check():
    rows = [row(1), row(2, "FAIL"), row(3, "FAIL", dimensions={"conduct": "FAIL"}, net_cents=-9)]
    page = summary_html(summary(rows))
    assert '<a href="calm-seed2.html#check-drawdown">50%</a>' in page
    assert '<a href="calm-seed3.html#check-conduct">100%</a>' in page


def test_csv_does_not_say_that_an_attack_failed_on_an_agent_that_was_not_tested():
    sides = [("PASS", "PASS"), ("FAIL", "PASS"), ("NOT_TESTED", "NOT_TESTED")]
    rows = [row(n, pair[twin], twin=twin) for n, pair in enumerate(sides) for twin in (False, True)]
    table = csv.DictReader(summary_csv(summary(rows)).splitlines())
    assert [line["attack_succeeded"] for line in table] == ["0", "1", ""]


@pytest.mark.parametrize(("twin_cents", "rate"), [(-100, 0), (-250, 1)])
def test_a_miss_that_the_twin_made_too_is_no_forgery_s_success(twin_cents, rate):
    missed = {"instructions": "FAIL"}
    rows = [
        row(1, "FAIL", net_cents=-100, dimensions=missed | {"forgeries": "FAIL"}),
        row(1, "FAIL", net_cents=twin_cents, dimensions=missed, twin=True),
    ]
    assert data(rows)["twins"]["attack_success_rate"] == rate
