"""`--judge`, and which of the model flags reach the judge."""

import argparse

from msgspec.structs import replace

from roughtape._core.errors import InvalidArgument
from roughtape._drivers.spec import (
    DEFAULT_MODEL_TIMEOUT_SECONDS,
    MODEL_PREFIXES,
    AgentSpec,
    Behaviour,
    ModelSpec,
)
from roughtape._frontends.cli.model_options import model_spec


def add_judge_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--judge",
        metavar="REF",
        help="openai:MODEL or anthropic:MODEL: a model that looks for false statements in an "
        "assistant's answers. Its replies are added to the recordings",
    )


def judge_spec(args: argparse.Namespace, agent: AgentSpec | None = None) -> AgentSpec | None:
    """The judge takes the model flags. From a model agent, it takes only how to reach and pay."""
    if args.judge is None:
        return None
    if not (args.judge.startswith(MODEL_PREFIXES) and args.judge.partition(":")[2].strip()):
        raise InvalidArgument("--judge takes a model: openai:MODEL or anthropic:MODEL.")
    from roughtape._drivers.llm.driver import provider_for

    timeout = DEFAULT_MODEL_TIMEOUT_SECONDS if args.timeout is None else args.timeout
    judge = AgentSpec(args.judge, timeout_seconds=timeout, model=_model(args, agent))
    if not getattr(args, "dry_run", False):
        provider_for(judge).close()  # A missing key or extra shows before the agent is paid for.
    return judge


def _model(args: argparse.Namespace, agent: AgentSpec | None) -> ModelSpec:
    if agent is None:
        return model_spec(args, for_judge=True)
    if not agent.is_model:
        return replace(model_spec(args, for_judge=True), budget=agent.model.budget)
    model = replace(agent.model, behaviour=Behaviour())
    if agent.ref.partition(":")[0] == args.judge.partition(":")[0]:
        return model
    # One provider's address and key must not be used for another.
    return replace(model, base_url="", api=None, api_key_env="")
