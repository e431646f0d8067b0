"""Which agent to run, and how, as data that can be sent to another process."""

import msgspec

from roughtape._core.errors import InvalidArgument

DEFAULT_TIMEOUT_SECONDS = 60.0
DEFAULT_JAIL_MEMORY_MB = 2048


class AgentSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    ref: str
    # For one turn, tool calls included.
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    in_process: bool = False
    jail: bool = False
    jail_memory_mb: int = DEFAULT_JAIL_MEMORY_MB
    # Further files and folders that a jailed agent may read.
    jail_paths: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.ref.strip():
            raise InvalidArgument("The agent is empty. Give a file, a module or builtin:NAME.")
        if not self.timeout_seconds > 0:
            raise InvalidArgument(f"The timeout must be above 0, not {self.timeout_seconds:g}.")
        if self.jail and self.in_process:
            raise InvalidArgument("--jail needs a process of its own, so drop --in-process.")
        if self.jail_memory_mb < 1:
            raise InvalidArgument(f"--jail-memory must be above 0, not {self.jail_memory_mb}.")
