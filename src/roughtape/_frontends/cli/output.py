"""Results go to stdout, and all else to stderr. Neither can carry a terminal escape."""

import os
import sys
from typing import TextIO

from roughtape._core.errors import RunInterrupted
from roughtape._core.text import printable


def emit(text: str) -> None:
    """Print a result."""
    error = _write(sys.stdout, printable(text, keep="\n\t"))
    # A reader that has seen enough, such as `head`, must not change the exit status.
    if error and not isinstance(error, BrokenPipeError):
        raise RunInterrupted(f"The output cannot be written: {error.strerror}.")


def emit_json(value: object) -> None:
    """Print a result as JSON, in ASCII so that every terminal and pipe keeps it valid."""
    import json

    emit(json.dumps(value, indent=2, sort_keys=True))


def tell(text: str) -> None:
    """Print progress, a path or an error."""
    _write(sys.stderr, printable(text, keep="\n\t"))


def _write(stream: TextIO, text: str) -> OSError | None:
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.rstrip("\n").encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()
    except OSError as error:
        # Python would try what is left again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None
