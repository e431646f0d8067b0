"""Writing a recording as the run goes, so that a crash loses at most one line."""

import hashlib
from io import FileIO
from pathlib import Path

from roughtape._core.errors import InvalidArgument, RunInterrupted
from roughtape._core.jsonio import encode, encode_sorted
from roughtape._core.recording import Call, End, Entry, Fault, Header, Recording, link, seal


class Recorder:
    def __init__(self, header: Header) -> None:
        self.lines: list[bytes] = []
        self.path: Path | None = None
        self._file: FileIO | None = None
        self._chain = b""
        self._digest = hashlib.sha256(header.identity())
        self._append(encode_sorted(header))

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
        body = encode(entry)
        if isinstance(entry, Call):
            self._digest.update(body)
        elif isinstance(entry, Fault):
            self._digest.update(entry.code.encode())
        self._append(body)

    @property
    def world_sha256(self) -> str:
        return self._digest.hexdigest()

    def recording(self) -> Recording:
        return Recording(self.lines.copy(), str(self.path or "the recording"))

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _append(self, body: bytes) -> None:
        chain = link(self._chain, body)
        line = seal(body, chain)
        if self._file is not None:
            self._write(line + b"\n")
        self._chain = chain
        self.lines.append(line)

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
