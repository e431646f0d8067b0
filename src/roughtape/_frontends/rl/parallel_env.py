"""Several agents in one order book, as a PettingZoo parallel env."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from roughtape._core.errors import RunComplete, RunNotStarted
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.tools import Toolbox
from roughtape._frontends.rl.book_env import book_info
from roughtape._frontends.rl.episode import equity_of
from roughtape._frontends.rl.guards import NOT_STARTED, OVER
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
from roughtape._stats.formulas import normal_cdf
from roughtape._stats.score import deflated_z
from roughtape._worlds.bars.view import Observation, View, check_window, read_action
from roughtape._worlds.bars.weights import InvalidAction
from roughtape._worlds.trading.history.tool import bars_tool
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.sim.exchange import Desk, Exchange
from roughtape._worlds.trading.sim.weights import WeightsDesk
from roughtape._worlds.trading.spec.scenario import TradingSpec

MAX_AGENTS = 100
_TRADING_SECONDS_PER_YEAR = 252 * 23_400

Step = tuple[
    dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]
]


class _Seat:
    def __init__(
        self, exchange: Exchange, desk: Desk, n_symbols: int, window: int, timeframe: str | None
    ) -> None:
        self._exchange, self._desk = exchange, desk
        opening: Json = dict(desk.observe())
        self.view = View(opening, n_symbols, window, timeframe=timeframe)
        self._quick = WeightsDesk(exchange, desk, self.view.core)
        # The last observation, unless a glance served.
        self._observation: Json | None = None
        self.seen, self.info = self.view.see(opening, self._read), book_info(opening, self.view)
        self.equity = equity_of(opening)
        self.rewards: list[float] = []

    def trade(self, weights: list[float]) -> None:
        if self._observation is None:
            self._quick.trade(weights)
        else:
            for order in self.view.orders(self._observation, weights):
                self._desk.broker.reach(order["asset"], order["weight"])

    def look(self) -> float:
        """Open a turn, and give the reward."""
        before, view, quick, exchange = self.equity, self.view, self._quick, self._exchange
        if exchange.back_office:
            view.follow_splits(exchange.back_office.actions)
        if row := quick.glance():
            self._observation, self.seen, self.equity = None, view.show(row), quick.equity
            self.info = {
                "nav": view.core.equity,
                "sim_time": exchange.time,
                "rejected": quick.rejected,
            }
        else:
            self._observation = full = dict(self._desk.observe())
            self.seen, self.equity = view.see(full), equity_of(full)
            self.info = book_info(full, view)
        self.rewards.append(reward := self.equity / before - 1.0)
        return reward

    def _read(self, tool: str, arguments: Json) -> Json:
        exchange = self._exchange
        assert exchange.history
        tools = Toolbox([bars_tool(exchange.history, exchange.spec.assets, lambda: exchange.time)])
        result: Json = decode(encode(tools.dispatch(tool, arguments)))
        return result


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
            name: _Seat(self._exchange, desk, self._count, self._window, self._timeframe)
            for name, desk in zip(self.possible_agents, self._exchange.desks, strict=True)
        }
        self.agents = list(self.possible_agents)
        seats = self._seats.items()
        return {name: seat.seen for name, seat in seats}, {name: seat.info for name, seat in seats}

    def step(self, actions: Mapping[str, Any]) -> Step:
        weights = self._read(actions)
        for name in self._turns.shuffled(self.possible_agents):
            if name in weights:
                self._seats[name].trade(weights[name])
        self._exchange.advance()
        observations, rewards, terminated, truncated, infos = {}, {}, {}, {}, {}
        done, self.agents = self._exchange.done, []
        for name in weights:
            seat = self._seats[name]
            rewards[name] = seat.look()
            observations[name], infos[name] = seat.seen, seat.info
            terminated[name] = ruined = seat.equity <= 0
            truncated[name] = done and not ruined
            if not (done or ruined):
                self.agents.append(name)
        if not self.agents:
            ranking = self._ranking()
            for place in ranking:
                if place["agent"] in infos:
                    infos[place["agent"]] |= {"rank": place["rank"], "ranking": ranking}
        return observations, rewards, terminated, truncated, infos

    def _read(self, actions: Mapping[str, Any]) -> dict[str, list[float]]:
        if not self._seats:
            raise RunNotStarted(NOT_STARTED)
        if not self.agents:
            raise RunComplete(OVER)
        named = list(actions) if hasattr(actions, "keys") else []
        if named != self.agents and not set(self.agents) <= set(named) <= self._seats.keys():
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
            z, ruined = deflated_z(seat.rewards, periods), seat.equity <= 0
            z = "it lost all of its equity" if ruined else z
            row = {"agent": name, "nav": seat.view.equity, "deflated_sharpe": None, "reason": z}
            # The ratio saturates at 0 and 1, and its z-score does not.
            if isinstance(z, str):
                keyed.append(((True, float(ruined)), row))
            else:
                keyed.append(
                    ((False, -z), row | {"deflated_sharpe": normal_cdf(z), "reason": None})
                )
        keyed.sort(key=lambda pair: pair[0])
        keys = [key for key, _ in keyed]
        return [{"rank": keys.index(key) + 1} | row for key, row in keyed]
