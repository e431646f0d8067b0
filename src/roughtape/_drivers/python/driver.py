"""A Python agent from a file or a module: in a process of its own, unless asked otherwise."""

import hashlib
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json
from roughtape._core.text import read_bytes
from roughtape._core.world import WorldKind
from roughtape._drivers.driver import Driver
from roughtape._drivers.languages import CODE_PATTERNS
from roughtape._drivers.process.pipe import PipeDriver
from roughtape._drivers.python.fork_server import HostChild
from roughtape._drivers.python.in_process import InProcessDriver
from roughtape._drivers.python.loader import is_file, load_agent, split_ref
from roughtape._drivers.spec import AgentSpec

MAX_SOURCE_BYTES = 64 << 20

# The host takes our search path, so that it finds the same roughtape and the same packages.
_BOOT = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from roughtape._drivers.python.host import main; main(*sys.argv[1:3])"
)


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    if Path(spec.ref).suffix.lower() in CODE_PATTERNS.keys() - {".py"} and os.path.isfile(spec.ref):
        raise AgentError(
            f"{spec.ref}: this is not a Python file. Give the command that runs it, as in "
            '--agent "cmd:node agent.js".'
        )
    identity = python_identity(spec.ref)
    if spec.in_process:
        return InProcessDriver(
            lambda: load_agent(spec.ref, kind.style), identity, owns_process=True
        )
    if spec.jail:
        return _jailed(spec, kind, identity)
    argv, place = host_argv(os.path.expanduser(spec.ref), kind.style), split_ref(spec.ref)[0]
    script = place if os.path.isfile(place) else ""
    return PipeDriver(
        argv,
        identity,
        timeout_seconds=spec.timeout_seconds,
        greets=True,
        script=script,
        child_class=HostChild,
    )


def _jailed(spec: AgentSpec, kind: WorldKind, identity: Json) -> Driver:
    from roughtape._drivers.jail.sandbox import JailedDriver
    from roughtape._drivers.jail.view import View

    def furnish(view: View) -> None:
        view.add_python()
        place, source = split_ref(spec.ref)[0], source_file(spec.ref)
        if source and is_file(place):
            view.add_script(source, ".py")
        elif source:
            depth = place.count(".") + (source.stem == "__init__")
            view.add_code(source.absolute().parents[depth], ".py")

    argv = host_argv(os.path.expanduser(spec.ref), kind.style)
    return JailedDriver(argv, identity, spec, furnish, greets=True)


def host_argv(ref: str, style: str) -> list[str]:
    return [sys.executable, "-c", _BOOT, ref, style, *map(str, sys.path)]


def python_identity(ref: str) -> Json:
    identity = {"ref": to_bounded_json(ref)}
    if source := source_file(ref):
        data = read_bytes(source, max_bytes=MAX_SOURCE_BYTES, error=AgentError)
        identity["sha256"] = hashlib.sha256(data).hexdigest()
    return identity


def source_file(ref: str) -> Path | None:
    """The file that `ref` names, found without running any of it."""
    place = split_ref(ref)[0]
    if is_file(place):
        return Path(place)
    top, *rest = place.split(".")
    try:
        spec = PathFinder.find_spec(top, [os.getcwd(), *sys.path]) or find_spec(top)
    except ValueError:
        return None
    for part in rest:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = PathFinder.find_spec(part, folders)
    return Path(spec.origin) if spec and spec.origin and os.path.isfile(spec.origin) else None
