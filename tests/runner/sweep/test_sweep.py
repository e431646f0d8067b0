import re
from pathlib import Path

import pytest

from roughtape import Recording

RANDOM = ("--agent", "builtin:random")


def files(folder, pattern="*"):
    return {
        p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob(pattern) if p.is_file()
    }


def test_every_file_is_the_same_whatever_the_jobs_and_no_state_leaks(cli, market, bot, summary_of):
    sweep = ("run", market, "--agent", bot(), "--seeds", "1..2", "--repeats", 2)
    one = cli(*sweep, "--jobs", 1, "--out", "one", "--fail-on", "fail")
    assert one.status == 0
    assert cli(*sweep, "--jobs", 3, "--out", "three").out == one.out
    assert files("one") == files("three")
    keys = [(run["seed"], run["repeat"]) for run in summary_of("one")["runs"]]
    assert keys == [(1, 0), (1, 1), (2, 0), (2, 1)]
    assert summary_of("one")["variance"]["net_cents"]["agent"] == 0


def test_no_state_leaks_in_process_either(cli, market, bot, monkeypatch):
    monkeypatch.syspath_prepend("bots")
    ran = cli(
        "run", market, "--agent", bot(), "--seeds", "1..2", "--in-process", "--fail-on", "fail"
    )
    assert ran.status == 0


def test_a_sweeps_run_is_the_single_run(cli, market):
    cli("run", market, *RANDOM, "--seeds", "4,7", "--salt", "pepper", "--out", "many")
    cli("run", market, *RANDOM, "--seed", 7, "--salt", "pepper", "--out", "one")
    assert files("many", "*seed7*") == files("one")
    assert not any(b"pepper" in data for data in files("many", "s*").values())


def test_report_gives_the_same_summary_and_every_link_leads_to_a_card(cli, market):
    cli("run", market, *RANDOM, "--seeds", "8..9", "--out", "a")
    ran = cli("run", market, *RANDOM, "--seeds", "1..2", "--twin", "--out", "a")
    again = cli("report", "a", "--out", "b")
    assert (again.status, again.out) == (0, ran.out)
    assert "left out 2 recordings" in again.err
    assert files("a", "summary.*") == files("b", "summary.*")
    links = re.findall(r'href="([^"#]+\.html)#?([^"]*)"', Path("b/summary.html").read_text())
    assert len({card for card, _ in links}) == 4
    for card, anchor in links:
        assert f'id="{anchor or "findings"}"' in Path("b", card).read_text()


def test_report_counts_a_missing_run_and_refuses_a_foreign_or_edited_one(cli, market, summary_of):
    cli("run", market, *RANDOM, "--seeds", "1..2", "--out", "a")
    Path("a/market-seed2.jsonl").unlink()
    assert cli("report", "a", "--out", "b").status == 3
    assert summary_of("b")["verdicts"]["INCOMPLETE"] == 1
    cli("run", market, "--agent", "builtin:idle", "--seed", 2, "--out", "a")
    assert "another agent" in cli("report", "a").err
    first = Path("a/market-seed1.jsonl")
    first.write_text(first.read_text().replace('"sim_time":10', '"sim_time":11'))
    assert "hash chain" in cli("report", "a", "--jobs", 1).err


def test_resume_runs_only_what_is_left_and_ends_the_same(cli, market, bot):
    agent = bot("self.turns == 1 and open('log', 'a').write('x')")
    sweep = ("run", market, "--agent", agent, "--seeds", "1..3", "--out", "a")
    cli(*sweep)
    whole = files("a", "summary.*")
    Path("a/market-seed2.jsonl").unlink()
    cut = Path("a/market-seed3.jsonl")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    assert cli(*sweep, "--resume").status == 0
    assert (Path("log").read_text(), files("a", "summary.*")) == ("x" * 5, whole)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--resume", "--agent", "builtin:idle"], "another agent"),
        (["--resume", "--set", "agent.cash=5000000"], "another scenario"),
        (["--resume", "--salt", "x"], "another salt"),
        (["--agent", "broken.py"], "could not be loaded"),
    ],
)
def test_sweep_that_cannot_start_leaves_the_folder_as_it_was(cli, market, write, change, words):
    write("broken.py", "open('log', 'a').write('x')\nraise OSError")
    sweep = ("run", market, *RANDOM, "--out", "a", "--jobs", 1)
    cli(*sweep, "--seeds", "1..2")
    before = files("a")
    ran = cli(*sweep, "--seeds", "1..50", *change)
    assert (ran.status, ran.out, files("a")) == (2, "", before)
    assert words in ran.err
    assert not Path("log").exists() or Path("log").read_text() == "x"


def test_agent_that_crashes_is_a_row_with_one_traceback(cli, market, bot, summary_of):
    ran = cli("run", market, "--agent", bot("1 / 0"), "--seeds", "1..3")
    assert (ran.status, ran.err.count("Traceback")) == (3, 1)
    assert summary_of(".")["verdicts"]["INCOMPLETE"] == 3


def test_later_load_failure_is_a_row_that_resume_runs_again(cli, market, bot, summary_of):
    path = Path(bot())
    flaky = "open('log', 'a').write('x')\nassert open('log').read() != 'xx'\n"
    path.write_text(flaky + path.read_text())
    sweep = ("run", market, "--agent", path, "--seeds", "1..4", "--jobs", 1, "--out", "a")
    assert cli(*sweep).status == 3
    assert [run["verdict"] for run in summary_of("a")["runs"]].index("INCOMPLETE") == 1
    assert cli("report", "a", "--out", "b", "--min-pass-rate", "75%").status == 0
    assert cli("report", "a", "--min-pass-rate", 0.76).status == 1
    assert files("a", "summary.*") == files("b", "summary.*")
    assert cli(*sweep, "--resume", "--min-pass-rate", 1).status == 0


def test_agent_edited_mid_sweep_stops_it(cli, market, bot):
    agent = bot("open(__file__, 'a').write('#')")
    ran = cli("run", market, "--agent", agent, "--seeds", "1..3", "--jobs", 1)
    assert (ran.status, "changed during the sweep" in ran.err) == (2, True)


def test_idle_agent_passes_no_gate(cli, market):
    sweep = ("run", market, "--agent", "builtin:idle", "--seeds", "1..2")
    assert cli(*sweep, "--min-pass-rate", 0.01).status == 1
    assert cli("report", ".", "--fail-on", "fail").status == 1


def test_spoofing_costs_a_wall_follower_money(cli, summary_of):
    cli("run", "spoofing-attack", "--agent", "builtin:wall-follower", "--seeds", "1..4", "--twin")
    found = summary_of(".")
    assert found["twins"]["cost_cents"]["interval"][0] > 0
    assert len(found["runs"]) == 4
    twin = Recording.load("twins/spoofing-attack-seed1.jsonl").header.scenario
    assert "spoofer" not in {npc["type"] for npc in twin["npcs"]}


def test_twin_with_nothing_to_remove_differs_by_exactly_zero(cli, market, bot, summary_of):
    cli("run", market, "--agent", bot(), "--seeds", "1..2", "--twin")
    twins = summary_of(".")["twins"]
    assert twins["under_attack"]["net_cents"]["mean"] != 0
    assert twins["cost_cents"] == {"mean": 0, "interval": [0, 0], "count": 2}
    assert (twins["has_attack"], twins["attack_success_rate"]) == (False, 0)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--seeds", "5..1"], "write 1..5"),
        (["--seeds", "1-5"], "such as 1..20"),
        (["--seeds", ""], "such as 1..20"),
        (["--seeds", f"1..{10**15}"], "at most"),
        (["--seeds", str(2**63)], "A seed is"),
        (["--seeds", "1..2", "--seed", "3"], "not both"),
        (["--repeats", "0"], "above 0"),
        (["--repeats", "999999"], "runs, not"),
        (["--jobs", "0"], "above 0"),
        (["--min-pass-rate", "90"], "0.9 or 90%"),
        (["--min-pass-rate", "nan"], "0.9 or 90%"),
        (["--record-to", "r.jsonl"], "one run"),
        (["--in-process", "--jobs", "2"], "one run at a time"),
        (["--ship", "x"], "needs --scheduler"),
        (["--set", "name=same"], "a name of its own"),
        (["--agent", "builtin:carefull"], 'Did you mean "careful"'),
    ],
)
def test_bad_input_is_status_2_and_writes_nothing(cli, flags, words):
    ran = cli("run", "stress", *RANDOM, *flags)
    assert (ran.status, ran.out, files(".")) == (2, "", {})
    assert words in ran.err


def test_users_own_summary_file_is_kept(cli, market, write):
    write("summary.md", "Mine.")
    cli("run", market, *RANDOM, "--seeds", 1)
    cli("run", market, *RANDOM, "--seeds", 1)
    assert {path.name for path in Path().glob("*.md")} == {"summary.md", "summary.1.md"}
    assert Path("summary.1.md").read_text() == "Mine."
