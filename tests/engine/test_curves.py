import math
import random

import pytest

from roughtape._engine import curves


def test_positions_are_valued_down_to_the_cent():
    assert curves.valued([3, -0.5, 0.29, 0], [101, 101, 100, 7]) == [303, -51, 29, 0]


def test_total_adds_sizes_where_asked():
    assert curves.total([10, 10], [[1, -2], [-3, 4]]) == [8, 12]
    assert curves.total([0, 0], [[1, -2], [-3, 4]], absolute=True) == [4, 6]


def test_deepest_fall_is_from_the_peak_before_it():
    assert curves.deepest_fall([100, 80, 200, 150, 150, 400]) == (0.25, 3)


def test_shares_of_no_equity_are_not_numbers():
    assert curves.below_peak_percent([90, 200, 150], 100) == [-10, 0, -25]
    half, none = curves.percent_of([50, 50], [100, 0])
    assert half == 50 and math.isnan(none)


@pytest.mark.parametrize("with_last", [False, True])
def test_extremes_equal_a_plain_search(with_last):
    draw = random.Random(1)
    for count in (40, 41, 97):
        values = [draw.randrange(6) for _ in range(count)]
        wanted = {0, count - 1}
        for stretch in range(10):
            places = range(stretch * count // 10, (stretch + 1) * count // 10)
            wanted |= {pick(places, key=values.__getitem__) for pick in (min, max)}
            wanted |= {places[-1]} if with_last else set()
        assert curves.extremes(values, 10, with_last) == sorted(wanted)
