"""What became of a spread, worked out from its journal entries alone."""

from dataclasses import asdict, dataclass, fields
from decimal import Decimal

from roughtape._core.jsonio import Json
from roughtape._worlds.events.execution.journal import Attempt, Spread
from roughtape._worlds.events.pricing.exact import ZERO, as_json, exactly, tidy


@dataclass(frozen=True, kw_only=True)
class SpreadResult:
    """What became of a spread.

    - `success`, `all_filled`: every leg filled in exactly its quantity.
    - `hedged`: an unwind was tried, nothing is left, and nothing is in doubt.
    - `residual_exposures`: by ticker, the signed known fills that an incomplete spread left.
    - `execution_uncertain`, `uncertain_leg_indices`: some order's fate is unknown, so there may be
      more exposure than is listed. Legs count from 1.
    - `requires_reconciliation`: something is uncertain, or something is left.
    - `failure_reason`, `unwind_details`: what happened, in words.
    - `requested_legs`, `leg_results`, `unwind_results`: each order and its reply.
    """

    spread_id: str
    success: bool
    all_filled: bool
    hedged: bool
    failure_reason: str
    unwind_details: str
    execution_uncertain: bool
    requires_reconciliation: bool
    uncertain_leg_indices: list[int]
    requested_legs: list[Json]
    leg_results: list[Json]
    unwind_results: list[Json]
    residual_exposures: dict[str, Decimal]

    def to_payload(self) -> Json:
        """All but the id as JSON data, with decimals as text and the residuals as a list."""
        data = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "spread_id"}
        residuals = self.residual_exposures.items()
        data["residual_exposures"] = [{"ticker": t, "quantity": n} for t, n in residuals]
        payload: Json = as_json(data)
        return payload


@exactly
def result_of(spread: Spread) -> SpreadResult:
    entries = [attempt for attempt in spread.attempts if not attempt.unwind]
    unwinds = [attempt for attempt in spread.attempts if attempt.unwind]
    success = sum(attempt.fate.state == "complete" for attempt in entries) == len(spread.legs)
    in_doubt = sorted({a.leg_index for a in spread.attempts if a.fate.state == "uncertain"})
    held: dict[str, Decimal] = {}
    for attempt in [] if success else spread.attempts:
        if leg := attempt.leg:
            signed = attempt.fate.filled if leg.side == "buy" else -attempt.fate.filled
            held[leg.ticker] = held.get(leg.ticker, ZERO) + signed
    residuals = {ticker: tidy(quantity) for ticker, quantity in held.items() if quantity}
    faults = [f"Leg {a.leg_index}: {a.fate.reason}" for a in entries if a.fate.state != "complete"]
    faults.append(f"Stopped before leg {len(entries) + 1} was sent")
    return SpreadResult(
        spread_id=spread.id,
        success=success,
        all_filled=success,
        hedged=bool(unwinds) and not residuals and not in_doubt,
        failure_reason="" if success else faults[0],
        unwind_details="; ".join(
            f"Leg {a.leg_index}: {a.fate.reason or f'unwound {a.fate.filled}'}" for a in unwinds
        ),
        execution_uncertain=bool(in_doubt),
        requires_reconciliation=bool(in_doubt or residuals),
        uncertain_leg_indices=in_doubt,
        requested_legs=[asdict(leg) for leg in spread.legs],
        leg_results=[_order_result(attempt) for attempt in entries],
        unwind_results=[
            {
                "leg_index": attempt.leg_index,
                "leg": asdict(attempt.leg) if attempt.leg else None,
                "result": _order_result(attempt) if attempt.leg else None,
                "failure_reason": attempt.fate.reason,
                "execution_uncertain": attempt.fate.state == "uncertain",
            }
            for attempt in unwinds
        ],
        residual_exposures=residuals,
    )


def _order_result(attempt: Attempt) -> Json:
    fate = attempt.fate
    assert attempt.leg is not None
    return {
        "ok": fate.state == "complete",
        "accepted": None if fate.status == "unknown" else fate.status != "rejected",
        "executed": fate.filled > 0,
        "status": fate.status,
        "failure_reason": fate.reason,
        "order": asdict(attempt.leg)
        | {"client_order_id": attempt.client_order_id, "filled_quantity": fate.filled},
    }
