"""A recorded run of either world, stepped by orders and rewarded by the change in equity."""

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.session import Session, header_for
from roughtape._runner.episode.replay import rebuild
from roughtape._worlds import world_kind


def equity_of(observation: Json) -> float:
    equity: float = observation["portfolio"]["equity"]
    return equity


def reward_for(before: Json, after: Json) -> float:
    return equity_of(after) / equity_of(before) - 1.0


class Episode:
    def __init__(self, scenario: Scenario, seed: Seed) -> None:
        kind = world_kind(scenario.world)
        self.session = Session(kind, scenario, header_for(kind, scenario, seed, None))
        self.observation = self.session.observation()
        self._first_equity = equity_of(self.observation)
        if self.ruined:
            raise InvalidArgument(f"{scenario.name}: the account starts with no equity to trade.")

    def __getstate__(self) -> Json:
        """The engine's objects cannot be copied, so a copy replays the recording."""
        return vars(self) | {"session": self.session.recorder.recording()}

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state, session=rebuild(state["session"]))

    @property
    def ruined(self) -> bool:
        return equity_of(self.observation) <= 0

    @property
    def done(self) -> bool:
        return self.session.done

    @property
    def nav(self) -> float:
        return equity_of(self.observation) / self._first_equity

    def read(self, tool: str, arguments: Json) -> Json:
        """A read-only tool's result. The last observation comes when the recording has ended."""
        if not self.session.ended:
            return self.session.call(tool, arguments)
        result: Json = decode(encode(self.session.world.tools.dispatch(tool, arguments)))
        return result

    def step(self, orders: list[Json]) -> float:
        """Send the orders, run to the next decision, and give the reward."""
        before = self.observation
        self.session.submit(orders)
        self.session.step()
        self.observation = self.session.observation()
        # Nothing is left to decide, but a card needs the run's end.
        while self.ruined and not self.session.done:
            self.session.step()
        return reward_for(before, self.observation)
