"""The Python SDK: a world that the caller drives, and a loop that drives it for them."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol, Self, SupportsIndex, runtime_checkable

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import AgentError, InvalidArgument, RunNotStarted
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.recording import Recording
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.session import Session, header_for
from roughtape._drivers.python.in_process import InProcessDriver
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource, load_scenario
from roughtape._runner.episode.loop import FaultPrinter, play
from roughtape._worlds import world_kind
from roughtape._worlds.trading.spec.rules import RulesSource, read_rules


@runtime_checkable
class Agent(Protocol):
    """A trading agent that keeps state. One is built for each run."""

    def decide(self, observation: Json) -> list[Json]:
        """This turn's orders. `[]` holds."""


class Env:
    """A scenario of any world, driven call by call. Every call is recorded.

    `rules` are the owner's rules for an order-book scenario: a TOML file's path, or a dict.
    """

    def __init__(
        self,
        scenario: ScenarioSource,
        *,
        overrides: Overrides = None,
        rules: RulesSource | None = None,
    ) -> None:
        if rules is not None:
            overrides = {"rules": read_rules(rules), **(overrides or {})}
        self._scenario = load_scenario(scenario, overrides=overrides)
        self._current: Session | None = None

    @property
    def scenario(self) -> Scenario:
        """The scenario, with its overrides applied."""
        return self._scenario

    @property
    def recording(self) -> Recording:
        """The current run, as far as it has gone."""
        return self._session.recorder.recording()

    def reset(
        self,
        seed: SupportsIndex | None = None,
        record_to: str | os.PathLike[str] | None = None,
        *,
        salt: str = "",
    ) -> Json:
        """Start a new run, on the scenario's own seed by default, and observe it."""
        kind = world_kind(self._scenario.world)
        chosen = Seed(self._scenario.seed if seed is None else to_bounded_json(seed), salt)
        session = Session(kind, self._scenario, header_for(kind, self._scenario, chosen, None))
        self.close()
        if record_to is not None:
            session.recorder.start_file(Path(record_to))
        self._current = session
        return session.observation()

    def step(self) -> Json:
        """End the turn, and observe the next. The last observation has `done` true."""
        self._session.step()
        return self._session.observation()

    def call(self, name: str, /, **arguments: object) -> Json:
        """Call any of the world's tools. Those that only read still work after the end."""
        session = self._session
        tool = session.world.tools.offered.get(name) if session.ended else None
        if tool and tool.read_only:
            result: Json = decode(
                encode(session.world.tools.dispatch(name, to_bounded_json(arguments)))
            )
            return result
        return session.call(name, arguments)

    def place_order(
        self,
        asset: str,
        side: str,
        type: str,
        qty: float | None = None,
        price_tick: int | None = None,
        *,
        time_in_force: str | None = None,
        client_order_id: str | None = None,
        **keys: object,
    ) -> Json:
        """Send one order, and return its result. A refusal is a result too, and is not raised.

        `side` is BUY or SELL, `qty` is in shares and `price_tick` in cents. Any other key that the
        order's `type` takes may follow: `roughtape schema orders` lists them all.
        """
        return self.call(
            "place_order",
            asset=asset,
            side=side,
            type=type,
            qty=qty,
            price_tick=price_tick,
            time_in_force=time_in_force,
            client_order_id=client_order_id,
            **keys,
        )

    def cancel_order(
        self, order_id: int | None = None, *, client_order_id: str | None = None
    ) -> Json:
        """Cancel an open order, named by the `id` in its result or by its `client_order_id`."""
        return self.call("cancel_order", order_id=order_id, client_order_id=client_order_id)

    def get_state(self) -> Json:
        """The time and the observation's `assets`, as they are now."""
        return self.call("get_state")

    def get_portfolio(self) -> Json:
        """The observation's `portfolio`, with the orders sent so far in this turn."""
        return self.call("get_portfolio")

    def close(self) -> None:
        """Close the recording's file. `recording` and `reset` still work."""
        if self._current is not None:
            self._current.recorder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _session(self) -> Session:
        if self._current is None:
            raise RunNotStarted("There is no run yet. Call reset() first.")
        return self._current


def run_episode(
    env: Env,
    decide: Callable[..., Any] | Agent,
    *,
    seed: SupportsIndex | None = None,
    record_to: str | os.PathLike[str] | None = None,
    salt: str = "",
) -> Recording:
    """Run an agent in this process, to the end. Its mistakes are recorded, not raised.

    `decide` is the world's `decide` or `answer` function, or a class or object with that method.
    """
    if not isinstance(env, Env):
        raise InvalidArgument(f"run_episode takes an Env. Pass Env({env!r:.60}).")
    style = world_kind(env.scenario.world).style
    agent = decide() if isinstance(decide, type) else decide
    if not callable(getattr(agent, style, agent)):
        raise AgentError(f"The agent is not a function, and has no {style} method: {agent!r:.60}.")
    env.reset(seed, record_to, salt=salt)
    with env, closing(InProcessDriver(lambda: agent, {})) as driver:
        driver.start(env._session)
        play(env._session, driver, FaultPrinter())
    return env.recording
