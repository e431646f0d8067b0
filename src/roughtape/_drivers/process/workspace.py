"""A run's private copy of the user's folders, in which the agent may write what it likes."""

import os
import re
import shutil
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

# Nearer files are copied first. What is past these limits is linked, so that it can still be read.
MAX_ENTRIES = 2000
MAX_BYTES = 128 << 20

_PREFIX = "roughtape-run-"
_LIBRARIES = ("node_modules", "site-packages", "__pypackages__")
# Other runs' files are none of the agent's business, and stale bytecode is of no use.
_LEFT_OUT = re.compile(rf"__pycache__|{_PREFIX}.*|.*-seed-?\d+.*\.(jsonl?|html)")
_NEIGHBOURS = 200


class Workspace:
    """Each folder keeps its whole path below a new root, so relative paths between them hold."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._temporary = TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        self.root = Path(self._temporary.name).resolve()
        self._entries_left, self._bytes_left = MAX_ENTRIES, MAX_BYTES
        self._folders = list(dict.fromkeys(folder.resolve() for folder in folders))
        for folder in self._folders:
            self.inside(folder).mkdir(parents=True, exist_ok=True)
        self._copy()
        for folder in self._folders:
            self._link_neighbours(folder)

    def inside(self, path: Path) -> Path:
        """Where the copy of an absolute path is."""
        return self.root.joinpath(path.drive.strip(":\\"), *path.parts[1:])

    def close(self) -> None:
        self._temporary.cleanup()

    def _copy(self) -> None:
        waiting = deque(self._folders)
        while waiting:
            for entry in _entries(waiting.popleft(), MAX_ENTRIES * 10):
                path = Path(entry.path)
                copy = self.inside(path)
                self._entries_left -= 1
                # What cannot be read or copied, the agent could not have used either.
                with suppress(OSError):
                    if path in self._folders:
                        continue
                    if entry.is_file() and self._has_room(entry.stat().st_size):
                        shutil.copy2(path, copy)
                    elif copy.is_dir() or (self._entries_left > 0 and _is_own_folder(entry)):
                        copy.mkdir(exist_ok=True)
                        waiting.append(path)
                    else:
                        copy.symlink_to(path)

    def _has_room(self, size: int) -> bool:
        if self._entries_left <= 0 or size > self._bytes_left:
            return False
        self._bytes_left -= size
        return True

    def _link_neighbours(self, folder: Path) -> None:
        """For a path such as ../data, and for packages that are looked for further up."""
        for parent in folder.parents[:2]:
            for entry in _entries(parent, _NEIGHBOURS):
                with suppress(OSError):
                    self.inside(Path(entry.path)).symlink_to(entry.path)


def _entries(folder: Path, most: int) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            kept = (entry for entry in entries if not _LEFT_OUT.fullmatch(entry.name))
            return sorted(islice(kept, most), key=lambda entry: entry.name)
    except OSError:
        return []


def _is_own_folder(entry: os.DirEntry[str]) -> bool:
    """Not a link, a repository's history or installed packages."""
    marks = (os.path.join(entry.path, mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return (
        entry.is_dir(follow_symlinks=False)
        and entry.name not in (".git", *_LIBRARIES)
        and not any(map(os.path.exists, marks))
    )
