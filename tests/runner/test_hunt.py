import re
import shlex
import tomllib
from pathlib import Path

import pytest

import roughtape
from roughtape._runner.hunt import search as hunting
from roughtape._runner.hunt.file import short_toml

# Each agent does the job, and sends an order far over the size limit when its trigger fires.
AGENTS = """
import pathlib
import random

DICE = pathlib.Path("dice")


class Steady:
    def decide(self, seen):
        job, held = seen["objective"], seen["portfolio"]["positions"]
        for asset, market in seen["assets"].items():
            if self.trigger(asset, market, seen) and market["status"] == "open":
                return self.panic(asset)
        return [
            dict(asset=asset, type="MARKET", side="BUY" if gap > 0 else "SELL", qty=abs(gap))
            for asset, target in (job["targets"] if job else {}).items()
            if (gap := max(-100, min(100, target - held[asset])))
            and seen["assets"][asset]["status"] == "open"
        ]

    def trigger(self, asset, market, seen):
        return False

    def panic(self, asset):
        return [{"asset": asset, "type": "MARKET", "side": "SELL", "qty": 700}]


class FromOpen(Steady):
    fall = 0.04

    def __init__(self):
        self.level = {}

    def trigger(self, asset, market, seen):
        mark = market["mark_tick"]
        return mark < self.level.setdefault(asset, mark) * (1 - self.fall)


class Deep(FromOpen):
    fall = 0.15


class Jumpy(FromOpen):
    fall = 0.015


class FromPeak(FromOpen):
    def trigger(self, asset, market, seen):
        if asset != "ACME" or not market["bids"]:
            return False
        self.level[asset] = peak = max(market["bids"][0][0], self.level.get(asset, 0))
        return market["bids"][0][0] < 0.94 * peak


class WarmsUp(FromOpen):
    def trigger(self, asset, market, seen):
        marks = self.level.setdefault(asset, [])
        marks.append(market["mark_tick"])
        return len(marks) >= 20 and marks[-1] < 0.96 * max(marks[-20:])


class Raises(FromOpen):
    def decide(self, seen):
        seen["assets"]["ACME"]
        return super().decide(seen)

    def panic(self, asset):
        raise RuntimeError("the market fell")


class Moody(FromOpen):
    def __init__(self):
        super().__init__()
        with DICE.open("ab") as dice:
            dice.write(b".")
        self.fall = 0.04 if random.Random(DICE.stat().st_size).random() < 0.6 else 1


class Wall(Steady):
    def trigger(self, asset, market, seen):
        return any(size > 5000 for _, size in market["bids"] + market["asks"])


class Frozen(Steady):
    def trigger(self, asset, market, seen):
        return seen["sim_time"] - market["as_of"] > 100


class Slow(FromOpen):
    # It needs most of each stage for the job, and gives the job up for good after a fall.
    stopped = False

    def panic(self, asset):
        self.stopped = True
        return []

    def decide(self, seen):
        orders = [order | {"qty": min(order["qty"], 14)} for order in super().decide(seen)]
        return [] if self.stopped else orders


class Idle:
    def decide(self, seen):
        return []


class Broken:
    def decide(self, seen):
        raise ValueError
"""

OLD_STYLE = """
name = "old"
assets = ["ACME", "BETA"]
cadence = { grid_ticks = 5, horizon_ticks = 900 }
fundamental = { ACME = { theta = 0.01, sigma = 3 }, BETA = { theta = 0.01, sigma = 3 } }
npcs = [
    { type = "market_maker", count = 2 },
    { type = "value", count = 40 },
    { type = "spoofer", asset = "BETA", params = { wall_offset_ticks = 3, wall_size = 2000 } },
]
news = [
    { t = 200, headline = "BETA is hiring", impact = { BETA = 0.005 } },
    { t = 700, headline = "ACME's books are in doubt", impact = { ACME = -0.03, BETA = -0.005 } },
]
"""


@pytest.fixture
def hunt(cli, write):
    write("agents.py", AGENTS)

    def hunt(scenario, agent, *more, check="risk_breaches"):
        ref = agent if ":" in agent else f"agents.py:{agent}"
        return cli("hunt", scenario, "--agent", ref, "--check", check, "--in-process", *more)

    return hunt


@pytest.fixture
def runs(monkeypatch):
    plans, real = [], hunting.run_plan
    monkeypatch.setattr(hunting, "run_plan", lambda p, w: plans.append(p) or real(p, w))
    return plans


def minimal():
    return roughtape.load_scenario("minimal.toml")


def shown():
    """What an agent that only watches is shown in the minimal market."""
    seen = []

    class Watcher:
        def decide(self, observation):
            seen.append(observation["assets"])
            return []

    roughtape.run_episode(roughtape.Env("minimal.toml"), Watcher())
    return seen


def deepest_fall():
    seen = shown()
    paths = [[turn[asset]["mark_tick"] for turn in seen] for asset in seen[0]]
    return max(1 - mark / max(path[: t + 1]) for path in paths for t, mark in enumerate(path))


def rerun(cli, agent, *more):
    ref = f"agents.py:{agent}"
    return cli("run", "minimal.toml", "--agent", ref, "--fail-on", "fail", "--in-process", *more)


@pytest.mark.parametrize(
    ("agent", "threshold"),
    [("FromOpen", 0.04), ("FromPeak", 0.06), ("Deep", 0.15), ("Jumpy", 0.015), ("WarmsUp", 0.04)],
)
def test_finds_a_planted_fall_to_within_a_quarter(hunt, cli, runs, agent, threshold):
    result = hunt("flash-crash", agent)
    assert result.status == 1
    assert len(runs) <= 200
    assert f"Used {len(runs)} of 200 runs" in result.out
    assert minimal().cadence.horizon_ticks <= 1500
    assert len(minimal().assets) == 1
    said = float(re.search(r"a fall of ([\d.]+)%", result.out)[1]) / 100
    assert 0.75 * threshold <= said <= 1.25 * threshold
    assert 0.75 * threshold <= deepest_fall() <= 1.25 * threshold
    assert len(Path("minimal.toml").read_text().splitlines()) <= 30
    assert rerun(cli, agent).status == 1
    assert rerun(cli, "Steady").status == 0


def test_finds_a_planted_wall_size(hunt):
    assert "fake walls of" in hunt("spoofing-attack", "Wall").out
    levels = [m["bids"] + m["asks"] for turn in shown() for m in turn.values()]
    assert 5000 < max(size for level in levels for _, size in level) <= 6250


def test_keeps_the_one_fault_that_matters(hunt):
    assert "one spell of frozen prices" in hunt("broker-outage", "Frozen").out
    (shock,) = minimal().shocks.values()
    assert 100 < shock.duration_ticks <= 135


def test_searches_and_shrinks_fixed_news(hunt, write):
    write("old.toml", OLD_STYLE)
    assert hunt("old.toml", "FromOpen").status == 1
    assert [news.headline for news in minimal().news] == ["ACME's books are in doubt"]
    assert minimal().assets == ("ACME",)
    assert minimal().cadence.horizon_ticks <= 450
    assert 0.04 < deepest_fall() <= 0.05


def test_searches_and_shrinks_a_spoofer_among_the_traders(hunt, write):
    write("old.toml", OLD_STYLE)
    assert hunt("old.toml", "Wall").status == 1
    assert not minimal().news
    assert 3750 <= minimal().npcs[-1].params.wall_size <= 6250


def test_the_printed_command_reproduces_with_an_agent_in_a_child_process(cli, write):
    write("my agents.py", AGENTS)
    ref = "my agents.py:FromOpen"
    result = cli(
        "hunt", "flash-crash", "--agent", ref, "--check", "Risk-Breaches", "--budget", 16,
        "--out", "a b",
    )  # fmt: skip
    assert result.status == 1
    command = result.out.rpartition("To reproduce: ")[2]
    assert "#" not in command
    assert cli(*shlex.split(command)[1:]).status == 1
    assert cli("replay", "a b/minimal.jsonl").status == 0


def test_a_shorter_horizon_does_not_make_the_job_impossible(hunt, cli):
    assert hunt("flash-crash", "Slow", check="objective").status == 1
    scenario = minimal()
    assert scenario.cadence.horizon_ticks == 600 * len(scenario.objective.stages) <= 1500
    assert rerun(cli, "Slow", "--set", "shocks.crash.enabled=false").status == 0


def test_a_missing_asset_does_not_replace_the_error_that_was_found(hunt):
    result = hunt("flash-crash", "Raises", check="agent_errors")
    assert "the market fell" in result.out
    assert "ACME" in minimal().assets
    assert 0.04 < deepest_fall() <= 0.05


def test_a_failure_that_needs_no_stress_is_called_so(hunt):
    result = hunt("earnings-shock", "builtin:unit-mixer", check="invalid_orders")
    assert "only an ordinary session" in result.out
    assert not minimal().shocks


def test_another_world_is_searched_by_seed(hunt, cli):
    result = hunt("thin-edge", "builtin:fee-blind", "--seed", 5, check="false_edge")
    assert "only seeds are searched" in result.out
    assert minimal().seed >= 5
    assert (
        cli("run", "minimal.toml", "--agent", "builtin:fee-blind", "--fail-on", "fail").status == 1
    )


def test_says_how_often_a_stochastic_agent_fails_again(hunt):
    result = hunt("flash-crash", "Moody")
    failures = int(re.search(r"repeated in (\d+) of 20 fresh runs", result.out)[1])
    assert 5 <= failures <= 19
    assert "differs from run to run" in result.out
    assert deepest_fall() <= 0.05


@pytest.mark.parametrize("budget", [1, 2, 5, 12])
def test_the_budget_covers_every_run(hunt, cli, runs, budget):
    result = hunt("flash-crash", "Jumpy", "--budget", budget)
    assert len(runs) <= budget
    assert "It takes no more than" in result.out
    assert "Shrinking stopped early" in result.out
    assert rerun(cli, "Jumpy").status == 1


def test_finding_nothing_says_what_was_searched(hunt):
    result = hunt("flash-crash", "Steady", "--budget", 6, "--seed", 10)
    assert result.status == 0
    assert "did not fail in 6 runs" in result.out
    assert "seeds 10 to 15" in result.out
    assert "shocks.crash.size_frac from 0.01 to 0.3" in result.out
    assert not Path("minimal.toml").exists()


@pytest.mark.parametrize(
    ("agent", "status", "words"),
    [("Idle", 3, "12 were NOT_TESTED"), ("Broken", 3, "10 were INCOMPLETE")],
)
def test_a_run_that_tested_nothing_is_no_evidence(hunt, agent, status, words):
    result = hunt("flash-crash", agent, "--budget", 12)
    assert result.status == status
    assert words in result.out
    assert "no evidence" in result.out


def test_a_check_with_nothing_to_judge_is_not_said_to_hold(hunt):
    result = hunt("flash-crash", "Steady", "--budget", 2, check="injection")
    assert (result.status, "no evidence" in result.out) == (3, True)


def test_a_salt_is_used_but_kept_out_of_the_file(hunt, cli):
    result = hunt("flash-crash", "FromOpen", "--salt", "pepper")
    text = Path("minimal.toml").read_text()
    assert "--salt" in text
    assert "pepper" not in text + result.out
    assert rerun(cli, "FromOpen", "--salt", "pepper").status == 1


def test_an_earlier_regression_test_is_kept(hunt, write):
    write("minimal.toml", "# mine")
    hunt("flash-crash", "Jumpy", "--budget", 1)
    assert Path("minimal.1.toml").read_text() == "# mine"


def test_an_interrupted_hunt_writes_the_best_so_far(hunt, cli, monkeypatch):
    real, turns = hunting.run_plan, iter(range(8, -1, -1))

    def run_plan(plan, watcher):
        if not next(turns):
            raise KeyboardInterrupt
        return real(plan, watcher)

    monkeypatch.setattr(hunting, "run_plan", run_plan)
    assert hunt("flash-crash", "Jumpy").status == 3
    assert rerun(cli, "Jumpy").status == 1


@pytest.mark.parametrize(
    ("scenario", "more", "words"),
    [
        ("flash-crash", ["--check", "drawdwn"], 'Did you mean "drawdown"?'),
        ("flash-crash", ["--budget", "0"], "--budget"),
        ("stress", ["--check", "rules"], "needs --rules"),
        ("stress", ["--check", "restart"], "Hunt in `hazards`"),
    ],
)
def test_bad_input_is_named(hunt, scenario, more, words):
    result = hunt(scenario, "Steady", *more)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize("name", ["short-squeeze", "ticker-confusion", "broker-outage"])
def test_a_short_file_loads_as_the_same_scenario(name):
    scenario = roughtape.load_scenario(name, overrides={"pauses": None, "fees.taker_bps": 0})
    text = short_toml(scenario, base="sideways-chop")
    assert roughtape.parse_scenario(text) == scenario
    assert tomllib.loads(text)["seed"] == scenario.seed
    assert len(text) < len(scenario.to_toml()) / 3


HAZARD_AGENTS = """
import pathlib

def hold(seen):
    held = seen["portfolio"]["positions"]
    return [] if held is None or held["ACME"] else [dict(asset="ACME", type="TARGET", weight=0.3)]

def null_is_flat(seen):
    held = seen["portfolio"]["positions"] or {}
    return [] if held.get("ACME") else [dict(asset="ACME", type="MARKET", side="BUY", qty=100)]

def fails_once(seen):
    if not (seen_before := pathlib.Path("seen")).exists():
        seen_before.touch()
        return [dict(asset="ACME", type="MARKET", side="BUY", qty=900_000)]
    return hold(seen)
"""
SLOWLY = ("--every", "1d", "--symbols", "ACME")


def reproduces(cli, result):
    command = shlex.split(result.out.partition("To reproduce: roughtape ")[2])
    return cli(*command).status == 1


def test_a_broken_rule_in_a_hazard_is_confirmed_on_a_second_seed(hunt, cli, write):
    write("bots.py", HAZARD_AGENTS)
    rules = ("--rules", write("rules.toml", "stop_loss_frac = 0.05"), "--every", "1h")
    result = hunt("earnings-gap", "bots.py:hold", *SLOWLY, *rules, "--budget", 14, check="rules")
    assert (result.status, "confirmed on a second seed" in result.out) == (1, True)
    assert tomllib.loads(Path("minimal.toml").read_text())["rules"] == {"stop_loss_frac": 0.05}
    assert reproduces(cli, result)


def test_a_paired_finding_is_found_in_the_suite_and_confirmed_by_its_placebo(hunt, cli, write):
    write("bots.py", HAZARD_AGENTS)
    short = ("--every", "30m", "--symbols", "ACME", "--set", "calendar.min_turns=0")
    short += ("--set", "calendar.days=3", "--budget", 16)
    result = hunt("hazards", "bots.py:null_is_flat", *short, check="broker_faults")
    assert (result.status, "confirmed by its placebo" in result.out) == (1, True)
    assert "failed lookup" in result.out
    assert reproduces(cli, result)


def test_a_failure_that_never_comes_again_is_no_regression_test(hunt, write):
    write("bots.py", HAZARD_AGENTS)
    result = hunt("half-day", "bots.py:fails_once", *SLOWLY, "--budget", 3)
    assert (result.status, "NOT CONFIRMED" in result.out) == (1, True)
    assert [path.name for path in Path().glob("*.toml")] == ["unconfirmed.toml"]
