"""An order-book scenario as a Gymnasium env: weights become real orders."""

from typing import Any

import gymnasium

from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._frontends.rl import spaces
from roughtape._frontends.rl.episode import Episode
from roughtape._frontends.rl.guards import running, started
from roughtape._frontends.rl.options import (
    Seeds,
    book_scenario,
    book_timeframe,
    check_render_mode,
    limits_of,
)
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._worlds.bars.earlier import BOOK_COLUMNS
from roughtape._worlds.bars.features import FeatureFunction, Features, sample_bars
from roughtape._worlds.bars.view import Observation, View, check_window, read_action


class BookEnv(gymnasium.Env[Observation, Any]):
    """Seed N is the market of `roughtape run SCENARIO --seed N`, with no job."""

    metadata: Json = {"render_modes": []}

    def __init__(
        self,
        scenario: ScenarioSource = "sideways-chop",
        *,
        n_symbols: int | None = None,
        max_weight: float = 1.0,
        allow_short: bool = True,
        window: int = 0,
        features: FeatureFunction | None = None,
        every: str | None = None,
        salt: str = "",
        overrides: Overrides = None,
        render_mode: None = None,
    ) -> None:
        check_render_mode(render_mode)
        self._scenario, self.symbols = book_scenario(scenario, overrides, n_symbols, every)
        self._count = len(self.symbols)
        self._window = check_window(window)
        self._limits = limits_of(max_weight, allow_short)
        self._seeds = Seeds(salt)
        self._episode: Episode | None = None
        self._timeframe = book_timeframe(self._scenario)
        self._features = None if features is None else Features(features)
        sample = sample_bars(self._window, self._count, BOOK_COLUMNS if self._timeframe else ())
        shape = self._features.shape_for(sample) if self._features else None
        self.observation_space = spaces.observation_space(self._count, self._window, shape)
        self.action_space = spaces.action_space(self._count, self._limits)

    @property
    def recording(self) -> Recording:
        """The episode so far, for `generate_report`, `replay` or `to_minari`."""
        return started(self._episode).session.recorder.recording()

    def reset(
        self, *, seed: int | None = None, options: Json | None = None
    ) -> tuple[Observation, Json]:
        market = self._seeds.take(seed)
        super().reset(seed=None if seed is None else market.value)
        self._episode = Episode(self._scenario, market)
        opening = self._episode.observation
        self._view = View(
            opening, self._count, self._window, timeframe=self._timeframe, features=self._features
        )
        return self._view.see(opening, self._episode.read), book_info(opening, self._view)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Json]:
        episode, view = running(self._episode), self._view
        weights = read_action(action, (self._count,), self._limits)
        reward = episode.step(view.orders(episode.observation, weights))
        seen, ruined = view.see(episode.observation, episode.read), episode.ruined
        return (
            seen,
            reward,
            ruined,
            episode.done and not ruined,
            book_info(episode.observation, view),
        )


def book_info(observation: Json, view: View) -> Json:
    return {
        "nav": view.equity,
        "sim_time": observation["sim_time"],
        "rejected": sum(result["accepted"] is False for result in observation["results"]),
    }
