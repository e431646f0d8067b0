"""The public surface is the one in surface.txt. Once released, its lines may only be added to."""

import difflib
import inspect
from functools import cached_property
from importlib import import_module

import pytest
from release import surface

NEEDS = {"roughtape.rl": ("gymnasium", "pettingzoo", "minari"), "gymnasium": ("gymnasium",)}


@pytest.mark.parametrize("section", surface.SECTIONS)
def test_the_surface_is_the_snapshot(section):
    for package in NEEDS.get(section, ()):
        pytest.importorskip(package)
    then, now = surface.snapshot()[section], list(surface.SECTIONS[section]())
    assert then
    changes = [line for line in difflib.ndiff(then, now) if line[0] in "+-"]
    advice = "If no user's code breaks, run: python tests/release/surface.py"
    assert not changes, "\n".join([*changes, advice])


def test_the_snapshot_has_no_other_section():
    assert list(surface.snapshot()) == list(surface.SECTIONS)


def test_every_module_without_an_underscore_is_in_the_snapshot():
    root, public = surface.PACKAGE.parent, set()
    for path in root.glob("roughtape*/**/*.py"):
        parts = [p for p in path.relative_to(root).with_suffix("").parts if p != "__init__"]
        if not any(part.startswith("_") for part in parts):
            public.add(".".join(parts))
    assert public == {*surface.MODULES, surface.PLUG_IN}


@pytest.mark.parametrize("name", surface.MODULES)
def test_every_public_name_has_a_docstring(name):
    for package in NEEDS.get(name, ()):
        pytest.importorskip(package)
    module, bare = import_module(name), []
    for key in module.__all__:
        value = getattr(module, key)
        members = inspect.getmembers(value) if inspect.isclass(value) else []
        for label, one in [(key, value), *((f"{key}.{k}", v) for k, v in members if k[0] != "_")]:
            if isinstance(one, property | cached_property):
                one = one.fget if isinstance(one, property) else one.func
            is_code = inspect.isclass(one) or inspect.isroutine(one)
            if is_code and (getattr(one, "__module__", None) or "").startswith("roughtape"):
                text = inspect.getdoc(one) or ""
                # A dataclass with none is given its signature.
                bare += [label] * (not text or text.startswith(f"{key}("))
    assert not bare
