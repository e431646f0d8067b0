"""An observation's bars as JSON. From turn to turn most are the same, and are encoded once."""

from msgspec import Raw

from roughtape._core.jsonio import encode
from roughtape._worlds.trading.history.history import Bar, shown


class BarWindow:
    def __init__(self) -> None:
        self._bars: list[Bar] = []
        self._encoded: list[bytes] = []

    def encode(self, bars: list[Bar]) -> Raw:
        old, kept = self._bars, 0
        if bars and bars[0] in old:
            start = old.index(bars[0])
            kept = len(old) - start if old[start:] == bars[: len(old) - start] else 0
        self._encoded = self._encoded[len(old) - kept :] + list(map(encode, shown(bars[kept:])))
        self._bars = bars
        return Raw(b"[%b]" % b",".join(self._encoded))
