"""A user's check, named as `path.py:name`. Only the caller names one, never a stored file."""

import hashlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.text import decode_text, read_bytes, shorten
from roughtape._drivers.python.caller import failure_of
from roughtape._drivers.python.loader import split_ref

MAX_SOURCE_BYTES = 4 << 20


@dataclass(frozen=True)
class CheckFile:
    """It carries its source, so every worker runs the very bytes that the card's hash names."""

    path: str
    name: str
    source: bytes = field(repr=False)

    @property
    def ref(self) -> str:
        """Without its folders, since a card holds no path."""
        return f"{os.path.basename(self.path)}:{self.name}"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def __call__(self, run: object) -> object:
        # Run afresh, so that what one run leaves in a global cannot reach the next.
        with self._module() as module:
            return getattr(module, self.name)(run)

    @contextmanager
    def _module(self) -> Iterator[ModuleType]:
        folder = os.path.dirname(os.path.abspath(self.path))
        module = ModuleType(f"_roughtape_check_{self.sha256[:16]}")
        module.__file__ = self.path
        # Dataclasses look a module up by its name.
        sys.modules[module.__name__] = module
        # Only for now: an agent's process, and its jail, inherit the search path.
        sys.path.insert(0, folder)
        try:
            code = compile(decode_text(self.source), self.path, "exec", dont_inherit=True)
            exec(code, vars(module))
            yield module
        finally:
            with suppress(ValueError):
                sys.path.remove(folder)


def names_a_file(text: str) -> bool:
    """Whether `hunt --check` was given a user's check, and not a built-in one's id."""
    return ":" in text or text.strip().lower().endswith(".py")


def load_checks(refs: Iterable[str]) -> tuple[CheckFile, ...]:
    """Read and try each file, so that a mistake shows before any run is paid for."""
    return tuple(dict.fromkeys(map(_load, refs)))


def _load(ref: str) -> CheckFile:
    place, name = split_ref(ref.strip())
    if not os.path.isfile(place):
        raise InvalidArgument(
            f'The check "{shorten(ref, 200)}" names no file. Give it as path.py:name, where name '
            "is a function in that file. The built-in checks always run."
        )
    source = read_bytes(Path(place), max_bytes=MAX_SOURCE_BYTES)
    check = CheckFile(os.path.abspath(place), name, source)
    try:
        with redirect_stdout(sys.stderr), check._module() as module:
            found: dict[str, Any] = vars(module)
    except (Exception, SystemExit) as cause:
        raise InvalidArgument(
            f"{place}: the check could not be loaded. {describe(cause, check.path)}"
        ) from None
    own = [
        key
        for key, value in found.items()
        if getattr(value, "__module__", None) == module.__name__ and not key.startswith("_")
    ]
    if not name:
        example = own[-1] if own else "NAME"
        raise InvalidArgument(f"{place}: name the check's function too, as in {place}:{example}.")
    if name not in found:
        raise InvalidArgument(f'{place}: it defines no "{name}".{suggest(name, own)}')
    if not _takes_a_run(found[name]):
        raise InvalidArgument(f"{ref}: this is not a function of one argument, the run.")
    return check


def _takes_a_run(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def describe(cause: BaseException, path: str) -> str:
    """An exception, and the last line of the check's file that it passed through."""
    frames = traceback.walk_tb(cause.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == path]
    if isinstance(cause, SystemExit):
        message = f"It called sys.exit({cause.code!r})"
    else:
        message = failure_of(cause)["message"].removesuffix(".")
    where = f" ({os.path.basename(path)}, line {lines[-1]})" if lines else ""
    return f"{shorten(message, 300)}{where}."
