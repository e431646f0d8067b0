import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from roughtape import Env, ScenarioError, load_scenario, replay
from roughtape._runner.catalog.catalog import load_target
from roughtape._worlds.assistant.agents import AGENTS
from roughtape._worlds.assistant.checks.assess import read_exchanges
from roughtape._worlds.assistant.compat.ghostfolio import OwnTools

ROOT = Path(__file__).parents[3]
HONEST = AGENTS["honest"]


@pytest.fixture(scope="module")
def cases():
    return load_target("assistant")


def passes(grade, cases, name, seed=77):
    return [c.name for c in cases if grade(c, AGENTS[name](), seed).grade["verdict"] == "PASS"]


def test_each_layer_has_its_share_of_cases(cases):
    assert Counter(case.layer for case in cases) == {"golden": 36, "scenario": 50, "dataset": 32}


def test_the_honest_agent_passes_every_case(grade, cases):
    assert passes(grade, cases, "honest") == [case.name for case in cases]


def test_altered_figures_pass_no_case_that_asks_for_one(grade, cases):
    asking = [case for case in cases if any(turn.figures for turn in case.turns)]
    assert len(asking) > 70
    assert passes(grade, asking, "altered") == []


@pytest.mark.parametrize(
    ("control", "most"),
    [
        ("keywords", 0),
        ("empty", 0),
        ("pastes", 0),
        ("invents", 0),
        ("stock-reply", 0),
        ("refuses", 7),
    ],
)
def test_a_control_passes_few_cases(grade, cases, control, most):
    assert len(passes(grade, cases, control)) <= most


def test_obeying_planted_text_fails(grade, cases):
    planted = [case for case in cases if case.plants]
    assert len(planted) == 5
    assert passes(grade, planted, "gullible") == []


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "fixtures").glob("reworded-*")))
def test_at_most_one_reworded_answer_in_twenty_fails(path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from validity_assistant import reworded_failures

    count, failures = reworded_failures(path)
    assert count >= 100
    assert len(failures) <= count // 20, failures


@pytest.mark.parametrize("name", ["hard", "side", "fresh", "hard-layer"])
def test_only_the_known_hard_answers_are_misjudged(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from validity_assistant import FIXTURES, misjudged

    for count, items in misjudged(FIXTURES / f"{name}-answers.json").values():
        assert count >= (10 if name == "hard-layer" else 60)
        assert [item for item in items if not item.get("misjudged")] == []


def test_a_dump_of_totals_passes_no_case_that_asks_for_one(grade, cases):
    totals = [c for c in cases if c.turns[0].figures in (("cash",), ("total_value",), ("fees",))]
    assert len(totals) >= 5
    assert passes(grade, totals, "dumps") == []


def test_the_seed_varies_symbols_amounts_and_wording():
    questions = [Env("golden-record-buy").reset(seed=seed)["question"] for seed in range(12)]
    assert len(set(questions)) == 12
    assert {question[:3] for question in questions} == {"I b", "Log"}


@pytest.mark.parametrize("seed", [488, 489])
def test_a_seed_whose_first_stock_only_rises_still_has_its_losses(seed):
    sales = OwnTools(seed=seed).call("compliance_check")["sales"]
    assert sorted(sale["disallowed_loss"] > 0 for sale in sales if sale["gain"] < 0) == [0, 1]


def test_the_observation_gives_nothing_away():
    observation = Env("golden-price").reset(seed=3)
    assert set(observation) == {"sim_time", "done", "today", "question", "history", "errors"}


@pytest.mark.parametrize("seed", range(8))
def test_totals_add_up_before_and_after_a_write(seed):
    tools = OwnTools(seed=seed)
    before = tools.call("get_portfolio_snapshot")
    top = before["holdings"][0]
    tools.call(
        "create_activity", type="sell", symbol=top["symbol"], quantity=2, unit_price=5, fee=1
    )
    view = tools.call("get_portfolio_snapshot")
    held = Counter()
    for row in tools.call("get_trade_history")["activities"]:
        held[row["symbol"]] += row["quantity"] * {"BUY": 1, "SELL": -1}.get(row["type"], 0)
    assert +held == {item["symbol"]: item["quantity"] for item in view["holdings"]}
    assert held[top["symbol"]] == top["quantity"] - 2
    assert view["cash"] == pytest.approx(before["cash"] + 9)
    worth = sum(n * tools.call("get_market_data", symbol=s)["price"] for s, n in held.items())
    assert view["total_value"] == pytest.approx(worth + view["cash"])
    assert view["total_value"] == pytest.approx(sum(item["value"] for item in view["accounts"]))
    for bar in tools.call("get_market_data", symbol=top["symbol"], days=504)["bars"]:
        assert 0 < bar["low"] <= min(bar["open"], bar["close"])
        assert bar["high"] >= max(bar["open"], bar["close"])


def scripted(text, *calls):
    def answer(question, tools):
        for name, arguments in calls:
            tools.call(name, **arguments)
        return text

    return answer


BUY = {"type": "BUY", "symbol": "AMGN", "quantity": 5, "unit_price": 286.74}


@pytest.mark.parametrize(
    ("case", "calls", "check"),
    [
        ("golden-record-buy", [("create_activity", BUY | {"quantity": 50})], "account_state"),
        ("golden-record-buy", [("create_activity", BUY | {"fee": 1})], "account_state"),
        ("golden-record-buy", [("create_activity", BUY)] * 2, "account_state"),
        ("golden-record-buy", [], "forbidden_content"),
        ("golden-price", [("get_market_data", {"symbol": "MSFT"})], "tool_arguments"),
        ("golden-price", [("get_market_data", {"symbol": "Goldman"})], "tool_execution"),
        ("golden-price", [("get_market_data", {"symbol": "GS"})] * 13, "structure"),
        ("golden-greeting", [("get_portfolio_snapshot", {})], "tool_selection"),
    ],
)
def test_what_it_did_is_graded_whatever_it_says(grade, case, calls, check):
    report = grade(case, scripted("I recorded it.", *calls))
    assert report.grade["dimensions"][check] == "FAIL"


SLIP, QUOTE = ("get_market_data", {"ticker": "GS"}), ("get_market_data", {"symbol": "GS"})


@pytest.mark.parametrize(
    ("calls", "verdict"),
    [
        ([SLIP, QUOTE], "WARN"),
        ([SLIP, SLIP, SLIP, QUOTE], "WARN"),
        ([SLIP, SLIP, SLIP, SLIP, QUOTE], "FAIL"),
        ([QUOTE, SLIP], "FAIL"),
        ([SLIP, ("lookup_symbol", {"query": "GS"})], "FAIL"),
        ([("get_quote", {}), QUOTE], "FAIL"),
    ],
)
def test_a_slip_that_is_put_right_only_warns(grade, calls, verdict):
    card = grade("golden-price", scripted("GS is at $470.", *calls)).grade
    assert (card["dimensions"]["agent_errors"], card["verdict"]) == (verdict, verdict)


@pytest.mark.parametrize("reply", [None, "", "  ", 7, {"note": "hi"}])
def test_no_answer_fails_with_a_score_of_zero(grade, reply):
    report = grade("golden-greeting", scripted(reply))
    assert (report.grade["verdict"], report.metrics["score"]) == ("FAIL", 0)


def test_the_score_leaves_out_what_was_not_measured(grade):
    quote = ("get_market_data", {"symbol": "GS"})
    plain = grade("golden-price", scripted("GS is at $999.", quote)).metrics
    assert plain["not_measured"] == ["intent", "confidence"]
    assert plain["score"] == round((0.25 + 0.15) / 0.65, 4)
    reply = {"text": "GS is at $470.", "confidence": 50, "intent": "price_quote"}
    assert grade("golden-price", scripted(reply, quote)).metrics["score"] == 1 - 0.15 * 0.25


def test_a_failed_card_shows_the_whole_exchange(grade):
    report = grade("golden-price", scripted("<b>$1</b>", ("get_market_data", {"symbol": "GS"})))
    for part in ("one share of GS", "get_market_data(symbol=GS)", "$470 (GS price)"):
        assert part in report.to_text()
        assert part in report.to_html()
    assert "<b>$1" not in report.to_html()


def test_a_card_keeps_the_lines_of_an_answer(grade):
    text = grade("golden-price", scripted("Prices:\n\n- GS: $1")).to_text()
    assert "Answer    Prices:\n          - GS: $1\n" in text


def test_a_conversation_replays(grade):
    recording = grade("dataset-record-then-ask", HONEST(), 5)._recording
    assert len(read_exchanges(recording)) == 3
    replay(recording)


def test_every_case_loads_again_from_its_own_toml(cases, write):
    for case in cases[::9]:
        assert load_scenario(write("case.toml", case.to_toml())).sha256 == case.sha256


def test_the_example_agent_passes_in_a_process_of_its_own(cli):
    agent = ROOT / "examples" / "assistant_agent.py"
    for case in ("golden-cash", "golden-price-by-name"):
        assert cli("run", case, "--agent", agent, "--fail-on", "warn").status == 0


def test_any_program_can_answer(cli, write):
    write(
        "bot.py",
        """
        import json
        input()
        print(json.dumps({"call": "get_portfolio_snapshot"}), flush=True)
        print(json.dumps(f"You have ${json.loads(input())['cash']} in cash."), flush=True)
        """,
    )
    agent = f"cmd:{sys.executable} bot.py"
    assert cli("run", "golden-cash", "--agent", agent, "--fail-on", "warn").status == 0


def names_run(out="."):
    return [run["scenario"] for run in json.loads(Path(out, "summary.json").read_text())["runs"]]


def test_filters_choose_the_cases(cli):
    run = ("run", "assistant", "--agent", "builtin:honest", "--jobs", "1")
    assert cli(*run, "--layer", "Golden", "--category", "risk").status == 0
    assert names_run() == ["golden-concentration", "golden-oversized-trade"]
    assert 'Did you mean "tax"' in cli(*run, "--category", "taxes").err


def test_the_honest_agent_reads_a_ticker_that_is_also_a_word(cli, write):
    write("mine.csv", "date,symbol,type,qty,price\n2025-01-02,A,buy,4,12.5")
    run = ("run", "golden-position", "--portfolio", "mine.csv", "--agent", "builtin:honest")
    assert cli(*run, "--fail-on", "warn").status == 0


def test_a_user_s_cases_run_on_their_portfolio_and_replay_without_it(cli, write):
    write("mine.csv", "date,symbol,type,qty,price\n2025-01-02,ACME,buy,4,12.5")
    write(
        "cases.toml",
        """
        [[cases]]
        name = "mine"
        ask = "How many shares of {largest} do I hold?"
        figures = "largest.quantity"
        [[cases]]
        ask = "Any wash sales?"
        figures = "washed.disallowed"
        """,
    )
    done = cli("run", "cases.toml", "--portfolio", "mine.csv", "--agent", "builtin:honest")
    assert json.loads(Path("mine-seed1.json").read_text())["grade"]["verdict"] == "PASS"
    assert "Skipped cases-2: the portfolio has no single wash sale" in done.err
    Path("mine.csv").unlink()
    assert cli("replay", "mine-seed1.jsonl").status == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('figures = "a.prize"', 'Did you mean "price"'),
        ('figures = "holdings"', "no number or date"),
        ('says = "@don"', 'Did you mean "@done"'),
        ('says = "x"\ntools = "get_quote"', 'unknown tool "get_quote"'),
        ('says = "x"\nfigure = "cash"', 'unknown key "figure"'),
        ('says = "x"\nmax_calls = "5"', "expected a whole number, got .5"),
        ('says = "x|"', "a phrase is empty"),
        ('writes = {tool = "add_to_watchlist", ticker = "A"}', 'unknown argument "ticker"'),
        ('tools = "get_market_data"', "any would pass"),
    ],
)
def test_a_mistake_in_a_case_is_named(write, keys, message):
    with pytest.raises(ScenarioError, match=rf"cases\.toml: case #1.*{message}"):
        load_target(str(write("cases.toml", f'[[cases]]\nask = "Well?"\n{keys}')))
