"""The text of a table that was saved in a wrapping: gzip, a zip of one file, or a workbook."""

import gzip
import io
import zipfile
import zlib
from typing import IO

from roughtape._core.errors import DataError, RoughtapeError
from roughtape._core.text import shorten
from roughtape._tables.workbook import sheet_as_csv, too_large

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
# A workbook is far slower to read than text, so it has a lower limit.
MAX_WORKBOOK_BYTES = 128 << 20


def unpack(data: bytes, source: str, max_bytes: int) -> bytes:
    """What is inside, as the bytes of a text file. Other data comes back as it is."""
    try:
        if data.startswith(GZIP):
            return _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)), source, max_bytes)
        return _from_zip(data, source, max_bytes) if data.startswith(ZIP) else data
    except RoughtapeError:
        raise
    # RuntimeError is a password, or a method of compression that zipfile lacks.
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as cause:
        raise DataError(f"{source}: cannot be unpacked: {shorten(str(cause))}.") from None


def _from_zip(data: bytes, source: str, max_bytes: int) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.startswith(("__MACOSX/", "."))
    ]
    names = [member.filename for member in members]
    if "xl/workbook.xml" in names:
        limit = min(max_bytes, MAX_WORKBOOK_BYTES)
        if sum(member.file_size for member in members) > limit:
            raise too_large(source, limit)
        return sheet_as_csv(archive, data, source, limit)
    if "mimetype" in names:
        raise DataError(f"{source}: this is an OpenDocument file. Save it as CSV or .xlsx.")
    if len(members) != 1:
        raise DataError(f"{source}: this archive holds {len(members):,} files. Unpack it first.")
    return _bounded(archive.open(members[0]), source, max_bytes)


def _bounded(file: IO[bytes] | gzip.GzipFile, source: str, max_bytes: int) -> bytes:
    # Counted first, so that a small file that swells without end is refused in little memory.
    size = 0
    while chunk := file.read(1 << 20):
        if (size := size + len(chunk)) > max_bytes:
            raise too_large(source, max_bytes)
    file.seek(0)
    return file.read()
