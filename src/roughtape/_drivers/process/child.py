"""A child process that is spoken to in lines, against a deadline."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import IO, Protocol

from roughtape._drivers.process.tree import ProcessTree, new_mark

MAX_LINE_BYTES = 4 << 20

# These would tell an agent which market it is in, or where to read the hidden truth.
_WITHHELD = ("ROUGHTAPE_SALT", "FINKY_RECORD_TO", "FINKY_SCENARIO")
_POLL_SECONDS = 0.02
_LAST_WORDS_SECONDS = 0.3
_EXIT_SECONDS = 2.0


class Process(Protocol):
    @property
    def pid(self) -> int: ...
    @property
    def stdin(self) -> IO[bytes] | None: ...
    @property
    def stdout(self) -> IO[bytes] | None: ...
    @property
    def stderr(self) -> IO[bytes] | None: ...
    def wait(self) -> int: ...
    def terminate(self) -> None: ...
    def kill(self) -> None: ...


class Child:
    """Reads block in the caller's thread. A watchdog ends an overdue one by ending the process."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        stderr: int | None = None,
        cwd: Path | None = None,
    ) -> None:
        if env is None:
            env = agent_environment()
        if cwd:
            env = {**env, "PWD": str(cwd)}
        self._process, mark = self._start(argv, env, stderr, cwd)
        try:
            self._tree = ProcessTree(mark, self._process.pid)
        except BaseException:
            self._process.kill()
            raise
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self.overdue = False
        self._deadline: float | None = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _start(
        self, argv: Sequence[str], env: Mapping[str, str], stderr: int | None, cwd: Path | None
    ) -> tuple[Process, str]:
        """The process, and the mark in its environment."""
        mark = new_mark()
        process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=cwd,
            env={**env, mark: "1"},
            # Its own group: Ctrl-C is ours to handle, and what it starts can be ended with it.
            start_new_session=True,
        )
        return process, mark

    def start_clock(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def stop_clock(self) -> None:
        """From here on, `overdue` does not change."""
        with self._lock:
            self._deadline = None

    def send(self, line: bytes) -> None:
        try:
            self._stdin.write(line + b"\n")
            self._stdin.flush()
        except OSError:
            pass  # It has gone, which the next read shows.

    def receive(self) -> bytes:
        """The next line that is not blank, cut just past the size limit. Empty once it has gone."""
        while (line := self._stdout.readline(MAX_LINE_BYTES + 1)).isspace() and not self.overdue:
            pass
        return line

    def unread(self) -> bytes:
        """The start of what it has written and nobody has read, where the system can tell."""
        assert isinstance(self._stdout, BufferedReader)
        try:
            os.set_blocking(self._stdout.fileno(), False)
        except (AttributeError, OSError):
            return b""
        try:
            return self._stdout.peek().strip()
        finally:
            os.set_blocking(self._stdout.fileno(), True)

    def ending(self, status: int) -> str:
        """How the process ended, to follow "The agent"."""
        return describe_exit(status)

    def stop(self, *, at_once: bool = False) -> int:
        """End the process, and give its exit status. One at rest gets time to save its files."""
        try:
            if at_once or self._deadline is not None:
                self._kill()
            self.start_clock(_EXIT_SECONDS)
            with suppress(OSError):
                self._stdin.close()
            return self._process.wait()
        finally:
            self._stopped.set()
            self._tree.close()
            self._process.kill()
            self._stdout.close()

    def _watch(self) -> None:
        while not self.overdue:
            if self._stopped.wait(_POLL_SECONDS):
                return
            with self._lock:
                deadline = self._deadline
                self.overdue = deadline is not None and time.monotonic() > deadline
        self._process.terminate()
        if not self._stopped.wait(_LAST_WORDS_SECONDS):
            self._kill()

    def _kill(self) -> None:
        self._tree.kill()
        self._process.kill()


def agent_environment() -> dict[str, str]:
    env = {key: value for key, value in os.environ.items() if key not in _WITHHELD}
    env.setdefault("PYTHONHASHSEED", "0")  # So that a loop over a set is the same in each run.
    return env | {"PYTHONUNBUFFERED": "1"}  # Or a reply that is only printed would never arrive.


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was ended by {names.get(-status, f'signal {-status}')}"
