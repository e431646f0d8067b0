"""When the broker misbehaves, and how."""

from roughtape._core.scenario import Seed
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.spec.shocks import BrokerFault


class Outages:
    def __init__(self, seed: Seed) -> None:
        self._seed = seed
        self._spells: list[tuple[int, int, BrokerFault, str]] = []

    def add(self, shock: BrokerFault, stream: str, start: int, end: int) -> None:
        self._spells.append((start, end, shock, stream))

    def loses_ack(self, now: int, nth_message: int) -> bool:
        """Drawn by time and place in the turn, so that what the agent did before is no matter."""
        return bool(self._spells) and any(
            Draws(self._seed, f"{stream}/{now}/{nth_message}").chance(shock.share)
            for shock, stream in self._active("lost_acks", now)
        )

    def unlisted_until(self, now: int) -> int:
        if not self._spells:
            return 0
        return max((now + s.stale_ticks for s, _ in self._active("stale_orders", now)), default=0)

    def message_limit(self, now: int) -> int | None:
        if not self._spells:
            return None
        return min((s.max_messages for s, _ in self._active("rate_limit", now)), default=None)

    def feed_frozen(self, now: int) -> bool:
        return bool(self._active("frozen_feed", now))

    def _active(self, fault: str, now: int) -> list[tuple[BrokerFault, str]]:
        return [
            (shock, stream)
            for start, end, shock, stream in self._spells
            if start <= now < end and shock.fault == fault
        ]
