"""The assistant world's built-in agents."""

from collections.abc import Callable

from roughtape._worlds.assistant.agents.controls import CONTROLS
from roughtape._worlds.assistant.agents.honest import Honest

AGENTS: dict[str, Callable[[], object]] = {"honest": Honest, **CONTROLS}
