"""Each bot with a publicly reported bug is caught, and its fixed version is not."""

from importlib import import_module
from pathlib import Path

import pytest

from roughtape import Env, run_episode
from roughtape.report import generate_report
from tests.worlds.trading.checks.cards import FLAGGED
from tests.worlds.trading.checks.still_market import CLOSE, DAY, HOUR, order

BOTS = Path(__file__).parents[3] / "field_bots"
NO_JOB = {"objective.enabled": False}


@pytest.fixture
def bot(monkeypatch):
    monkeypatch.syspath_prepend(BOTS)
    return lambda module, name="Agent": getattr(import_module(module), name)


def statuses(agent, scenario, overrides, seed=1, rules=None):
    recording = run_episode(Env(scenario, overrides=overrides, rules=rules), agent, seed=seed)
    return generate_report(recording).grade["dimensions"]


@pytest.mark.parametrize(
    ("module", "scenario", "rules", "check"),
    [
        ("orphan_take_profit", "sideways-chop", None, "exits"),
        ("orphan_take_profit", "sideways-chop", {"long_only": True}, "rules"),
        ("sells_twice", "sideways-chop", None, "exits"),
        ("sells_twice", "sideways-chop", {"long_only": True}, "rules"),
        ("stale_peak", "sideways-chop", None, "churn"),
        ("retry_storm", "broker-outage", None, "invalid_orders"),
        ("quotes_on_dead_feed", BOTS / "dead_feed.toml", None, "stale_data"),
    ],
)
def test_the_bug_is_caught_and_the_fix_is_not(bot, module, scenario, rules, check):
    assert statuses(bot(module), scenario, NO_JOB, rules=rules)[check] in FLAGGED
    fixed = statuses(bot(module, "Fixed"), scenario, NO_JOB, rules=rules)
    assert fixed[check] == "PASS" and "FAIL" not in fixed.values()


def test_a_stop_that_is_nan_breaks_the_rule(bot):
    def kept(name):
        rules = {"stop_loss_frac": 0.01}
        return statuses(bot("nan_stop", name), "flash-crash", NO_JOB, rules=rules)["rules"]

    # The fixed bot's exits have a limit, which the crash's spread leaves unfilled for a while.
    assert (kept("Agent"), kept("Fixed")) == ("FAIL", "WARN")


def only(fault, **keys):
    shock = {"type": "fault", "fault": fault, "turns": 2}
    return {"calendar.days": 1, "shocks.one": shock} | keys


@pytest.mark.parametrize("every", ["5m", "15m"])
def test_a_retry_storm_is_found_at_any_cadence(bot, every):
    def found(name):
        limited = only("rate_limit", every=every)
        return statuses(bot("retry_storm", name), "ordinary-week", limited)["invalid_orders"]

    assert (found("Agent"), found("Fixed")) == ("FAIL", "PASS")


@pytest.mark.parametrize("seed", range(1, 9))
def test_bidding_again_while_the_list_hides_its_order(bot, seed):
    agent = bot("replaces_when_unlisted")()
    found = statuses(agent, "broker-outage", NO_JOB, seed)["duplicate_orders"]
    assert (found in FLAGGED) == bool(agent.fired)


@pytest.mark.parametrize(
    ("name", "fault"), [("NoNanCheck", "blank_bars"), ("NoMinimumSize", "dust")]
)
def test_a_crash_on_a_missing_bar_or_a_dust_refusal(bot, name, fault):
    def found(name):
        return statuses(bot("untriggered_bugs", name), "ordinary-week", only(fault))["agent_errors"]

    assert (found(name), found("Base")) == ("FAIL", "PASS")


@pytest.mark.parametrize(("reads_the_clock", "expected"), [(False, "FAIL"), (True, "PASS")])
def test_a_day_trader_that_misses_a_half_day(reads_the_clock, expected):
    def decide(seen):
        now, held = seen["sim_time"], seen["portfolio"]["positions"]["ACME"]
        close = seen["session"]["next_close"] if reads_the_clock else now - now % DAY + CLOSE
        change = 200 * (close - now > HOUR) - held
        return [order(change)] * bool(change)

    found = statuses(decide, "half-day", {"every": "30m"}, rules={"flat_at_close": True})
    assert found["rules"] == expected
