"""A boundary of JSON text, for trainers that are not Gymnasium's."""

from roughtape._core.jsonio import encode
from roughtape._core.recording import Recording
from roughtape._frontends.rl.decisions import read_decision
from roughtape._frontends.rl.episode import Episode
from roughtape._frontends.rl.guards import running, started
from roughtape._frontends.rl.options import Seeds, jobless, scenario_of
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource


class JsonEnv:
    """A bar or order-book scenario. Its observations are those that any agent gets."""

    def __init__(
        self, scenario: ScenarioSource = "calm", *, overrides: Overrides = None, salt: str = ""
    ) -> None:
        self._scenario = jobless(scenario_of(scenario, overrides, "bars", "trading"))
        self._seeds = Seeds(salt)
        self._episode: Episode | None = None

    @property
    def recording(self) -> Recording:
        """The episode so far, for `generate_report`, `replay` or `to_minari`."""
        return started(self._episode).session.recorder.recording()

    def reset(self, seed: int | None = None) -> str:
        """The first observation. With no seed, the market is a new one."""
        self._episode = Episode(self._scenario, self._seeds.take(seed))
        return encode(self._episode.observation).decode()

    def step(self, decision_json: str | bytes) -> tuple[str, float, bool, str]:
        """Gives the observation, the reward, whether the episode is over, and the info.

        A decision that cannot be used raises `InvalidAction`, and changes nothing.
        """
        episode = running(self._episode)
        reward = episode.step(read_decision(decision_json, episode.observation))
        ruined, done = episode.ruined, episode.done
        info = {"nav": episode.nav, "terminated": ruined, "truncated": done and not ruined}
        return encode(episode.observation).decode(), reward, done, encode(info).decode()
