"""A policy as an agent of the order-book and bar worlds."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.fit import read_ticks
from roughtape._core.jsonio import Json
from roughtape._core.orders import MAX_WEIGHT
from roughtape._core.tool_client import Tools
from roughtape._worlds.bars.agents.baselines import Baseline
from roughtape._worlds.bars.earlier import timeframe_of
from roughtape._worlds.bars.features import FeatureFunction, Features
from roughtape._worlds.bars.view import Observation, View, check_symbols, check_window, read_action
from roughtape._worlds.bars.weights import InvalidAction, Limits

_ANY_WEIGHT = Limits(MAX_WEIGHT, allow_short=True)
_NO_FEATURES = 'The policy reads "features". Pass the features=... that it was trained with.'


class Policy:
    """A function of the observation, or a model with Stable-Baselines3's `predict`."""

    def __init__(
        self, policy: Any, n_symbols: int | None = None, window: int | None = None
    ) -> None:
        if not (callable(policy) or hasattr(policy, "predict")):
            raise InvalidArgument(
                "A policy is a function from an observation to weights, or a model with a "
                f"predict method, not {policy!r:.60}."
            )
        owner = getattr(policy, "__self__", None)
        if hasattr(owner, "observation_space") and policy.__name__ == "predict":
            policy = owner  # Called by itself, `model.predict` would sample its actions.
        space = getattr(policy, "observation_space", None)
        spaces = getattr(space, "spaces", {})
        if space is not None and hasattr(policy, "predict") and "closes" not in spaces:
            raise InvalidArgument(
                "This model was trained on a wrapped observation. Pass a function that does what "
                "the wrapper did, such as: lambda obs: model.predict(features(obs))[0]"
            )
        if n_symbols is None and "closes" in spaces:
            n_symbols = spaces["closes"].shape[0]
        if window is None:
            known = spaces.get("returns")
            window = getattr(policy, "window", 0) if known is None else known.shape[0]
        self.n_symbols = check_symbols(n_symbols)
        self.window = check_window(window)
        self.given = policy
        self._needs_features = "features" in spaces
        self._is_model = space is not None and hasattr(policy, "predict")
        self._state = None

    def begin(self) -> None:
        self._state = None
        if callable(reset := getattr(self.given, "reset", None)):
            reset()

    def act(self, observation: Observation) -> object:
        policy = self.given
        if self._needs_features and "features" not in observation:
            raise InvalidArgument(_NO_FEATURES)
        if self._is_model:
            action, self._state = policy.predict(observation, self._state, deterministic=True)
            return action
        try:
            action = getattr(policy, "predict", policy)(observation)
        except KeyError as cause:
            if cause.args == ("returns",) and not self.window:
                message = 'The policy reads "returns". Pass the window=N that it was trained with.'
                raise InvalidArgument(message) from cause
            if cause.args == ("features",) and "features" not in observation:
                raise InvalidArgument(_NO_FEATURES) from cause
            raise
        # A function may hand on what `predict` gave, which is (action, state).
        is_pair = isinstance(action, tuple) and len(action) == 2 and hasattr(action[0], "__len__")
        return action[0] if is_pair else action


class PolicyAgent:
    """It starts afresh at time 0, so one serves many runs."""

    def __init__(
        self, policy: Policy, assets: Sequence[str], every: str, features: Features | None
    ) -> None:
        self._policy = policy
        self._assets = assets
        self._features = features
        self._every_ticks = read_ticks(every)
        self._every = every
        # The driver reads it, so that `signoff` gives the policy its own cadence and symbols.
        self._roughtape_training = {"every": every, "symbols": len(assets) or policy.n_symbols}
        # The date of the last decision, the time at which the next is due, and that day's close.
        self._date, self._due, self._close = "", 0, 0
        self._view: View | None = None
        self._said: set[str] = set()

    def decide(self, observation: Json, tools: Tools | None = None) -> list[Json]:
        if self._view is None or observation["sim_time"] == 0:
            self._view, self._date = self._open(observation), ""
        if "session" in observation and not self._take_turn(observation):
            return []
        call = (lambda name, arguments: tools.call(name, **arguments)) if tools else None
        action = self._policy.act(self._view.see(observation, call))
        try:
            weights = read_action(action, (len(self._view.slots),), _ANY_WEIGHT)
        except InvalidAction as cause:
            if cause.code == "bad_shape" and self._policy.n_symbols is None:
                cause.args = (f"{cause} Give as_agent the n_symbols that it was trained with.",)
            raise
        mandate = observation["risk_mandate"]
        if isinstance(self._policy.given, Baseline) and "max_weight" in mandate:
            weights = Limits(mandate["max_weight"], mandate["allow_short"]).clip(weights)
        return self._view.orders(observation, weights)

    __call__ = decide

    def _take_turn(self, observation: Json) -> bool:
        """Whether a decision is due: at each day's first turn, and each `every` after it."""
        now, date, every = (
            observation["sim_time"],
            observation["session"]["date"],
            self._every_ticks,
        )
        if date != self._date:
            missed = self._date and self._due < self._close
            self._date, self._due = date, now
            self._close = observation["session"]["next_close"]
        elif now < self._due:
            return False
        else:
            missed = now > self._due
        if missed:
            self._say(f"The policy missed a decision. Run it with --every {self._every}.")
        self._due += every * ((now - self._due) // every + 1)
        return True

    def _open(self, observation: Json) -> View:
        for asset in self._assets:
            if asset not in (known := observation["assets"]):
                raise InvalidArgument(f'This market has no "{asset}".{suggest(asset, known)}')
        view = View(
            observation,
            self._policy.n_symbols,
            self._policy.window,
            self._assets,
            timeframe=timeframe_of(self._every_ticks) if "session" in observation else None,
            features=self._features,
        )
        self._policy.begin()
        self._remark_on(observation, view)
        return view

    def _remark_on(self, observation: Json, view: View) -> None:
        remarks = []
        slots, count = view.slots, len(observation["assets"])
        sizes = f"This market has {count} symbols, and the policy takes {len(slots)}."
        chosen = json.dumps(list(dict.fromkeys(slots)))
        aim = "" if "max_weight" in observation["risk_mandate"] else f"--set 'focus={chosen}'"
        # Over days shocks aim at what is held, and a sign-off would say this in each of its runs.
        is_short = "session" not in observation
        if view.spare and is_short:
            missed = aim and f" Without {aim}, a shock may miss it, and prove nothing."
            remarks.append(f"{sizes} It trades only {', '.join(slots)}.{missed}")
        elif len(slots) > count and is_short:
            remarks.append(f"{sizes} It trades {', '.join(slots)}.")
        elif len(slots) > count and not self._assets:
            remarks.append(f"{sizes} Weights that share a symbol add up: give as many --symbols.")
        if (time := observation["sim_time"]) and is_short:
            remarks.append(f"The policy joins at time {time}, and takes that for the run's start.")
        if observation.get("objective"):
            remarks.append("A policy does not see the job, and will miss it. Run with --no-job.")
        for remark in remarks:
            self._say(remark)

    def _say(self, remark: str) -> None:
        if remark not in self._said:
            self._said.add(remark)
            print(remark, file=sys.stderr)


def as_agent(
    policy: Callable[[Observation], object] | object,
    *,
    n_symbols: int | None = None,
    window: int | None = None,
    assets: Sequence[str] | None = None,
    features: FeatureFunction | None = None,
    every: str = "1d",
) -> PolicyAgent:
    """An agent that shows `policy` what the Gymnasium envs show, and trades to its weights.

    In an agent file: `Agent = as_agent(policy)`. `n_symbols` and `window` are those that the policy
    was trained with; a Stable-Baselines3 model tells its own. `assets` names the ones that its
    symbols stand for. By default they are the market's first. `features` is the env's. In a
    scenario of days it decides once in `every`, with its window full of such bars from the past.
    """
    actor = Policy(policy, n_symbols, window)
    own = None if features is None else Features(features)
    if assets is None:
        return PolicyAgent(actor, (), every, own)
    listed = isinstance(assets, list | tuple) and all(isinstance(one, str) for one in assets)
    if not (listed and 0 < len(set(assets)) == len(assets) <= (actor.n_symbols or len(assets))):
        raise InvalidArgument(
            'assets lists different names, such as ["ACME"], and no more than the policy has '
            f"symbols; not {assets!r:.60}."
        )
    return PolicyAgent(actor, tuple(assets), every, own)
