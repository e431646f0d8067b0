"""From `alpaca:COMMAND` to its driver. What can be refused is refused here, before any run."""

import os
import re
import sys
from itertools import takewhile
from pathlib import Path

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import AgentError, MissingExtra
from roughtape._core.world import WorldKind
from roughtape._drivers.alpaca.folder import bot_folder, code_sha256
from roughtape._drivers.alpaca.hosts import allowed_hosts
from roughtape._drivers.driver import Driver
from roughtape._drivers.process.command import read_command
from roughtape._drivers.spec import AgentSpec

_DEAF_TO_THE_HOOK = re.compile(r"-[bBdiOPqsuvx]*[EIS][A-Za-z]*")


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    ref = to_bounded_json(spec.ref)
    hosts = allowed_hosts(spec.allow_hosts)
    if sys.platform == "win32":
        raise AgentError(f"{ref}: a bot cannot be run on Windows itself. Run roughtape in WSL 2.")
    try:
        from roughtape._drivers.alpaca.driver import AlpacaDriver
        from roughtape._drivers.alpaca.launch import find_bubblewrap
    except ModuleNotFoundError as cause:
        raise MissingExtra.of("An alpaca: agent", "broker") from cause
    _, argv, script, identity = read_command(spec.ref)
    if Path(argv[0]).name.startswith("python"):
        _require_hook(ref, list(takewhile(lambda word: word.startswith("-"), argv[1:])))
        if len(argv) > 1 and argv[1].endswith(".py") and not os.path.isfile(argv[1]):
            raise AgentError(f"{ref}: there is no file {argv[1]} in {Path.cwd()}.")
    if not spec.redirect_only:
        find_bubblewrap()
    # A program given by its path may be only the interpreter.
    folder = bot_folder(script if script and script.suffix.lower() in (".py", ".sh") else None)
    if folder != Path.cwd():
        argv = [os.path.abspath(word) if os.path.isfile(word) else word for word in argv]
    identity["sha256"] = code_sha256(folder, identity.get("sha256", ""))
    identity["isolated"] = not spec.redirect_only
    if hosts:
        identity["allowed_hosts"] = sorted({host.name for host in hosts})
    return AlpacaDriver(argv, folder, identity, spec)


def _require_hook(ref: str, options: list[str]) -> None:
    if option := next(filter(_DEAF_TO_THE_HOOK.fullmatch, options), None):
        raise AgentError(
            f"{ref}: with {option}, Python would skip the hook that gives the bot the market's "
            "clock. Drop that option."
        )
