"""Which code a contracts report is about."""

import hashlib
import os
import platform
import subprocess
from importlib import metadata
from pathlib import Path

from roughtape._core.jsonio import Json
from roughtape._engine import book

PACKAGE = Path(__file__).resolve().parents[2]

_SOURCE_SUFFIXES = (".css", ".html", ".js", ".json", ".py", ".toml", ".txt")
_DEPENDENCIES = ("httpx", "jinja2", "mcp", "msgspec", "numpy")


def provenance(package: Path = PACKAGE) -> Json:
    # An installed copy may sit inside some other project's repository.
    checkout = package.parent.parent
    in_git = package.parent.name == "src" and (checkout / ".git").exists()
    changes = (
        _git(checkout, "status", "--porcelain", "--", "src", "pyproject.toml") if in_git else None
    )
    return {
        "source_git_revision": _git(checkout, "rev-parse", "HEAD") if in_git else None,
        "source_git_dirty": None if changes is None else bool(changes),
        "source_sha256": _fingerprint(package),
        "source_hash_scope": f"the package's {' '.join(_SOURCE_SUFFIXES)} files, with LF line ends",
        "python_version": platform.python_version(),
        "dependencies": {name: installed(name) for name in _DEPENDENCIES},
        "engine": "interpreted" if book.__file__.endswith(".py") else "compiled",
        "mcp_path": "the in-process dispatcher that every transport calls; no SDK transport ran",
    }


def installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _fingerprint(package: Path) -> str:
    files = (path for path in package.rglob("*") if path.suffix in _SOURCE_SUFFIXES)
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in files):
        content = (package / name).read_bytes().replace(b"\r\n", b"\n")
        digest.update(name.encode() + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()


def _git(checkout: Path, *words: str) -> str | None:
    # A git hook's variables would point it at another repository.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    try:
        command = ["git", "--no-optional-locks", "-C", str(checkout), *words]
        done = subprocess.run(command, capture_output=True, check=True, timeout=30, env=environment)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
