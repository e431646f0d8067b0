"""Putting a function of ours in the place of a built-in one."""

from collections.abc import Callable
from types import ModuleType
from typing import Any


class _Builtin(staticmethod):  # type: ignore[type-arg]
    """As a built-in function does, it stays unbound in a class and is pickled by its name."""

    def __reduce__(self) -> str:
        return str(self.__name__)


def replace(module: ModuleType, name: str, function: Callable[..., Any]) -> None:
    if hasattr(module, name):
        builtin = _Builtin(function)
        vars(builtin).update(__module__=module.__name__, __name__=name, __qualname__=name)
        setattr(module, name, builtin)


def assign(target: object, **attributes: object) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)
