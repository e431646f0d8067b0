import itertools
import math
import random
from decimal import Decimal as D
from fractions import Fraction as F

import numpy as np
import pytest

from roughtape import InvalidArgument
from roughtape.events import check_constraint

ALLOWS = {
    "implication": lambda o: o[0] <= o[1],
    "exclusivity": lambda o: sum(o) <= 1,
    "complement": lambda o: sum(o) == 1,
    "same_event": lambda o: o[0] == o[1],
    "event_sum": lambda o: sum(o) == 1,
}


def pair(a, b=None, **common):
    return [{"market_id": "A", **a, **common}, {"market_id": "B", **(b or a), **common}]


def figures(basket, *keys):
    return [str(basket[key]) for key in keys]


def test_fees_remove_a_thin_edge_and_the_loss_is_shown():
    check = check_constraint("implication", pair({"yes_bid": 0.51}, {"yes_ask": 0.49}))
    assert (check["violated"], check["profitable_after_fees"]) == (True, False)
    assert figures(check["best"], "gross_edge", "fees", "net_edge") == ["0.02", "0.035", "-0.015"]
    assert not check["assessment"]["relation_verified"]
    assert not check["assessment"]["execution_verified"]


def test_oracle3_quick_start():
    best = check_constraint("implication", pair({"yes_bid": 0.6}, {"yes_ask": 0.55}), 100)["best"]
    assert figures(best, "cost", "fees", "net_edge") == ["95", "3.4125", "1.5875"]


@pytest.mark.parametrize(("terms", "net"), [({}, "0.0044"), ({"balance_increment": 0.01}, "-0.01")])
def test_cent_rounding_turns_a_profit_into_a_loss(terms, net):
    quotes = [{"market_id": i, "yes_ask": p, **terms} for i, p in enumerate((0.31, 0.32, 0.32))]
    assert check_constraint("event_sum", quotes)["best"]["net_edge"] == D(net)


def test_depth_finds_the_best_size_and_shows_the_loss_as_asked():
    best = check_constraint("event_sum", pair({"yes_asks": [[0.7, 2000], [0.4, 1]]}), 1000)["best"]
    assert figures(best, "contracts", "net_edge") == ["1", "0.1664"]
    assert best["requested"]["net_edge"] == D("-428.8042")


def test_contracts_caps_the_size_only_when_given():
    quotes = pair({"yes_asks": [[0.4, 70.5]]})
    assert check_constraint("event_sum", quotes)["best"]["contracts"] == D("70.5")
    capped = check_constraint("event_sum", quotes, 5)["best"]
    assert (capped["contracts"], capped["whole_book"]["contracts"]) == (5, D("70.5"))
    assert not check_constraint("event_sum", quotes, 99)["best"]["requested"]["fills_in_full"]


def test_a_gap_that_no_size_earns_from_is_violated_at_size_zero():
    check = check_constraint("event_sum", pair({"yes_asks": [[0.49, 50]], "no_asks": [[0.6, 50]]}))
    assert (check["violated"], check["profitable_after_fees"]) == (True, False)
    assert figures(check["best"], "contracts", "gross_gap") == ["0", "0.02"]


def test_a_leg_without_depth_is_flagged_and_does_not_lift_the_size():
    check = check_constraint("event_sum", pair({"yes_asks": [[0.4, 900]]}, {"yes_ask": 0.4}))
    assert check["best"]["contracts"] == 1
    assert "no depth" in check["warnings"][0]


@pytest.mark.parametrize(
    "book",
    [
        {"yes_asks": [[0.4, 10]], "no_bids": [[0.6, 10]]},
        {"yes_asks": [], "no_bids": [[0.1, 5], [0.6, 10]]},
        {"yes_ask": 0.3, "no_bids": [{"price": "0.6", "size": "10"}]},
        {"no_bid": 0.6, "no_bid_size": 10},
        {"yes_asks": np.array([[0.4, 10]])},
    ],
)
def test_every_spelling_of_one_level_counts_once(book):
    best = check_constraint("event_sum", pair(book), 1000)["best"]
    assert figures(best, "contracts", "cost") == ["10", "8"]


@pytest.mark.parametrize("none", [{"yes_asks": [], "no_bid": 0.9}, {"yes_ask": 0}, {"yes_ask": 1}])
def test_no_liquidity_is_a_missing_quote(none):
    check = check_constraint("event_sum", pair({"yes_ask": 0.1}, none))
    assert check["best"] is None
    assert "B:yes_ask" in check["missing_quotes"]


def test_equal_ids_on_two_venues_are_distinct():
    quotes = [
        {"market_id": "X", "yes_ask": 0.4},
        {"market_id": "X", "venue": "polymarket", "no_ask": 0.4},
    ]
    assert check_constraint("same_event", quotes)["profitable_after_fees"]


@pytest.mark.parametrize("size", [-1, 0, math.nan, math.inf, "many", True, 1e300])
def test_bad_sizes_are_refused(size):
    with pytest.raises(InvalidArgument, match="contracts must be"):
        check_constraint("event_sum", pair({"yes_ask": 0.4}), size)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"market_id": " a "}, "duplicate contract"),
        ({"market_id": " "}, "market_id must be text that is not blank"),
        ({"yes_ask": 1.2}, "yes_ask must be from 0 to 1"),
        ({"no_bid": -0.1}, "no_bid must be from 0 to 1"),
        ({"yes_bid": math.nan}, "yes_bid must be a finite number"),
        ({"yes_asks": [[0.4, -1]]}, "yes_asks level 1: the size"),
        ({"yes_asks": [[0.4, math.inf]]}, "yes_asks level 1: the size"),
        ({"yes_asks": [[0, 5]]}, "yes_asks level 1: the price"),
        ({"yes_asks": [0.4, 5]}, r"yes_asks level 1 must be \[price, size\]"),
        ({"yes_aks": 0.4}, "unknown key 'yes_aks'. Did you mean"),
    ],
)
def test_bad_quotes_are_named(second, message):
    with pytest.raises(InvalidArgument, match=f"quote 2: {message}"):
        check_constraint("event_sum", pair({"yes_ask": 0.4}, second))


@pytest.mark.parametrize(("relation", "count"), [("implication", 3), ("event_sum", 1)])
def test_the_number_of_quotes_must_suit_the_relation(relation, count):
    with pytest.raises(InvalidArgument, match=f"quotes, not {count}"):
        check_constraint(relation, [{"market_id": i} for i in range(count)])


def naive_outlay(ladder, size, increment):
    """Kalshi's cost and fees for one leg, in fractions. None if the book is too thin."""
    outlay = 0
    for cents, available in sorted(ladder, key=lambda level: level[0]):
        n, p = min(size, available), F(cents, 100)
        outlay += n * p + math.ceil(F(7, 100) * n * p * (1 - p) / increment) * increment
        size -= n
    return None if size else outlay


@pytest.mark.parametrize("relation", ALLOWS)
def test_no_basket_pays_less_than_claimed_and_no_size_is_better(relation):
    rng, profitable = random.Random(relation), 0
    for _ in range(60):
        count = rng.randint(2, 4) if relation in ("exclusivity", "event_sum") else 2
        increment = rng.choice([F(1, 100), F(1, 10_000)])
        centres = {"yes": 100 // count - 3, "no": 97 - 100 // count}
        books = [
            {
                side: [(centre + rng.randint(-3, 4), rng.randint(1, 9)) for _ in range(3)]
                for side, centre in centres.items()
            }
            for _ in range(count)
        ]
        quotes = [
            {"market_id": i, "fee_increment": float(increment)}
            | {f"{side}_asks": [[c / 100, n] for c, n in rows] for side, rows in book.items()}
            for i, book in enumerate(books)
        ]
        outcomes = list(filter(ALLOWS[relation], itertools.product((0, 1), repeat=count)))
        for basket in check_constraint(relation, quotes, 20)["baskets"]:
            sides = [leg["side"] for leg in basket["legs"]]
            least = min(
                sum(won == (side == "yes") for won, side in zip(outcome, sides, strict=True))
                for outcome in outcomes
            )
            assert basket["payoff_per_contract"] == least
            nets = {}
            for size in range(21):
                legs = [
                    naive_outlay(b[s], size, increment) for b, s in zip(books, sides, strict=True)
                ]
                if None not in legs:
                    nets[size] = least * size - sum(legs)
            assert F(basket["net_edge"]) == nets[basket["contracts"]] == max(nets.values())
            profitable += basket["net_edge"] > 0
    assert profitable > 20
