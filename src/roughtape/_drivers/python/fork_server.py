"""Starting a sweep's Python agents as forks of one idle host, in a tenth of a new one's time."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from roughtape._drivers.process.child import Child, Process, agent_environment
from roughtape._drivers.process.tree import new_mark

_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from roughtape._drivers.python.fork_host import main; main(sys.argv[1])"
)


class _Server:
    """It starts when it is first needed, and has one fork at a time."""

    def __init__(self) -> None:
        # Every fork has the server's environment, and so its mark.
        self.mark = new_mark()
        self.busy = False
        self._link, self._theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._process: subprocess.Popen[bytes] | None = None

    def fork(self, request: Sequence[str | None], pipes: Sequence[int]) -> int:
        if self._process is None:
            descriptor = self._theirs.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(descriptor), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=agent_environment() | {self.mark: "1"},
                pass_fds=[descriptor],
                start_new_session=True,
            )
            self._theirs.close()
        self.busy = True
        with suppress(ConnectionError):
            socket.send_fds(self._link, [json.dumps(request).encode()], pipes)
        return self.answer()

    def answer(self) -> int:
        with suppress(ConnectionError):
            if message := self._link.recv(64):
                return int(message)
        # Its death is no fault of the agent's. The sweep gives the run to a new worker.
        os.kill(os.getpid(), signal.SIGKILL)
        raise AssertionError

    def close(self) -> None:
        self._link.close()
        self._theirs.close()
        if self._process:
            self._process.kill()
            self._process.wait()


class _Fork:
    """What `Child` needs of a `Popen`."""

    stderr = None

    def __init__(self, server: _Server, request: Sequence[str | None]) -> None:
        self._server = server
        self._status: int | None = None
        (their_in, our_in), (our_out, their_out) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(our_in, "wb"), os.fdopen(our_out, "rb")
        try:
            self.pid = server.fork(request, [their_in, their_out])
        finally:
            os.close(their_in)
            os.close(their_out)

    def wait(self) -> int:
        if self._status is None:
            self._status = self._server.answer()
            self._server.busy = False
        return self._status

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self._status is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


class HostChild(Child):
    """Runs `host_argv`: as a fork where a server is free, and else as any other child."""

    server: _Server | None = None

    def _start(
        self, argv: Sequence[str], env: Mapping[str, str], stderr: int | None, cwd: Path | None
    ) -> tuple[Process, str]:
        if self.server is None or self.server.busy:
            return super()._start(argv, env, stderr, cwd)
        ref, style = argv[3:5]
        return _Fork(self.server, [ref, style, str(cwd) if cwd else None]), self.server.mark


@contextmanager
def fork_server() -> Iterator[None]:
    """For a process whose environment and folder never change. Forking is safe on Linux alone."""
    if sys.platform != "linux":
        yield
        return
    server = HostChild.server = _Server()
    try:
        yield
    finally:
        HostChild.server = None
        server.close()
