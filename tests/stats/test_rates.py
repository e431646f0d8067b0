import random

import pytest
from scipy import stats

from roughtape._stats.rates import mean_interval, rate_interval, t_critical, variance_parts


@pytest.mark.parametrize(("hits", "count"), [(0, 20), (1, 29), (81, 263), (7, 7), (1, 1)])
def test_rate_interval_of_single_runs_is_wilsons(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert rate_interval(hits / count, [1] * count) == pytest.approx(tuple(expected))


def test_repeats_do_not_narrow_an_interval():
    assert rate_interval(0.3, [50] * 10) == pytest.approx(rate_interval(0.3, [1] * 10))
    once = mean_interval([[1], [5], [6]])
    assert mean_interval([[1] * 9, [5] * 9, [6] * 9])[1] == pytest.approx(once[1])


def test_rate_interval_covers_the_truth_when_a_seeds_runs_fail_together():
    draw, covered = random.Random(1), 0
    for _ in range(1000):
        rate = sum(draw.random() < 0.2 for _ in range(25)) / 25
        low, high = rate_interval(rate, [30] * 25)
        covered += low <= 0.2 <= high
    # Wilson's coverage swings about 95% with the rate. Counting 750 runs would cover 30%.
    assert covered >= 910


@pytest.mark.parametrize("degrees", [1, 2, 9, 99, 1000])
def test_t_critical_matches_scipy(degrees):
    assert t_critical(degrees) == pytest.approx(stats.t.ppf(0.975, degrees))


def test_mean_interval_is_the_t_interval_of_the_unit_means():
    expected = stats.ttest_1samp([2, 7, 3, 12], 0).confidence_interval()
    mean, interval = mean_interval([[1, 3], [7, 7], [0, 6], [10, 14]])
    assert (mean, *interval) == pytest.approx((6, *expected))
    assert mean_interval([[1, 3]]) == (2, None)


def test_variance_is_parted_between_seeds_and_repeats():
    # Mean squares by hand: 2 within, and 2 * (16 + 0 + 16) / 2 = 32 between.
    assert variance_parts([[0, 2], [4, 6], [8, 10]]) == pytest.approx((15, 2))
    assert variance_parts([[3, 3], [5, 5]]) == (2, 0)
    assert variance_parts([[0, 2], [0, 2]]) == (0, 2)
    assert variance_parts([[1], [2]]) is None
    assert variance_parts([[1, 2]]) == (None, 0.5)
