"""Putting this process on the run's clock and network, with the programs that it starts."""

import faulthandler
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from typing import Any

from . import clocks, escapes, idle_loops, locks, network, shared, waits
from .link import Link
from .patch import assign, replace


def install() -> None:
    folder = os.environ[shared.FOLDER_VARIABLE]
    with open(os.path.join(folder, shared.SETTINGS_FILE), encoding="utf-8") as file:
        settings = json.load(file)
    link = Link(folder, sandboxed=folder == shared.SANDBOX_FOLDER)
    clocks.install(link, settings["start_ns"])
    locks.install(link)
    waits.install(link)
    network.install(link, settings["names"], settings["listeners"])
    idle_loops.install(link.clock)
    _install_children(link)
    _install_reports(link)
    escapes.install(link)


def _install_children(link: Link) -> None:
    """A child gets the hook even if it is given an environment of its own, as MCP servers are."""
    site = os.path.dirname(os.path.dirname(__file__))
    execute, execve = vars(subprocess.Popen)["_execute_child"], os.execve

    def hooked(given: Mapping[Any, Any] | None) -> dict[str, str]:
        link.end_lease()
        pairs = (os.environ if given is None else given).items()
        env = {os.fsdecode(name): os.fsdecode(value) for name, value in pairs}
        paths = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if path != site]
        ours = {"PYTHONPATH": os.pathsep.join([site, *filter(None, paths)])}
        return env | ours | {shared.FOLDER_VARIABLE: link.folder, "PYTHONUNBUFFERED": "1"}

    def execute_child(*arguments: Any) -> Any:
        return execute(*arguments[:7], hooked(arguments[7]), *arguments[8:])

    assign(subprocess.Popen, _execute_child=execute_child)
    assign(subprocess, _time=time.monotonic)
    replace(os, "execve", lambda path, argv, env: execve(path, argv, hooked(env)))


def _install_reports(link: Link) -> None:
    """A thread that dies leaves its process running, so no exit status would show it."""
    show = threading.excepthook

    def report(failure: threading.ExceptHookArgs) -> None:
        show(failure)
        if failure.exc_type is not SystemExit:
            link.tell(shared.RAISED, "".join(traceback.format_exception(failure.exc_value)))

    def report_main() -> None:
        failure, main = getattr(sys, "last_value", None), threading.current_thread()
        if failure and any(not one.daemon and one is not main for one in threading.enumerate()):
            link.tell(shared.RAISED, "".join(traceback.format_exception(failure)))

    threading.excepthook = report
    # It runs when the main thread has ended, before Python waits for the others.
    vars(threading)["_register_atexit"](report_main)
    stacks = os.open(os.path.join(link.folder, shared.STACKS_FILE), os.O_WRONLY | os.O_APPEND)
    faulthandler.register(shared.STACKS_SIGNAL, stacks)
