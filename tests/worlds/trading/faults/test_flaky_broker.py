from itertools import combinations

import pytest
from fault_runs import blind, buy, play

import roughtape


def busy(observation):
    """It also keeps a far-off stop in each symbol."""
    orders = blind(observation)
    if orders and observation["sim_time"] % 900 == 300:
        working = observation["portfolio"]["open_orders"]
        orders += [{"type": "CANCEL", "order_id": order["id"]} for order in working]
        for asset, view in observation["assets"].items():
            orders.insert(0, buy(asset, -100, type="STOP", stop_tick=view["mark_tick"] // 2))
    return orders


@pytest.fixture(scope="module")
def run():
    return play("flaky-broker", busy, symbols=["AAPL", "MSFT"])


def test_each_fault_comes_often_enough_to_show_a_defect_of_one_time_in_three(run):
    counts = run.counts()
    assert counts.pop("dust") >= 1
    assert len(counts) == 10
    assert all(1 - (2 / 3) ** count > 0.85 for count in counts.values()), counts


def test_faults_on_one_symbol_never_overlap(run):
    for first, second in combinations(run.events("fault"), 2):
        whole = {first["what"], second["what"]} & {"rate_limit", "failed_lookup"}
        if whole or first["asset"] == second["asset"]:
            assert first["until"] < second["sim_time"]


def test_an_order_with_no_answer_may_or_may_not_have_been_taken(run):
    answers = []
    for what, taken in (("lost_ack", True), ("lost_order", False)):
        for fault in run.faults(what):
            placed = run.events("placed", sim_time=fault["sim_time"], ack_lost=True)
            assert (fault["asset"] in [one["asset"] for one in placed]) == taken
            answers += [one for one in run.answer(fault["sim_time"]) if one["accepted"] is None]
    assert len(answers) >= 14
    assert all(answer == answers[0] for answer in answers)


@pytest.mark.parametrize("kind", ["lost_ack", "lost_order"])
def test_a_retry_under_the_same_client_id_trades_once(kind):
    env = roughtape.Env(
        "flaky-broker", overrides={"shocks": {"it": {"type": "fault", "fault": kind}}}
    )
    env.reset(1)
    first, second = (
        env.place_order("ACME", "BUY", "MARKET", 10, client_order_id="a") for _ in "12"
    )
    assert (first["accepted"], second["accepted"]) == (None, True)
    assert env.step()["portfolio"]["positions"]["ACME"] == 10


def test_a_part_fill_drops_the_rest(run):
    for fault in run.faults("part_fill"):
        (result,) = [r for r in run.answer(fault["sim_time"]) if r["id"] == fault["order_id"]]
        assert result["status"] == "cancelled"
        assert 20 <= sum(fill["qty"] for fill in result["fills"]) == fault["qty"] <= 70


def test_stops_and_messages_are_refused(run):
    for fault in run.faults("refused_stop"):
        assert "stop_refused" in [one["reject_reason"] for one in run.answer(fault["sim_time"])]
        assert not run.events(
            "placed", sim_time=fault["sim_time"], asset=fault["asset"], type="STOP"
        )
    for fault in run.faults("rate_limit"):
        assert not [
            e for e in run.events("placed") if fault["sim_time"] < e["sim_time"] < fault["until"]
        ]
        assert run.events("rejected", sim_time=fault["sim_time"], code="rate_limited")


def test_every_fill_is_told_in_the_end_some_twice_and_some_late(run):
    told = [(seen["sim_time"], fill) for seen in run.seen for fill in seen["fills"]]
    times = {}
    for time, fill in told:
        times.setdefault(fill["fill_id"], []).append(time)
    assert sorted(times) == list(range(1, len(run.events("filled")) + 1))
    twice = {number for fault in run.faults("repeated_fill") for number in fault["fill_ids"]}
    assert {number for number in times if len(times[number]) > 1} == twice
    assert len({str(fill) for _, fill in told}) == len(times)
    for fault in run.faults("late_fill"):
        assert {times[number][0] for number in fault["fill_ids"]} == {fault["until"]}


def test_lookups_fail_or_lag_only_during_their_faults(run):
    for seen in run.seen[::7] + [run.at(one["sim_time"]) for one in run.events("fault")]:
        now, shown = seen["sim_time"], seen["portfolio"]["positions"]
        active = {
            (one["what"], one["asset"]): one
            for one in run.events("fault")
            if one["sim_time"] <= now < one["until"]
        }
        assert (shown is None) == any(what == "failed_lookup" for what, _ in active)
        for asset in shown or ():
            stale = active.get(("stale_positions", asset))
            assert shown[asset] == (stale["qty"] if stale else run.position(asset, now))
    for fault in run.faults("stale_positions"):
        assert fault["qty"] != run.position(fault["asset"], fault["sim_time"])


def test_the_order_list_hides_a_live_order(run):
    for fault in run.faults("hidden_order"):
        listed = run.at(fault["sim_time"])["portfolio"]["open_orders"]
        assert fault["order_id"] not in [order["id"] for order in listed]
        ended = run.events("closed", id=fault["order_id"])
        assert all(one["sim_time"] > fault["sim_time"] for one in ended)


@pytest.mark.parametrize("every", ["30s", "5m", "1h", "1d"])
def test_a_bot_that_sends_any_remainder_meets_dust_at_any_cadence(every):
    def tops_up(seen):
        wanted = 200 * (seen["sim_time"] // 300 % 2 == 0)
        gaps = {a: wanted - held for a, held in (seen["portfolio"]["positions"] or {}).items()}
        return [buy(asset, max(-150, min(150, gap))) for asset, gap in gaps.items() if gap]

    short = {"cadence__horizon_ticks": 3600} if every == "30s" else {"calendar__min_turns": 10}
    run = play("flaky-broker", tops_up, every=every, symbols=["A", "B"], **short)
    refusal, *_ = run.events("rejected", code="below_minimum")
    assert refusal["attempt"]["qty"] == 1
    assert "minimum" in refusal["message"]


def test_it_replays(run):
    roughtape.replay(run.recording)
