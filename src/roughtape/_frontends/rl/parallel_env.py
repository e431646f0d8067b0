"""Several agents in one order book, as a PettingZoo parallel env."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from roughtape._core.errors import RunComplete, RunNotStarted
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.tools import Toolbox
from roughtape._frontends.rl.book_env import book_info
from roughtape._frontends.rl.episode import equity_of, reward_for
from roughtape._frontends.rl.options import (
    Seeds,
    book_scenario,
    book_timeframe,
    check_render_mode,
    limits_of,
)
from roughtape._frontends.rl.spaces import action_space, observation_space
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._stats.arguments import whole
from roughtape._stats.kernel import is_kernel_score_unavailable, kernel_score_or_unavailable
from roughtape._stats.score import score_run
from roughtape._worlds.bars.view import Observation, View, check_window, read_action
from roughtape._worlds.bars.weights import InvalidAction
from roughtape._worlds.trading.history.tool import bars_tool
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.sim.exchange import Desk, Exchange
from roughtape._worlds.trading.spec.scenario import TradingSpec

MAX_AGENTS = 100
_TRADING_SECONDS_PER_YEAR = 252 * 23_400

Step = tuple[
    dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]
]


class _Seat:
    def __init__(self, desk: Desk, n_symbols: int, window: int, timeframe: str | None) -> None:
        self.desk = desk
        self.observation: Json = dict(desk.observe())
        self.view = View(self.observation, n_symbols, window, timeframe=timeframe)
        self.rewards: list[float] = []

    @property
    def ruined(self) -> bool:
        return equity_of(self.observation) <= 0

    def look(self) -> None:
        before, self.observation = self.observation, dict(self.desk.observe())
        self.rewards.append(reward_for(before, self.observation))


class ParallelBookEnv(ParallelEnv):
    """Each agent has the spaces and reward of `BookEnv`. Who trades first is drawn at each step."""

    metadata: Json = {"name": "roughtape_book_v1", "render_modes": [], "is_parallelizable": True}

    def __init__(
        self,
        scenario: ScenarioSource = "sideways-chop",
        *,
        n_agents: int = 2,
        n_symbols: int | None = None,
        max_weight: float = 1.0,
        allow_short: bool = True,
        window: int = 0,
        salt: str = "",
        overrides: Overrides = None,
        render_mode: None = None,
    ) -> None:
        check_render_mode(render_mode)
        aimed, self.symbols = book_scenario(scenario, overrides, n_symbols)
        spec = aimed._spec
        assert isinstance(spec, TradingSpec)
        seats = whole("n_agents", n_agents, 1, MAX_AGENTS)
        self.render_mode = None
        self.possible_agents = names = [f"agent_{index}" for index in range(seats)]
        self.agents: list[str] = []
        self._spec = spec
        self._timeframe = book_timeframe(aimed)
        self._count = count = len(self.symbols)
        self._window = check_window(window)
        self._limits = limits_of(max_weight, allow_short)
        self._seeds = Seeds(salt)
        self._seats: dict[str, _Seat] = {}
        self.observation_spaces = {name: observation_space(count, window) for name in names}
        self.action_spaces = {name: action_space(count, self._limits) for name in names}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Json | None = None
    ) -> tuple[dict[str, Observation], dict[str, Json]]:
        market = self._seeds.take(seed)
        self._exchange = Exchange(self._spec, market, seats=len(self.possible_agents))
        self._turns = Draws(market, "order of seats")
        self._seats = {
            name: _Seat(desk, self._count, self._window, self._timeframe)
            for name, desk in zip(self.possible_agents, self._exchange.desks, strict=True)
        }
        self.agents = list(self.possible_agents)
        return self._observe()

    def step(self, actions: Mapping[str, Any]) -> Step:
        weights = self._read(actions)
        for name in self._turns.shuffled(self.possible_agents):
            seat = self._seats[name]
            seat.desk.blotter.events.clear()  # No recording takes them.
            if name in weights:
                for order in seat.view.orders(seat.observation, weights[name]):
                    seat.desk.broker.place(order)
        self._exchange.advance()
        seats = {name: self._seats[name] for name in self.agents}
        for seat in seats.values():
            seat.look()
        observations, infos = self._observe()
        rewards = {name: seat.rewards[-1] for name, seat in seats.items()}
        terminated = {name: seat.ruined for name, seat in seats.items()}
        truncated = {name: self._exchange.done and not terminated[name] for name in seats}
        self.agents = [name for name in seats if not (terminated[name] or truncated[name])]
        if not self.agents:
            ranking = self._ranking()
            for place in ranking:
                if place["agent"] in infos:
                    infos[place["agent"]] |= {"rank": place["rank"], "ranking": ranking}
        return observations, rewards, terminated, truncated, infos

    def _observe(self) -> tuple[dict[str, Observation], dict[str, Json]]:
        seats = {name: self._seats[name] for name in self.agents}
        seen = {
            name: seat.view.see(seat.observation, self._read_past) for name, seat in seats.items()
        }
        return seen, {name: book_info(seat.observation, seat.view) for name, seat in seats.items()}

    def _read_past(self, tool: str, arguments: Json) -> Json:
        exchange = self._exchange
        assert exchange.history
        tools = Toolbox([bars_tool(exchange.history, self._spec.assets, lambda: exchange.time)])
        result: Json = decode(encode(tools.dispatch(tool, arguments)))
        return result

    def _read(self, actions: Mapping[str, Any]) -> dict[str, list[float]]:
        if not self._seats:
            raise RunNotStarted("There is no episode yet. Call reset() first.")
        if not self.agents:
            raise RunComplete("The episode is over. Call reset() to start another.")
        if not isinstance(actions, Mapping) or not (
            set(self.agents) <= actions.keys() <= self._seats.keys()
        ):
            raise InvalidAction(f"Give a dict with an action for each of {', '.join(self.agents)}.")
        weights = {}
        for name in self.agents:
            try:
                weights[name] = read_action(actions[name], (self._count,), self._limits)
            except InvalidAction as cause:
                raise InvalidAction(f"{name}: {cause}") from None
        return weights

    def _ranking(self) -> list[Json]:
        """Best first. Equal scores share a rank."""
        periods = _TRADING_SECONDS_PER_YEAR / self._spec.cadence.grid_ticks
        keyed = []
        for name, seat in self._seats.items():
            # The ranking reads nothing that is resampled.
            score = score_run(seat.rewards, periods_per_year=periods, n_boot=1)
            deflated = kernel_score_or_unavailable(score)
            if seat.ruined:
                deflated = "it lost all of its equity"
            scored = not is_kernel_score_unavailable(deflated)
            row = {
                "agent": name,
                "nav": seat.view.equity,
                "deflated_sharpe": deflated if scored else None,
                "reason": None if scored else deflated,
            }
            # The ratio saturates at 0 and 1, and its z-score does not.
            keyed.append(((not scored, -score["deflated_z"] if scored else seat.ruined), row))
        keyed.sort(key=lambda pair: pair[0])
        keys = [key for key, _ in keyed]
        return [{"rank": keys.index(key) + 1} | row for key, row in keyed]
