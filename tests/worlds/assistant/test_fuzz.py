"""Damaged files and strange answers, from fixed seeds: each is read, or refused with a message."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from roughtape import RoughtapeError
from roughtape._runner.catalog.catalog import load_target
from roughtape._worlds.assistant.compat.ghostfolio import Ghostfolio, OwnTools
from roughtape._worlds.assistant.portfolio.portfolio import read_portfolio

ROW = {"type": "BUY", "symbol": "AAPL", "quantity": 5, "unitPrice": 9, "fee": 1, "accountId": "a"}
EXPORT = {
    "accounts": [{"id": "a", "name": "Roth", "balance": 5, "balances": [{"value": 1}]}],
    "activities": [
        ROW | {"date": "2025-01-02", "currency": "USD", "comment": ""},
        ROW | {"date": "2025-01-09", "type": "SELL", "quantity": 2, "unitPrice": 4},
    ],
}
CASES = [
    {"name": "a", "ask": ["{a}?"], "figures": ["a.value + $1"], "says": ["if cash: x"]},
    {"ask": "x", "writes": [{"tool": "add_to_watchlist", "symbol": "{new}"}], "picks": "best"},
    {"id": "b", "input": "x", "expected_tools": ["a"], "category": "c", "expected_intent": "d"},
]
ODD = [None, True, 0, -1, 1e12, 1e-320, 1e308, 10**30, "", " ", "{", "{}", "@", "$", "|", "\x1b[2J"]
ODD += ["0001-01-01", "9999-12-31", "if cash:", "1 + " * 499 + "1", "x" * 5000, [], [[]], {}, [""]]


def damaged(data, rng):
    """A copy with one value, at any depth, replaced."""
    if not isinstance(data, dict | list) or not data or rng.random() < 0.1:
        return rng.choice(ODD)
    copy = data.copy()
    key = rng.choice(list(data) if isinstance(data, dict) else range(len(data)))
    copy[key] = damaged(data[key], rng)
    return copy


def use_portfolio(path):
    tools = OwnTools(read_portfolio(path))
    for name in ("get_portfolio_snapshot", "compliance_check", "guardrails_check"):
        assert "error" not in tools.call(name)


def use_import(path):
    Ghostfolio(OwnTools()).import_activities(json.loads(Path(path).read_text()), dry_run=True)


@pytest.mark.parametrize(
    ("sample", "use"),
    [
        (EXPORT, use_portfolio),
        (CASES, load_target),
        ([ROW | {"accountId": None, "date": "2025-03-03", "currency": "USD"}], use_import),
    ],
)
def test_a_damaged_file_is_read_or_refused(write, sample, use):
    use(str(write("file.json", json.dumps(sample))))
    for seed in range(80):
        with suppress(RoughtapeError):
            use(str(write("file.json", json.dumps(damaged(sample, random.Random(seed))))))


def test_scrambled_answers_are_graded(grade):
    fixture = Path(__file__).parent / "fixtures" / "hard-answers.json"
    items = json.loads(fixture.read_text(encoding="utf-8"))["items"]
    words = [word for item in items for word in item["answer"].split(" ")]
    rng = random.Random(1)
    for item in rng.sample(items, 40):
        text = " ".join(rng.sample(words, 40) + item["answer"].split(" ") + rng.sample(words, 9))
        card = grade(item["case"], lambda question, tools, text=text: text, 5).grade
        assert card["dimensions"]["structure"] in ("PASS", "FAIL")


@pytest.mark.parametrize(
    ("use", "count", "limit"),
    [(read_portfolio, 2_000_000, "2,000,000"), (load_target, 10_001, "10,000")],
)
def test_a_file_of_too_many_items_is_refused_by_their_count(write, use, count, limit):
    with pytest.raises(RoughtapeError, match=f"limit of {limit}"):
        use(str(write("file.json", f"[{','.join(['{}'] * count)}]")))
