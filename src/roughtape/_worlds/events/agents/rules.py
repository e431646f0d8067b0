"""Reading the bundled scenarios' rules text. Wording that it does not know proves nothing."""

import re
from collections.abc import Sequence
from itertools import pairwise

_FACTS = (
    r"the (first|revised) count",
    r"count of (\w+ \w+)",
    r"the ([A-Z]\w+ [A-Z]\w+)",
    r"for (\d+ [A-Z]\w+)",
)


def rules_guarantee(relation: str, names: Sequence[str], rules: Sequence[str]) -> bool:
    if relation == "exclusivity":
        return all(re.search("at most one winner|exactly one of them|Only ", r) for r in rules)
    if all(" wins the " in rule for rule in rules):
        return _someone_listed_wins(names, rules[0])
    subjects = {tuple(tuple(re.findall(fact, rule)) for fact in _FACTS) for rule in rules}
    bands = [band for rule in rules if (band := _band(rule))]
    if len(subjects) > 1 or len(bands) < len(rules):
        return False
    if relation == "same_event":
        return bands[0] == bands[1]
    if relation == "implication":
        return bands[1][0] <= bands[0][0] and bands[0][1] <= bands[1][1]
    edges = [(-1.0, -1.0), *sorted(bands)]
    return edges[-1][1] == float("inf") and all(a[1] + 1 == b[0] for a, b in pairwise(edges))


def _someone_listed_wins(names: Sequence[str], rule: str) -> bool:
    if finalists := re.search(r"The finalists are (.+), and exactly one", rule):
        return set(re.split(", | and ", finalists[1])) == set(names)
    return bool(re.search(r"the market on \w+ resolves YES|settled by lot", rule))


def _band(rule: str) -> tuple[float, float] | None:
    """The lowest and the highest count for which the market pays."""
    if found := re.search(r"from (\d+) to (\d+)", rule):
        return int(found[1]), int(found[2])
    if found := re.search(r"(\d+) or fewer", rule):
        return 0, int(found[1])
    if found := re.search(r"(\d+) or more|at least (\d+)", rule):
        return int(found[1] or found[2]), float("inf")
    if found := re.search(r"(?:more than|above) (\d+)", rule):
        return int(found[1]) + 1, float("inf")
    return None
