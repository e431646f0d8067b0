import json
import random
from argparse import Namespace
from pathlib import Path

import pytest
from sweep_rows import row, summary

from roughtape._frontends.cli.sweep_options import conclude
from roughtape._report.compare.compare import compare
from roughtape._runner.sweep.compare_inputs import Entrant


@pytest.fixture
def save(cli):
    def save(name, rows, **options):
        Path(name).mkdir()
        Path(name, "summary.json").write_text(summary(rows, **options).to_json())

    return save


def runs(verdict, seeds=12, **more):
    return [row(seed, verdict, **more) for seed in range(seeds)]


def noisy(draw, hardness, *, edge=0.0):
    """An agent whose luck is shared by all its runs on one seed, with heavy-tailed results."""
    found = []
    for seed, hard in enumerate(hardness):
        mood = draw.gauss(0, 0.25) - edge
        for name in "ab":
            for repeat in range(2):
                checks = {c: "FAIL" if draw.random() < hard + mood else "PASS" for c in "xyz"}
                verdict = "FAIL" if "FAIL" in checks.values() else "PASS"
                cents = -1000 * mood - 50 * draw.paretovariate(1.5)
                more = {"scenario": name, "repeat": repeat, "dimensions": checks}
                found.append(row(seed, verdict, net_cents=cents, **more).run)
    return found


def share_called_different(trials, agents, *, edge=0.0):
    draw, called = random.Random(agents), 0
    for _ in range(trials):
        hardness = [0.4 * draw.random() for _ in range(10)]
        field = [Entrant(str(n), "", noisy(draw, hardness, edge=n * edge)) for n in range(agents)]
        called += any(match.clear for match in compare(field, "seed").pairs)
    return called / trials


@pytest.mark.parametrize(("agents", "trials"), [(2, 300), (4, 60)])
def test_equal_agents_are_seldom_called_different(agents, trials):
    assert share_called_different(trials, agents) <= 0.07


def test_unequal_agents_are_mostly_called_different():
    assert share_called_different(50, 2, edge=0.6) >= 0.8


def test_regression_is_ranked_listed_and_gated(cli, save):
    save("old", runs("PASS"))
    save("new", runs("FAIL"))
    ran = cli("compare", "old", "new", "--fail-on", "clearly-worse")
    assert ran.status == 1
    assert "new against old: clearly worse on pass rate and drawdown." in ran.out
    assert ran.out.index("1. old") < ran.out.index("2. new")
    assert cli("compare", "old", "new").status == 0
    assert cli("compare", "new", "old/summary.json", "--fail-on", "worse").status == 0


def test_one_new_failure_is_worse_but_not_clearly(cli, save):
    save("old", runs("PASS"))
    save("new", [*runs("PASS", 11), row(11, "FAIL")])
    ran = cli("compare", "old", "new", "--fail-on", "clearly-worse")
    assert (ran.status, "no clear difference" in ran.out, "drawdown" in ran.out) == (0, True, True)
    assert cli("compare", "old", "new", "--fail-on", "worse").status == 1


def test_gate_that_could_never_trip_does_not_pass(cli, save):
    save("old", [row(seed, repeat=r) for seed in range(3) for r in range(20)])
    save("new", [row(seed, "FAIL", repeat=r) for seed in range(3) for r in range(20)])
    ran = cli("compare", "old", "new", "--fail-on", "clearly-worse")
    assert ran.status == 2
    assert "at least 6" in ran.err


def test_first_lines_never_pass_off_a_regression_as_no_difference(cli, save):
    save("old", runs("PASS", 3))
    save("new", runs("FAIL", 3))
    assert " ".join(cli("compare", "old", "new").out.partition("\n\n")[0].split()) == (
        "new against old: no clear difference. There are too few seeds to show one. "
        "In these runs it did worse on drawdown."
    )


def test_gain_in_one_scenario_does_not_hide_a_loss_in_another(cli, save):
    save("old", runs("PASS", scenario="a") + runs("FAIL", scenario="b"))
    save("new", runs("FAIL", scenario="a") + runs("PASS", scenario="b"))
    ran = cli("compare", "old", "new", "--json", "--fail-on", "clearly-worse")
    assert ran.status == 1
    assert [c["scenarios"] for c in json.loads(ran.out)["pairs"][0]["worse"]] == [["a"]]


@pytest.mark.parametrize("verdict", ["NOT_TESTED", "INCOMPLETE"])
def test_unscorable_agent_ranks_below_one_that_always_fails(cli, save, verdict):
    save("loser", runs("FAIL", net_cents=-900))
    save("absent", runs(verdict))
    ran = cli("compare", "loser", "absent", "--json", "--fail-on", "clearly-worse")
    found = json.loads(ran.out)
    assert ran.status == 1
    assert [standing["name"] for standing in found["ranking"]] == ["loser", "absent"]
    assert verdict in found["ranking"][1]["unscorable"]
    assert found["pairs"][0]["better"] == []


@pytest.mark.parametrize("gate", ["worse", "clearly-worse"])
@pytest.mark.parametrize("new", [runs("PASS", 8), [*runs("PASS"), row(12, "FAIL")]])
def test_gate_does_not_pass_on_part_of_the_runs(cli, save, gate, new):
    save("old", runs("PASS"))
    save("new", new)
    ran = cli("compare", "old", "new", "--fail-on", gate)
    assert (ran.status, "left out" in ran.err) == (2, True)


def test_stopped_sweep_is_refused(cli, tiny):
    for name in "ab":
        cli("run", tiny, "--agent", "builtin:random", "--seeds", "1..2", "--jobs", 1, "--out", name)
    Path("a/summary.json").unlink()
    assert cli("compare", "a", "b").status == 0
    Path("a/tiny-seed2.jsonl").unlink()
    ran = cli("compare", "a", "b")
    assert (ran.status, ran.out, "--resume" in ran.err) == (3, "", True)


def test_scenario_that_always_fails_is_named_when_the_suite_meets_its_rate(capsys):
    rows = [*runs("PASS", 3, scenario="a"), *runs("FAIL", 3, scenario="b")]
    gates = Namespace(fail_on=None, min_pass_rate=0.5)
    assert conclude(summary(rows), None, gates) == 0
    assert "but b passed only 0 of 3 runs" in capsys.readouterr().err


def test_runs_are_paired_by_seed_and_the_rest_are_named(cli, save):
    save("a", [row(seed, net_cents=10_000 * seed) for seed in range(12)])
    save("b", [row(seed, net_cents=10_000 * seed + 5) for seed in range(2, 20)])
    found = json.loads(cli("compare", "a", "b", "--json").out)
    assert [(s["name"], s["runs_left_out"]) for s in found["ranking"]] == [("b", 8), ("a", 2)]
    assert found["pairs"][0]["differences"][1] == {
        "measure": "net_cents",
        "difference": 5,
        "interval": [5, 5],
        "p_value": 2 / 1024,
        "clear": True,
    }


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"determinism_version": 1', '"determinism_version": 2', "determinism versions"),
        ('"sha256": "a"', '"sha256": "c"', 'settings of "calm" differ'),
        ('"calm"', '"wild"', "different scenarios"),
        ('"salt_sha256": null', '"salt_sha256": "f"', "different salts"),
        ('"world": "trading"', '"world": "bars"', "different worlds"),
        ('"seed": 1', '"seed": 2', "no seed in common"),
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ('"runs"', '"walks"', "not a sweep's summary"),
    ],
)
def test_unlike_sweeps_are_refused(cli, save, old, new, words):
    save("a", [row()])
    Path("b.json").write_text(Path("a/summary.json").read_text().replace(old, new))
    ran = cli("compare", "a", "b.json")
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_folders_of_single_runs_can_be_compared(cli, tiny):
    for out in "ab":
        cli("run", tiny, "--agent", "builtin:random", "--out", out)
    ran = cli("compare", "a", "b")
    assert (ran.status, "1 paired run" in ran.out) == (0, True)


@pytest.mark.parametrize(
    ("seeds", "broken", "unit", "clear"),
    [(1, 8, "case", True), (1, 1, "case", False), (8, 1, "seed", True)],
)
def test_assistants_differ_clearly_in_many_cases_or_on_many_seeds(seeds, broken, unit, clear):
    def assistant(broken):
        verdicts = ["FAIL"] * broken + ["PASS"] * (20 - broken)
        rows = [r for n, v in enumerate(verdicts) for r in runs(v, seeds, scenario=f"case-{n}")]
        return Entrant(str(broken), "", [r.run for r in rows])

    found = compare([assistant(0), assistant(broken)], "case")
    assert (found.unit, found.pairs[0].clear) == (unit, clear)


@pytest.mark.parametrize("key", ["net_cents", "score", "seed", "verdict", "dimensions"])
def test_a_damaged_summary_is_compared_or_refused(cli, save, key):
    save("old", runs("PASS", 3))
    for value in (None, -1, 1e308, -(2**63), "", [], {"\x1b": "FAIL"}, True):
        data = json.loads(Path("old/summary.json").read_text())
        data["runs"][1][key] = value
        Path("new.json").write_text(json.dumps(data))
        ran = cli("compare", "old", "new.json")
        assert ran.status in (0, 2), ran.err
        assert "\x1b" not in ran.out + ran.err
