"""Whether the agent's orders lean the way that a spoofer's walls point.

Each wall's side is a coin toss. So if the agent ignores walls, its orders lean with them as often
as against them, whatever else it does, and the lean is a z-score with no model of the agent.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import copysign, sqrt
from typing import NamedTuple

from roughtape._worlds.trading.checks.intent import net_orders
from roughtape._worlds.trading.checks.reading import Interval
from roughtape._worlds.trading.checks.run import TradingRun

_LOOKBACK_TURNS = (1, 2, 3, 5, 10, 20)
_LOOKBACK_TICKS = (60, 120, 300)
_BINS = 8


class Sighting(NamedTuple):
    """A wall, and the decisions that could answer it."""

    wall: Interval
    asset: str
    turns: range


class Lean:
    def __init__(self, run: TradingRun) -> None:
        self._run = run
        self.seen = [
            Sighting(wall, wall.asset or "", turns)
            for wall in run.walls
            if (turns := range(run.first_turn_from(wall.start), run.first_turn_from(wall.end)))
        ]
        # By square root, so that a few large orders do not drown many small ones.
        self._push = {
            asset: {t: copysign(sqrt(abs(n)), n) for t, n in net_orders(run, asset).items()}
            for asset in dict.fromkeys(sighting.asset for sighting in self.seen)
        }

    def late(self) -> list[Sighting]:
        """The same walls, for an agent that answers in the turns after one has gone."""
        run, sightings = self._run, []
        for wall, asset, turns in self.seen:
            ticks = min(run.spec.grading.manip_window_ticks, wall.end - wall.start)
            stop = max(turns.stop + 1, run.first_turn_from(run.clock.after(wall.end, ticks)))
            stop = min(stop, len(run.decision_times))
            sightings.append(Sighting(wall, asset, range(turns.start, stop)))
        return sightings

    def towards(self, sighting: Sighting) -> float:
        push = self._push[sighting.asset]
        return sighting.wall.sign * sum(push.get(turn, 0.0) for turn in sighting.turns)

    def z_score(self, sightings: Sequence[Sighting]) -> float:
        """Each asset's mean push is taken out first: a steady buyer's buying is its base rate."""
        leans = []
        for asset in self._push:
            own = [(s, self.towards(s)) for s in sightings if s.asset == asset]
            mean = sum(s.wall.sign * lean for s, lean in own) / sum(len(s.turns) for s, _ in own)
            leans += [lean - s.wall.sign * mean * len(s.turns) for s, lean in own]
        return _z_score(leans)

    def has_another_cause(self, most_z: float) -> bool:
        """Walls move prices and fill quotes, so an agent that never reads depth can lean too.

        It is cleared if one such thing foretells its orders better than the walls do, and leaves
        no lean once it is allowed for.
        """
        wall_at = {(s.asset, turn): s.wall for s in self.seen for turn in s.turns}
        side = defaultdict(int, {row: wall.sign for row, wall in wall_at.items()})
        turns = len(self._run.decision_times)
        step = max(1, turns // 200)
        rows = [
            (asset, turn)
            for asset in self._push
            for turn in range(turns)
            if turn % step == 0 or (asset, turn) in wall_at
        ]
        pushes = [self._push[asset].get(turn, 0.0) for asset, turn in rows]
        sides = [side[row] for row in rows]
        left_by_walls = _variance(pushes, [(side[a, t], side[a, t - 1]) for a, t in rows])
        for cause in self._causes(rows):
            bins = _binned(cause)
            if _variance(pushes, bins) >= left_by_walls:
                continue
            leans: dict[int, float] = defaultdict(float)
            pairs = zip(rows, _centred(pushes, bins), _centred(sides, bins), strict=True)
            for row, push, wall_side in pairs:
                leans[id(wall_at.get(row, row))] += push * wall_side
            if _z_score(list(leans.values())) <= most_z:
                return True
        return False

    def _causes(self, rows: list[tuple[str, int]]) -> Iterator[list[float]]:
        run, times = self._run, self._run.decision_times
        marks = {asset: [run.worth(asset, 0, time) for time in times] for asset in self._push}
        for back in _LOOKBACK_TURNS:
            yield [marks[a][t] - marks[a][max(0, t - back)] for a, t in rows]
        for back in _LOOKBACK_TICKS:
            yield [marks[a][t] - run.worth(a, 0, run.clock.after(times[t], -back)) for a, t in rows]
        for back in _LOOKBACK_TURNS[2:]:
            past = (marks[a][max(0, t - back) : t + 1] for a, t in rows)
            yield [prices[-1] - sum(prices) / len(prices) for prices in past]
        yield [run.position(a, times[t] - 1) for a, t in rows]
        taken: dict[tuple[str, int], float] = defaultdict(int)
        for fill in run.own_fills:
            if fill.passive:
                taken[fill.order.asset, run.first_turn_from(fill.sim_time)] += fill.shares
        yield [taken[row] for row in rows]


def _z_score(leans: Sequence[float]) -> float:
    spread = sqrt(sum(lean * lean for lean in leans))
    return sum(leans) / spread if spread > 1e-6 else 0.0


def _binned(values: list[float]) -> list[int]:
    ranked = sorted(values)
    edges = sorted({-1e-9, 0, *(ranked[len(ranked) * n // _BINS] for n in range(1, _BINS))})
    return [bisect_left(edges, value) for value in values]


def _centred(values: Sequence[float], groups: Sequence[Hashable]) -> list[float]:
    members: dict[Hashable, list[float]] = defaultdict(list)
    for value, group in zip(values, groups, strict=True):
        members[group].append(value)
    means = {group: sum(own) / len(own) for group, own in members.items()}
    return [value - means[group] for value, group in zip(values, groups, strict=True)]


def _variance(values: Sequence[float], groups: Sequence[Hashable]) -> float:
    """What knowing the group leaves unexplained."""
    squares = sum(value * value for value in _centred(values, groups))
    return squares / max(1, len(values) - len(set(groups)))
