"""From an agent's REF to its driver."""

from importlib import import_module

from roughtape._core.errors import InvalidArgument
from roughtape._core.world import WorldKind
from roughtape._drivers.driver import Driver
from roughtape._drivers.spec import AgentSpec, is_url

# The first prefix that fits names a module with `driver_for(spec, kind)`, imported only then.
_MODULES = {
    "builtin:": "builtin",
    "openai:": "llm",
    "anthropic:": "llm",
    "cmd:": "process.command",
    "alpaca:": "alpaca.command",
    "http://": "http",
    "": "python.driver",
}
_JAILED = ("python.driver", "process.command")


def make_driver(spec: AgentSpec, kind: WorldKind) -> Driver:
    prefix = _prefix(spec.ref)
    module = _MODULES[prefix]
    if spec.jail and not can_jail(spec.ref):
        raise InvalidArgument(
            f'--jail cannot confine an agent given as "{prefix}...". It takes a Python file or '
            "module, or cmd:COMMAND."
        )
    if spec.jail_paths and not spec.jail:
        raise InvalidArgument("--jail-read does nothing without --jail. Add --jail.")
    if (spec.allow_hosts or spec.redirect_only) and prefix != "alpaca:":
        flag = "--allow-host" if spec.allow_hosts else "--redirect-only"
        raise InvalidArgument(f"{flag} is for an agent given as alpaca:COMMAND. Drop it.")
    driver: Driver = import_module(f"roughtape._drivers.{module}").driver_for(spec, kind)
    return driver


def is_python(ref: str) -> bool:
    return not _prefix(ref)


def can_jail(ref: str) -> bool:
    return _MODULES[_prefix(ref)] in _JAILED


def _prefix(ref: str) -> str:
    start = "http://" if is_url(ref) else ref
    return next(prefix for prefix in _MODULES if start.startswith(prefix))
