"""Public names that load on first use, so that `list` and an agent's process stay light."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def load_on_first_use(namespace: dict[str, Any], load: Callable[[str], object]) -> None:
    """Give the package whose globals these are a `__getattr__` for the names in its `__all__`."""

    def __getattr__(name: str) -> object:
        if name not in namespace["__all__"]:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        namespace[name] = value = load(name)
        return value

    namespace.update(__getattr__=__getattr__, __dir__=lambda: namespace["__all__"])


def first_with(name: str, package: str, *homes: str) -> object:
    """`name`, from the first of a package's modules that has it."""
    modules = (import_module(f"{package}.{home}") for home in homes)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
