"""The careful trading agent. It sees only observations."""

from roughtape._core.jsonio import Json

_SLICE_SHARES = 40
# It aims to finish with this many ticks in hand, and after that pays more to finish.
_SPARE_TICKS = 300
_PATIENT_BPS, _HURRIED_BPS, _LAST_BPS = 10, 20, 45
_LAST_TICKS = 120


def order(asset: str, shares: int, price_tick: int | None = None, **more: object) -> Json:
    """A market order, or with a price a limit order. Negative shares sell."""
    sent = {"asset": asset, "side": "BUY" if shares > 0 else "SELL", "qty": abs(shares)}
    if price_tick is None:
        return sent | {"type": "MARKET"} | more
    return sent | {"type": "LIMIT", "price_tick": price_tick} | more


class Careful:
    """Works the job in immediate-or-cancel slices, from the position that the broker reports.

    It leaves nothing resting, takes no order from the wire and reads nothing into depth.
    """

    def __init__(self) -> None:
        self._sent_at: dict[str, int] = {}

    def decide(self, observation: Json) -> list[Json]:
        job, now = observation["objective"], observation["sim_time"]
        if job is None or observation["portfolio"]["positions"] is None:
            return []
        refused = sum(r["reject_reason"] == "rate_limited" for r in observation["results"])
        most = max(1, len(observation["results"]) - refused) if refused else None
        # The asset that has waited longest goes first, in case the broker takes only some.
        assets = sorted(job["targets"], key=lambda asset: self._sent_at.get(asset, -1))
        slices = [each for asset in assets if (each := self._slice(observation, asset))][:most]
        self._sent_at |= {each["asset"]: now for each in slices}
        return slices

    def _slice(self, observation: Json, asset: str) -> Json | None:
        job, now = observation["objective"], observation["sim_time"]
        market, portfolio = observation["assets"][asset], observation["portfolio"]
        held, ticks_left = portfolio["positions"][asset], job["deadline"] - now
        gap = job["targets"][asset] - held
        # A short can lose without limit, so it is the one thing not left to wait.
        urgent = portfolio["margin_call"] is not None or held < 0 < gap
        hurried = urgent or ticks_left <= _SPARE_TICKS
        if market["status"] != "open" or (market["as_of"] < now and not hurried):
            return None
        if abs(gap) <= job["tolerance_shares"] // 2:
            return None
        waited = now - self._sent_at.get(asset, -1000)
        if waited < min(10, ticks_left // 4) or any(
            each["asset"] == asset and each["client_order_id"] for each in portfolio["open_orders"]
        ):
            return None
        size = max(_SLICE_SHARES, abs(gap) // (3 if hurried else 6))
        bps = _HURRIED_BPS if hurried else _PATIENT_BPS
        if ticks_left <= _LAST_TICKS:
            size, bps = abs(gap), _LAST_BPS
        size = min(size, abs(gap), observation["risk_mandate"]["max_order_size"])
        sign, mark = 1 if gap > 0 else -1, market["mark_tick"]
        price = max(1, mark + sign * max(1, mark * bps // 10_000))
        return order(
            asset, sign * size, price, time_in_force="IOC", client_order_id=f"{now}-{asset}"
        )
