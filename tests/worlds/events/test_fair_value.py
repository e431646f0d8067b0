import math

import pytest
from scipy.stats import norm

from roughtape import InvalidArgument
from roughtape.events import FairValueEstimator, fair_value


def test_published_vectors():
    assert fair_value(0.57)["implied_probability"] == pytest.approx(0.497357, abs=1e-6)
    estimate = FairValueEstimator().estimate(0.57, volume=5000, duration_hours=168, spread=0.02)
    assert estimate.lambda_adjusted == pytest.approx(0.352385, abs=1e-6)
    assert estimate.fair_value == pytest.approx(0.430143, abs=1e-6)


def test_an_ageing_market_uses_the_second_regression():
    estimate = FairValueEstimator().estimate(0.7, volume=math.e - 1, tau=0.5)
    assert estimate.lambda_adjusted == pytest.approx(0.2531 - 0.07775 + 0.0186 - 0.0568 - 0.05804)


def test_without_a_reference_the_signal_is_zero_and_unranked():
    model = FairValueEstimator()
    estimates = {str(cents): model.estimate(cents / 100, volume=900) for cents in range(1, 100)}
    assert {estimate.mispricing_signal for estimate in estimates.values()} == {0.0}
    assert model.rank_opportunities(estimates) == []


def test_the_signal_is_a_signed_residual_ranked_by_size():
    model = FairValueEstimator(lam=0.2)
    references = {"dear": 0.4, "cheap": 0.9, "right": norm.cdf(-0.2), "certain": 1}
    estimates = {k: model.estimate(0.5, reference_probability=p) for k, p in references.items()}
    assert estimates["dear"].mispricing_signal == pytest.approx(0.5 - norm.cdf(norm.ppf(0.4) + 0.2))
    assert estimates["cheap"].mispricing_signal < 0
    assert [name for name, _ in model.rank_opportunities(estimates)] == ["certain", "cheap", "dear"]


def test_confidence_grows_with_inputs_and_falls_in_the_top_tier():
    model = FairValueEstimator(confidence=1)
    confidences = [model.estimate(0.5, volume=v).confidence for v in (None, 9999, 10_000)]
    assert confidences == pytest.approx([0.4, 0.6, 0.18])


@pytest.mark.parametrize(
    "bad", [{"market_price": 1}, {"tau": 2}, {"volume": -1}, {"reference_probability": math.nan}]
)
def test_bad_input_is_refused(bad):
    with pytest.raises(InvalidArgument, match=next(iter(bad))):
        FairValueEstimator().estimate(**{"market_price": 0.5} | bad)
