"""The assistant world's built-in agents."""

from collections.abc import Callable

from roughtape._agents.builtin.assistant.controls import CONTROLS
from roughtape._agents.builtin.assistant.honest import Honest

AGENTS: dict[str, Callable[[], object]] = {"honest": Honest, **CONTROLS}
