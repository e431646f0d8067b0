"""`cmd:COMMAND`: any program that speaks JSON Lines on its stdin and stdout."""

import hashlib
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json
from roughtape._core.world import WorldKind
from roughtape._drivers.driver import Driver
from roughtape._drivers.languages import CODE_PATTERNS
from roughtape._drivers.process.pipe import PipeDriver
from roughtape._drivers.spec import AgentSpec

_SHELL_WORDS = re.compile(r"\|\|?|&&?|;|<|\d?>>?(&\d|/dev/null)?")
_EXAMPLES = {"cmd": "node agent.js", "alpaca": "python bot.py"}


class Command(NamedTuple):
    words: list[str]
    # The words, with the program's whole path first.
    argv: list[str]
    script: Path | None
    identity: Json


def read_command(given: str) -> Command:
    """From a REF that is a prefix and a command line."""
    ref = to_bounded_json(given)
    words = split_command(given.partition(":")[2], ref)
    argv = [_program(words[0], ref), *words[1:]]
    script = _script(words)
    return Command(
        words, argv, script, {"ref": ref} | ({"sha256": _sha256(script)} if script else {})
    )


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    words, argv, script, identity = read_command(spec.ref)
    if not spec.jail:
        named = (arg for word, arg in zip(words, argv, strict=True) if Path(word) == script)
        return PipeDriver(
            argv, identity, timeout_seconds=spec.timeout_seconds, script=next(named, "")
        )

    from roughtape._drivers.jail.sandbox import JailedDriver
    from roughtape._drivers.jail.view import View

    def furnish(view: View) -> None:
        view.add_program(Path(argv[0]))
        if script:
            view.add_script(script, script.suffix.lower())
        for word in filter(os.path.isfile, words[1:]):
            view.add_named(Path(word))

    return JailedDriver(argv, identity, spec, furnish)


def split_command(command: str, ref: str) -> list[str]:
    prefix = ref.partition(":")[0]
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""  # There, a backslash parts a path.
    try:
        words = [os.path.expanduser(word) for word in lexer]
    except ValueError as cause:
        raise AgentError(f"{ref}: the command cannot be read: {str(cause).lower()}.") from None
    if not words or not words[0] or "\0" in command:
        raise AgentError(f'Name a program after "{prefix}:", as in --agent {_example(ref)}.')
    if re.match(r"\w+=", words[0]) or any(map(_SHELL_WORDS.fullmatch, words)):
        raise AgentError(
            f"{ref}: this needs a shell. The command is run without a shell. For one, use "
            f"{prefix}:sh -c '...'."
        )
    return words


def _example(ref: str) -> str:
    prefix = ref.partition(":")[0]
    return f'"{prefix}:{_EXAMPLES[prefix]}"'


def _program(name: str, ref: str) -> str:
    if found := shutil.which(name):
        return os.path.abspath(found)
    if not os.path.isfile(name):
        raise AgentError(f'{ref}: there is no program "{name}", here or on the PATH.')
    if os.access(name, os.X_OK):
        return os.path.abspath(name)
    raise AgentError(
        f"{ref}: {name} is not executable. Put its interpreter first, as in "
        f"{_example(ref)}, or run chmod +x on it."
    )


def _script(words: list[str]) -> Path | None:
    """The file that is the agent: the first source file named, or else a program given by path."""
    files = [Path(word) for word in words if os.path.isfile(word)]
    sources = [file for file in files if file.suffix.lower() in CODE_PATTERNS]
    return sources[0] if sources else Path(words[0]) if os.path.isfile(words[0]) else None


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as cause:
        raise AgentError(f"{path}: cannot be read: {cause.strerror}.") from None
