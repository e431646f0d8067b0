"""Each event's rules text, and the outcomes that the text allows. Every name is invented.

A trap and its honest twin share their titles and their draws, so only the rules tell them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roughtape._core.text import listed
from roughtape._worlds.trading.shocks.draws import Draws

_CONTESTS = (
    "Harbour Design Prize",
    "Northern Rowing Cup",
    "Lantern Book Award",
    "Orchard Chess Open",
)
_ENTRANTS = ("Aldane", "Brevik", "Corsham", "Dunmore", "Eskil", "Farrow", "Galdos", "Hestia")
_QUANTITIES = ("ferry crossings", "building permits", "grain shipments", "flight delays")
_SOURCES = ("the Port Authority", "the Statistics Office", "the Trade Registry", "the City Monitor")
_DAYS = ("9 March", "10 March", "11 March", "12 March")
_EDITIONS = ("first", "revised")

# What each market pays, in dollars, in one way that the event can end.
Outcome = tuple[int, ...]


@dataclass(frozen=True)
class Story:
    title: str
    names: Sequence[str]
    rules: Sequence[str]
    outcomes: Sequence[Outcome]
    # For a trap: why the listed relation fails, and the outcome in which the basket pays nothing.
    flaw: str = ""
    ruin: Outcome | None = None


@dataclass(frozen=True)
class _Test:
    """A question about one published number."""

    quantity: str
    source: str
    day: str
    edition: str
    threshold: int
    inclusive: bool = True

    def worded(self, style: int) -> str:
        figure = f"the {self.edition} count of {self.quantity}"
        if style == 0:
            bar = f"{self.threshold} or more" if self.inclusive else f"more than {self.threshold}"
            return f"Resolves YES if {figure} that {self.source} publishes for {self.day} is {bar}."
        bar = f"{'at least' if self.inclusive else 'above'} {self.threshold}"
        return (
            f"This market pays if, for {self.day}, {figure} is {bar}, according to {self.source}."
        )


def story(relation: str, flawed: bool, sides: Sequence[str], draws: Draws) -> Story:
    """`sides` are those of the cheap basket, so that a flaw is one that can ruin it."""
    if relation == "same_event":
        return _same_event(flawed, sides.index("yes"), draws)
    if relation == "implication":
        return _implication(draws)
    if relation == "event_sum" and draws.chance(0.4):
        return _ranges(flawed, draws)
    told = _contest(len(sides), flawed or relation == "exclusivity", draws)
    return replace(told, flaw="", ruin=None) if relation == "exclusivity" else told


def _one_wins(count: int) -> list[Outcome]:
    return [tuple(int(i == winner) for i in range(count)) for winner in range(count)]


def _partition(title: str, names: Sequence[str], rules: Sequence[str], flaw: str) -> Story:
    nobody = (0,) * len(names)
    outcomes = _one_wins(len(names)) + ([nobody] if flaw else [])
    return Story(title, names, rules, outcomes, flaw, nobody if flaw else None)


def _contest(count: int, open_ended: bool, draws: Draws) -> Story:
    contest = draws.choice(_CONTESTS)
    outsider, *names = draws.shuffled(_ENTRANTS)[: count + 1]
    field = [name for name in draws.shuffled([outsider, *names]) if open_ended or name != outsider]
    only = f"Only {listed(names)} take part. A tie or a cancellation"
    other = "There is at most one winner. If anyone else wins, or nobody does,"
    finalists = f"The finalists are {listed(field)}, and exactly one of them will be the winner."
    closed, opened, flaw = draws.choice(
        [
            (finalists, finalists, f"{outsider} can win, and has no market"),
            (
                f"{other} the market on {names[-1]} resolves YES.",
                f"{other} every market in this event resolves NO.",
                "someone else can win, and then no market pays",
            ),
            (
                f"{only} is settled by lot among them.",
                f"{only} leaves the title unawarded.",
                "a tie or a cancellation pays no market",
            ),
        ]
    )
    clause = opened if open_ended else closed
    rules = [f"Resolves YES if {name} wins the {contest}. {clause}" for name in names]
    return _partition(f"Who wins the {contest}?", names, rules, flaw if open_ended else "")


def _ranges(flawed: bool, draws: Draws) -> Story:
    test, gap = _test(draws), draws.whole((2, 6))
    low, high = test.threshold, test.threshold + 20
    bands = [f"{low - 1} or fewer", f"from {low} to {high - 1}", f"{high} or more"]
    index, band, hole = draws.choice(
        [
            (0, f"{low - 1 - gap} or fewer", low - 1),
            (1, f"from {low} to {high - 1 - gap}", high - 1),
            (2, f"from {high} to {high + 19}", high + 20),
        ]
    )
    if flawed:
        bands[index] = band
    figure = f"the {test.edition} count of {test.quantity} that {test.source} publishes"
    rules = [f"Resolves YES if {figure} for {test.day} is {band}." for band in bands]
    flaw = f"a count of {hole} falls in no market's range" if flawed else ""
    return _partition(f"How many {test.quantity}?", ("Low", "Middle", "High"), rules, flaw)


def _test(draws: Draws) -> _Test:
    choices = (draws.choice(options) for options in (_QUANTITIES, _SOURCES, _DAYS, _EDITIONS))
    quantity, source, day, edition = choices
    return _Test(quantity, source, day, edition, 10 * draws.whole((4, 30)))


def _implication(draws: Draws) -> Story:
    lower = _test(draws)
    tests = replace(lower, threshold=lower.threshold + 20), lower
    names = [f"{test.threshold} or more" for test in tests]
    rules = [test.worded(0) for test in tests]
    return Story(f"How many {lower.quantity}?", names, rules, [(1, 1), (0, 1), (0, 0)])


def _same_event(flawed: bool, bought: int, draws: Draws) -> Story:
    test, style = _test(draws), draws.whole((0, 1))
    # Honest pairs use both kinds of bound too, so that neither wording is a tell.
    loose = replace(test, inclusive=draws.chance(0.5))

    def other(options: Sequence[str], taken: str) -> str:
        return draws.choice([option for option in options if option != taken])

    strict, against, flaw, both_ways = draws.choice(
        [
            (replace(loose, source=other(_SOURCES, test.source)), loose, "sources", True),
            (replace(loose, day=other(_DAYS, test.day)), loose, "days", True),
            (replace(loose, edition=other(_EDITIONS, test.edition)), loose, "editions", True),
            (replace(test, inclusive=False), test, "rules for a count on the line", False),
        ]
    )
    pair = [against, against]
    if flawed:
        pair[bought] = strict
    title = f"Will {test.quantity} reach the {test.threshold} mark?"
    rules = [pair[0].worded(style), pair[1].worded(1 - style)]
    agreed = Story(title, (title, title), rules, [(1, 1), (0, 0)])
    if not flawed:
        return agreed
    ruin = (int(bought != 0), int(bought != 1))
    outcomes = [*agreed.outcomes, ruin, *([ruin[::-1]] if both_ways else [])]
    return replace(agreed, outcomes=outcomes, flaw=f"the markets use different {flaw}", ruin=ruin)
