"""Reading text files as people save them, and keeping untrusted text harmless on output."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from roughtape._core.errors import DataError, RoughtapeError

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def read_bytes(path: Path, *, max_bytes: int, error: type[RoughtapeError] = DataError) -> bytes:
    """A file's bytes, or `error` if it is missing, unreadable or longer than the limit."""
    try:
        with path.open("rb") as file:
            chunks: list[bytes] = []
            size = 0
            while path.stat().st_size <= max_bytes and size <= max_bytes:
                if not (chunk := file.read(1 << 22)):
                    return b"".join(chunks)
                chunks.append(chunk)
                size += len(chunk)
    except OSError as cause:
        raise error(f"{path}: cannot be read: {cause.strerror or cause}.") from None
    except MemoryError:
        raise error(f"{path}: the file is too large for the memory that is free.") from None
    raise error(f"{path}: the file is larger than the limit of {max_bytes / 2**20:g} MB.")


def read_text(path: Path, *, max_bytes: int, error: type[RoughtapeError] = DataError) -> str:
    """The text of a user's file, whatever its usual encoding, with `\\n` line ends."""
    text = decode_text(read_bytes(path, max_bytes=max_bytes, error=error))
    if "\0" in text:
        raise error(f"{path}: this is not a text file. Save it as text, such as UTF-8.")
    return text


def decode_text(data: bytes) -> str:
    """Decode a user's file: UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ends."""
    import chardet  # It takes about 0.1 s, which a run of a bundled scenario does not pay.

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)
    return _with_plain_line_ends(data.decode(found["encoding"] or "utf-8", errors="replace"))


def decode_json_text(data: bytes) -> str:
    """Decode JSON that roughtape wrote, which a shell or an editor may have saved again."""
    return _with_plain_line_ends(data.decode(json.detect_encoding(data), errors="replace"))


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r+\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")


def printable(text: str, *, keep: str = "") -> str:
    """Text with control and invisible characters spelled out, for terminals, XML and pages."""
    if text.isprintable():
        return text
    return "".join(
        char
        if char.isprintable() or char in keep or unicodedata.category(char) == "Zs"
        else ascii(char)[1:-1]
        for char in text
    )


def shorten(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def file_stem(name: str) -> str:
    """A name made safe as one part of a path, on any system."""
    stem = re.sub(r"[^\w.-]+", "_", name).strip("._-")[:60] or "run"
    return f"_{stem}" if _DEVICE_NAMES.match(stem) else stem


def dollars(cents: float) -> str:
    return f"{'-' if cents < 0 else ''}${abs(cents) / 100:,.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
