"""Which agent to run, and how, as data that can be sent to another process."""

import msgspec

from roughtape._core.errors import InvalidArgument

DEFAULT_TIMEOUT_SECONDS = 60.0


class AgentSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    ref: str
    # For one turn, tool calls included.
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    in_process: bool = False

    def __post_init__(self) -> None:
        if not self.ref.strip():
            raise InvalidArgument("The agent is empty. Give a file, a module or builtin:NAME.")
        if not self.timeout_seconds > 0:
            raise InvalidArgument(f"The timeout must be above 0, not {self.timeout_seconds:g}.")
