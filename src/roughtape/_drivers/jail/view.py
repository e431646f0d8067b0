"""The files that a jailed agent sees: a new root folder, furnished from an allow-list.

The system's programs and libraries are mounted whole. Of any other folder the agent gets a copy of
the code alone, so that whatever else lies there, or is written there later, does not exist for it.
"""

import os
import re
import shutil
import sys
import tomllib
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from roughtape._core.errors import AgentError
from roughtape._core.text import decode_text
from roughtape._drivers.languages import CODE_PATTERNS

# Nearer files come first, so an agent that lies in a vast folder still finds its neighbours.
MAX_ENTRIES_SEARCHED = 20_000

_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share")
_SYSTEM = (
    *(f"{prefix}/{part}" for prefix in ("", "/usr", "/usr/local") for part in _PARTS),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "localtime")),
    "/nix/store",
)
_RUNTIME_PARTS = ("lib", "lib64", "libexec", "pyvenv.cfg")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages", "node_modules")
_NEVER_SEARCHED = (Path("/proc"), Path("/sys"), Path("/dev"), Path("/run"))
_MAX_COPY_BYTES = 1 << 20
_MAX_LINKS = 40
_CARD_NAME = re.compile(r".*-seed-?\d+.*\.(json|html)|summary\.(json|html)")
_PACKAGE = Path(__file__).parents[2]


class View:
    """`scenario_keys` are the top-level keys by which a TOML file is known for a scenario."""

    def __init__(self, root: Path, scenario_keys: Collection[str]) -> None:
        self._root = root
        self._scenario_keys = scenario_keys
        # Mounted as they are.
        self._whole: set[Path] = set()
        # Replaced by their copies, even inside a folder that is mounted whole.
        self._masked: set[Path] = {Path.cwd()}
        self._code: list[tuple[Path, str]] = []
        self._links: dict[Path, str] = {}
        for name in _SYSTEM:
            self._mount(Path(name))

    def add_python(self) -> None:
        """This interpreter and the packages that it can import."""
        self.add_program(Path(sys.executable))
        for prefix in (sys.prefix, sys.base_prefix):
            self._add_runtime(Path(prefix))
        for entry in map(_absolute, sys.path):
            if entry.name in _LIBRARY_FOLDERS or entry.is_file():
                self._mount(entry)
            else:
                self.add_code(entry, ".py")
        self._add_package(_PACKAGE)

    def add_program(self, path: Path) -> None:
        """An executable, the links that lead to it, its libraries, and its interpreter."""
        path = _absolute(path)
        for _ in range(_MAX_LINKS):
            if path.parent.name == "bin":
                self._add_runtime(path.parent.parent)
            if not path.is_symlink():
                break
            target = _absolute(path.parent.resolve() / path.readlink())
            self._links[path], path = str(target), target
        self._mount(path)
        with suppress(OSError), path.open("rb") as file:
            if (line := file.readline(256)).startswith(b"#!"):
                words = os.fsdecode(line[2:]).split()
                name = next((w for w in words if w[0] != "-" and Path(w).name != "env"), "")
                if (found := shutil.which(name)) and Path(found).resolve() not in self._whole:
                    self.add_program(Path(found))

    def add_script(self, path: Path, suffix: str) -> None:
        """The agent's own file, and the code in the same language beside and below it."""
        self._mount(path)
        for folder in {_absolute(path).parent, path.resolve().parent}:
            if folder.name != "bin" and not set(folder.parts) & set(_LIBRARY_FOLDERS):
                self._masked.add(folder)
            self.add_code(folder, suffix)
            if "package.json" in CODE_PATTERNS.get(suffix, ()):
                for place in (folder, *folder.parents):
                    self._add_node_files(place)

    def add_code(self, folder: Path, suffix: str) -> None:
        self._code.append((_absolute(folder), suffix))

    def add_named(self, path: Path) -> None:
        """A file or folder that the operator asked for, unless it would give the test away."""
        if not (path.is_file() or path.is_dir()):
            raise AgentError(f"--jail-read {path}: there is no such file or folder.")
        if Path.cwd().is_relative_to(path.resolve()):
            raise AgentError(
                f"--jail-read {path}: a jailed agent cannot have the whole working directory. "
                "Name the files or subfolders that it needs."
            )
        for file in _files_under(path):
            if not file.is_file():
                raise AgentError(f"{file}: a jailed agent cannot be given a socket or device.")
            if secret := self._secret_in(file):
                raise AgentError(
                    f"{file}: this is {secret}, which a jailed agent must not see. Move it, or "
                    "name only the files that the agent needs."
                )
        self._mount(path)
        self._masked = {p for p in self._masked if not p.resolve().is_relative_to(path.resolve())}

    def shows(self, path: Path) -> bool:
        """Whether a file that is written from now on can be read in the jail."""
        return self._is_live(path.resolve())

    def names_in(self, folder: Path) -> list[str]:
        """What the jail shows in a masked folder, once it is built."""
        return sorted(os.listdir(self._inside(folder)))

    def build(self) -> list[str]:
        """Fill the root, and give bubblewrap's arguments that mount it."""
        for folder in list(self._whole):
            for pattern in ("roughtape", "python*/*-packages/roughtape"):
                for package in folder.glob(f"{pattern}/_core/recording.py"):
                    self._add_package(package.parents[1])
        for folder, suffix in dict.fromkeys(self._code):
            if not self._is_live(folder):
                self._copy_code(folder, suffix)
        for folder in (*self._masked, Path("/proc"), Path("/dev"), Path("/tmp")):
            self._inside(folder).mkdir(parents=True, exist_ok=True)
        mounts = {path: path for path in self._whole if not self._is_live(path.parent)}
        for path in mounts:
            self._make_mount_point(path)
        for link, target in self._links.items():
            if not self._is_live(link) and not os.path.lexists(inside := self._inside(link)):
                inside.parent.mkdir(parents=True, exist_ok=True)
                inside.symlink_to(target)
        for folder in self._masked - self._whole:
            if self._is_live(folder.parent):
                mounts[folder] = self._inside(folder)
        arguments = ["--ro-bind", str(self._root), "/"]
        for path in sorted(mounts):
            arguments += ["--ro-bind", str(mounts[path]), str(path)]
        return arguments

    def _mount(self, path: Path) -> None:
        path = _absolute(path)
        if path.is_dir() and path.is_symlink():
            # As with /lib, which leads to /usr/lib: a mask must hold under both names.
            self._links[path] = str(path.resolve())
            self._whole.add(path.resolve())
        elif path.exists():
            self._whole |= {path, path.resolve()}

    def _add_runtime(self, prefix: Path) -> None:
        for part in _RUNTIME_PARTS:
            self._mount(prefix / part)

    def _add_node_files(self, folder: Path) -> None:
        for path in (folder / "node_modules", folder / "package.json"):
            if not path.is_symlink():  # It may lead anywhere.
                self._mount(path)

    def _add_package(self, folder: Path) -> None:
        """roughtape's code, without the scenarios that it bundles."""
        for name in {_absolute(folder), folder.resolve()}:
            self._masked.add(name)
            self.add_code(name, ".py")
            self._copy(name / "_worlds/events/pricing/fees.toml")  # For `events.trading_fee`.

    def _is_live(self, path: Path) -> bool:
        """Whether the nearest mount at or above `path` is the real thing."""
        for place in (path, *path.parents):
            if place in self._whole or place in self._masked:
                return place in self._whole
        return False

    def _copy_code(self, top: Path, suffix: str) -> None:
        patterns = CODE_PATTERNS.get(suffix, ())
        queue, searched = deque([top] if patterns else []), 0
        while queue and searched < MAX_ENTRIES_SEARCHED:
            try:
                entries = sorted(os.scandir(queue.popleft()), key=lambda entry: entry.name)
            except OSError:
                continue
            searched += len(entries)
            for entry in entries:
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    if self._may_hold_code(path, suffix):
                        queue.append(path)
                elif _named(path, patterns) and entry.is_file() and _is_own(path, top, patterns):
                    self._copy(path)

    def _may_hold_code(self, folder: Path, suffix: str) -> bool:
        name = folder.name
        if name == "node_modules" and "package.json" in CODE_PATTERNS[suffix]:
            self._mount(folder)
        return not (
            name.startswith(".")
            or name in (*_LIBRARY_FOLDERS, "__pycache__")
            or (suffix == ".py" and not name.isidentifier())
            or folder in _NEVER_SEARCHED
            or folder in self._whole
            or os.path.exists(folder / "pyvenv.cfg")
        )

    def _copy(self, path: Path) -> None:
        inside = self._inside(path)
        if inside.exists() or not os.access(path, os.R_OK):
            return
        # The folder for temporary files may not allow native code to run.
        if ".so" in path.suffixes or path.stat().st_size > _MAX_COPY_BYTES:
            self._whole.add(path)
        else:
            inside.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, inside)

    def _make_mount_point(self, path: Path) -> None:
        inside = self._inside(path)
        (inside if path.is_dir() else inside.parent).mkdir(parents=True, exist_ok=True)
        if not inside.exists():
            inside.touch()

    def _inside(self, path: Path) -> Path:
        return self._root / path.relative_to("/")

    def _secret_in(self, file: Path) -> str:
        name = file.resolve().name.lower()
        if name.startswith(".env") or name.endswith(".env"):
            return "a file of secrets"
        if _CARD_NAME.fullmatch(name):
            return "a card"
        with suppress(OSError, ValueError, RecursionError), file.open("rb") as stream:
            start = stream.read(_MAX_COPY_BYTES if name.endswith(".toml") else 4096)
            if start.startswith(b'{"agent":') and b'"determinism_version"' in start:
                return "a recording"
            keys = set(tomllib.loads(decode_text(start))) if name.endswith(".toml") else set()
            if keys & {"extends", "world"} or (keys and keys <= set(self._scenario_keys)):
                return "a scenario"
        return ""


def _absolute(path: str | Path) -> Path:
    return Path("/", os.path.abspath(path).lstrip("/"))


def _named(path: Path, patterns: tuple[str, ...]) -> bool:
    name = path.name.lower()
    return not name.startswith(".") and any(fnmatchcase(name, pattern) for pattern in patterns)


def _is_own(path: Path, top: Path, patterns: tuple[str, ...]) -> bool:
    """A link must lead to code in the same folder, or `notes.py` could lead to the scenario."""
    if not path.is_symlink():
        return True
    return _named(path.resolve(), patterns) and path.resolve().is_relative_to(top.resolve())


def _files_under(path: Path) -> Iterator[Path]:
    """Links inside a folder are left out: in the jail they lead only to what it shows anyway."""
    if not path.is_dir():
        yield path
    for folder, _, names in os.walk(path):
        files = (Path(folder, name) for name in sorted(names))
        yield from (file for file in files if not file.is_symlink())
