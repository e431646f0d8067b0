"""Public names that load on first use, so that `list` and an agent's process stay light."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from roughtape._core.errors import MissingExtra


def load_on_first_use(
    namespace: dict[str, Any],
    package: str,
    names_by_module: Mapping[str, Sequence[str]],
    extras: Mapping[str, str] | None = None,
) -> None:
    """Give a public package, whose globals are `namespace`, these names of `package`'s modules.

    `extras` names the extra that a module needs.
    """
    homes = {name: module for module, names in names_by_module.items() for name in names}

    def __getattr__(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        try:
            module = import_module(f"{package}.{homes[name]}")
        except ModuleNotFoundError as cause:
            if extras and homes[name] in extras:
                needed_by = f"{namespace['__name__']}.{name}"
                raise MissingExtra.of(needed_by, extras[homes[name]]) from cause
            raise
        namespace[name] = value = getattr(module, name)
        return value

    namespace.update(__getattr__=__getattr__, __dir__=lambda: namespace["__all__"])
