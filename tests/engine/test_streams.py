import math
from statistics import NormalDist

import pytest
from scipy import stats

from roughtape._core.scenario import Seed
from roughtape._engine.arith import exp, ln, nearest
from roughtape._engine.streams import Stream


@pytest.mark.parametrize("x", [1e-10, 0.3, 0.7071, 1.0001, 1.4143, 2, 1e9])
def test_ln_agrees_with_libm(x):
    assert ln(float(x)) == pytest.approx(math.log(x), abs=1e-12)


@pytest.mark.parametrize("x", [-30, -1, -0.125, 0, 0.01, 0.126, 4])
def test_exp_agrees_with_libm(x):
    assert exp(float(x)) == pytest.approx(math.exp(x), rel=1e-10)


def test_halves_round_away_from_zero():
    assert [nearest(x) for x in (-1.5, -0.4, 0.5, 2.49)] == [-2, 0, 1, 2]


def test_normal_is_the_inverse_cdf_of_the_same_draw():
    one, other = Stream(Seed(1).key("a")), Stream(Seed(1).key("a"))
    for _ in range(5000):
        assert one.normal() == pytest.approx(NormalDist().inv_cdf(other.uniform()), abs=1e-7)


def test_draws_follow_their_distributions():
    stream = Stream(Seed(2).key("a"))
    assert stats.kstest([stream.uniform() for _ in range(20_000)], "uniform").pvalue > 0.01
    assert stats.kstest([stream.exponential() for _ in range(20_000)], "expon").pvalue > 0.01
    assert {stream.below(3) for _ in range(100)} == {0, 1, 2}
    assert {stream.sign() for _ in range(100)} == {-1, 1}


def test_seed_salt_band_and_name_each_change_the_stream():
    keys = [Seed(1).key("a"), Seed(2).key("a"), Seed(1).key("b")]
    keys += [Seed(1, salt="x").key("a"), Seed(1, band="x").key("a")]
    assert len({Stream(key).bits() for key in keys}) == len(keys)
