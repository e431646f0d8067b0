"""Writing a recording as the run goes, so that a crash loses at most one line."""

import hashlib
from io import FileIO
from pathlib import Path

from msgspec import Raw
from msgspec.structs import replace

from roughtape._core.errors import InvalidArgument, RunInterrupted
from roughtape._core.jsonio import encode
from roughtape._core.recording import (
    Call,
    End,
    Entry,
    Fault,
    Header,
    Recording,
    fingerprint,
    link,
    seal,
)

_RESULT_KEY = b'"return":'


class Recorder:
    def __init__(self, header: Header) -> None:
        self.lines: list[bytes] = []
        self.path: Path | None = None
        self._file: FileIO | None = None
        self._chain = b""
        self._digest = hashlib.sha256(header.identity())
        # The lines that open a turn are most of a recording, and grading would parse them again.
        self._turns: dict[int, Call] = {}
        self._append(header.encoded())

    def start_file(self, path: Path) -> None:
        """Write to `path` from now on. An earlier file there is kept under a numbered name."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            keep_earlier(path)
            self._file = FileIO(path, "w")
        except OSError as cause:
            raise InvalidArgument(f"{path}: cannot be written: {cause.strerror}.") from None
        self.path = path
        self._write(b"\n".join(self.lines) + b"\n")

    def continue_file(self, path: Path) -> None:
        """Append to `path`, which starts with the lines so far. Whatever follows them is cut."""
        written = b"\n".join(self.lines) + b"\n"
        try:
            self._file = FileIO(path, "r+")
            intact = self._file.read(len(written)) == written
            self._file.seek(len(written) if intact else 0)
            self.path = path
            if not intact:  # It was saved with other line ends, or lacks the last one.
                self._write(written)
            self._file.truncate()
        except OSError as cause:
            raise InvalidArgument(f"{path}: cannot be written: {cause.strerror}.") from None

    def add(self, entry: Entry | End) -> None:
        line_hash = self._append(encode(entry))
        if isinstance(entry, Call):
            self._digest.update(line_hash)
            if entry.opens_turn:
                self._keep_turn(entry)
        elif isinstance(entry, Fault):
            self._digest.update(entry.code.encode())

    @property
    def world_sha256(self) -> str:
        return self._digest.hexdigest()

    def recording(self) -> Recording:
        recording = Recording(self.lines.copy(), str(self.path or "the recording"))
        recording._known = self._turns
        return recording

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _keep_turn(self, call: Call) -> None:
        """Its observation becomes a view of the last line, so that it is in memory only once."""
        line = self.lines[-1]
        start = line.index(_RESULT_KEY) + len(_RESULT_KEY)
        result = Raw(memoryview(line)[start : start + len(call.result)])
        self._turns[len(self.lines) - 1] = replace(call, result=result)

    def _append(self, body: bytes) -> bytes:
        line_hash = fingerprint(body)
        chain = link(self._chain, line_hash)
        line = seal(body, chain)
        if self._file is not None:
            self._write(line + b"\n")
        self._chain = chain
        self.lines.append(line)
        return line_hash

    def _write(self, data: bytes) -> None:
        assert self._file is not None
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as cause:
            self.close()
            raise RunInterrupted(f"{self.path}: cannot be written: {cause.strerror}.") from None


def keep_earlier(path: Path) -> Path | None:
    """Move a file out of the way, to `NAME.1.EXT` or the next free number."""
    if not path.is_file():
        return None
    number = 1
    while (kept := path.with_name(f"{path.stem}.{number}{path.suffix}")).exists():
        number += 1
    return path.rename(kept)
