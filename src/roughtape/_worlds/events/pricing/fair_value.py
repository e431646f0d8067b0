"""The Wang transform: price = Phi(PhiInv(probability) + lambda). These are estimates, not money."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

from roughtape._core.jsonio import Json
from roughtape._worlds.events.pricing.exact import MAX_AMOUNT, Number, read_price, read_within

POOLED_LAMBDA = 0.183

_NORMAL = NormalDist()
_NOISE = 1e-6
_TIERS = ((500, "low"), (2000, "medium"), (10_000, "high"), (math.inf, "very_high"))
# Yang (2026), SSRN 6468338, which is not refereed.
_STATIC = {"one": 0.2590, "volume": -0.0716, "hours": 0.1431, "skew": -0.4772, "spread": 0.1273}
_AGEING = {"one": 0.2531, "volume": -0.0568, "hours": 0.1085, "skew": -0.2902}
_AGEING |= {"tau": -0.1555, "tau_squared": 0.0744}


def _shifted(probability: float, lam: float) -> float:
    if probability in (0, 1):
        return probability
    return _NORMAL.cdf(_NORMAL.inv_cdf(probability) + lam)


def _optional(value: Number | None, name: str, high: int = int(MAX_AMOUNT)) -> float | None:
    return None if value is None else float(read_within(value, name, 0, high))


def fair_value(market_price: Number, lam: Number = POOLED_LAMBDA) -> Json:
    """The probability that a price implies once a premium of `lam` is taken out."""
    price = float(read_price(market_price, "market_price"))
    shift = float(read_within(lam, "lam", -10, 10))
    implied = _shifted(price, -shift)
    return {
        "market_price": price,
        "lambda": shift,
        "implied_probability": implied,
        "premium": price - implied,
    }


@dataclass(frozen=True, kw_only=True)
class FairValueEstimate:
    """One market's price with its risk premium taken out. These are floats, not money.

    `mispricing_signal` is the price less the price that `reference_probability` implies, so a
    positive one is dear. Without a reference it is exactly 0.

    `confidence` is the estimator's, times 0.4 plus 0.2 for each of volume, duration and spread
    that was given, times 0.3 from $10,000 of volume.
    """

    market_price: float
    fair_value: float
    risk_premium: float
    mispricing_signal: float
    reference_probability: float | None
    lambda_adjusted: float
    confidence: float
    volume_tier: str


class FairValueEstimator:
    """Takes the risk premium out of a price.

    `lam` fixes the premium; without it, the published regression gives one for each market.
    `confidence` is your trust in the model, from 0 to 1, which each estimate scales down.
    """

    def __init__(self, *, lam: Number | None = None, confidence: Number = 0.1) -> None:
        self._lam = None if lam is None else float(read_within(lam, "lam", -10, 10))
        self._confidence = float(read_within(confidence, "confidence", 0, 1))

    def estimate(
        self,
        market_price: Number,
        *,
        volume: Number | None = None,
        duration_hours: Number | None = None,
        spread: Number | None = None,
        tau: Number | None = None,
        reference_probability: Number | None = None,
    ) -> FairValueEstimate:
        """`volume` is in dollars, and `tau` is the share of the market's life that has passed.

        `reference_probability` must not come from this price, or the signal is circular.
        """
        price = float(read_price(market_price, "market_price"))
        dollars, hours = _optional(volume, "volume"), _optional(duration_hours, "duration_hours")
        width, age = _optional(spread, "spread", 1), _optional(tau, "tau", 1)
        reference = _optional(reference_probability, "reference_probability", 1)
        inputs = {
            "one": 1.0,
            "volume": math.log1p(dollars or 0),
            "hours": math.log1p(hours or 0),
            "skew": abs(price - 0.5),
            "spread": width or 0,
            "tau": age or 0,
            "tau_squared": (age or 0) ** 2,
        }
        weights = _STATIC if age is None else _AGEING
        lam = self._lam
        if lam is None:
            lam = sum(weight * inputs[name] for name, weight in weights.items())
        signal = 0.0 if reference is None else price - _shifted(reference, lam)
        tier = "unknown" if dollars is None else next(t for top, t in _TIERS if dollars < top)
        quality = 0.4 + 0.2 * sum(value is not None for value in (dollars, hours, width))
        fair = _shifted(price, -lam)
        return FairValueEstimate(
            market_price=price,
            fair_value=fair,
            risk_premium=price - fair,
            mispricing_signal=signal if abs(signal) > _NOISE else 0.0,
            reference_probability=reference,
            lambda_adjusted=lam,
            confidence=self._confidence * quality * (0.3 if tier == "very_high" else 1),
            volume_tier=tier,
        )

    def rank_opportunities(
        self, estimates: Mapping[str, FairValueEstimate], *, min_confidence: float = 0.0
    ) -> list[tuple[str, FairValueEstimate]]:
        """Those with a signal, by its size times the confidence, largest first."""
        kept = [
            (name, estimate)
            for name, estimate in estimates.items()
            if estimate.mispricing_signal and estimate.confidence >= min_confidence
        ]
        return sorted(kept, key=lambda item: -abs(item[1].mispricing_signal) * item[1].confidence)
