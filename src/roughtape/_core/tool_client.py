"""The agent's end of the tools. An agent's process loads it, so it imports nothing heavy."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roughtape._core.jsonio import Json


class Tools:
    """What `answer` is given, and a `decide` that has a parameter `tools`.

    Calls from several threads are taken one at a time.
    """

    def __init__(self, names: Iterable[str], call: Callable[[str, Json], Json]) -> None:
        self.names = list(names)
        self._call = call
        self._lock = Lock()
        self._open = True

    def call(self, name: str, /, **arguments: object) -> Json:
        """A tool's result. A mistake comes back as `{"error": {"code", "message"}}`."""
        with self._lock:
            if not self._open:
                raise RuntimeError("The turn that these tools were given for is over.")
            return self._call(name, arguments)

    def _close(self) -> None:
        with self._lock:
            self._open = False
