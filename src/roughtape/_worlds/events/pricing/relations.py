"""The five relations between binary contracts, and the baskets that each one guarantees."""

from typing import NamedTuple

from roughtape._core.errors import InvalidArgument

RELATIONS = {
    "implication": "P(A) <= P(B)",
    "exclusivity": "sum of P <= 1",
    "complement": "P(A) + P(B) = 1",
    "same_event": "P(A) = P(B)",
    "event_sum": "sum of P = 1",
}
MAX_MARKETS = 500

_PAIRS = ("implication", "complement", "same_event")


class Shape(NamedTuple):
    """The side to buy in each market, and the least dollars that one of each pays together."""

    description: str
    sides: tuple[str, ...]
    payoff: int


def shapes(relation: str, count: int) -> list[Shape]:
    if relation in _PAIRS and count != 2:
        raise InvalidArgument(f"{relation} takes exactly 2 quotes, not {count}.")
    if not 2 <= count <= MAX_MARKETS:
        raise InvalidArgument(f"{relation} takes from 2 to {MAX_MARKETS} quotes, not {count}.")
    all_yes = Shape("YES on every market", ("yes",) * count, 1)
    all_no = Shape("NO on every market", ("no",) * count, count - 1)
    yes_no = Shape("YES on the first market and NO on the second", ("yes", "no"), 1)
    no_yes = Shape("NO on the first market and YES on the second", ("no", "yes"), 1)
    return {
        "implication": [no_yes],
        "exclusivity": [all_no],
        "complement": [all_yes, all_no],
        "same_event": [yes_no, no_yes],
        "event_sum": [all_yes, all_no],
    }[relation]
