"""Loading a Python agent from a file or a module. Its process imports this: keep it light."""

import os
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from types import ModuleType

from roughtape._core.errors import AgentError, suggest
from roughtape._drivers.python.caller import failure_of

_SIGNATURES = {"decide": "decide(observation)", "answer": "answer(question, tools)"}


def split_ref(ref: str) -> tuple[str, str]:
    """`path.py:Name` as its file or module, and the name, which may be empty."""
    place, colon, name = ref.rpartition(":")
    if colon and name.isidentifier() and not os.path.isfile(ref):
        return os.path.expanduser(place), name
    return os.path.expanduser(ref), ""


def is_file(place: str) -> bool:
    is_module_name = all(part.replace("-", "_").isidentifier() for part in place.split("."))
    return os.path.isfile(place) or place.lower().endswith(".py") or not is_module_name


def load_agent(ref: str, style: str) -> object:
    """The function, or a new instance of the class, that `ref` names."""
    place, name = split_ref(ref)
    try:
        module = _run_file(place) if is_file(place) else _import(place)
        agent = _pick(module, place, name, style)
        agent = agent() if isinstance(agent, type) else agent
    except (AgentError, KeyboardInterrupt):
        raise
    except BaseException as cause:
        failure = failure_of(cause)
        message = f"{place}: the agent could not be loaded. {failure['message']}"
        raise AgentError(f"{message}\n{failure['detail']}".rstrip()) from None
    if not callable(getattr(agent, style, agent)):
        raise AgentError(f"{ref}: this is not a function, and has no {_SIGNATURES[style]} method.")
    return agent


def _pick(module: ModuleType, place: str, name: str, style: str) -> object:
    for candidate in (name,) if name else (style, "Agent"):
        found = getattr(module, candidate, None)
        # `from roughtape import Agent` brings in the protocol, which is no agent.
        if found is not None and not getattr(found, "_is_protocol", False):
            return found
    own = [
        key
        for key, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not key.startswith("_")
    ]
    if getattr(module, "__file__", None) is None and os.path.isdir(place):
        example = os.path.join(place, "agent.py")
        raise AgentError(f"{place}: this is a folder. Name the agent's file, such as {example}.")
    if name:
        raise AgentError(f'{place}: it defines no "{name}".{suggest(name, own)}')
    raise AgentError(
        f"{place}: it defines neither {_SIGNATURES[style]} nor a class Agent. "
        f"Add one, or name yours as {place}:NAME.{suggest(style, own)}"
    )


def _import(name: str) -> ModuleType:
    _search_first(os.getcwd())
    try:
        return import_module(name)
    except ModuleNotFoundError as cause:
        if not f"{name}.".startswith(f"{cause.name}."):
            raise
        raise AgentError(
            f"{name}: there is no such file or module. Give the agent as path.py[:Name], "
            "module[:Name], builtin:NAME, cmd:COMMAND or http://HOST:PORT. Give a model as "
            "anthropic:MODEL or openai:MODEL, which with --base-url also reaches a local server."
        ) from None


def _run_file(place: str) -> ModuleType:
    path = os.path.abspath(place)
    _search_first(os.path.dirname(path))
    name = os.path.splitext(os.path.basename(path))[0].replace(".", "_")
    taken = name in sys.modules and getattr(sys.modules[name], "__file__", None) != path
    if taken or name in sys.stdlib_module_names:
        name = f"_agent_{name}"
    loader = SourceFileLoader(name, path)
    spec = spec_from_loader(name, loader)
    assert spec is not None
    # Dataclasses and pickle look the module up by its name.
    module = sys.modules[name] = module_from_spec(spec)
    module.__file__ = path
    # Compiled afresh: cached bytecode misses an edit made within the same second.
    data = loader.get_data(path)
    try:
        code = compile(data, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        code = None
    if code is None:
        from roughtape._core.text import decode_text

        code = compile(decode_text(data), path, "exec", dont_inherit=True)
    exec(code, vars(module))
    return module


def _search_first(folder: str) -> None:
    if sys.path[:1] != [folder]:
        sys.path.insert(0, folder)
