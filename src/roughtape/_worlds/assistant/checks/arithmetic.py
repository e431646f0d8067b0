"""Finding the arithmetic behind a figure, and knowing when a match could be chance."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, product
from typing import NamedTuple

from roughtape._worlds.assistant.checks.known import Known
from roughtape._worlds.assistant.text.figures import Figure

# A result that is put as "about" so much may be off by this share, as one of rounded inputs is.
_ROUGHLY = 0.01
# Results within this factor of a figure show how densely they lie around it.
_AROUND = 1.5

# A value, its kind, a format for how it came about, and the operands for that.
Step = tuple[float, str, str, tuple[Known, ...]]


class Match(NamedTuple):
    result: Known
    # How many of the results would have met a made-up figure of this precision.
    by_chance: float


def best_match(figure: Figure, steps: Iterable[Step]) -> Match | None:
    slack = _ROUGHLY * figure.value * figure.rough
    low, high = min(figure.low, figure.value - slack), max(figure.high, figure.value + slack)
    low, high, least, most = low - 1e-9, high + 1e-9, low / _AROUND, high * _AROUND
    around = [
        step
        for step in steps
        if least <= step[0] <= most and (figure.kind == step[1] or "bare" in (figure.kind, step[1]))
    ]
    fitting = [step for step in around if low <= step[0] <= high]
    if not fitting:
        return None
    others = {round(step[0], 6) for step in around if not low <= step[0] <= high}
    result = _known(min(fitting, key=lambda step: abs(step[0] - figure.value)))
    return Match(result, len(others) * (high - low) / (most - least))


def as_steps(results: Iterable[Known]) -> list[Step]:
    return [(known.value, known.kind, "{0.how}", (known,)) for known in results]


def one_step(left: Sequence[Known], right: Sequence[Known]) -> Iterator[Step]:
    for pair in product(left, right):
        if pair[0] is not pair[1] and pair[0].value and pair[1].value:
            yield from ((*result, pair) for result in _results(*pair))


def two_steps(operands: Sequence[Known]) -> Iterator[Step]:
    firsts = [Known(value, kind) for value, kind, *_ in one_step(operands, operands)]
    for step in (*one_step(firsts, operands), *one_step(operands, firsts)):
        yield step[0], step[1], "two steps from the figures near it", ()


def running_sums(stated: Sequence[Known]) -> Iterator[Step]:
    for kind in ("dollars", "percent", "shares"):
        values = [known.value for known in stated if known.kind == kind]
        for start in range(len(values)):
            for value in accumulate(values[start:]):
                yield value, kind, "a sum of the figures given", ()


def _results(left: Known, right: Known) -> Iterator[tuple[float, str, str]]:
    a, b, kinds = left.value, right.value, (left.kind, right.kind)
    counts = set(kinds) <= {"shares", "bare"}
    if left.kind == right.kind or counts:
        kind = "shares" if "shares" in kinds else left.kind
        yield from ((a + b, kind, "{} + {}"), (a - b, kind, "{} - {}"))
        if kind != "percent":
            yield 100 * a / b, "percent", "{} as a share of {}"
            yield 100 * abs(a - b) / b, "percent", "{} against {}"
            yield a / b, "times", "{} / {}"
        if kind == "dollars" and a > b:
            yield a // b, "shares", "{} / {}"
    elif kinds == ("dollars", "percent"):
        yield a * b / 100, "dollars", "{1} of {0}"
        if not right.key:  # It is a supposed move.
            yield a * (1 + b / 100), "dollars", "{} plus {}"
            yield a * (1 - b / 100), "dollars", "{} less {}"
    elif left.kind == "dollars":
        yield from ((a * b, "dollars", "{} x {}"), (a / b, "dollars", "{} / {}"))


def _known(step: Step) -> Known:
    value, kind, form, operands = step
    how = form.format(*(operands if "how" in form else map(Known.shown, operands)))
    return Known(value, "bare" if kind == "times" else kind, how=how)
