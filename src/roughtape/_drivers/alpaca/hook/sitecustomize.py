"""Python runs this at start-up, from the front of PYTHONPATH. Any Python 3 can parse it."""

import os
import sys


def _start() -> None:
    from importlib import import_module

    try:
        if sys.hexversion < 0x030A0000:
            raise RuntimeError("the bot needs Python 3.10 or later, not " + sys.version.split()[0])
        import_module("_roughtape_hook.install").install()
    except BaseException as cause:
        # Python would print the error and go on, on the real clock and with no redirect.
        sys.stderr.write("roughtape cannot run this Python: " + repr(cause) + "\n")
        os._exit(70)


def _run_the_bots_own() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != here])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    _start()
    _run_the_bots_own()
