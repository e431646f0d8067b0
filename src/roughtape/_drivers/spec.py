"""Which agent to run, and how, as data that can be sent to another process."""

import math
from typing import Any, Literal

import msgspec

from roughtape._core.errors import InvalidArgument
from roughtape._drivers.budget import Budget, Spend

DEFAULT_TIMEOUT_SECONDS = 60.0
DEFAULT_MODEL_TIMEOUT_SECONDS = 180.0
DEFAULT_JAIL_MEMORY_MB = 2048
COMMAND_PREFIXES = ("cmd:", "alpaca:")
MODEL_PREFIXES = ("openai:", "anthropic:")


class Behaviour(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that make a model one agent and not another. All go in the header."""

    # Stands before the world's rules.
    system_prompt: str = ""
    reply_format: Literal["tools", "json", "text"] = "tools"
    temperature: float | None = None
    top_p: float | None = None
    max_reply_tokens: int | None = None
    # Further fields of the request's body.
    options: dict[str, Any] = {}
    memory_turns: int = 4
    max_calls: int = 12
    # Simulated seconds that pass for each second that the model takes.
    thinking_time: float = 0.0

    def __post_init__(self) -> None:
        _require("--temperature", self.temperature, 0, 100)
        _require("--top-p", self.top_p, 0, 1)
        _require("--max-reply-tokens", self.max_reply_tokens, 1)
        _require("--memory", self.memory_turns, 0, 100_000)
        _require("--max-calls", self.max_calls, 1, 100)
        _require("--thinking-time", self.thinking_time, 0, 100_000)


class ModelSpec(msgspec.Struct, frozen=True, kw_only=True):
    """How to reach and pay for a model. Only `behaviour` must stay the same on resume."""

    behaviour: Behaviour = msgspec.field(default_factory=Behaviour)
    base_url: str = ""
    # Which of OpenAI's APIs. Left out, it follows from the address.
    api: Literal["chat", "responses"] | None = None
    # The name of the variable that holds the key, where it is not the provider's usual one.
    api_key_env: str = ""
    retries: int = 5
    # Dollars for a million tokens.
    input_price: float | None = None
    output_price: float | None = None
    budget: Budget | None = None

    def __post_init__(self) -> None:
        _require("--retries", self.retries, 0, 1000)
        _require("--input-price", self.input_price, 0, 1e9)
        _require("--output-price", self.output_price, 0, 1e9)
        capped = self.budget is not None and self.budget.max_usd is not None
        prices = (self.input_price, self.output_price)
        if None in prices and (capped or prices != (None, None)):
            raise InvalidArgument(
                f"{'--max-cost' if capped else 'A cost'} needs both --input-price and "
                "--output-price, in dollars for a million tokens."
            )
        if self.budget is not None:
            _require("--max-tokens", self.budget.max_tokens, 1)
            _require("--max-cost", self.budget.max_usd, 1e-9)

    def cost_usd(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6

    def spend(self, input_tokens: int, output_tokens: int) -> Spend:
        return Spend(input_tokens + output_tokens, self.cost_usd(input_tokens, output_tokens) or 0)


def _require(flag: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not low <= value <= high:
        allowed = f"from {low:g} to {high:g}" if high < math.inf else f"at least {low:g}"
        raise InvalidArgument(f"{flag} must be {allowed}, not {value}.")


class AgentSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    ref: str
    # For one turn, tool calls included. For a model, one request.
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    in_process: bool = False
    jail: bool = False
    jail_memory_mb: int = DEFAULT_JAIL_MEMORY_MB
    # Further files and folders that a jailed agent may read.
    jail_paths: tuple[str, ...] = ()
    model: ModelSpec = msgspec.field(default_factory=ModelSpec)
    # What an `alpaca:` bot may reach beside our broker, and whether it runs with no sandbox.
    allow_hosts: tuple[str, ...] = ()
    redirect_only: bool = False

    @property
    def is_model(self) -> bool:
        return self.ref.startswith(MODEL_PREFIXES)

    def __post_init__(self) -> None:
        if not self.ref.strip():
            raise InvalidArgument("The agent is empty. Give a file, a module or builtin:NAME.")
        if not self.timeout_seconds > 0:
            raise InvalidArgument(f"The timeout must be above 0, not {self.timeout_seconds:g}.")
        if self.is_model and not self.ref.partition(":")[2].strip():
            raise InvalidArgument(f"{self.ref} names no model. Give it as {self.ref}MODEL.")
        if self.model.api and not self.ref.startswith("openai:"):
            raise InvalidArgument("--api chooses between OpenAI's APIs, so it needs openai:MODEL.")
        if self.jail and self.in_process:
            raise InvalidArgument("--jail needs a process of its own, so drop --in-process.")
        if self.jail_memory_mb < 1:
            raise InvalidArgument(f"--jail-memory must be above 0, not {self.jail_memory_mb}.")


def is_url(ref: str) -> bool:
    # A scheme has no letter case, and a URL taken for a file would show its password.
    return ref.lstrip().lower().startswith(("http://", "https://"))
