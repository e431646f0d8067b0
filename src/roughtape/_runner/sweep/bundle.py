"""An agent's files, packed so that another machine can run it as this one would."""

import ast
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.text import decode_text, read_bytes
from roughtape._drivers.languages import CODE_PATTERNS
from roughtape._drivers.process.command import split_command
from roughtape._drivers.python.driver import source_file
from roughtape._drivers.python.loader import is_file, split_ref
from roughtape._drivers.spec import COMMAND_PREFIXES, MODEL_PREFIXES, is_url

MAX_BYTES = 256 << 20
MAX_FILES = 10_000
_NEEDS_NO_FILE = ("builtin:", *MODEL_PREFIXES)


@dataclass(frozen=True)
class Bundle:
    """Paths start from a folder above both the files and the working directory.

    So relative paths, in the REF or in the agent's code, lead to the same files when unpacked.
    """

    cwd: str
    # Each file's bytes, and whether it may be executed.
    files: dict[str, tuple[bytes, bool]]
    # The absolute paths of the checks and in the REF, as written, and where each is in the bundle.
    moved: dict[str, str]

    def unpack(self, root: Path) -> Path:
        """Write the files under `root`, and give the working directory."""
        for name, (data, executable) in self.files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o700 if executable else 0o600)
        (root / self.cwd).mkdir(parents=True, exist_ok=True)
        return root / self.cwd

    def ref_at(self, root: Path, ref: str) -> str:
        if ref.startswith(COMMAND_PREFIXES) and self.moved:
            words = [str(root / self.moved[w]) if w in self.moved else w for w in _words(ref)]
            return f"{ref.partition(':')[0]}:{shlex.join(words)}"
        place, name = split_ref(ref)
        return f"{root / self.moved[place]}{name and ':' + name}" if place in self.moved else ref


def pack(ref: str, extras: Sequence[Path] = (), checks: Sequence[str] = ()) -> Bundle:
    """`checks` are the absolute paths of the user's checks, which go with their modules."""
    named, found = _agent_files(ref)
    named += checks
    found += (path for check in checks for path in _script_and_siblings(Path(check)))
    for extra in extras:
        if not extra.exists():
            raise InvalidArgument(f"--ship {extra}: there is no such file or folder.")
        found += _tree(extra) if extra.is_dir() else [extra]
    paths = sorted({Path(os.path.abspath(path)) for path in found})
    if len(paths) > MAX_FILES or sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise InvalidArgument(
            f"{ref}: its files are past the limit of {MAX_FILES:,} files and {MAX_BYTES >> 20} MB "
            "that go to a cluster. Install the large ones on the workers."
        )
    try:
        root = Path(os.path.commonpath([Path.cwd(), *(path.parent for path in paths)]))
    except ValueError:
        raise InvalidArgument(f"{ref}: run it from the drive that holds its files.") from None

    def inside(path: str | Path) -> str:
        return Path(os.path.abspath(path)).relative_to(root).as_posix()

    return Bundle(
        cwd=inside(Path.cwd()),
        files={
            inside(path): (read_bytes(path, max_bytes=MAX_BYTES), os.access(path, os.X_OK))
            for path in paths
        },
        moved={place: inside(place) for place in named if os.path.isabs(place)},
    )


def _agent_files(ref: str) -> tuple[list[str], list[Path]]:
    """The paths that the REF spells out, and every file that goes with them."""
    if ref.startswith(_NEEDS_NO_FILE) or is_url(ref):
        return [], []
    if ref.startswith(COMMAND_PREFIXES):
        words = _words(ref)
        # A program given by its absolute path is the machine's, such as an interpreter.
        own = words[1:] if os.path.isabs(words[0]) else words
        named = [word for word in own if os.path.isfile(word)]
        return named, [path for word in named for path in _script_and_siblings(Path(word))]
    place = split_ref(ref)[0]
    if is_file(place):
        return [place], _script_and_siblings(Path(place)) if os.path.isfile(place) else []
    top, source = place.partition(".")[0], source_file(ref)
    homes = Path.cwd() / top, Path.cwd() / f"{top}.py"
    if source is None or not any(source.is_relative_to(home) for home in homes):
        return [], []  # An installed module, which the workers must have too.
    return [], _modules(Path.cwd(), {top})


def _words(ref: str) -> list[str]:
    return split_command(ref.partition(":")[2], ref)


def _script_and_siblings(script: Path) -> list[Path]:
    if script.suffix.lower() == ".py":
        return [script, *_modules(script.parent, _imports(script))]
    patterns = CODE_PATTERNS.get(script.suffix.lower(), ())
    siblings = _files(script.parent, "*") if patterns else []
    return [script, *(s for s in siblings if any(fnmatch(s.name.lower(), p) for p in patterns))]


def _modules(folder: Path, imported: set[str]) -> list[Path]:
    """The folder's modules, and those of its subfolders that the agent imports, at any remove."""
    found = _files(folder, "*.py")
    waiting, seen = set(imported), set()
    while waiting:
        seen.add(name := waiting.pop())
        files = _files(folder, f"{name}.py")
        if (folder / name).is_dir():
            is_package = (folder / name / "__init__.py").is_file()
            files += [path for path in _tree(folder / name) if is_package or path.suffix == ".py"]
        found += files
        waiting |= {
            name for path in files if path.suffix == ".py" for name in _imports(path)
        } - seen
    return found


def _imports(path: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(decode_text(read_bytes(path, max_bytes=MAX_BYTES)))))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return {name.partition(".")[0] for name in names} - {"roughtape"}


def _files(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.glob(pattern) if path.is_file() and path.name[0] != "."]


def _tree(folder: Path) -> Iterator[Path]:
    """Every file but the hidden ones, where keys tend to be kept."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        paths = (Path(parent, name) for name in names if name[0] != ".")
        yield from filter(Path.is_file, paths)
