"""Starting a bot: in a sandbox with no network, or with the in-process redirect alone."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from roughtape._core.errors import AgentError
from roughtape._drivers.alpaca.hook.activity import Activity
from roughtape._drivers.alpaca.hook.shared import SANDBOX_FOLDER
from roughtape._drivers.alpaca.hosts import LOOPBACK
from roughtape._drivers.alpaca.workspace import BROKER_PLAIN, PYTHON, Workspace
from roughtape._drivers.process.tree import ProcessTree, new_mark, processes, with_descendants

HOOK_AT = Path(SANDBOX_FOLDER)

_START_SECONDS = 60
_END_SECONDS = 10
# A packet with no route, or one for a name server on loopback, where none listens.
_UNDELIVERED = b"OutNoRoutes", b"NoPorts"
_IN_TMP = re.compile(r"(?<![\w/.-])(?:/tmp|/dev/shm)/[^/\s:;'\"]+")


class NoIsolation(AgentError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The bot was not started, because it cannot be cut off from real brokers: {cause}. "
            "To run it all the same, add --redirect-only. Then only a hook inside Python keeps it "
            "from the network: C libraries and other programs are not held, and it can write to "
            "files outside its folder. See docs/alpaca.md."
        )


def find_bubblewrap() -> str:
    if sys.platform != "linux":
        raise NoIsolation("that needs Linux")
    if not (found := shutil.which("bwrap")):
        raise NoIsolation("bwrap is not on the PATH (install the package bubblewrap)")
    return os.path.abspath(found)


class Process:
    """A running bot with all that it starts. `listeners` are those of `Workspace.addresses`.

    `counters` is its own network's open /proc/net/snmp.
    """

    def __init__(
        self,
        popen: "subprocess.Popen[bytes]",
        listeners: list[socket.socket],
        activity: Activity | None,
        end_the_rest: Callable[[], None],
        counters: int | None = None,
    ) -> None:
        self._counters, self._tried_to_leave = counters, False
        self._popen, self._end_the_rest = popen, end_the_rest
        self.listeners, self.activity = listeners, activity
        self.status = popen.poll
        self._killed = False

    def tried_to_leave(self) -> bool:
        """Whether code that the hook does not see, such as libcurl's, has looked for a host."""
        if self._counters is not None and not self._tried_to_leave:
            rows = [row.split() for row in os.pread(self._counters, 8192, 0).splitlines()]
            counts = zip(chain(*rows[::2]), chain(*rows[1::2]), strict=True)
            self._tried_to_leave = any(n != b"0" for name, n in counts if name in _UNDELIVERED)
        return self._tried_to_leave

    def signal(self, number: int) -> None:
        for pid in with_descendants([self._popen.pid], processes()):
            with suppress(OSError):
                os.kill(pid, number)

    def kill(self) -> None:
        """Safe twice."""
        if not self._killed:
            self._killed = True
            self._popen.kill()
            self._popen.wait()
            self._end_the_rest()
            if self.activity:
                self.activity.close()
            if self._counters is not None:
                self.tried_to_leave()
                os.close(self._counters)
                self._counters = None


def start_sandboxed(argv: Sequence[str], space: Workspace, start_ns: int, output: int) -> Process:
    space.write_settings(start_ns, space.addresses)
    env = space.environment(HOOK_AT, Path("/tmp"), BROKER_PLAIN[1])
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            addresses = ",".join(f"{host}:{port}" for host, port in space.addresses)
            enter = [PYTHON, "-IS", str(HOOK_AT / "site/_roughtape_hook/enter.py")]
            command = [*_sandbox(argv, space, env), *enter, str(theirs.fileno()), addresses, *argv]
            popen = _spawn(command, env, output, pass_fds=[theirs.fileno()])
        ours.settimeout(_START_SECONDS)
        descriptors: list[int] = []
        try:
            with suppress(TimeoutError):
                descriptors = socket.recv_fds(ours, 1, 2 + len(space.addresses))[1]
        finally:
            if not descriptors:
                popen.kill()
                popen.wait()
    if not descriptors:
        said = " ".join(os.pread(output, 400, 0).decode(errors="replace").split())
        raise NoIsolation(
            f"bubblewrap cannot start ({said}). It needs unprivileged user namespaces, which a "
            "container or AppArmor may forbid"
        )
    proc, counters, *listeners = descriptors

    def pids() -> list[str]:
        return [name for name in os.listdir(proc) if name.isdigit()]

    def await_the_end() -> None:
        """The system ends the others a moment later, and until then they could write."""
        limit = time.monotonic() + _END_SECONDS
        while set(pids()) - {"1"} and time.monotonic() < limit:
            time.sleep(0.001)

    activity = Activity(proc, lambda: [pid for pid in pids() if pid != "1"])
    sockets = [socket.socket(fileno=one) for one in listeners]
    return Process(popen, sockets, activity, await_the_end, counters)


def start_redirected(argv: Sequence[str], space: Workspace, start_ns: int, output: int) -> Process:
    listeners = [socket.create_server((LOOPBACK, 0)) for _ in space.addresses]
    served_at = [listener.getsockname() for listener in listeners]
    space.write_settings(start_ns, served_at)
    for path in space.left_out:
        with suppress(FileExistsError):
            (space.copy / path.relative_to(space.folder)).symlink_to(path)

    def moved(word: str) -> str:
        path = Path(word)
        inside = path.is_relative_to(space.folder) and not any(
            map(path.is_relative_to, space.left_out)
        )
        return str(space.copy / path.relative_to(space.folder)) if inside else word

    mark = new_mark()
    env = space.environment(space.hook, space.scratch, served_at[1][1])
    env |= {mark: "1", "PWD": str(space.copy)}
    popen = _spawn(list(map(moved, argv)), env, output, cwd=space.copy)
    tree = ProcessTree(mark, popen.pid)
    activity = None
    if sys.platform == "linux":
        proc = os.open("/proc", os.O_RDONLY)
        activity = Activity(proc, lambda: with_descendants([popen.pid], processes()))
    return Process(popen, listeners, activity, tree.close)


def _spawn(
    argv: Sequence[str], env: dict[str, str], output: int, **options: Any
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        argv,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
        **options,
    )


def _sandbox(argv: Sequence[str], space: Workspace, env: dict[str, str]) -> list[str]:
    """All is read-only but the private folders. /run and /tmp, where servers listen, are new."""
    hosts = space.hook / "hosts"
    lines = [f"{address} {name}\n" for name, address in space.names.items()]
    hosts.write_text("".join([f"{LOOPBACK} localhost {socket.gethostname()}\n", *lines]))
    mounts: list[tuple[object, ...]] = [
        ("--ro-bind", "/", "/"),
        # A new /dev would cost a nested user namespace, and with it the right to port 443.
        ("--dev-bind", "/dev", "/dev"),
        ("--tmpfs", "/dev/shm"),
        ("--proc", "/proc"),
        ("--tmpfs", "/run"),
        ("--bind", space.scratch, "/tmp"),
    ]
    needed = [*argv, os.path.realpath(argv[0]), PYTHON, str(space.folder)]
    needed += [env.get(name, "") for name in ("PATH", "PYTHONPATH", "VIRTUAL_ENV")]
    for path in sorted(set(_IN_TMP.findall(" ".join(needed)))):
        if os.path.isdir(path) or os.path.isfile(path):
            mounts.append(("--ro-bind", path, path))
    # In the original's place, so that a path that the bot spells out leads to the copy too.
    mounts.append(("--bind", space.copy, space.folder))
    mounts += [("--ro-bind-try", path, path) for path in space.left_out]
    mounts += [
        ("--bind", space.hook, HOOK_AT),
        ("--ro-bind", hosts, os.path.realpath("/etc/hosts")),
    ]
    return [
        find_bubblewrap(),
        *("--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc"),
        *("--cap-drop", "ALL", "--cap-add", "CAP_NET_BIND_SERVICE", "--die-with-parent"),
        *(str(word) for mount in mounts for word in mount),
        *("--chdir", str(space.folder), "--"),
    ]
