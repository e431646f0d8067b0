"""The public surface as lines of text. `python tests/release/surface.py` rewrites surface.txt.

Annotations are left out, since each Python version prints them in its own way.
"""

import argparse
import ast
import inspect
import textwrap
import tomllib
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path

import roughtape
from roughtape import Env
from roughtape._core import faults
from roughtape._drivers.builtin import builtin_agents
from roughtape._frontends.cli.main import COMMANDS, command
from roughtape._runner.catalog.catalog import listing
from roughtape._runner.service.service import Reset
from roughtape._worlds import world_kinds
from roughtape._worlds.events.tools import event_toolbox
from roughtape.report import generate_report

SNAPSHOT = Path(__file__).with_name("surface.txt")
PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
EXTRAS = sorted(set(PROJECT["optional-dependencies"]) - {"dev"})
PACKAGE = Path(roughtape.__file__).parent
MODULES = (
    "roughtape",
    *(f"roughtape.{n}" for n in ("report", "checks", "stats", "assistant", "events", "rl")),
)
PLUG_IN = "roughtape_verifiers"
# The functions that take a code, and its place among their arguments.
TAKE_A_CODE = {
    "order_key": 0,
    "OrderTypes": 1,
    "Refusal": 0,
    "one_of": -1,
    "whole_number": -1,
    "InvalidAction": 1,
}
PROTOCOLS = ("__enter__", "__aenter__", "__call__", "__iter__", "__len__", "__getitem__")


class _Text(str):
    __repr__ = str.__str__


def parse(path):
    return ast.parse(path.read_text("utf-8"))


def signature(function, *, bound=False):
    def bare(parameter):
        default = parameter.default
        if default is not parameter.empty and (callable(default) or "<" in repr(default)):
            default = _Text("...")
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = list(inspect.signature(function).parameters.values())[bound:]
    return str(inspect.Signature([bare(p) for p in parameters if not p.name.startswith("_")]))


@cache
def members(cls):
    """What our own classes among its bases define, or assign to `self`."""
    found = {}
    for base in reversed(cls.__mro__):
        if not base.__module__.startswith("roughtape"):
            continue
        found |= dict.fromkeys(inspect.get_annotations(base), "")
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    found[node.attr] = ""
        for name, value in vars(base).items():
            if isinstance(value, classmethod | staticmethod):
                found[name] = signature(getattr(base, name))
            elif inspect.isfunction(value) and (name in PROTOCOLS or name[0] != "_"):
                found[name] = signature(value, bound=True)
            elif isinstance(value, property | cached_property) or not callable(value):
                found[name] = ""
    return sorted(n + rest for n, rest in found.items() if n in PROTOCOLS or n[0] != "_")


def describe_class(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("roughtape")]
    has_init = any(inspect.isfunction(vars(base).get("__init__")) for base in ours)
    is_made = has_init or hasattr(cls, "__struct_fields__") or issubclass(cls, tuple)
    yield f"class {name}{signature(cls) if is_made and not vars(cls).get('_is_protocol') else ''}"
    if issubclass(cls, Exception):
        yield f"{name} is caught as {', '.join(base.__name__ for base in cls.__mro__[1:-2])}"
    parent = ours[1] if issubclass(cls, Exception) and ours[1:] else object
    yield from (f"{name}.{member}" for member in members(cls) if member not in members(parent))


def names_of(module_name):
    module = import_module(module_name)
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if inspect.isclass(value):
            yield from describe_class(name, value)
        elif callable(value):
            yield name + signature(value)
        elif isinstance(value, str | int | float) and name != "__version__":
            yield f"{name} = {value!r}"
        else:
            yield f"{name}: {type(value).__name__}"


def plug_in_names():
    """Read from the source, because verifiers needs an environment of its own."""
    for node in parse(PACKAGE.with_name(PLUG_IN) / "__init__.py").body:
        match node:
            case ast.Assign(targets=[ast.Name(id="__all__")]):
                yield from sorted(ast.literal_eval(node.value))


def commands():
    yield from sorted(PROJECT["scripts"])
    for name in sorted(COMMANDS):
        parser = argparse.ArgumentParser(add_help=False)
        command(name).add_arguments(parser)
        yield f"roughtape {name}"
        # Positional arguments keep their order, which is part of the surface.
        for action in sorted(parser._actions, key=lambda action: action.option_strings):
            value = "|".join(map(str, action.choices or ())) or "VALUE"
            shapes = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
            words = ", ".join(action.option_strings), shapes.get(action.nargs, value)
            required = "(required)" * bool(action.required and action.option_strings)
            yield " ".join(filter(None, ("roughtape", name, *words, required)))


@cache
def played_worlds():
    envs = {kind.name: Env(next(iter(kind.bundled()))) for kind in world_kinds()}
    for env in envs.values():
        observation = env.reset()
        while not observation["done"]:
            observation = env.step()
    return envs


def tools():
    boxes = {name: env._session.world.tools for name, env in played_worlds().items()}
    for place, box in (boxes | {"event-tools": event_toolbox(ledger=":memory:")}).items():
        for name, tool in sorted(box.offered.items()):
            schema = tool.schema()
            required = schema.get("required", ())
            words = sorted(key + "?" * (key not in required) for key in schema["properties"])
            yield f"{place}: {name}({', '.join(words)})"
    yield f"mcp: reset({', '.join(f'{key}?' for key in Reset.__struct_fields__)})"


def check_ids():
    for name, env in played_worlds().items():
        yield from sorted(f"{name}: {f.id}" for f in generate_report(env.recording).findings)


def codes():
    """Each code where it is raised, by package. `*` is a part that is chosen at run time."""
    found = {f"core: {v}" for k, v in vars(faults).items() if k.isupper() and isinstance(v, str)}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(parse(path)):
            if not isinstance(node, ast.Call):
                continue
            place = TAKE_A_CODE.get(getattr(node.func, "attr", getattr(node.func, "id", "")))
            if place is None or len(node.args) <= place:
                continue
            match node.args[place]:
                case ast.Constant(value=str(code)):
                    pass
                case ast.JoinedStr(values=values):
                    code = "".join(v.value if isinstance(v, ast.Constant) else "*" for v in values)
                case ast.Name(id=name) if name.isupper():
                    code = getattr(import_module(".".join(("roughtape", *parts))), name)
                case _:
                    continue
            owner = parts[1] if parts[0] in ("_worlds", "_frontends") else parts[0]
            owner = "mcp" if parts[:2] == ("_runner", "service") else owner
            owner = owner.lstrip("_").replace("drivers", "agents")
            owners = ("events", "trading") if parts == ("_core", "client_ids") else (owner,)
            found |= {f"{one}: {code}" for one in owners}
    return sorted(found)


def gymnasium_ids():
    import_module("roughtape.rl")
    return sorted(id for id in import_module("gymnasium").registry if id.startswith("Roughtape/"))


def agents():
    return [f"{k.name}: builtin:{n}" for k in world_kinds() for n in sorted(builtin_agents(k))]


def scenarios():
    found = listing()
    yield from sorted(f"suite: {suite['name']}" for suite in found["suites"])
    yield from sorted(f"{row['world']}: {row['name']}" for row in found["scenarios"])


def ghostfolio_routes():
    for node in ast.walk(parse(PACKAGE / "_worlds/assistant/compat/server.py")):
        match node:
            case ast.MatchSequence(
                patterns=[ast.MatchValue(value=method), ast.MatchSequence(patterns=parts)]
            ):
                words = (p.value.value if isinstance(p, ast.MatchValue) else "*" for p in parts)
                yield f"{method.value} /{'/'.join(words)}"


SECTIONS = {
    **{name: partial(names_of, name) for name in MODULES},
    PLUG_IN: plug_in_names,
    "extras": lambda: EXTRAS,
    "commands": commands,
    "tools": tools,
    "checks": check_ids,
    "codes": codes,
    "gymnasium": gymnasium_ids,
    "agents": agents,
    "scenarios": scenarios,
    "ghostfolio": ghostfolio_routes,
}


def snapshot():
    blocks = (block.splitlines() for block in SNAPSHOT.read_text("utf-8").split("\n\n"))
    return {title.strip("[]"): lines for title, *lines in blocks}


def main():
    blocks = ["\n".join([f"[{title}]", *lines()]) for title, lines in SECTIONS.items()]
    SNAPSHOT.write_text("\n\n".join(blocks) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
