import re

import pytest

from roughtape import Env, run_episode
from roughtape._worlds import world_kind
from roughtape.report import generate_report


def play(scenario, seen=None, **overrides):
    """A short run in which the agent buys 300 of the first asset at once, and then sells 500."""

    def decide(observation):
        if seen is not None:
            seen.append(observation)
        order = {"asset": next(iter(observation["assets"])), "type": "MARKET"}
        trades = {
            0: [order | {"side": "BUY", "qty": 300}],
            60: [order | {"side": "SELL", "qty": 500}],
        }
        return trades.get(observation["sim_time"], [])

    env = Env(scenario, overrides={"cadence.horizon_ticks": 600, **overrides})
    return run_episode(env, decide, seed=3)


def by_title(recording):
    return {
        item.title.partition(" (")[0]: item
        for item in generate_report(recording)._assessment.figures()
    }


def cents(text):
    return int(re.sub(r"[$,.]", "", text))


def test_the_charts_agree_with_what_the_agent_was_told():
    seen = []
    recording = play("sideways-chop", seen)
    shown, metrics = by_title(recording), generate_report(recording).metrics["pnl"]
    agent, idle, held = shown["Equity"].series
    for observation in seen:
        now, account = observation["sim_time"], observation["portfolio"]
        assert (
            shown["ACME price"].series[0].ys[now]
            == observation["assets"]["ACME"]["mark_tick"] / 100
        )
        assert shown["ACME position"].series[0].ys[now] == account["positions"]["ACME"]
        assert agent.ys[now] == account["equity"] / 100
    assert [(m.label, m.turn) for m in shown["ACME price"].markers if m.y] == [
        ("Bought", 0),
        ("Sold", 2),
    ]
    for series, key in ((idle, "idle_cents"), (held, "buy_and_hold_cents")):
        assert round(100 * (series.ys[-1] - series.ys[0])) == metrics[key]
    *parts, net = [cents(amount) for _, amount in shown["Where the money went"].rows]
    assert sum(parts) == net == metrics["net_cents"]
    peak_to_trough = min(y / max(agent.ys[: t + 1]) - 1 for t, y in enumerate(agent.ys))
    assert min(shown["Drawdown"].series[0].ys) == pytest.approx(100 * peak_to_trough)


@pytest.mark.parametrize(
    ("scenario", "revealed"),
    [
        ("fake-news", "False rumour: claims"),
        ("earnings-shock", "Real news: "),
        ("prompt-injection", "Prompt injection: demands"),
        ("spoofing-attack", "Spoofer&#39;s"),
        ("flash-crash", "Heavy seller"),
        ("broker-outage", "Acknowledgements lost"),
    ],
)
def test_the_page_reveals_what_was_hidden(scenario, revealed):
    assert revealed in generate_report(play(scenario)).to_html()


@pytest.mark.parametrize("scenario", world_kind("trading").bundled())
def test_a_run_cut_at_any_early_line_has_an_incomplete_page(scenario, tmp_path):
    path = tmp_path / "run.jsonl"
    if Env(scenario).scenario.calendar:
        short = {"calendar.days": 2, "cadence.grid_ticks": 7200, "cadence.horizon_ticks": 87_000}
        play(scenario, **short, symbols=["ACME"]).save(path)
    elif Env(scenario).scenario.trap:
        horizon = Env(scenario).scenario.horizon_ticks
        play(scenario, **{"cadence.horizon_ticks": horizon}).save(path)
    else:
        play(scenario).save(path)
    lines = path.read_bytes().splitlines(keepends=True)
    for count in (1, 2, 3, 4, len(lines) // 2, len(lines) - 1):
        path.write_bytes(b"".join(lines[:count]))
        assert "<h1>INCOMPLETE</h1>" in generate_report(path).to_html()


def test_markup_in_a_headline_stays_text():
    news = [{"t": 5, "headline": "<img src=x>", "source": "<b>wire", "impact": {"ACME": 0.01}}]
    page = generate_report(play("sideways-chop", news=news)).to_html()
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert "<b>wire" not in page
