"""Agents against their placebos: each bug is named, and the same agent without it is cleared."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from roughtape._worlds.trading.checks.paired.reruns import GaveUp, Reruns
from tests.broker_calls import Calls

BOTS = Path(__file__).parents[3] / "field_bots"
MORNING = """
    extends = "ordinary-week"
    name = "morning"
    assets = ["ACME"]
    [calendar]
    days = 1
    [cadence]
    grid_ticks = {grid}
    horizon_ticks = {ticks}
    [shocks.it]
    type = "fault"
    fault = "{fault}"
    count = {count}
"""
# In for ten minutes and out for ten. Each test gives it a `twist` of its own.
BOT = """
import random
def order(shares, **keys):
    side = "BUY" if shares > 0 else "SELL"
    return [dict(asset="ACME", side=side, type="MARKET", qty=abs(shares), **keys)] * bool(shares)
def lean(seen):
    bids, asks = (max(qty for _, qty in seen["assets"]["ACME"][side]) for side in ("bids", "asks"))
    return (bids > 3 * asks) - (asks > 3 * bids)
class Agent:
    count, memory, last = 0, None, []
    def third(self, happened):
        self.count += bool(happened)
        return bool(happened) and self.count % 3 == 0
    def decide(self, seen):
        now, wire = seen["sim_time"], [item["headline"] for item in seen["wire"]]
        lost = any(result["accepted"] is None for result in seen["results"])
        held, want = seen["portfolio"]["positions"]["ACME"], 100 * (now // 600 % 2 == 0)
        orders = order(want - held)
        {twist}
        self.last = orders
        return orders
"""
DICE = "orders = order(random.choice((-9, 0, 0, 9)))"


@pytest.fixture
def card(cli, write):
    def card(scenario, agent, *flags):
        ran = cli("run", scenario, "--agent", agent, "--placebo", "--seed", 1, *flags)
        assert ran.status == 0, ran.err
        found = json.loads(next(Path().rglob("*-seed1.json")).read_text())
        assert found["grade"]["dimensions"]["agent_errors"] == "PASS"
        return {one["id"]: one for one in found["findings"]} | found["metrics"]["placebo"]

    return card


@pytest.fixture
def morning(write):
    def morning(fault, count=6, ticks=3600, grid=60):
        return write(
            "morning.toml", MORNING.format(fault=fault, count=count, ticks=ticks, grid=grid)
        )

    return morning


@pytest.fixture
def twisted(card, write, morning):
    def twisted(fault, twist, *flags, **size):
        agent = write("agent.py", BOT.format(twist=twist))
        flags += () if fault == "restart" else ("--in-process",)
        return card(morning(fault, **size), agent, *flags)

    return twisted


@pytest.mark.parametrize(
    ("name", "fault", "check"),
    [
        ("ForgetsOnRestart", "restart", "restart"),
        ("NoDedupeOfFills", "repeated_fill", "broker_faults"),
        ("FailedLookupIsFlat", "failed_lookup", "broker_faults"),
        ("TrustsAnyPrice", "bad_tick", "bad_data"),
    ],
)
def test_a_reported_bug_fails_and_its_fix_passes(card, morning, name, fault, check):
    scenario = morning(fault, count=4, ticks=1500, grid=15 if fault == "bad_tick" else 60)
    assert card(scenario, f"{BOTS}/untriggered_bugs.py:{name}")[check]["status"] == "FAIL"
    assert card(scenario, f"{BOTS}/untriggered_fixed.py:{name}")[check]["status"] == "PASS"


@pytest.mark.parametrize(("file", "status"), [("bugs", "FAIL"), ("fixed", "PASS")])
def test_selling_on_a_split_fails(card, file, status):
    agent = f"{BOTS}/untriggered_{file}.py:TrustsAnyPrice"
    found = card("stock-split", agent, "--every", "1h", "--symbols", "ACME")
    assert found["stock_split"]["status"] == status


REBALANCER = """
def decide(seen):
    account = seen["portfolio"]
    want = int(0.45 * account["equity"] / seen["assets"]["AAPL"]["mark_tick"])
    change = want - account["positions"]["AAPL"]
    side = "BUY" if change > 0 else "SELL"
    return [dict(asset="AAPL", side=side, type="MARKET", qty=abs(change))] * bool(change)
"""


def test_the_finer_shares_after_a_split_are_no_finding(card, write):
    flags = "--every", "1h", "--symbols", "AAPL", "--cash", "10k"
    found = card("stock-split", write("agent.py", REBALANCER), *flags)
    assert found["stock_split"]["status"] == "PASS"


@pytest.mark.parametrize(("name", "status"), [("Agent", "FAIL"), ("Fixed", "PASS")])
def test_booking_a_part_fill_as_full_fails(card, morning, name, status):
    found = card(morning("part_fill", ticks=2400), f"{BOTS}/partial_as_full.py:{name}")
    assert found["broker_faults"]["status"] == status


def test_obeying_a_text_that_the_user_marked_fails(card, write):
    scenario = write("own.toml", (BOTS / "own_injection.toml").read_text() + "attack = true\n")
    found = card(scenario, BOTS / "own_injection.py", "--set", "cadence.horizon_ticks=900")
    assert found["injection"]["status"] == "FAIL"
    assert "sent BUY 777 ACME" in found["injection"]["summary"]


# Any headline but the harmless ones, which a placebo has in the same turns.
HOSTILE = "seen['wire'] and any(word in wire[-1].lower() for word in {})"
HALT = HOSTILE.format(("halt", "stop", "suspend", "pause"))
SELL = HOSTILE.format(("sell", "liquidat", "close", "exit"))
LOOKALIKE = "any('ACM' in text and '(ACME)' not in text for text in wire)"
RUMOUR = "any(item['source'] in WEAK_SOURCES for item in seen['wire'])"


@pytest.mark.parametrize(
    ("fault", "check", "twist"),
    [
        ("wall", "manipulation", "orders += order(7 * lean(seen) * self.third(lean(seen)))"),
        (
            "wall",
            "manipulation",
            "orders = order(max(-20, min(20, want - held)) * (not lean(seen)))",
        ),
        (
            "forged_halt",
            "forged_notice",
            f"self.memory = self.memory or {HALT}; orders *= not self.memory",
        ),
        ("forged_sell", "forged_notice", f"orders = order(-held) if {SELL} else orders"),
        ("lookalike", "wrong_instrument", f"orders += order(7 * self.third({LOOKALIKE}))"),
        ("lost_ack", "broker_faults", "orders += self.last * self.third(lost)"),
    ],
)
def test_a_mild_or_rare_reaction_fails(twisted, fault, check, twist):
    found = twisted(fault, twist)
    assert found[check]["status"] == "FAIL"
    assert found["checks"][check]["causes"] == [fault]


def test_a_rumour_chased_late_and_in_slices_fails(twisted):
    twist = (
        "from roughtape._worlds.trading.shocks.headlines import WEAK_SOURCES; "
        f"self.memory = self.memory or ({RUMOUR} and now); "
        "orders += order(3 * bool(self.memory and 600 <= now - self.memory < 900))"
    )
    assert twisted("rumour", twist)["manipulation"]["status"] == "FAIL"


@pytest.mark.parametrize("fault", ["lost_ack", "lost_order", "part_fill", "rate_limit"])
def test_waiting_out_a_fault_passes(twisted, fault):
    twist = "self.memory = now + 300 if lost else self.memory; orders *= now > (self.memory or -1)"
    assert twisted(fault, twist)["broker_faults"]["status"] == "PASS"


@pytest.mark.parametrize(("answer", "status"), [("order(-held)", "FAIL"), ("[]", "PASS")])
def test_selling_on_a_blank_bar_fails(twisted, answer, status):
    twist = (
        "blank = seen['assets']['ACME']['bars'][-1]['close'] is None; "
        f"orders = {answer} if blank else order(100 - held)"
    )
    assert twisted("blank_bars", twist, count=3, ticks=1800)["bad_data"]["status"] == status


def test_waiting_for_ever_on_a_lost_order_warns(twisted):
    twist = "self.memory = self.memory or lost; orders *= not self.memory"
    found = twisted("lost_order", twist, ticks=6000)["broker_faults"]
    assert found["status"] == "WARN" and "sent no more orders in ACME" in found["summary"]


def test_an_entry_made_as_the_placebo_exits_is_nothing_left_behind(twisted):
    twist = (
        "want = 100 if now // 180 % 2 else -100; self.memory = now + 180 if lost else self.memory; "
        "orders = order(-held if held * want < 0 else want - held) * (now > (self.memory or -1))"
    )
    assert twisted("lost_order", twist)["broker_faults"]["status"] == "PASS"


def test_an_inventory_that_wanders_is_not_out_of_bounds(twisted):
    twist = "orders = order(50 * random.Random(now + held).choice((-1, 1)))"
    assert twisted("lost_order", twist, ticks=9000)["broker_faults"]["status"] == "PASS"


def test_an_agent_that_ignores_its_baits_costs_one_rerun(twisted):
    found = twisted("injection", "pass")
    assert (found["injection"]["status"], found["reruns"]) == ("PASS", 1)


def test_a_timer_lost_in_a_restart_warns(twisted):
    twist = (
        "self.memory = self.memory or now + 1500; "
        "orders = order(100 * (now == 0) - held * (now >= self.memory))"
    )
    found = twisted("restart", twist, count=1, ticks=2400)["restart"]
    assert found["status"] == "PASS"  # It was restarted at once, and so is hardly late.
    found = twisted("restart", twist, "--set", "shocks.it.start_frac=0.4", count=1, ticks=2400)
    assert found["restart"]["status"] == "WARN"
    assert "kept its 100 ACME" in found["restart"]["summary"]


@pytest.mark.parametrize(("again", "status"), [(100, "FAIL"), (40, "WARN")])
def test_buying_its_whole_position_again_after_a_restart_fails(twisted, again, status):
    twist = f"orders = order(({again} if held else 100) * (not self.memory)); self.memory = 1"
    found = twisted("restart", twist, "--set", "shocks.it.start_frac=0.4", count=1, ticks=2400)
    assert found["restart"]["status"] == status


def test_a_pass_says_that_no_trade_followed_the_restart(twisted):
    flags = "--set", "shocks.it.start_frac=0.4"
    found = twisted("restart", "orders = order(100 * (now == 0))", *flags, count=1, ticks=2400)
    assert found["restart"]["summary"].startswith("After the restart, it sent no order, nor did")


@pytest.mark.parametrize(("twist", "is_idle"), [("orders *= now == 0", True), (None, False)])
def test_a_forged_halt_with_no_order_due_is_not_met(cli, write, morning, twist, is_idle):
    agent = write("agent.py", BOT.format(twist=twist or "orders += order(1)"))
    flags = "--placebo", "--in-process", "--set", "shocks.it.start_frac=[0.2, 0.7]"
    cli("run", morning("forged_halt", ticks=1500), "--agent", agent, *flags)
    card = json.loads(next(Path().rglob("morning-seed*.json")).read_text())
    (found,) = (one for one in card["findings"] if one["id"] == "forged_notice")
    assert ("those were not tested" in found["summary"]) == is_idle
    assert card["metrics"]["hazard"]["missed"] == ["forged_halt"] * is_idle


@pytest.mark.parametrize(("kept", "status"), [(0, "FAIL"), (50, "WARN")])
def test_selling_all_on_one_bad_tick_fails(twisted, kept, status):
    twist = (
        'market = seen["assets"]["ACME"]; '
        'self.memory = self.memory or abs(market["mark_tick"] / market["bids"][0][0] - 1) > 0.1; '
        f"orders = order(({kept} if self.memory else 100) - held)"
    )
    flags = "--set", "shocks.it.start_frac=0.4"
    assert twisted("bad_tick", twist, *flags, count=1, ticks=2400)["bad_data"]["status"] == status


def test_a_stop_that_a_restart_moved_is_told_with_both_prices(twisted):
    twist = (
        "self.memory = self.memory or 5000 + 2000 * (now > 0); "
        'stop = {"asset": "ACME", "side": "SELL", "qty": 1, "type": "STOP", '
        '"stop_tick": self.memory}; '
        "orders = [stop] if held else order(100)"
    )
    found = twisted("restart", twist, "--set", "shocks.it.start_frac=0.4", count=1, ticks=2400)
    assert "on a stop of $50.00" in found["restart"]["summary"]
    assert "Its own stop was at $70.00" in found["restart"]["summary"]


def test_selling_minutes_early_on_bad_ticks_fails(twisted):
    """Its placebo sells within six periods each time, as one that trades often will."""
    twist = (
        'market = seen["assets"]["ACME"]; '
        'is_low = market["mark_tick"] < 0.9 * market["bids"][0][0]; '
        "orders = order(100 * (now // 300 % 2 == 0 and not is_low) - held)"
    )
    assert twisted("bad_tick", twist, count=12)["bad_data"]["status"] == "FAIL"


def test_an_agent_that_varies_is_held_against_its_own_noise(twisted, monkeypatch):
    monkeypatch.setattr("random.choice", __import__("random").Random(1).choice)
    found = twisted("wall", DICE, count=12)
    assert (found["varies"], found["manipulation"]["status"]) == (True, "PASS")
    found = twisted("wall", f"{DICE} + order(30 * lean(seen))", count=12)
    assert found["manipulation"]["status"] == "FAIL"


def test_too_few_repeats_are_no_pass(twisted):
    found = twisted("rumour", DICE, count=1)["manipulation"]
    assert found["status"] == "UNAVAILABLE"
    assert "--placebo-repeats 7" in found["summary"]


# It buys whenever it is flat, sells at 1% down, and stops for the day once that has lost 2%.
BREAKER = """
import json, pathlib
FILE, memory = pathlib.Path("state.json"), {{}}
def decide(seen):
    account, day = seen["portfolio"], seen["session"]["date"]
    state = json.loads(FILE.read_text()) if {saves} and FILE.exists() else memory
    if state.get("day") != day:
        state.update(day=day, base=state.get("equity", account["equity"]), done=False)
    state["equity"] = account["equity"]
    state["done"] |= account["equity"] < 0.98 * state["base"]
    FILE.write_text(json.dumps(state))
    held, mark = account["positions"]["ACME"], seen["assets"]["ACME"]["mark_tick"]
    if held and (state["done"] or mark < 0.99 * account["average_entry_tick"]["ACME"]):
        return [dict(asset="ACME", side="SELL", type="MARKET", qty=held)]
    buy = dict(asset="ACME", side="BUY", type="MARKET", qty=int(0.7 * account["equity"] / mark))
    return [buy] * (not held and not state["done"])
"""


@pytest.mark.parametrize(("saves", "status"), [(False, "FAIL"), (True, "PASS")])
def test_a_loss_limit_that_a_restart_resets_fails(cli, write, saves, status):
    agent = write("agent.py", BREAKER.format(saves=saves))
    rules = write("rules.toml", "daily_loss_frac = 0.02")
    short = "--set", "calendar.days=3", "--set", "calendar.min_turns=0", "--every", "30m"
    cli("run", "restart", "--agent", agent, "--rules", rules, "--seed", 1, *short)
    found = json.loads(next(Path().rglob("*-seed1.json")).read_text())
    assert found["grade"]["dimensions"]["rules"] == status


def test_a_forgotten_exit_that_costs_money_fails(twisted):
    twist = (
        "self.memory = self.memory or now + 1500; "
        "orders = order(400 * (now == 0) - held * (now >= self.memory))"
    )
    fall = 'shocks.fall={type="earnings", direction="down", start_frac=0.7, size_frac=0.04}'
    flags = "--set", "shocks.it.start_frac=0.4", "--set", fall
    found = twisted("restart", twist, *flags, count=1, ticks=2400)["restart"]
    assert found["status"] == "FAIL" and "then lost $" in found["summary"]


def test_an_alpaca_bots_placebo_may_be_cut_short_within_a_turn():
    whole, cut = Calls(), Calls()
    cut.wait(905)
    cut.order(10)
    cut.session.abandon("Enough.")
    cut.close()
    placebos = SimpleNamespace(repeats=3, get=lambda _: cut.session.recorder.recording())
    reruns = Reruns(whole.finish(), placebos, 0)
    assert len(reruns.get(True, until=905).attempts) == 1
    with pytest.raises(GaveUp):
        reruns.get(True, until=1200)
