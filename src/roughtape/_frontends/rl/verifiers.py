"""A verifiers 0.4 environment: a turn for each bar, with rewards read from the recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import verifiers.v1 as vf
from verifiers.v1.dialects.chat import message_to_wire
from verifiers.v1.runtimes import ProgramResult, SubprocessConfig

from roughtape._core.scenario import Scenario, Seed
from roughtape._frontends.rl.dialogue import RULES, Dialogue, rewards
from roughtape._frontends.rl.options import jobless, scenario_of
from roughtape._runner.episode.files import make_folder, run_stem

# A whole episode has to fit in one context.
DEFAULT_DAYS = 30
# Loading the certificates for each request would take longer than the request.
_TLS = httpx.create_ssl_context()


class TradingConfig(vf.TasksetConfig):
    scenarios: list[str] = ["calm"]
    """Names or TOML files, of the bar or order-book worlds."""
    seeds: int = 16
    """How many markets of each scenario, counted from `first_seed`."""
    first_seed: int = 0
    salt: str = ""
    n_days: int | None = None
    """For bar scenarios. Left out, it is the scenario's own, or else 30."""
    overrides: dict[str, Any] = {}


class TradingData(vf.TaskData):
    scenario: str
    overrides: dict[str, Any]
    seed: int
    salt: str


class TradingTask(vf.Task[TradingData, vf.State, vf.TaskConfig]):
    pass


class TradingTaskset(vf.Taskset[TradingTask, TradingConfig]):
    def load(self) -> Iterator[TradingTask]:
        config = self.config
        loaded = [(name, *_with_length(name, config)) for name in config.scenarios]
        for seed in range(config.first_seed, config.first_seed + config.seeds):
            for name, scenario, overrides in loaded:
                data = TradingData(
                    name=run_stem(scenario.name, seed, 0),
                    prompt=Dialogue(scenario, Seed(seed, config.salt)).prompt(),
                    system_prompt=RULES,
                    scenario=name,
                    overrides=overrides,
                    seed=seed,
                    salt=config.salt,
                )
                yield TradingTask(data, config.task)


class TraderConfig(vf.AgentConfig):
    # verifiers' own default is a remote sandbox, and a model that only talks needs none.
    runtime: vf.RuntimeConfig = SubprocessConfig()


class TradingEnvConfig(vf.EnvConfig):
    trader: TraderConfig = TraderConfig()
    bad_reply_weight: float = 1.0
    """What an episode of nothing but unusable replies costs."""
    record_dir: Path | None = None
    """Where to keep each episode's recording, for `roughtape report`."""


class TradingEnv(vf.Env[TradingEnvConfig]):
    async def run(self, task: TradingTask, agents: Any) -> None:
        data = task.data
        dialogue = Dialogue(_scenario(data.scenario, data.overrides), Seed(data.seed, data.salt))
        async with agents.trader.interaction(task) as interaction:
            segment = await interaction.turn()
            while not segment.terminated:
                dialogue.hear(segment.last_reply)
                if dialogue.done:
                    break
                segment = await interaction.turn(dialogue.prompt())
        dialogue.stop("The conversation ended before this turn.")
        trace, recording = interaction.trace, dialogue.recording
        weights = {"bad_replies": self.config.bad_reply_weight}
        for name, value in rewards(recording).items():
            trace.record_reward(name, value, weights.get(name, 1.0))
        if folder := self.config.record_dir:
            make_folder(folder)
            path = folder / f"{data.name}-{trace.id}.jsonl"
            recording.save(path)
            trace.info["recording"] = str(path)


class ChatHarness(vf.Harness[vf.HarnessConfig]):
    """One request a turn, from this process. verifiers' `null` harness starts a program for each,
    and downloads that program's packages first."""

    APPENDS_SYSTEM_PROMPT = True
    SUPPORTS_RESUME = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: Any,
        runtime: Any,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: TradingData,
    ) -> ProgramResult:
        system, prompt = self.resolve_prompt(data)
        messages = [{"role": "system", "content": system}] if system else []
        if isinstance(prompt, str):
            messages.append({"role": "user", "content": prompt})
        else:
            messages += map(message_to_wire, prompt)
        # The endpoint is verifiers' own server, which owns the timeouts and asks the model.
        async with httpx.AsyncClient(timeout=None, trust_env=False, verify=_TLS) as client:
            response = await client.post(
                f"{endpoint.rstrip('/')}/chat/completions",
                headers={"Authorization": f"Bearer {secret}"},
                json={"model": ctx.model, "messages": messages},
            )
        failure = response.text if response.is_error else ""
        return ProgramResult(exit_code=int(response.is_error), stdout="", stderr=failure)


def _scenario(name: str, overrides: dict[str, Any]) -> Scenario:
    return jobless(scenario_of(name, overrides, "bars", "trading"))


def _with_length(name: str, config: TradingConfig) -> tuple[Scenario, dict[str, Any]]:
    overrides = dict(config.overrides)
    scenario = _scenario(name, overrides)
    if scenario.world == "bars":
        overrides["n_days"] = config.n_days or scenario.n_days or min(DEFAULT_DAYS, scenario.bars)
    return _scenario(name, overrides), overrides
