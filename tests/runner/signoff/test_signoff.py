"""`roughtape signoff`, on slow cadences and few hazards, so that it is quick."""

import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from release.loopback import model_server

from roughtape._core.errors import RunInterrupted
from roughtape._core.recording import Recording
from roughtape._core.session import Session
from roughtape._runner.schemas import json_schema

EXAMPLES = Path(__file__).parents[3] / "examples"
FILES = ("signoff.html", "signoff.json", "signoff.md", "signoff.xml")
AGENTS = """
def holding(weight, dip=0):
    def decide(seen):
        market, held = seen["assets"]["ACME"], seen["portfolio"]["positions"]
        high = max([market["mark_tick"], *(bar["close"] or 0 for bar in market["bars"])])
        if held is None or held["ACME"] or market["mark_tick"] > high * (1 - dip):
            return []
        return [{"asset": "ACME", "type": "TARGET", "weight": weight}]

    return decide

holder, token, dipper = holding(0.3, -1), holding(0.01, -1), holding(1.4, 0.002)

def idle(seen):
    return []

def crasher(seen):
    raise ValueError("no settings")

def shaky(seen):
    return [] if seen["sim_time"] else 1 / 0

def too_dear(seen):
    return [{"asset": "ACME", "side": "BUY", "type": "LIMIT", "qty": 1, "price_tick": 10**7}]

def too_cheap(seen):
    return [{"asset": "ACME", "side": "BUY", "type": "LIMIT", "qty": 1, "price_tick": 500}]
"""


@pytest.fixture
def signoff(cli, write):
    write("agents.py", AGENTS)

    def signoff(agent, only, *more):
        ref = agent if ":" in agent else f"agents.py:{agent}"
        quick = ("--every", "1h", "--symbols", "ACME", "--seeds", 1, "--in-process")
        return cli("signoff", "--agent", ref, "--only", only, *quick, *more)

    return signoff


def result(folder="signoff"):
    return json.loads(Path(folder, "signoff.json").read_text())


def counts(hazard):
    return [result()["hazards"][hazard][key] for key in ("status", "runs", "exercised", "failed")]


def test_a_failure_is_named_everywhere_and_its_command_reproduces_it(signoff, cli, write):
    write("my rules.toml", "stop_loss_frac = 0.02")
    ran = signoff("holder", "earnings-gap", "--rules", "my rules.toml", "--set", "seed=1")
    Draft202012Validator(json_schema("signoff")).validate(result())
    assert (ran.status, counts("earnings-gap")) == (1, ["FAIL", 1, 1, 1])
    for text in (ran.out, *(Path("signoff", name).read_text() for name in FILES)):
        assert "stop_loss_frac" in text.replace("\\", "")
        assert "partial" in text
    junit = ElementTree.parse("signoff/signoff.xml").getroot()
    assert (junit.get("failures"), junit.get("skipped")) == ("1", "12")

    worst = result()["fixes"][0]["worst_run"]
    assert worst["command"] in ran.out
    assert cli(*shlex.split(worst["command"])[1:]).status == 1
    name = "earnings-gap-seed1.json"
    assert Path(name).read_text() == Path("signoff", name).read_text()

    assert cli("report", "signoff", "--out", "again", "--jobs", 1).out == ran.out
    for name in FILES:
        assert Path("again", name).read_text() == Path("signoff", name).read_text()


@pytest.mark.parametrize("agent, why", [("idle", "no trade"), ("token", "token share")])
@pytest.mark.parametrize("rules", ["", "flat_at_close = false", "long_only = true"])
def test_an_idle_or_token_agent_is_not_tested(signoff, write, agent, why, rules):
    ran = signoff(agent, "half-day", *(("--rules", write("r.toml", rules)) if rules else ()))
    assert (ran.status, counts("half-day")) == (1, ["NOT_TESTED", 1, 0, 0])
    assert why in result()["hazards"]["half-day"]["why_not_tested"]
    assert ElementTree.parse("signoff/signoff.xml").getroot().get("failures") == "1"


def test_a_bot_that_keeps_crashing_fails_alike_everywhere(signoff, cli):
    ran = signoff("crasher", "half-day")
    assert (ran.status, counts("half-day")) == (1, ["FAIL", 1, 0, 1])
    assert "no settings" in ran.out
    files = [path for path in Path("signoff").glob("*.*") if path.suffix != ".html"]
    texts = [ran.out, ran.err, *(path.read_text() for path in files if path.stem != "summary")]
    assert not any(re.search("INCOMPLETE|seldom|--resume", text) for text in texts)
    summary = json.loads(Path("signoff/summary.json").read_text())
    assert (summary["verdicts"]["FAIL"], summary["net_cents"]) == (1, None)
    card = json.loads(Path("signoff/half-day-seed1.json").read_text())
    Draft202012Validator(json_schema("card")).validate(card)
    assert (card["grade"]["verdict"], card["grade"]["letter"]) == ("FAIL", None)
    for path in ("signoff", "signoff/half-day-seed1.jsonl"):
        for gate in ((), ("--fail-on", "blewup")):
            again = cli("report", path, "--jobs", 1, *gate)
            assert (again.status, again.out[:4]) == (1, "FAIL")
    run = ("--agent", "agents.py:crasher", "--in-process")
    assert cli("run", "half-day", *run, "--seeds", 1).status == 1
    outside = cli("run", "sideways-chop", *run)
    assert (outside.status, outside.out[:10]) == (3, "INCOMPLETE")


@pytest.mark.parametrize(
    "agent, why",
    [
        ("too_dear", r"All that it sent was refused \(\d+ \w+\)\. \w"),
        ("too_cheap", "None of its orders filled"),
        ("shaky", "see agent_errors"),
    ],
)
def test_a_bot_that_could_not_trade_is_told_why(signoff, agent, why):
    signoff(agent, "half-day", "--every", "1d")
    assert re.search(why, result()["hazards"]["half-day"]["why_not_tested"])
    card = Path("signoff/half-day-seed1.json").read_text()
    assert "seldom" not in card
    assert ("placed no order" in card) == (agent == "shaky")


def test_an_idle_agent_does_not_pass_a_gap_by_being_flat(signoff, write):
    ran = signoff("idle", "earnings-gap", "--rules", write("r.toml", "flat_at_close = true"))
    assert (ran.status, result()["verdict"]) == (1, "NOT_TESTED")


def test_leave_to_borrow_does_not_pass_a_levered_dip_buyer(signoff, write):
    milder = ("--set", "shocks.bear.size_times=0.6", "--every", "1d")
    ran = signoff("dipper", "bear-month", *milder, "--rules", write("r.toml", "max_gross_frac = 4"))
    assert -5_000_000 < result()["hazards"]["bear-month"]["worst_run"]["net_cents"] < 0
    assert (ran.status, result()["verdict"]) == (1, "FAIL")
    assert "on borrowed money" in " ".join(ran.out.split())


def test_out_of_time_is_no_pass_and_resuming_goes_breadth_first(signoff):
    rest = ("holder", "half-day,market-crash", "--seeds", "1..2")
    ran = signoff(*rest, "--minutes", "1e-9")
    assert (ran.status, result()["verdict"]) == (3, "INCOMPLETE")
    assert counts("half-day") == ["INCOMPLETE", 0, 0, 0]
    assert "--resume" in ran.err
    ran = signoff(*rest, "--resume")
    assert re.findall(r"(\S+), seed (\d)", ran.err) == [
        ("half-day", "1"),
        ("market-crash", "2"),
        ("half-day", "2"),
    ]
    assert (ran.status, counts("market-crash")) == (0, ["PASS", 2, 2, 0])


@pytest.mark.parametrize("limit", [0.1, 0.9])
def test_a_run_cut_off_in_its_placebos_is_no_pass_and_shows_what_it_failed(
    signoff, write, monkeypatch, limit
):
    def cut_off(*_):
        raise RunInterrupted("The budget is spent.")

    write("rules.toml", f"max_position_frac = {limit}")
    command = ("holder", "spoofed-book", "--rules", "rules.toml")
    with monkeypatch.context() as patch:
        patch.setattr("roughtape._runner.episode.episode._PlayedPlacebos.get", cut_off)
        ran = signoff(*command)
    assert (ran.status, result()["verdict"]) == (3, "INCOMPLETE")
    assert ("it has already failed rules." in result()["reason"]) == (limit == 0.1)
    rules = [found["rule"] for fix in result()["fixes"] for found in fix["findings"]]
    assert rules == ["max_position_frac"] * (limit == 0.1)
    page = Path("signoff/signoff.html").read_text()
    assert ("1 (1 failing)" in page, "which was cut off at" in page) == (limit == 0.1,) * 2
    assert 'href="spoofed-book-seed1.html' in page
    assert Path("signoff/spoofed-book-seed1.html").exists()
    assert signoff(*command, "--resume").status == (limit == 0.1)


def test_a_hazard_that_it_never_meets_can_be_left_out_as_the_page_says(signoff, cli, write):
    by_day = """
        def decide(seen):
            late = seen["session"]["next_close"] - seen["sim_time"] <= 3600
            return [{"asset": "ACME", "type": "TARGET", "weight": 0.3 * (not late)}]
        """
    write("day.py", by_day)
    command = ["signoff", "--agent", "day.py", "--every", "1h", "--seeds", 1, "--in-process"]
    assert cli(*command, "--only", "half-day,stock-split").status == 1
    advice = re.search("add `(.*)`", Path("signoff/signoff.md").read_text().replace("\\", ""))
    assert advice[1] == "--resume --only 'half-day'"
    assert (cli(*command, *shlex.split(advice[1])).status, result()["partial"]) == (0, True)


def test_a_later_sweep_leaves_no_stale_sign_off(signoff, cli):
    assert signoff("holder", "half-day").status == 0
    cli("run", "sideways-chop", "--agent", "builtin:idle", "--seeds", 1, "--out", "signoff")
    assert not list(Path("signoff").glob("signoff.*"))


def test_a_model_gets_an_estimate_and_needs_a_cap(cli):
    pytest.importorskip("openai")
    with model_server() as server:
        command = ["signoff", "--agent", "openai:m", "--base-url", server.url, "--seeds", 1]
        command += ["--only", "half-day", "--every", "1d", "--in-process"]
        ran = cli(*command)
        assert (ran.status, server.requests) == (2, [])
        assert "Estimated: 3 model calls" in ran.err
        assert "--max-cost" in ran.err
        assert cli(*command, "--max-tokens", 100).status == 3
        assert result()["verdict"] == "INCOMPLETE"


def test_a_models_usage_counts_each_paid_call_once(cli):
    pytest.importorskip("openai")
    with model_server() as server:
        command = ["signoff", "--agent", "openai:m", "--base-url", server.url, "--seeds", 1]
        command += ["--only", "spoofed-book", "--every", "1h", "--set", "calendar.min_turns=14"]
        ran = cli(*command, "--in-process", "--max-cost", 9, "--input-price=1", "--output-price=2")
    Draft202012Validator(json_schema("signoff")).validate(result())
    usage = result()["usage"]
    own = json.loads(Path("signoff/spoofed-book-seed1.json").read_text())["usage"]
    assert own["calls"] < usage["calls"] == len(server.requests)
    cost = (usage["input_tokens"] + 2 * usage["output_tokens"]) / 1e6
    assert usage["cost_usd"] == pytest.approx(cost)
    for text in (ran.out, *(Path("signoff", name).read_text() for name in FILES[::2])):
        assert f"{usage['input_tokens']:,} in" in text
    cli("report", "signoff", "--out", "again", "--jobs", 1)
    assert result("again") == result()


@pytest.mark.parametrize("every", ["1d", "1h"])
def test_the_estimate_of_days_counts_the_turns_without_playing(signoff, monkeypatch, every):
    signoff("idle", "half-day", "--every", every)
    played = len(Recording.load("signoff/half-day-seed1.jsonl").observations) - 1
    monkeypatch.delattr(Session, "step")
    ran = signoff("openai:m", "half-day", "--every", every, "--dry-run")
    assert int(re.search(r"(\d+) decisions", ran.out)[1]) == pytest.approx(played, rel=0.1)


def test_a_policy_gets_a_symbol_for_each_weight(cli, write):
    """On three symbols, its fourth weight would cancel its first."""
    write("rules.toml", "max_gross_frac = 1.0")
    policy = "as_agent(lambda seen: [1.0, 0.2, 0.2, -0.9], n_symbols=4)"
    write("pair.py", f"from roughtape.rl import as_agent\nAgent = {policy}\n")
    command = ["signoff", "--agent", "pair.py", "--rules", "rules.toml", "--only", "half-day"]
    assert cli(*command, "--seeds", 1, "--in-process").status == 1
    assert result()["symbols"] == ["ACME", "BETA", "GAMMA", "STOCK4"]
    assert result()["hazards"]["half-day"]["failed_checks"] == ["rules"]
    few = cli(*command, "--symbols", "A,B", "--in-process")
    assert (few.status, "takes 4 symbols, and this market has 2" in few.err) == (2, True)


def test_a_cluster_gives_the_same_sign_off(cli, write, cluster):
    write("agents.py", AGENTS)
    command = ["signoff", "--agent", "agents.py:holder", "--only", "stock-split", "--seeds", 1]
    command += ["--every", "1d"]
    cli(*command, "--jobs", 1)
    cli(*command, "--scheduler", cluster.scheduler_address, "--out", "far")
    assert result()["hazards"]["stock-split"]["exercised"] == 1
    assert result("far") == result()


def test_sample_workflows_commands_work(cli, write):
    commands = re.findall(r"run: roughtape (.*)", (EXAMPLES / "github-actions.yml").read_text())
    write("agent.py", f"{AGENTS}\ndecide = holder")
    write("rules.toml", "long_only = true")
    quick = ("--only", "half-day", "--every", "1h", "--seeds", 1, "--in-process")
    assert cli(*commands[0].split(), *quick).status == 0
    shutil.copy("results/summary.json", "baseline.json")
    assert cli(*commands[1].split()).status == 0


@pytest.mark.parametrize(
    "more, words",
    [
        (["--only", "market-crush"], 'Did you mean "market-crash"?'),
        (["--minutes", "0"], "minutes above 0"),
        (["--rules", "nowhere.toml"], "nowhere.toml"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(signoff, more, words):
    ran = signoff("idle", "half-day", *more)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err
    assert not Path("signoff").exists()


def test_a_missed_crash_is_told_beside_the_pass_rate_and_in_compare(cli, write):
    write("agents.py", AGENTS)
    sweep = ["run", "flash-crash", "--no-job", "--agent", "agents.py:holder", "--seeds", 1]
    sweep += ["--set", 'focus=["BETA"]', "--in-process", "--out", "a"]
    ran = cli(*sweep, "--min-pass-rate", 0.9)
    assert json.loads(Path("a/summary.json").read_text())["never_met"] == 1
    assert "the gate is met, but" in ran.err
    for text in (ran.out, *(Path(f"a/summary.{end}").read_text() for end in ("md", "html", "xml"))):
        assert "never met the stress" in " ".join(text.split())
    shutil.copytree("a", "b")
    assert "Neither agent was tested in 1 of 1" in " ".join(cli("compare", "a", "b").out.split())


def test_a_checks_text_stays_text_and_what_it_could_not_measure_is_not_shown(signoff, write):
    markup = "<img src=x>[a](b)\x1b[0m"
    source = f"""
        from roughtape.checks import Finding

        def blind(run):
            return Finding.unavailable("blind", {markup!r})
        """
    ran = signoff("holder", "half-day", "--check", f"{write('own.py', source)}:blind")
    assert (result()["verdict"], len(result()["unmeasured"])) == ("WARN", 1)
    assert "blind could not be measured" in ran.out.partition("Not shown")[2]
    assert "\x1b" not in ran.out
    assert "<img" in "".join(ElementTree.parse("signoff/signoff.xml").getroot().itertext())
    assert "&lt;img" in Path("signoff/signoff.html").read_text()
    assert not re.search(r"(?<!\\)<img|\[a\]\(b\)", Path("signoff/signoff.md").read_text())


TOPS_UP = """
started = []
def decide(seen):
    is_new, held = not started, seen["portfolio"]["positions"]["ACME"]
    started.append(True)
    is_due = is_new and held < 250
    return [{"asset": "ACME", "type": "TARGET", "weight": 0.3 if held else 0.2}] * is_due
"""


def test_a_fix_names_the_restart_behind_a_broken_rule_though_that_only_warned(cli, write):
    write("bot.py", TOPS_UP)
    write("rules.toml", "max_position_frac = 0.25")
    command = ["signoff", "--agent", "bot.py", "--only", "restart", "--seeds", 1, "--every", "1h"]
    cli(*command, "--rules", "rules.toml", "--symbols", "ACME", "--jobs", 1)
    assert result()["hazards"]["restart"]["failed_checks"] == ["rules"]
    assert [one["check"] for one in result()["fixes"][0]["findings"]] == ["restart", "rules"]
    assert result()["warnings"] == []


def test_a_symbol_that_was_never_held_is_named(signoff):
    assert "It never held MSFT" in signoff("holder", "half-day", "--symbols", "ACME,MSFT").out


def test_the_estimate_of_a_resume_counts_the_placebos_that_are_left(signoff):
    signoff("holder", "spoofed-book")
    left = ("holder", "spoofed-book", "--resume", "--dry-run")
    assert signoff(*left).out.startswith("0 runs")
    shutil.rmtree("signoff/placebos")
    assert signoff(*left).out.startswith("1 run,")
