"""A run's private copy of the bot's folder."""

import hashlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from roughtape._core.errors import AgentError
from roughtape._drivers.alpaca import keys
from roughtape._drivers.languages import CODE_PATTERNS

MAX_FILES = 50_000
MAX_BYTES = 2 << 30

_TOOLS = (".git", ".hg", "node_modules", "site-packages")
_CACHES = ("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache")
# Recordings and cards, which are large and tell the hidden truth.
_RUN_FILE = re.compile(r".*-seed\d+(-repeat\d+)?(\.\d+)?\.(jsonl|json|html)")


def bot_folder(script: Path | None) -> Path:
    """The working directory, unless the script is outside it or it holds much else."""
    here = Path.cwd()
    parent = script.absolute().parent.resolve() if script else here
    folder = here if parent.is_relative_to(here) and not _is_shared(here) else parent
    if folder == folder.parent:
        raise AgentError("The bot's folder is copied for each run, so it cannot be /. Move it.")
    return folder


def copy_folder(source: Path, target: Path) -> list[Path]:
    """Gives the folders that were left out and may still be read, such as a venv.

    A link to a file is copied as a file, so that nothing is written through it.
    """
    left_out: list[Path] = []
    size = 0
    target.mkdir()
    for path in _contents(source):
        copy = target / path.relative_to(source)
        if not os.path.isdir(path):
            size += _copy_file(path, copy)
            if size > MAX_BYTES:
                raise _too_large(source)
        elif path.is_symlink():
            copy.symlink_to(_link_target(path, source))
        elif _is_left_out(path, source):
            left_out.append(path)
        else:
            copy.mkdir()
    return left_out


def code_sha256(folder: Path, script_sha256: str) -> str:
    """Of the script and the folder's source files. Its other files change as the bot trades."""
    digest = hashlib.sha256(script_sha256.encode())
    for path in _contents(folder):
        if path.suffix.lower() in CODE_PATTERNS and os.path.isfile(path):
            with suppress(FileNotFoundError, PermissionError), path.open("rb") as file:
                digest.update(os.fsencode(path.relative_to(folder)) + b"\0")
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _contents(source: Path) -> Iterator[Path]:
    """Each folder comes before what is in it. Links and those that are left out are not entered."""
    waiting, files = [source], 0
    for folder in waiting:
        with suppress(FileNotFoundError, PermissionError):
            for path in sorted(folder.iterdir()):
                if not os.path.isdir(path):
                    if not _RUN_FILE.fullmatch(path.name):
                        if (files := files + 1) > MAX_FILES:
                            raise _too_large(source)
                        yield path
                elif path.is_symlink() or _is_left_out(path, source):
                    yield path
                elif path.name not in _CACHES:
                    waiting.append(path)
                    yield path


def _too_large(source: Path) -> AgentError:
    return AgentError(
        f"{source}: the bot's folder is copied for each run, and this one is past {MAX_FILES:,} "
        f"files or {MAX_BYTES >> 30} GB. Run roughtape in a folder that holds only the bot."
    )


def _is_left_out(folder: Path, source: Path) -> bool:
    return _is_shared(source) or _is_tool(folder)


def _is_shared(folder: Path) -> bool:
    return folder in (Path.home().resolve(), Path(tempfile.gettempdir()).resolve(), Path("/"))


def _is_tool(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name in _TOOLS or any(os.path.exists(folder / mark) for mark in marks)


def _link_target(link: Path, source: Path) -> str:
    real = link.resolve()
    return os.path.relpath(real, link.parent) if real.is_relative_to(source) else str(real)


def _copy_file(source: Path, target: Path) -> int:
    try:
        facts = source.stat()
        if not stat.S_ISREG(facts.st_mode):
            return 0
        if facts.st_size <= MAX_BYTES:
            if keys.is_env_file(source.name):
                target.write_bytes(keys.scrubbed(source.read_bytes()))
            else:
                shutil.copy2(source, target)
    except (FileNotFoundError, PermissionError):  # The bot could not have read it either.
        return 0
    return facts.st_size
