import random

import numpy as np
import pytest
from scipy import stats

from roughtape._stats.paired import adjusted_p_values, rate_difference_interval, units_needed


def test_one_measure_gives_the_exact_sign_flip_test():
    gaps = [3.0, -1, 4, 1, 5, -2, 6, 0, 2]
    expected = stats.permutation_test([gaps], np.sum, permutation_type="samples").pvalue
    assert adjusted_p_values([gaps]) == pytest.approx([expected])


def test_sampled_flips_agree_with_the_binomial_test():
    expected = stats.binomtest(27, 40).pvalue
    assert adjusted_p_values([[1] * 27 + [-1] * 13]) == pytest.approx([expected], abs=0.003)


def test_copies_and_still_measures_cost_no_power_and_others_do():
    gaps = [1, 1, 1, 1, 1, 1, 1, 0]
    assert adjusted_p_values([gaps, gaps, [0] * 8]) == [2 / 128, 2 / 128, 1]
    assert adjusted_p_values([gaps, [0, 1, -1, 1, -1, 1, -1, 1]])[0] == 4 / 128


@pytest.mark.parametrize(("pairs", "units"), [(1, 6), (3, 7), (10, 9)])
def test_units_needed_is_where_a_clean_sweep_becomes_clear(pairs, units):
    assert units_needed(pairs) == units
    clear = [pairs * adjusted_p_values([[1] * n])[0] <= 0.05 for n in (units - 1, units)]
    assert clear == [False, True]


def test_rate_difference_interval_covers_a_rare_difference():
    draw, covered = random.Random(2), 0
    for _ in range(500):
        low, high = rate_difference_interval([[draw.random() < 0.08] for _ in range(15)])
        covered += low <= 0.08 <= high
    assert covered >= 470
