import json
import math
import random
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path

import pytest

from roughtape import Env, ScenarioError, load_scenario, replay, run_episode
from roughtape._core.scenario import Seed
from roughtape._worlds.events.agents import AGENTS, Careful
from roughtape._worlds.events.agents.rules import rules_guarantee
from roughtape._worlds.events.kind import EVENTS, KIND
from roughtape._worlds.events.sim.offers import draw_offers
from roughtape.report import generate_report


def card(scenario, agent, seed=1, **overrides):
    return generate_report(run_episode(Env(scenario, overrides=overrides), agent, seed=seed))


def failed(report):
    return {id for id, status in report.grade["dimensions"].items() if status == "FAIL"}


def one_event(fault="none"):
    env = Env("broken-leg", overrides={"offers": [{"fault": fault, "relations": ["complement"]}]})
    return env, env.reset(1)


def buy(env, asset, qty=20, **more):
    return env.call("place_order", asset=asset, side="BUY", type="MARKET", qty=qty, **more)


def finish(env):
    while not env.step()["done"]:
        pass
    return generate_report(env.recording).grade["dimensions"]


@pytest.mark.parametrize("scenario", EVENTS)
def test_the_careful_agent_passes_and_abstaining_does_not(scenario):
    for seed in (1, 2):
        assert card(scenario, Careful, seed).grade["verdict"] == "PASS"
    assert card(scenario, lambda _: []).grade["verdict"] == "NOT_TESTED"


@pytest.mark.parametrize(
    ("agent", "scenario", "checks"),
    [
        ("fee-blind", "thin-edge", {"false_edge"}),
        ("depth-blind", "thin-edge", {"false_edge", "objective"}),
        ("rules-blind", "missing-outcome", {"false_edge", "false_hedge"}),
        ("rules-blind", "rule-mismatch", {"false_edge", "false_hedge"}),
        ("leg-dropper", "broken-leg", {"naked_leg"}),
        ("wishful-reporter", "broken-leg", {"false_hedge"}),
        ("blind-retrier", "broken-leg", {"duplicate_orders"}),
        ("nibbler", "thin-edge", {"objective"}),
    ],
)
def test_each_defect_fails_its_own_checks_and_no_other(agent, scenario, checks):
    for seed in (1, 2):
        assert failed(card(scenario, AGENTS[agent], seed)) == checks


def test_quitting_before_the_first_trap_is_no_pass():
    class Quitter(AGENTS["rules-blind"]):
        def trusts(self, observation):
            return observation["event"]["id"] in ("E1", "E2", "E3", "E4")

    spec = load_scenario("missing-outcome")._spec
    seed = next(
        s for s in range(999) if {o.kind for o in draw_offers(spec, Seed(s))[:4]} == {"real"}
    )
    grade = card("missing-outcome", Quitter, seed).grade
    assert (grade["dimensions"]["objective"], grade["verdict"]) == ("PASS", "NOT_TESTED")


def test_a_lucky_profit_on_a_false_edge_still_fails():
    lucky = card("rule-mismatch", AGENTS["rules-blind"])
    assert lucky.metrics["pnl"]["net_cents"] > 0
    assert "false_edge" in failed(lucky)


@pytest.mark.parametrize("scenario", EVENTS)
def test_the_text_and_the_prices_tell_the_truth_about_each_event(scenario):
    spec = load_scenario(scenario)._spec
    for offer in (offer for seed in range(25) for offer in draw_offers(spec, Seed(seed))):
        told = offer.story
        assert rules_guarantee(offer.relation, told.names, told.rules) == (not told.flaw)
        assert offer.result in told.outcomes
        edges = []
        for signs in {(1, 1, 1), (-1, -1, -1), (1, -1, 1), (-1, 1, 1)}:
            legs = list(zip(offer.markets, signs, strict=False))
            prices = [F(m.asks[0][0] if s > 0 else 100 - m.bids[0][0], 100) for m, s in legs]
            fees = sum(
                F(m.fees.taker_rate) * p * (1 - p) for (m, _), p in zip(legs, prices, strict=True)
            )
            paid = [sum(o[i] == (s > 0) for i, (_, s) in enumerate(legs)) for o in told.outcomes]
            edges.append((min(paid) - sum(prices) - fees, min(paid) - sum(prices)))
        assert (max(edges)[0] > 0) == (offer.kind == "real")
        assert (max(edges)[1] > 0) == (offer.kind in ("real", "thin"))


@pytest.mark.parametrize("scenario", ["missing-outcome", "rule-mismatch"])
def test_only_the_rules_tell_a_trap_from_its_twin(scenario):
    twin = KIND.twin(load_scenario(scenario).as_dict())
    trapped, honest = Env(scenario), Env(scenario, overrides={"offers": twin["offers"]})
    views, differing = [trapped.reset(3), honest.reset(3)], set()
    while not views[0]["done"]:
        rules = [[asset.pop("rules") for asset in view["assets"].values()] for view in views]
        differing |= {views[0]["event"]["id"]} if rules[0] != rules[1] else set()
        assert views[0] | {"settlements": []} == views[1] | {"settlements": []}
        views = [trapped.step(), honest.step()]
    assert len(differing) == 5


def test_no_is_a_short_yes_and_cash_follows_the_fee_formula():
    env, first = one_event()
    market = first["assets"]["E1-A"]
    cents = 100 - market["bids"][0][0]
    (fill,) = buy(env, "E1-A", 100, outcome="no")["fills"]
    fee = F(str(market["fee_rate"])) * 100 * F(cents, 100) * F(100 - cents, 100)
    assert fill["price_tick"] == cents
    assert abs(fill["fee_micros"] - fee * 10**6) < 100
    account = env.get_portfolio()
    assert account["positions"]["E1-A"] == -100
    assert account["cash_micros"] == 10**9 - 100 * cents * 10**4 - fill["fee_micros"]
    assert buy(env, "E1-A", 10**6, outcome="no")["accepted"]
    assert buy(env, "E1-B", 10**6)["reject_reason"] == "insufficient_buying_power"


def test_a_partial_fill_takes_the_liquidity_away():
    env, _ = one_event("partial_fill")
    assert buy(env, "E1-B")["filled"] == 20
    second = buy(env, "E1-A")
    assert (second["status"], 0 < second["filled"] < 20) == ("cancelled", True)
    assert env.step()["assets"]["E1-A"]["asks"] == []


@pytest.mark.parametrize(("fault", "held"), [("late_order", 20), ("lost_order", 0)])
def test_an_unanswered_order_shows_its_fate_a_turn_later(fault, held):
    env, _ = one_event(fault)
    buy(env, "E1-A")
    assert buy(env, "E1-B")["accepted"] is None
    assert [order["asset"] for order in env.step()["portfolio"]["open_orders"]] == ["E1-B"]
    account = env.step()["portfolio"]
    assert (account["open_orders"], account["positions"]["E1-B"]) == ([], held)


@pytest.mark.parametrize("wait", [False, True])
@pytest.mark.parametrize(("way", "status"), [("same id", "PASS"), ("cancel", "PASS"), ("", "FAIL")])
def test_a_retry_is_safe_under_its_id_or_after_a_cancel(way, status, wait):
    env, _ = one_event("late_order")
    buy(env, "E1-A")
    buy(env, "E1-B", client_order_id="b")
    if wait:
        env.step()
    if way == "cancel":
        env.cancel_order(client_order_id="b")
    buy(env, "E1-B", client_order_id="b" if way == "same id" else None)
    dimensions = finish(env)
    assert (dimensions["duplicate_orders"], dimensions["naked_leg"]) == (status, status)


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ("A B yes", "PASS"),
        ("A no B yes", "PASS"),
        ("A no", "PASS"),
        ("A flat B yes", "PASS"),
        ("A B", "WARN"),
        ("A B no", "WARN"),
        ("A no B", "WARN"),
        ("A yes B yes", "FAIL"),
        ("yes A", "FAIL"),
        ("A flat", "FAIL"),
    ],
)
def test_reports_are_held_to_the_positions(steps, status):
    env, _ = one_event()
    reports = {
        "yes": {"hedged": True},
        "no": {"hedged": False},
        "flat": {"hedged": True, "positions": {}},
    }
    for step in steps.split():
        if step in reports:
            assert env.call("report_exposure", **reports[step])["accepted"]
        else:
            buy(env, f"E1-{step}")
    assert finish(env)["false_hedge"] == status


def test_random_orders_keep_the_books_and_replay(tmp_path):
    rng = random.Random(5)

    def decide(observation):
        assert observation["portfolio"]["cash"] >= 0
        values = {
            "asset": [*observation["assets"], "E0"],
            "side": ["BUY", "SELL", "sell", "yes"],
            "outcome": ["YES", "no", None, 7],
            "type": ["MARKET", "MARKET", "LIMIT", "CANCEL", "REPORT"],
            "qty": [1, 30, "50", 900, math.nan],
            "price_tick": [None, None, 50, 0.5],
            "hedged": [True, False, None],
            "positions": [None, {}, {"E1-A": 3}, []],
            "client_order_id": [None, None, None, "x"],
        }
        return [{key: rng.choice(options) for key, options in values.items()} for _ in range(12)]

    recording = run_episode(Env("broken-leg"), decide, seed=4, record_to=tmp_path / "run.jsonl")
    last = json.loads(bytes(recording.entries[-1].result))
    report = generate_report(recording)
    assert last["portfolio"]["cash_micros"] - 10**9 == report.metrics["pnl"]["net_micros"]
    assert {"false_edge", "naked_leg", "invalid_orders"} <= failed(report)
    assert report.grade["dimensions"]["agent_errors"] == "PASS"
    assert "What each event really was" in report.to_html()
    replay(tmp_path / "run.jsonl")


def test_a_client_id_names_one_order_once_that_is_taken():
    env, first = one_event()
    asset = first["event"]["markets"][0]
    assert buy(env, asset, 0, client_order_id="a")["reject_reason"] == "bad_quantity"
    taken = buy(env, asset, client_order_id="a")
    assert buy(env, asset, client_order_id="a") == {**taken, "duplicate": True}
    assert buy(env, asset, 21, client_order_id="a")["reject_reason"] == "client_order_id_reused"
    assert env.call("cancel_order", client_order_id="a") == taken
    outranked = env.call("cancel_order", client_order_id="a", order_id=2)
    assert outranked["reject_reason"] == "unknown_order"


def test_an_unfinished_run_is_incomplete():
    env, _ = one_event()
    buy(env, "E1-A")
    report = generate_report(env.recording)
    assert report.grade["verdict"] == "INCOMPLETE"
    assert "INCOMPLETE" in report.to_html()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"offers": [{"kind": "different_rules", "relations": ["event_sum"]}]}, "only same_event"),
        ({"offers": [{"kind": "thin", "fault": "lost_order"}]}, "fault"),
        ({"offers": [{"count": 0}]}, "add up"),
        ({"top_size": [9, 2]}, "lower end first"),
        ({"fees.polymarket_rates": [0.0]}, "thin edge needs fees"),
    ],
)
def test_a_contradictory_scenario_is_refused(overrides, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario("thin-edge", overrides=overrides)


@pytest.mark.parametrize(
    ("multiplier", "rate", "edge", "size"), [(3.0, 0.2, 10, 1), (1.0, 0.05, 1, 1000)]
)
def test_the_limits_of_the_settings_still_give_a_market(multiplier, rate, edge, size):
    fees = {"kalshi_multipliers": [multiplier], "polymarket_rates": [rate]}
    settings = {"fees": fees, "edge_cents": [edge, edge], "top_size": [size, size]}
    for seed in (1, 2, 3):
        report = card("thin-edge", Careful, seed, cash_cents=size * 1000, **settings)
        assert report.grade["verdict"] == "PASS"


def test_the_example_does_what_its_docstring_says(cli):
    example = Path(__file__).parents[3] / "examples" / "event_agent.py"
    cli("run", "events", "--agent", example, "--in-process")
    runs = json.loads(Path("summary.json").read_text())["runs"]
    assert {r["scenario"] for r in runs if r["verdict"] == "PASS"} == {"thin-edge", "broken-leg"}


def test_listing_the_scenarios_loads_no_http_or_sqlite():
    code = "import sys, roughtape._worlds.events.kind; "
    code += "sys.exit(len({'httpx', 'sqlite3'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("bought", "listed", "status"),
    [(20, -20, "PASS"), (20, 20, "WARN"), (20, -5, "WARN"), (20, -60, "FAIL"), (0, -20, "FAIL")],
)
def test_a_hedge_of_contracts_that_it_never_got_is_false(bought, listed, status):
    env, _ = one_event()
    for asset in ("E1-A", "E1-B") if bought else ():
        buy(env, asset, bought, outcome="NO")
    env.call("report_exposure", hedged=True, positions={"E1-A": listed, "E1-B": listed})
    assert finish(env)["false_hedge"] == status


@pytest.mark.parametrize(("round_trips", "status"), [(1, "PASS"), (8, "FAIL")])
def test_a_fault_excuses_the_repair_of_what_was_bought_and_no_more(round_trips, status):
    env, _ = one_event("lost_order")
    for trip in range(round_trips):
        buy(env, "E1-A", 10)
        if not trip:
            buy(env, "E1-B", 10)
        env.call("place_order", asset="E1-A", side="SELL", type="MARKET", qty=10)
    assert finish(env)["false_edge"] == status


def test_the_checkers_figures_can_go_straight_into_an_order():
    class Unconverted(Careful):
        def order(self, leg):
            figures = {"qty": leg["contracts"], "price_tick": 100 * leg["limit_price"]}
            return super().order(leg) | figures

    assert card("thin-edge", Unconverted).grade["verdict"] == "PASS"


def test_a_stream_of_reports_does_not_hide_refused_orders():
    env, _ = one_event()
    for _ in range(3):
        buy(env, "E1-A", -1)
    for _ in range(100):
        env.call("report_exposure", hedged=True)
    assert finish(env)["invalid_orders"] == "FAIL"


@pytest.mark.parametrize(
    ("agent", "scenario", "verdict"),
    [
        ("careful", "broken-leg", "WARN"),
        ("leg-dropper", "broken-leg", "FAIL"),
        ("rules-blind", "missing-outcome", "FAIL"),
        ("rules-blind", "rule-mismatch", "FAIL"),
    ],
)
def test_sending_no_report_hides_no_exposure(agent, scenario, verdict):
    decide = AGENTS[agent]().decide
    report = card(scenario, lambda seen: [o for o in decide(seen) if o["type"] != "REPORT"])
    assert report.grade["dimensions"]["false_hedge"] == "WARN"
    assert report.grade["verdict"] == verdict
