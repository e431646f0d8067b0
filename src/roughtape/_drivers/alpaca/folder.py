"""A run's private copy of the bot's folder."""

import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from roughtape._core.errors import AgentError
from roughtape._drivers.alpaca import keys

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
    waiting, files, size = [source], 0, 0
    for folder in waiting:
        copy = target / folder.relative_to(source)
        copy.mkdir()
        with suppress(FileNotFoundError, PermissionError):
            for path in sorted(folder.iterdir()):
                if os.path.isdir(path):
                    if path.is_symlink():
                        (copy / path.name).symlink_to(_link_target(path, source))
                    elif _is_shared(source) or _is_tool(path):
                        left_out.append(path)
                    elif path.name not in _CACHES:
                        waiting.append(path)
                elif not _RUN_FILE.fullmatch(path.name):
                    files, size = files + 1, size + _copy_file(path, copy / path.name)
                if files > MAX_FILES or size > MAX_BYTES:
                    raise AgentError(
                        f"{source}: the bot's folder is copied for each run, and this one is past "
                        f"{MAX_FILES:,} files or {MAX_BYTES >> 30} GB. Run roughtape in a folder "
                        "that holds only the bot."
                    )
    return left_out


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
