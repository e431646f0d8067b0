"""A model's host on loopback, and a shell environment that knows no other."""

import os
import threading
from contextlib import contextmanager

from drivers.llm.conftest import Mock

_SETTINGS = ("OPENAI_", "ANTHROPIC_", "ROUGHTAPE_", "FINKY_", "DASK_")


@contextmanager
def model_server():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def environment(server):
    """This process's variables, with both providers sent to `server`, and no key or proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_SETTINGS) and not name.lower().endswith("_proxy")
    }
    return kept | {"OPENAI_BASE_URL": server.url, "ANTHROPIC_BASE_URL": server.url}
