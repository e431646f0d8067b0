"""Keeping two commands from writing the same files at once.

A command lists the names that it will write in one hidden file in their folder, and holds the
system's lock on that file, so one lock serves a sweep of any size. It then reads the other
commands' lists. A list that nobody holds is a killed command's, and is deleted.
"""

import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor

from roughtape._core.errors import InvalidArgument

_PREFIX = ".roughtape-writing-"
# Two that start together may each see the other. Both step back, for different times.
_TRIES = 8
_MAX_PAUSE_SECONDS = 0.1


@contextmanager
def writing(paths: Iterable[Path]) -> Iterator[None]:
    """Reserve these paths, or raise InvalidArgument. A run's recording stands for its card too."""
    folders: defaultdict[Path, set[str]] = defaultdict(set)
    for path in paths:
        folders[path.parent].add(path.name)
    names: defaultdict[str, set[str]] = defaultdict(set)
    for folder, own in folders.items():
        names[os.path.realpath(folder)] |= own
    with ExitStack() as held:
        for place in sorted(names):
            held.enter_context(_reserve(Path(place), names[place]))
        yield


def _reserve(folder: Path, names: set[str]) -> ExitStack:
    # Some file systems take names that differ only in case for one.
    wanted = {os.fsencode(name.casefold()): name for name in names}
    problem = f"{folder}: another command is writing there."
    for attempt in range(_TRIES):
        time.sleep(bool(attempt) * _MAX_PAUSE_SECONDS * os.urandom(1)[0] / 255)
        with ExitStack() as held:
            own = folder / f"{_PREFIX}{os.getpid()}-{os.urandom(4).hex()}"
            if not _announce(own, wanted, held):
                continue
            for other in set(folder.glob(f"{_PREFIX}*")) - {own}:
                if shared := wanted.keys() & _names_held(other):
                    pid = other.name.removeprefix(_PREFIX).partition("-")[0]
                    path = folder / wanted[min(shared)]
                    problem = f"{path}: another roughtape command (process {pid}) is writing it."
                    break
            else:
                return held.pop_all()
    raise InvalidArgument(f"{problem} Wait for it to end, or choose another folder with --out.")


def _announce(own: Path, names: Iterable[bytes], held: ExitStack) -> bool:
    """False if another command took the new list for a killed command's."""
    folder = own.parent
    try:
        for missing in reversed([place for place in own.parents if not place.exists()]):
            held.callback(_remove_if_empty, missing)
        folder.mkdir(parents=True, exist_ok=True)
        held.callback(_remove, own)
        file = held.enter_context(own.open("xb", buffering=0))
        if not _lock(file, folder):
            return False
        # Windows lets nobody else read a locked file's first byte.
        data = b"\0" + b"\0".join(names)
        while data:
            data = data[file.write(data) :]
    except OSError as cause:
        fault = "cannot be written" if os.path.isdir(folder) else "cannot be used as a folder"
        raise InvalidArgument(
            f"{folder}: {fault}: {cause.strerror}. Choose another folder with --out."
        ) from None
    return own.exists()


def _lock(file: BinaryIO, folder: Path) -> bool:
    try:
        return lock_descriptor(file.fileno(), blocking=False)
    except OSError as cause:  # Some network file systems have no locks.
        warnings.warn(
            f"{folder} cannot be locked: {cause.strerror}. Run one command at a time there.",
            stacklevel=1,
        )
        return True


def _names_held(path: Path) -> list[bytes]:
    try:
        # NFS locks only a file that is open for writing, which another user's cannot be.
        with path.open("r+b" if os.access(path, os.W_OK) else "rb", buffering=0) as file:
            if not lock_descriptor(file.fileno(), blocking=False):
                file.seek(1)
                return file.readall().split(b"\0")
            _remove(path)  # While it is locked, so that a command that is starting notices.
    except OSError:
        return []
    _remove(path)  # Windows removes only a file that is closed.
    return []


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
