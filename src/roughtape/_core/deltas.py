"""In a run of days, each observation after the first is recorded as its change from the last.

Nothing is lost. A line's `return` has `changed`, the keys that differ, with `portfolio` and each
of `assets` compared key by key; `dropped`, the paths of any that went; and `feed`, which has for
each asset its quote, how many bars it shows, and the new bars, in VLQ and parted by commas.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from roughtape._core import vlq
from roughtape._core.errors import RecordingError
from roughtape._core.jsonio import Json, decode, encode

_START = b'{"changed":'
_FEED_KEYS = frozenset(("as_of", "mark_tick", "bids", "asks", "last_trade", "bars"))
_LOT = 100
# Starts a bar that a faulty feed left without a price, which is kept as JSON.
_BLANK = "~"


class _Delta(msgspec.Struct, omit_defaults=True, gc=False):
    changed: Json
    feed: list[str]
    dropped: list[list[str]] = []


_decode_delta = msgspec.json.Decoder(_Delta).decode


class Packer:
    """Gives each observation of one run, after the first, as a delta."""

    def __init__(self, first: Json) -> None:
        self._rest = _without_feed(first)
        self._bars = [encode(asset["bars"]) for asset in first["assets"].values()]

    def pack(self, observation: Json) -> bytes:
        rest, feed, now = _without_feed(observation), [], observation["sim_time"]
        for index, asset in enumerate(observation["assets"].values()):
            bars = encode(asset["bars"])
            new = map(_bar_text, _new_bars(self._bars[index], bars))
            feed.append(",".join([_quote_text(asset, now), vlq.encode([bars.count(b"{")]), *new]))
            self._bars[index] = bars
        dropped: list[list[str]] = []
        changed = _difference(self._rest, rest, [], dropped)
        self._rest = rest
        return encode(_Delta(changed, feed, dropped))


class _State(NamedTuple):
    rest: Json
    # For each asset: its quote, and which part of all its bars so far it shows.
    feed: list[tuple[str, int, int]]


class Observations:
    """What the agent was shown in each turn, from the lines that opened them. Each is a copy."""

    def __init__(self, results: Sequence[Raw]) -> None:
        self._results = results
        self._states: list[_State] = []
        self._bars: list[list[str]] = []

    def __len__(self) -> int:
        return len(self._results)

    def __iter__(self) -> Iterator[Json]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, turn: int) -> Json:
        result = self._results[turn]
        if memoryview(result)[: len(_START)] != _START:
            observation: Json = decode(result)
            return observation
        try:
            return self._unpacked(turn % len(self))
        except (LookupError, TypeError, AttributeError, ValueError) as cause:
            message = f"The recording holds an observation that roughtape did not write: {cause!r}."
            raise RecordingError(message) from None

    def _unpacked(self, turn: int) -> Json:
        if not self._states:
            first = decode(self._results[0])
            self._bars = [list(map(_bar_text, asset["bars"])) for asset in first["assets"].values()]
            self._states.append(_State(_without_feed(first), []))
        for result in self._results[len(self._states) : turn + 1]:
            self._states.append(self._after(self._states[-1], _decode_delta(result)))
        rest, feed = self._states[turn]
        observation: Json = decode(encode(rest))
        observation["ticks_left"] -= rest["sim_time"]
        assets = observation["assets"].values()
        for asset, bars, (quote, start, end) in zip(assets, self._bars, feed, strict=True):
            asset |= _quote(quote, rest["sim_time"])
            asset["bars"] = [_bar(text).copy() for text in bars[start:end]]
        return observation

    def _after(self, state: _State, delta: _Delta) -> _State:
        feed = []
        for bars, text in zip(self._bars, delta.feed, strict=True):
            quote, shown, *new = text.split(",")
            bars += new
            feed.append((quote, len(bars) - vlq.decode(shown)[0], len(bars)))
        return _State(_patched(state.rest, delta.changed, [], delta.dropped), feed)


def _without_feed(observation: Json) -> Json:
    assets = {
        symbol: {key: value for key, value in asset.items() if key not in _FEED_KEYS}
        for symbol, asset in observation["assets"].items()
    }
    copy: Json = decode(encode(observation | {"assets": assets}))
    copy["ticks_left"] += copy["sim_time"]  # From the start, it never changes.
    return copy


def _is_compared_by_key(path: list[str]) -> bool:
    return path == ["portfolio"] or (path[0] == "assets" and len(path) <= 2)


def _difference(old: Json, new: Json, path: list[str], dropped: list[list[str]]) -> Json:
    dropped += ([*path, key] for key in old if key not in new)
    changed = {key: value for key, value in new.items() if key not in old or old[key] != value}
    for key, value in changed.items():
        if _is_compared_by_key(inner := [*path, key]):
            changed[key] = _difference(old[key], value, inner, dropped)
    return changed


def _patched(old: Json, changed: Json, path: list[str], dropped: list[list[str]]) -> Json:
    new = old | changed
    for key, value in changed.items():
        if _is_compared_by_key(inner := [*path, key]):
            new[key] = _patched(old[key], value, inner, dropped)
    for *parent, key in dropped:
        if parent == path:
            del new[key]
    return new


def _new_bars(old: bytes, new: bytes) -> Any:
    """Those that follow the old ones, or all, if a split or a fault has rewritten the past."""
    start = old.find(new[1 : new.find(b"}")])
    kept = old[start:-1] if start > 0 else b""
    if kept and new.startswith(kept, 1):
        return decode(b"[" + new[len(kept) + 1 :].lstrip(b","))
    return decode(new)


def _bar_text(bar: Json) -> str:
    if None in bar.values():
        return _BLANK + encode(bar).decode().replace(",", ";")
    first = bar["open"]
    moves = (bar["high"] - first, bar["low"] - first, bar["close"] - first)
    return vlq.encode((bar["sim_time"], first, *moves, bar["volume"]))


@lru_cache(maxsize=1 << 12)
def _bar(text: str) -> Json:
    if text.startswith(_BLANK):
        bar: Json = decode(text[1:].replace(";", ","))
        return bar
    time, first, high, low, close, volume = vlq.decode(text)
    prices = {"open": first, "high": first + high, "low": first + low, "close": first + close}
    return {"sim_time": time, **prices, "volume": volume}


def _quote_text(asset: Json, now: int) -> str:
    """Each price is a step from the one before. A negative size is in round lots."""
    mark, trade = asset["mark_tick"], asset["last_trade"]
    numbers = [mark, now - asset["as_of"]]
    for levels in (asset["bids"], asset["asks"]):
        numbers.append(len(levels))
        before = mark
        for price, size in levels:
            numbers += (price - before, size if size % _LOT else -size // _LOT)
            before = price
    if trade:
        numbers += (trade["price_tick"] - mark, trade["qty"], now - trade["sim_time"])
    return vlq.encode(numbers)


def _quote(text: str, now: int) -> Json:
    mark, age, *rest = vlq.decode(text)
    quote: Json = {"as_of": now - age, "mark_tick": mark, "bids": [], "asks": []}
    numbers = iter(rest)
    for side in ("bids", "asks"):
        price, (count,) = mark, islice(numbers, 1)
        for _ in range(count):
            step, size = islice(numbers, 2)
            price += step
            quote[side].append([price, size if size >= 0 else -size * _LOT])
    quote["last_trade"] = None
    if trade := list(numbers):
        step, qty, age = trade
        quote["last_trade"] = {"price_tick": mark + step, "qty": qty, "sim_time": now - age}
    return quote
